package ops

import (
	"context"
	"errors"

	"fletch/broker"
	"fletch/bulk"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// BulkResult is how the starting or steering of a bulk action ended.
type BulkResult struct {
	Result
	// Matches and Withheld are set once they have been counted, also for a refusal.
	Matches, Withheld *report.Count
	// Action is nil for a refusal, and for the dry run of a start.
	Action *bulk.Action
}

// bulkKinds is in the order of the schema.
var bulkKinds = []bulk.Kind{bulk.Move, bulk.Retry, bulk.Expire, bulk.DeadLetter, bulk.Delete, bulk.ChangePriority, bulk.DeliverNow}

var bulkStarts = map[bulk.Kind]action{
	bulk.Move: bulkMove, bulk.Retry: bulkRetry, bulk.Expire: bulkExpire, bulk.DeadLetter: bulkDeadLetter,
	bulk.Delete: bulkDelete, bulk.ChangePriority: bulkChangePriority, bulk.DeliverNow: bulkDeliverNow,
}

// StartBulk checks a bulk action, stores it and sets it going. Its dry run is the confirmation.
func (s *Service) StartBulk(ctx context.Context, c policy.Caller, in BulkRequest, o WriteOptions) BulkResult {
	a := in.action(c, o, s.rulesOn(in.Match.Broker))
	if a.IdempotencyKey != "" && !o.DryRun {
		// A repeat that comes while the first is still being checked waits, and then finds it.
		defer s.bulkKeys.hold(a.IdempotencyKey)()
	}
	var result BulkResult
	var match selector.Selector
	result.Result = s.write(ctx, c, request{
		action: bulkStarts[in.Kind], WriteOptions: o, target: onQueue(in.Match.Broker, in.Match.Queue),
		detail: in.detail(a), bulkActionID: a.ID, background: true,
		input: func(w *write) (err error) {
			if match, err = s.bulkSelector(w, in.Match); err != nil {
				return err
			}
			if err := in.check(); err != nil {
				return err
			}
			if _, err := w.checkMasking(broker.QueueRef{Name: w.place.Queue, Address: w.place.Address}, match, in.Requeue); err != nil || o.DryRun {
				return err
			}
			return s.checkKey(ctx, w, a, match, &result)
		},
		prepare: func(ctx context.Context, w *write) (act, error) {
			if err := s.bulk.CheckFree(ctx, w.site.name, w.queue.Name); err != nil {
				return nil, err
			}
			if err := s.recordSelector(ctx, w, match); err != nil {
				return nil, err
			}
			p := &bulkPlanner{write: w, a: a, asked: match, match: match, requeue: in.Requeue, expectAtMost: in.Options.ExpectAtMost, maySample: !o.DryRun}
			err := p.plan(ctx)
			if result.Matches, result.Withheld = a.Matches, a.Withheld; err != nil {
				return nil, err
			}
			w.detail["matches"] = a.Matches.Value
			return func(ctx context.Context, _ *broker.Writer) error { return s.startBulk(ctx, w, a, &result) }, nil
		},
	})
	return result
}

func (s *Service) startBulk(ctx context.Context, w *write, a *bulk.Action, result *BulkResult) error {
	a.Environment, a.Broker, a.Source, a.IntentID = w.site.environment.Name, w.site.name, w.queue.QueueRef, w.intent
	a.Rules = w.rules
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
func (s *Service) checkKey(ctx context.Context, w *write, a *bulk.Action, match selector.Selector, result *BulkResult) error {
	if a.IdempotencyKey == "" {
		return nil
	}
	first, err := s.bulk.WithKey(ctx, a.IdempotencyKey)
	if first == nil {
		return err
	}
	if first.Fingerprint != a.Fingerprint || first.Plan != nil && first.Plan.Asked != match.Filter() {
		return report.Errorf(report.Conflict, "This idempotency key has started a bulk action with other arguments. Use a new key for a new action.").On("idempotencyKey")
	}
	result.Action, result.Matches, result.Withheld, w.intent = first, first.Matches, first.Withheld, first.IntentID
	w.notify(report.Infof("REPEATED", "This idempotency key has already started the bulk action %s, which is returned. Nothing new was started.", first.ID))
	return errRepeated
}
