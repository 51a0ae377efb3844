package localbroker

import (
	"context"
	"fmt"
)

// Receive consumes and acknowledges up to n messages, in the order of delivery.
// It returns fewer once the queue has delivered nothing for half a second.
func (b *Broker) Receive(ctx context.Context, queue string, n int) ([]Received, error) {
	messages, err := b.run(ctx, request{Command: "receive", Target: queue, Count: n})
	if err != nil {
		return nil, fmt.Errorf("receive from %q: %w", queue, err)
	}
	received := make([]Received, len(messages))
	for i, message := range messages {
		if received[i], err = message.received(); err != nil {
			return nil, fmt.Errorf("receive from %q: %w", queue, err)
		}
	}
	return received, nil
}

// Hold attaches a consumer that takes exactly n messages, which may be none,
// and leaves them in flight. It fails if it waits ten seconds for one. Old
// versions of the client take one more after a small compressed message.
//
// The consumer outlives the context. It stays until release, which returns when
// it has closed, and may be called more than once.
func (b *Broker) Hold(ctx context.Context, queue string, n int) (release func(), err error) {
	release, err = b.attach(ctx, request{Command: "hold", Target: queue, Count: n})
	if err != nil {
		return nil, fmt.Errorf("hold messages of %q: %w", queue, err)
	}
	return release, nil
}

// Hang attaches a consumer that acknowledges n messages and does not commit, and whose
// listener then hangs in the next. It stays until release, which works like Hold's.
func (b *Broker) Hang(ctx context.Context, queue string, n int) (release func(), err error) {
	release, err = b.attach(ctx, request{Command: "hang", Target: queue, Count: n})
	if err != nil {
		return nil, fmt.Errorf("hang on a message of %q: %w", queue, err)
	}
	return release, nil
}

// Reject attaches a consumer that rolls back every message, so that the broker
// dead-letters each after maxDeliveryAttempts, 10 by default. The consumer
// stays until stop, which works like Hold's release.
func (b *Broker) Reject(ctx context.Context, queue string) (stop func(), err error) {
	stop, err = b.attach(ctx, request{Command: "reject", Target: queue})
	if err != nil {
		return nil, fmt.Errorf("reject messages of %q: %w", queue, err)
	}
	return stop, nil
}
