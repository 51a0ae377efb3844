package bulk

import (
	"context"
	"time"
)

// change stores the batch that has ended, with a change that is allowed only
// while the action is to go on.
func (r *pacedRun) change(ctx context.Context, change func(*Action)) error {
	a, err := r.updateOwn(ctx, r.action, func(a *Action) error {
		r.count(a)
		err := a.stillWanted()
		if err == nil {
			change(a)
			r.describe(a)
		}
		return err
	})
	if err == nil {
		r.action, r.ended = a, nil
	}
	return err
}

// store is change for what has happened, which is kept whether or not the action is to go on.
func (r *pacedRun) store(ctx context.Context, change func(*Action)) error {
	a, err := r.updateOwn(ctx, r.action, func(a *Action) error {
		if !a.State.active() {
			return errStopped
		}
		r.count(a)
		change(a)
		return nil
	})
	if err == nil {
		r.action, r.ended = a, nil
	}
	return err
}

// describe says on a running action what it waits for, when it will end, and what it leaves out.
func (r *pacedRun) describe(a *Action) {
	r.steering.describe(a)
	if r.scheduled.Count > 0 && a.Plan.Picks == nil && !a.Plan.ScheduledLast {
		a.Notify(ScheduledStay(r.scheduled.Count))
	}
}

// count adds the batch that has ended to the action, unless another server has
// given it up as doubtful, or a commit that seemed to fail has already added it.
func (r *pacedRun) count(a *Action) {
	if r.ended == nil || a.Plan == nil || a.Plan.Reserved == 0 || a.Taken() != r.action.Taken() {
		return
	}
	a.advance(r.ended.moved)
	a.Plan.Reserved = r.ended.doubtful
	a.account(r.ended.Balance)
	if a.Plan.Picks != nil {
		a.settle(r.ended.settled, r.ended.slipped)
	}
	r.measureSpeed(a, r.pacer.due)
}

// measureSpeed takes the time at which the rate allows the next batch.
func (r *pacedRun) measureSpeed(a *Action, due time.Time) {
	a.PerSecond = new(float64(a.Done.Value-r.doneBefore) / max(time.Since(r.started), due.Sub(r.started)).Seconds())
}

// done is how many the action has taken, with the batch that has yet to be stored.
func (r *pacedRun) done() int64 {
	if r.ended != nil {
		return r.action.Taken() + r.ended.moved
	}
	return r.action.Taken()
}

func (r *pacedRun) remaining() int64 {
	if r.action.Plan.Picks != nil && r.ended != nil {
		return r.action.remaining() - int64(len(r.ended.settled))
	}
	return r.action.remaining() - (r.done() - r.action.Taken())
}
