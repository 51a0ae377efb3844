package bulk

import (
	"context"
	"errors"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// pacedRun is a paced action from its start, or a resume, until it stops.
// Whatever its kind, each batch is one or more moves with a count.
type pacedRun struct {
	*Manager
	conn *broker.Connection
	// action is as it was last stored.
	action *Action
	filter selector.Selector
	pacer  *pacer
	pages  pageGuard
	// sent is how many this run has moved to each target, and empty how many batches in a row have found none.
	sent  map[string]int64
	empty int
	// started and doneBefore give the speed.
	started    time.Time
	doneBefore int64
	// ended is the last batch, until it has been stored. At full speed that is
	// done in the commit that reserves the next.
	ended *batchEnd
}

// batchEnd is what a batch moved, and how many more it may have.
type batchEnd struct{ moved, doubtful int64 }

const (
	// staleAfter is how long a call may wait for its turn before it is checked again.
	staleAfter = 100 * time.Millisecond
	// emptyBatches is how many in a row end an action that should have more to do.
	// One is not enough: a paging queue can show fewer messages than it has.
	emptyBatches = 3
)

// errFinished ends a run that has nothing left to do.
var errFinished = errors.New("nothing is left to do")

func (m *Manager) runPaced(ctx context.Context, a *Action) {
	r := &pacedRun{Manager: m, action: a, pacer: &pacer{Pace: a.Pace}, doneBefore: a.Done.Value, sent: map[string]int64{}}
	err := r.prepare(ctx)
	for r.started = time.Now(); err == nil; {
		err = r.batch(ctx)
	}
	m.hooks.Refresh(m.life, r.action)
	m.persist(a, func(a *Action) {
		switch r.count(a); {
		case !a.State.active():
		case errors.Is(err, errFinished):
			a.finish()
		case errors.Is(err, errStopped) || a.Wanted != "" || ctx.Err() != nil:
			a.interrupted()
		default:
			a.doubt()
			a.become(Paused, m.coded(a.ID, err))
		}
	})
}

// prepare settles, once for the action, how many messages it may touch.
func (r *pacedRun) prepare(ctx context.Context) error {
	conn, err := r.hooks.Connect(r.action)
	if err != nil {
		return err
	}
	r.conn = conn.Patient()
	if r.filter, err = selector.ParseStored(r.action.Plan.Filter); err != nil {
		return err
	}
	progress := r.action.Plan.Progress
	if progress.Ceiling == nil {
		if progress, err = r.survey(ctx); err != nil {
			return err
		}
	}
	if err := r.hooks.Prepare(ctx, r.conn.Writer, r.action); err != nil {
		return broker.NotSent(err)
	}
	return r.change(ctx, func(a *Action) { a.State, a.Plan.Progress = Running, progress })
}

// match is the plan's filter, and for a retry only what can still be retried.
func (r *pacedRun) match() selector.Selector {
	plan, match := r.action.Plan, r.filter
	if r.action.Plan.ByOrigin {
		match = selector.And(match, selector.In(broker.OriginalQueueProperty, plan.TargetNames()...))
	}
	if plan.RetryMark > 0 {
		match = selector.And(match, broker.FailedBefore(plan.RetryMark))
	}
	return match
}

func (r *pacedRun) survey(ctx context.Context) (p Progress, err error) {
	a := r.action
	p = a.Plan.Progress
	ceiling := a.Matches.Value - a.Plan.Unretryable
	if enough := a.Limit != nil && ceiling >= *a.Limit; !a.Matches.Exact && !enough {
		q, err := r.conn.Reader.Queue(ctx, a.Source.Name, &a.Source)
		if err != nil {
			return p, err
		}
		if ceiling, err = r.conn.Reader.ExactCount(ctx, q, r.match()); err != nil {
			return p, err
		}
	}
	if ceiling = min(ceiling, p.Most); a.Limit != nil {
		ceiling = min(ceiling, *a.Limit)
	}
	if p.Ceiling = &ceiling; a.Plan.ByOrigin && ceiling > 0 && !a.Plan.Sampled {
		p.RetryMark, err = r.conn.Reader.RetryMark(ctx, a.Source)
	}
	return p, err
}

// change stores the batch that has ended, with a change that is allowed only
// while the action is to go on.
func (r *pacedRun) change(ctx context.Context, change func(*Action)) error {
	a, err := r.updateOwn(ctx, r.action, func(a *Action) error {
		r.count(a)
		err := a.stillWanted()
		if err == nil {
			change(a)
		}
		return err
	})
	if err == nil {
		r.action, r.ended = a, nil
	}
	return err
}

// count adds the batch that has ended to the action, unless another server has
// given it up as doubtful, or a commit that seemed to fail has already added it.
func (r *pacedRun) count(a *Action) {
	if r.ended == nil || a.Plan == nil || a.Plan.Reserved == 0 || a.Done.Value != r.action.Done.Value {
		return
	}
	a.Done.Value, a.Plan.Reserved = a.Done.Value+r.ended.moved, r.ended.doubtful
	a.PerSecond = new(float64(a.Done.Value-r.doneBefore) / max(time.Since(r.started), r.pacer.due.Sub(r.started)).Seconds())
}

// remaining is the action's, less the batch that has yet to be stored.
func (r *pacedRun) remaining() int64 {
	if r.ended != nil {
		return r.action.remaining() - r.ended.moved
	}
	return r.action.remaining()
}

// batch waits for its time, checks, reserves, waits for its turn and moves.
func (r *pacedRun) batch(ctx context.Context) error {
	if r.remaining() <= 0 {
		return errFinished
	}
	if err := r.rest(ctx); err != nil {
		return err
	}
	began := time.Now()
	moves, err := r.nextMoves(ctx)
	if errors.Is(err, errNewOrigin) {
		return r.replan(ctx)
	} else if err != nil {
		return err
	} else if len(moves) == 0 {
		return r.foundNone(ctx)
	}
	var size int64
	targets := map[broker.QueueRef]int64{}
	for _, move := range moves {
		size, targets[move.target] = size+move.count, move.count
	}
	var clearance Clearance
	check := func() (err error) {
		clearance, err = r.hooks.Recheck(ctx, r.action, targets)
		return broker.NotSent(err)
	}
	if err := check(); err != nil {
		return err
	}
	checked := time.Now()
	if err := r.change(ctx, func(a *Action) { a.Plan.Reserved = size }); err != nil {
		return err
	}

	r.ended = &batchEnd{}
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if time.Since(checked) > staleAfter {
		r.pages.loaded = nil
		if err := check(); err != nil {
			return err
		}
	}
	sent := time.Now()
	r.ended.moved, r.ended.doubtful, err = r.send(context.WithoutCancel(ctx), turn, moves, clearance)
	r.pacer.observe(began, checked, sent, size, r.ended.moved)
	r.log.Debug("a batch has ended", "id", r.action.ID, "asked", size, "moved", r.ended.moved, "checks", checked.Sub(began), "turn", sent.Sub(checked), "moves", time.Since(sent))
	switch {
	case report.Is(err, report.BrokerBusy):
		return nil // someone outside fletch has the lock, and nothing was done
	case err == nil && r.ended.moved == 0:
		turn.Release()
		return r.foundNone(ctx)
	}
	r.empty = 0
	return err
}

func (r *pacedRun) foundNone(ctx context.Context) error {
	r.pages = pageGuard{}
	if r.empty++; r.empty == emptyBatches {
		return errFinished
	}
	sleep(ctx, staleAfter)
	return nil
}

// rest keeps to the rate, and shows the progress so far before any wait.
func (r *pacedRun) rest(ctx context.Context) error {
	measure := r.action.Plan.Rescans && r.pacer.rescanIsDue()
	if measure || r.pacer.delay() > 0 {
		if err := r.change(ctx, func(*Action) {}); err != nil {
			return err
		}
	}
	if !sleep(ctx, r.pacer.delay()) {
		return errStopped
	}
	if measure {
		return r.measureRescan(ctx)
	}
	return nil
}

// send makes a batch's moves in turn, and stops at the first that fails.
func (r *pacedRun) send(ctx context.Context, turn *broker.Turn, moves []batchMove, clearance Clearance) (moved, doubtful int64, err error) {
	for _, move := range moves {
		if !r.lease.Holds(r.action.Runner) {
			return moved, 0, errLeaseLost
		}
		n, err := turn.Writer.MoveFirst(ctx, r.action.Source, selector.And(move.match, clearance.only[move.target]), move.target.Name, move.count)
		if report.Is(err, report.NoAnswer) || errors.Is(err, broker.ErrFailed) {
			return moved, move.count, err
		} else if err != nil {
			return moved, 0, err
		}
		moved += n
		r.sent[move.target.Name] += n
	}
	return moved, 0, nil
}

// measureRescan times the scan to the first match: what every
// batch spends on the messages that earlier ones passed over.
func (r *pacedRun) measureRescan(ctx context.Context) error {
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	began := time.Now()
	// If it fails, so will the batch's own checks, which say why.
	if _, err := turn.Reader.AtLeast(ctx, r.action.Source, r.pages.unpinned(r.match()), 1); err == nil {
		r.pacer.rescan = time.Since(began)
	}
	return nil
}

// finish ends a paced action that has done what it could.
func (a *Action) finish() {
	limited := a.Limit != nil && a.Done.Value+a.Plan.Doubtful >= *a.Limit
	unretryable, missing := a.Plan.Unretryable, a.remaining()
	if a.Matches.Exact {
		// A later plan has also counted what has arrived since.
		left := max(0, a.Matches.Value-a.Done.Value-a.Plan.Doubtful)
		unretryable = min(unretryable, left)
		missing = min(missing, left-unretryable)
	}
	if unretryable > 0 && !limited {
		a.Skipped = unretryable
		a.notify(NotRetried(a.Skipped))
	}
	if missing > 0 {
		a.notify(report.Infof("FEWER_THAN_MATCHED", "It ended %s short of what matched at the start. Consumers may have taken them, or they expired.", report.Plural(missing, "message")))
	}
	a.become(Succeeded, nil)
}
