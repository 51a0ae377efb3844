package route

import (
	"context"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// WhyDrops says why a queue drops whatever is routed to it, or "" if it does not.
func WhyDrops(q broker.QueueConfig) string {
	switch {
	case !q.Enabled:
		return "is disabled, and drops what it is sent"
	case q.PurgeOnNoConsumers && q.Consumers == 0:
		return "has purge-on-no-consumers and no consumer, and so drops what it is sent"
	}
	return ""
}

// toQueue follows messages that are put straight into a queue.
func (b *branch) toQueue(ctx context.Context, q broker.QueueConfig) error {
	if b.plainlyEmpty() {
		return nil
	}
	if q.IsLink() {
		return b.lose(lost(IntoLink, "%s is its link to another broker", b.view.Describe(q.QueueRef)).worded(
			"This would put messages into %s, which is the broker's link to another. The link cannot deliver what the broker has not put there itself, and drops or dead-letters it. Send them to a queue of the address that they are for.", b.view.Describe(q.QueueRef)))
	}
	if broker.IsBin(q.Name) && !b.parks {
		return b.lose(lost(IntoBin, "%s is a bin's", b.view.Describe(q.QueueRef)).worded(
			"This would put messages into %s, which is a bin's, where they would pass for what was parked there. Choose another queue, or use bulkPark.", b.view.Describe(q.QueueRef)))
	}
	if why := WhyDrops(q); why != "" {
		return b.lose(lost(NoRecipient, "%s %s", b.view.Describe(q.QueueRef), why))
	}
	if q.PurgeOnNoConsumers || q.Replaces() {
		b.route.Bounded = true
	}
	overflows, err := b.addressOverflows(ctx, q)
	if err != nil {
		return err
	}
	overflows = append(b.ringOverflows(q), overflows...)
	earlier := len(b.route.Losses)
	for _, loss := range overflows {
		if err := b.lose(loss); err != nil {
			return err
		}
	}
	if len(overflows) > 0 && len(b.route.Losses) == earlier {
		return nil // it is full, and nothing comes this way
	}
	b.route.Arrivals = append(b.route.Arrivals, b.arrival(q))
	if b.cargo.Durable && !q.Durable {
		b.notify(report.Warnf("TARGET_NOT_DURABLE", "What arrives in %s is lost when the broker restarts, since it is not durable.", b.view.Describe(q.QueueRef)))
	}
	if err := b.checkLastValue(ctx, q); err != nil {
		return err
	}
	return b.followConsumers(ctx, q)
}

// ringOverflows returns the loss, if any, of sending all the cargo to a ring queue.
func (b *branch) ringOverflows(q broker.QueueConfig) []Loss {
	if q.RingSize < 1 || q.Depth-q.InFlight+b.cargo.Count <= q.RingSize {
		return nil
	}
	return []Loss{lost(PushesOut, "%s is a ring queue that keeps only %d, and would drop its oldest to make room", b.view.Describe(q.QueueRef), q.RingSize)}
}

// addressOverflows returns the loss, if any, of sending all the cargo to an address that turns messages away.
func (b *branch) addressOverflows(ctx context.Context, q broker.QueueConfig) ([]Loss, error) {
	address, err := b.view.Address(ctx, q.Address)
	if report.Is(err, report.NotFound) {
		return nil, nil // it is made with its queue
	}
	if err != nil {
		return nil, err
	}
	if address.DiskFull() && b.cargo.isNew() && b.via == nil {
		loss := lost(DiskFull, "its disk is over max-disk-usage")
		loss.Refusal = report.Errorf(report.BrokerRefused, "The broker takes no new message, since %s. Free some space, or let its queues drain.", loss.Cause)
		return []Loss{loss}, nil
	}
	if !address.Limited() {
		return nil, nil
	}
	b.route.Bounded = true
	siblings, err := b.view.QueuesOn(ctx, q.Address)
	if err != nil {
		return nil, err
	}
	policy := address.Overflows(siblings, b.cargo.Count, b.cargo.BytesEach)
	if policy == "" {
		return nil, nil
	}
	kind := FullAndDrops
	if policy == "FAIL" {
		kind = FullAndFails
	}
	name := b.view.Describe(q.QueueRef)
	loss := lost(kind, "the address of %s is full and its policy is %s", name, policy)
	if address.DiskFull() {
		return []Loss{loss.worded(
			"The broker's disk is over max-disk-usage, so the address of %s has no room, and its policy then is %s, under which the broker loses or hides a message that it is moving. Free some space, or choose a queue whose address pages.", name, policy)}, nil
	}
	return []Loss{loss.worded(
		"The address of %s has no room, and its policy when full is %s, under which the broker loses or hides a message that it is moving. Let it drain, or choose another queue.", name, policy)}, nil
}

// checkLastValue looks for a message that would replace another in a last-value queue.
func (b *branch) checkLastValue(ctx context.Context, q broker.QueueConfig) error {
	if q.LastValueKey == "" {
		return nil
	}
	loss := lost(PushesOut, "%s is a last-value queue, where a message replaces any other with the same %s", b.view.Describe(q.QueueRef), q.LastValueKey)
	if b.cargo.Message == nil {
		return b.whereNot(selector.IsNull(q.LastValueKey)).lose(loss)
	}
	key, has := b.cargo.Message.Property(q.LastValueKey)
	if !has || q.Depth == 0 {
		return nil
	}
	if !key.Complete || key.Value == nil {
		return b.lose(loss)
	}
	if b.replacesItsOriginal(q) {
		return nil
	}
	taken, err := b.view.Holds(ctx, q.QueueRef, selector.HasText(q.LastValueKey, *key.Value))
	if err != nil || !taken {
		return err
	}
	return b.lose(loss)
}

func (b *branch) replacesItsOriginal(q broker.QueueConfig) bool {
	if b.cargo.Replaces == nil || b.cargo.ReplacesIn != q.QueueRef || b.via != nil || q.LastValueKey == "" {
		return false
	}
	old, _ := b.cargo.Replaces.Property(q.LastValueKey)
	key, _ := b.cargo.Message.Property(q.LastValueKey)
	return old.Complete && old.Value != nil && key.Value != nil && *old.Value == *key.Value
}
