package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

var binRestore = Kind{
	Name:       bulk.Restore,
	Action:     inBatchesOnly(gate.Action{Name: "binRestore", Permission: policy.MessagesWrite}),
	canBePaced: true, bin: emptiesBin,
	checkBin: checkCanRelay, begin: (*planner).findSource, leg: (*planner).restoreLeg, plan: (*planner).planRestore,
}

func checkCanRelay(w *gate.Write, bin *bulk.Bin) error {
	if w.Broker.HasAMQP() || !slices.ContainsFunc(bin.Parts, func(part bulk.Part) bool { return !part.From.IsNone() }) {
		return nil
	}
	return report.Errorf(report.Unsupported,
		"The bin has messages with an origin, which only a way over AMQP gives back to them. %s Or send them home with binRetry first.", broker.NeedsAMQP)
}

func (p *planner) findSource(ctx context.Context) (err error) {
	if err := checkCanRelay(p.Write, p.bin); err != nil {
		return err
	}
	source := p.bin.Source
	p.target, err = p.View().Queue(ctx, source.Name)
	if report.Is(err, report.NotFound) || err == nil && p.target.Address != source.Address {
		return report.Errorf(report.NotFound,
			"The queue %q is no longer on the address %q, from where these messages were parked. Make it again there with queueCreate, or use binRetry.", source.Name, source.Address)
	}
	return err
}

// restoreLeg moves back what had no origin. A move would write the bin over an origin, so the rest is relayed.
func (p *planner) restoreLeg(ctx context.Context, part heldPart) (*bulk.Leg, error) {
	own, err := p.ownAddressCover(ctx, part)
	if err != nil {
		return nil, err
	}
	if len(own.Bound) > 0 {
		p.withhold(part, own.Bound)
		return nil, nil
	}
	if len(own.Lifted) > 0 {
		p.Notify(report.Warnf("COVER_ENDS",
			"Some of the messages are covered only through the address that they were sent to, by %s. Once restored they have the queue's own address, so anyone who may read there will see what that hides. Add a rule for the queue first.", own.Lifted.Describe()))
	}
	leg, err := p.legTo(ctx, part, p.target.QueueRef)
	if err != nil {
		return nil, err
	}
	leg.Relayed = !part.From.IsNone()
	if leg.Relayed {
		return leg, p.followBack(ctx, part)
	}
	_, err = p.follow(ctx, p.cargoOf(ctx, part), route.Move(p.target))
	return leg, err
}

// followBack checks the way of a part that is relayed.
func (p *planner) followBack(ctx context.Context, part heldPart) error {
	if p.a.Plan.Relay == nil {
		if p.Broker.Wildcards().In(p.target.Address) {
			return report.Errorf(report.Unsupported,
				"The bin has messages with an origin, which go back over AMQP, and nothing can be sent to the wildcard address %q. Send them home with binRetry first, or export the bin.", p.target.Address)
		}
		if err := p.aimRelay(ctx, p.Write, p.target); err != nil {
			return err
		}
	}
	cargo := p.cargoOf(ctx, part)
	inPart := cargo.Some
	cargo.Some = func(condition selector.Selector) (bool, error) {
		restored := condition.Given(map[string]any{broker.OriginalAddressProperty: part.From.Address, broker.OriginalQueueProperty: part.From.Queue})
		if matches, constant := restored.Constant(); constant {
			return matches, nil
		}
		return inPart(restored)
	}
	found, err := p.followRelay(ctx, p.Write, p.target, cargo)
	if err != nil {
		return err
	}
	return checkStaysInSource(ctx, p.Write, found, part.cover.Bound)
}

func (p *planner) planRestore(ctx context.Context) error {
	p.Notify(report.Infof("RESTORED", "The messages go to the end of the queue %q, one origin after another. Each gets a new id, and has no time to live.", p.target.Name))
	if p.a.Plan.Relay != nil {
		if err := p.describeRelayBack(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(p.a.Plan.Legs, func(leg bulk.Leg) bool { return !leg.Relayed }) {
		p.Notify(report.Infof("ORIGIN_REPLACED", "Those that had no origin are moved back, and keep their protocol. The broker then shows the bin's queue as their origin, to which no retry goes."))
	}
	return nil
}

func (p *planner) describeRelayBack(ctx context.Context) error {
	diverts, err := route.DivertsFrom(ctx, p.View(), p.target.Address)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(diverts, func(d broker.Divert) bool { return !d.Exclusive }) {
		p.tell(report.Warnf("COPIED_AGAIN",
			"The address %q has a divert that copies what arrives, and so copies the messages with an origin once more. If its consumers must not get them twice, delete that divert first, or use binRetry.", p.target.Address))
	}
	var origins []string
	for _, leg := range p.a.Plan.Legs {
		if leg.Relayed {
			origins = append(origins, leg.From.Address)
		}
	}
	return p.describeRelay(ctx, p.Write, origins...)
}
