package bulk

import (
	"context"

	"fletch/broker"
	"fletch/selector"
)

const (
	// sampleSize is how much of the queue's head is read to share a batch among origins.
	sampleSize = 30
	// longestWindow bounds a batch whose every message is read first.
	longestWindow = 2000
)

// leg is one counted move of a batch.
type leg struct {
	match  selector.Selector
	target broker.QueueRef
	count  int64
}

// legs splits a batch of at most size messages by where they go.
//
// A retry takes each origin in the share that it has at the head of the queue.
// One origin at a time would pass over all the others' messages in every batch.
func (r *pacedRun) legs(ctx context.Context, size int64) ([]leg, error) {
	plan := r.action.Plan
	if len(plan.Targets) == 1 && (r.action.Kind != Retry || !plan.LoadsWhatItPasses) {
		return []leg{{r.match, plan.Targets[0], size}}, nil
	}
	// A share that is too large reads on into the queue to fill its count. Where
	// that fills the broker's heap, the whole batch is counted and not sampled.
	window := min(size, sampleSize)
	if plan.LoadsWhatItPasses {
		window = min(size, longestWindow)
	}
	head, err := r.conn.Reader.Browse(ctx, r.action.Source, r.match, 1, int(window))
	if err != nil {
		return nil, broker.NotSent(err)
	}
	if plan.LoadsWhatItPasses || int64(len(head)) < window {
		size = int64(len(head))
	}
	seen := map[string]int64{}
	for _, m := range head {
		seen[broker.OriginQueue(m)]++
	}
	var legs []leg
	for _, origin := range plan.Targets {
		if n := seen[origin.Name]; n > 0 {
			legs = append(legs, leg{selector.And(selector.Equals(broker.OriginalQueueProperty, origin.Name), r.match), origin, size * n / int64(len(head))})
		}
	}
	if len(legs) == 0 {
		return nil, errFinished
	}
	return legs, nil
}
