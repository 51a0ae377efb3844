package watch

import (
	"context"
	"time"
)

// scoutLoop asks the broker's other node whether it is active too, which only it
// can say. It has a loop of its own because that node is often down, or hangs.
func (p *Poller) scoutLoop(ctx context.Context) {
	ticker := time.NewTicker(p.every.Inventory)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-p.scoutNow:
		case <-ctx.Done():
			return
		}
		p.scout(ctx)
	}
}

func (p *Poller) scout(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.every.SilentAfter)
	defer cancel()
	other := p.reader.OtherNode(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	other.Run = other.After(p.health.OtherNode.Run)
	p.health.OtherNode = other
}
