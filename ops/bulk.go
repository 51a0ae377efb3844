package ops

import (
	"context"
	"errors"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/report"
)

// BulkResult is how the starting or steering of a bulk action ended.
type BulkResult struct {
	gate.Result
	// Matches and Withheld are set once they have been counted, also for a refusal.
	Matches, Withheld *report.Count
	// Missed is the picked messages that it already knows it will leave.
	Missed []bulk.MissedPick
	// Action is nil for a refusal, and for the dry run of a start.
	Action *bulk.Action
}

// StartBulk checks a bulk action, stores it and sets it going. Its dry run is the confirmation.
func (s *Service) StartBulk(ctx context.Context, c policy.Caller, in plan.Request, o gate.Options) BulkResult {
	a := in.NewAction(c, o.Reason, s.gate.RulesOn(in.Match.Broker))
	keyed := a.IdempotencyKey != "" && !o.DryRun
	if keyed {
		// A repeat that comes while the first is still being checked waits, and then finds it.
		defer s.bulkKeys.hold(a.IdempotencyKey)()
	}
	var result BulkResult
	start := &plan.Start{Request: in}
	target, refusal := s.findSource(ctx, c, start, a)
	result.Result = s.gate.Write(ctx, c, gate.Request{
		Action: plan.ActionOf(a), Options: o, Target: target, Refusal: refusal,
		Detail: in.Detail(a), BulkActionID: a.ID, Background: true,
		Input: func(w *gate.Write) error {
			if err := start.CheckInput(w); err != nil || !keyed {
				return err
			}
			return s.checkKey(ctx, w, a, start.Selector.Filter(), &result)
		},
		Feasible: start.CheckForm,
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			if start.BinID != nil && start.Bin == nil {
				return nil, noBin(a.BinID)
			}
			if err := s.bulk.CheckFree(ctx, w.Broker.Name, w.Place.Queue); err != nil {
				return nil, err
			}
			err := start.Plan(ctx, w, a)
			result.Matches, result.Withheld = a.Matches, a.Withheld
			if err != nil {
				return nil, err
			}
			result.Missed = a.Missed()
			w.Detail["matches"] = a.Matches.Value
			addRisks(w.Detail, a)
			return func(ctx context.Context, _ *broker.Writer) error { return s.startBulk(ctx, w, a, &result) }, nil
		},
	})
	return result
}

// findSource returns where a new action happens, and gives the start its bin. If there is none that the caller may know of, it is refused.
func (s *Service) findSource(ctx context.Context, c policy.Caller, start *plan.Start, a *bulk.Action) (_ *gate.Target, err error) {
	if start.BinID == nil {
		return gate.OnQueue(start.Match.Broker, start.Match.Queue, ""), nil
	}
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if start.Bin, err = s.bulk.Bin(ctx, a.BinID); err != nil {
		return nil, err
	}
	var place policy.Place
	if start.Bin != nil {
		place = s.binPlace(start.Bin)
	} else if first, _ := s.bulk.WithKey(ctx, a.IdempotencyKey); first != nil && first.BinID == a.BinID {
		place = bulkPlace(first) // a repeat of the request that has emptied it
	}
	if place.Broker == "" || !rights.Allows(policy.BrokerView, place) && !rights.Allows(plan.ActionOf(a).Permission, place) {
		return nil, noBin(a.BinID)
	}
	return gate.At(place), nil
}

// addRisks puts in the trail what the broker may do behind an action's counts.
func addRisks(d gate.Detail, a *bulk.Action) {
	if a.MayDuplicate() {
		d["warning"] = "MAY_DUPLICATE"
	}
}

func (s *Service) startBulk(ctx context.Context, w *gate.Write, a *bulk.Action, result *BulkResult) error {
	a.Environment, a.Broker = w.Broker.Environment.Name, w.Broker.Name
	a.IntentID, a.Rules = w.Intent, w.Rules
	err := s.bulk.Start(ctx, a)
	if err == nil {
		result.Action = a
	}
	if !errors.Is(err, bulk.ErrTaken) {
		return err
	}
	if conflict := s.bulk.CheckFree(ctx, a.Broker, a.Source.Name); conflict != nil {
		return conflict
	}
	return report.Errorf(report.Conflict, "Another bulk action took this queue or this idempotency key at the same moment. Send the request again.")
}

// checkKey answers a repeated request with the action that it started.
func (s *Service) checkKey(ctx context.Context, w *gate.Write, a *bulk.Action, filter string, result *BulkResult) error {
	first, err := s.bulk.WithKey(ctx, a.IdempotencyKey)
	if first == nil {
		return err
	}
	if first.Fingerprint != a.Fingerprint || first.Plan != nil && first.Plan.Asked != filter {
		return report.Errorf(report.Conflict, "This idempotency key has started a bulk action with other arguments. Use a new key for a new action.").On("idempotencyKey")
	}
	result.Action, result.Matches, result.Withheld, result.Missed = first, first.Matches, first.Withheld, first.Missed()
	w.Intent = first.IntentID
	w.Notify(report.Infof("REPEATED", "This idempotency key has already started the bulk action %s, which is returned. Nothing new was started.", first.ID))
	return gate.ErrRepeated
}
