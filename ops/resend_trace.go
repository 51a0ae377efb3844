package ops

import (
	"context"
	"slices"

	"fletch/ops/route"
)

// A consumer on another node can take a resent copy before it is looked for. The counters
// then stand in for it, but only if it was the one message at every step of its way.

// mostTraced bounds the far queues whose counters a resend reads for that.
const mostTraced = 4

// trace is one reading of the counters on the way to a queue of another node.
type trace struct {
	to route.Arrival
	// routedHere and routedThere count what the address was sent on each node.
	routedHere, routedThere int64
	// crossed and consumed count what was acknowledged in the link and in the queue, and waiting what is in either.
	crossed, consumed, waiting int64
}

// showsOneSince reports whether exactly one message has gone the whole way, and no other any part of it.
func (t trace) showsOneSince(before trace) bool {
	return before.waiting == 0 && t.waiting == 0 &&
		t.routedHere == before.routedHere+1 && t.crossed == before.crossed+1 &&
		t.routedThere == before.routedThere+1 && t.consumed == before.consumed+1
}

// startTraces reads the way to each far queue that has a consumer. It leaves out one that it cannot read.
func (x *resending) startTraces(ctx context.Context) (traces []trace) {
	if x.edit.KeepOriginal || len(x.route.Losses) > 0 {
		return nil
	}
	far := slices.DeleteFunc(slices.Clone(x.route.Arrivals), func(a route.Arrival) bool {
		return a.Via == nil || a.Address != x.to.Address || a.Consumers == 0 || a.Replaces() || a.PurgeOnNoConsumers
	})
	for _, to := range far[:min(len(far), mostTraced)] {
		t := trace{to: to}
		// The addresses are read first here and last afterwards, so that they count all that the queues do.
		if x.readRouted(ctx, &t) == nil && x.readAcknowledged(ctx, &t) == nil {
			traces = append(traces, t)
		}
	}
	return traces
}

// wasConsumed reports whether a trace shows that a consumer has acknowledged the copy.
func (x *resending) wasConsumed(ctx context.Context, traces []trace) bool {
	return slices.ContainsFunc(traces, func(before trace) bool {
		now := trace{to: before.to}
		return x.readAcknowledged(ctx, &now) == nil && x.readRouted(ctx, &now) == nil && now.showsOneSince(before)
	})
}

func (x *resending) readRouted(ctx context.Context, t *trace) (err error) {
	t.routedHere, err = x.Reader.Routed(ctx, t.to.Address)
	if err != nil {
		return err
	}
	t.routedThere, err = x.ReaderOn(t.to.Broker).Routed(ctx, t.to.Address)
	return err
}

func (x *resending) readAcknowledged(ctx context.Context, t *trace) error {
	link, err := x.Reader.QueueConfigs(ctx, t.to.Via.Link)
	if err != nil {
		return err
	}
	queue, err := x.ReaderOn(t.to.Broker).QueueConfigs(ctx, t.to.QueueRef)
	if err != nil {
		return err
	}
	t.crossed, t.consumed = link[0].Acknowledged, queue[0].Acknowledged
	t.waiting = link[0].Depth + queue[0].Depth
	return nil
}
