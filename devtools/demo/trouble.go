package main

import (
	"context"
	"errors"
	"time"

	"fletch/devtools/localbroker"
)

// makeTrouble adds what makes a queue hard to explain: two diverts, two
// transactions in doubt, and scheduled messages.
func makeTrouble(ctx context.Context, artemis *localbroker.Broker) error {
	var err error
	for _, name := range []string{"orders.bulky", "shipping.samples", "refunds", "reminders"} {
		// Nothing consumes these, so each keeps only its newest messages.
		err = errors.Join(err, artemis.CreateQueue(ctx, localbroker.Queue{Name: name, RingSize: fullDepth}))
	}
	reminders := several(5, notification)
	for i := range reminders {
		reminders[i].DeliverAt = time.Now().Add(time.Duration(i+1) * time.Hour)
	}
	return errors.Join(err,
		artemis.CreateDivert(ctx, localbroker.Divert{Name: "bulky-orders", From: "orders", To: "orders.bulky", Exclusive: true, Filter: "quantity = 4"}),
		artemis.CreateDivert(ctx, localbroker.Divert{Name: "sample-parcels", From: "shipping", To: "shipping.samples", Filter: "warehouse = 'north'"}),
		artemis.Send(ctx, "reminders", reminders...),
		artemis.Prepare(ctx, localbroker.Branch{
			GlobalID: []byte("refund-batch-0412"), Qualifier: []byte("ledger"), FormatID: 1,
			Queue: "payments.review", Receives: 1, Address: "refunds", Sends: several(3, payment),
		}),
		artemis.Prepare(ctx, localbroker.Branch{
			GlobalID: []byte{0x00, 0x9f, 0xc4, 0x1b, 0xfe, 0x07}, Qualifier: []byte{0x01}, FormatID: 131077,
			Address: "notifications", Sends: several(2, order),
		}))
}
