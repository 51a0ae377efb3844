// Package gate holds the two gates. It owns each configured broker's connection,
// and hands out a way to read or to write only past its checks. It knows no use case.
package gate

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"fletch/audit"
	"fletch/config"
	"fletch/mask"
	"fletch/policy"
	"fletch/watch"
)

// Gate stands between the use cases and the brokers.
type Gate struct {
	policy     *policy.Policy
	masks      *mask.Book
	trail      *audit.Trail
	limits     config.Limits
	poll       config.Poll
	changes    *watch.Signal
	log        *slog.Logger
	unrecorded *unrecorded

	current *atomic.Pointer[estate]
	// pinned is set in the gate of one write, which sees the same brokers from its start to its end.
	pinned *estate
}

// New returns a gate that has not yet spoken to any broker. Each poll raises changes.
func New(ctx context.Context, cfg config.Config, p *policy.Policy, trail *audit.Trail, changes *watch.Signal, log *slog.Logger) (*Gate, error) {
	key, err := p.HashKey(ctx)
	if err != nil {
		return nil, err
	}
	g := &Gate{
		policy: p, masks: mask.NewBook(p, key), trail: trail, limits: cfg.Limits, poll: cfg.Poll, changes: changes, log: log,
		unrecorded: &unrecorded{}, current: &atomic.Pointer[estate]{},
	}
	g.current.Store(&estate{replaced: make(chan struct{})})
	_, err = g.Configure(cfg.Environments, func([]string) {})
	return g, err
}

func (g *Gate) estate() *estate { return cmp.Or(g.pinned, g.current.Load()) }

// pin returns the gate as it stands, which no reload changes.
func (g *Gate) pin() *Gate {
	same := *g
	same.pinned = g.estate()
	return &same
}

// Environments lists them all. The slice is the caller's.
func (g *Gate) Environments() []*Environment { return slices.Clone(g.estate().environments) }

// Brokers lists them all. The slice is the caller's.
func (g *Gate) Brokers() []*Broker { return slices.Clone(g.estate().brokers) }

// Broker returns the one of that name, or nil. A reload can remove one between two calls, except within a Write.
func (g *Gate) Broker(name string) *Broker { return g.estate().broker(name) }

// VisibleBrokers lists those on which the caller may view something.
func (g *Gate) VisibleBrokers(rights *policy.Rights) []*Broker {
	return slices.DeleteFunc(g.Brokers(), func(b *Broker) bool { return !b.Viewable(rights).Any() })
}

// VisibleBroker returns the one of that name, or nil if the caller may view nothing on it.
func (g *Gate) VisibleBroker(rights *policy.Rights, name string) *Broker {
	if b := g.Broker(name); b != nil && b.Viewable(rights).Any() {
		return b
	}
	return nil
}
