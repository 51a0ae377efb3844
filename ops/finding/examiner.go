package finding

import (
	"slices"
	"sync"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/watch"
)

// Examiner makes the findings of one broker, and remembers what it takes more than one look to see.
type Examiner struct {
	limits config.Findings

	mu sync.Mutex
	// isComparable is set while the last look is of the same run of the broker as the next.
	isComparable bool
	trends       map[string]*trend
	// unrouted is nil until the addresses have been read. It has only those that have counted any.
	unrouted      map[string]*unrouted
	failing       map[string][]*watch.Sample
	stopsWhenFull bool
}

type unrouted struct {
	total int64
	burst
}

// NewExaminer returns one that has seen nothing.
func NewExaminer(limits config.Findings) *Examiner { return &Examiner{limits: limits} }

// Examine looks at a broker with all its queues, which are in the order of their names, and its addresses.
func (e *Examiner) Examine(b Broker, samples []*watch.Sample, inspection *watch.Inspection, now time.Time) Look {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b.Unlisted != nil || inspection == nil {
		e.isComparable = false
		return Look{At: now, Blind: true}
	}
	e.followQueues(samples, inspection)
	e.followAddresses(inspection, now)

	b.stopsWhenFull = e.stopsWhenFull
	all := slices.Concat(b.findings(e.limits), b.replica(), b.hiddenLinks(), b.unchecked(inspection))
	survey := newSurvey(&b, samples, inspection)
	for name := range survey.queues {
		a := survey.address(name)
		e.recall(&a)
		all = append(all, a.findings(&b, e.limits)...)
		for _, s := range a.Queues {
			if s.Name != broker.Discard.Name && s.Purpose != watch.Bin {
				all = append(all, e.ofQueue(&b, &a, survey.queue(s))...)
			}
		}
	}
	return Look{At: now, Found: all, IsGone: survey.lacks}
}

// Explain gives the findings of one queue, its address and its broker, from facts that were read for it just now.
func (e *Examiner) Explain(b Broker, a Address, q Queue) []Finding {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recall(&a)
	b.stopsWhenFull = e.stopsWhenFull
	all := b.findings(e.limits)
	if q.Durable {
		all = append(all, b.replica()...)
	}
	all = append(all, e.ofQueue(&b, &a, q)...)
	for _, f := range a.findings(&b, e.limits) {
		if slices.Contains(f.Queues, q.Sample) {
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return b.Severity.rank() - a.Severity.rank() })
	return all
}

func (e *Examiner) ofQueue(b *Broker, a *Address, q Queue) []Finding {
	if t := e.trends[q.Name]; t != nil && t.incarnation == q.Incarnation {
		q.trend = *t
	}
	return queueCase{&q, a, b, e.limits}.findings()
}

func (e *Examiner) recall(a *Address) {
	a.failing = e.failing[a.Name]
	if u := e.unrouted[a.Name]; u != nil {
		a.unrouted = u.burst
	}
}

func (e *Examiner) followQueues(samples []*watch.Sample, inspection *watch.Inspection) {
	trends := make(map[string]*trend, len(samples))
	e.failing, e.stopsWhenFull = map[string][]*watch.Sample{}, false
	for _, s := range samples {
		t := e.trends[s.Name]
		if t == nil {
			t = &trend{}
		}
		t.follow(s, e.isComparable, e.limits)
		trends[s.Name] = t

		settings := inspection.Settings[s.Address]
		if settings == nil {
			continue
		}
		e.stopsWhenFull = e.stopsWhenFull || !s.Internal && !settings.Pages()
		if t.killed.count > 0 && !s.Purpose.IsSink() {
			sink := broker.BareAddress(settings.DeadLetterAddress)
			e.failing[sink] = append(e.failing[sink], s)
		}
	}
	e.trends, e.isComparable = trends, true
}

// followAddresses takes the first totals for old news.
func (e *Examiner) followAddresses(inspection *watch.Inspection, now time.Time) {
	if inspection.Addresses == nil {
		return
	}
	all := map[string]*unrouted{}
	for name, load := range inspection.Addresses {
		total := load.UnRoutedMessageCount
		if total == 0 {
			continue
		}
		u := e.unrouted[name]
		if u == nil {
			u = &unrouted{}
		}
		if e.unrouted != nil {
			u.follow(total-u.total, now, e.limits.QuietAfter)
		}
		u.total, all[name] = total, u
	}
	e.unrouted = all
}
