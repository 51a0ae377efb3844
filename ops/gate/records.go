package gate

import (
	"context"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/record"
	"fletch/report"
	"fletch/selector"
)

// TargetFor returns the way over AMQP to one queue. It is the plain address where that leads nowhere else:
// a message would show address::queue as its address, and an old broker would keep it from the peers.
func (w *Write) TargetFor(ctx context.Context, q broker.QueueConfig) (broker.Target, error) {
	to := broker.Target{Address: q.Address, RoutingType: q.RoutingType}
	if err := broker.CheckAMQPName(q.Name, q.Address); err != nil {
		return to, err
	}
	if alone, err := w.isAloneOnItsAddress(ctx, q.QueueRef); alone || err != nil {
		return to, err
	}
	if to.Queue = q.Name; len(originNamesIn(q)) > 0 {
		return to, nil // it is a dead-letter or expiry queue itself
	}
	return to, route.CheckFailureIsKept(ctx, w.View(), q.QueueRef)
}

// TargetForRecords is TargetFor for many messages, where the broker's own refusal of the first would name no cause.
func (w *Write) TargetForRecords(ctx context.Context, q broker.QueueConfig) (broker.Target, error) {
	if w.Broker.Wildcards().In(q.Address) {
		return broker.Target{}, report.Errorf(report.Unsupported,
			"The queue %q is on the wildcard address %q, to which nothing can be sent. Only a move reaches it: send to another queue, and use bulkMove from there.", q.Name, q.Address)
	}
	to, err := w.TargetFor(ctx, q)
	to.OriginProperties = originNamesIn(q)
	return to, err
}

func originNamesIn(q broker.QueueConfig) []string {
	filter, _ := selector.ParseStored(q.Filter) // the route refuses one that cannot be read
	return broker.OriginNamesIn(filter)
}

// isAloneOnItsAddress reports whether the address feeds no other queue than this and its namesakes on peers.
func (w *Write) isAloneOnItsAddress(ctx context.Context, q broker.QueueRef) (bool, error) {
	address, err := w.View().Address(ctx, q.Address)
	if err != nil {
		return false, err
	}
	remotes, err := w.View().Remotes(ctx, q.Address)
	names := []string{q.Name}
	for _, r := range remotes {
		nodeID, _ := r.Link.LinkPeer()
		names = append(names, q.Name+nodeID) // as the broker lists a peer's queue
	}
	isOther := func(name string) bool { return !slices.Contains(names, name) }
	return !slices.ContainsFunc(address.Queues, isOther), err
}

// CheckRecords follows records to one queue of the write's broker, refuses any loss, and adds the route's
// notices. It goes by the write's View. It does not ask where they are from, and so not who may read them there.
func (w *Write) CheckRecords(ctx context.Context, to broker.QueueConfig, records []record.Message) (broker.Target, route.Route, error) {
	target, err := w.TargetForRecords(ctx, to)
	if err != nil {
		return target, route.Route{}, err
	}
	found, err := route.Follow(ctx, w.View(), w.withoutHiddenFilters(route.Records(target, records)), route.Publish(target.Name()))
	if err != nil {
		return target, found, err
	}
	if loss, loses := found.First(); loses {
		return target, found, loss.Refusal
	}
	w.Notify(found.Notices...)
	if len(target.OriginProperties) > 0 && slices.ContainsFunc(records, func(r record.Message) bool { return r.Origin != nil }) {
		w.Notify(report.Infof("ORIGIN_AS_PROPERTY",
			"The filter of %s reads %s, so each message gets that as a property too. Filters go on seeing this value after the message has been moved again.",
			w.View().Describe(to.QueueRef), strings.Join(target.OriginProperties, " and ")))
	}
	for _, arrival := range found.Arrivals {
		w.TouchOn(arrival.Broker, arrival.Name)
	}
	return target, found, nil
}

// DivertWarning tells what a duplicate id does to messages that will pass through these addresses again.
func (w *Write) DivertWarning(ctx context.Context, addresses ...string) ([]report.Notice, error) {
	for _, address := range addresses {
		if diverts, err := route.DivertsFrom(ctx, w.View(), broker.BareAddress(address)); err != nil {
			return nil, err
		} else if len(diverts) > 0 {
			return []report.Notice{divertedOnce}, nil
		}
	}
	return nil, nil
}

var divertedOnce = report.Warnf("DIVERTED_ONLY_ONCE",
	"Each message keeps the duplicate id that it gets, and its queue or origin has a divert, which lets an id through only once. "+
		"After that the broker cannot retry or dead-letter it by that way, and leaves it where it is. With `pace` fletch still can.")

// CheckOrigin refuses an origin from which a retry could lead to where the caller may not write. The two
// names are the caller's word, so one counts for the other only if the broker has them together.
func (w *Write) CheckOrigin(ctx context.Context, address, queue string) error {
	mayWrite := func(queue, address string) bool {
		return w.Rights.Allows(policy.MessagesWrite, w.Broker.Place(queue, address))
	}
	bare, qualified, _ := strings.Cut(address, "::")
	switch {
	case mayWrite("", ""):
		return nil
	case strings.Contains(queue, "::") || strings.Contains(qualified, "::"): // the broker would read a part as the name
		return Forbidden(policy.MessagesWrite, w.Broker.Place("", ""))
	case mayWrite(bare, bare) && qualified == "" && (queue == "" || mayWrite(queue, queue)):
		return nil // with no question to the broker
	}
	// A retry goes to every queue of the address, unless the origin names one of them.
	narrowed := false
	for _, name := range []string{qualified, queue} {
		if name == "" {
			continue
		}
		on, isQueue, err := w.addressOf(ctx, name)
		if err != nil {
			return err
		}
		if !mayWrite(name, on) {
			return Forbidden(policy.MessagesWrite, w.Broker.Place(name, ""))
		}
		narrowed = narrowed || isQueue && on == bare
	}
	if !narrowed && !mayWrite(bare, bare) {
		return Forbidden(policy.MessagesWrite, w.Broker.Place("", bare))
	}
	return nil
}

// addressOf returns the address of the queue or divert of that name. With neither, it returns the name.
func (w *Write) addressOf(ctx context.Context, name string) (address string, isQueue bool, err error) {
	q, err := w.View().Queue(ctx, name)
	if !report.Is(err, report.NotFound) {
		return q.Address, true, err
	}
	diverts, err := w.View().Diverts(ctx)
	if at := slices.IndexFunc(diverts, func(d broker.Divert) bool { return d.Name == name }); at >= 0 {
		return diverts[at].SourceAddress, false, err
	}
	return name, false, err
}
