package bulk

import (
	"context"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Leg is one part of a bin that an action empties. Nothing else takes from it or adds to it, so it needs no fence.
type Leg struct {
	Part
	To broker.QueueRef `json:"to"`
	// Relayed is set if its messages go over AMQP, and Paging if it was.
	Relayed bool `json:"relayed,omitempty"`
	Paging  bool `json:"paging,omitempty"`
}

// From is the queue that the next batch takes from: the source, or a part of the bin that stands for it.
func (a *Action) From() broker.QueueRef {
	if len(a.Plan.Legs) > 0 {
		return a.Plan.Legs[0].Queue
	}
	return a.Source
}

// SetLegs makes the first of them the one that the batches are for.
func (p *Plan) SetLegs(legs []Leg) {
	p.Empties, p.Legs, p.Targets = true, legs, nil
	if len(legs) > 0 {
		p.Targets, p.Paging = []broker.QueueRef{legs[0].To}, legs[0].Paging
		p.RereadsPages = p.WouldRereadPages && p.Paging
	}
}

// legBatch sends the next batch of an action that empties a bin, or goes on to the next leg.
func (r *pacedRun) legBatch(ctx context.Context) error {
	legs := r.action.Plan.Legs
	if len(legs) == 0 || r.remaining() <= 0 {
		return errFinished
	}
	part, err := r.readPart(ctx, legs[0].Part)
	switch {
	case err != nil:
		return err
	case part.Waiting() == 0:
		return r.nextLeg(ctx)
	case legs[0].Relayed:
		return r.relayBatch(ctx, legs[0].Part, min(part.Waiting(), r.remaining()))
	}
	return r.moveBatch(ctx)
}

func (r *pacedRun) nextLeg(ctx context.Context) error {
	left := r.relay.leave(r.action.From())
	r.pages, r.empty = pageGuard{}, 0
	return r.change(ctx, func(a *Action) {
		a.Skipped += left
		a.Plan.Reached = append(a.Plan.Reached, a.Plan.Legs[0].To.Name)
		a.Plan.SetLegs(a.Plan.Legs[1:])
	})
}

func (r *pacedRun) readPart(ctx context.Context, part Part) (broker.Queue, error) {
	q, err := r.conn.Reader.Queue(ctx, part.Queue.Name, &part.Queue)
	return q, broker.NotSent(err)
}

// recount finds out from the bin's depth what became of a batch that got no answer.
func (r *pacedRun) recount(ctx context.Context) error {
	plan := r.action.Plan
	if len(plan.Parts) == 0 || plan.Doubtful == 0 && plan.Relayed.Out == 0 {
		return nil
	}
	// A browse waits for a move that the broker is still making.
	if _, err := r.conn.Reader.AtLeast(ctx, plan.Parts[0].Queue, selector.Selector{}, 1); err != nil && !report.Is(err, report.NotFound) {
		return broker.NotSent(err)
	}
	held, err := r.awaitStill(ctx)
	if err != nil {
		return broker.NotSent(err)
	}
	return r.store(ctx, func(a *Action) { a.recount(held) })
}

// awaitStill returns the bin's depth once that has stopped changing, as it does while a commit or acknowledgements come in.
func (r *pacedRun) awaitStill(ctx context.Context) (int64, error) {
	for last := int64(-1); ; {
		parts, err := r.conn.Reader.Queues(ctx, QueuesOf(r.action.Plan.Parts))
		var held int64
		for _, part := range parts {
			held += part.Depth
		}
		if err != nil || held == last {
			return held, err
		}
		if last = held; !sleep(ctx, 2*staleAfter) {
			return 0, errStopped
		}
	}
}

// recount takes the bin's true depth.
func (a *Action) recount(held int64) {
	plan := a.Plan
	switch more := held - plan.InBin; {
	case more > 0 && plan.Fills:
		a.advance(min(more, plan.Doubtful))
	case more < 0 && plan.Relayed.Out > 0:
		a.countRelayed(min(-more, plan.Relayed.Out))
	case more < 0 && plan.Empties:
		a.advance(min(-more, plan.Doubtful))
	}
	plan.InBin, plan.Doubtful = held, 0
	a.describeDoubt()
}
