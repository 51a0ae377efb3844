package bulk

import (
	"context"
	"errors"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// A retry whose plan is Sampled has made no pass over its queue. This file makes
// up for that as it goes: for the origins, and for the RetryMark.

// errNewOrigin is for a message at the head of the queue that a Sampled plan has no target for.
var errNewOrigin = errors.New("the plan lacks an origin")

// head reads the first n matches.
func (r *pacedRun) head(ctx context.Context, match selector.Selector, n int64) ([]broker.Message, error) {
	plan := r.action.Plan
	if plan.Sampled {
		// What the batches have passed over is at the head, and must be seen.
		if match = r.filter; plan.RetryMark > 0 {
			match = broker.FailedBefore(plan.RetryMark)
		}
	}
	head, err := r.conn.Reader.Browse(ctx, r.action.Source, match, 1, int(n))
	unplanned := func(m broker.Message) bool { return !slices.Contains(plan.TargetNames(), broker.OriginQueue(m)) }
	if plan.Sampled && slices.ContainsFunc(head, unplanned) {
		return nil, errNewOrigin
	}
	return head, broker.NotSent(err)
}

// replan takes the action through the whole gate again, which finds the origins that it lacks.
func (r *pacedRun) replan(ctx context.Context) error {
	if err := r.change(ctx, func(*Action) {}); err != nil {
		return err
	}
	renewed := *r.action
	if err := r.hooks.Replan(ctx, r.conn.Reader, &renewed); err != nil {
		return broker.NotSent(err)
	}
	if renewed.Plan.Filter != r.action.Plan.Filter {
		return report.Errorf(report.Masked, "Masking has changed since it was checked. Resume it, or start it again.")
	}
	r.pages, r.sent = pageGuard{}, map[string]int64{}
	return r.change(ctx, func(a *Action) { a.adopt(*renewed.Plan) })
}

// markIfDue sets the RetryMark just before a batch could reach what has arrived
// since the start. Until then that is deep in the page files, and the longer
// this waits the shorter is its scan to the last message that was there before.
func (r *pacedRun) markIfDue(ctx context.Context) error {
	plan := r.action.Plan
	if !plan.ByOrigin || plan.RetryMark > 0 {
		return nil
	}
	earlier := plan.Most - (*plan.Ceiling - r.remaining())
	if plan.Sampled && earlier-r.pacer.size() > broker.DeepPaging {
		return nil
	}
	mark, err := r.conn.Reader.RetryMarkSince(ctx, r.action.Source, earlier, plan.Added)
	if err != nil {
		return broker.NotSent(err)
	}
	r.pages.loaded = nil
	return r.change(ctx, func(a *Action) { a.Plan.RetryMark = max(1, mark) })
}
