package bulk

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/report"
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
	waiting, err := r.waitingIn(ctx, legs[0].Part)
	switch {
	case err != nil:
		return err
	case waiting == 0:
		return r.nextLeg(ctx)
	case legs[0].Relayed:
		return r.relayBatch(ctx, legs[0].Part, min(waiting, r.remaining()))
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

// waitingIn is how many messages a part has left. It first wakes any that are scheduled, and gives the broker
// time to commit the last batch, or to notice that an earlier relay's connection has gone.
func (r *pacedRun) waitingIn(ctx context.Context, part Part) (int64, error) {
	for started := time.Now(); time.Since(started) < acknowledgeWait; {
		q, err := r.readPart(ctx, part)
		held, passedOver := r.relay.leftIn(part.Queue)
		switch {
		case err != nil:
			return 0, err
		case q.Scheduled > 0:
			if err := r.conn.Writer.WakeBinQueue(ctx, part.Queue); err != nil {
				return 0, broker.NotSent(err)
			}
		case q.InFlight <= held:
			return max(0, q.Waiting()-passedOver), nil
		}
		if !sleep(ctx, time.Since(started)/4) {
			return 0, errStopped
		}
	}
	return 0, report.Errorf(report.Conflict,
		"The bin's queue %q has another consumer, perhaps that of a server which has stopped. Close it with connectionClose, or wait until the broker does, and resume this.", part.Queue.Name)
}
