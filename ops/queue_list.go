package ops

import (
	"context"
	"math"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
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
	Environments, Brokers, Names, Addresses []string
	Purposes                                []watch.Purpose
	MinDepth                                int64
	IncludeInternal                         bool
}

// QueueList is one page of the queues that a filter picks.
type QueueList struct {
	Nodes      []*Queue
	TotalCount int
	Notices    []report.Notice
}

// Queues lists queues across brokers from the shared samples, and so waits for none of them.
func (s *Service) Queues(ctx context.Context, c policy.Caller, filter QueueFilter, order watch.Order, first, offset int) (*QueueList, error) {
	picker, err := newQueuePicker(filter, order)
	if err != nil {
		return nil, err
	}
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	brokers := picker.pickBrokers(s.gate.VisibleBrokers(rights))
	list := &QueueList{}
	for _, at := range brokers {
		if why := at.Poller.Health().Unlisted; why != nil {
			list.Notices = append(list.Notices, report.Warnf("BROKER_SILENT",
				"The queues of broker %q are missing from this list, or shown with their last known values. %s", at.Name, why.Message))
		}
		if denied := picker.denied(rights, at); len(denied) > 0 {
			list.Notices = append(list.Notices, broker.DeniedNotice(at.Name, denied))
		}
	}
	all := picker.all(rights, brokers)
	page, err := window(all, first, offset, s.limits.Queues)
	if err == nil {
		page, err = counted(ctx, page)
	}
	if err != nil {
		return nil, err
	}
	list.TotalCount = len(all)
	named, onBroker := map[string]*gate.Broker{}, map[string]*broker.List{}
	for _, at := range brokers {
		named[at.Name], onBroker[at.Name] = at, &broker.List{}
	}
	for _, sample := range page {
		rows := onBroker[sample.Broker]
		rows.Rows = append(rows.Rows, sample.QueueRef)
		list.Nodes = append(list.Nodes, &Queue{Stats: sample, broker: named[sample.Broker], list: rows})
	}
	return list, nil
}

// queuePicker is a filter and an order, made ready for thousands of queues.
type queuePicker struct {
	environments, brokers, names, addresses nameSet
	purposes                                []watch.Purpose
	minDepth                                int64
	includeInternal                         bool
	order                                   watch.Order
}

func newQueuePicker(f QueueFilter, order watch.Order) (*queuePicker, error) {
	p := &queuePicker{
		environments: newNameSet(f.Environments), brokers: newNameSet(f.Brokers), names: newNameSet(f.Names),
		addresses: newNameSet(f.Addresses),
		minDepth:  f.MinDepth, includeInternal: f.IncludeInternal, order: order,
	}
	p.purposes = slices.Clone(f.Purposes)
	slices.Sort(p.purposes)
	p.purposes = slices.Compact(p.purposes)
	n := max(len(p.environments.patterns), len(p.brokers.patterns), len(p.names.patterns), len(p.addresses.patterns))
	if n > mostPatterns {
		return nil, report.Errorf(report.LimitExceeded, "A list in the filter has %d patterns with a wildcard, and %d is the most. Join some of them.", n, mostPatterns).On("filter")
	}
	return p, nil
}

func (p *queuePicker) pickBrokers(visible []*gate.Broker) []*gate.Broker {
	return slices.DeleteFunc(visible, func(at *gate.Broker) bool { return !p.environments.has(at.Environment.Name) || !p.brokers.has(at.Name) })
}

// all returns, in order, the samples that are picked and that the caller may view.
func (p *queuePicker) all(rights *policy.Rights, brokers []*gate.Broker) []*watch.Sample {
	return p.first(math.MaxInt, rights, brokers)
}

// first returns the first n of all, and looks no further into any broker's queues.
func (p *queuePicker) first(n int, rights *policy.Rights, brokers []*gate.Broker) []*watch.Sample {
	var picked []*watch.Sample
	for _, at := range brokers {
		visible, before := at.Viewable(rights), len(picked)
		for _, s := range at.Poller.Sorted(p.order) {
			if len(picked)-before >= n {
				break
			}
			if s.Depth >= p.minDepth && p.picks(visible, &s.Queue, s.Purpose) {
				picked = append(picked, s)
			}
		}
	}
	if len(brokers) > 1 {
		slices.SortFunc(picked, p.order.Compare)
	}
	return picked[:max(0, min(n, len(picked)))]
}

// denied lists the queues that the caller would see here, if the broker let fletch read them.
func (p *queuePicker) denied(rights *policy.Rights, at *gate.Broker) []broker.QueueRef {
	return slices.DeleteFunc(slices.Clone(at.Poller.Health().Denied), func(q broker.QueueRef) bool {
		// Its purpose is not known, so it may be any that is asked for.
		isPicked := p.includeInternal || p.purposes != nil || !broker.InternalName(q.Name)
		return !isPicked || !p.picksByName(at.Viewable(rights), q)
	})
}

// picks applies all of the filter but its depth.
func (p *queuePicker) picks(visible *policy.QueueIndex, q *broker.Queue, purpose watch.Purpose) bool {
	if p.purposes != nil {
		return slices.Contains(p.purposes, purpose) && p.picksByName(visible, q.QueueRef)
	}
	return (p.includeInternal || !q.Internal) && p.picksByName(visible, q.QueueRef)
}

func (p *queuePicker) picksByName(visible *policy.QueueIndex, q broker.QueueRef) bool {
	return p.names.has(q.Name) && p.addresses.has(q.Address) && visible.Has(q.Name, q.Address)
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
