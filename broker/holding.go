package broker

import (
	"sync"
	"time"
)

// holdings remembers since when each consumer has been seen to hold messages and acknowledge none.
// One reading cannot tell that of a hung consumer that is still being sent more, into its prefetch buffer.
type holdings struct {
	mu      sync.Mutex
	byQueue map[string]queueHoldings
}

// queueHoldings has the time at which each holding was first seen.
type queueHoldings map[holding]time.Time

type holding struct {
	consumer     sessionConsumer
	number       int64
	acknowledged int64
}

// follow takes a reading of one queue's consumers, and raises each StillFor to what the earlier ones show.
func (h *holdings) follow(queue string, consumers []Consumer, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byQueue == nil {
		h.byQueue = map[string]queueHoldings{}
	}
	held := h.next(consumers, now)[queue]
	if held == nil {
		delete(h.byQueue, queue)
		return
	}
	h.byQueue[queue] = held
}

// followAll is follow for all the broker's consumers.
func (h *holdings) followAll(consumers []Consumer, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byQueue = h.next(consumers, now)
}

func (h *holdings) next(consumers []Consumer, now time.Time) map[string]queueHoldings {
	next := map[string]queueHoldings{}
	for i, c := range consumers {
		if c.InFlight == 0 {
			continue
		}
		key := holding{c.inSession, c.Number, c.Acknowledged}
		since, seen := h.byQueue[c.Queue][key]
		if !seen {
			since = now
		}
		if next[c.Queue] == nil {
			next[c.Queue] = queueHoldings{}
		}
		next[c.Queue][key] = since
		consumers[i].StillFor = max(c.StillFor, now.Sub(since))
	}
	return next
}
