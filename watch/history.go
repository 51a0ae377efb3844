package watch

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"fletch/broker"
)

const (
	// HistoryKept is an hour, and enough more that a panel of the last hour is always full.
	HistoryKept = 62 * time.Minute
	// mostEnded bounds the deleted queues of one broker whose past is kept.
	mostEnded = 5000
	// shortestRateSpan is the least time, in milliseconds, that a past rate is measured over.
	shortestRateSpan = 500
)

// History keeps the recent past of one broker's queues. An idle queue adds
// nothing to it: its samples are worked out again from the times of the sweeps.
type History struct {
	environment, broker string

	mu   sync.RWMutex
	live map[string]*series
	// ended is in the order of deletion.
	ended []*series
	// sweeps has at most one time in each second, ascending, in epoch milliseconds.
	sweeps []int64
}

// NewHistory returns an empty history.
func NewHistory(environment, broker string) *History {
	return &History{environment: environment, broker: broker, live: map[string]*series{}}
}

// Record adds a queue's newest sample.
func (h *History) Record(sample *Sample) {
	r := reading{at: sample.Time.UnixMilli(), counts: countsOf(sample), unrated: sample.InRate == nil}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A queue that was made again may be on another address, and so for other eyes.
	if s := h.live[sample.Name]; s != nil && s.queue.Address == sample.Address {
		s.purpose = sample.Purpose
		s.add(r, r.at-HistoryKept.Milliseconds())
		return
	}
	h.end(sample.Name)
	queue := broker.Queue{QueueRef: sample.QueueRef, Internal: sample.Internal}
	h.live[sample.Name] = &series{queue: queue, purpose: sample.Purpose, newest: r}
}

// End says that a queue has been deleted.
func (h *History) End(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end(name)
}

func (h *History) end(name string) {
	if s := h.live[name]; s != nil {
		delete(h.live, name)
		if h.ended = append(h.ended, s); len(h.ended) > mostEnded {
			h.ended[0], h.ended = nil, h.ended[1:]
		}
	}
}

// Swept says that every queue has been recorded at this time, or has been ended.
func (h *History) Swept(at time.Time) {
	now, horizon := at.UnixMilli(), at.Add(-HistoryKept).UnixMilli()
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.sweeps) == 0 || second(now) > second(h.sweeps[len(h.sweeps)-1]) {
		old, _ := slices.BinarySearch(h.sweeps, horizon)
		h.sweeps = append(h.sweeps[old:], now)
	}
	h.ended = slices.DeleteFunc(h.ended, func(s *series) bool { return s.newest.at < horizon })
}

// Span says which part of the past is wanted, and how thinly.
type Span struct {
	From, To time.Time
	// With a Step, each one since the epoch has at most one sample of a queue:
	// the last of its deepest, with the highest rates of all.
	Step time.Duration
}

// Queues yields the samples in the span of each queue that is wanted, oldest
// first. The slice is reused for the next queue. Polls do not wait for the loop.
func (h *History) Queues(wanted func(*broker.Queue, Purpose) bool, span Span) iter.Seq[[]Sample] {
	return func(yield func([]Sample) bool) {
		copies, sweeps := h.snapshot(wanted)
		// A queue that was deleted and made again has several series, oldest first.
		slices.SortStableFunc(copies, func(a, b *series) int {
			return cmp.Or(cmp.Compare(a.queue.Name, b.queue.Name), cmp.Compare(a.queue.Address, b.queue.Address))
		})
		var samples []Sample
		for len(copies) > 0 {
			n := 1
			for n < len(copies) && copies[n].queue.Name == copies[0].queue.Name && copies[n].queue.Address == copies[0].queue.Address {
				n++
			}
			if samples = h.appendSamples(samples[:0], copies[:n], sweeps, span); !yield(samples) {
				return
			}
			copies = copies[n:]
		}
	}
}

func (h *History) snapshot(wanted func(*broker.Queue, Purpose) bool) (copies []*series, sweeps []int64) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	take := func(s *series) {
		if wanted(&s.queue, s.purpose) {
			copies = append(copies, new(*s))
		}
	}
	for _, s := range h.ended {
		take(s)
	}
	for _, s := range h.live {
		take(s)
	}
	return copies, h.sweeps
}

func (h *History) appendSamples(samples []Sample, lives []*series, sweeps []int64, span Span) []Sample {
	s := lives[len(lives)-1]
	from := max(span.From.UnixMilli(), s.newest.at-HistoryKept.Milliseconds())
	to, step := span.To.UnixMilli(), max(1, span.Step.Milliseconds())
	var meter rateMeter
	var deepest reading
	var highest rates
	closeStep := func() {
		if deepest.at != 0 {
			sample := Sample{
				Environment: h.environment, Broker: h.broker, Queue: s.queue, Purpose: s.purpose,
				Time: time.UnixMilli(deepest.at), past: true,
			}
			deepest.counts.fill(&sample)
			if highest.known {
				sample.InRate, sample.OutRate = new(highest.in), new(highest.out)
			}
			samples = append(samples, sample)
		}
	}
	for r := range readingsOf(lives, sweeps) {
		if r.at > to {
			break
		}
		now := meter.next(r)
		if r.at < from {
			continue
		}
		if deepest.at == 0 || r.at/step != deepest.at/step {
			closeStep()
			deepest, highest = r, now
			continue
		}
		if r.counts.depth() >= deepest.counts.depth() {
			deepest = r
		}
		highest = rates{highest.known || now.known, max(highest.in, now.in), max(highest.out, now.out)}
	}
	closeStep()
	return samples
}

type rates struct {
	known   bool
	in, out float64
}

// rateMeter works out the rates of a run of readings.
type rateMeter struct {
	at, in, out int64
	last        rates
}

func (m *rateMeter) next(r reading) rates {
	in, out := flow(r.counts.counters())
	switch span := r.at - m.at; {
	case m.at == 0 || r.unrated || in < m.in || out < m.out:
		*m = rateMeter{r.at, in, out, rates{}}
	case span >= shortestRateSpan:
		seconds := (time.Duration(span) * time.Millisecond).Seconds()
		*m = rateMeter{r.at, in, out, rates{true, float64(in-m.in) / seconds, float64(out-m.out) / seconds}}
	}
	return m.last
}
