package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"fletch/devtools/localbroker"
)

// shop is every queue of the demo. Each has an address of its own name.
var shop = []department{
	{queue: "orders", message: order, waiting: 30, rate: 4, failure: orderForUnknownItem, failures: 11},
	{queue: "payments", message: payment, waiting: 20, rate: 3, failure: declinedPayment, failures: 23},
	{queue: "payments.review", message: riskyPayment, waiting: 140},
	{queue: "shipping", message: shipment, waiting: 45, rate: 2, failure: shipmentWithNoPostcode, failures: 6},
	{queue: "notifications", message: notification, waiting: 10, rate: 6, outage: 3000},
}

// department is one queue, and what happens in it.
type department struct {
	queue   string
	message func() localbroker.Message
	// waiting is how many messages it starts with.
	waiting int
	// rate is how many arrive in an average second. With none, it has no consumer either.
	rate float64
	// failure makes a message that its consumer rejects, and failures is how many it has met.
	failure  func() localbroker.Message
	failures int
	// outage is how many sound messages were dead-lettered while its consumer was broken.
	outage int
}

// The card numbers are those that payment providers publish for tests.
var cards = []string{"4242424242424242", "4111111111111111", "5555555555554444", "378282246310005"}

const declinedCard = "4000000000000002"

// The bodies stay under the 256 characters that a broker shows by default.

func order() localbroker.Message { return orderFor(pick("MUG-01", "TEE-M", "CAP-02", "BAG-XL")) }

func orderForUnknownItem() localbroker.Message { return orderFor("LAMP-99") }

func orderFor(sku string) localbroker.Message {
	quantity := 1 + rand.IntN(4)
	cents := int64(quantity * pick(1290, 2450, 5900))
	express := rand.IntN(4) == 0
	m := localbroker.Message{
		Text: fmt.Sprintf(`{"order":%q,"customer":%q,"items":[{"sku":%q,"quantity":%d}],"amountCents":%d,"currency":"EUR"}`,
			orderID(), customerID(), sku, quantity, cents),
		Properties: map[string]any{"region": region(), "amountCents": cents, "quantity": quantity, "express": express},
	}
	if express {
		m.Priority = new(7)
	}
	return m
}

func payment() localbroker.Message { return paymentBy(pick(cards...), rand.IntN(40)) }

func declinedPayment() localbroker.Message { return paymentBy(declinedCard, rand.IntN(40)) }

// riskyPayment waits for a person to look at it.
func riskyPayment() localbroker.Message {
	m := paymentBy(pick(cards...), 70+rand.IntN(30))
	m.Priority = new(pick(2, 4, 4, 8))
	return m
}

func paymentBy(card string, riskPercent int) localbroker.Message {
	cents := int64(500 + rand.IntN(40_000))
	expiry := time.Now().AddDate(0, 1+rand.IntN(48), 0).Format("01/06")
	return localbroker.Message{
		Text: fmt.Sprintf(`{"order":%q,"customer":%q,"amountCents":%d,"currency":"EUR","card":{"number":%q,"expiry":%q}}`,
			orderID(), customerID(), cents, card, expiry),
		Properties: map[string]any{"region": region(), "amountCents": cents, "risk": float64(riskPercent) / 100},
	}
}

func shipment() localbroker.Message { return shipmentTo(fmt.Sprint(10_000 + rand.IntN(89_999))) }

func shipmentWithNoPostcode() localbroker.Message { return shipmentTo("") }

func shipmentTo(postcode string) localbroker.Message {
	grams := 200 + rand.IntN(4000)
	return localbroker.Message{
		Text: fmt.Sprintf(`{"order":%q,"to":{"customer":%q,"country":%q,"postcode":%q},"grams":%d}`,
			orderID(), customerID(), pick("DE", "FR", "IT"), postcode, grams),
		Properties: map[string]any{"region": "eu", "warehouse": pick("north", "south"), "grams": grams},
	}
}

func notification() localbroker.Message {
	return localbroker.Message{
		Text: fmt.Sprintf(`{"order":%q,"customer":%q,"template":%q}`,
			orderID(), customerID(), pick("order-confirmed", "payment-received", "parcel-sent")),
		Properties: map[string]any{"region": region(), "channel": pick("email", "email", "sms")},
		NonDurable: true,
	}
}

func orderID() string { return fmt.Sprintf("o-%d", 50_000+rand.IntN(50_000)) }

func customerID() string { return fmt.Sprintf("c-%d", 1000+rand.IntN(200)) }

func region() string { return pick("eu", "eu", "us", "apac") }

func pick[T any](choices ...T) T { return choices[rand.IntN(len(choices))] }
