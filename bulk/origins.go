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

// shareOf selects the messages that go to a target, and tells whether one in hand does.
func (p *Plan) shareOf(target broker.QueueRef) (share selector.Selector, gets func(broker.Message) bool) {
	if p.Fills {
		from := p.part(target.Name).From
		return from.Selector(), func(m broker.Message) bool { return m.Provenance() == from }
	}
	if p.ByOrigin {
		share = selector.Equals(broker.OriginalQueueProperty, target.Name)
	}
	return share, func(m broker.Message) bool { return broker.OriginQueue(m) == target.Name }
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
	head, err := r.conn.Reader.Browse(ctx, r.action.From(), r.unscheduled(match), 1, int(n))
	return head, broker.NotSent(err)
}

func (r *pacedRun) checkPlanned(head []broker.Message) error {
	if r.action.Plan.Fills {
		return r.action.Plan.checkPartsFor(head)
	}
	targets := r.action.Plan.TargetNames()
	unplanned := func(m broker.Message) bool { return !slices.Contains(targets, broker.OriginQueue(m)) }
	if r.action.Plan.Sampled && slices.ContainsFunc(head, unplanned) {
		return errNewOrigin
	}
	return nil
}
