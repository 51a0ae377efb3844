package route

import (
	"context"
	"fmt"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
)

// Sink is a dead-letter or expiry address, to which the broker sends what a queue gives up on.
type Sink struct {
	// Address is empty if none is set.
	Address string
	// kind is "dead-letter" or "expiry", as in the names of the broker's settings.
	kind string
	// settingsOf is the address whose settings name this one.
	settingsOf string
	// autoQueue is the queue that the broker makes there on first use, if it does.
	autoQueue string
}

const expiry = "expiry"

// DeadLetterSink is where the queues of an address dead-letter messages.
func DeadLetterSink(of broker.Address) Sink {
	sink := Sink{kind: "dead-letter", settingsOf: of.Name, Address: of.DeadLetterAddress}
	if of.AutoCreateDeadLetterResources {
		sink.autoQueue = of.DeadLetterQueuePrefix + of.Name + of.DeadLetterQueueSuffix
	}
	return sink
}

// ExpirySink is where a queue on one address expires a message that was sent to another, or to the same.
func ExpirySink(ctx context.Context, view View, ofQueue broker.Address, sentTo string) (Sink, error) {
	of, settings := ofQueue.Name, ofQueue.Settings
	byMessage := !view.Version().Before(broker.SinceExpiryByMessage)
	if byMessage && settings.ExpiryAddress != of && sentTo != "" && sentTo != of {
		var err error
		of = sentTo
		if settings, err = view.Settings(ctx, of); err != nil {
			return Sink{}, err
		}
	}
	sink := Sink{kind: expiry, settingsOf: of, Address: settings.ExpiryAddress}
	if settings.AutoCreateExpiryResources {
		sink.autoQueue = settings.ExpiryQueuePrefix + of + settings.ExpiryQueueSuffix
	}
	return sink, nil
}

// ToSink dead-letters or expires the cargo.
func ToSink(sink Sink) Way {
	return func(ctx context.Context, b *branch) error {
		switch sink.Address {
		case "":
			b.route.Losses = append(b.route.Losses, lost(NoRecipient, "there is no %s address", sink.kind).worded(
				"The address %q has no %s address, so the broker would drop what is sent there. Set %[2]s-address in its address-settings, or move to a queue by name.", sink.settingsOf, sink.kind))
			return nil
		case b.cargo.From.Address:
			return report.Errorf(report.Conflict,
				"The queue %q is on its own %s address, so nothing would leave it. Move to another queue by name, or delete.", b.cargo.From.Name, sink.kind)
		}
		promised, err := sink.promised(ctx, b.view)
		if err != nil {
			return err
		}
		if sink.kind == expiry {
			b.rewritten[broker.ExpiredAtProperty] = time.Now().UnixMilli()
		}
		b.notify(report.Infof("DESTINATION", "The destination is the %s address %q.", sink.kind, sink.Address))
		return b.toAddress(ctx, sink.Address, promised...)
	}
}

// promised returns the queue that the broker is about to make, if it is.
func (s Sink) promised(ctx context.Context, view View) ([]broker.QueueConfig, error) {
	if s.autoQueue == "" {
		return nil, nil
	}
	if _, err := view.Queue(ctx, s.autoQueue); !report.Is(err, report.NotFound) {
		return nil, err
	}
	ref := broker.QueueRef{Name: s.autoQueue, Address: s.Address, RoutingType: broker.Multicast}
	return []broker.QueueConfig{{Queue: broker.Queue{QueueRef: ref, Durable: true, Filter: OriginFilter(s.settingsOf)}, Enabled: true}}, nil
}

// OriginFilter is that of the queue which the broker makes for one address's dead letters. It does not escape the name.
func OriginFilter(address string) string {
	return fmt.Sprintf("%s = '%s'", broker.OriginalAddressProperty, address)
}

// CheckFailureIsKept refuses to send to a queue as address::queue if the broker would drop a message that then fails
// there. It records that whole name as the origin, which the filter of the dead-letter queue that it makes does not pass.
func CheckFailureIsKept(ctx context.Context, view View, q broker.QueueRef) error {
	address, err := view.Address(ctx, q.Address)
	sink := DeadLetterSink(address)
	if err != nil || sink.autoQueue == "" || sink.Address == "" || sink.Address == q.Address {
		return err
	}
	name := broker.Target{Address: q.Address, Queue: q.Name}.Name()
	found, err := Follow(ctx, view, Cargo{From: q, Address: name, Count: 1}, ToSink(sink))
	if _, drops := found.First(NoRecipient); err != nil || !drops {
		return err
	}
	return report.Errorf(report.WouldLoseMessages,
		"To reach %q alone, messages must be sent to %q. If one then failed there the broker would drop it, since the dead-letter queue that it makes takes only the plain address. "+
			"First create a multicast queue on %s with the filter %s.", q.Name, name, view.Mention("address", sink.Address), OriginFilter(name))
}

// TreatsAllAlike reports whether every message takes the same way from here, as no filter or divert tells them apart.
func (s Sink) TreatsAllAlike(ctx context.Context, view View) (bool, error) {
	if s.autoQueue != "" {
		return false, nil
	}
	queues, err := boundQueues(ctx, view, s.Address)
	if err != nil {
		return false, err
	}
	diverts, err := DivertsFrom(ctx, view, s.Address)
	if err != nil {
		return false, err
	}
	remotes, err := view.Remotes(ctx, s.Address)
	filtered := slices.ContainsFunc(queues, func(q broker.QueueConfig) bool { return q.Filter != "" })
	return len(diverts) == 0 && len(remotes) == 0 && !filtered, err
}
