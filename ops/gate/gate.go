// Package gate holds the two gates. It owns each configured broker's connection,
// and hands out a way to read or to write only past its checks. It knows no use case.
package gate

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"fletch/audit"
	"fletch/broker"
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
	log        *slog.Logger
	unrecorded unrecorded

	// Both are in the order of the configuration.
	environments []*Environment
	brokers      []*Broker
}

// New returns a gate that has not yet spoken to any broker. Each poll raises changes.
func New(ctx context.Context, cfg config.Config, p *policy.Policy, trail *audit.Trail, changes *watch.Signal, log *slog.Logger) (*Gate, error) {
	key, err := p.HashKey(ctx)
	if err != nil {
		return nil, err
	}
	g := &Gate{policy: p, masks: mask.NewBook(p, key), trail: trail, limits: cfg.Limits, log: log}
	for _, e := range cfg.Environments {
		environment := &Environment{Name: e.Name, ReadOnly: e.ReadOnly, Guarded: e.Guarded}
		g.environments = append(g.environments, environment)
		for _, b := range e.Brokers {
			conn, err := broker.Connect(b, cfg.Limits)
			if err != nil {
				return nil, err
			}
			poller := watch.NewPoller(e.Name, b.Name, conn.Reader, cfg.Poll, changes, log)
			g.brokers = append(g.brokers, &Broker{Name: b.Name, Environment: environment, Poller: poller, readOnly: b.ReadOnly, conn: conn})
		}
	}
	return g, nil
}

// Run polls the brokers until ctx ends, and then closes their connections.
func (g *Gate) Run(ctx context.Context) {
	var polling sync.WaitGroup
	for _, b := range g.brokers {
		polling.Go(func() {
			b.Poller.Run(ctx)
			b.conn.Close()
		})
	}
	polling.Wait()
}

// Environments lists them all. The slice is the caller's.
func (g *Gate) Environments() []*Environment { return slices.Clone(g.environments) }

// Brokers lists them all. The slice is the caller's.
func (g *Gate) Brokers() []*Broker { return slices.Clone(g.brokers) }

// Broker returns the one of that name, or nil.
func (g *Gate) Broker(name string) *Broker {
	for _, b := range g.brokers {
		if b.Name == name {
			return b
		}
	}
	return nil
}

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
