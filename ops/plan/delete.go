package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

var deletion = Kind{
	Name:       bulk.Delete,
	Action:     gate.Action{Name: "bulkDelete", Permission: policy.MessagesDelete, AlwaysNeedsReason: true},
	canBePaced: true, scheduled: alsoScheduled, onlyHidesByID: true,
	plan:    (*planner).planDelete,
	prepare: func(ctx context.Context, w *broker.Writer) error { return w.CreateDiscard(ctx) },
	recheckTarget: func(_ context.Context, _ *batchCheck, discard broker.QueueConfig) error {
		return checkDiscard(discard)
	},
	call: callDelete,
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.DeleteMessage(ctx, a.Source, id)
	},
}

func (p *planner) planDelete(ctx context.Context) error {
	p.Notify(report.Warnf("NO_COPY_KEPT", "The messages are deleted for good: no copy is kept in any dead-letter queue. bulkPark sets them aside instead, and can be undone."))
	p.WarnOfEmptyingLink()
	if p.DryRun {
		if err := p.countMasked(ctx); err != nil {
			return err
		}
	}
	if !p.a.ByMoves() {
		return nil
	}
	p.a.Plan.Targets = []broker.QueueRef{broker.Discard}
	p.Notify(report.Infof("PACED_AS_MOVE",
		"Each batch is moved to the disabled queue %q, which keeps nothing and which fletch creates if need be. The broker counts the messages as acknowledged, not killed.", broker.Discard.Name))
	return p.checkDiscardIfThere(ctx)
}

func (p *planner) checkDiscardIfThere(ctx context.Context) error {
	discard, err := p.View().Queue(ctx, broker.Discard.Name)
	if report.Is(err, report.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return checkDiscard(discard)
}

func checkDiscard(q broker.QueueConfig) error {
	if q.QueueRef != broker.Discard || q.Enabled || q.Depth > 0 {
		return report.Errorf(report.Conflict,
			"A paced delete needs the queue %q to be disabled and empty, and someone has changed it, so it would keep the messages. Delete that queue, or leave `pace` and `limit` out.", broker.Discard.Name)
	}
	return nil
}

// countMasked tells a dry run how much of what it would delete the caller cannot see whole.
func (p *planner) countMasked(ctx context.Context) (err error) {
	q, masked := p.Queue.QueueRef, *p.a.Matches
	bound := p.Masks.Queue(q).Bound
	if len(bound) == 0 {
		bound = p.Masks.Following(q).Bound
		if len(bound) == 0 {
			return nil
		}
		masked, err = p.count(ctx, selector.And(p.match, p.Masks.Masked(q, bound)))
		if err == nil && masked.Value > 0 {
			bound, err = p.rulesOver(ctx, p.match, bound)
		}
	}
	if err != nil || masked.Value == 0 {
		return err
	}
	many := report.Plural(masked.Value, "message")
	if !masked.Exact {
		many = "at least " + many
	}
	p.Notify(report.Warnf("DELETES_MASKED", "The matches include %s that you cannot fully see, masked by %s.", many, bound.Describe()))
	return nil
}

func callDelete(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	return exactly(w.DeleteMessages(ctx, a.Source, s.selector()))
}
