package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

var move = Kind{
	Name:       bulk.Move,
	Action:     gate.Action{Name: "bulkMove", Permission: policy.MessagesWrite, TakesOut: true},
	canBePaced: true, hasCount: true, scheduled: alsoScheduled, onlyHides: true,
	begin: (*planner).findTarget, plan: (*planner).planMove, recheckTarget: recheckChosenTarget, call: callMove,
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.MoveMessage(ctx, a.Source, id, a.Plan.Targets[0].Name)
	},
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
	_, err := p.follow(ctx, p.cargo(ctx, p.Queue.Address), route.Move(p.target))
	return err
}

// recheckChosenTarget is for a target that the caller named, and so needs a right to.
func recheckChosenTarget(ctx context.Context, c *batchCheck, target broker.QueueConfig) error {
	if place := c.Broker.Place(target.Name, target.Address); !c.Rights.Allows(policy.MessagesWrite, place) {
		return gate.Forbidden(policy.MessagesWrite, place)
	}
	return recheckRoute(ctx, c, target)
}

func callMove(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	target := a.Plan.Targets[0].Name
	if a.Limit != nil {
		return exactly(w.MoveFirst(ctx, a.Source, s.selector(), target, *a.Limit))
	}
	return exactly(w.MoveAll(ctx, a.Source, s.selector(), target))
}
