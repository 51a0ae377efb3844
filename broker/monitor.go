package broker

import (
	"context"
	"errors"
	"time"

	"fletch/report"
)

// errHeldUp ends the wait for the monitors of a list's queues.
var errHeldUp = errors.New("one of the queues is busy")

// monitorRead sends a read that waits for a queue's monitor, which a bulk action
// can hold for minutes. Such reads have slots of their own, kept until the broker answers.
func (c *client) monitorRead(ctx context.Context, ask *call) error {
	if c.isHeldUp(ask) {
		return c.queueBusy()
	}
	row := rowOf(ctx)
	if row == nil || row.list == nil {
		return c.monitorReadAlone(ctx, ask)
	}
	if forRow := ask.forRow; forRow != nil {
		ask.forRow = func(q QueueRef) *call {
			if other := forRow(q); other != nil && !c.isHeldUp(other) {
				return other
			}
			return nil
		}
	}
	if err := row.read(ctx, lane{c: c, monitor: true}, []*call{ask}); !errors.Is(err, errHeldUp) {
		return err
	}
	// One busy queue holds up all that were sent with it, so each then asks for itself.
	// That is once for each queue, and no doing of the caller's, whose limit it leaves alone.
	answer, err := onceForRows(ctx, c, ask.key(), func(ctx context.Context) (reply, error) {
		alone := *ask
		alone.into, alone.raw = nil, &reply{}
		if err := c.monitorReadAlone(context.WithValue(ctx, brokerCalls, nil), &alone); err != nil {
			return reply{}, err
		}
		return *alone.raw, nil
	})
	if err != nil {
		return err
	}
	return c.result(ask, answer, false)
}

func (c *client) monitorReadAlone(ctx context.Context, calls ...*call) error {
	if err := brokerCalls.spend(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithTimeoutCause(ctx, monitorWait, c.queueBusy())
	defer stop()
	t, err := c.slotOrAnswer(ctx, c.monitorSlots, nil, calls)
	if t == nil {
		return err
	}
	answered := func() {}
	if len(calls) == 1 {
		answered = c.watchMonitor(calls[0])
	}
	return c.detach(ctx, t, func() {
		answered()
		c.monitorSlots.leave(t)
	}, calls)
}

// watchMonitor notes that a read of one queue is out, until answered is called.
func (c *client) watchMonitor(ask *call) (answered func()) {
	sent := time.Now()
	c.monitorsAsked.LoadOrStore(ask.MBean, sent)
	return func() { c.monitorsAsked.CompareAndDelete(ask.MBean, sent) }
}

// isHeldUp reports whether an earlier read of the same queue is still out, long
// after it was sent. Another would only take one more slot, and hold up its list.
func (c *client) isHeldUp(ask *call) bool {
	sent, out := c.monitorsAsked.Load(ask.MBean)
	return out && time.Since(sent.(time.Time)) > gatheredMonitorWait
}

func (c *client) queueBusy() error {
	return report.Errorf(report.BrokerBusy,
		"A queue of broker %q is busy, as it is during a bulk action, and cannot say this now. Try again when that has ended.", c.Name)
}
