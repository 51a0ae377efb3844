package plan

import (
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/report"
)

// largeAction is the number of messages from which one call holds the lock for a second or more.
const largeAction = 10_000

// describeScope tells a confirmation which messages the action is for.
func (p *planner) describeScope() {
	if p.asked.IsEmpty() {
		p.Notify(report.Warnf("SCOPE", "This is for the entire queue %q.", p.Queue.Name))
	} else {
		p.Notify(report.Infof("SCOPE", "This is for every message in the queue %q that matches the selector: %s", p.Queue.Name, p.Masks.Rules.Blank(p.asked.Filter())))
	}
	p.Notify(p.asked.Notices()...)
	p.Notify(broker.AMQPNameNotices(p.asked.Names())...)
	p.Notify(report.Warnf("COUNT_IS_SNAPSHOT", "The number of matches is only a snapshot: messages come and go until the action runs. Those in flight to a consumer are never touched."))
	if p.Queue.Scheduled == 0 {
		return
	}
	scheduled := report.Plural(p.Queue.Scheduled, "scheduled message")
	switch {
	case p.a.Plan.LeavesScheduled && !p.a.Plan.ScheduledLast:
		p.Notify(bulk.ScheduledStay(p.Queue.Scheduled))
	case p.kind.scheduled == alsoScheduled:
		p.Notify(report.Warnf("SCHEDULED_INCLUDED", "The queue also holds %s, which the count leaves out. Those that match are hit too.", scheduled))
	case p.kind.scheduled == onlyWaiting:
		p.Notify(report.Infof("SCHEDULED_NOT_SHOWN", "The queue also holds %s, which this does not reach.", scheduled))
	}
}

func (p *planner) describeHold() {
	if p.a.HoldDeliveries {
		p.Notify(report.Infof("HOLDS_DELIVERIES",
			"The queue delivers nothing while this works, and does again once it pauses or ends, unless it is paused already. Consumers keep what they have."))
		p.WarnOfPausingLink()
	}
}

// describeLockHold tells of the risk of one long call.
func (p *planner) describeLockHold(paceHelps bool) {
	work := p.Queue.Waiting()
	if p.a.Limit != nil && p.match.IsEmpty() {
		work = min(work, *p.a.Limit)
	}
	if work < largeAction || p.kind.scheduled == onlyScheduled {
		return
	}
	remedy := "Give `pace` to do it in batches, with exact progress and a way to stop."
	if !paceHelps {
		remedy = "Choose a quiet moment."
	}
	p.Notify(report.Warnf("HOLDS_LOCK",
		"The broker goes through %s in one call, which cannot be stopped. It holds its management lock meanwhile, so nobody can browse, count or act on any of its queues. %s", report.Plural(work, "message"), remedy))
}

func (p *planner) describePace() {
	if p.Queue.Consumers > 0 && !p.a.HoldDeliveries {
		p.Notify(report.Warnf("SOURCE_HAS_CONSUMERS",
			"The queue has %s, so unless it is paused each batch is read first, which is slow, and the action may end short. `holdDeliveries: true` avoids that.",
			report.Plural(p.Queue.Consumers, "consumer")))
	}
	if passed := p.passedOver(); passed >= largeAction {
		hold := max(250*time.Millisecond, p.scan*5/4)
		p.Notify(report.Warnf("BATCHES_RESCAN",
			"Each batch reads again the messages that earlier ones passed over, up to %d. Batches grow to make up for it, and the last may hold the broker's management lock for about %s.", passed, hold.Round(50*time.Millisecond)))
	}
}
