package ops

import (
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/report"
)

// largeAction is the number of messages from which one call holds the lock for a second or more.
const largeAction = 10_000

// describeScope gives the notices that a confirmation shows for every kind of action.
func (p *bulkPlanner) describeScope() {
	if p.asked.IsEmpty() {
		p.notify(report.Warnf("SCOPE", "This is for the entire queue %q.", p.queue.Name))
	} else {
		p.notify(report.Infof("SCOPE", "This is for every message in the queue %q that matches the selector: %s", p.queue.Name, p.view.Rules.Blank(p.asked.Filter())))
	}
	p.notify(p.asked.Notices()...)
	p.notify(broker.AMQPNameNotices(p.asked.Names())...)
	p.notify(report.Warnf("COUNT_IS_SNAPSHOT", "The number of matches is only a snapshot: messages come and go until the action runs. Those in flight to a consumer are never touched."))

	switch n := p.queue.Scheduled; {
	case n > 0 && p.reachesScheduled():
		p.notify(report.Warnf("SCHEDULED_INCLUDED", "The queue also holds %s, which the count leaves out. Those that match are hit too.", report.Plural(n, "scheduled message")))
	case n > 0 && p.a.Kind != bulk.DeliverNow:
		p.notify(report.Infof("SCHEDULED_NOT_SHOWN", "The queue also holds %s, which this does not reach.", report.Plural(n, "scheduled message")))
	}
	if p.a.Paced {
		p.describePace()
		return
	}

	if p.a.Plan.RereadsPages && p.a.Kind.CanBePaced() {
		p.notify(report.Warnf("MAY_DUPLICATE",
			"The queue is paging, and after one call through its page files Artemis %s can deliver some of those messages again, up to a page file's worth. Give `pace`, which guards against that.", p.version))
	}
	work := p.queue.Waiting()
	if p.a.Limit != nil && p.match.IsEmpty() {
		work = min(work, *p.a.Limit)
	}
	if work >= largeAction && p.a.Kind != bulk.DeliverNow {
		remedy := "Give `pace` to do it in batches, with exact progress and a way to stop."
		if !p.a.Kind.CanBePaced() {
			remedy = "It cannot be given `pace`, as a move can, so choose a quiet moment."
		}
		p.notify(report.Warnf("HOLDS_LOCK",
			"The broker goes through %s in one call, which cannot be stopped. It holds its management lock meanwhile, so nobody can browse, count or act on any of its queues. %s", report.Plural(work, "message"), remedy))
	}
}

func (p *bulkPlanner) describePace() {
	if p.queue.Consumers > 0 {
		p.notify(report.Warnf("SOURCE_HAS_CONSUMERS",
			"The queue has %s. If a failed delivery is scheduled for later just as a batch is sent, the broker can drop that message until its next restart. Stop the consumers, or pause the queue, first.",
			report.Plural(p.queue.Consumers, "consumer")))
	}
	if passed := p.passedOver(); passed >= largeAction {
		// A batch is grown to work half as long again as it rescans.
		hold := max(250*time.Millisecond, p.scan*5/2*time.Duration(passed)/time.Duration(max(passed, p.queue.Waiting())))
		p.notify(report.Warnf("BATCHES_RESCAN",
			"Each batch reads again the messages that earlier ones passed over, up to %d. Batches grow to make up for it, and the last may hold the broker's management lock for about %s.", passed, hold.Round(50*time.Millisecond)))
	}
}
