package broker

import (
	"context"
	"maps"
	"slices"
	"strings"

	"fletch/selector"
)

// Divert reroutes or duplicates what arrives at an address.
type Divert struct {
	Name              string `json:"UniqueName"`
	ForwardingAddress string
	// Exclusive is set when the address's own queues go without what it takes.
	Exclusive bool
	Filter    string
	// RoutingType is ANYCAST, MULTICAST, PASS or STRIP.
	RoutingType string
}

// Targets lists the addresses that each get a copy: the broker splits on commas.
func (d Divert) Targets() []string {
	targets := strings.Split(d.ForwardingAddress, ",")
	for i := range targets {
		targets[i] = strings.TrimSpace(targets[i])
	}
	return targets
}

// Admits selects, of the messages that the broker moves and this divert then
// takes, those that can enter queues of the given type.
func (d Divert) Admits(queues RoutingType) selector.Selector {
	switch d.RoutingType {
	case "STRIP", string(queues):
		return selector.Selector{}
	case "PASS":
		// A moved message gets back the routing type that it had before its last move.
		const kept = "_AMQ_ORIG_ROUTING_TYPE"
		return selector.Or(selector.IsNull(kept), selector.HasText(kept, routingTypeNumbers[queues]))
	}
	return selector.Or()
}

// DivertsFrom reads the diverts that take from an address, by name.
func (r *Reader) DivertsFrom(ctx context.Context, address string) ([]Divert, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, err := readAll[Divert](ctx, r.c.read, id.diverts(address), []string{"UniqueName", "ForwardingAddress", "Exclusive", "Filter", "RoutingType"})
	return slices.SortedFunc(maps.Values(read), func(a, b Divert) int { return strings.Compare(a.Name, b.Name) }), err
}

// DivertNames lists the names of all diverts.
func (r *Reader) DivertNames(ctx context.Context) ([]string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var read struct{ DivertNames []string }
	err = r.c.read(ctx, id.server.attributes(&read, "DivertNames", "Version"))
	return read.DivertNames, err
}
