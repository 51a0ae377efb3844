package bulk

import (
	"context"
	"errors"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

// A retry whose plan is Sampled has made no pass over its queue, and finds its origins as it goes.

// errNewOrigin is for a message at the head of the queue that a Sampled plan has no target for.
var errNewOrigin = errors.New("the plan lacks an origin")

// retryable narrows a retry's match to the messages that have a queue to go back to.
func (r *pacedRun) retryable(match selector.Selector) selector.Selector {
	if plan := r.action.Plan; plan.ByOrigin {
		return selector.And(match, selector.In(broker.OriginalQueueProperty, plan.TargetNames()...))
	}
	return match
}

// reachable narrows a match to the messages that a batch can take.
func (r *pacedRun) reachable(match selector.Selector) selector.Selector {
	return r.unscheduled(r.retryable(match))
}

// browse reads the first n matches. What a Sampled plan's batches have passed over is at the head, and must be seen.
func (r *pacedRun) browse(ctx context.Context, match selector.Selector, n int64) ([]broker.Message, error) {
	if !r.action.Plan.Sampled {
		match = r.retryable(match)
	}
	head, err := r.conn.Reader.Browse(ctx, r.action.Source, r.unscheduled(match), 1, int(n))
	return head, broker.NotSent(err)
}

func (r *pacedRun) checkPlanned(head []broker.Message) error {
	targets := r.action.Plan.TargetNames()
	unplanned := func(m broker.Message) bool { return !slices.Contains(targets, broker.OriginQueue(m)) }
	if r.action.Plan.Sampled && slices.ContainsFunc(head, unplanned) {
		return errNewOrigin
	}
	return nil
}
