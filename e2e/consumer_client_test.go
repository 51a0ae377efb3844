package e2e

import (
	"fmt"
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
