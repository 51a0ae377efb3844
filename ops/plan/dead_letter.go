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
)

var deadLetter = Kind{
	Name:       bulk.DeadLetter,
	Action:     gate.Action{Name: "bulkDeadLetter", Permission: policy.MessagesWrite, TakesOut: true},
	canBePaced: true, scheduled: alsoScheduled,
	plan: (*planner).planDeadLetter, call: callDeadLetter,
	harmsByID: func(p *planner) bool { return p.a.Plan.LoadsWhatItPasses }, // it strands what it passes
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.DeadLetterMessage(ctx, a.Source, id)
	},
}

func (p *planner) planDeadLetter(ctx context.Context) error {
	sink := route.DeadLetterSink(p.address)
	alike, err := sink.TreatsAllAlike(ctx, p.View())
	if err != nil {
		return err
	}
	addresses := []string{p.Queue.Address}
	if !alike {
		if addresses, err = p.sentTo(ctx); err != nil {
			return err
		}
	}
	arrivals, err := p.followToSinks(ctx, addresses, func(string) (route.Sink, error) { return sink, nil })
	if err != nil {
		return err
	}
	if p.a.ByMoves() {
		return p.aimBatches(ctx, arrivals)
	}
	p.aimAt(arrivals)
	return nil
}

// aimBatches finds the one queue that the batches can be moved to.
func (p *planner) aimBatches(ctx context.Context, arrivals []route.Arrival) (err error) {
	local := slices.DeleteFunc(slices.Clone(arrivals), func(a route.Arrival) bool { return !a.IsLocal() })
	if len(local) == 0 && len(arrivals) > 0 {
		return report.Errorf(report.Unsupported, "The dead-letter queue is only on another node of the cluster, and a batch can only be moved to one on this. %s.", p.wayToOneGo())
	}
	for _, arrival := range local {
		if slices.Contains(p.a.Plan.Targets, arrival.QueueRef) {
			continue
		}
		gets, plain := arrival.Part.Constant()
		if !plain {
			if gets, err = p.anyMatch(ctx, arrival.Part); err != nil {
				return err
			}
		}
		if gets && !arrival.Exists() {
			return report.Errorf(report.Unsupported, "The broker has yet to create the dead-letter queue, and a batch can only be moved to one that exists. %s", p.wayToFirstDeadLetter())
		}
		if gets {
			p.a.Plan.Targets = append(p.a.Plan.Targets, arrival.QueueRef)
		}
	}
	switch len(p.a.Plan.Targets) {
	case 0:
		return nil // nothing matches
	case 1:
		if err := p.checkStraightTo(ctx, p.a.Plan.Targets[0]); err != nil {
			return err
		}
		p.Notify(report.Infof("PACED_AS_MOVE",
			"Each batch is moved straight to %s. The messages record their origin as dead letters do, but the broker counts them as acknowledged, not killed.", p.View().Describe(p.a.Plan.Targets[0])))
		return nil
	}
	return report.Errorf(report.Unsupported, "The dead letters would go to several queues, and a batch can only be moved to one. %s, or use bulkMove to one of them.", p.wayToOneGo())
}

func (p *planner) wayToFirstDeadLetter() string {
	if p.a.Plan.LoadsWhatItPasses { // there no message can be dead-lettered by its id
		return p.wayToOneGo() + "."
	}
	return "Dead-letter one message first, with messageDeadLetter."
}

// checkStraightTo replaces what the way through the address has said of the cluster, which does not balance a move.
func (p *planner) checkStraightTo(ctx context.Context, target broker.QueueRef) error {
	p.Notices = slices.DeleteFunc(p.Notices, route.IsOfCluster)
	q, err := p.View().Queue(ctx, target.Name)
	if err == nil {
		_, err = p.follow(ctx, p.cargo(ctx, p.Queue.Address), route.Move(q))
	}
	return err
}

func callDeadLetter(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	return exactly(w.DeadLetterMessages(ctx, a.Source, s.selector()))
}
