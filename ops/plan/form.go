package plan

import (
	"context"
	"slices"

	"fletch/bulk"
	"fletch/report"
)

// An action that was asked for in one go is done in batches after all, where those are safer and give the same result.

func (p *planner) planPaced(ctx context.Context) error {
	if err := p.planAsItIs(ctx); err != nil {
		return err
	}
	if p.a.Plan.Rescans && p.a.Limit == nil && p.a.RateLimit == nil {
		p.a.Plan.Scan = p.scan
	}
	p.describePace()
	return nil
}

// unlessBatchesMay holds back a refusal of one call, if batches may yet stand in for it.
func (p *planner) unlessBatchesMay(err error) error {
	if p.a.Paced || !p.kind.canBePaced || !isObstacle(err) {
		return err
	}
	p.oneGoRefusal = err
	return nil
}

// isObstacle reports whether an error is about the form of an action, which another form may not meet.
func isObstacle(err error) bool {
	return report.Is(err, report.Unsupported) || report.Is(err, report.WouldLoseMessages) || report.Is(err, report.Conflict)
}

// draft is the state of the planning, to go back to.
type draft struct {
	plan    bulk.Plan
	notices []report.Notice
	paced   bool
}

func (p *planner) draft() draft { return draft{*p.a.Plan, slices.Clone(p.Notices), p.a.Paced} }

func (p *planner) restore(d draft) { *p.a.Plan, p.Notices, p.a.Paced = d.plan, d.notices, d.paced }

func (p *planner) planOneGo(ctx context.Context) error {
	blank := p.draft()
	if err := p.planAsItIs(ctx); err != nil {
		return err
	}
	oneGo := p.draft()
	hasWork := p.a.Matches.Value > 0 || !p.a.Matches.Exact
	risky := p.kind.canBePaced && hasWork && (oneGo.plan.RereadsPages || oneGo.plan.Bounded)
	if !risky && p.oneGoRefusal == nil {
		p.describeLockHold(p.kind.form(true, p.match, p.version) == nil)
		return nil
	}

	p.restore(blank)
	obstacle := p.standIn(ctx)
	if obstacle == nil {
		p.describeStandIn(oneGo.plan)
		return nil
	}
	if !isObstacle(obstacle) {
		return obstacle
	}
	if p.oneGoRefusal != nil {
		return p.oneGoRefusal
	}
	p.restore(oneGo)
	p.warnOfOneGo(obstacle)
	return nil
}

// standIn plans batches that do what one call would have done.
func (p *planner) standIn(ctx context.Context) error {
	if refusal := p.kind.form(true, p.match, p.version); refusal != nil {
		return refusal
	}
	reachedScheduled := p.scheduledHit() > 0
	p.a.Paced, p.a.Plan.ScheduledLast = true, reachedScheduled
	if err := p.checkSource(ctx); err != nil {
		if report.Is(p.oneGoRefusal, report.WouldLoseMessages) {
			p.oneGoRefusal = err // the scheduled messages need batches, so this is what must be mended
		}
		return err
	}
	switch {
	case p.bent:
		return report.Errorf(report.Unsupported,
			"They would go straight to one queue, past diverts, other subscribers and other nodes. Give `pace` if that will do.")
	case reachedScheduled && p.scheduled.Nameless:
		return report.Errorf(report.Unsupported, "They would leave the scheduled messages, which no selector names. Use bulkDeliverNow first.")
	}
	return p.planPaced(ctx)
}

func (p *planner) describeStandIn(oneGo bulk.Plan) {
	switch {
	case oneGo.RereadsPages:
		p.tell(report.Infof("IN_BATCHES", "The queue is paging, and one call through its page files could duplicate messages, so this goes in batches, to the same effect."))
	case p.oneGoRefusal != nil:
		p.tell(report.Infof("IN_BATCHES", "One call would not be safe for the messages that it leaves, so this goes in batches, to the same effect."))
	}
	if oneGo.Bounded {
		p.tell(report.Infof("TARGET_IS_BOUNDED",
			"The target can turn messages away, so this goes in batches that start with one message, and stops if the target's counters do not account for one."))
	}
}

func (p *planner) warnOfOneGo(obstacle error) {
	if p.a.Plan.RereadsPages {
		p.tell(bulk.MayDuplicate("Batches would guard against that, but cannot stand in for this call. " + report.Explain(obstacle)))
	}
	if p.a.Plan.Bounded {
		p.Notify(report.Warnf("TARGET_IS_BOUNDED",
			"The target can turn messages away, and this is done in one call, so a loss would show only afterwards. Batches would find it early, but cannot stand in for it. %s", report.Explain(obstacle)))
	}
	p.describeLockHold(false) // the warnings above have the way to batches, if there is one
}

// wayToOneGo is the remedy for what only batches cannot do.
func (p *planner) wayToOneGo() string {
	if p.picks != nil {
		return "Give a selector in place of `messages`"
	}
	return "Leave `pace` and `limit` out"
}

// tell gives a notice in the answer, and keeps it on the action.
func (p *planner) tell(notice report.Notice) {
	p.Notify(notice)
	p.a.Notify(notice)
}
