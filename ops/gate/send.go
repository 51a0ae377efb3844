package gate

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// CheckTargetName refuses what cannot be the name of a queue to send to.
func CheckTargetName(source, to string) error {
	switch {
	case IsBlank(to) || broker.Unsendable(to):
		return report.Invalid("target", "%q cannot be a target. Give the name of a queue.", to)
	case to == source:
		return report.Invalid("target", "The target is the queue itself. Choose another.")
	}
	return nil
}

// TargetQueue finds the queue that a caller has chosen to send messages to. The
// broker would also take a divert's name, or address::queue.
func (w *Write) TargetQueue(ctx context.Context, name string) (broker.QueueConfig, error) {
	to, err := w.View().Queue(ctx, name)
	if err != nil && !report.Is(err, report.NotFound) {
		return to, err
	}
	place := w.Broker.Place(name, to.Address)
	permitted := w.Rights.Allows(policy.MessagesWrite, place)
	switch {
	case err != nil, !permitted && !w.Rights.Allows(policy.BrokerView, place):
		return to, broker.NoQueue(w.Broker.Name, name).On("target")
	case !permitted:
		return to, Forbidden(policy.MessagesWrite, place).On("target")
	case broker.IsBin(name):
		return to, report.Blame(errIsBin, "target")
	}
	return to, nil
}

// CheckRoute follows messages that the write takes out of its queue. It refuses a
// way on which one comes into the caller's view or is lost, and adds the route's notices.
// With kinds, only losses of those refuse it.
func (w *Write) CheckRoute(ctx context.Context, cargo route.Cargo, way route.Way, kinds ...route.LossKind) (route.Route, error) {
	return w.CheckRouteOn(ctx, w, cargo, way, kinds...)
}

// CheckRouteOn is CheckRoute for a way that starts on the broker of another write, from Toward.
func (w *Write) CheckRouteOn(ctx context.Context, far *Write, cargo route.Cargo, way route.Way, kinds ...route.LossKind) (route.Route, error) {
	found, err := route.Follow(ctx, far.View(), cargo, way)
	if err != nil {
		return found, err
	}
	if err := w.CheckNoDisclosureAlong(ctx, far, found); err != nil {
		return found, err
	}
	if loss, loses := found.First(kinds...); loses {
		return found, loss.Refusal
	}
	w.Notify(found.Notices...)
	for _, arrival := range found.Arrivals {
		w.TouchOn(arrival.Broker, arrival.Name)
	}
	for _, arrival := range reachable(found) {
		w.warnIfUncovered(cargo, arrival)
	}
	return found, nil
}

// reachable lists the queues in which someone could come to read a route's messages. Nobody does in a bin's.
func reachable(along route.Route) []route.Arrival {
	return slices.DeleteFunc(slices.Concat(along.Arrivals, along.Standby, along.Later), func(a route.Arrival) bool { return broker.IsBin(a.Name) })
}

// CheckNoDisclosureAlong is CheckNoDisclosure for every queue that a route, which starts on the far write's broker, can lead to.
func (w *Write) CheckNoDisclosureAlong(ctx context.Context, far *Write, along route.Route) error {
	if err := far.CheckNoDisclosureThrough(ctx, w.Place, along.Addresses...); err != nil {
		return err
	}
	var reached []route.Location
	for _, arrival := range reachable(along) {
		reached = append(reached, arrival.Location())
	}
	return w.checkNoneDiscloses(w.Place, reached)
}

// CheckNoDisclosure keeps a caller from reading messages by sending them, from
// where they may not read, to where they may.
func (w *Write) CheckNoDisclosure(from policy.Place, to broker.QueueRef) error {
	return w.checkNoneDiscloses(from, []route.Location{{Broker: w.Broker.Name, QueueRef: to}})
}

func (w *Write) checkNoneDiscloses(from policy.Place, queues []route.Location) error {
	if w.Rights.Allows(policy.MessagesRead, from) {
		return nil
	}
	for _, q := range queues {
		for _, b := range w.namesOf(q.Broker) {
			if !w.Rights.Allows(policy.MessagesRead, b.Place(q.Name, q.Address)) {
				continue
			}
			where := strconv.Quote(q.Name)
			if b != w.Broker {
				where += " on broker " + strconv.Quote(b.Name)
			}
			return report.Errorf(report.Forbidden,
				"This would put messages that you may not read into %s, where you may. It needs %s on their source too.", where, policy.MessagesRead)
		}
	}
	return nil
}

// namesOf lists the brokers under which a node on the route is configured, each with grants of its own.
// A node with no name can be any broker that has not yet told its id.
func (w *Write) namesOf(brokerName string) []*Broker {
	named := w.gate.Broker(brokerName)
	if named == w.Broker {
		return []*Broker{named}
	}
	nodeID := ""
	if named != nil {
		nodeID = named.Poller.Health().NodeID
	}
	return slices.DeleteFunc(w.gate.Brokers(), func(b *Broker) bool { return b.Poller.Health().NodeID != nodeID })
}

// CheckNoDisclosureThrough is CheckNoDisclosure for every queue that these addresses feed.
func (w *Write) CheckNoDisclosureThrough(ctx context.Context, from policy.Place, addresses ...string) error {
	if w.Rights.Allows(policy.MessagesRead, from) {
		return nil
	}
	reached, err := route.Reach(ctx, w.View(), addresses...)
	if err != nil {
		return err
	}
	return w.checkNoneDiscloses(from, reached)
}

// warnIfUncovered names each masking rule that covers some of the cargo now, and will not where it arrives.
func (w *Write) warnIfUncovered(cargo route.Cargo, to route.Arrival) {
	on := w.gate.Broker(to.Broker)
	if on == nil {
		return // nobody reads there through fletch
	}
	for _, rule := range w.Covering {
		stays := rule.On(on.Environment.Name, on.Name) && w.Masks.Covers(rule, to.QueueRef, broker.Message{Origin: to.Origin})
		if stays || to.IsLink() || !w.coversAny(rule, cargo, to.Part) {
			continue
		}
		w.Involve(rule.Name)
		w.Notify(report.Warnf("COVER_ENDS",
			"The masking rule %q will no longer cover what arrives in %s, so anyone who may read there will see what it hides. The broker remembers only one origin. Choose a queue that a rule matches, or add a rule first.",
			rule.Name, w.describe(on, to.QueueRef)))
	}
}

// coversAny reports whether a rule that may cover some of a queue's messages covers any in this part. In doubt it does.
func (w *Write) coversAny(rule *mask.Rule, cargo route.Cargo, part selector.Selector) bool {
	from := cmp.Or(cargo.From, w.Source()) // what is relayed travels as new messages
	if cargo.Message != nil || cargo.Some == nil || rule.Matches(from) {
		return true
	}
	found, err := cargo.Some(selector.And(part, w.Masks.Covered(from, rule)))
	return found || err != nil
}

func (w *Write) describe(on *Broker, q broker.QueueRef) string {
	view := w.gate.newView(on, nil, w.Rights)
	view.far = on != w.Broker
	return view.Describe(q)
}
