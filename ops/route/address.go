package route

import (
	"context"
	"errors"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// mostDiverts bounds a chain of diverts that is followed.
const mostDiverts = 5

// toAddress follows messages that are routed to an address, or to address::queue.
// Each multicast queue whose filter passes a message gets it, and one such anycast queue.
// The promised queues are those that the broker is about to create there.
func (b *branch) toAddress(ctx context.Context, name string, promised ...broker.QueueConfig) error {
	address, only, _ := strings.Cut(name, "::")
	rest, err := b.pastExclusiveDiverts(ctx, address)
	if err != nil || rest.plainlyEmpty() {
		return err
	}
	rest.rewritten[broker.AddressHeader] = name
	queues, err := boundQueues(ctx, b.view, address)
	if err != nil {
		return err
	}
	queues = slices.DeleteFunc(append(queues, promised...), func(q broker.QueueConfig) bool {
		return only != "" && q.Name != only
	})
	if only != "" && len(queues) == 1 && b.view.Version().Before(broker.SinceBalancedQualifiedSend) {
		err := rest.amongQueues(ctx, name, []recipient{{QueueConfig: queues[0]}})
		rest.warnOfStranding(queues[0], func(Stranding) bool { return true })
		return err
	}
	recipients, err := rest.recipients(ctx, address, only, queues)
	if err != nil {
		return err
	}
	return rest.amongQueues(ctx, name, recipients)
}

func (b *branch) amongQueues(ctx context.Context, name string, queues []recipient) error {
	drops := func(q recipient) bool { return !q.unread() && WhyDrops(q.QueueConfig) != "" }
	dropping := slices.DeleteFunc(slices.Clone(queues), func(q recipient) bool { return !drops(q) })
	keeping := slices.DeleteFunc(slices.Clone(queues), drops)
	takesTurns := func(q recipient, others []recipient) bool {
		return slices.ContainsFunc(others, func(other recipient) bool { return other.RoutingName() == q.RoutingName() })
	}
	address := b.view.Mention("address", name)
	cause := b.noRecipient("%s has no queue", address)
	untaken := b   // what no queue takes
	unassured := b // what no multicast queue is sure to get
	for _, q := range keeping {
		cause = b.noRecipient("every queue on %s has a filter that rejects a message", address)
		passes := b.passes(q)
		if err := b.where(passes).toRecipient(ctx, q); err != nil {
			return err
		}
		untaken = untaken.whereNot(passes)
		if q.RoutingType == broker.Multicast && !takesTurns(q, dropping) {
			unassured = unassured.whereNot(passes)
		}
	}
	untaken, err := untaken.pastCopyingDiverts(ctx, broker.BareAddress(name))
	if err != nil {
		return err
	}
	for _, q := range dropping {
		// An anycast queue, or one with a namesake on another node, takes its turn even when it drops what it gets.
		exposed := untaken
		if q.RoutingType == broker.Anycast || takesTurns(q, keeping) {
			exposed = unassured
		}
		loss := b.noRecipient("%s %s", b.describe(q), WhyDrops(q.QueueConfig))
		if err := exposed.where(b.passes(q)).lose(loss); err != nil {
			return err
		}
	}
	return untaken.lose(cause)
}

// passes selects the messages that a queue of the address would take.
func (b *branch) passes(q recipient) selector.Selector {
	if q.unread() {
		return selector.Selector{}
	}
	return selector.And(b.filter(q.Filter), b.admits(q.RoutingType)).Given(nil)
}

// pastExclusiveDiverts follows what an address's exclusive diverts take, and returns the rest.
func (b *branch) pastExclusiveDiverts(ctx context.Context, address string) (*branch, error) {
	if len(b.diverts) == 0 && !slices.Contains(b.route.Addresses, address) {
		b.route.Addresses = append(b.route.Addresses, address)
	}
	return b.pastDiverts(ctx, address, func(d broker.Divert) bool { return d.Exclusive })
}

// pastCopyingDiverts is for messages that the address's own queues do not take. A copy elsewhere keeps them too.
func (b *branch) pastCopyingDiverts(ctx context.Context, address string) (*branch, error) {
	if b.plainlyEmpty() {
		return b, nil
	}
	return b.pastDiverts(ctx, address, func(d broker.Divert) bool { return !d.Exclusive })
}

func (b *branch) pastDiverts(ctx context.Context, address string, wanted func(broker.Divert) bool) (*branch, error) {
	diverts, err := DivertsFrom(ctx, b.view, address)
	if err != nil {
		return nil, err
	}
	rest := b.where(selector.Selector{})
	rest.rewritten[broker.AddressHeader] = address
	for _, d := range diverts {
		if !wanted(d) {
			continue
		}
		takes := rest.filter(d.Filter)
		if err := b.where(takes).along(ctx, d, address); err != nil {
			return nil, err
		}
		rest = rest.whereNot(takes)
	}
	return rest, nil
}

// along follows what a divert takes from an address, if it takes anything.
func (b *branch) along(ctx context.Context, d broker.Divert, from string) error {
	found, err := b.carries()
	if errors.Is(err, ErrCannotTell) {
		b.route.Losses = append(b.route.Losses, cannotTell)
	} else if err != nil || !found {
		return err
	}
	if d.Exclusive {
		b.notify(b.diverted(d, from))
	}
	return b.forward(ctx, d, from, d.Targets())
}

func (b *branch) diverted(d broker.Divert, from string) report.Notice {
	if b.via != nil {
		return report.Warnf("DIVERTED", "What crosses the link is taken by %s, and sent to %s instead.",
			b.view.Mention("divert", d.Name), b.view.Mention("address", d.ForwardingAddress))
	}
	return report.Warnf("DIVERTED", "The divert %q takes messages from the address %q, and sends them to %q instead.",
		d.Name, from, d.ForwardingAddress)
}

// forward follows messages to a divert's addresses. The divert writes their origin anew.
func (b *branch) forward(ctx context.Context, d broker.Divert, from string, targets []string) error {
	circles := slices.ContainsFunc(b.diverts, func(passed broker.Divert) bool { return passed.Name == d.Name })
	if len(b.diverts) == 0 {
		b.firstDivert = b.view.Mention("divert", d.Name)
	}
	b.diverts = append(slices.Clone(b.diverts), d)
	if circles || len(b.diverts) > mostDiverts {
		return b.lose(b.noRecipient("the diverts from there go round in a circle, or on too far to check"))
	}
	b.rewritten[broker.OriginalAddressProperty] = from
	b.rewritten[broker.OriginalQueueProperty] = d.Name
	delete(b.rewritten, broker.OriginalIDProperty)
	// A new message still has the routing type that it was sent with.
	if d.RoutingType != broker.Pass || !b.cargo.isNew() {
		b.admits = d.Admits
	}
	for _, to := range targets {
		if err := b.toAddress(ctx, to); err != nil {
			return err
		}
	}
	return nil
}
