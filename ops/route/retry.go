package route

import (
	"context"
	"errors"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Home is a queue that some of a retry's messages go back to.
type Home struct {
	broker.QueueConfig
	// Count is how many do, and 0 if that is not known.
	Count int64
}

// Why a recorded origin is no home.
var (
	// ErrNoHome is for a name that no queue has now. The broker leaves such a message where it is.
	ErrNoHome = errors.New("the origin is not a queue")
	// ErrCircular is for a divert, a bin, or the queue that the message is in. The broker would send it round again.
	ErrCircular = errors.New("the origin is a divert or the queue itself")
)

// FindHome returns the queue that messages in from go back to, if they record it as their origin.
func FindHome(ctx context.Context, view View, from broker.QueueRef, origin string) (Home, error) {
	if origin == from.Name {
		return Home{}, ErrCircular
	}
	q, err := view.Queue(ctx, origin)
	if err == nil && broker.IsBin(origin) {
		return Home{}, ErrCircular
	}
	if !report.Is(err, report.NotFound) {
		return Home{QueueConfig: q}, err
	}
	diverts, err := view.Diverts(ctx)
	if err != nil {
		return Home{}, err
	}
	if slices.ContainsFunc(diverts, func(d broker.Divert) bool { return d.Name == origin }) {
		return Home{}, ErrCircular
	}
	return Home{}, ErrNoHome
}

// Retry is the broker's own retry, which goes through each message's original address.
func Retry(homes ...Home) Way {
	return func(ctx context.Context, b *branch) error {
		if err := b.checkOriginalAddresses(homes); err != nil {
			return err
		}
		for _, home := range homes {
			if err := b.boundFor(home).retry(ctx, home.QueueConfig); err != nil {
				return err
			}
		}
		return nil
	}
}

// RetryAll is Retry for cargo that all has this one home.
func RetryAll(home broker.QueueConfig) Way {
	return func(ctx context.Context, b *branch) error {
		if err := b.checkOriginalAddresses([]Home{{QueueConfig: home}}); err != nil {
			return err
		}
		return b.retry(ctx, home)
	}
}

// MoveHome is a retry by moves, each straight into its original queue.
func MoveHome(homes ...Home) Way {
	return func(ctx context.Context, b *branch) error {
		for _, home := range homes {
			if err := b.boundFor(home).toQueue(ctx, home.QueueConfig); err != nil {
				return err
			}
		}
		return nil
	}
}

// boundFor returns the branch of the messages that came from one home.
func (b *branch) boundFor(home Home) *branch {
	if b.cargo.Message != nil {
		return b
	}
	next := b.where(selector.Equals(broker.OriginalQueueProperty, home.Name))
	if home.Count > 0 {
		next.cargo.Count = min(next.cargo.Count, home.Count)
	}
	return next
}

// retry follows messages home. The broker aims one at its queue alone only if
// that is not named like the address that it records, and only if it is a core message.
func (b *branch) retry(ctx context.Context, home broker.QueueConfig) error {
	m := b.cargo.Message
	if m == nil {
		if err := b.toQueue(ctx, home); err != nil {
			return err
		}
		b.warnOfStranding(home, func(s Stranding) bool { return !s.ReachedByRetry() })
		return b.homeThrough(ctx, home.Address, home)
	}
	if m.Origin.Queue == m.Origin.Address || m.IsAMQP() {
		return b.homeThrough(ctx, m.Origin.Address, home)
	}
	rest, err := b.pastExclusiveDiverts(ctx, home.Address)
	if err != nil {
		return err
	}
	return rest.straightTo(ctx, home)
}

func (b *branch) homeThrough(ctx context.Context, address string, home broker.QueueConfig) error {
	earlier := len(b.route.Arrivals)
	err := b.toAddress(ctx, address)
	b.warnOfStranding(home, func(s Stranding) bool { return !s.Balanced })
	isSibling := func(a Arrival) bool { return a.Address == home.Address && a.Name != home.Name }
	if slices.ContainsFunc(b.route.Arrivals[earlier:], isSibling) {
		b.notify(report.Warnf("RETRY_FANS_OUT", "The broker can send a retry through the address %q, so other queues there may get it too, or get it instead.", home.Address))
	}
	return err
}

// checkOriginalAddresses looks for a message whose queue is not on the address that it came through. The broker drops it.
func (b *branch) checkOriginalAddresses(homes []Home) error {
	loss := lost(NoRecipient, "a message came through an address that its queue is not on")
	if m := b.cargo.Message; m != nil {
		if homes[0].Address == broker.BareAddress(m.Origin.Address) {
			return nil
		}
		return b.lose(loss.worded("The message came through the address %q, but its queue %q is on another, and the broker would drop it. Use messageMove to %[2]q.", m.Origin.Address, m.Origin.Queue))
	}
	var astray []selector.Selector
	for _, home := range homes {
		right := selector.Or(
			selector.In(broker.OriginalAddressProperty, home.Address, home.Address+"::"+home.Name),
			selector.IsNull(broker.OriginalAddressProperty))
		astray = append(astray, selector.And(selector.Equals(broker.OriginalQueueProperty, home.Name), selector.Fails(right)))
	}
	return b.where(selector.Or(astray...)).lose(loss.worded(
		"Some matches came through an address that their queue is not on, and the broker would drop them. Give `pace`, which sends each straight to its queue."))
}
