package plan

import (
	"context"
	"slices"

	"fletch/bulk"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/report"
	"fletch/selector"
)

// withholding is what masking keeps a bulk action away from, in a queue that no rule binds whole.
type withholding struct {
	// unread is the rules whose fields the selector reads, and kept those from under which nothing may be taken.
	unread, kept mask.Rules
	// masked selects the messages of both, and is empty if there is no such rule.
	masked selector.Selector
	// steady is the text by which a later plan tells whether masked has changed.
	steady string
}

func (h withholding) rules() mask.Rules { return h.unread.With(h.kept) }

// checkMasking refuses what a rule forbids in the whole queue, or else says what must be left out.
func checkMasking(w *gate.Write, match selector.Selector, requeue bool) (withholding, error) {
	q, reads := w.Source(), mask.ReadsOf(match)
	whole, byOrigin := w.Masks.Queue(q), w.Masks.Following(q).Bound
	w.Involve(whole.All().Names()...)
	h := withholding{unread: byOrigin.Hiding(reads)}
	if w.Action.TakesOut || requeue {
		if err := w.CheckStaysCovered(whole.Bound); err != nil {
			return h, err
		}
		h.kept = byOrigin
	} else if w.Action.SetsAside && w.Masks.MayHoldOthers(q) {
		h.kept = byOrigin // a restore would not give them back their own address
	}
	if refusal := w.Masks.CheckReads(q, reads); refusal != nil {
		return h, refusal
	}
	h.masked = w.Masks.Masked(q, h.rules())
	h.steady = w.Masks.Steady().Masked(q, h.rules()).Filter()
	return h, nil
}

// recheckMasking has an action planned again if it may now have to leave out more than it does.
func recheckMasking(ctx context.Context, w *gate.Write, a *bulk.Action, match selector.Selector) error {
	if err := w.FollowStrays(ctx); err != nil {
		return err
	}
	h, err := checkMasking(w, match, a.Plan.Requeue != "")
	if err == nil && !h.masked.IsEmpty() && h.steady != a.Plan.Withholds {
		return bulk.ErrMaskingChanged
	}
	return err
}

// applyMasking narrows the planner's match to what the caller may act on, and counts the rest.
func (p *planner) applyMasking(ctx context.Context) error {
	h, err := p.readMasking(ctx)
	if err != nil || h.masked.IsEmpty() || h.steady == p.a.Plan.Withholds {
		return err
	}
	// What an earlier plan left out stays out: it was not confirmed.
	before := p.match
	p.withholding, p.match = h, mask.LeaveOut(h.masked, p.match)
	p.a.Plan.Filter, p.a.Plan.Withholds = p.match.Filter(), h.steady
	if err := p.checkNoMoreWithheld(ctx, before); err != nil {
		return err
	}
	if err := p.countWithheld(ctx); err != nil {
		return err
	}
	if len(h.unread) > 0 {
		p.Notify(gate.LeftOutNotice(h.unread))
	}
	if p.asked.IsEmpty() && p.a.Withheld.Value == 0 && p.kind.form(p.a.Paced, p.match, p.version) != nil {
		// This broker retries only everything. What it dead-letters meanwhile goes back under its rule.
		p.match, p.a.Plan.Filter = p.asked, ""
	}
	return nil
}

func (p *planner) readMasking(ctx context.Context) (withholding, error) {
	if err := p.FollowStrays(ctx); err != nil {
		return withholding{}, err
	}
	q := p.Queue.QueueRef
	p.Covering = p.Masks.Queue(q).Lifted
	if !p.kind.returnsHome {
		p.Covering = p.Covering.With(p.Masks.Following(q).Lifted)
	}
	return checkMasking(p.Write, p.asked, p.requeue)
}

// withheldOf selects what masking takes from a wider match. Where that reads a hidden field, the result must not depend on it.
func (p *planner) withheldOf(wider selector.Selector) selector.Selector {
	unread := p.Masks.Masked(p.Queue.QueueRef, p.withholding.unread)
	withheld := selector.And(mask.LeaveOut(unread, wider), selector.Fails(p.match))
	if unread.IsEmpty() {
		return withheld
	}
	return selector.Or(unread, withheld)
}

// checkNoMoreWithheld stops an action under way from which a change of the rules takes any message.
func (p *planner) checkNoMoreWithheld(ctx context.Context, before selector.Selector) error {
	if !p.underWay {
		return nil
	}
	first, err := p.Reader.Browse(ctx, p.Queue.QueueRef, p.withheldOf(before), 1, 1)
	if err != nil || len(first) == 0 || p.earlier.Fence.IsAfter(first[0]) {
		return err
	}
	return report.Errorf(report.Masked,
		"Masking has changed since it was checked, and it must now leave out what is covered by %s. Resume it to go on without that.", p.withholding.rules().Describe())
}

func (p *planner) countWithheld(ctx context.Context) error {
	withheld := p.withheldOf(p.asked)
	count, err := p.count(ctx, withheld)
	if err != nil {
		return err
	}
	if p.scheduledHit() > 0 {
		count.Exact = false // the broker cannot count those
	}
	p.a.Withheld = &count
	if count.Value == 0 {
		return nil
	}
	if p.withheldBy, err = p.rulesOver(ctx, withheld, p.withholding.rules()); err != nil {
		return err
	}
	p.Involve(p.withheldBy.Names()...)
	p.Notify(report.Warnf("WITHHELD", "This leaves out %s, masked for you by %s.", report.Plural(count.Value, "message"), p.withheldBy.Describe()))
	return nil
}

// rulesOver finds which of these rules bind the caller on some match. There is known to be one.
func (p *planner) rulesOver(ctx context.Context, match selector.Selector, rules mask.Rules) (found mask.Rules, _ error) {
	q := p.Queue.QueueRef
	for rest := rules; len(rules) > 1 && len(rest) > 0; {
		head, err := p.Reader.Browse(ctx, q, selector.And(match, p.Masks.Masked(q, rest)), 1, 1)
		if err != nil {
			return nil, err
		}
		if len(head) == 0 {
			break
		}
		bound := p.Masks.Message(q, head[0]).Bound
		more := rest.Where(func(r *mask.Rule) bool { return slices.Contains(bound, r) })
		if len(more) == 0 {
			return rules, nil
		}
		found = found.With(more)
		rest = rest.Where(func(r *mask.Rule) bool { return !slices.Contains(more, r) })
	}
	if len(found) == 0 {
		return rules, nil
	}
	return found, nil
}

// checkWithheld refuses an action from which masking has taken everything, and
// a requeue from which it has taken anything.
func (p *planner) checkWithheld() error {
	nothingLeft := p.a.Matches.Exact && p.a.Matches.Value == 0 && p.kind.scheduled != onlyScheduled
	switch {
	case len(p.withheldBy) == 0:
	case p.requeue, nothingLeft && len(p.withholding.unread) == 0:
		return p.CheckStaysCovered(p.withheldBy)
	case nothingLeft:
		return p.withheldBy.Refusal("masks some of these messages for you, which are left out, and none of the others matches", "Select by something else, or ask")
	}
	return nil
}
