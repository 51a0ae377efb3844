package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

// amqpClient is one AMQP connection, which stays until the test ends.
type amqpClient struct {
	t       *testing.T
	id      string
	conn    *amqp.Conn
	session *amqp.Session
}

func connectAMQP(t *testing.T, b *localbroker.Broker) *amqpClient {
	t.Helper()
	id := unique("client")
	conn, err := amqp.Dial(t.Context(), b.AMQPURL, &amqp.ConnOptions{ContainerID: id, SASLType: amqp.SASLTypePlain(b.User, b.Password)})
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // the test may have had it closed
	session, err := conn.NewSession(t.Context(), nil)
	check(t, err)
	return &amqpClient{t, id, conn, session}
}

// amqpConsumer takes only as many messages as it is told to.
type amqpConsumer struct {
	*amqp.Receiver
	t    *testing.T
	held []*amqp.Message
}

// hold attaches a consumer, with a selector if one is given, that keeps n messages in flight.
func (c *amqpClient) hold(queue string, n int, selector ...string) *amqpConsumer {
	c.t.Helper()
	options := &amqp.ReceiverOptions{Credit: -1, SourceCapabilities: []string{"queue"}}
	for _, text := range selector {
		options.Filters = append(options.Filters, amqp.NewSelectorFilter(text))
	}
	receiver, err := c.session.NewReceiver(c.t.Context(), queue, options)
	check(c.t, err)
	consumer := &amqpConsumer{Receiver: receiver, t: c.t}
	consumer.take(n)
	return consumer
}

func (c *amqpConsumer) take(n int) {
	c.t.Helper()
	for range n {
		check(c.t, c.IssueCredit(1))
		m, err := c.Receive(c.t.Context(), nil)
		check(c.t, err)
		c.held = append(c.held, m)
	}
}

func (c *amqpConsumer) acknowledge() {
	c.t.Helper()
	for _, m := range c.held {
		check(c.t, c.AcceptMessage(c.t.Context(), m))
	}
	c.held = nil
}

func (c client) consumers(queue, fields string) value {
	c.t.Helper()
	return c.queue(queue, fmt.Sprintf("consumers { %s }", fields)).at("consumers")
}

// closing is the arguments that close the queue's nth consumer.
func (c client) closing(queue string, n int) vars {
	c.t.Helper()
	id := c.server.admin(c.t).on(c.broker).consumers(queue, "id").items()[n].at("id").text()
	return merged(c.named(queue), vars{"consumerId": id}, because)
}

// disconnecting is the arguments that close the connection of the queue's nth consumer.
func (c client) disconnecting(queue string, n int) vars {
	c.t.Helper()
	id := c.server.admin(c.t).on(c.broker).consumers(queue, "connectionId").items()[n].at("connectionId").text()
	return merged(vars{"broker": c.broker, "connectionId": id}, because)
}

// send attaches a producer, which stays, and sends n messages.
func (c *amqpClient) send(address string, n int) {
	c.t.Helper()
	sender, err := c.session.NewSender(c.t.Context(), address, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	check(c.t, err)
	for range n {
		check(c.t, sender.Send(c.t.Context(), amqp.NewMessage([]byte("a")), nil))
	}
}

// holders has a way to keep n messages of a queue in flight for each protocol.
var holders = map[string]func(t *testing.T, queue string, n int){
	"core": func(t *testing.T, queue string, n int) { hold(t, queue, n) },
	"AMQP": func(t *testing.T, queue string, n int) { connectAMQP(t, artemis).hold(queue, n) },
}

// wantDeliveries empties the queue, and checks which delivery of each message that was.
func wantDeliveries(t *testing.T, queue string, want ...int) {
	t.Helper()
	var got []int
	for _, m := range receive(t, queue, len(want)) {
		got = append(got, m.DeliveryCount)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the delivery counts in %s are %v, want %v", queue, got, want)
	}
	awaitDepth(t, queue, 0)
}
