package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// mostTargets bounds the addresses that one divert forwards to, each of which is checked.
const mostTargets = 20

func checkForwarding(d broker.Divert) error {
	targets := d.Targets()
	if len(targets) > mostTargets {
		return invalid("forwardingAddress", "This lists %d addresses, and %d is the most. Forward to one multicast address instead.", len(targets), mostTargets)
	}
	for i, address := range targets {
		if err := checkNewName("forwardingAddress", address); err != nil {
			return err
		}
		if slices.Contains(targets[:i], address) {
			return invalid("forwardingAddress", "This lists %q twice, which would get each message twice. List it once.", address)
		}
	}
	return nil
}

// checkRoutingName refuses a divert that would take messages from a queue, where it is meant to copy them.
func (w *write) checkRoutingName(ctx context.Context, d broker.Divert) error {
	if d.Exclusive {
		return nil
	}
	queues, err := w.reader.QueuesOn(ctx, d.SourceAddress)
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
func (w *write) checkDivert(ctx context.Context, d broker.Divert, all []broker.Divert) error {
	from := *w
	from.place = w.site.place("", d.SourceAddress)
	if broker.IsWildcard(d.SourceAddress) {
		from.place = w.place
	}
	if filter, err := selector.ParseStored(d.Filter); err == nil {
		if refusal := checkBodyRight(w.rights, from.place, filter); refusal != nil {
			return refusal.On("filter")
		}
	}
	others := slices.DeleteFunc(all, func(other broker.Divert) bool { return other.Name == d.Name })
	for _, to := range d.Targets() {
		if err := from.checkNoDisclosureThrough(ctx, broker.BareAddress(to), map[string]bool{}); err != nil {
			return err
		}
		if kept, err := w.keepsDiverted(ctx, d, broker.BareAddress(to)); err != nil {
			return err
		} else if !kept {
			w.notify(report.Warnf("NO_RECIPIENT",
				"The forwarding address %q has no queue that can take these messages. Unless another divert takes them on, the broker drops those that this one sends there.", to))
		}
		if leadsTo(others, to, d, map[string]bool{}) {
			w.notify(report.Warnf("DIVERT_LOOP", "From %q messages lead back to %q, so this divert closes a loop. Unless the filters break it, each send there fails, or never ends.", to, d.SourceAddress))
		}
	}
	return nil
}

// keepsDiverted reports whether an address has a queue that would keep what a divert sends it.
func (w *write) keepsDiverted(ctx context.Context, d broker.Divert, address string) (bool, error) {
	queues, err := w.reader.QueuesOn(ctx, address)
	return slices.ContainsFunc(queues, func(q broker.QueueConfig) bool {
		return whyDrops(q) == "" && (d.RoutingType == broker.Pass || d.RoutingType == broker.Strip || string(d.RoutingType) == string(q.RoutingType))
	}), err
}

// leadsTo reports whether diverts lead from an address into another divert, whatever their filters.
func leadsTo(diverts []broker.Divert, from string, to broker.Divert, seen map[string]bool) bool {
	from = broker.BareAddress(from)
	if to.Takes(from) {
		return true
	}
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(diverts, func(d broker.Divert) bool {
		return d.Takes(from) && slices.ContainsFunc(d.Targets(), func(next string) bool { return leadsTo(diverts, next, to, seen) })
	})
}
