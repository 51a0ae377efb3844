package watch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"fletch/broker"
)

// table holds the newest sample of each of one broker's queues. Readings
// overlap, so each comes with the time at which it was asked for, and an older
// one never replaces a newer.
type table struct {
	environment, broker string
	// shortestSpan is the least time that a rate is measured over.
	shortestSpan time.Duration

	mu      sync.RWMutex
	samples map[string]*Sample
	// gone says when each queue was found missing, until a later sweep agrees.
	gone map[string]time.Time
	// sorted is emptied by every change to samples.
	sorted  map[Order][]*Sample
	history *History
	sinks   sinks
	// pauseNotedAt is when fletch last paused or resumed a queue. What was asked before may say otherwise.
	pauseNotedAt time.Time
}

func (t *table) get(name string) *Sample {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.samples[name]
}

func (t *table) all() []*Sample {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.AppendSeq(make([]*Sample, 0, len(t.samples)), maps.Values(t.samples))
}

// refs leaves out the names that have no sample.
func (t *table) refs(names []string) (refs []broker.QueueRef) {
	for _, name := range names {
		if s := t.get(name); s != nil {
			refs = append(refs, s.QueueRef)
		}
	}
	return refs
}

// inOrder sorts once for all who ask between two changes.
func (t *table) inOrder(order Order) []*Sample {
	t.mu.Lock()
	defer t.mu.Unlock()
	sorted, known := t.sorted[order]
	if !known {
		sorted = slices.AppendSeq(make([]*Sample, 0, len(t.samples)), maps.Values(t.samples))
		slices.SortFunc(sorted, order.Compare)
		t.sorted[order] = sorted
	}
	return sorted
}

// put stores a reading, and returns the newest sample of that queue.
func (t *table) put(q broker.Queue, asked time.Time) *Sample {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.putLocked(q, asked)
}

func (t *table) putLocked(q broker.Queue, asked time.Time) *Sample {
	last := t.samples[q.Name]
	if last != nil && last.Time.After(asked) {
		return last
	}
	s := &Sample{Environment: t.environment, Broker: t.broker, Queue: q, Time: asked, Purpose: t.sinks.purposeOf(&q)}
	s.follow(last, t.shortestSpan)
	if !t.gone[q.Name].After(asked) {
		t.samples[q.Name] = s
		clear(t.sorted)
		t.history.Record(s)
	}
	return s
}

func (t *table) remove(name string, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := t.samples[name]; last != nil && !last.Time.After(asked) {
		delete(t.samples, name)
		t.gone[name] = asked
		clear(t.sorted)
		t.history.End(name)
	}
}

// allAmong reports whether every queue that has a sample is one of these.
func (t *table) allAmong(queues []broker.Queue) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	known := 0
	for i := range queues {
		if t.samples[queues[i].Name] != nil {
			known++
		}
	}
	return known == len(t.samples)
}

// replace stores a reading of every queue.
func (t *table) replace(queues []broker.Queue, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, q := range queues {
		t.putLocked(q, asked)
	}
	for name, s := range t.samples {
		if s.Time.Before(asked) {
			delete(t.samples, name)
			t.history.End(name)
		}
	}
	clear(t.sorted)
	t.history.Swept(asked)
	maps.DeleteFunc(t.gone, func(_ string, at time.Time) bool { return at.Before(asked) })
}

// markStale keeps every sample's values and time, and says that they are old.
func (t *table) markStale() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, s := range t.samples {
		t.samples[name] = s.AsStale()
	}
	clear(t.sorted)
}
