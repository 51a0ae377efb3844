package watch

import (
	"context"
	"time"

	"fletch/report"
)

// restPerSweep is how many times its own length a sweep is followed by rest, so
// that sweeps keep the broker busy at most a tenth of the time.
const restPerSweep = 9

// sweepLoop reads every queue on the inventory interval, and as soon as the
// broker comes back.
func (p *Poller) sweepLoop(ctx context.Context) {
	timer := time.NewTimer(p.every.Inventory)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-p.sweepNow:
		case <-ctx.Done():
			return
		}
		started := time.Now()
		p.sweep(ctx)
		took := time.Since(started)
		timer.Reset(max(p.every.Inventory-took, restPerSweep*took))
	}
}

func (p *Poller) sweep(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	active := p.health.Problem == nil
	p.stopSweep = cancel
	p.mu.Unlock()
	if !active {
		return
	}

	asked := time.Now()
	queues, err := p.reader.Inventory(ctx)

	p.mu.Lock()
	defer p.changes.raise()
	defer p.mu.Unlock()
	switch problem := report.Coded(err); {
	case ctx.Err() != nil:
		return // a probe has failed meanwhile, and knows better
	case err == nil:
		p.table.replace(queues, asked)
		p.health.Unlisted = nil
	default:
		if p.health.Unlisted == nil {
			p.log.Warn("the broker's queues cannot be listed", "problem", err)
		}
		p.table.markStale()
		p.health.Unlisted = problem
	}
	p.settle()
}
