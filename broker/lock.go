package broker

import (
	"context"
	"sync"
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

// lockWait is how a call gets its turn at the management lock.
type lockWait int

const (
	// bounded is a request's wait, within the limits lockWait, lockWaiters and lockCalls.
	bounded lockWait = iota
	// patient is a bulk action's wait, which lasts as long as its context.
	patient
	// held is no wait: the call is part of a Turn.
	held
)

// enter waits for the turn, first come first served.
func (q *lockQueue) enter(ctx context.Context, wait lockWait) (leave func(), err error) {
	switch wait {
	case held:
		return func() {}, nil
	case patient:
		return q.wait(ctx, nil)
	}
	if err := spend(ctx); err != nil {
		return nil, err
	}
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > int64(q.limits.LockWaiters) {
		return nil, report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and the %d calls that limits.lockWaiters allows are already waiting. Nothing was sent. Try again shortly.",
			q.broker, q.limits.LockWaiters)
	}
	timer := time.NewTimer(q.limits.LockWait)
	defer timer.Stop()
	return q.wait(ctx, timer.C)
}

func (q *lockQueue) wait(ctx context.Context, timeout <-chan time.Time) (leave func(), err error) {
	select {
	case q.turn <- struct{}{}:
		return sync.OnceFunc(func() { <-q.turn }), nil
	case <-timeout:
		return nil, report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and was still busy with another after the %s of limits.lockWait. Nothing was sent. Try again shortly.",
			q.broker, q.limits.LockWait)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Patient returns the connection with calls that wait for their turn for as long as their context lasts.
func (conn *Connection) Patient() *Connection { return conn.c.connection(patient) }

// Turn is a turn at the management lock. Its calls do not wait again, so a check
// and the write that it guards have nothing of fletch's between them.
type Turn struct {
	*Connection
	// Release ends the turn. It may be called more than once.
	Release func()
}

// TakeTurn waits as any call of this Writer would, and keeps the turn until it is released.
func (w *Writer) TakeTurn(ctx context.Context) (*Turn, error) {
	release, err := w.c.lock.enter(ctx, w.wait)
	if err != nil {
		return nil, err
	}
	return &Turn{Connection: w.c.connection(held), Release: release}, nil
}

// lockedRead sends reads that take the management lock. The turn is kept until
// the broker has answered, even if the caller has left.
func (h handle) lockedRead(ctx context.Context, calls ...*call) error {
	leave, err := h.c.lock.enter(ctx, h.wait)
	if err != nil {
		return err
	}
	return h.c.detach(ctx, leave, calls)
}

// lockedWrite sends a change that takes the management lock.
func (h handle) lockedWrite(ctx context.Context, calls ...*call) error {
	leave, err := h.c.lock.enter(ctx, h.wait)
	if err != nil {
		return err
	}
	defer leave()
	return h.c.write(ctx, calls...)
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

// AsOneCall charges the budget once for a series of calls that has a bound of its own.
func AsOneCall(ctx context.Context) (context.Context, error) {
	return context.WithValue(ctx, budgetKey{}, nil), spend(ctx)
}

func spend(ctx context.Context) error {
	b, ok := ctx.Value(budgetKey{}).(*budget)
	if ok && b.spent.Add(1) > int64(b.limit) {
		return report.Exceeded("lockCalls", b.limit, "This request needs too many calls that take the broker's management lock (browses, counts and actions on messages)")
	}
	return nil
}
