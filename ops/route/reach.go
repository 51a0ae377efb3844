package route

import (
	"context"

	"fletch/broker"
	"fletch/selector"
)

// AnyMessages is cargo of which nothing is known, so that every filter may pass some of it.
func AnyMessages() Cargo {
	return Cargo{Count: 1, Some: func(selector.Selector) (bool, error) { return true, nil }}
}

// Reach lists every queue that these addresses feed, by a wildcard, any divert or the cluster
// too, whatever the filters. A queue named after an address can be made at any time, and so counts.
func Reach(ctx context.Context, view View, addresses ...string) ([]Location, error) {
	type step struct {
		view    View
		address string
	}
	var todo []step
	for _, address := range addresses {
		todo = append(todo, step{view, address})
	}
	var reached []Location
	seen := map[[2]string]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		view, address := todo[0].view, broker.BareAddress(todo[0].address)
		key := [2]string{view.Broker(), address}
		if seen[key] {
			continue
		}
		seen[key] = true
		queues, err := boundQueues(ctx, view, address)
		if err != nil {
			return nil, err
		}
		for _, q := range queues {
			reached = append(reached, Location{view.Broker(), q.QueueRef})
		}
		reached = append(reached, Location{view.Broker(), broker.QueueRef{Name: address, Address: address}})
		diverts, err := DivertsFrom(ctx, view, address)
		if err != nil {
			return nil, err
		}
		for _, d := range diverts {
			for _, to := range d.Targets() {
				todo = append(todo, step{view, to})
			}
		}
		remotes, err := view.Remotes(ctx, address)
		if err != nil {
			return nil, err
		}
		for _, r := range remotes {
			reached = append(reached, Location{view.Broker(), r.Link}, Location{r.Broker, r.Queue.QueueRef})
			if r.Node != nil {
				todo = append(todo, step{r.Node, address})
			}
		}
	}
	return reached, nil
}

// Loops reports whether the other diverts lead from one of a divert's addresses back into it, whatever their filters.
func Loops(ctx context.Context, view View, d broker.Divert, to string) (bool, error) {
	seen := map[string]bool{}
	for todo := []string{to}; len(todo) > 0; todo = todo[1:] {
		address := broker.BareAddress(todo[0])
		if view.Wildcards().Covers(d.SourceAddress, address) {
			return true, nil
		}
		if seen[address] {
			continue
		}
		seen[address] = true
		diverts, err := DivertsFrom(ctx, view, address)
		if err != nil {
			return false, err
		}
		for _, other := range diverts {
			if other.Name != d.Name {
				todo = append(todo, other.Targets()...)
			}
		}
	}
	return false, nil
}
