package broker

import (
	"context"
	"sync"
	"time"

	"fletch/config"
	"fletch/report"
)

// lockLinger is longer than a write usually takes between two calls, which includes recording its intent.
const lockLinger = 100 * time.Millisecond

// newLockLine returns the line for the broker's one management lock. Every
// browse, count and message action holds that lock, and each that waited inside
// the broker would tie up one of its threads for a minute, unable to leave.
func newLockLine(broker string, limits config.Limits) *waitLine {
	return &waitLine{
		slots: 1, places: limits.LockWaiters, linger: lockLinger,
		full: report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and the %d calls that limits.lockWaiters allows are already waiting. Nothing was sent. Try again shortly.",
			broker, limits.LockWaiters),
		late: report.Errorf(report.BrokerBusy,
			"Broker %q does one management task at a time, and was still busy with another after the %s of limits.lockWait. Nothing was sent. Try again shortly.",
			broker, limits.LockWait),
	}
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

// enter waits for a turn that is shared with no other call.
func (h handle) enter(ctx context.Context) (leave func(), err error) {
	t := &ticket{asker: askerOf(ctx), placeless: h.wait == patient}
	var timeout <-chan time.Time
	switch h.wait {
	case held:
		return func() {}, nil
	case bounded:
		if err := lockCalls.spend(ctx); err != nil {
			return nil, err
		}
		timeout = time.After(h.c.limits.LockWait)
	case patient:
	}
	if err := h.c.lock.wait(ctx, t, timeout); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { h.c.lock.leave(t) }), nil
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
	release, err := w.enter(ctx)
	if err != nil {
		return nil, err
	}
	return &Turn{Connection: w.c.connection(held), Release: release}, nil
}

// lockedRead sends reads that take the management lock. The turn is kept until
// the broker has answered, even if the caller has left.
func (h handle) lockedRead(ctx context.Context, calls ...*call) error {
	if h.wait != bounded {
		leave, err := h.enter(ctx)
		if err != nil {
			return err
		}
		return h.c.detach(ctx, nil, leave, calls)
	}
	if err := lockCalls.spend(ctx); err != nil {
		return err
	}
	t, err := h.c.slotOrAnswer(ctx, h.c.lock, time.After(h.c.limits.LockWait), calls)
	if t == nil {
		return err
	}
	return h.c.detach(ctx, t, func() { h.c.lock.leave(t) }, calls)
}

// lockedWrite sends a change that takes the management lock.
func (h handle) lockedWrite(ctx context.Context, calls ...*call) error {
	leave, err := h.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return h.c.write(ctx, calls...)
}
