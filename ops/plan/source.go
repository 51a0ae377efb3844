package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/report"
)

// checkSource refuses the calls that would harm the messages which they leave in the source.
func (k *Kind) checkSource(ctx context.Context, w *gate.Write, a *bulk.Action, requeue bool) error {
	if err := k.checkScheduled(w, a.Paced || a.Limit != nil || requeue); err != nil {
		return err
	}
	if a.Plan.RereadsPages && (a.Paced || k.movesPageCursor) {
		return checkNotDelivering(ctx, w)
	}
	return nil
}

// checkCounted gives the refusal that the action would get if it were paced.
func (p *planner) checkCounted(ctx context.Context) error {
	if refusal := p.kind.form(true, p.match, p.version); refusal != nil {
		return refusal
	}
	paced := *p.a
	paced.Paced = true
	return p.kind.checkSource(ctx, p.Write, &paced, p.requeue)
}

func (p *planner) checkRemovalLasts(ctx context.Context) error {
	switch {
	case p.requeue:
		return p.CheckRemovalLasts(ctx, "Leave `requeue` out.")
	case p.kind.onlyHides:
		return p.CheckRemovalLasts(ctx, "A dead-letter lasts: use bulkDeadLetter in one go, and move or retry from there.")
	case p.a.Paced:
		return p.CheckRemovalLasts(ctx, "Leave `pace` and `limit` out: in one go it lasts.")
	}
	return nil
}

// checkScheduled refuses the calls that make the scheduled matches which they
// do not act on vanish. No call tells which scheduled messages match.
func (k *Kind) checkScheduled(w *gate.Write, counted bool) error {
	var call string
	if counted {
		call = "a move with a count, which this needs,"
	} else if k.dropsScheduled != nil {
		call = k.dropsScheduled(w.Broker.Version())
	}
	if call == "" || w.Queue.Scheduled == 0 {
		return nil
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue holds %s, and %s can make the broker drop scheduled ones until its next restart. Wait until they are due, or use bulkDeliverNow first.",
		report.Plural(w.Queue.Scheduled, "scheduled message"), call)
}

// checkNotDelivering is for the calls that share a paging queue's cursor with its deliveries.
func checkNotDelivering(ctx context.Context, w *gate.Write) error {
	if w.Queue.Consumers == 0 {
		return nil
	}
	if paused, err := w.Reader.Paused(ctx, w.Queue.QueueRef); paused || err != nil {
		return err
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue is paging and has %s. If it delivers during this action, the broker can skip paged messages until its next restart. Pause it with queuePause, or stop the consumers, first.",
		report.Plural(w.Queue.Consumers, "consumer"))
}

func (p *planner) checkLimit() error {
	if p.a.Limit != nil && p.address.Paging && p.version.Before(broker.SinceCountedMove) {
		return report.Errorf(report.Unsupported,
			"The queue is paging, and Artemis %s would move every paged match, whatever the limit. Narrow the selector instead, or upgrade to %s.", p.version, broker.SinceCountedMove)
	}
	return nil
}

// passedOver is the most messages that the action reads and leaves where they are.
func (p *planner) passedOver() int64 {
	return max(0, p.Queue.Waiting()-p.a.Matches.Value) + p.a.Plan.Unretryable
}

func (p *planner) checkHeap() error {
	p.a.Plan.Rescans = p.passedOver() > 0
	// The kinds that cannot be paced do not read on into the page files.
	if p.kind.canBePaced && p.address.FillsHeap(p.version, p.Queue, p.passedOver()) {
		return report.Errorf(report.Unsupported,
			"The queue is paging, and Artemis %s keeps in memory each paged message that it passes over: here up to %d, which can bring it down. Move the whole queue with `all: true`, a part at a time with `limit`, to one that is not paging and select there, or upgrade to %s. A moved message forgets its origin, so to retry, take the whole queue instead.",
			p.version, p.passedOver(), broker.SinceDeepActions)
	}
	return nil
}
