package plan

import (
	"context"
	"math"
	"slices"
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/report"
	"fletch/selector"
)

// planner makes the gate's checks of a bulk action that ask the broker, at its
// start and at each resume. It fills in the action's Matches and Plan.
type planner struct {
	*gate.Write
	kind *Kind
	a    *bulk.Action
	// match is asked, less what masking withholds.
	asked, match selector.Selector
	requeue      bool
	expectAtMost *int64
	// picks has the timestamp, or zero, of each picked message by its id, and picked those of them that it will act on.
	picks  map[int64]time.Time
	picked []broker.Message
	// underWay is set for a paced action that is planned again while it runs, with nobody to confirm it.
	underWay bool

	// scheduled is the source's scheduled messages, if a call must leave them out.
	scheduled bulk.Scheduled
	// oneGoRefusal is why it cannot be done in one call, as it was asked. It is the answer unless batches do the same.
	oneGoRefusal error
	// bent is set if one call would send messages by a way that moves do not take.
	bent bool

	withholding withholding
	// withheldBy is the rules under which some messages really are left out.
	withheldBy mask.Rules
	// withholds is the Withholds of the plan that this one replaces.
	withholds string
	// earlier is that plan itself, and nil at the start.
	earlier *bulk.Plan

	version broker.Version
	// address is that of the source.
	address broker.Address
	// scan is how long the broker took to count the matches.
	scan time.Duration

	// target is that of a move, a restore or a transfer, and far the checks of a transfer's other broker.
	target broker.QueueConfig
	far    *gate.Write
	// bin is the one that it empties.
	bin *bulk.Bin
	// homes is where a retry goes. With maySample it may take them from the
	// head of a deep queue, beside those of the earlier plan.
	homes     []route.Home
	maySample bool
}

func (p *planner) run(ctx context.Context) error {
	if p.kind.bin == emptiesBin {
		return p.planBin(ctx)
	}
	if err := p.check(ctx); err != nil || !p.a.Paced || p.DryRun || p.picks != nil {
		return err
	}
	return p.setFence(ctx)
}

func (p *planner) check(ctx context.Context) (err error) {
	p.version = p.Broker.Version()
	if refusal := p.kind.form(p.a.Paced, p.asked, p.version); refusal != nil && p.picks == nil {
		return refusal
	}
	if p.address, err = p.View().Address(ctx, p.Queue.Address); err != nil {
		return err
	}
	p.a.Plan = p.newPlan()
	if p.a.Plan.RereadsPages && p.a.Limit != nil {
		p.a.Paced = true // only batches can take the first so many, and each once
	}
	if p.kind.begin != nil {
		if err := p.kind.begin(p, ctx); err != nil {
			return err
		}
	}
	p.describeHold()
	// What follows is a handful of scans, whatever the request.
	if ctx, err = broker.AsOneCall(ctx); err != nil {
		return err
	}
	if p.picks != nil {
		return p.planPicks(ctx)
	}
	if err := p.checkSource(ctx); err != nil {
		return err
	}
	if err := p.applyMasking(ctx); err != nil {
		return err
	}
	if p.kind.shortcut != nil && p.kind.shortcut(p, ctx) {
		return nil
	}
	if err := p.countMatches(ctx); err != nil {
		return err
	}
	return p.planCounted(ctx)
}

func (p *planner) newPlan() *bulk.Plan {
	plan := &bulk.Plan{
		Filter: p.match.Filter(), Asked: p.asked.Filter(), Withholds: p.withholds, ExpectAtMost: p.expectAtMost,
		Paging:            p.address.Paging,
		LoadsWhatItPasses: p.address.LoadsWhatItPasses(p.version),
		RereadsPages:      p.address.Paging && !p.version.Before(broker.SinceDeepActions),
		WouldRereadPages:  p.kind.canBePaced && !p.version.Before(broker.SinceDeepActions),
		Redelivers:        p.address.RedeliveryDelay > 0,
		Progress:          bulk.Progress{Incarnation: p.Queue.Incarnation, Most: p.Queue.Waiting(), Added: p.Queue.Added},
	}
	if p.expectAtMost != nil {
		plan.Most = min(plan.Most, *p.expectAtMost)
	}
	return plan
}

func (p *planner) countMatches(ctx context.Context) error {
	started := time.Now()
	defer func() { p.scan = time.Since(started) }()
	if p.kind.count != nil {
		return p.kind.count(p, ctx)
	}
	return p.countWaiting(ctx)
}

func (p *planner) countWaiting(ctx context.Context) error {
	if withheld := p.a.Withheld; p.asked.IsEmpty() && !p.withholding.masked.IsEmpty() && withheld.Exact {
		p.a.Matches = &report.Count{Value: max(0, p.Queue.Waiting()-withheld.Value), Exact: true}
		return nil
	}
	count, err := p.count(ctx, p.match)
	if err == nil {
		p.a.Matches = &count
	}
	return err
}

func (p *planner) count(ctx context.Context, match selector.Selector) (report.Count, error) {
	return p.Reader.CountWaiting(ctx, p.Queue, match, p.address.Paging)
}

func (p *planner) planCounted(ctx context.Context) error {
	if err := p.checkWithheld(); err != nil {
		return err
	}
	if refusal := p.kind.form(p.a.Paced, p.match, p.version); refusal != nil {
		return report.Errorf(refusal.Code, "Leaving masked messages out takes a selector. %s", refusal.Message)
	}
	if p.a.Paced {
		return p.planPaced(ctx)
	}
	return p.planOneGo(ctx)
}

// planAsItIs makes the checks that follow the count, for the form that the action now has.
func (p *planner) planAsItIs(ctx context.Context) error {
	if err := p.checkExpected(ctx); err != nil {
		return err
	}
	if err := p.unlessBatchesMay(p.checkHeap(ctx)); err != nil {
		return err
	}
	p.describeScope()
	return p.kind.plan(p, ctx)
}

// scheduledHit is the most scheduled messages that the action can reach, beside its matches.
func (p *planner) scheduledHit() int64 {
	if plan := p.a.Plan; p.kind.scheduled == onlyWaiting || p.picks != nil || plan.LeavesScheduled && !plan.ScheduledLast {
		return 0
	}
	return p.Queue.Scheduled
}

// checkExpected holds expectAtMost to a true count. Scheduled messages that the
// action may hit count as matches, since the broker cannot say which do.
func (p *planner) checkExpected(ctx context.Context) (err error) {
	if p.expectAtMost == nil {
		return nil
	}
	waiting := *p.a.Matches
	if p.kind.scheduled == onlyScheduled && p.picks == nil {
		waiting = report.Count{Exact: true}
	}
	room := min(*p.expectAtMost, math.MaxInt32) - p.scheduledHit()
	tooMany := waiting.Value > room
	if !tooMany && !waiting.Exact {
		tooMany, err = p.Reader.AtLeast(ctx, p.Queue.QueueRef, p.match, room+1)
	}
	switch {
	case !tooMany:
		return err
	case p.scheduledHit() > 0:
		return report.Errorf(report.TooManyMatches, "With the %s that may match too, this could hit more than the %d that you expect at most. Look at the dry run, then raise `expectAtMost`.",
			report.Plural(p.scheduledHit(), "scheduled message"), *p.expectAtMost).On("expectAtMost")
	}
	return report.Errorf(report.TooManyMatches, "At least %d match, and you expect at most %d. Narrow the selector, or raise `expectAtMost`.",
		max(waiting.Value, room+1), *p.expectAtMost).On("expectAtMost")
}

// setFence marks which messages a paced action is for. One that has begun keeps its fence.
func (p *planner) setFence(ctx context.Context) (err error) {
	if p.earlier != nil && p.earlier.Fence != nil {
		return nil
	}
	if ctx, err = broker.AsOneCall(ctx); err != nil {
		return err
	}
	if p.a.Plan.Fence, err = bulk.NewFence(ctx, p.Reader, p.Queue, p.address, p.match, p.a.Done.Value); err != nil || p.earlier == nil {
		return err
	}
	return p.a.Plan.Fence.Inherit(p.earlier, p.Queue, p.a.Done.Value)
}

// follow checks a way that the matches take, and notes in the plan where they can arrive.
func (p *planner) follow(ctx context.Context, cargo route.Cargo, way route.Way) (route.Route, error) {
	found, err := p.CheckRoute(ctx, cargo, way)
	if err == nil && !p.a.Paced && !p.bent {
		p.bent, err = found.IsBent(ctx, p.View())
	}
	p.a.Plan.Bounded = p.a.Plan.Bounded || found.Bounded
	p.a.Plan.Routed = p.a.Plan.Routed || len(found.Addresses) > 0
	p.a.Plan.Expected = append(p.a.Plan.Expected, gate.Expected(found)...)
	return found, err
}

// cargo is the matches, for a route. They were sent to the given address.
func (p *planner) cargo(ctx context.Context, sentTo string) route.Cargo {
	cargo := route.Cargo{
		From: p.Queue.QueueRef, Address: sentTo,
		Count: p.a.Matches.Value, BytesEach: p.Queue.BytesEach(), Durable: p.Queue.Durable,
	}
	if !p.a.Matches.Exact {
		cargo.Count = p.Queue.Waiting()
	}
	if p.scheduledHit() > 0 || slices.ContainsFunc(p.picked, isScheduled) {
		cargo.Count += p.scheduledHit() // and no call tests a condition on those
	} else {
		cargo.Some = func(condition selector.Selector) (bool, error) { return p.anyMatch(ctx, condition) }
	}
	if p.a.Limit != nil {
		cargo.Count = min(cargo.Count, *p.a.Limit-p.a.Done.Value)
	}
	return cargo
}

// anyMatch reports whether any waiting match meets a condition too.
func (p *planner) anyMatch(ctx context.Context, condition selector.Selector) (bool, error) {
	return p.Reader.AtLeast(ctx, p.Queue.QueueRef, selector.And(p.match, condition), 1)
}
