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

var park = Kind{
	Name:       bulk.Park,
	Action:     inBatchesOnly(gate.Action{Name: "bulkPark", Permission: policy.MessagesWrite, SetsAside: true}),
	canBePaced: true, onlyHides: true, bin: fillsBin,
	plan: (*planner).planPark, recheckTarget: recheckPart, checkPick: (*planner).checkPickFitsBin,
}

// inBatchesOnly marks an action that has no form in one go.
func inBatchesOnly(a gate.Action) gate.Action {
	a.Since, a.OnOlder = broker.SinceCountedMove, "It works in batches, whose count that version ignores for paged messages. Upgrade the broker."
	return a
}

func (p *planner) planPark(context.Context) error {
	p.fillBin()
	p.Notify(report.Infof("PARKED",
		"The messages stay in the broker, in a bin that remembers where each had failed, until someone uses binRestore, binRetry or binDelete. Each gets a new id, and loses any time to live."))
	if p.Broker.Wildcards().In(p.Queue.Address) {
		p.Notify(report.Warnf("RESTORE_NEEDS_AMQP",
			"A message that has an origin, as a dead letter does, can be restored only over AMQP, which cannot reach a queue on a wildcard address. binRetry and an export still work."))
	} else if !p.Broker.HasAMQP() {
		p.Notify(report.Warnf("RESTORE_NEEDS_AMQP", "A message that has an origin, as a dead letter does, can be restored only over AMQP. binRetry works without. %s", broker.NeedsAMQP))
	}
	return nil
}

// fillBin aims the batches at the action's bin. They make its parts as they go.
func (p *planner) fillBin() {
	plan := p.a.Plan
	p.a.BinID, plan.Fills, plan.NodeID = p.a.ID, true, p.Broker.Poller.Health().NodeID
	if p.earlier != nil {
		plan.Parts, plan.Targets = p.earlier.Parts, bulk.QueuesOf(p.earlier.Parts)
	}
}

func (p *planner) checkPickFitsBin(_ context.Context, m broker.Message) (*report.Error, error) {
	if m.Origin != nil && m.Origin.Cut {
		return bulk.CutOrigin, nil
	}
	return nil, nil
}

func recheckPart(ctx context.Context, c *batchCheck, part broker.QueueConfig) error {
	_, err := c.follow(ctx, part, route.Park(part))
	return err
}
