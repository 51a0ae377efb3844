package watch

import (
	"time"

	"fletch/broker"
)

// These add to the newest samples what is read apart from their counters.

// setSinks gives every sample the purpose that follows from these.
func (t *table) setSinks(all sinks) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sinks.sameAs(all) {
		return
	}
	t.sinks = all
	for name := range t.samples {
		t.amend(name, func(s *Sample) { s.Purpose = all.purposeOf(&s.Queue) })
	}
}

// setStates makes the pause and the head unknown for those of the queues that have no state.
func (t *table) setStates(queues []*broker.Queue, states map[string]broker.QueueState, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, q := range queues {
		state, known := states[q.Name]
		t.amend(q.Name, func(s *Sample) {
			if s.Stale || s.Incarnation != q.Incarnation {
				return
			}
			s.OldestSentAt, s.headUnseenFor = time.Time{}, 0
			if s.Waiting() > 0 {
				s.OldestSentAt = state.HeadSentAt
			}
			if !known {
				s.pause = pauseUnknown
				return
			}
			s.Rules = state.Rules
			if asked.After(t.pauseNotedAt) {
				s.pause = pauseOf(state.Paused)
			}
		})
	}
}

func (t *table) notePaused(name string, paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauseNotedAt = time.Now()
	t.amend(name, func(s *Sample) { s.pause = pauseOf(paused) })
}

// amend replaces a sample, if there is one, by a changed copy. The caller holds the lock.
func (t *table) amend(name string, change func(*Sample)) {
	last := t.samples[name]
	if last == nil {
		return
	}
	s := *last
	change(&s)
	if s != *last {
		t.samples[name] = &s
		clear(t.sorted)
		t.history.Record(&s)
	}
}
