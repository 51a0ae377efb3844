package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/receipt"
	"fletch/record"
	"fletch/report"
)

// aimRelay plans the way from the bin to a queue of the far write's broker, which for a restore is the action's own.
func (p *planner) aimRelay(ctx context.Context, far *gate.Write, to broker.QueueConfig) error {
	target, err := far.TargetForRecords(ctx, to)
	if err != nil {
		return err
	}
	if err := far.Reader.CheckTarget(ctx, target); err != nil {
		return err
	}
	if far != p.Write {
		if err := p.Reader.CheckAMQP(ctx); err != nil {
			return err
		}
	}
	window, err := far.Reader.DuplicateWindow(ctx, to.Address)
	switch {
	case err != nil:
		return err
	case window.Size < 1:
		return report.Errorf(report.Unsupported,
			"Broker %q remembers no duplicate ids for the address %q, so a batch that was cut off could arrive twice. Set its id-cache-size above 0.", far.Broker.Name, to.Address)
	case !window.Lasts:
		p.tell(report.Warnf("MAY_ARRIVE_TWICE", "Broker %q has persist-id-cache off, so if it restarts during this, one batch can arrive twice.", far.Broker.Name))
	}
	p.a.Plan.Relay = &bulk.Destination{
		Environment: far.Broker.Environment.Name, Broker: far.Broker.Name, Queue: to.QueueRef,
		// Other senders' ids take up room too.
		Window: min(bulk.LargestRelay, max(1, int64(window.Size)/2)),
	}
	if p.earlier == nil {
		return nil
	}
	warning, err := p.earlier.ForgottenWarning(ctx, far.Reader)
	p.Notify(warning...)
	return err
}

// followRelay checks the way of messages that are still in the broker, as the new ones that they will be.
func (p *planner) followRelay(ctx context.Context, far *gate.Write, to broker.QueueConfig, cargo route.Cargo) (route.Route, error) {
	cargo.From, cargo.Address, cargo.RoutingType = broker.QueueRef{}, "", to.RoutingType
	found, err := p.CheckRouteOn(ctx, far, cargo, route.Publish(broker.Target{Address: to.Address, Queue: to.Name}.Name()))
	p.a.Plan.Bounded = p.a.Plan.Bounded || found.Bounded
	return found, err
}

// checkStaysInSource refuses to restore what a divert would take, or what these rules cover if a divert or another node could get it too.
func checkStaysInSource(ctx context.Context, w *gate.Write, along route.Route, bound mask.Rules) error {
	if along.IsDiverted() {
		return report.Errorf(report.Conflict,
			"A divert on the address %q would take the messages elsewhere on their way back, and overwrite their origin. Delete that divert first, or use binRetry.", w.Source().Address)
	}
	if len(bound) == 0 {
		return nil
	}
	if bent, err := along.IsBent(ctx, w.View()); err != nil || !bent {
		return err
	}
	w.Involve(bound.Names()...)
	return bound.Refusal("hides part of these messages from you, and a divert or another node could take them out from under it on their way back", "Ask")
}

// describeRelay is for messages that go to the far write's broker, and are known to have these origins.
func (p *planner) describeRelay(ctx context.Context, far *gate.Write, origins ...string) error {
	p.Notify(report.Warnf("SENT_ANEW",
		"Each message that is relayed is sent anew over AMQP, with its user id, timestamp, priority, properties, body and origin. "+
			"It gets a new id and a duplicate id, and has no time to live. A core message becomes an AMQP one, so a core consumer sees a new JMSMessageID. "+
			"One that cannot be carried faithfully stays, and is counted as skipped."))
	warning, err := far.DivertWarning(ctx, append(origins, p.target.Address)...)
	p.Notify(warning...)
	return err
}

// ClearRelay checks a relay's batch at both ends, and opens its receipt.
func ClearRelay(ctx context.Context, w, far *gate.Write, a *bulk.Action, part bulk.Part, records []record.Message) (bulk.Delivery, error) {
	cover, err := w.CoverOfParked(ctx, part.From)
	if err != nil {
		return bulk.Delivery{}, err
	}
	if a.Plan.Fills && !part.From.IsNone() {
		if err := far.CheckOrigin(ctx, part.From.Address, part.From.Queue); err != nil {
			return bulk.Delivery{}, err
		}
	}
	to, err := far.Reader.QueueConfigs(ctx, a.Plan.Relay.Queue)
	if err != nil {
		return bulk.Delivery{}, err
	}
	target, found, err := far.CheckRecords(ctx, to[0], records)
	if err != nil {
		return bulk.Delivery{}, err
	}
	if err := w.CheckNoDisclosureAlong(ctx, far, found); err != nil {
		return bulk.Delivery{}, err
	}
	if a.Plan.Fills {
		err = w.CheckStaysCovered(cover.Bound)
	} else {
		err = checkStaysInSource(ctx, w, found, cover.Bound)
	}
	if err != nil {
		return bulk.Delivery{}, err
	}
	return bulk.Delivery{To: target, Added: to[0].Added, Receipt: far.OpenReceipt(ctx, receipt.Ways{bulk.WholeAction: gate.Expected(found)})}, nil
}
