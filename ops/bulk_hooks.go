package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"fletch/audit"
	"fletch/broker"
	"fletch/bulk"
	"fletch/policy"
	"fletch/report"
	"fletch/store"
)

// bulkHooks is what a running action calls back for.
func (s *Service) bulkHooks() bulk.Hooks {
	return bulk.Hooks{
		Connection: func(name string) *broker.Connection { return s.site(name).conn },
		Recheck:    s.recheckBulk,
		Replan:     s.replanBulk,
		Report:     s.reportBulk,
		Changed:    s.bulkChanges.Raise,
		Refresh: func(ctx context.Context, a *bulk.Action) {
			queues := []string{a.Source.Name}
			if a.Plan != nil {
				queues = append(queues, a.Plan.TargetNames()...)
			}
			s.site(a.Broker).refresh(ctx, queues)
		},
	}
}

// asOwner is the gate's first checks once more, for the action's owner.
func (s *Service) asOwner(a *bulk.Action) (_ *write, err error) {
	at := s.site(a.Broker)
	w := &write{request: request{action: bulkStarts[a.Kind], detail: detail{}}, site: at, place: bulkPlace(a), reader: at.conn.Reader}
	if w.rights, err = s.policy.Rights(policy.Caller{Subject: a.Actor, Groups: a.Groups}); err != nil {
		return nil, ownerLost(a, err)
	}
	w.view = s.view(w.rights, at)
	if refusal := w.action.admit(w.rights.Allows(w.action.permission, w.place), at, w.place); refusal != nil {
		return nil, ownerLost(a, refusal)
	}
	if refusal := w.action.supported(at); refusal != nil {
		return nil, refusal
	}
	return w, nil
}

// replanBulk is the whole gate once more, for a call in one go that has had to
// wait, or a retry that has met another origin.
func (s *Service) replanBulk(ctx context.Context, reader *broker.Reader, a *bulk.Action) error {
	w, err := s.asOwner(a)
	if err != nil {
		return err
	}
	w.reader = reader
	if w.queue, err = w.reader.Queue(ctx, a.Source.Name, &a.Source); err != nil {
		return err
	}
	if a.Paced {
		return w.replan(ctx, a, nil) // its ceiling holds it to what was expected
	}
	if err := w.replan(ctx, a, a.Plan.ExpectAtMost); err != nil || !a.Paced {
		return err
	}
	return report.Errorf(report.Conflict, "The queue has begun to page meanwhile, and its first messages can now be moved only in batches. Start it again.")
}

// recheckBulk is those checks of the gate that take no lock, just before so many messages are sent to each target.
func (s *Service) recheckBulk(ctx context.Context, a *bulk.Action, targets map[broker.QueueRef]int64) error {
	w, err := s.asOwner(a)
	if err != nil {
		return err
	}
	at := w.site
	intakes, err := w.reader.QueueConfigs(ctx, slices.AppendSeq([]broker.QueueRef{a.Source}, maps.Keys(targets))...)
	if err != nil {
		return err
	}
	source := intakes[0].Queue
	match, err := w.storedMatch(a, source)
	if err == nil {
		err = w.recheckMasking(a, match)
	}
	if err != nil {
		return err
	}
	if err := checkScheduled(a, a.Plan.Requeue != "", source, at.poller.Health().Version); err != nil {
		return err
	}
	if err := checkUndisturbed(ctx, w.reader, a, source); err != nil {
		return err
	}
	for _, target := range intakes[1:] {
		if a.Kind == bulk.Delete {
			return checkDiscard(target)
		}
		if place := at.place(target.Name, target.Address); a.Kind == bulk.Move && !w.rights.Allows(policy.MessagesWrite, place) {
			return ownerLost(a, forbidden(policy.MessagesWrite, place))
		}
		n := targets[target.QueueRef]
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
func (s *Service) reportBulk(tx *store.Tx, a *bulk.Action) (err error) {
	entry := audit.Entry{
		IntentID: a.IntentID, Rules: a.Rules, BulkActionID: a.ID, Actor: a.Actor, Action: bulkStarts[a.Kind].name, Outcome: bulkOutcomes[a.State],
		Environment: a.Environment, Broker: a.Broker, Queue: a.Source.Name, Address: a.Source.Address,
	}
	if a.Reason != nil {
		entry.Reason = *a.Reason
	}
	if a.Error != nil {
		entry.ErrorCode = a.Error.Code
	}
	d := detail{"state": string(a.State), "matches": a.Matches.Value, "done": a.Done.Value, "doneExact": a.Done.Exact, "skipped": a.Skipped}
	if a.Withheld != nil {
		d["withheld"] = a.Withheld.Value
	}
	addGiven(d, "selector", a.Selector)
	addGiven(d, "originalAddress", a.OriginalAddress)
	addGiven(d, "target", a.Target)
	if entry.Detail, err = d.encode(); err == nil {
		_, err = s.trail.Add(tx, entry)
	}
	return err
}
