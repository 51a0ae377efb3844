package broker

import (
	"context"
	"time"

	"fletch/report"
)

// stateTimeout outlasts most bulk actions. A read that is given up goes on holding a thread of the broker's.
const stateTimeout = 15 * time.Minute

// QueueState is what a sweep leaves out, because it is dear or waits for the queue's monitor.
type QueueState struct {
	Paused bool
	// HeadSentAt is the timestamp of the first waiting message of the lowest priority. It is
	// zero if that has none, and if consumers hold all that a paging queue has read ahead.
	HeadSentAt time.Time
	Rules      QueueRules
}

// QueueRules says which messages a queue keeps.
type QueueRules struct {
	Disabled, PurgeOnNoConsumers, LastValue bool
}

// Rules returns those that a QueueState has too.
func (q QueueConfig) Rules() QueueRules {
	return QueueRules{Disabled: !q.Enabled, PurgeOnNoConsumers: q.PurgeOnNoConsumers, LastValue: q.LastValueKey != ""}
}

// On returns a queue as these rules configure it, as far as they go.
func (r QueueRules) On(q Queue) QueueConfig {
	return QueueConfig{Queue: q, Enabled: !r.Disabled, PurgeOnNoConsumers: r.PurgeOnNoConsumers}
}

// QueueStates reads these queues in one request, by name, and leaves out those that are gone or
// fail. It is for the poller: one queue under a bulk action holds it up until that ends.
func (r *Reader) QueueStates(ctx context.Context, queues []*Queue) (map[string]QueueState, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read := make([]struct {
		Enabled, PurgeOnNoConsumers, LastValue, Paused bool
		FirstMessageTimestamp                          int64
	}, len(queues))
	calls := make([]*call, len(queues))
	for i, q := range queues {
		names := []string{"Enabled", "PurgeOnNoConsumers", "LastValue", "Paused"}
		if q.Waiting() > 0 {
			names = append(names, "FirstMessageTimestamp")
		}
		calls[i] = id.queue(q.QueueRef).attributes(&read[i], names...).mayFail()
	}
	ctx, stop := r.c.untilSilent(WithTimeout(ctx, stateTimeout))
	defer stop()
	if err := r.c.poll(ctx, calls...); err != nil {
		return nil, err
	}

	states := make(map[string]QueueState, len(queues))
	for i, a := range read {
		switch failure := calls[i].err; {
		case failure == nil:
			states[queues[i].Name] = QueueState{
				Paused: a.Paused, HeadSentAt: epochMillis(a.FirstMessageTimestamp),
				Rules: QueueRules{Disabled: !a.Enabled, PurgeOnNoConsumers: a.PurgeOnNoConsumers, LastValue: a.LastValue},
			}
		case !report.Is(failure, report.NotFound):
			err = failure
		}
	}
	if len(states) > 0 {
		return states, nil
	}
	return nil, err
}
