package broker

import (
	"fmt"
	"sync"
	"time"
)

// How long fletch sends nothing after its password was refused. It does try
// again, because the broker's directory server may only have been down.
const (
	firstLoginPause   = time.Minute
	longestLoginPause = 30 * time.Minute
)

// loginGuard keeps fletch from repeating a refused password: after a few, the
// console locks the account for everyone who uses it.
type loginGuard struct {
	mu      sync.Mutex
	refusal *problem
	pause   time.Duration
	until   time.Time
}

// check returns the last refusal while it is too soon to try again. When the
// time has come it lets one request through, and holds the others back.
func (g *loginGuard) check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusal == nil {
		return nil
	}
	if time.Now().Before(g.until) {
		return g.refusal
	}
	g.pause = min(2*g.pause, longestLoginPause)
	g.until = time.Now().Add(g.pause)
	return nil
}

func (g *loginGuard) refused(p *problem) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusal == nil {
		g.pause = firstLoginPause
		g.until = time.Now().Add(g.pause)
	}
	p.err.Message += fmt.Sprintf(" So as not to lock the account, a running fletch waits %s before it tries again.", g.pause)
	g.refusal = p
	return p
}

func (g *loginGuard) accepted() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal = nil
}
