// Package route says where messages would go, and what would be lost on the way.
// The broker reports success wherever a message ends up, so every way of sending
// asks Follow first. It knows no callers or rights, and changes nothing.
package route

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Route is what would become of some cargo.
type Route struct {
	// Arrivals is the queues that may get some of it.
	Arrivals []Arrival
	// Standby is the queues of other nodes that would, if a consumer came to them first.
	Standby []Arrival
	// Later is those to which the cluster can pass it on once it has arrived.
	Later []Arrival
	// Stranded is the Arrivals from which it should pass it on, and will not.
	Stranded []Stranding
	// Losses is empty if nothing would be lost.
	Losses []Loss
	// Addresses is those that it is sent to, before any divert. It is empty for a move.
	Addresses []string
	// Bounded is set if a queue or address on the way can turn messages away.
	Bounded bool
	Notices []report.Notice
}

// Arrival is a queue, and the part of the cargo that it may get.
type Arrival struct {
	broker.QueueConfig
	// Broker is the one that it is on, and Via is set if that is another node. A queue
	// on a node that cannot be read is stood in for by the link that leads there.
	Broker string
	Via    *Via
	// Part selects those messages while they are still in their source.
	Part selector.Selector
	// Origin is what they would record there, or nil.
	Origin *broker.Origin
	// ReplacesOriginal is set if the cargo is meant to take the place of a message in this last-value queue.
	ReplacesOriginal bool
}

// Via is the link by which messages leave a broker.
type Via struct {
	Broker string
	Link   broker.QueueRef
}

// Location is a queue on a broker.
type Location struct {
	Broker string
	broker.QueueRef
}

// Location is where they arrive.
func (a Arrival) Location() Location { return Location{a.Broker, a.QueueRef} }

// IsLocal reports whether it is an ordinary queue of the broker that the cargo starts on.
func (a Arrival) IsLocal() bool { return a.Via == nil && !a.IsLink() }

// Exists is false for a queue that the broker will create on first use.
func (a Arrival) Exists() bool { return a.Incarnation != 0 }

// Way is one way of sending. The functions in way.go make them.
type Way func(context.Context, *branch) error

// Follow sends cargo along a way, in thought. An error means that there is no
// such way, or that the broker could not be read. Losses are in the Route.
func Follow(ctx context.Context, view View, cargo Cargo, way Way) (Route, error) {
	var route Route
	start := &branch{route: &route, view: view, cargo: cargo, part: cargo.Part, admits: cargo.admits, rewritten: cargo.rewritten()}
	err := way(ctx, start)
	return route, err
}

// First returns the first loss of any of these kinds, or of any kind at all with none named.
func (r Route) First(kinds ...LossKind) (Loss, bool) {
	for _, loss := range r.Losses {
		if len(kinds) == 0 || slices.Contains(kinds, loss.Kind) {
			return loss, true
		}
	}
	return Loss{}, false
}

// IsBent reports whether the cargo can meet what a move would pass by: another node, a divert, or other subscribers.
func (r Route) IsBent(ctx context.Context, view View) (bool, error) {
	isFar := func(a Arrival) bool { return !a.IsLocal() }
	if len(r.Standby) > 0 || slices.ContainsFunc(r.Arrivals, isFar) || r.count("RETRY_FANS_OUT") > 0 {
		return true, nil
	}
	for _, address := range r.Addresses {
		if diverts, err := DivertsFrom(ctx, view, address); err != nil || len(diverts) > 0 {
			return true, err
		}
	}
	return false, nil
}

// IsDiverted reports whether a divert takes some of the cargo away from where it is sent.
func (r Route) IsDiverted() bool { return r.count("DIVERTED") > 0 }

// Beyond is how many messages wait in the queues of other nodes that the cargo can reach.
func (r Route) Beyond() (waiting int64) {
	depths := map[Location]int64{}
	for _, arrival := range slices.Concat(r.Arrivals, r.Standby, r.Later) {
		if !arrival.IsLocal() {
			depths[arrival.Location()] = arrival.Depth
		}
	}
	for _, depth := range depths {
		waiting += depth
	}
	return waiting
}

func (r Route) count(noticeCode string) (n int) {
	for _, notice := range r.Notices {
		if notice.Code == noticeCode {
			n++
		}
	}
	return n
}
