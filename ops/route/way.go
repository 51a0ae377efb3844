package route

import (
	"context"

	"fletch/broker"
	"fletch/report"
)

// Move puts the cargo straight into a queue, past that queue's filter and its address's diverts.
func Move(to broker.QueueConfig) Way {
	return func(ctx context.Context, b *branch) error { return b.straightTo(ctx, to) }
}

// Park is Move into a bin's queue, which no other way may reach.
func Park(to broker.QueueConfig) Way {
	return func(ctx context.Context, b *branch) error {
		b.parks = true
		return b.toQueue(ctx, to)
	}
}

// Copy is Move for a copy, which keeps the origin that the message has.
func Copy(to broker.QueueConfig) Way {
	return func(ctx context.Context, b *branch) error {
		clear(b.rewritten)
		return b.straightTo(ctx, to)
	}
}

// Publish sends a new message to an address, or to address::queue.
func Publish(address string) Way {
	return func(ctx context.Context, b *branch) error { return b.toAddress(ctx, address) }
}

// Forward sends what a divert takes to one of its addresses.
func Forward(d broker.Divert, to string) Way {
	return func(ctx context.Context, b *branch) error { return b.forward(ctx, d, d.SourceAddress, []string{to}) }
}

// FilterSkipped tells of a target's filter, which does not apply to a move or copy.
func FilterSkipped(to broker.QueueConfig) []report.Notice {
	if to.Filter == "" {
		return nil
	}
	return []report.Notice{report.Infof("TARGET_FILTER_SKIPPED",
		"The queue %q has a filter, which the broker does not apply to a message that is moved or copied there.", to.Name)}
}
