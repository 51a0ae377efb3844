package broker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// mostPassedOver is how many urgent calls in a row may go ahead of a read that waits.
const mostPassedOver = 4

// waitLine shares some slots among the calls that wait for them. Urgent calls go
// first, callers take turns, and identical reads that wait together are served as one.
type waitLine struct {
	// slots is how many calls may be out, and spare how many more if they are urgent.
	slots, spare int
	// places bounds the urgent calls that wait, and apart from them the reads. Zero is no bound.
	places int
	// linger is how long after a write's call the reads are held back for its next.
	linger time.Duration
	// full and late are the errors of a call that has no place, and of one that has waited too long.
	full, late error

	mu                          sync.Mutex
	urgent, reads               rota
	busy, passedOver, lingering int
}

// ticket is one call's place in a line.
type ticket struct {
	*asker
	// key is the same for reads that one answer would serve, and empty for a call that shares nothing.
	key string
	// placeless is set if it does not count against the line's places.
	placeless bool
	round     int

	// decided is closed when it has a slot, a refusal or a leader.
	decided chan struct{}
	refusal error
	leader  *ticket
	// answered is closed when a ticket that had a slot has left. If it has got an answer, that is then set.
	answered chan struct{}
	answer   *response
}

// rota is tickets in the order of their turns: in each round, one of every caller.
type rota struct {
	tickets []*ticket
	round   int
}

// add puts the ticket in the round after its caller's last. A repeat within a request takes no turn or place.
func (r *rota) add(t *ticket) {
	t.round = r.round + 1
	for _, other := range r.tickets {
		if t.key != "" && other.key == t.key && other.asker == t.asker {
			t.round, t.placeless = other.round, true
			break
		}
		if other.caller == t.caller {
			t.round = max(t.round, other.round+1)
		}
	}
	at := len(r.tickets)
	for at > 0 && r.tickets[at-1].round > t.round {
		at--
	}
	r.tickets = slices.Insert(r.tickets, at, t)
}

// beyond returns the first ticket for which there is no place, which is one of the caller who has the most.
func (r *rota) beyond(places int) *ticket {
	for _, t := range r.tickets {
		if t.placeless {
			continue
		}
		if places == 0 {
			return t
		}
		places--
	}
	return nil
}

func (r *rota) remove(t *ticket) (found bool) {
	at := slices.Index(r.tickets, t)
	if at >= 0 {
		r.tickets = slices.Delete(r.tickets, at, at+1)
	}
	return at >= 0
}

// serveFirst gives the first ticket its slot, and makes it the leader of those with its key.
// They were all asked before it is sent, so none gets an answer that is older than its question.
func (r *rota) serveFirst() {
	first := r.tickets[0]
	r.round = first.round
	r.tickets = slices.DeleteFunc(r.tickets, func(t *ticket) bool {
		follows := t != first && t.key != "" && t.key == first.key
		if follows {
			t.leader = first
			close(t.decided)
		}
		return follows || t == first
	})
	close(first.decided)
}

func (l *waitLine) rotaOf(t *ticket) *rota {
	if t.urgent {
		return &l.urgent
	}
	return &l.reads
}

func (l *waitLine) join(t *ticket) {
	t.decided, t.answered = make(chan struct{}), make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.rotaOf(t)
	r.add(t)
	l.serve()
	if l.places == 0 {
		return
	}
	if extra := r.beyond(l.places); extra != nil {
		r.remove(extra)
		extra.refusal = l.full
		close(extra.decided)
	}
}

// serve fills the free slots.
func (l *waitLine) serve() {
	for {
		readMayGo := len(l.reads.tickets) > 0 && l.busy < l.slots
		urgentMayGo := len(l.urgent.tickets) > 0 && l.busy < l.slots+l.spare
		overdue := l.passedOver >= mostPassedOver && len(l.reads.tickets) > 0
		switch {
		case readMayGo && (overdue || !urgentMayGo && l.lingering == 0):
			l.passedOver = 0
			l.reads.serveFirst()
		case urgentMayGo:
			l.passedOver++
			if len(l.reads.tickets) == 0 {
				l.passedOver = 0
			}
			l.urgent.serveFirst()
		default:
			return
		}
		l.busy++
	}
}

// wait joins the line. Unless it fails, the ticket then has a leader, or else a slot that it must leave.
func (l *waitLine) wait(ctx context.Context, t *ticket, timeout <-chan time.Time) error {
	l.join(t)
	var cause error
	select {
	case <-t.decided:
		return t.refusal
	case <-timeout:
		cause = l.late
	case <-ctx.Done():
		cause = context.Cause(ctx)
	}
	l.mu.Lock()
	waiting := l.rotaOf(t).remove(t)
	l.mu.Unlock()
	if !waiting && t.refusal == nil && t.leader == nil {
		l.leave(t)
	}
	return cause
}

// leave gives up the ticket's slot.
func (l *waitLine) leave(t *ticket) {
	close(t.answered)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy--
	if t.ended != nil && l.linger > 0 {
		l.lingering++
		go l.lingerUntil(t.ended)
	}
	l.serve()
}

// lingerUntil spares a write from waiting behind another read for each of its calls.
func (l *waitLine) lingerUntil(ended <-chan struct{}) {
	select {
	case <-ended:
	case <-time.After(l.linger):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lingering--
	l.serve()
}
