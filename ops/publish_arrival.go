package ops

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
)

const (
	// A publish waits for sureWait to see its message in the queues that must get it, and for mayWait if none must.
	sureWait, mayWait = 5 * time.Second, 200 * time.Millisecond
	// arrivalPause is the least time between two looks.
	arrivalPause = 10 * time.Millisecond
)

// awaitArrival gives a new message time to reach its queues, so that the next read shows it.
// The broker answers before it has, and then adds it to one queue after another.
func awaitArrival(ctx context.Context, reader *broker.Reader, along route.Route, mayRepeat bool) {
	before := map[broker.QueueRef]route.Arrival{}
	var refs []broker.QueueRef
	for _, arrival := range along.Arrivals {
		if arrival.IsLocal() {
			before[arrival.QueueRef] = arrival
			refs = append(refs, arrival.QueueRef)
		}
	}
	// due has the groups of queues of which one must get it.
	var due []string
	for _, q := range gate.Expected(along) {
		if q.GetsAll && !mayRepeat {
			due = append(due, q.Group)
		}
	}
	wait := mayWait
	if len(due) > 0 {
		wait = sureWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for pause := arrivalPause; len(refs) > 0; pause += pause / 2 {
		queues, err := reader.Queues(ctx, refs)
		if err != nil || len(queues) < len(refs) {
			return
		}
		reached := map[string]bool{}
		for _, now := range queues {
			if earlier := before[now.QueueRef]; now.Added != earlier.Added {
				reached[earlier.RoutingName()] = true
			}
		}
		if len(reached) > 0 && !slices.ContainsFunc(due, func(group string) bool { return !reached[group] }) {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
