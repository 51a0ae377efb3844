package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/report"
	"fletch/selector"
)

// checkSource refuses the calls that would harm the messages which they leave in the source.
func (p *planner) checkSource(ctx context.Context) error {
	if p.a.Limit != nil && p.address.Paging && p.version.Before(broker.SinceCountedMove) {
		return report.Errorf(report.Unsupported,
			"The queue is paging, and Artemis %s would move every paged match, whatever the limit. Leave `limit` out, or upgrade to %s.", p.version, broker.SinceCountedMove)
	}
	delivers, err := p.delivers(ctx)
	if err != nil {
		return err
	}
	if err := p.kind.checkDeliveries(p.Write, p.a, p.address.Paging, delivers); err != nil {
		return err
	}
	if err := p.checkRemovalLasts(ctx); err != nil {
		return err
	}
	if p.picks != nil {
		return nil // a call by id meets no other message
	}
	return p.unlessBatchesMay(p.checkScheduled(ctx, delivers))
}

// delivers reports whether consumers will take messages while the action works.
func (p *planner) delivers(ctx context.Context) (bool, error) {
	if p.a.HoldDeliveries {
		return false, nil
	}
	return isDelivering(ctx, p.Write)
}

func isDelivering(ctx context.Context, w *gate.Write) (bool, error) {
	if w.Queue.Consumers == 0 {
		return false, nil
	}
	paused, err := w.Reader.Paused(ctx, w.Queue.QueueRef)
	return !paused, err
}

// checkDeliveries refuses what must not meet a paging queue's deliveries.
func (k *Kind) checkDeliveries(w *gate.Write, a *bulk.Action, paging, delivers bool) error {
	inBatches := a.Paced && a.Plan.Picks == nil
	var harm string
	switch {
	case !delivers:
		return nil
	case a.Plan.RereadsPages && (inBatches || k.movesPageCursor):
		harm = "the broker can skip paged messages until its next restart"
	case inBatches && broker.Address{Paging: paging}.FillsHeap(w.Broker.Version(), w.Queue, w.Queue.Waiting()):
		harm = "a batch can make the broker load every paged message into memory"
	default:
		return nil
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue is paging and has %s. If it delivers during this action, %s. Give `holdDeliveries: true`, or pause it with queuePause first.",
		report.Plural(w.Queue.Consumers, "consumer"), harm)
}

func (p *planner) checkRemovalLasts(ctx context.Context) error {
	switch {
	case p.requeue:
		return p.CheckRemovalLasts(ctx, "Leave `requeue` out.")
	case p.kind.onlyHides:
		return p.CheckRemovalLasts(ctx, "A dead-letter lasts: use bulkDeadLetter in one go, and move or retry from there.")
	case p.a.ByMoves(), p.picks != nil && p.kind.onlyHidesByID:
		return p.CheckRemovalLasts(ctx, p.wayToOneGo()+": in one go it lasts.")
	}
	return nil
}

// checkScheduled has a call leave the scheduled messages out if it would drop some, or refuses it.
func (p *planner) checkScheduled(ctx context.Context, delivers bool) (err error) {
	counted := p.a.Paced || p.a.Limit != nil || p.requeue
	if !counted && !p.kind.drops(p.version) {
		return nil
	}
	p.a.Plan.LeavesScheduled = p.kind.takesSelector(p.a.Paced, p.version)
	if err := p.kind.checkCanLeaveScheduled(p.Write, p.a); err != nil {
		return err
	}
	if p.scheduled, err = bulk.ListScheduled(ctx, p.Reader, p.Queue, p.a.Plan.Redelivers); err != nil {
		return err
	}
	return p.scheduled.Check(p.a.Paced, p.address.Paging, delivers)
}

func (k *Kind) drops(version broker.Version) bool {
	return k.dropsScheduled != nil && k.dropsScheduled(version)
}

func (k *Kind) takesSelector(paced bool, version broker.Version) bool {
	return k.form(paced, selector.IsNull(broker.UserIDHeader), version) == nil
}

// checkCanLeaveScheduled refuses a call that would drop scheduled messages, and takes no selector that could leave them out.
func (k *Kind) checkCanLeaveScheduled(w *gate.Write, a *bulk.Action) error {
	version := w.Broker.Version()
	if a.Paced || a.Plan.LeavesScheduled || w.Queue.Scheduled == 0 || !k.drops(version) {
		return nil
	}
	remedy := "Give `pace`, which leaves them out"
	if version.Before(broker.SinceNullUserID) {
		remedy = "Wait until they are due, or use bulkDeliverNow first"
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue holds %s, and in one go Artemis %s can drop scheduled ones until its next restart. %s.",
		report.Plural(w.Queue.Scheduled, "scheduled message"), version, remedy)
}
