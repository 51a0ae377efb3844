package localbroker

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/go-amqp"
)

// SendAMQP sends messages, exactly as given, to an anycast address, and returns
// once the broker has accepted them. The broker creates a missing address and
// queue. A message with no Header is not durable, and one with no MessageID has
// no user id.
func (b *Broker) SendAMQP(ctx context.Context, address string, messages ...*amqp.Message) error {
	conn, err := amqp.Dial(ctx, b.AMQPURL, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain(b.User, b.Password)})
	if err == nil {
		err = errors.Join(sendAMQP(ctx, conn, address, messages), conn.Close())
	}
	if err != nil {
		return fmt.Errorf("send to %q over AMQP: %w", address, err)
	}
	return nil
}

func sendAMQP(ctx context.Context, conn *amqp.Conn, address string, messages []*amqp.Message) error {
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	sender, err := session.NewSender(ctx, address, &amqp.SenderOptions{
		TargetCapabilities: []string{"queue"},
		SettlementMode:     amqp.SenderSettleModeUnsettled.Ptr(),
	})
	if err != nil {
		return err
	}
	for _, message := range messages {
		if err := sender.Send(ctx, message, nil); err != nil {
			return err
		}
	}
	return nil
}
