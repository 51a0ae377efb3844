package ops

import (
	"context"

	"fletch/audit"
	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/record"
	"fletch/report"
	"fletch/store"
)

// bulkHooks is what a running action calls back for.
func (s *Service) bulkHooks() bulk.Hooks {
	return bulk.Hooks{
		Connect: func(a *bulk.Action) (*broker.Connection, error) {
			_, conn, err := s.asOwner(a)
			return conn, ownerLost(a, err)
		},
		Recheck:     s.recheckBulk,
		Replan:      s.replanBulk,
		Prepare:     plan.Prepare,
		Call:        plan.Call,
		CallByID:    plan.CallByID,
		CheckOrigin: s.checkBulkOrigin,
		ConnectRelay: func(a *bulk.Action) (*broker.Connection, error) {
			_, conn, err := s.asOwnerAtTarget(a)
			return conn, ownerLost(a, err)
		},
		ClearRelay: s.clearRelay,
		Tidy:       s.tidyBin,
		Release: func(ctx context.Context, a *bulk.Action) error {
			return s.gate.ReleaseDeliveries(ctx, a.Broker, a.Source)
		},
		Refresh: s.refreshBulk,
		Report:  s.reportBulk,
		Changed: s.bulkChanges.Raise,
	}
}

// asOwner takes an action through the gate's checks once more, for its owner.
func (s *Service) asOwner(a *bulk.Action) (*gate.Write, *broker.Connection, error) {
	owner := policy.Caller{Subject: a.Actor, Groups: a.Groups}
	return s.gate.Continue(owner, a.IntentID, gate.Request{Action: plan.ActionOf(a), Target: gate.At(bulkPlace(a))})
}

// asOwnerAtTarget is asOwner for the queue that an action's relay sends to.
func (s *Service) asOwnerAtTarget(a *bulk.Action) (*gate.Write, *broker.Connection, error) {
	owner, to := policy.Caller{Subject: a.Actor, Groups: a.Groups}, a.Plan.Relay
	place := policy.Place{Environment: to.Environment, Broker: to.Broker, Queue: to.Queue.Name, Address: to.Queue.Address}
	return s.gate.Continue(owner, a.IntentID, gate.Request{Action: plan.ActionOf(a).AtTarget(), Target: gate.At(place)})
}

// checkBulkOrigin keeps a transfer from staging what its owner may not bring to the other broker.
func (s *Service) checkBulkOrigin(ctx context.Context, a *bulk.Action, from broker.Provenance) error {
	if a.Plan.Relay == nil || from.IsNone() {
		return nil
	}
	far, _, err := s.asOwnerAtTarget(a)
	if err == nil {
		err = far.CheckOrigin(ctx, from.Address, from.Queue)
	}
	return ownerLost(a, err)
}

func (s *Service) clearRelay(ctx context.Context, a *bulk.Action, part bulk.Part, records []record.Message) (delivery bulk.Delivery, _ error) {
	w, _, err := s.asOwner(a)
	if err != nil {
		return delivery, ownerLost(a, err)
	}
	far, _, err := s.asOwnerAtTarget(a)
	if err == nil {
		delivery, err = plan.ClearRelay(ctx, w, far, a, part, records)
	}
	return delivery, ownerLost(a, err)
}

func (s *Service) recheckBulk(ctx context.Context, a *bulk.Action, targets map[broker.QueueRef]int64) (clearance bulk.Clearance, err error) {
	w, _, err := s.asOwner(a)
	if err == nil {
		clearance, err = plan.Recheck(ctx, w, a, targets)
	}
	return clearance, ownerLost(a, err)
}

func (s *Service) replanBulk(ctx context.Context, reader *broker.Reader, a *bulk.Action) error {
	w, _, err := s.asOwner(a)
	if err == nil {
		w.Reader = reader
		err = plan.Renew(ctx, w, a)
	}
	return ownerLost(a, err)
}

// ownerLost says whose rights a refusal is about, and leaves any other error as it is.
func ownerLost(a *bulk.Action, cause error) error {
	if !report.Is(cause, report.Forbidden) && !report.Is(cause, report.Unauthenticated) {
		return cause
	}
	coded := report.Coded(cause)
	return report.Errorf(coded.Code, "Its owner, %s, may no longer do this. Someone who may can resume it. The refusal was: %s", a.Actor, coded.Message)
}

func (s *Service) refreshBulk(ctx context.Context, a *bulk.Action) {
	refresh := func(brokerName string, queues ...string) {
		if at := s.gate.Broker(brokerName); at != nil {
			at.Refresh(ctx, queues)
		}
	}
	queues := []string{a.Source.Name}
	if a.Plan != nil {
		queues = append(queues, a.Plan.Touched()...)
	}
	refresh(a.Broker, queues...)
	if a.TargetBroker != nil {
		refresh(*a.TargetBroker, *a.Target)
	}
}

var bulkOutcomes = map[bulk.State]report.Outcome{
	bulk.Succeeded: report.Succeeded, bulk.Failed: report.Failed, bulk.Unknown: report.Unknown,
	// It did what it was last asked to do. The entry's detail has the state and the counts.
	bulk.Cancelled: report.Succeeded,
}

// reportBulk adds an ended action's outcome, with its counts, to the trail.
func (s *Service) reportBulk(tx *store.Tx, a *bulk.Action) (err error) {
	entry := audit.Entry{
		IntentID: a.IntentID, Rules: a.Rules, BulkActionID: a.ID, Actor: a.Actor, Action: plan.Of(a).Action.Name, Outcome: bulkOutcomes[a.State],
		Environment: a.Environment, Broker: a.Broker, Queue: a.Source.Name, Address: a.Source.Address,
	}
	if a.Reason != nil {
		entry.Reason = *a.Reason
	}
	if a.Error != nil {
		entry.ErrorCode = a.Error.Code
	}
	d := gate.Detail{"state": string(a.State), "matches": a.Matches.Value, "done": a.Done.Value, "doneExact": a.Done.Exact, "skipped": a.Skipped}
	if a.Withheld != nil {
		d["withheld"] = a.Withheld.Value
	}
	if missed := a.Missed(); len(missed) > 0 {
		var ids []string
		for _, pick := range missed {
			ids = append(ids, pick.MessageID)
		}
		d["missed"] = ids
	}
	addRisks(d, a)
	if a.Unaccounted > 0 {
		d["unaccounted"] = a.Unaccounted
		entry.Outcome, entry.ErrorCode = report.Failed, report.MessagesUnaccounted
	}
	gate.AddGiven(d, "selector", a.Selector)
	gate.AddGiven(d, "originalAddress", a.OriginalAddress)
	gate.AddGiven(d, "target", a.Target)
	gate.AddGiven(d, "targetBroker", a.TargetBroker)
	if a.BinID != "" {
		d["bin"] = a.BinID
	}
	entry.Detail, err = d.Encode()
	if err == nil {
		_, err = s.trail.Add(tx, entry)
	}
	return err
}
