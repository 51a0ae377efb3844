package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/selector"
)

// sentTo lists the addresses that the matches were sent to. Unless they are picked, that takes a scan.
func (p *planner) sentTo(ctx context.Context) ([]string, error) {
	if p.picks != nil {
		addresses := []string{p.Queue.Address}
		for _, m := range p.picked {
			addresses = append(addresses, m.Address)
		}
		return slices.Compact(slices.Sorted(slices.Values(addresses))), nil
	}
	addressOf := func(m broker.Message) string { return m.Address }
	return p.Reader.Distinct(ctx, p.Queue.QueueRef, p.match, broker.AddressHeader, addressOf, p.Queue.Address)
}

// followToSinks follows the matches to their dead-letter or expiry address. Where
// one ends up can depend on the address that it was sent to, so it goes by those.
func (p *planner) followToSinks(ctx context.Context, addresses []string, sinkFor func(sentTo string) (route.Sink, error)) ([]route.Arrival, error) {
	var arrivals []route.Arrival
	for _, address := range addresses {
		sink, err := sinkFor(address)
		if err != nil {
			return nil, err
		}
		p.Detail["target"] = sink.Address
		cargo := p.cargo(ctx, address)
		if len(addresses) > 1 {
			cargo.Part = selector.Equals(broker.AddressHeader, address)
		}
		found, err := p.follow(ctx, cargo, route.ToSink(sink))
		if err != nil {
			return nil, err
		}
		arrivals = append(arrivals, found.Arrivals...)
	}
	return arrivals, nil
}

// aimAt sets the targets of a call in one go. A queue that the broker has yet to make cannot be checked again.
func (p *planner) aimAt(arrivals []route.Arrival) {
	for _, arrival := range arrivals {
		if arrival.Exists() && arrival.IsLocal() {
			p.a.Plan.Targets = append(p.a.Plan.Targets, arrival.QueueRef)
		}
	}
}
