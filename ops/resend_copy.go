package ops

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/selector"
)

// crossingWait is how long a resent copy is given to leave a link to another node.
const crossingWait = 2 * time.Second

// findCopy looks in every queue that the copy can have reached. A receipt is no proof of it: any producer raises the counters.
func (x *resending) findCopy(ctx context.Context) (bool, error) {
	queues := slices.Concat(x.route.Arrivals, x.route.Standby, x.route.Later)
	var unread error
	for _, q := range queues {
		if q.IsLink() || !q.Exists() {
			continue // it has not arrived while it is in a link, and beyond one that queue cannot be read
		}
		if q.Via != nil {
			x.awaitCrossing(ctx, *q.Via)
		}
		found, err := x.holdsCopy(ctx, q.Location())
		if found {
			return true, nil
		}
		if err != nil {
			unread = x.Conceal(q.Broker, err)
		}
	}
	return false, unread
}

// awaitCrossing waits while the copy is in a link. The far node has it before the link lets go of it.
func (x *resending) awaitCrossing(ctx context.Context, via route.Via) {
	link := route.Location{Broker: via.Broker, QueueRef: via.Link}
	if x.crossingEnds.IsZero() {
		x.crossingEnds = time.Now().Add(crossingWait)
	}
	for time.Now().Before(x.crossingEnds) {
		// A link that cannot be read only ends the wait.
		if held, _ := x.holdsCopy(ctx, link); !held {
			return
		}
		select {
		case <-time.After(crossingWait / 20):
		case <-ctx.Done():
			return
		}
	}
}

// holdsCopy looks among the messages that wait, and then among those that are with a consumer.
func (x *resending) holdsCopy(ctx context.Context, at route.Location) (bool, error) {
	reader := x.ReaderOn(at.Broker)
	found, err := reader.AtLeast(ctx, at.QueueRef, selector.Equals(broker.UserIDHeader, x.parcel.UserID), 1)
	if found || err != nil {
		return found, err
	}
	q, err := reader.Queue(ctx, at.Name, &at.QueueRef)
	if err != nil {
		return false, err
	}
	inFlight, err := reader.List(ctx, q, broker.InFlight)
	return slices.ContainsFunc(inFlight, func(m broker.Message) bool { return m.UserID == x.parcel.UserID }), err
}
