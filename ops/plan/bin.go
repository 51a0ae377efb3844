package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/report"
	"fletch/selector"
)

// binUse is what a kind of action does with a bin.
type binUse int

const (
	noBin binUse = iota
	fillsBin
	emptiesBin
)

// heldPart is a part of a bin that has messages, with the rules that cover them by their queue and origin.
type heldPart struct {
	bulk.Part
	queue broker.Queue
	cover mask.Cover
}

// planBin plans an action that empties a bin, with a leg for each part that it takes.
func (p *planner) planBin(ctx context.Context) error {
	ctx, err := broker.AsOneCall(ctx)
	if err != nil {
		return err
	}
	p.version = p.Broker.Version()
	plan := &bulk.Plan{Parts: p.bin.Parts, ExpectAtMost: p.expectAtMost, WouldRereadPages: !p.version.Before(broker.SinceDeepActions)}
	p.a.Plan, p.a.Matches, p.a.Withheld, p.a.Skipped = plan, &report.Count{Exact: true}, nil, 0
	if p.kind.begin != nil {
		if err := p.kind.begin(p, ctx); err != nil {
			return err
		}
	}
	parts, err := p.heldParts(ctx)
	if err != nil {
		return err
	}
	var legs []bulk.Leg
	for _, part := range parts {
		plan.InBin += part.queue.Depth
		leg, err := p.kind.leg(p, ctx, part)
		if err != nil {
			return err
		}
		if leg != nil {
			legs = append(legs, *leg)
			p.a.Matches.Value += part.queue.Depth
		}
	}
	plan.SetLegs(legs)
	p.a.Matches.Value += plan.Unretryable
	plan.Most = p.a.Matches.Value
	if err := p.checkBinHasWork(); err != nil {
		return err
	}
	if err := p.checkExpected(ctx); err != nil {
		return err
	}
	p.describeBin()
	return p.kind.plan(p, ctx)
}

func (p *planner) heldParts(ctx context.Context) (held []heldPart, _ error) {
	queues, err := p.Reader.Queues(ctx, bulk.QueuesOf(p.bin.Parts))
	if err != nil {
		return nil, err
	}
	for _, part := range p.bin.Parts {
		at := slices.IndexFunc(queues, func(q broker.Queue) bool { return q.QueueRef == part.Queue })
		if at < 0 || queues[at].Depth == 0 {
			continue
		}
		cover, err := p.CoverOfParked(ctx, part.From)
		if err != nil {
			return nil, err
		}
		p.Involve(cover.All().Names()...)
		held = append(held, heldPart{part, queues[at], cover})
	}
	return held, nil
}

// ownAddressCover returns the rules that cover some of a part's messages only by the address that they
// were sent to, as in a subscription to a wildcard. A message keeps that in the bin, and nowhere after.
func (p *planner) ownAddressCover(ctx context.Context, part heldPart) (mask.Cover, error) {
	source := p.Source()
	if len(p.Masks.Rules) == 0 || !p.Masks.MayHoldOthers(source) {
		return mask.Cover{}, nil
	}
	ownAddress := func(m broker.Message) string { return m.Unparked(part.From).Address }
	addresses, err := p.Reader.Distinct(ctx, part.Queue, selector.Selector{}, broker.OriginalAddressProperty, ownAddress)
	var all mask.Cover
	if report.Is(err, report.LimitExceeded) {
		all, err = p.Masks.Following(source), nil
	}
	for _, address := range addresses {
		cover := p.Masks.Message(source, broker.Message{Address: address})
		all = mask.Cover{Bound: all.Bound.With(cover.Bound), Lifted: all.Lifted.With(cover.Lifted)}
	}
	isNew := func(r *mask.Rule) bool { return !slices.Contains(part.cover.All(), r) }
	return mask.Cover{Bound: all.Bound.Where(isNew), Lifted: all.Lifted.Where(isNew)}, err
}

// withhold leaves a part in the bin, since its messages would come out from under these rules.
func (p *planner) withhold(part heldPart, rules mask.Rules) {
	if p.a.Withheld == nil {
		p.a.Withheld = &report.Count{Exact: true}
	}
	p.a.Withheld.Value += part.queue.Depth
	p.withheldBy = p.withheldBy.With(rules)
	p.Involve(rules.Names()...)
}

// legTo is the leg that moves a part's messages to a queue.
func (p *planner) legTo(ctx context.Context, part heldPart, to broker.QueueRef) (*bulk.Leg, error) {
	address, err := p.View().Address(ctx, part.Queue.Address)
	return &bulk.Leg{Part: part.Part, To: to, Paging: address.Paging}, err
}

// cargoOf is a part's messages, for a route.
func (p *planner) cargoOf(ctx context.Context, part heldPart) route.Cargo {
	cargo := route.Cargo{
		From: part.Queue, Address: part.Queue.Address, Count: part.queue.Depth, BytesEach: part.queue.BytesEach(), Durable: true,
		Some: func(condition selector.Selector) (bool, error) {
			return p.Reader.AtLeast(ctx, part.Queue, condition, 1)
		},
	}
	if p.a.Limit != nil {
		cargo.Count = min(cargo.Count, *p.a.Limit-p.a.Done.Value)
	}
	return cargo
}

// checkBinHasWork refuses a start from which masking has taken everything.
func (p *planner) checkBinHasWork() error {
	if p.a.Matches.Value > 0 || p.earlier != nil {
		return nil
	}
	return p.CheckStaysCovered(p.withheldBy)
}

func (p *planner) describeBin() {
	p.Notify(report.Infof("SCOPE", "This is for the bin that %s filled from the queue %q.", p.bin.Actor, p.bin.Source.Name))
	if p.a.Withheld != nil {
		p.Notify(report.Warnf("WITHHELD", "This leaves out %s, masked for you by %s.", report.Plural(p.a.Withheld.Value, "message"), p.withheldBy.Describe()))
	}
	if n := p.bin.Doubtful; n > 0 {
		p.tell(report.Warnf("MAY_ARRIVE_TWICE",
			"An action on this bin was cancelled while up to %s had been sent on with no answer. They may have arrived, and are still in the bin: look there first.", report.Plural(n, "message")))
	}
}

// recheckLeg is the look at the source before a batch out of a bin. It leaves the write's queue as the part.
func recheckLeg(ctx context.Context, w *gate.Write, a *bulk.Action, part broker.Queue) error {
	cover, err := w.CoverOfParked(ctx, a.Plan.Legs[0].From)
	w.Queue = part
	if err != nil || !w.Action.TakesOut {
		return err
	}
	return w.CheckStaysCovered(cover.Bound)
}
