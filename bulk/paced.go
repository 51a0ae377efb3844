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
	// match is the plan's filter, and for a retry only what can still be retried.
	match selector.Selector
	pacer *pacer
	// started and doneBefore give the speed.
	started    time.Time
	doneBefore int64
}

// errFinished ends a run that has nothing left to do.
var errFinished = errors.New("nothing is left to do")

func (m *Manager) runPaced(ctx context.Context, a *Action) {
	r := &pacedRun{Manager: m, conn: m.hooks.Connection(a.Broker), action: a, pacer: newPacer(a.Pace), doneBefore: a.Done.Value}
	err := r.prepare(ctx)
	for r.started = time.Now(); err == nil; {
		err = r.batch(ctx)
	}
	if r.action == nil {
		return // the server stops with its database down
	}
	m.hooks.Refresh(m.life, r.action)
	m.persist(a.ID, func(a *Action) {
		switch {
		case a.State != Queued && a.State != Running:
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

// prepare settles, once for the action, which messages it may touch.
func (r *pacedRun) prepare(ctx context.Context) (err error) {
	a := r.action
	if r.match, err = selector.ParseStored(a.Plan.Filter); err != nil {
		return err
	}
	if a.Kind == Retry {
		r.match = selector.And(r.match, selector.In(broker.OriginalQueueProperty, names(a.Plan.Targets)...))
	}
	progress := a.Plan.Progress
	if progress.Ceiling == nil {
		if progress, err = r.survey(ctx); err != nil {
			return err
		}
	}
	if a.Kind == Retry {
		r.match = selector.And(r.match, broker.FailedBefore(progress.RetryMark))
	}
	if a.Kind == Delete {
		if err := r.conn.Writer.CreateDiscard(ctx); err != nil {
			return broker.NotSent(err)
		}
	}
	return r.change(ctx, func(a *Action) { a.State, a.Plan.Progress = Running, progress })
}

func (r *pacedRun) survey(ctx context.Context) (p Progress, err error) {
	a := r.action
	// A dry run's wait for the lock is bounded. An action's is not.
	ctx = broker.Patiently(ctx)
	ceiling := a.Matches.Value - a.Plan.Unretryable
	if enough := a.Limit != nil && ceiling >= *a.Limit; !a.Matches.Exact && !enough {
		q, err := r.conn.Reader.Queue(ctx, a.Source.Name, &a.Source)
		if err != nil {
			return p, err
		}
		if ceiling, err = r.conn.Reader.ExactCount(ctx, q, r.match); err != nil {
			return p, err
		}
	}
	if a.Limit != nil {
		ceiling = min(ceiling, *a.Limit)
	}
	if p.Ceiling = &ceiling; a.Kind == Retry && ceiling > 0 {
		p.RetryMark, err = r.conn.Reader.RetryMark(ctx, a.Source)
	}
	return p, err
}

// change stores a change that is allowed only while the action is to go on.
func (r *pacedRun) change(ctx context.Context, change func(*Action)) error {
	a, err := r.update(ctx, r.action.ID, func(a *Action) error {
		err := a.stillWanted()
		if err == nil {
			change(a)
		}
		return err
	})
	if err == nil {
		r.action = a
	}
	return err
}

// batch waits for its time and its turn, checks, reserves, moves and counts.
func (r *pacedRun) batch(ctx context.Context) error {
	if r.action.remaining() <= 0 {
		return errFinished
	}
	if !sleep(ctx, r.pacer.delay()) {
		return errStopped
	}
	if err := r.measureRescan(ctx); err != nil {
		return err
	}
	ctx, release, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()

	began := time.Now()
	legs, err := r.legs(ctx, min(r.pacer.size(), r.action.remaining()))
	if err != nil {
		return err
	}
	var size int64
	var targets []broker.QueueRef
	for _, l := range legs {
		size, targets = size+l.count, append(targets, l.target)
	}
	if err := r.hooks.Recheck(ctx, r.action, targets, size); err != nil {
		return broker.NotSent(err)
	}
	if err := r.change(ctx, func(a *Action) { a.Plan.Reserved = size }); err != nil {
		return err
	}
	moved, doubtful, err := r.send(context.WithoutCancel(ctx), legs)
	r.pacer.observe(began, size, moved)
	release()

	r.action = r.persist(r.action.ID, func(a *Action) {
		if a.Plan == nil || a.Plan.Reserved == 0 {
			return // another server on this database has taken it for dead
		}
		a.Done.Value, a.Plan.Reserved = a.Done.Value+moved, doubtful
		a.PerSecond = new(float64(a.Done.Value-r.doneBefore) / max(time.Since(r.started), r.pacer.due.Sub(r.started)).Seconds())
	})
	switch {
	case r.action == nil || r.action.stillWanted() != nil:
		return errStopped
	case report.Is(err, report.BrokerBusy):
		return nil // someone outside fletch has the lock, and nothing was done
	case err == nil && moved == 0:
		return errFinished
	}
	return err
}

// send makes a batch's moves in turn, and stops at the first that fails.
func (r *pacedRun) send(ctx context.Context, legs []leg) (moved, doubtful int64, err error) {
	for _, l := range legs {
		n, err := r.conn.Writer.MoveMessages(ctx, r.action.Source, l.match, l.target.Name, l.count)
		if report.Is(err, report.NoAnswer) || errors.Is(err, broker.ErrFailed) {
			return moved, l.count, err
		} else if err != nil {
			return moved, 0, err
		}
		moved += n
	}
	return moved, 0, nil
}

// measureRescan times, now and then, the scan to the first match: what every
// batch spends on the messages that earlier ones passed over.
func (r *pacedRun) measureRescan(ctx context.Context) error {
	if !r.action.Plan.Rescans || !r.pacer.rescanIsDue() {
		return nil
	}
	ctx, release, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	began := time.Now()
	// If it fails, so will the batch's own checks, which say why.
	if _, err := r.conn.Reader.AtLeast(ctx, r.action.Source, r.match, 1); err == nil {
		r.pacer.rescan = time.Since(began)
	}
	return nil
}

// finish ends a paced action that has done what it could.
func (a *Action) finish() {
	limited := a.Limit != nil && a.Done.Value+a.Plan.Doubtful >= *a.Limit
	if a.Plan.Unretryable > 0 && !limited {
		a.Skipped = a.Plan.Unretryable
		a.notify(notRetried(a.Skipped))
	}
	if missing := a.remaining(); missing > 0 {
		a.notify(report.Infof("FEWER_THAN_MATCHED", "It ended %s short of what matched at the start. Consumers may have taken them, or they expired.", report.Plural(missing, "message")))
	}
	a.become(Succeeded, nil)
}

func names(refs []broker.QueueRef) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Name
	}
	return names
}
