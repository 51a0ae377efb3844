package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/report"
	"fletch/selector"
)

// mostTargets bounds the addresses that one divert forwards to, each of which is checked.
const mostTargets = 20

func checkForwarding(d broker.Divert) error {
	targets := d.Targets()
	if len(targets) > mostTargets {
		return report.Invalid("forwardingAddress", "This lists %d addresses, and %d is the most. Forward to one multicast address instead.", len(targets), mostTargets)
	}
	for i, address := range targets {
		if err := checkNewName("forwardingAddress", address); err != nil {
			return err
		}
		if slices.Contains(targets[:i], address) {
			return report.Invalid("forwardingAddress", "This lists %q twice, which would get each message twice. List it once.", address)
		}
	}
	return nil
}

// checkRoutingName refuses a divert that would take messages from a queue, where it is meant to copy them.
func checkRoutingName(ctx context.Context, w *gate.Write, d broker.Divert) error {
	if d.Exclusive {
		return nil
	}
	queues, err := w.Reader.QueuesOn(ctx, d.SourceAddress)
	// An anycast queue can be added at any time.
	future := broker.QueueRef{Address: d.SourceAddress, RoutingType: broker.Anycast}
	if d.TakesTurnsWith(future) || slices.ContainsFunc(queues, func(q broker.QueueConfig) bool { return d.TakesTurnsWith(q.QueueRef) }) {
		return report.Errorf(report.WouldLoseMessages,
			"The broker routes to queues of %q by the name %q too, so the divert would take turns with them instead of copying. Give another `routingName`.", d.SourceAddress, d.RoutingName).On("routingName")
	}
	return err
}

// checkDivert refuses a divert that shows the caller what they may not read,
// and warns of one that drops messages or sends them in a circle.
func checkDivert(ctx context.Context, w *gate.Write, d broker.Divert) error {
	from := w.Broker.Place("", d.SourceAddress)
	if w.Broker.Wildcards().In(d.SourceAddress) {
		from = w.Place
	}
	if filter, err := selector.ParseStored(d.Filter); err == nil {
		if err := gate.CheckBodyRight(w.Rights, from, filter); err != nil {
			return report.Blame(err, "filter")
		}
	}
	if err := w.CheckNoDisclosureThrough(ctx, from, d.Targets()...); err != nil {
		return err
	}
	for _, to := range d.Targets() {
		found, err := route.Follow(ctx, w.View(), route.AnyMessages(), route.Forward(d, to))
		if err != nil {
			return err
		}
		if len(found.Arrivals) == 0 {
			w.Notify(report.Warnf("NO_RECIPIENT",
				"The forwarding address %q has no queue that can take these messages, nor a divert to one. The broker drops those that this divert sends there.", to))
		}
		loops, err := route.Loops(ctx, w.View(), d, to)
		if err != nil {
			return err
		}
		if loops {
			w.Notify(report.Warnf("DIVERT_LOOP", "From %q messages lead back to %q, so this divert closes a loop. Unless the filters break it, each send there fails, or never ends.", to, d.SourceAddress))
		}
	}
	return nil
}
