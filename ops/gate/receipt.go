package gate

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/receipt"
)

// Expected lists the queues whose counters should show what goes along a route.
func Expected(along route.Route) []receipt.Queue {
	// Another node may divert its share, so where there is one only the total counts.
	crosses := len(along.Standby) > 0 || slices.ContainsFunc(along.Arrivals, func(a route.Arrival) bool { return !a.IsLocal() })
	var queues []receipt.Queue
	expect := func(q receipt.Queue) {
		if !slices.Contains(queues, q) {
			queues = append(queues, q)
		}
	}
	for _, arrival := range slices.Concat(along.Arrivals, along.Standby) {
		all, plain := arrival.Part.Constant()
		expect(receipt.Queue{
			Broker: arrival.Broker, Ref: arrival.QueueRef, Group: arrival.RoutingName(),
			GetsAll: all && plain && !crosses, MayReplace: arrival.ReplacesOriginal,
		})
		if via := arrival.Via; via != nil {
			expect(receipt.Queue{Broker: via.Broker, Ref: via.Link, Link: true})
		}
	}
	return queues
}

// OpenReceipt reads the counters of the queues that a send is about to reach.
func (w *Write) OpenReceipt(ctx context.Context, ways receipt.Ways) *receipt.Receipt {
	return receipt.Open(ctx, w.readQueues, ways)
}

func (w *Write) readQueues(ctx context.Context, brokerName string, refs []broker.QueueRef) (broker.Reading, error) {
	b := w.gate.Broker(brokerName)
	if b == nil {
		return broker.Reading{}, NoBroker(brokerName)
	}
	reading, err := b.conn.Reader.ReadQueues(ctx, refs...)
	return reading, w.Conceal(brokerName, err)
}

// SendOne sends one message along a route, and fails unless the counters then show it.
func (w *Write) SendOne(ctx context.Context, along route.Route, send func() error) error {
	proof := w.OpenReceipt(ctx, receipt.Ways{"": Expected(along)})
	if err := send(); err != nil {
		return err
	}
	balance := proof.Close(ctx, map[string]int64{"": 1})
	w.Notify(balance.Notices...)
	if balance.Unaccounted > 0 {
		w.Detail["unaccounted"] = balance.Unaccounted
	}
	return balance.Err()
}
