package broker

import (
	"context"
	"encoding/json"
	"time"

	"fletch/memory"
	"fletch/report"
)

func newReadLine(broker string) *waitLine {
	return &waitLine{slots: concurrentReads, spare: urgentReads, late: report.Errorf(report.BrokerBusy,
		"Broker %q is being asked too much at once, and this call's turn did not come within limits.lockWait. Try again shortly.", broker)}
}

// read sends calls that change nothing and wait for no lock of the broker's.
func (c *client) read(ctx context.Context, calls ...*call) error {
	if row := rowOf(ctx); row != nil {
		return row.read(ctx, lane{c: c}, calls)
	}
	return c.readAlone(ctx, calls...)
}

// readAlone is read in a request of its own.
func (c *client) readAlone(ctx context.Context, calls ...*call) error {
	if err := brokerCalls.spend(ctx); err != nil {
		return err
	}
	ctx, stop := c.untilSilent(ctx)
	defer stop()
	t, err := c.slotOrAnswer(ctx, c.readSlots, time.After(c.limits.LockWait), calls)
	if t == nil {
		return err
	}
	defer c.readSlots.leave(t)
	return c.sendFor(ctx, t, false, calls)
}

// readClients is read for the broker's lists of connections and consumers, which throw if one of those is just opening or closing.
func (c *client) readClients(ctx context.Context, calls ...*call) error {
	err := c.read(ctx, calls...)
	for retries := 3; retries > 0 && report.Is(err, report.BrokerRefused); retries-- {
		err = c.readAlone(ctx, calls...)
	}
	return err
}

// slotOrAnswer waits in a line, and returns a ticket that has a slot. It returns
// none if the wait fails, or if the calls have been answered with an identical read.
func (c *client) slotOrAnswer(ctx context.Context, l *waitLine, timeout <-chan time.Time, calls []*call) (*ticket, error) {
	key, err := json.Marshal(calls)
	if err != nil {
		return nil, err
	}
	for {
		t := &ticket{asker: askerOf(ctx), key: string(key)}
		if err := l.wait(ctx, t, timeout); err != nil {
			return nil, err
		}
		if t.leader == nil {
			return t, nil
		}
		if answered, err := c.follow(ctx, t.leader, calls); answered {
			return nil, err
		}
		// The leader's failure may be its own, such as a lack of memory.
	}
}

// follow decodes the leader's answer anew, so that callers share nothing that one of them could change or mask.
func (c *client) follow(ctx context.Context, leader *ticket, calls []*call) (answered bool, err error) {
	ctx, stop := c.untilSilent(ctx)
	defer stop()
	select {
	case <-leader.answered:
	case <-ctx.Done():
		return true, context.Cause(ctx)
	}
	if leader.answer == nil {
		return false, nil
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	if err := payForDecoding(ctx, scratch, len(leader.answer.body)); err != nil {
		return true, err
	}
	return true, c.decode(*leader.answer, false, calls)
}

// detach sends reads that nothing stops once they run. A caller who leaves is
// let go at once, but leave is called only when the broker has answered.
func (c *client) detach(ctx context.Context, t *ticket, leave func(), calls []*call) error {
	ctx, stop := c.untilSilent(ctx)
	defer stop()
	answered := make(chan error, 1)
	c.detached.Go(func() {
		defer leave()
		answered <- c.sendFor(memory.With(c.life, memory.From(ctx)), t, false, calls)
	})
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
