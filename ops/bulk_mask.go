package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/report"
	"fletch/selector"
)

// withholding is what masking keeps a bulk action away from, in a queue that no rule binds whole.
type withholding struct {
	// unread is the rules whose fields the selector reads, and kept those from under which nothing may be taken.
	unread, kept mask.Rules
	// masked selects the messages of both, and is empty if there is no such rule.
	masked selector.Selector
}

func withhold(view mask.View, q broker.QueueRef, match selector.Selector, takesOut bool) (h withholding, refusal *report.Error) {
	reads, bound := mask.ReadsOf(match), view.Following(q).Bound
	if h.unread = bound.Hiding(reads); takesOut {
		h.kept, refusal = bound, staysCovered(view.Queue(q).Bound)
	}
	if refusal == nil {
		refusal = view.CheckReads(q, reads)
	}
	h.masked = view.Masked(q, h.rules())
	return h, refusal
}

func (h withholding) rules() mask.Rules { return h.unread.With(h.kept) }

// foretellMasking gives an allowed ability's notices of what masking may still do to the action.
func foretellMasking(view mask.View, q broker.QueueRef, kind bulk.Kind, match selector.Selector) []report.Notice {
	if bound := view.Queue(q).Bound; kind == bulk.ChangePriority && len(bound) > 0 {
		return []report.Notice{report.Infof("REQUEUE_MASKED", "With `requeue` it is refused, as that would take messages out from under %s.", ruleList(bound))}
	}
	if h, _ := withhold(view, q, match, bulkStarts[kind].takesOut); !h.masked.IsEmpty() {
		return []report.Notice{report.Infof("MAY_WITHHOLD", "Any message whose origin is covered by %s is left out. The dry run says how many.", ruleList(h.rules()))}
	}
	return nil
}

// checkMasking refuses what a rule forbids in the whole queue, or else says what must be left out.
func (w *write) checkMasking(q broker.QueueRef, match selector.Selector, requeue bool) (withholding, error) {
	h, refusal := withhold(w.view, q, match, w.action.takesOut || requeue)
	if w.involve(w.view.Queue(q).All().Names()...); refusal != nil {
		return h, refusal
	}
	return h, nil
}

// recheckMasking stops an action that would now have to leave out more than it does.
func (w *write) recheckMasking(a *bulk.Action, match selector.Selector) error {
	h, err := w.checkMasking(a.Source, match, a.Plan.Requeue != "")
	if err == nil && !h.masked.IsEmpty() && h.masked.Filter() != a.Plan.Withholds {
		return report.Errorf(report.Masked, "Masking has changed since it was checked, and it must now leave out what is covered by %s. Resume it, or start it again.", ruleList(h.rules()))
	}
	return err
}

// applyMasking narrows the planner's match to what the caller may act on, and counts the rest.
func (p *bulkPlanner) applyMasking(ctx context.Context) error {
	q := p.queue.QueueRef
	h, err := p.checkMasking(q, p.asked, p.requeue)
	if err != nil {
		return err
	}
	if p.covering = p.view.Queue(q).Lifted; p.a.Kind != bulk.Retry {
		p.covering = p.covering.With(p.view.Following(q).Lifted) // a retry takes those back under their rule
	}
	if h.masked.IsEmpty() || h.masked.Filter() == p.a.Plan.Withholds {
		return nil
	}
	// What an earlier plan left out stays out: it was not confirmed.
	p.match = mask.LeaveOut(h.masked, p.match)
	p.a.Plan.Filter, p.a.Plan.Withholds = p.match.Filter(), h.masked.Filter()

	// Where the selector reads a hidden field, the count must not depend on it.
	unread := p.view.Masked(q, h.unread)
	withheld := selector.And(mask.LeaveOut(unread, p.asked), selector.Fails(p.match))
	if !unread.IsEmpty() {
		withheld = selector.Or(unread, withheld)
	}
	count, err := newReading(p.reader, p.queue, withheld, p.address.Paging).count(ctx)
	if err != nil {
		return err
	}
	if p.queue.Scheduled > 0 && (p.reachesScheduled() || p.a.Kind == bulk.DeliverNow) {
		count.Exact = false // the broker cannot count those
	}
	if p.a.Withheld, p.withholding = &count, h; count.Value > 0 {
		if p.withheldBy, err = p.rulesOver(ctx, withheld, h.rules()); err != nil {
			return err
		}
		p.involve(p.withheldBy.Names()...)
		p.notify(report.Warnf("WITHHELD", "This leaves out %s, masked for you by %s.", report.Plural(count.Value, "message"), ruleList(p.withheldBy)))
	}
	if len(h.unread) > 0 {
		p.notify(leftOutNotice(h.unread))
	}
	if p.asked.IsEmpty() && count.Value == 0 && p.a.Kind == bulk.Retry && !p.a.Paced && p.version.Before(broker.SinceFilteredRetry) {
		// This broker retries only everything. What it dead-letters meanwhile goes back under its rule.
		p.match, p.a.Plan.Filter = p.asked, ""
	}
	return nil
}

// rulesOver finds which of these rules bind the caller on some match. There is known to be one.
func (p *bulkPlanner) rulesOver(ctx context.Context, match selector.Selector, rules mask.Rules) (found mask.Rules, _ error) {
	q := p.queue.QueueRef
	for rest := rules; len(rules) > 1 && len(rest) > 0; {
		head, err := p.reader.Browse(ctx, q, selector.And(match, p.view.Masked(q, rest)), 1, 1)
		if err != nil {
			return nil, err
		} else if len(head) == 0 {
			break
		}
		bound := p.view.Message(q, head[0]).Bound
		more := rest.Where(func(r *mask.Rule) bool { return slices.Contains(bound, r) })
		if len(more) == 0 {
			return rules, nil
		}
		found, rest = found.With(more), rest.Where(func(r *mask.Rule) bool { return !slices.Contains(more, r) })
	}
	if len(found) == 0 {
		return rules, nil
	}
	return found, nil
}

// checkWithheld refuses an action from which masking has taken everything, and
// a requeue from which it has taken anything.
func (p *bulkPlanner) checkWithheld() error {
	nothingLeft := p.a.Matches.Exact && p.a.Matches.Value == 0 && p.a.Kind != bulk.DeliverNow
	switch {
	case len(p.withheldBy) == 0:
	case p.requeue, nothingLeft && len(p.withholding.unread) == 0:
		return staysCovered(p.withheldBy)
	case nothingLeft:
		return p.withheldBy.Refusal("masks some of these messages for you, which are left out, and none of the others matches", "Select by something else, or ask")
	}
	return nil
}

// countMasked tells the dry run of a delete how much of it the caller cannot see whole.
func (p *bulkPlanner) countMasked(ctx context.Context) (err error) {
	q, masked := p.queue.QueueRef, *p.a.Matches
	bound := p.view.Queue(q).Bound
	if len(bound) == 0 {
		if bound = p.view.Following(q).Bound; len(bound) == 0 {
			return nil
		}
		masked, err = newReading(p.reader, p.queue, selector.And(p.match, p.view.Masked(q, bound)), p.address.Paging).count(ctx)
		if err == nil && masked.Value > 0 {
			bound, err = p.rulesOver(ctx, p.match, bound)
		}
	}
	if err == nil && masked.Value > 0 {
		many := report.Plural(masked.Value, "message")
		if !masked.Exact {
			many = "at least " + many
		}
		p.notify(report.Warnf("DELETES_MASKED", "The matches include %s that you cannot fully see, masked by %s.", many, ruleList(bound)))
	}
	return err
}

// recordSelector adds to the trail a selector on what the caller sees only
// unmasked. The count of its matches is such a read, also in a dry run.
func (s *Service) recordSelector(ctx context.Context, w *write, match selector.Selector) error {
	look, err := s.sightOf(w.caller, w.site, w.queue.QueueRef, false)
	if err != nil {
		return err
	}
	if _, err := look.selecting(ctx, match); err != nil {
		return err
	}
	look.detail["for"] = w.action.name
	w.involve(look.lifted.Names()...)
	return look.record(ctx)
}
