package plan

import (
	"context"
	"fmt"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

var changePriority = Kind{
	Name:            bulk.ChangePriority,
	Action:          gate.Action{Name: "bulkChangePriority", Permission: policy.MessagesWrite},
	movesPageCursor: true,
	dropsScheduled:  func(version broker.Version) bool { return !version.Before(broker.SinceRelabelling) },
	foretell:        foretellRequeue, plan: (*planner).planPriority, call: callChangePriority, callByID: changePriorityByID,
}

func foretellRequeue(w *gate.Write) {
	if bound := w.Masks.Queue(w.Source()).Bound; len(bound) > 0 {
		w.Notify(report.Infof("REQUEUE_MASKED", "With `requeue` it is refused, as that would take messages out from under %s.", bound.Describe()))
	}
}

func (p *planner) planPriority(ctx context.Context) error {
	if p.Queue.RoutingType == broker.Multicast && len(p.address.Queues) > 1 {
		p.Notify(report.Infof("PRIORITY_IS_SHARED", "The address's other queues hold the same messages, so the new priority shows there too."))
	}
	if p.requeue {
		return p.planRequeue(ctx)
	}
	advice, err := p.adviseOnOrder(ctx)
	if err != nil {
		return err
	}
	p.Notify(report.Infof("PRIORITY_NOT_STORED", "Nothing is moved or removed. The broker changes the priority only in memory, so its next restart undoes this. %s", advice))
	if !p.version.Before(broker.SinceRelabelling) {
		p.Notify(report.Warnf("PRIORITY_ONLY_RELABELS", "Artemis %s changes the priority that a message shows, but not the order of delivery. %s", p.version, advice))
	}
	if p.address.Paging {
		p.Notify(report.Warnf("MAY_BE_PAGED", "The queue is paging, and the broker changes few or none of the messages that are in page files. Those are skipped."))
	}
	return nil
}

// adviseOnOrder names a way to change the order for good, if there is one that would be accepted.
func (p *planner) adviseOnOrder(ctx context.Context) (string, error) {
	q := p.Queue.QueueRef
	lasts, err := p.RemovalLasts(ctx)
	switch {
	case !lasts, q.IsLink(), len(p.Masks.Queue(q).Bound.With(p.Masks.Following(q).Bound)) > 0:
		return "No change of order that lasts is open to you in this queue.", err
	case p.address.Paging:
		return "To have them dealt with first, use bulkMove to a queue of their own.", nil
	}
	return "Give `requeue: true` for a change of order that lasts.", nil
}

func (p *planner) planRequeue(ctx context.Context) error {
	if p.address.Paging {
		return report.Errorf(report.Unsupported, "The queue is paging, so a requeued message would go behind all the others, whatever its priority. Use bulkMove to a queue of their own instead.")
	}
	changed, err := p.matchesOnceChanged(ctx)
	if err != nil {
		return err
	}
	p.a.Plan.Requeue, p.a.Plan.Targets = changed.Filter(), []broker.QueueRef{p.Queue.QueueRef}
	p.Notify(report.Warnf("REQUEUE_COSTS",
		"Each match is put back in the queue, which changes the order and outlasts a restart. It gets a new id, loses any time to live, and counts as acknowledged and added again. Its origin becomes this queue, so it can no longer be retried to the one that it has now."))
	itself, err := p.View().Queue(ctx, p.Queue.Name)
	if err != nil {
		return err
	}
	_, err = p.follow(ctx, p.cargo(ctx, p.Queue.Address), route.Move(itself))
	return err
}

// matchesOnceChanged selects the matches after their priority has been changed. A selector on the
// priority no longer finds them. They are then those with the new priority that would match at any priority.
func (p *planner) matchesOnceChanged(ctx context.Context) (selector.Selector, error) {
	changed := broker.WithPriority(*p.a.Priority)
	if !slices.Contains(p.match.Names(), broker.PriorityHeader) {
		return selector.And(changed, p.match), nil
	}
	var atAnyPriority []selector.Selector
	for priority := range int64(broker.Priorities) {
		atAnyPriority = append(atAnyPriority, p.match.Given(map[string]any{broker.PriorityHeader: priority}))
	}
	changed = selector.And(changed, selector.Or(atAnyPriority...))
	others, err := p.Reader.AtLeast(ctx, p.Queue.QueueRef, selector.And(changed, selector.Fails(p.match)), 1)
	if others {
		return changed, report.Errorf(report.Unsupported,
			"The selector tests the priority, and once that is changed its matches cannot be told from messages that have %d already. Let the selector include those, or select by something else.", *p.a.Priority)
	}
	return changed, err
}

func callChangePriority(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	call, cause := relabel, "either had that priority already or are in page files"
	if a.Plan.Requeue != "" {
		call, cause = requeue, "had left the queue or were with a consumer"
	}
	answer := exactly(call(ctx, w, a, s))
	if answer.Err != nil {
		return answer
	}
	answer.Skipped = max(0, a.Matches.Value-answer.Done.Value)
	if answer.Skipped > 0 {
		answer.Notices = []report.Notice{report.Infof("SKIPPED", "The broker left %s alone, which %s.", report.Plural(answer.Skipped, "message"), cause)}
	}
	return answer
}

func relabel(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) (int64, error) {
	return w.ChangePriorities(ctx, a.Source, s.selector(), *a.Priority)
}

func requeue(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) (moved int64, _ error) {
	count, err := w.Reorder(ctx, a.Source, func() (int64, error) { return relabel(ctx, w, a, s) })
	if err != nil || a.Matches.Value == 0 {
		return count, err
	}
	changed, err := selector.ParseStored(a.Plan.Requeue)
	if err == nil {
		moved, err = w.RequeueMessages(ctx, a.Source, selector.And(changed, s.only), max(a.Matches.Value, count))
	}
	return moved, midway(err)
}

func changePriorityByID(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
	change := func() error { return w.ChangePriority(ctx, a.Source, id, *a.Priority) }
	if a.Plan.Requeue == "" {
		return change()
	}
	if _, err := w.Reorder(ctx, a.Source, func() (int64, error) { return 1, change() }); err != nil {
		return err
	}
	return midway(w.RequeueMessage(ctx, a.Source, id))
}

// midway marks the failure of a requeue, which comes after the change of priority.
func midway(err error) error {
	if err == nil || report.Is(err, report.NoAnswer) {
		return err
	}
	return fmt.Errorf("%w: %w", broker.ErrFailed, err)
}
