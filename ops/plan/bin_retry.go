package plan

import (
	"context"
	"errors"
	"slices"

	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

var binRetry = Kind{
	Name:       bulk.Retry,
	Action:     inBatchesOnly(gate.Action{Name: "binRetry", Permission: policy.MessagesWrite, TakesOut: true}),
	canBePaced: true, bin: emptiesBin,
	leg: (*planner).retryLeg, plan: (*planner).planBinRetry,
}

func (p *planner) retryLeg(ctx context.Context, part heldPart) (*bulk.Leg, error) {
	own, err := p.ownAddressCover(ctx, part)
	if err != nil {
		return nil, err
	}
	if bound := part.cover.Bound.With(own.Bound); len(bound) > 0 {
		p.withhold(part, bound)
		return nil, nil
	}
	home, err := route.Home{}, route.ErrNoHome
	if part.From.Queue != "" {
		home, err = route.FindHome(ctx, p.View(), p.bin.Source, part.From.Queue)
	}
	if errors.Is(err, route.ErrNoHome) || errors.Is(err, route.ErrCircular) {
		p.a.Plan.Unretryable += part.queue.Depth
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(p.homes, func(known route.Home) bool { return known.QueueRef == home.QueueRef })
	if at < 0 {
		at, p.homes = len(p.homes), append(p.homes, home)
	}
	p.homes[at].Count += part.queue.Depth

	p.Covering = part.cover.Lifted.With(own.Lifted)
	cargo := p.cargoOf(ctx, part)
	cargo.Some = nil // the rules cover all of the part
	found, err := p.follow(ctx, cargo, route.Move(home.QueueConfig))
	if err != nil {
		return nil, err
	}
	if len(found.Stranded) > 0 {
		return nil, strands(found.Stranded[0], "Use binRestore and then bulkRetry, which can reach another node")
	}
	return p.legTo(ctx, part, home.QueueRef)
}

func (p *planner) planBinRetry(ctx context.Context) error {
	if len(p.homes) == 0 && p.a.Plan.Unretryable > 0 && p.earlier == nil {
		return report.Errorf(report.NotRetryable, "None of the bin's messages has an origin that is a queue now. Use binRestore.")
	}
	p.describeHomes()
	if source := p.Broker.Poller.Sample(p.bin.Source.Name); source != nil {
		p.Notify(route.TwinWarning(ctx, p.View(), source.Queue, p.homes...)...)
	}
	p.Notify(report.Infof("PACED_AS_MOVE", "Each message goes straight to its original queue, past its filter, diverts and other subscribers."))
	return nil
}
