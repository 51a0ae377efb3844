package ops

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// mostPatterns bounds the wildcard patterns in one list of a filter, each of
// which is tried on every queue.
const mostPatterns = 100

// QueueFilter picks queues. Its lists hold patterns: nil means all, and empty none.
type QueueFilter struct {
	Environments, Brokers, Names []string
	MinDepth                     int64
	IncludeInternal              bool
}

// QueueOrder is how a list of queues is sorted: names ascending, numbers descending.
type QueueOrder string

// The orders of a list of queues.
const (
	ByName      QueueOrder = "NAME"
	ByDepth     QueueOrder = "DEPTH"
	ByInRate    QueueOrder = "IN_RATE"
	ByOutRate   QueueOrder = "OUT_RATE"
	ByConsumers QueueOrder = "CONSUMERS"
)

// QueueList is one page of the queues that a filter picks.
type QueueList struct {
	Nodes      []*Queue
	TotalCount int
	Notices    []report.Notice
}

// Queues lists queues across brokers from the shared samples, and so waits for none of them.
func (s *Service) Queues(ctx context.Context, c policy.Caller, filter QueueFilter, order QueueOrder, first, offset int) (*QueueList, error) {
	picker, err := newQueuePicker(filter, order)
	if err != nil {
		return nil, err
	}
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	sites := picker.sites(s.visibleSites(rights))
	list := &QueueList{}
	for _, at := range sites {
		if why := at.poller.Health().Unlisted; why != nil {
			list.Notices = append(list.Notices, report.Warnf("BROKER_SILENT",
				"The queues of broker %q are missing from this list, or shown with their last known values. %s", at.name, why.Message))
		}
	}
	all := picker.all(rights, sites)
	page, err := window(all, first, offset, s.limits.Queues)
	if err == nil {
		page, err = counted(ctx, page)
	}
	if err != nil {
		return nil, err
	}
	list.TotalCount = len(all)
	for _, sample := range page {
		list.Nodes = append(list.Nodes, &Queue{Stats: sample, site: s.site(sample.Broker)})
	}
	return list, nil
}

// queuePicker is a filter and an order, made ready for thousands of queues.
type queuePicker struct {
	environments, brokers, names nameSet
	minDepth                     int64
	includeInternal              bool
	order                        QueueOrder
}

func newQueuePicker(f QueueFilter, order QueueOrder) (*queuePicker, error) {
	p := &queuePicker{
		environments: newNameSet(f.Environments), brokers: newNameSet(f.Brokers), names: newNameSet(f.Names),
		minDepth: f.MinDepth, includeInternal: f.IncludeInternal, order: order,
	}
	if n := max(len(p.environments.patterns), len(p.brokers.patterns), len(p.names.patterns)); n > mostPatterns {
		return nil, report.Errorf(report.LimitExceeded, "A list in the filter has %d patterns with a wildcard, and %d is the most. Join some of them.", n, mostPatterns).On("filter")
	}
	return p, nil
}

func (p *queuePicker) sites(visible []*site) []*site {
	return slices.DeleteFunc(visible, func(at *site) bool { return !p.environments.has(at.environment.Name) || !p.brokers.has(at.name) })
}

// all returns, in order, the samples that are picked and that the caller may view.
func (p *queuePicker) all(rights *policy.Rights, sites []*site) []*watch.Sample {
	return p.first(math.MaxInt, rights, sites)
}

// first returns the first n of all. It sorts only the candidates: most queues
// are ruled out by one comparison with the last of the n best so far.
func (p *queuePicker) first(n int, rights *policy.Rights, sites []*site) []*watch.Sample {
	if n <= 0 {
		return nil
	}
	var best []*watch.Sample
	var last *watch.Sample
	for _, at := range sites {
		visible := at.queues(rights, policy.BrokerView)
		for s := range at.poller.Each() {
			if s.Depth < p.minDepth || last != nil && p.compare(s, last) > 0 || !p.picks(visible, &s.Queue) {
				continue
			}
			if best = append(best, s); len(best)/2 >= n {
				slices.SortFunc(best, p.compare)
				best, last = best[:n], best[n-1]
			}
		}
	}
	slices.SortFunc(best, p.compare)
	return best[:min(n, len(best))]
}

// picks applies all of the filter but its depth.
func (p *queuePicker) picks(visible policy.Queues, q *broker.Queue) bool {
	return (p.includeInternal || !q.Internal) && p.names.has(q.Name) && visible.Has(q.Name, q.Address)
}

func (p *queuePicker) compare(a, b *watch.Sample) int {
	var byNumber int
	switch p.order {
	case ByName:
	case ByDepth:
		byNumber = cmp.Compare(b.Depth, a.Depth)
	case ByInRate:
		byNumber = cmp.Compare(rateOrLast(b.InRate), rateOrLast(a.InRate))
	case ByOutRate:
		byNumber = cmp.Compare(rateOrLast(b.OutRate), rateOrLast(a.OutRate))
	case ByConsumers:
		byNumber = cmp.Compare(b.Consumers, a.Consumers)
	default:
		panic(fmt.Sprintf("no order %q", p.order))
	}
	if byNumber != 0 {
		return byNumber
	}
	if byName := strings.Compare(a.Name, b.Name); byName != 0 {
		return byName
	}
	return strings.Compare(a.Broker, b.Broker)
}

func rateOrLast(rate *float64) float64 {
	if rate == nil {
		return -1
	}
	return *rate
}

// nameSet is a list of patterns, with the plain names set apart for speed.
type nameSet struct {
	all      bool
	literals map[string]bool
	patterns []pattern.Pattern
}

func newNameSet(texts []string) nameSet {
	set := nameSet{all: texts == nil, literals: map[string]bool{}}
	for _, text := range texts {
		p := pattern.Compile(text)
		if name, plain := p.Literal(); plain {
			set.literals[name] = true
		} else {
			set.patterns = append(set.patterns, p)
		}
	}
	return set
}

func (n nameSet) has(name string) bool {
	return n.all || n.literals[name] || slices.ContainsFunc(n.patterns, func(p pattern.Pattern) bool { return p.Match(name) })
}
