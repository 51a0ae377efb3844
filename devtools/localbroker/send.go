package localbroker

import (
	"context"
	"fmt"
)

// Send sends messages in order with a core client, and returns once the broker
// has committed them. They carry no routing type, so they reach an address's
// anycast and multicast queues alike; "address::queue" reaches only that queue.
//
// The address must exist. Recent brokers refuse one with * or # in its name.
func (b *Broker) Send(ctx context.Context, address string, messages ...Message) error {
	return b.SendMany(ctx, address, len(messages), messages...)
}

// SendMany sends n messages as Send does, repeating the cycle as often as that
// takes. Each has its own user id. An empty cycle stands for one zero Message.
// After an error from either, some messages may have been sent.
func (b *Broker) SendMany(ctx context.Context, address string, n int, cycle ...Message) error {
	if len(cycle) == 0 {
		cycle = []Message{{}}
	}
	messages, err := toWire(cycle)
	if err == nil {
		_, err = b.run(ctx, request{Command: "send", Target: address, Count: n, Messages: messages})
	}
	if err != nil {
		return fmt.Errorf("send to %q: %w", address, err)
	}
	return nil
}

func toWire(messages []Message) ([]wireMessage, error) {
	wired := make([]wireMessage, len(messages))
	for i, message := range messages {
		var err error
		if wired[i], err = message.wire(); err != nil {
			return nil, err
		}
	}
	return wired, nil
}
