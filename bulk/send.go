package bulk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// batch is the moves that a paced action makes in one turn at the management lock.
type batch struct {
	moves     []batchMove
	clearance Clearance
	// moved is how many each target has got.
	moved map[string]int64
	// When it was begun, had passed its checks, got its turn, and gave that up.
	began, checked, sent, answered time.Time
}

func (b *batch) size() (size int64) {
	for _, move := range b.moves {
		size += move.count
	}
	return size
}

// send checks a batch, reserves it, moves it, and waits for its receipt.
func (r *pacedRun) send(ctx context.Context, b *batch) error {
	if err := r.clear(ctx, b); err != nil {
		return err
	}
	if b.moves = r.fit(b.moves, b.clearance.Beyond); len(b.moves) == 0 {
		return nil
	}
	b.checked = time.Now()
	if err := r.change(ctx, func(a *Action) { a.Plan.Reserved = b.size() }); err != nil {
		return err
	}
	r.ended = &batchEnd{settled: map[int64]*report.Error{}}
	err := r.inTurn(ctx, b)
	if b.sent.IsZero() {
		return err
	}
	r.pacer.observe(b, r.ended.moved)
	r.pacer.passOver(r.ended.moved, r.remaining())
	if r.action.Plan.transfers() {
		r.noteStaged(b)
	} else {
		r.steering.observe(r.ended.moved, r.done())
	}

	byWay := b.moved
	if !r.action.ByMoves() {
		byWay = map[string]int64{WholeAction: r.ended.moved}
	}
	r.ended.Balance = b.clearance.Receipt.Close(context.WithoutCancel(ctx), byWay)
	for target, n := range b.moved {
		r.sent[target] += n
		r.arrived[target] += n
	}
	r.log.Debug("a batch has ended", "id", r.action.ID, "asked", b.size(), "moved", r.ended.moved, "checks", b.checked.Sub(b.began),
		"turn", b.sent.Sub(b.checked), "moves", b.answered.Sub(b.sent), "receipt", b.clearance.Receipt.Took())
	return cmp.Or(r.ended.Err(), err)
}

func (r *pacedRun) clear(ctx context.Context, b *batch) (err error) {
	targets := map[broker.QueueRef]int64{}
	for _, move := range b.moves {
		targets[move.target] = move.count
	}
	b.clearance, err = r.hooks.Recheck(ctx, r.action, targets)
	return broker.NotSent(err)
}

// inTurn makes the batch's moves, and stops at the first that fails.
func (r *pacedRun) inTurn(ctx context.Context, b *batch) error {
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if time.Since(b.checked) > staleAfter {
		r.pages.loaded = nil
		if err := r.clear(ctx, b); err != nil {
			return err
		}
		if stale, err := r.overtaken(ctx); stale || err != nil {
			return cmp.Or(err, errOvertaken)
		}
	}
	if err := r.relistScheduled(ctx, turn, b.clearance); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	b.sent, b.moved = time.Now(), map[string]int64{}
	defer func() { b.answered = time.Now() }()
	for moves := slices.Clone(b.moves); ; {
		if moves, err = r.round(ctx, turn, b, moves); err != nil || len(moves) == 0 || time.Since(b.sent) > hold {
			return err
		}
		if more, err := r.reload(ctx, turn, moves); !more {
			return err
		}
	}
}

// round makes one call for each move. It returns the rest of those that a paging queue has not read far enough for.
func (r *pacedRun) round(ctx context.Context, turn *broker.Turn, b *batch, moves []batchMove) (rest []batchMove, _ error) {
	for _, move := range moves {
		if !r.lease.Holds(r.action.Runner) {
			return nil, errLeaseLost
		}
		part := move
		part.count = r.pages.take(move)
		n, err := r.sendMove(ctx, turn, part, b.clearance)
		r.pages.refilled = false
		b.moved[move.target.Name] += n
		r.ended.moved += n
		if report.Is(err, report.NoAnswer) || errors.Is(err, broker.ErrFailed) {
			r.ended.doubtful = part.count - n
		}
		if err != nil {
			return nil, err
		}
		move.count -= n
		if move.fromMemory && n == part.count && move.count > 0 {
			rest = append(rest, move)
		}
	}
	return rest, nil
}

func (r *pacedRun) sendMove(ctx context.Context, turn *broker.Turn, move batchMove, clearance Clearance) (int64, error) {
	match := selector.And(move.match, move.only, clearance.only[move.target])
	switch {
	case move.count == 0:
		return 0, nil
	case move.picks != nil:
		return r.sendPicks(ctx, turn, move)
	case move.scheduled:
		return turn.Writer.MoveAll(ctx, r.action.From(), match, move.target.Name)
	case slices.Contains(clearance.ByRetry, move.target):
		return r.retryFirst(ctx, turn, r.unscheduled(match), move.count)
	}
	return turn.Writer.MoveFirst(ctx, r.action.From(), r.unscheduled(match), move.target.Name, move.count)
}

// errOvertaken is for a batch that must be planned again.
var errOvertaken = errors.New("the source has changed while the batch waited")

// overtaken reports whether, while a batch waited for its turn, someone may have taken
// messages that it counts on, with arrivals to take their place. Under consumers a batch counts on none.
func (r *pacedRun) overtaken(ctx context.Context) (bool, error) {
	before := r.movement
	now, err := r.readMovement(ctx)
	pushedOut := now.source.Replaces() && now.arrived > before.arrived
	acknowledged := now.taken > before.taken && now.source.Consumers == 0
	changed := acknowledged || pushedOut || now.delivering() || now.reset != before.reset
	return changed && now.mayHaveArrivals() && !before.delivering(), err
}
