package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/report"
	"fletch/selector"
)

const priorityHeader = "AMQPriority"

func (p *bulkPlanner) planMove(ctx context.Context, target broker.QueueConfig) error {
	p.a.Plan.Targets = []broker.QueueRef{target.QueueRef}
	p.notify(report.Warnf("ORIGIN_REPLACED",
		"Each message gets a new id and loses any time to live. Its origin becomes the queue %q, so a retry can no longer take it to an origin that it has now.", p.queue.Name))
	if target.Filter != "" {
		p.notify(targetFilterSkipped(target.Name))
	}
	return p.journey(ctx, p.queue.Address).toQueue(ctx, target)
}

// planSink follows the matches to the dead-letter or expiry address. Where they
// end up can depend on the address that each was sent to, so it goes by those.
func (p *bulkPlanner) planSink(ctx context.Context) error {
	addresses, err := p.sentTo(ctx)
	if err != nil {
		return err
	}
	var arrivals []arrival
	for _, address := range addresses {
		to := deadLetterSink(p.address)
		if p.a.Kind == bulk.Expire {
			if to, err = p.expirySink(ctx, p.address, address); err != nil {
				return err
			}
		}
		j := p.journey(ctx, address)
		if len(addresses) > 1 {
			j = j.narrowed(selector.Equals(broker.AddressHeader, address))
		}
		if err := j.toSink(ctx, to); err != nil {
			return err
		}
		arrivals = append(arrivals, *j.arrivals...)
	}
	if p.a.Kind == bulk.Expire && p.address.Paging {
		p.notify(report.Warnf("MAY_BE_PAGED", "The queue is paging, and the broker cannot expire messages that are in page files. Those are skipped."))
	}
	if p.a.Paced {
		return p.planPacedDeadLetter(ctx, arrivals)
	}
	for _, q := range arrivals {
		if q.Incarnation != 0 { // one that the broker has yet to make cannot be checked again
			p.a.Plan.Targets = append(p.a.Plan.Targets, q.QueueRef)
		}
	}
	return nil
}

// sentTo lists the addresses that the matches were sent to. That takes a scan,
// which a dead-letter address with no filter and no divert makes needless.
func (p *bulkPlanner) sentTo(ctx context.Context) ([]string, error) {
	if to := deadLetterSink(p.address); p.a.Kind == bulk.DeadLetter && to.autoQueue == "" {
		queues, err := p.reader.QueuesOn(ctx, to.address)
		if err != nil {
			return nil, err
		}
		diverts, err := p.reader.DivertsFrom(ctx, to.address)
		if err != nil || len(diverts) == 0 && !slices.ContainsFunc(queues, func(q broker.QueueConfig) bool { return q.Filter != "" }) {
			return []string{p.queue.Address}, err
		}
	}
	return p.reader.Distinct(ctx, p.queue.QueueRef, p.match, broker.AddressHeader, func(m broker.Message) string { return m.Address }, p.queue.Address)
}

// planPacedDeadLetter finds the one queue that the batches can be moved to.
func (p *bulkPlanner) planPacedDeadLetter(ctx context.Context, arrivals []arrival) error {
	for _, q := range arrivals {
		if slices.Contains(p.a.Plan.Targets, q.QueueRef) {
			continue
		}
		switch gets, err := p.journey(ctx, "").narrowed(q.of).any(); {
		case err != nil:
			return err
		case gets && q.Incarnation == 0:
			return report.Errorf(report.Unsupported, "The broker has yet to create the dead-letter queue, and a batch can only be moved to one that exists. Dead-letter one message first, with messageDeadLetter.")
		case gets:
			p.a.Plan.Targets = append(p.a.Plan.Targets, q.QueueRef)
		}
	}
	switch len(p.a.Plan.Targets) {
	case 0:
		return nil // nothing matches
	case 1:
		p.notify(report.Infof("PACED_AS_MOVE", "Each batch is moved straight to %s. The messages record their origin as dead letters do, but the broker counts them as acknowledged, not killed.", p.describe(p.a.Plan.Targets[0])))
		return nil
	}
	return report.Errorf(report.Unsupported, "The dead letters would go to several queues, and a batch can only be moved to one. Leave `pace` and `limit` out, or use bulkMove to one of them.")
}

func (p *bulkPlanner) planDelete(ctx context.Context) error {
	p.notify(report.Warnf("NO_COPY_KEPT", "The messages are deleted for good: no copy is kept in any dead-letter queue."))
	if p.DryRun {
		if err := p.countMasked(ctx); err != nil {
			return err
		}
	}
	if !p.a.Paced {
		return nil
	}
	p.a.Plan.Targets = []broker.QueueRef{broker.Discard}
	p.notify(report.Infof("PACED_AS_MOVE",
		"Each batch is moved to the disabled queue %q, which keeps nothing and which fletch creates if need be. The broker counts the messages as acknowledged, not killed.", broker.Discard.Name))
	discard, err := p.intake(ctx, broker.Discard.Name)
	if report.Is(err, report.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return checkDiscard(discard)
}

func checkDiscard(q broker.QueueConfig) error {
	if q.QueueRef != broker.Discard || q.Enabled || q.Depth > 0 {
		return report.Errorf(report.Conflict,
			"A paced delete needs the queue %q to be disabled and empty, and someone has changed it, so it would keep the messages. Delete that queue, or leave `pace` and `limit` out.", broker.Discard.Name)
	}
	return nil
}

func (p *bulkPlanner) planPriority(ctx context.Context) error {
	if p.queue.RoutingType == broker.Multicast && len(p.address.Queues) > 1 {
		p.notify(report.Infof("PRIORITY_IS_SHARED", "The address's other queues hold the same messages, so the new priority shows there too."))
	}
	if p.requeue {
		return p.planRequeue(ctx)
	}
	p.notify(report.Infof("PRIORITY_NOT_STORED", "Nothing is moved or removed. The broker changes the priority only in memory, so its next restart undoes this, unless you give `requeue: true`."))
	if !p.version.Before(broker.SinceRelabelling) {
		p.notify(report.Warnf("PRIORITY_ONLY_RELABELS", "Artemis %s changes the priority that a message shows, but not the order of delivery. Give `requeue: true` to change the order.", p.version))
	}
	if p.address.Paging {
		p.notify(report.Warnf("MAY_BE_PAGED", "The queue is paging, and the broker changes few or none of the messages that are in page files. Those are skipped."))
	}
	return nil
}

func (p *bulkPlanner) planRequeue(ctx context.Context) error {
	if p.address.Paging {
		return report.Errorf(report.Unsupported, "The queue is paging, so a requeued message would go behind all the others, whatever its priority. Use bulkMove to a queue of their own instead.")
	}
	// Afterwards a selector on the priority no longer finds its matches. They are
	// then those with the new priority that would match at any priority.
	var atAnyPriority []selector.Selector
	for priority := range int64(broker.Priorities) {
		atAnyPriority = append(atAnyPriority, p.match.Given(map[string]any{priorityHeader: priority}))
	}
	changed := broker.WithPriority(*p.a.Priority)
	if slices.Contains(p.match.Names(), priorityHeader) {
		changed = selector.And(changed, selector.Or(atAnyPriority...))
		if others, err := p.reader.AtLeast(ctx, p.queue.QueueRef, selector.And(changed, selector.Fails(p.match)), 1); err != nil {
			return err
		} else if others {
			return report.Errorf(report.Unsupported,
				"The selector tests the priority, and once that is changed its matches cannot be told from messages that have %d already. Let the selector include those, or select by something else.", *p.a.Priority)
		}
	} else {
		changed = selector.And(changed, p.match)
	}
	p.a.Plan.Requeue, p.a.Plan.Targets = changed.Filter(), []broker.QueueRef{p.queue.QueueRef}
	p.notify(report.Warnf("REQUEUE_COSTS",
		"Each match is put back in the queue, which changes the order and outlasts a restart. It gets a new id, loses any time to live, and counts as acknowledged and added again. Its origin becomes this queue, so it can no longer be retried to the one that it has now."))
	itself, err := p.intake(ctx, p.queue.Name)
	if err != nil {
		return err
	}
	return p.journey(ctx, p.queue.Address).toQueue(ctx, itself)
}
