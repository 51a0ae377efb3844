package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/watch"
)

const (
	// binInterval is how often the bins are compared with the brokers' samples.
	binInterval = time.Second
	// tidyWait bounds the removal of one bin's empty queues, which is tried again after tidyPause.
	tidyWait, tidyPause = time.Minute, 30 * time.Second
)

// keepBins removes what has been emptied, and finds bins that are old or unknown, until ctx ends.
func (s *Service) keepBins(ctx context.Context) {
	ticker := time.NewTicker(binInterval)
	defer ticker.Stop()
	for tried := map[string]time.Time{}; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		// A bin's queue is on record before it is made, so the samples must be the older of the two.
		sampled := s.sampledBinQueues()
		bins, err := s.bulk.Bins(ctx, "", "")
		if err != nil {
			continue // whoever renews the lease logs an outage
		}
		s.postBinFindings(ctx, bins, sampled)
		due := map[string]time.Time{}
		for _, b := range bins {
			if !s.isUntidy(ctx, b) {
				continue
			}
			due[b.ID] = tried[b.ID]
			if time.Since(due[b.ID]) > tidyPause {
				due[b.ID] = time.Now()
				s.tidyBin(ctx, b.ID)
			}
		}
		tried = due
	}
}

func (s *Service) sampledBinQueues() map[*gate.Broker][]*watch.Sample {
	sampled := map[*gate.Broker][]*watch.Sample{}
	for _, at := range s.gate.Brokers() {
		sampled[at] = slices.DeleteFunc(slices.Clone(at.Poller.Sorted(watch.ByName)), func(q *watch.Sample) bool { return q.Purpose != watch.Bin })
	}
	return sampled
}

func (s *Service) sampledParts(b *bulk.Bin) (samples []*watch.Sample) {
	at := s.gate.Broker(b.Broker)
	if at == nil {
		return nil
	}
	for _, part := range b.Parts {
		if sample := at.Poller.Sample(part.Queue.Name); sample != nil {
			samples = append(samples, sample)
		}
	}
	return samples
}

// isUntidy goes by the samples, and is false for a bin that an action is using.
func (s *Service) isUntidy(ctx context.Context, b *bulk.Bin) bool {
	tidy := slices.DeleteFunc(s.sampledParts(b), func(q *watch.Sample) bool { return q.Depth == 0 || q.Scheduled > 0 })
	if len(tidy) > 0 && len(tidy) == len(b.Parts) {
		return false
	}
	inUse, err := s.bulk.InUse(ctx, b)
	return err == nil && !inUse
}

// tidyBin wakes what is scheduled in a bin, and removes its empty queues, and with the last of them the bin. What fails is left to keepBins.
func (s *Service) tidyBin(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, tidyWait)
	defer cancel()
	b, _ := s.bulk.Bin(ctx, id)
	if b == nil {
		return
	}
	at := s.gate.Broker(b.Broker)
	// Another broker under the same name lacks the queues, though their messages are safe.
	if at == nil || at.Poller.Health().Problem != nil || at.Poller.Health().NodeID != b.NodeID {
		return
	}
	gone, err := at.TidyBinQueues(ctx, bulk.QueuesOf(b.Parts))
	if len(gone) > 0 || len(b.Parts) == 0 {
		err = errors.Join(err, s.bulk.ForgetParts(ctx, id, gone))
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn("a bin cannot be tidied yet", "bin", id, "error", err)
	}
}

func (s *Service) postBinFindings(ctx context.Context, bins []*bulk.Bin, sampled map[*gate.Broker][]*watch.Sample) {
	look := finding.Look{At: time.Now()}
	known := map[broker.QueueRef]bool{}
	for _, b := range bins {
		for _, part := range b.Parts {
			known[part.Queue] = true
		}
		if at := s.gate.Broker(b.Broker); at != nil {
			source := &watch.Sample{Queue: broker.Queue{QueueRef: b.Source}, Environment: at.Environment.Name, Broker: at.Name}
			old := finding.Bin{ID: b.ID, Actor: b.Actor, CreatedAt: b.CreatedAt, Parts: s.sampledParts(b), Source: source}
			if sample := at.Poller.Sample(b.Source.Name); sample != nil && sample.QueueRef == b.Source {
				old.Source = sample
			}
			look.Found = append(look.Found, old.Findings(look.At, s.oldBinAfter)...)
		}
	}
	for at, queues := range sampled {
		var unknown []string
		for _, q := range queues {
			if !known[q.QueueRef] && at.ConfirmUnknownBin(ctx, q.Name) {
				unknown = append(unknown, q.Name)
				look.Found = append(look.Found, finding.UnknownBin(q)...)
			}
		}
		at.SetUnknownBins(unknown)
	}
	if s.binFindings.Post(look) {
		s.changes.Raise()
	}
}
