package gate

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/receipt"
)

// Expected lists the queues whose counters should show what goes along a route.
func (w *Write) Expected(arrivals []route.Arrival) []receipt.Queue {
	var queues []receipt.Queue
	for _, arrival := range arrivals {
		all, plain := arrival.Part.Constant()
		q := receipt.Queue{Broker: w.Broker.Name, Ref: arrival.QueueRef, Group: arrival.RoutingName(), GetsAll: all && plain, MayReplace: arrival.ReplacesOriginal}
		if !slices.Contains(queues, q) {
			queues = append(queues, q)
		}
	}
	return queues
}

// OpenReceipt reads the counters of the queues that a send is about to reach.
func (w *Write) OpenReceipt(ctx context.Context, ways receipt.Ways) *receipt.Receipt {
	return receipt.Open(ctx, w.gate.readQueues, ways)
}

func (g *Gate) readQueues(ctx context.Context, brokerName string, refs []broker.QueueRef) (broker.Reading, error) {
	b := g.Broker(brokerName)
	if b == nil {
		return broker.Reading{}, NoBroker(brokerName)
	}
	return b.conn.Reader.ReadQueues(ctx, refs...)
}

// SendOne sends one message along a route, and fails unless the counters then show it.
func (w *Write) SendOne(ctx context.Context, along route.Route, send func() error) error {
	proof := w.OpenReceipt(ctx, receipt.Ways{"": w.Expected(along.Arrivals)})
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
