package ops

import (
	"context"
	"iter"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/watch"
)

// Depth returns the shared sample of one queue, or nil if there is no such
// queue that the caller may view. Only a queue with no sample yet is asked for.
func (s *Service) Depth(ctx context.Context, c policy.Caller, brokerName, queue string) (*watch.Sample, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if at := s.visibleSite(rights, brokerName); at != nil {
		if sample := at.poller.Sample(queue); sample != nil && rights.Allows(policy.BrokerView, at.place(sample.Name, sample.Address)) {
			return sample, nil
		}
	}
	q, err := s.Queue(ctx, c, brokerName, queue)
	if q == nil {
		return nil, err
	}
	return q.Stats, nil
}

// Depths returns the shared samples of the first queues that a filter picks, or with nil of all.
func (s *Service) Depths(ctx context.Context, c policy.Caller, filter QueueFilter, order QueueOrder, first *int) ([]*watch.Sample, error) {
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
	all := picker.samples(rights, picker.sites(s.visibleSites(rights)))
	if first == nil {
		return all, nil
	}
	return window(all, *first, 0, s.limits.Queues)
}

// WatchDepth yields a queue's sample now, and again whenever it changes. It ends
// with an error when the queue, or the caller's right to view it, has gone.
func (s *Service) WatchDepth(ctx context.Context, c policy.Caller, brokerName, queue string) iter.Seq2[*watch.Sample, error] {
	samples := s.follow(ctx, func() ([]*watch.Sample, error) {
		sample, err := s.Depth(ctx, c, brokerName, queue)
		if sample == nil && err == nil {
			err = broker.NoQueue(brokerName, queue)
		}
		return []*watch.Sample{sample}, err
	})
	return func(yield func(*watch.Sample, error) bool) {
		for one, err := range samples {
			if !yield(one[0], err) {
				return
			}
		}
	}
}

// WatchDepths yields what Depths would return now, and again whenever that changes.
func (s *Service) WatchDepths(ctx context.Context, c policy.Caller, filter QueueFilter, order QueueOrder, first int) iter.Seq2[[]*watch.Sample, error] {
	picker, badFilter := newQueuePicker(filter, order)
	return s.follow(ctx, func() ([]*watch.Sample, error) {
		if badFilter != nil {
			return nil, badFilter
		}
		return s.depths(c, picker, &first)
	})
}

// follow looks again after each poll, and has what it shows polled on the short
// interval. Polls that pass while the reader is busy are skipped, not queued.
func (s *Service) follow(ctx context.Context, look func() ([]*watch.Sample, error)) iter.Seq2[[]*watch.Sample, error] {
	return func(yield func([]*watch.Sample, error) bool) {
		unwatch := func() {}
		defer func() { unwatch() }()
		var shown []*watch.Sample
		for first := true; ; first = false {
			changed := s.changes.Next()
			samples, err := look()
			if err != nil {
				yield(samples, err)
				return
			}
			if first || !slices.EqualFunc(samples, shown, (*watch.Sample).Same) {
				before := unwatch
				unwatch = s.watch(samples)
				before()
				if shown = samples; !yield(samples, nil) {
					return
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *Service) watch(samples []*watch.Sample) (unwatch func()) {
	names := map[string][]string{}
	for _, sample := range samples {
		names[sample.Broker] = append(names[sample.Broker], sample.Name)
	}
	var stops []func()
	for brokerName, queues := range names {
		stops = append(stops, s.site(brokerName).poller.Watch(queues))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}
