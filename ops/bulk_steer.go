package ops

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/report"
)

// steering names the mutation that asks for each state.
var steering = map[bulk.State]string{bulk.Paused: "bulkActionPause", bulk.Running: "bulkActionResume", bulk.Cancelled: "bulkActionCancel"}

// steerRequest is the gate's view of pausing, resuming or cancelling an action:
// each needs the permission that started it, and resuming all else that that needed.
func steerRequest(a *bulk.Action, wanted bulk.State) gate.Request {
	action := plan.ActionOf(a)
	if wanted != bulk.Running {
		action = gate.Action{Permission: action.Permission, OnlyStops: true}
	}
	action.Name = steering[wanted]
	target := gate.OnQueue(a.Broker, a.Source.Name, a.Source.Address)
	if action.OnlyStops || plan.Of(a).EmptiesBin() {
		target = gate.At(bulkPlace(a))
	}
	return gate.Request{
		Action: action, Target: target, BulkActionID: a.ID,
		Feasible: func(*gate.Write) error {
			if refusal := a.CanBecome(wanted); refusal != nil {
				return refusal
			}
			return nil
		},
	}
}

// findToSteer returns the action and the request for it. If there is none that the caller may know of, the request is refused.
func (s *Service) findToSteer(ctx context.Context, c policy.Caller, id string, wanted bulk.State, hold *bool) (*bulk.Action, gate.Request) {
	unknown := gate.Request{Action: gate.Action{Name: steering[wanted]}, Refusal: noBulkAction(id)}
	a, err := s.bulk.Action(ctx, id)
	if err != nil {
		unknown.Refusal = err
	}
	rights, err := s.policy.Rights(c)
	if a == nil || err != nil {
		return nil, unknown
	}
	if hold != nil {
		a.HoldDeliveries = *hold
	}
	r := steerRequest(a, wanted)
	if !rights.Allows(policy.BrokerView, bulkPlace(a)) && !rights.Allows(r.Action.Permission, bulkPlace(a)) {
		return nil, unknown
	}
	if wanted == bulk.Running && s.gate.Broker(a.Broker) == nil {
		r.Refusal = report.Errorf(report.NotFound, "Its broker, %q, is no longer in fletch's configuration. Put that back, or cancel the action.", a.Broker)
	}
	return a, r
}

// StopBulk pauses or cancels an action, once the batch that is out has ended.
func (s *Service) StopBulk(ctx context.Context, c policy.Caller, id string, wanted bulk.State, o gate.Options) (result BulkResult) {
	a, r := s.findToSteer(ctx, c, id, wanted, nil)
	r.Options = o
	r.Prepare = func(_ context.Context, w *gate.Write) (gate.Act, error) {
		if wanted == bulk.Cancelled && a.Paced {
			rest := "the rest stays in the queue"
			if a.BinID != "" {
				rest = "what is in its bin stays there, for binRestore"
			}
			w.Notify(report.Infof("CANCEL_KEEPS_DONE", "Cancelling undoes nothing: what has been done stays done, and %s.", rest))
		}
		return func(ctx context.Context, _ *broker.Writer) (err error) {
			result.Action, err = s.bulk.Stop(ctx, id, wanted)
			return err
		}, nil
	}
	result.Result = s.gate.Write(ctx, c, r)
	if result.Outcome == report.Previewed {
		result.Action = a
	}
	return result
}

// ResumeBulk sets a paused action going again, as the caller's own. A nil pace or hold keeps the one that it had.
func (s *Service) ResumeBulk(ctx context.Context, c policy.Caller, id string, pace *plan.Pace, hold *bool, o gate.Options) (result BulkResult) {
	a, r := s.findToSteer(ctx, c, id, bulk.Running, hold)
	r.Options, r.Detail = o, pace.Detail()
	gate.AddGiven(r.Detail, "holdDeliveries", hold)
	r.Input = func(*gate.Write) error { return plan.Of(a).CheckSteering(pace, a.HoldDeliveries) }
	r.Prepare = func(ctx context.Context, w *gate.Write) (gate.Act, error) {
		renewed := *a
		renewed.Actor, renewed.Groups = c.Subject, c.Groups
		if pace != nil {
			renewed.Pace = pace.Stored()
		}
		bin, err := s.bulk.Bin(ctx, a.BinID)
		if err != nil {
			return nil, err
		}
		if bin == nil && a.BinID != "" {
			return nil, bulk.ErrNoBin
		}
		if err := plan.Resume(ctx, w, &renewed, bin); err != nil {
			return nil, err
		}
		result.Matches, result.Withheld, result.Missed = renewed.Matches, renewed.Withheld, renewed.Missed()
		return func(ctx context.Context, _ *broker.Writer) (err error) {
			result.Action, err = s.bulk.Resume(ctx, &renewed)
			return err
		}, nil
	}
	result.Result = s.gate.Write(ctx, c, r)
	if result.Outcome == report.Previewed {
		result.Action = a
	}
	return result
}

// BulkActionAbilities says whether the caller may pause, resume and cancel the action.
func (s *Service) BulkActionAbilities(c policy.Caller, a *bulk.Action) ([]gate.Ability, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var abilities []gate.Ability
	for _, wanted := range []bulk.State{bulk.Paused, bulk.Running, bulk.Cancelled} {
		abilities = append(abilities, s.gate.Ability(rights, steerRequest(a, wanted)))
	}
	return abilities, nil
}
