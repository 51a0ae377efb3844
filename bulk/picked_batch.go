package bulk

import (
	"context"
	"errors"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// pickedMoves plans a batch of at most size picks, with a move for each target.
func (r *pacedRun) pickedMoves(size int64) ([]batchMove, error) {
	plan := r.action.Plan
	left := slices.DeleteFunc(slices.Clone(plan.Picks.Left), r.ended.hasSettled)
	var moves []batchMove
	for _, pick := range left[:min(int64(len(left)), size)] {
		var target broker.QueueRef
		switch {
		case plan.Fills:
			var known bool
			if target, known = plan.partFor(pick.From); !known {
				return nil, errNewPart{pick.From}
			}
		case plan.ByOrigin:
			target = plan.Targets[slices.Index(plan.TargetNames(), pick.Origin)]
		case len(plan.Targets) == 1:
			target = plan.Targets[0]
		}
		at := slices.IndexFunc(moves, func(move batchMove) bool { return move.target == target })
		if at < 0 {
			at, moves = len(moves), append(moves, batchMove{target: target})
		}
		moves[at].picks = append(moves[at].picks, pick)
		moves[at].count++
	}
	return moves, nil
}

// sendPicks acts on some or all of a move's picks. A call by id passes over all that lies before
// its message, so in a deep queue those that a selector can name go in one call.
func (r *pacedRun) sendPicks(ctx context.Context, turn *broker.Turn, move batchMove) (int64, error) {
	picks := move.picks[:move.count]
	plan := r.action.Plan
	// A call by selector would not say which of its messages someone else has taken first.
	if !plan.Picks.BySelector || r.movement.contested() {
		return r.sendEach(ctx, turn, move.target, picks)
	}
	loaded, err := r.loadedPicks(ctx, turn, picks)
	if err != nil {
		return 0, broker.NotSent(err)
	}
	if len(loaded) > 0 {
		return r.sendEach(ctx, turn, move.target, loaded)
	}
	if r.scheduled.Nameless || len(picks) == 1 && !plan.LoadsWhatItPasses {
		return r.sendEach(ctx, turn, move.target, picks)
	}
	candidates := slices.DeleteFunc(slices.Clone(picks), func(pick Pick) bool { return pick.Scheduled || r.mistakable[pick.looks()] })
	together, err := r.unmistakable(ctx, turn.Reader, candidates)
	if err != nil {
		return 0, broker.NotSent(err)
	}
	if len(together) > 0 {
		return r.sendTogether(ctx, turn, move.target, together)
	}
	if plan.RereadsPages {
		picks = picks[1:] // the first may be what the queue has loaded last, uncounted, and keeps its file from emptying
	}
	return r.sendEach(ctx, turn, move.target, picks)
}

func (r *pacedRun) selecting(picks []Pick) selector.Selector { return r.unscheduled(Like(picks, true)) }

// loadedPicks returns those that a paging queue has read ahead. They go first, for the reason that pageGuard gives.
func (r *pacedRun) loadedPicks(ctx context.Context, turn *broker.Turn, picks []Pick) (loaded []Pick, _ error) {
	if !r.action.Plan.RereadsPages {
		return nil, nil
	}
	byPriority := map[int][]Pick{}
	for _, pick := range picks {
		byPriority[pick.Priority] = append(byPriority[pick.Priority], pick)
	}
	for priority, its := range byPriority {
		last, err := r.lastLoaded(ctx, turn, Like(its, false), priority)
		if err != nil {
			return nil, err
		}
		loaded = append(loaded, takeWhile(its, func(pick Pick) bool { return pick.ID <= last })...)
	}
	return loaded, nil
}

// lastLoaded is the id of the last match of a priority that is in memory, or 0.
// Their count would not do, since it includes the look-alikes of the picks.
func (r *pacedRun) lastLoaded(ctx context.Context, turn *broker.Turn, match selector.Selector, priority int) (int64, error) {
	var loaded int64
	for range 2 { // a count leaves out the last message that it loads
		var err error
		if loaded, err = r.countLoaded(ctx, turn, match, priority); err != nil {
			return 0, err
		}
	}
	if loaded == 0 {
		return 0, nil
	}
	last, err := turn.Reader.Browse(ctx, r.action.Source, r.unscheduled(selector.And(broker.WithPriority(priority), match)), int(loaded), 1)
	return highestID(last), err
}

// unmistakable returns the picks that a selector finds, and no other message with them. Copies share a user id.
func (r *pacedRun) unmistakable(ctx context.Context, reader *broker.Reader, picks []Pick) ([]Pick, error) {
	for len(picks) > 0 {
		size := len(picks) + longestWindow
		rows, err := reader.Browse(ctx, r.action.Source, r.selecting(picks), 1, size)
		if err != nil {
			return nil, err
		}
		shown := map[int64]bool{}
		for _, m := range rows {
			shown[m.ID] = true
			if !slices.ContainsFunc(picks, func(pick Pick) bool { return pick.ID == m.ID }) {
				r.mistakable[PickOf(m).looks()] = true
			}
		}
		sawAll := len(rows) < size
		for _, pick := range picks {
			if sawAll && !shown[pick.ID] {
				r.mistakable[pick.looks()] = true
			}
		}
		before := len(picks)
		picks = slices.DeleteFunc(picks, func(pick Pick) bool { return r.mistakable[pick.looks()] })
		if len(picks) == before && len(rows) == before {
			return picks, nil
		}
		if len(picks) == before {
			break // the broker matches others by a user id that a browse does not show
		}
	}
	return nil, nil
}

func (r *pacedRun) sendTogether(ctx context.Context, turn *broker.Turn, target broker.QueueRef, picks []Pick) (n int64, err error) {
	if r.action.ByMoves() {
		n, err = turn.Writer.MoveAll(ctx, r.action.Source, r.selecting(picks), target.Name)
	} else {
		answer := r.hooks.Call(ctx, turn.Writer, r.action, r.selecting(picks))
		n, err = answer.Done.Value, answer.Err
	}
	if err != nil {
		return 0, err
	}
	for _, pick := range picks {
		r.ended.settled[pick.ID] = nil
	}
	r.ended.slipped += max(0, int64(len(picks))-n)
	return n, nil
}

var scheduledSince = report.Errorf(report.Unsupported,
	"It has been scheduled since the start, as by a failed delivery, and this does not reach it before it is due. Wait, or use bulkDeliverNow first.")

// sendEach goes by id, for as long as a batch may hold the lock.
func (r *pacedRun) sendEach(ctx context.Context, turn *broker.Turn, target broker.QueueRef, picks []Pick) (done int64, _ error) {
	began := time.Now()
	for i, pick := range picks {
		if i > 0 && (time.Since(began) > hold || !r.lease.Holds(r.action.Runner)) {
			break
		}
		if r.action.Plan.LeavesScheduled && r.scheduled.has(pick.ID) {
			r.ended.settled[pick.ID] = scheduledSince
			continue
		}
		switch err := r.sendOne(ctx, turn.Writer, target, pick.ID); {
		case err == nil:
			r.ended.settled[pick.ID] = nil
			done++
		case errors.Is(err, broker.ErrNotReached):
			r.ended.settled[pick.ID] = r.action.Plan.Picks.OutOfReach
		case report.Is(err, report.NotRetryable):
			r.ended.settled[pick.ID] = report.Coded(err)
		default:
			return done, err
		}
	}
	return done, nil
}

func (r *pacedRun) sendOne(ctx context.Context, w *broker.Writer, target broker.QueueRef, id int64) error {
	if r.action.ByMoves() {
		return w.MoveMessage(ctx, r.action.Source, id, target.Name)
	}
	return r.hooks.CallByID(ctx, w, r.action, id)
}
