package ops

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// steering names the mutation that asks for each state.
var steering = map[bulk.State]string{bulk.Paused: "bulkActionPause", bulk.Running: "bulkActionResume", bulk.Cancelled: "bulkActionCancel"}

// steer returns the gate's view of pausing, resuming or cancelling an action:
// each needs the permission that started it, and resuming all else that that needed.
func steer(kind bulk.Kind, wanted bulk.State) action {
	a := action{permission: bulkStarts[kind].permission, stored: true}
	if wanted == bulk.Running {
		a = bulkStarts[kind]
	}
	a.name = steering[wanted]
	return a
}

// steerBulk takes a change of an action's state through the gate.
func (s *Service) steerBulk(ctx context.Context, c policy.Caller, id string, wanted bulk.State, r request,
	prepare func(context.Context, *write, *bulk.Action) (func(context.Context) (*bulk.Action, error), error),
) (result BulkResult) {
	r.action, r.refusal = action{name: steering[wanted]}, noBulkAction(id)
	a, err := s.bulk.Action(ctx, id)
	if err != nil {
		r.refusal = err
	} else if rights, err := s.policy.Rights(c); err == nil && a != nil && s.site(a.Broker) != nil &&
		(rights.Allows(policy.BrokerView, bulkPlace(a)) || rights.Allows(bulkStarts[a.Kind].permission, bulkPlace(a))) {
		r.action, r.refusal, r.bulkActionID = steer(a.Kind, wanted), nil, a.ID
		r.target = &target{broker: a.Broker, queue: a.Source.Name, address: a.Source.Address, existing: true}
	}
	r.prepare = func(ctx context.Context, w *write) (act, error) {
		if refusal := a.CanBecome(wanted); refusal != nil {
			return nil, refusal
		}
		do, err := prepare(ctx, w, a)
		return func(ctx context.Context, _ *broker.Writer) (err error) {
			result.Action, err = do(ctx)
			return err
		}, err
	}
	if result.Result = s.write(ctx, c, r); result.Outcome == report.Previewed {
		result.Action = a
	}
	return result
}

// StopBulk pauses or cancels an action, once the batch that is out has ended.
func (s *Service) StopBulk(ctx context.Context, c policy.Caller, id string, wanted bulk.State, o WriteOptions) BulkResult {
	return s.steerBulk(ctx, c, id, wanted, request{WriteOptions: o}, func(_ context.Context, w *write, a *bulk.Action) (func(context.Context) (*bulk.Action, error), error) {
		if wanted == bulk.Cancelled && a.Paced {
			w.notify(report.Infof("CANCEL_KEEPS_DONE", "Cancelling undoes nothing: what has been done stays done, and the rest stays in the queue."))
		}
		return func(ctx context.Context) (*bulk.Action, error) { return s.bulk.Stop(ctx, id, wanted) }, nil
	})
}

// ResumeBulk sets a paused action going again, as the caller's own. A nil pace keeps the one that it had.
func (s *Service) ResumeBulk(ctx context.Context, c policy.Caller, id string, pace *PaceInput, o WriteOptions) BulkResult {
	var matches, withheld *report.Count
	r := request{WriteOptions: o, detail: pace.detail(), input: func(*write) error { return pace.check() }}
	result := s.steerBulk(ctx, c, id, bulk.Running, r, func(ctx context.Context, w *write, a *bulk.Action) (func(context.Context) (*bulk.Action, error), error) {
		renewed := *a
		if renewed.Actor, renewed.Groups = c.Subject, c.Groups; pace != nil {
			renewed.Pace = pace.pace()
		}
		asked, err := w.storedMatch(a, w.queue)
		if err == nil {
			err = s.recordSelector(ctx, w, asked)
		}
		if err == nil {
			err = w.replan(ctx, &renewed, nil)
		}
		if err != nil {
			return nil, err
		}
		matches, withheld = renewed.Matches, renewed.Withheld
		return func(ctx context.Context) (*bulk.Action, error) { return s.bulk.Resume(ctx, &renewed) }, nil
	})
	result.Matches, result.Withheld = matches, withheld
	return result
}

// replan makes the checks of a start again for a stored action, and renews its Matches and Plan.
func (w *write) replan(ctx context.Context, a *bulk.Action, expectAtMost *int64) error {
	asked, err := w.storedMatch(a, w.queue)
	if err != nil {
		return err
	}
	match, err := selector.ParseStored(a.Plan.Filter)
	if err != nil {
		return err
	}
	p := &bulkPlanner{
		write: w, a: a, asked: asked, match: match, withholds: a.Plan.Withholds, requeue: a.Plan.Requeue != "", expectAtMost: expectAtMost,
		maySample: a.Plan.Sampled && a.Plan.RetryMark == 0, knownOrigins: a.Plan.TargetNames(),
	}
	return p.plan(ctx)
}

// storedMatch returns the selector that an action was given, if the caller may use it and its queue is still the same.
func (w *write) storedMatch(a *bulk.Action, source broker.Queue) (selector.Selector, error) {
	match, err := selector.ParseStored(a.Plan.Asked)
	if source.Incarnation != a.Plan.Incarnation {
		return match, report.Errorf(report.Conflict, "The queue %q has been deleted and made again since this action began, so its messages are not the ones that were confirmed. Cancel it.", a.Source.Name)
	}
	if refusal := checkBodyRight(w.rights, w.place, match); refusal != nil {
		return match, refusal
	}
	return match, err
}
