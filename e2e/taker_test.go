package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/broker"
	"fletch/config"
	"fletch/devtools/localbroker"
	"fletch/record"
	"fletch/report"
)

// These use package broker itself, for what no request can stop halfway.

func connectDirectly(t *testing.T, timeout time.Duration) *broker.Connection {
	t.Helper()
	settings := config.Broker{Name: open, URL: artemis.URL, AMQP: artemis.AMQPURL, Origin: "http://localhost",
		Username: artemis.User, Password: config.NewSecret(artemis.Password), Timeout: timeout}
	limits := config.Default().Limits
	limits.WholeMessageBytes = 3 << 20
	conn, err := broker.Connect(settings, limits)
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func anycast(name string) broker.QueueRef {
	return broker.QueueRef{Name: name, Address: name, RoutingType: broker.Anycast}
}

func TestATakerAcknowledgesOnlyWhatCanBeCarriedAndOnlyWhenTold(t *testing.T) {
	t.Parallel()
	q := newQueue(t,
		message{Text: "first"},
		message{Type: localbroker.TypeGeneric, Bytes: []byte{0, 1, 2}},
		message{Type: localbroker.TypeGeneric},
		message{Type: localbroker.TypeMap, Bytes: coreMap(t, vars{"initial": coreChar('x')})},
		message{Bytes: make([]byte, 4<<20)},
		message{Text: "sixth"}, message{Text: "last"})
	taker, err := connectDirectly(t, patience).Writer.OpenTaker(t.Context(), anycast(q))
	check(t, err)

	taken, err := taker.Take(t.Context(), 6)
	check(t, err)
	var got []string
	for _, c := range taken {
		if got = append(got, fmt.Sprint(c.Record.Body.Type, c.Record.Body.Value, c.WhyNot)); c.Message.UserID == "" {
			t.Errorf("message %d has no user id", len(got))
		}
	}
	for i, want := range []string{"first", "of no type", "GENERIC", "a char", "wholeMessageBytes", "sixth"} {
		wantContains(t, got[i], want)
	}
	wantDepth(t, q, 7)
	check(t, taker.Accept(t.Context()))
	_, err = taker.Take(t.Context(), 1)
	check(t, err)
	taker.Close()

	awaitDepth(t, q, 4)
	left := receive(t, q, 4)
	if len(left) != 4 || len(left[0].Bytes) != 3 || left[1].Type != localbroker.TypeMap || left[3].Text != "last" {
		t.Errorf("other messages are left than those that were not accepted")
	}
}

func TestATakerHoldsFewMessagesIfTheyTurnOutLargeAndKeepsTheirOrder(t *testing.T) {
	anyVersion(t)
	q := newQueue(t)
	taker, err := connectDirectly(t, patience).Writer.OpenTaker(t.Context(), anycast(q))
	check(t, err)
	defer taker.Close()
	const n = 8
	for i := range n {
		check(t, artemis.SendAMQP(t.Context(), q, &amqp.Message{Value: fmt.Sprint(i) + strings.Repeat(" ", 2<<20)}))
	}

	order := ""
	for len(order) < n {
		taken, err := taker.Take(t.Context(), n-len(order))
		check(t, err)
		if len(taken) > n/2 {
			t.Fatalf("it took %d at once", len(taken))
		}
		for _, c := range taken {
			order += c.Record.Body.Value.(string)[:1]
		}
		check(t, taker.Accept(t.Context()))
	}
	if order != "01234567" {
		t.Errorf("the order is %s", order)
	}
	awaitDepth(t, q, 0)
}

func TestASenderIsNotKeptWaitingByABlockedAddressAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	q := newQueue(t)
	conn := connectDirectly(t, 3*time.Second)
	sendBatch := func() (broker.Progress, error) {
		sender, err := conn.Writer.OpenSender(t.Context(), broker.Target{Address: q, RoutingType: broker.Anycast})
		check(t, err)
		defer sender.Close()
		text := record.Message{Body: record.Body{Type: record.TextBody, Value: "same"}}
		err = sender.Send(t.Context(), []broker.Consignment{{Record: text, DuplicateID: "fletch-1"}, {Record: text, DuplicateID: "fletch-2"}})
		return sender.Progress(), err
	}
	for range 2 {
		_, err := sendBatch()
		check(t, err)
	}
	awaitDepth(t, q, 2)
	if window, err := conn.Reader.DuplicateWindow(t.Context(), q); err != nil || window != (broker.DuplicateWindow{Size: 20_000, Lasts: true}) {
		t.Errorf("the window is %v, %v", window, err)
	}

	check(t, artemis.Exec(t.Context(), artemis.AddressMBean(q), "block()", nil))
	if progress, err := sendBatch(); !report.Is(err, report.BrokerBusy) || progress.Accepted != 0 {
		t.Errorf("got %v, %v", progress, err)
	}
}
