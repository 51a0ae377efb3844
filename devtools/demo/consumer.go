package main

import (
	"context"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

const (
	// hungQueue has a consumer that hangs with hungHolds messages, and works again once it has been closed.
	hungQueue = "invoices"
	hungHolds = 5
	// restartDelay is how long a consumer that has been closed stays away.
	restartDelay = 2 * time.Second
)

// consumer is one application's connection, and its link to one queue.
type consumer struct {
	conn *amqp.Conn
	*amqp.Receiver
}

func attach(ctx context.Context, artemis *localbroker.Broker, queue string, credit int32) (consumer, error) {
	conn, err := amqp.Dial(ctx, artemis.AMQPURL, &amqp.ConnOptions{
		ContainerID: queue + "-worker", SASLType: amqp.SASLTypePlain(artemis.User, artemis.Password),
	})
	if err != nil {
		return consumer{}, err
	}
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return consumer{}, err
	}
	receiver, err := session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{Credit: credit, SourceCapabilities: []string{"queue"}})
	return consumer{conn, receiver}, err
}

// consume works through a queue at a steady pace. A visitor can close it, and it then comes back, as an application would.
func consume(ctx context.Context, artemis *localbroker.Broker, queue string, work time.Duration) error {
	for {
		c, err := attach(ctx, artemis, queue, 1)
		if err != nil {
			return err
		}
		c.workUntilClosed(ctx, work)
		if err := c.leave(ctx); err != nil {
			return err
		}
	}
}

func (c consumer) workUntilClosed(ctx context.Context, work time.Duration) {
	for {
		message, err := c.Receive(ctx, nil)
		if err != nil || pause(ctx, work) != nil || c.AcceptMessage(ctx, message) != nil {
			return
		}
	}
}

// leave waits until it is time to come back.
func (c consumer) leave(ctx context.Context) error {
	_ = c.conn.Close() // the broker may have closed it first
	return pause(ctx, restartDelay)
}

// hangConsumer makes hungQueue, and attaches the consumer that takes some of its messages and acknowledges none.
func hangConsumer(ctx context.Context, artemis *localbroker.Broker) (consumer, error) {
	if err := artemis.CreateQueue(ctx, localbroker.Queue{Name: hungQueue}); err != nil {
		return consumer{}, err
	}
	if err := artemis.Send(ctx, hungQueue, several(25, order)...); err != nil {
		return consumer{}, err
	}
	return attach(ctx, artemis, hungQueue, hungHolds)
}

// recoverOnceClosed hangs until someone closes the consumer, and then works.
func (c consumer) recoverOnceClosed(ctx context.Context, artemis *localbroker.Broker) error {
	for {
		if _, err := c.Receive(ctx, nil); err != nil {
			break
		}
	}
	if err := c.leave(ctx); err != nil {
		return err
	}
	return consume(ctx, artemis, hungQueue, time.Second/2)
}
