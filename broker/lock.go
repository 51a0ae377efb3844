package broker

import (
	"context"
	"sync/atomic"
	"time"

	"fletch/config"
	"fletch/report"
)

// lockQueue is where calls wait for the broker's one management lock. Every
// browse, count and message action holds that lock, and each that waited inside
// the broker would tie up one of its threads for a minute, unable to leave.
type lockQueue struct {
	broker  string
	limits  config.Limits
	turn    chan struct{}
	waiting atomic.Int64
}

func newLockQueue(broker string, limits config.Limits) *lockQueue {
	return &lockQueue{broker: broker, limits: limits, turn: make(chan struct{}, 1)}
}

// enter waits for the turn, first come first served. After nil, call leave.
func (q *lockQueue) enter(ctx context.Context) error {
	if err := spend(ctx); err != nil {
		return err
	}
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > int64(q.limits.LockWaiters) {
		return report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and the %d calls that limits.lockWaiters allows are already waiting. Nothing was sent. Try again shortly.",
			q.broker, q.limits.LockWaiters)
	}
	timer := time.NewTimer(q.limits.LockWait)
	defer timer.Stop()
	select {
	case q.turn <- struct{}{}:
		return nil
	case <-timer.C:
		return report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and was still busy with another after the %s of limits.lockWait. Nothing was sent. Try again shortly.",
			q.broker, q.limits.LockWait)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *lockQueue) leave() { <-q.turn }

// lockedRead sends reads that take the management lock. A caller who leaves is
// let go at once, but the turn is kept until the broker has answered, since
// nothing stops a call once it runs.
func (c *client) lockedRead(ctx context.Context, calls ...*call) error {
	if err := c.lock.enter(ctx); err != nil {
		return err
	}
	answered := make(chan error, 1)
	c.detached.Go(func() {
		defer c.lock.leave()
		answered <- c.send(c.life, false, calls)
	})
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lockedWrite sends a change that takes the management lock.
func (c *client) lockedWrite(ctx context.Context, calls ...*call) error {
	if err := c.lock.enter(ctx); err != nil {
		return err
	}
	defer c.lock.leave()
	return c.write(ctx, calls...)
}

// budget counts one request's calls that take a management lock.
type budget struct {
	limit int
	spent atomic.Int64
}

type budgetKey struct{}

// WithLockBudget returns a context in which at most limit calls may take a
// management lock. Further ones fail with LimitExceeded.
func WithLockBudget(ctx context.Context, limit int) context.Context {
	return context.WithValue(ctx, budgetKey{}, &budget{limit: limit})
}

// withoutBudget is for follow-up calls that have a bound of their own.
func withoutBudget(ctx context.Context) context.Context {
	return context.WithValue(ctx, budgetKey{}, nil)
}

func spend(ctx context.Context) error {
	b, ok := ctx.Value(budgetKey{}).(*budget)
	if ok && b.spent.Add(1) > int64(b.limit) {
		return report.Exceeded("lockCalls", b.limit, "This request needs too many calls that take the broker's management lock (browses, counts and actions on messages)")
	}
	return nil
}
