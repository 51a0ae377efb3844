package bulk

import (
	"context"
	"iter"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

const (
	// sampleSize is how much of the queue's head is read to share a batch among origins.
	sampleSize = 30
	// longestWindow bounds a batch whose every message is read first.
	longestWindow = 2000
	// growth is how much larger than all before it a batch may be, to a target that can turn messages away.
	growth = 4
)

// batchMove is one counted move of a batch.
type batchMove struct {
	match selector.Selector
	// only narrows match to the very messages that were read for this move, if they were.
	only   selector.Selector
	target broker.QueueRef
	count  int64
	// priority is that of its first message, where the head has been read.
	priority int
	// fromMemory is set if each call may take only what a paging queue has read ahead.
	fromMemory bool
	// picks has at least count, in place of match, for an action on picked messages.
	picks []Pick
	// scheduled is set for the one move without a count, which takes scheduled messages.
	scheduled bool
}

// nextMoves plans a batch. It returns no moves when it finds no match left.
func (r *pacedRun) nextMoves(ctx context.Context) (moves []batchMove, err error) {
	if err := r.lookAtSource(ctx); err != nil {
		return nil, err
	}
	size := r.mostRoom(min(r.largest(), r.remaining()))
	if most := r.action.MaxTargetDepth; most != nil && r.action.Plan.transfers() {
		size = min(size, *most) // the rest would only wait in the bin
	}
	switch {
	case size == 0:
		return nil, nil
	case r.action.Plan.Picks != nil:
		moves, err = r.pickedMoves(size)
	case r.action.Plan.RereadsPages:
		if r.method == byID {
			r.pages.loaded = nil // what was counted may have had another priority
		}
		moves, err = r.pages.limit(ctx, r.pagedQueue(), r.match(), size, r.remaining())
	default:
		moves, err = r.moves(ctx, r.match(), size)
	}
	if len(moves) == 0 {
		r.steering.full = false // it is not room that is lacking
	}
	for i, move := range moves {
		moves[i].count = min(move.count, r.trusted(move.target))
	}
	return r.fit(moves, nil), err
}

// largest is the size of the next batch. Picks that go by id stop when their time is up, and together they cost one scan however many.
func (r *pacedRun) largest() int64 {
	if r.action.Plan.Picks != nil && r.action.BatchSize == nil && r.action.RateLimit == nil {
		return LargestBatch
	}
	size := r.pacer.size()
	// A small last batch would pass over everything once more.
	if r.action.Plan.Rescans && r.action.BatchSize == nil && r.action.RateLimit == nil && r.remaining() < size+size/8 {
		return min(r.remaining(), LargestBatch)
	}
	return size
}

// trusted is the most that one batch may send to a target. The first has one message, so that a loss
// which the route could not foresee costs no more. To a target that can turn messages away they grow in steps.
func (r *pacedRun) trusted(target broker.QueueRef) int64 {
	switch arrived := r.arrived[target.Name]; {
	case target == broker.Discard, len(r.action.Plan.Expected) == 0 && target.Name == "":
		return LargestBatch
	case arrived == 0:
		return 1
	case r.action.Plan.Bounded && r.action.BatchSize == nil:
		return growth * arrived
	}
	return LargestBatch
}

// match is the plan's filter, within the fence's bounds where those serve.
func (r *pacedRun) match() selector.Selector {
	if r.method == byCount {
		return selector.And(r.filter, r.action.Plan.Fence.Alike.selector())
	}
	return r.filter
}

// moves splits a batch of at most size matches by where they go.
//
// A retry takes each origin in the share that it has at the head of the queue.
// One origin at a time would pass over all the others' messages in every batch.
func (r *pacedRun) moves(ctx context.Context, match selector.Selector, size int64) ([]batchMove, error) {
	plan := r.action.Plan
	if r.method == byID {
		if moves, err := r.movesFarFromFence(ctx, match, size); err != nil || len(moves) > 0 {
			return moves, err
		}
		return r.confirmedMoves(ctx, match, size)
	}
	sample := min(size, sampleSize)
	switch {
	case plan.LoadsWhatItPasses && (plan.ByOrigin || plan.Fills || plan.Rescans):
		// A count that is too large reads on into the queue to be met. Where
		// that fills the broker's heap, the whole batch is counted and not sampled.
		size = min(size, longestWindow)
		sample = size
	case plan.Fills: // only the head tells which origins there are
	case len(plan.Targets) == 1 && plan.RereadsPages && !r.pages.allPinned:
		sample = 1
	case len(plan.Targets) == 1:
		return []batchMove{{match: r.retryable(match), target: plan.Targets[0], count: size}}, nil
	}
	head, err := r.browse(ctx, match, sample)
	if err == nil {
		err = r.checkPlanned(head)
	}
	if err != nil {
		return nil, err
	}
	if int64(len(head)) < sample {
		size = int64(len(head))
	}
	var moves []batchMove
	for move, its := range r.byTarget(match, head) {
		move.count = size * int64(len(its)) / int64(len(head))
		// Asked for more than it has left, a move reads to the end of the queue.
		if share, known := plan.Shares[move.target.Name]; known {
			move.count = min(move.count, max(share-r.sent[move.target.Name], int64(len(its))))
		}
		moves = append(moves, move)
	}
	return moves, nil
}

// movesFarFromFence spares reading a whole batch. Messages of one priority lie in the order of arrival, so
// a move is safe if one twice as far in is still a confirmed one. It returns none if it cannot show that.
func (r *pacedRun) movesFarFromFence(ctx context.Context, match selector.Selector, size int64) ([]batchMove, error) {
	if size <= 4*sampleSize || r.movement.contested() || r.action.Plan.LoadsWhatItPasses || r.mayMeetLateCommit(size) {
		return nil, nil
	}
	head, err := r.confirmedHead(ctx, match, sampleSize)
	if err != nil || len(head) < sampleSize || len(prioritiesOf(head)) > 1 {
		return nil, err
	}
	var moves []batchMove
	for move, its := range r.byTarget(match, head) {
		move.only, move.count = broker.WithPriority(move.priority), size*int64(len(its))/sampleSize
		beyond, err := r.conn.Reader.Browse(ctx, r.action.From(), r.unscheduled(selector.And(move.match, move.only)), int(2*move.count), 1)
		if err != nil || len(beyond) == 0 || beyond[0].ID > *r.action.Plan.Fence.LastID {
			return nil, broker.NotSent(err)
		}
		moves = append(moves, move)
	}
	return moves, nil
}

// confirmedMoves is moves for a batch whose every message is read first.
func (r *pacedRun) confirmedMoves(ctx context.Context, match selector.Selector, size int64) ([]batchMove, error) {
	size = min(size, longestWindow)
	if r.movement.contested() {
		size = min(size, mostNamed)
	}
	head, err := r.confirmedHead(ctx, match, size)
	if err != nil {
		return nil, err
	}
	var moves []batchMove
	for move, its := range r.byTarget(match, head) {
		if move.only, err = r.only(ctx, its); err != nil {
			return nil, broker.NotSent(err)
		}
		moves = append(moves, move)
	}
	return moves, nil
}

// byTarget yields a move for each target that gets any of these messages, with those that it gets.
func (r *pacedRun) byTarget(match selector.Selector, head []broker.Message) iter.Seq2[batchMove, []broker.Message] {
	return func(yield func(batchMove, []broker.Message) bool) {
		for _, target := range r.action.Plan.Targets {
			move, its := batchMove{match: match, target: target}, head
			share, gets := r.action.Plan.shareOf(target)
			move.match = selector.And(share, match)
			if r.action.Plan.splits() {
				its = slices.DeleteFunc(slices.Clone(head), func(m broker.Message) bool { return !gets(m) })
			}
			if len(its) == 0 {
				continue
			}
			move.count, move.priority = int64(len(its)), its[0].Priority
			if !yield(move, its) {
				return
			}
		}
	}
}
