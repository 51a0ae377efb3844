package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// mostDiverts bounds a chain of exclusive diverts that is followed.
const mostDiverts = 5

// cargo is what an action sends on: one message, or every match of a selector.
type cargo struct {
	// count is the most messages that there can be, and bytes about their size.
	count, bytes int64
	durable      bool
	// message is set when there is just one.
	message *broker.Message
	// some asks the broker whether any of them meets a condition. It is nil if
	// some are scheduled, since no call tests a filter on those.
	some func(selector.Selector) (bool, error)
}

// journey follows cargo as the broker would route it, and refuses any way on
// which a message is lost, or comes into the caller's view. The broker itself
// reports success wherever a message ends up.
type journey struct {
	*write
	cargo
	// within selects the part of the cargo that has come this way.
	within selector.Selector
	// rewritten holds what the broker has changed in it, by the names that a filter reads.
	rewritten map[string]any
	// diverts lists the exclusive diverts that it has passed.
	diverts []broker.Divert
	// arrivals collects the queues that may get some of it.
	arrivals *[]arrival
}

// arrival is a queue, and the part of the cargo that it may get.
type arrival struct {
	broker.QueueConfig
	of selector.Selector
}

// newJourney starts cargo, which was sent to the given address, from the write's queue.
func (w *write) newJourney(load cargo, address string) *journey {
	return &journey{write: w, cargo: load, arrivals: &[]arrival{}, rewritten: map[string]any{
		broker.OriginalAddressProperty: address,
		broker.OriginalQueueProperty:   w.queue.Name,
		"AMQExpiration":                int64(0),
	}}
}

// narrowed returns the journey of the part that meets a condition.
func (j *journey) narrowed(condition selector.Selector) *journey {
	next := *j
	next.within, next.rewritten = selector.And(j.within, condition).Given(nil), maps.Clone(j.rewritten)
	return &next
}

// any reports whether any of the cargo has come this way, asking the broker only if that is not plain.
func (j *journey) any() (bool, error) {
	if matches, constant := j.within.Constant(); constant {
		return matches, nil
	}
	if j.some != nil {
		if found, err := j.some(j.within); !report.Is(err, report.InvalidSelector) {
			return found, err
		}
	}
	return false, errCannotTell
}

var errCannotTell = report.Errorf(report.WouldLoseMessages,
	"Where this ends up depends on a filter that fletch cannot test here, as on a scheduled message, and the broker would report success if it were dropped. Move to a queue by name instead.")

// filter reads a queue's or divert's filter as it will apply on arrival.
func (j *journey) filter(text string) (selector.Selector, error) {
	stored, err := selector.ParseStored(text)
	if err != nil {
		return stored, errCannotTell
	}
	return stored.Given(j.rewritten), nil
}

// toSink follows the cargo to a dead-letter or expiry address.
func (j *journey) toSink(ctx context.Context, to sink) error {
	if err := to.check(j.queue.QueueRef); err != nil {
		return err
	}
	promised, err := j.promised(ctx, to)
	if err != nil {
		return err
	}
	if to.kind == "expiry" {
		j.rewritten[broker.ExpiredAtProperty] = time.Now().UnixMilli()
	}
	j.detail["target"] = to.address
	j.notify(report.Infof("DESTINATION", "The destination is the %s address %q.", to.kind, to.address))
	return j.toAddress(ctx, to.address, promised)
}

// homeThrough follows a retry that the broker routes to its origin's address.
func (j *journey) homeThrough(ctx context.Context, address string, home broker.QueueConfig) error {
	err := j.toAddress(ctx, address, nil)
	if slices.ContainsFunc(*j.arrivals, func(q arrival) bool { return q.Address == home.Address && q.Name != home.Name }) {
		j.notify(report.Warnf("RETRY_FANS_OUT", "The broker can send a retry through the address %q, so other queues there may get it too, or get it instead.", home.Address))
	}
	return err
}

// pastDivertsTo follows a retry that the broker aims at one queue. Exclusive diverts still come first.
func (j *journey) pastDivertsTo(ctx context.Context, home broker.QueueConfig) error {
	rest, err := j.throughDiverts(ctx, home.Address)
	if rest == nil {
		return err
	}
	return rest.toQueue(ctx, home)
}

// toAddress follows cargo that is routed to an address, or to address::queue.
// Each multicast queue whose filter passes a message gets it, and one such anycast queue.
func (j *journey) toAddress(ctx context.Context, name string, promised []broker.QueueConfig) error {
	address, only, _ := strings.Cut(name, "::")
	j, err := j.throughDiverts(ctx, address)
	if j == nil {
		return err
	}
	j.rewritten[broker.AddressHeader] = name
	queues, err := j.reader.QueuesOn(ctx, address)
	if err != nil {
		return err
	}

	cause := j.lost("the address %q has no queue", name)
	unsure, untaken := j, j // what no multicast queue keeps, and what no queue takes
	var dropping []arrival
	for _, q := range append(queues, promised...) {
		if only != "" && q.Name != only {
			continue
		}
		passes, err := j.filter(q.Filter)
		if err != nil {
			return err
		}
		if len(j.diverts) > 0 {
			passes = selector.And(passes, j.diverts[len(j.diverts)-1].Admits(q.RoutingType)).Given(nil)
		}
		if whyDrops(q) != "" {
			dropping = append(dropping, arrival{q, passes})
			continue
		}
		cause = j.lost("every queue on the address %q has a filter that rejects a message", name)
		if err := j.narrowed(passes).toQueue(ctx, q); err != nil {
			return err
		}
		if untaken = untaken.narrowed(selector.Fails(passes)); q.RoutingType == broker.Multicast {
			unsure = unsure.narrowed(selector.Fails(passes))
		}
	}

	for _, q := range dropping {
		// An anycast queue takes its turn even when it drops what it gets.
		exposed := untaken
		if q.RoutingType == broker.Anycast {
			exposed = unsure
		}
		if err := exposed.narrowed(q.of).refuseIfAny(j.lost("%s %s", j.describe(q.QueueRef), whyDrops(q.QueueConfig))); err != nil {
			return err
		}
	}
	return untaken.refuseIfAny(cause)
}

func (j *journey) refuseIfAny(refusal error) error {
	if found, err := j.any(); err != nil || !found {
		return err
	}
	return refusal
}

// lost is the package's, with the divert that leads there.
func (j *journey) lost(format string, args ...any) error {
	if len(j.diverts) > 0 {
		return lost("the divert %q takes a message, and %s", j.diverts[0].Name, fmt.Sprintf(format, args...))
	}
	return lost(format, args...)
}

// throughDiverts follows what an address's exclusive diverts take, and returns
// the journey of the rest. That is nil if there is none, or with an error.
func (j *journey) throughDiverts(ctx context.Context, address string) (*journey, error) {
	if err := j.checkNoDisclosureThrough(ctx, address, map[string]bool{}); err != nil {
		return nil, err
	}
	diverts, err := j.reader.DivertsFrom(ctx, address)
	if err != nil {
		return nil, err
	}
	rest := j.narrowed(selector.Selector{})
	rest.rewritten[broker.AddressHeader] = address
	for _, d := range slices.DeleteFunc(diverts, func(d broker.Divert) bool { return !d.Exclusive }) {
		takes, err := rest.filter(d.Filter)
		if err == nil {
			err = j.narrowed(takes).along(ctx, d, address)
		}
		if err != nil {
			return nil, err
		}
		rest = rest.narrowed(selector.Fails(takes))
	}
	if matches, constant := rest.within.Constant(); constant && !matches {
		return nil, nil
	}
	return rest, nil
}

// along follows what a divert takes to each of its addresses. It writes the origin anew.
func (j *journey) along(ctx context.Context, d broker.Divert, from string) error {
	if found, err := j.any(); err != nil || !found {
		return err
	}
	if j.diverts = append(slices.Clone(j.diverts), d); len(j.diverts) > mostDiverts {
		return j.lost("the diverts from there go round in a circle, or on too far to check")
	}
	j.notify(report.Warnf("DIVERTED", "The divert %q takes messages from the address %q, and sends them to %q instead.", d.Name, from, d.ForwardingAddress))
	j.rewritten = map[string]any{broker.OriginalAddressProperty: from, broker.OriginalQueueProperty: d.Name, "AMQExpiration": int64(0)}
	for _, to := range d.Targets() {
		if err := j.toAddress(ctx, to, nil); err != nil {
			return err
		}
	}
	return nil
}

// toQueue follows cargo that is put straight into a queue.
func (j *journey) toQueue(ctx context.Context, q broker.QueueConfig) error {
	if matches, constant := j.within.Constant(); constant && !matches {
		return nil
	}
	refusal := cmp.Or(j.checkNoDisclosure(q.QueueRef), j.checkKeeps(q, j.count))
	if refusal == nil {
		refusal = j.checkRoom(ctx, q, j.count, j.bytes)
	}
	if refusal == nil {
		refusal = j.checkLastValue(ctx, q)
	}
	if refusal != nil {
		return j.refuseIfAny(refusal)
	}
	j.warnIfUncovered(q.QueueRef)
	*j.arrivals, j.touched = append(*j.arrivals, arrival{q, j.within}), append(j.touched, q.Name)
	if j.durable && !q.Durable {
		j.notify(j.notDurable(q.QueueRef))
	}
	return nil
}

// warnIfUncovered names each masking rule that covers some of the cargo now, and will not in this queue.
func (j *journey) warnIfUncovered(q broker.QueueRef) {
	var arrived broker.Message
	if j.action == messageCopy {
		arrived.Origin = j.message.Origin // a copy keeps it
	} else {
		arrived.Origin = &broker.Origin{Address: j.rewritten[broker.OriginalAddressProperty].(string), Queue: j.rewritten[broker.OriginalQueueProperty].(string)}
	}
	for _, r := range j.covering {
		if r.Covers(q, arrived) {
			continue
		}
		if j.message == nil && !r.Matches(j.queue.QueueRef) {
			if found, err := j.narrowed(r.Origins(j.queue.QueueRef)).any(); err == nil && !found {
				continue
			}
		}
		j.warnCoverEnds(r, q)
	}
}

// checkLastValue refuses what would replace a message in a last-value queue.
func (j *journey) checkLastValue(ctx context.Context, q broker.QueueConfig) error {
	if q.LastValueKey == "" {
		return nil
	}
	refusal := lost("%s is a last-value queue, where a message replaces any other with the same %s", j.describe(q.QueueRef), q.LastValueKey)
	if j.message == nil {
		return j.narrowed(selector.Fails(selector.IsNull(q.LastValueKey))).refuseIfAny(refusal)
	}
	key, has := j.message.Property(q.LastValueKey)
	if !has || q.Depth == 0 {
		return nil
	}
	if key.Complete && key.Value != nil {
		if taken, err := j.reader.AtLeast(ctx, q.QueueRef, selector.HasText(q.LastValueKey, *key.Value), 1); err != nil || !taken {
			return err
		}
	}
	return refusal
}
