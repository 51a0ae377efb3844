package ops

import (
	"cmp"
	"context"

	"fletch/audit"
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
	var matches *report.Count
	r := request{WriteOptions: o, detail: pace.detail(), input: func(*write) error { return pace.check() }}
	result := s.steerBulk(ctx, c, id, bulk.Running, r, func(ctx context.Context, w *write, a *bulk.Action) (func(context.Context) (*bulk.Action, error), error) {
		if w.queue.QueueRef != a.Source {
			return nil, report.Errorf(report.Conflict, "The queue %q has been made again on another address since this action began. Cancel it.", a.Source.Name)
		}
		match, err := selector.ParseStored(a.Plan.Filter)
		if err != nil {
			return nil, err
		}
		if refusal := checkBodyRight(w.rights, w.place, match); refusal != nil {
			return nil, refusal
		}
		renewed := *a
		if pace != nil {
			renewed.Pace = pace.pace()
		}
		if err := (&bulkPlanner{write: w, a: &renewed, match: match}).plan(ctx); err != nil {
			return nil, err
		}
		matches = renewed.Matches
		return func(ctx context.Context) (*bulk.Action, error) {
			return s.bulk.Resume(ctx, id, func(a *bulk.Action) {
				a.Actor, a.Groups, a.Pace, a.Plan = c.Subject, c.Groups, renewed.Pace, renewed.Plan
			})
		}, nil
	})
	result.Matches = matches
	return result
}

func (s *Service) bulkHooks() bulk.Hooks {
	return bulk.Hooks{
		Connection: func(name string) *broker.Connection { return s.site(name).conn },
		Recheck:    s.recheckBulk,
		Report:     s.reportBulk,
		Changed:    s.bulkChanges.Raise,
		Refresh: func(ctx context.Context, a *bulk.Action) {
			queues := []string{a.Source.Name}
			if a.Plan != nil {
				for _, target := range a.Plan.Targets {
					queues = append(queues, target.Name)
				}
			}
			s.site(a.Broker).refresh(ctx, queues)
		},
	}
}

// recheckBulk is the gate once more, for the action's owner, just before n
// messages are sent to the targets.
func (s *Service) recheckBulk(ctx context.Context, a *bulk.Action, targets []broker.QueueRef, n int64) (err error) {
	at := s.site(a.Broker)
	w := &write{request: request{action: bulkStarts[a.Kind]}, site: at, place: bulkPlace(a), reader: at.conn.Reader}
	if w.rights, err = s.policy.Rights(policy.Caller{Subject: a.Actor, Groups: a.Groups}); err != nil {
		return ownerLost(a, err)
	}
	if refusal := w.action.admit(w.rights.Allows(w.action.permission, w.place), at, w.place); refusal != nil {
		return ownerLost(a, refusal)
	}
	if refusal := w.action.supported(at); refusal != nil {
		return refusal
	}
	intakes, err := w.reader.IntakesOf(ctx, append([]broker.QueueRef{a.Source}, targets...)...)
	if err != nil {
		return err
	}
	source := intakes[0].Queue
	if err := checkScheduled(a, a.Plan.Requeue != "", source, at.poller.Health().Version); err != nil {
		return err
	}
	if len(targets) > 1 {
		n = 1 // the planner has checked each one's share
	}
	for _, target := range intakes[1:] {
		if a.Kind == bulk.Delete {
			return checkDiscard(target)
		}
		if place := at.place(target.Name, target.Address); a.Kind == bulk.Move && !w.rights.Allows(policy.MessagesWrite, place) {
			return ownerLost(a, forbidden(policy.MessagesWrite, place))
		}
		err := cmp.Or(ownerLost(a, w.checkNoDisclosure(target.QueueRef)), w.checkKeeps(target, n))
		if err == nil && a.Plan.Bounded {
			err = w.checkRoom(ctx, target, n, bytesOf(source, n-1))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ownerLost(a *bulk.Action, cause error) error {
	coded := report.Coded(cause)
	if coded == nil || coded.Code == report.ReadOnly {
		return cause
	}
	return report.Errorf(coded.Code, "Its owner, %s, may no longer do this. Someone who may can resume it. The refusal was: %s", a.Actor, coded.Message)
}

var bulkOutcomes = map[bulk.State]report.Outcome{
	bulk.Succeeded: report.Succeeded, bulk.Failed: report.Failed, bulk.Unknown: report.Unknown,
	// It did what it was last asked to do. The entry's detail has the state and the counts.
	bulk.Cancelled: report.Succeeded,
}

// reportBulk adds an ended action's outcome, with its counts, to the trail.
func (s *Service) reportBulk(ctx context.Context, a *bulk.Action) (err error) {
	entry := audit.Entry{
		IntentID: a.IntentID, BulkActionID: a.ID, Actor: a.Actor, Action: bulkStarts[a.Kind].name, Outcome: bulkOutcomes[a.State],
		Environment: a.Environment, Broker: a.Broker, Queue: a.Source.Name, Address: a.Source.Address,
	}
	if a.Reason != nil {
		entry.Reason = *a.Reason
	}
	if a.Error != nil {
		entry.ErrorCode = a.Error.Code
	}
	d := detail{"state": string(a.State), "matches": a.Matches.Value, "done": a.Done.Value, "doneExact": a.Done.Exact, "skipped": a.Skipped}
	addGiven(d, "selector", a.Selector)
	addGiven(d, "originalAddress", a.OriginalAddress)
	addGiven(d, "target", a.Target)
	if entry.Detail, err = d.encode(); err == nil {
		_, err = s.trail.Record(ctx, entry)
	}
	if err != nil {
		s.log.Error("the trail cannot take a bulk action's outcome yet", "id", a.ID, "state", a.State, "error", err)
	}
	return err
}
