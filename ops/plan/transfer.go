package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// mostOriginRounds bounds the scans that look for a transfer's origins before it starts. Each batch checks its own.
const mostOriginRounds = 20

var transfer = Kind{
	Name:       bulk.Transfer,
	Action:     inBatchesOnly(gate.Action{Name: "bulkTransfer", Permission: policy.MessagesWrite, TakesOut: true, NeedsAMQP: true}),
	canBePaced: true, onlyHides: true, bin: fillsBin,
	begin: (*planner).findFarTarget, plan: (*planner).planTransfer, recheckTarget: recheckPart, checkPick: (*planner).checkPickFitsBin,
}

func (p *planner) findFarTarget(ctx context.Context) (err error) {
	if p.far, err = p.Toward(ctx, *p.a.TargetBroker, *p.a.Target); err != nil {
		return err
	}
	if p.far.Broker == p.Broker {
		return report.Invalid("targetBroker", "%q is the broker that the messages are on. Use bulkMove, which needs no AMQP and changes less.", p.Broker.Name)
	}
	if p.far.Broker.Poller.Health().NodeID == p.Broker.Poller.Health().NodeID { // it is configured twice
		if err := gate.CheckTargetName(p.Queue.Name, *p.a.Target); err != nil {
			return err
		}
	}
	p.target, err = p.far.TargetQueue(ctx, *p.a.Target)
	return err
}

func (p *planner) planTransfer(ctx context.Context) error {
	p.fillBin()
	if err := p.aimRelay(ctx, p.far, p.target); err != nil {
		return err
	}
	if err := p.checkOriginsThere(ctx); err != nil {
		return err
	}
	if _, err := p.followRelay(ctx, p.far, p.target, p.cargo(ctx, p.Queue.Address)); err != nil {
		return err
	}
	p.Notify(report.Infof("STAGED_IN_BIN",
		"It reads the matches once, and then moves each batch into a bin and sends it on from there. Cancelling leaves in that bin what has not been sent, for binRestore."))
	return p.describeRelay(ctx, p.far)
}

// checkOriginsThere refuses a transfer of dead letters that a retry on the other broker would take where the caller may not write.
func (p *planner) checkOriginsThere(ctx context.Context) error {
	if p.Rights.Allows(policy.MessagesWrite, p.far.Broker.Place("", "")) {
		return nil
	}
	known := []broker.Provenance{{}}
	for range mostOriginRounds {
		var seen []selector.Selector
		for _, from := range known {
			seen = append(seen, from.Selector())
		}
		others, err := p.Reader.Browse(ctx, p.Queue.QueueRef, selector.And(p.match, selector.Fails(selector.Or(seen...))), 1, headSample)
		if err != nil || len(others) == 0 {
			return err
		}
		for _, m := range others {
			if from := m.Provenance(); !slices.Contains(known, from) {
				known = append(known, from)
				if err := p.far.CheckOrigin(ctx, from.Address, from.Queue); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
