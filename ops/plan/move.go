package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

var move = Kind{
	Name:       bulk.Move,
	Action:     gate.Action{Name: "bulkMove", Permission: policy.MessagesWrite, TakesOut: true},
	canBePaced: true, hasCount: true, scheduled: alsoScheduled, onlyHides: true,
	begin: (*planner).findTarget, plan: (*planner).planMove, recheckTarget: recheckChosenTarget, call: callMove,
}

func (p *planner) findTarget(ctx context.Context) (err error) {
	p.target, err = p.TargetQueue(ctx, *p.a.Target)
	return err
}

func (p *planner) planMove(ctx context.Context) error {
	p.a.Plan.Targets = []broker.QueueRef{p.target.QueueRef}
	p.Notify(report.Warnf("ORIGIN_REPLACED",
		"Each message gets a new id and loses any time to live. Its origin becomes the queue %q, so a retry can no longer take it to an origin that it has now.", p.Queue.Name))
	p.Notify(route.FilterSkipped(p.target)...)
	if _, err := p.follow(ctx, p.cargo(ctx, p.Queue.Address), route.Move(p.target)); err != nil {
		return err
	}
	if p.a.Plan.Bounded && !p.a.Paced {
		return p.preferBatches(ctx)
	}
	return nil
}

// preferBatches is for a target that can turn messages away. One call would lose
// them all before its receipt, so the move goes in batches where those are safe.
func (p *planner) preferBatches(ctx context.Context) error {
	err := p.checkCounted(ctx)
	if report.Is(err, report.Unsupported) || report.Is(err, report.WouldLoseMessages) {
		p.Notify(report.Warnf("TARGET_IS_BOUNDED",
			"The target can turn messages away, and this is done in one call, so a loss would show only afterwards. Batches would find it early, but are refused: %s", report.Explain(err)))
		return nil
	}
	if err == nil {
		p.a.Paced = true
		p.Notify(report.Infof("TARGET_IS_BOUNDED",
			"The target can turn messages away, so this goes in batches that start with one message, and stops if the target's counters do not account for one."))
	}
	return err
}

// recheckChosenTarget is for a target that the caller named, and so needs a right to.
func recheckChosenTarget(ctx context.Context, c *batchCheck, target broker.QueueConfig) error {
	if place := c.Broker.Place(target.Name, target.Address); !c.Rights.Allows(policy.MessagesWrite, place) {
		return gate.Forbidden(policy.MessagesWrite, place)
	}
	return recheckRoute(ctx, c, target)
}

func callMove(ctx context.Context, w *broker.Writer, a *bulk.Action, match selector.Selector) bulk.Answer {
	target := a.Plan.Targets[0].Name
	if a.Limit != nil {
		return exactly(w.MoveFirst(ctx, a.Source, match, target, *a.Limit))
	}
	return exactly(w.MoveAll(ctx, a.Source, match, target))
}
