package route

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

// AnyMessages is cargo of which nothing is known, so that every filter may pass some of it.
func AnyMessages() Cargo {
	return Cargo{Count: 1, Some: func(selector.Selector) (bool, error) { return true, nil }}
}

// Reach lists every queue that these addresses feed, by a wildcard or any divert
// too, whatever the filters. A queue named after an address can be made at any time, and so counts.
func Reach(ctx context.Context, view View, addresses ...string) ([]broker.QueueRef, error) {
	var reached []broker.QueueRef
	seen := map[string]bool{}
	for todo := slices.Clone(addresses); len(todo) > 0; todo = todo[1:] {
		address := broker.BareAddress(todo[0])
		if seen[address] {
			continue
		}
		seen[address] = true
		queues, err := boundQueues(ctx, view, address)
		if err != nil {
			return nil, err
		}
		for _, q := range queues {
			reached = append(reached, q.QueueRef)
		}
		reached = append(reached, broker.QueueRef{Name: address, Address: address})
		diverts, err := DivertsFrom(ctx, view, address)
		if err != nil {
			return nil, err
		}
		for _, d := range diverts {
			todo = append(todo, d.Targets()...)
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
