package watch

import (
	"cmp"
	"context"
	"time"

	"fletch/report"
)

// sweepLoop reads every queue on the inventory interval, and as soon as the
// broker comes back.
func (p *Poller) sweepLoop(ctx context.Context) {
	timer := time.NewTimer(p.every.Inventory)
	defer timer.Stop()
	pace := sweepPace{interval: p.every.Inventory}
	for {
		select {
		case <-timer.C:
		case <-p.sweepNow:
		case <-ctx.Done():
			return
		}
		if p.Health().Problem != nil {
			continue // the probe that finds it active asks for a sweep
		}
		started := time.Now()
		if p.sweep(ctx, 2*(pace.last+p.every.SilentAfter)) {
			p.countInDoubt(ctx)
			wake(p.inspectNow)
		}
		timer.Reset(pace.restAfter(time.Since(started)))
	}
}

func (p *Poller) countInDoubt(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.every.SilentAfter)
	defer cancel()
	xids, err := p.reader.InDoubt(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.health.InDoubt = nil; err == nil && p.health.Problem == nil {
		p.health.InDoubt, p.health.prepared = new(len(xids)), xids
	}
}

func (p *Poller) readTopology(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.every.SilentAfter)
	defer cancel()
	topology, err := p.reader.Topology(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.health.Problem != nil:
	case err == nil:
		p.health.Topology, p.health.TopologyUnread = topology, nil
	default:
		slow := report.Errorf(report.NoAnswer, "Broker %q is slow to say how it is joined to others. It may be overloaded: look at its log.", p.name)
		p.health.TopologyUnread = cmp.Or(report.Coded(err), slow)
	}
}

func (p *Poller) sweep(ctx context.Context, overdue time.Duration) (listed bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	active := p.health.Problem == nil
	p.stopSweep = cancel
	p.mu.Unlock()
	if !active {
		return false
	}

	late := time.AfterFunc(overdue, func() {
		p.mu.Lock()
		defer p.changes.Raise()
		defer p.mu.Unlock()
		if ctx.Err() == nil {
			p.unlist(report.Errorf(report.NoAnswer, "Broker %q is slow to list its queues. It may be overloaded: look at its log.", p.name))
		}
	})
	defer late.Stop()
	p.readTopology(ctx)
	asked := time.Now()
	queues, denied, err := p.reader.Inventory(ctx)
	if err == nil && !p.table.allAmong(queues) {
		err = p.reader.CheckActive(ctx)
	}

	p.mu.Lock()
	defer p.changes.Raise()
	defer p.mu.Unlock()
	defer cancel() // with the lock held, so that the timer above cannot undo this
	switch {
	case ctx.Err() != nil:
		return false // a probe has failed meanwhile, and knows better
	case err == nil:
		p.table.replace(queues, asked)
		p.health.Unlisted, p.health.Denied = nil, denied
		p.health.Links = p.health.Topology.Links(queues)
	default:
		p.unlist(report.Coded(err))
		p.markPolled()
	}
	return err == nil
}

// unlist says why the samples are old. The caller holds the lock.
func (p *Poller) unlist(why *report.Error) {
	if p.health.Unlisted == nil {
		p.log.Warn("the broker's queues cannot be listed", "problem", why)
	}
	p.table.markStale()
	p.health.Unlisted, p.health.InDoubt = why, nil
}
