package ops

import (
	"context"
	"slices"
	"sync"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// Queue is a queue that the caller may view. It lives for one request.
type Queue struct {
	Stats *watch.Sample

	broker *gate.Broker
	// list has the rows beside this one, and is nil if it is in no list.
	list *broker.List
	// fresh is set when Stats was read for this request.
	fresh  bool
	reread struct {
		sync.Once
		sample *watch.Sample
		err    error
	}
}

// ID is unique among everything that has one.
func (q *Queue) ID() string { return globalID("queue", q.broker.Name, q.Stats.Name) }

// Name is unique on its broker.
func (q *Queue) Name() string { return q.Stats.Name }

// Broker returns the queue's broker.
func (q *Queue) Broker() *Broker { return newBroker(q.broker) }

// Address returns the address that the queue takes its messages from.
func (q *Queue) Address() *Address {
	return &Address{Name: q.Stats.Address, broker: q.broker, through: q.Stats.Name, list: q.list}
}

// RoutingType says how the queue shares its address's messages.
func (q *Queue) RoutingType() broker.RoutingType { return q.Stats.RoutingType }

// Durable reports whether the queue survives a restart.
func (q *Queue) Durable() bool { return q.Stats.Durable }

// QueueFilterText is the condition on what the queue takes, or nil.
func (s *Service) QueueFilterText(c policy.Caller, q *Queue) (*string, error) {
	return s.gate.ShownFilter(c, q.broker, q.Stats.Filter)
}

func (q *Queue) place() policy.Place { return q.broker.Place(q.Stats.Name, q.Stats.Address) }

// current returns a sample that was read for this request.
func (q *Queue) current(ctx context.Context) (*watch.Sample, error) {
	if q.fresh {
		return q.Stats, nil
	}
	q.reread.Do(func() {
		q.reread.sample, q.reread.err = q.broker.Poller.Read(broker.ForRow(ctx, q.list), q.Stats.Name)
		// A queue made again on another address is not the one that the caller was let see.
		if q.reread.err == nil && q.reread.sample.Address != q.Stats.Address {
			q.reread.err = broker.NoQueue(q.broker.Name, q.Stats.Name)
		}
	})
	return q.reread.sample, q.reread.err
}

// Queue reads the named queue from its broker. While the broker is silent it
// gives the last sample, marked stale. It returns nil if there is no such queue
// that the caller may view.
func (s *Service) Queue(ctx context.Context, c policy.Caller, brokerName, name string) (*Queue, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	at := s.gate.VisibleBroker(rights, brokerName)
	if at == nil {
		return nil, nil
	}
	sample, err := at.Poller.Read(ctx, name)
	if report.Is(err, report.NotFound) {
		return nil, nil
	}
	if report.Is(err, report.LimitExceeded) {
		return nil, err
	}
	visible := at.Granted(rights, policy.BrokerView)
	if err != nil {
		// That the broker denies a queue must not tell of it to someone who may not view it.
		hidden := func(q broker.QueueRef) bool { return q.Name == name && !visible.Has(q.Name, q.Address) }
		if slices.ContainsFunc(at.Poller.Health().Denied, hidden) {
			return nil, nil
		}
		last := at.Poller.Sample(name)
		if last == nil || !visible.Has(last.Name, last.Address) {
			return nil, err
		}
		sample = last.AsStale()
	}
	if !visible.Has(sample.Name, sample.Address) {
		return nil, nil
	}
	return &Queue{Stats: sample, broker: at, fresh: err == nil}, nil
}

// Paused reports whether the queue holds back its deliveries.
func (s *Service) Paused(ctx context.Context, c policy.Caller, q *Queue) (bool, error) {
	reader, err := s.gate.Read(c, q.broker, q.place(), policy.BrokerView)
	if err != nil {
		return false, err
	}
	return reader.Paused(broker.ForRow(ctx, q.list), q.Stats.QueueRef)
}
