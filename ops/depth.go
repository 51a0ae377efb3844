package ops

import (
	"context"
	"errors"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// Depth returns the shared sample of one queue, or nil if there is no such
// queue that the caller may view. Only a queue with no sample yet is asked for.
func (s *Service) Depth(ctx context.Context, c policy.Caller, brokerName, queue string) (*watch.Sample, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	at := s.gate.VisibleBroker(rights, brokerName)
	if at == nil {
		return nil, nil
	}
	sample := at.Poller.Sample(queue)
	if sample != nil && rights.Allows(policy.BrokerView, at.Place(sample.Name, sample.Address)) {
		return sample, nil
	}
	// A queue that the caller may not view is answered as a missing one is, also while the broker is silent.
	if at.Poller.Lacks(ctx, queue) || sample != nil && at.Poller.Health().Problem == nil {
		return nil, nil
	}
	q, err := s.Queue(ctx, c, brokerName, queue)
	if q == nil {
		return nil, err
	}
	return q.Stats, nil
}

// Depths returns the shared samples of the first queues that a filter picks, or with nil of all.
func (s *Service) Depths(ctx context.Context, c policy.Caller, filter QueueFilter, order watch.Order, first *int) ([]*watch.Sample, error) {
	picker, err := newQueuePicker(filter, order)
	if err != nil {
		return nil, err
	}
	samples, err := s.depths(c, picker, first)
	if err != nil {
		return nil, err
	}
	return counted(ctx, samples)
}

func (s *Service) depths(c policy.Caller, picker *queuePicker, first *int) ([]*watch.Sample, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	brokers := picker.pickBrokers(s.gate.VisibleBrokers(rights))
	if first == nil {
		return picker.all(rights, brokers), nil
	}
	return window(picker.first(*first, rights, brokers), *first, 0, s.limits.Queues)
}

// errNoStateYet has a subscription wait for the next poll: a silent broker does not end it.
var errNoStateYet = errors.New("there is no state yet")

// WatchDepth yields a queue's sample now, and again after each poll. It ends
// with an error when the queue, or the caller's right to view it, has gone.
func (s *Service) WatchDepth(ctx context.Context, c policy.Caller, brokerName, queue string) Updates[*watch.Sample] {
	return follow(ctx, s, func() (*watch.Sample, []*watch.Sample, error) {
		sample, err := s.Depth(ctx, c, brokerName, queue)
		if sample == nil && err == nil {
			err = broker.NoQueue(brokerName, queue)
		} else if report.Is(err, report.NoAnswer) || report.Is(err, report.BrokerUnreachable) {
			err = errNoStateYet
		}
		return sample, []*watch.Sample{sample}, err
	})
}

// WatchDepths yields what Depths would return now, and again after each poll.
func (s *Service) WatchDepths(ctx context.Context, c policy.Caller, filter QueueFilter, order watch.Order, first int) Updates[[]*watch.Sample] {
	picker, badFilter := newQueuePicker(filter, order)
	return follow(ctx, s, func() (state, shown []*watch.Sample, err error) {
		if badFilter != nil {
			return nil, nil, badFilter
		}
		shown, err = s.depths(c, picker, &first)
		return shown, shown, err
	})
}

// Polls returns the Poll of an update that would be made now.
func (s *Service) Polls() int64 { return s.changes.Count() + 1 }

// follow looks again after each poll, and has what it shows polled on the short
// interval. Polls that pass while the reader is busy are skipped, not queued.
func follow[T any](ctx context.Context, s *Service, look func() (state T, shown []*watch.Sample, err error)) Updates[T] {
	return func(yield func(Update[T], error) bool) {
		unwatch := func() {}
		defer func() { unwatch() }()
		var watched []*watch.Sample
		for {
			changed, poll := s.changes.Next(), s.Polls()
			if state, shown, err := look(); err == nil {
				if !slices.EqualFunc(shown, watched, sameQueue) {
					before := unwatch
					unwatch = s.watch(shown)
					before()
				}
				watched = shown // even if they are the same queues, or it would keep their old samples
				if !yield(Update[T]{State: state, About: About{Poll: poll}}, nil) {
					return
				}
			} else if !errors.Is(err, errNoStateYet) {
				yield(Update[T]{}, err)
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}

func sameQueue(a, b *watch.Sample) bool { return a.Name == b.Name && a.Broker == b.Broker }

func (s *Service) watch(samples []*watch.Sample) (unwatch func()) {
	names := map[string][]string{}
	for _, sample := range samples {
		names[sample.Broker] = append(names[sample.Broker], sample.Name)
	}
	var stops []func()
	for brokerName, queues := range names {
		if at := s.gate.Broker(brokerName); at != nil {
			stops = append(stops, at.Poller.Watch(queues))
		}
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}
