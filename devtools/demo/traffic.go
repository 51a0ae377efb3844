package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"fletch/devtools/localbroker"
)

const (
	// fullDepth is where a producer holds back, as when someone pauses its queue.
	fullDepth = 100
	// wavePeriod is the time from one rush of arrivals to the next.
	wavePeriod = time.Minute
	// consumerLead is how much faster a consumer is than the average arrivals.
	consumerLead = 1.1
)

// runTraffic keeps messages flowing through the shop. It returns only with an
// error: that of ctx, or the broker's first failure.
func runTraffic(ctx context.Context, artemis *localbroker.Broker, hung consumer) error {
	clients, ctx := errgroup.WithContext(ctx)
	clients.Go(func() error { return hung.recoverOnceClosed(ctx, artemis) })
	for _, d := range shop {
		if d.rate > 0 {
			clients.Go(func() error { return d.produce(ctx, artemis) })
			work := time.Duration(float64(time.Second) / (d.rate * consumerLead))
			clients.Go(func() error { return fmt.Errorf("consume from %q: %w", d.queue, consume(ctx, artemis, d.queue, work)) })
		}
	}
	return clients.Wait()
}

// produce sends in waves, so that the queue fills and drains.
func (d department) produce(ctx context.Context, artemis *localbroker.Broker) error {
	for phase := rand.Float64(); ; phase += 1 / wavePeriod.Seconds() {
		depth, err := artemis.Depth(ctx, d.queue)
		if err != nil {
			return err
		}
		arrivals := int(d.rate*(1+0.8*math.Sin(2*math.Pi*phase)) + rand.Float64())
		if n := min(arrivals, fullDepth-depth); n > 0 {
			if err := artemis.Send(ctx, d.queue, several(n, d.message)...); err != nil {
				return err
			}
		}
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
