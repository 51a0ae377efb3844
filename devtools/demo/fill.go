package main

import (
	"context"
	"fmt"
	"time"

	"fletch/devtools/localbroker"
)

// openShop creates the shop's queues, its dead letters, its waiting messages and its troubles.
func openShop(ctx context.Context, artemis *localbroker.Broker) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for _, d := range shop {
		if err := artemis.CreateQueue(ctx, localbroker.Queue{Name: d.queue}); err != nil {
			return err
		}
		if d.failures > 0 {
			if err := d.fail(ctx, artemis); err != nil {
				return fmt.Errorf("dead-letter the failures of %s: %w", d.queue, err)
			}
		}
		if d.outage > 0 {
			if err := d.sufferOutage(ctx, artemis); err != nil {
				return fmt.Errorf("dead-letter the outage of %s: %w", d.queue, err)
			}
		}
		if err := artemis.Send(ctx, d.queue, several(d.waiting, d.message)...); err != nil {
			return err
		}
	}
	return makeTrouble(ctx, artemis)
}

// fail has a consumer reject the failures until the broker itself dead-letters
// them. The queue must be empty, as that consumer rejects whatever it gets.
func (d department) fail(ctx context.Context, artemis *localbroker.Broker) error {
	if err := artemis.Send(ctx, d.queue, several(d.failures, d.failure)...); err != nil {
		return err
	}
	stop, err := artemis.Reject(ctx, d.queue)
	if err != nil {
		return err
	}
	defer stop()
	for {
		if depth, err := artemis.Depth(ctx, d.queue); err != nil || depth == 0 {
			return err
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// sufferOutage dead-letters in one call what a consumer would be slow to reject.
// The queue must be empty.
func (d department) sufferOutage(ctx context.Context, artemis *localbroker.Broker) error {
	if err := artemis.SendMany(ctx, d.queue, d.outage, several(50, d.message)...); err != nil {
		return err
	}
	queue, err := artemis.QueueMBean(ctx, d.queue)
	if err != nil {
		return err
	}
	return artemis.Exec(ctx, queue, "sendMessagesToDeadLetterAddress(java.lang.String)", nil, "")
}

func several(n int, message func() localbroker.Message) []localbroker.Message {
	messages := make([]localbroker.Message, n)
	for i := range messages {
		messages[i] = message()
	}
	return messages
}
