package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

const (
	// sampleSize is how much of the queue's head is read to share a batch among origins.
	sampleSize = 30
	// longestWindow bounds a batch whose every message is read first.
	longestWindow = 2000
)

// batchMove is one counted move of a batch.
type batchMove struct {
	match  selector.Selector
	target broker.QueueRef
	count  int64
	// priority is that of its first message, where the head has been read.
	priority int
}

func (r *pacedRun) nextMoves(ctx context.Context) ([]batchMove, error) {
	if err := r.markIfDue(ctx); err != nil {
		return nil, err
	}
	if r.action.Plan.RereadsPages {
		return r.guardedMoves(ctx, r.remaining())
	}
	return r.moves(ctx, r.match(), min(r.pacer.size(), r.remaining()))
}

// moves splits a batch of at most size messages by where they go. It returns
// none when it finds no match left.
//
// A retry takes each origin in the share that it has at the head of the queue.
// One origin at a time would pass over all the others' messages in every batch.
func (r *pacedRun) moves(ctx context.Context, match selector.Selector, size int64) ([]batchMove, error) {
	plan, retry := r.action.Plan, r.action.Plan.ByOrigin
	window := min(size, sampleSize)
	switch {
	case retry && plan.LoadsWhatItPasses:
		// A share that is too large reads on into the queue to fill its count. Where
		// that fills the broker's heap, the whole batch is counted and not sampled.
		window = min(size, longestWindow)
		size = window
	case len(plan.Targets) == 1 && plan.RereadsPages:
		window = 1
	case len(plan.Targets) == 1:
		return []batchMove{{match: match, target: plan.Targets[0], count: size}}, nil
	}
	head, err := r.head(ctx, match, window)
	if err != nil {
		return nil, err
	}
	if int64(len(head)) < window {
		size = int64(len(head))
	}

	var moves []batchMove
	for _, target := range plan.Targets {
		move, its := batchMove{match: match, target: target}, head
		if len(plan.Targets) > 1 {
			move.match = selector.And(selector.Equals(broker.OriginalQueueProperty, target.Name), match)
			its = slices.DeleteFunc(slices.Clone(head), func(m broker.Message) bool { return broker.OriginQueue(m) != target.Name })
		}
		if len(its) > 0 {
			move.count, move.priority = size*int64(len(its))/int64(len(head)), its[0].Priority
			// Asked for more than it has left, a move reads to the end of the queue.
			if share, known := plan.Shares[target.Name]; known {
				move.count = min(move.count, max(share-r.sent[target.Name], int64(len(its))))
			}
			moves = append(moves, move)
		}
	}
	return moves, nil
}
