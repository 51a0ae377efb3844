package memory

import (
	"context"
	"sync"
	"sync/atomic"
)

// Pool serves many goroutines that each take a little. It draws on the account in
// large steps and keeps what is given back, so they seldom contend for the budget.
type Pool struct {
	// Account is closed by whoever has made the pool.
	Account *Account

	// spare is below zero while the takers are owed more than has been drawn.
	spare   atomic.Int64
	drawing sync.Mutex
	drawn   int
}

// Take is that of an account.
func (p *Pool) Take(ctx context.Context, bytes int) error {
	if p.spare.Add(-int64(bytes)) >= 0 {
		return nil
	}
	p.drawing.Lock()
	defer p.drawing.Unlock()
	if refusal := p.Account.Refusal(); refusal != nil {
		p.Give(bytes)
		return refusal
	}
	owed := -int(p.spare.Load())
	if owed <= 0 {
		return nil
	}
	step := owed + min(p.drawn/8, 1<<20)
	if err := p.Account.Take(ctx, step); err != nil {
		p.Give(bytes)
		return err
	}
	p.drawn += step
	p.Give(step)
	return nil
}

// Give returns bytes to the pool, and not to the budget.
func (p *Pool) Give(bytes int) { p.spare.Add(int64(bytes)) }
