package gate

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/watch"
)

// estate is the environments and brokers of one configuration, in its order. Its lists never change.
type estate struct {
	environments []*Environment
	brokers      []*Broker
	// replaced is closed once another estate has taken its place.
	replaced chan struct{}
}

func (e *estate) broker(name string) *Broker {
	for _, b := range e.brokers {
		if b.Name == name {
			return b
		}
	}
	return nil
}

// environment returns the one of that name, or else a new one.
func (e *estate) environment(name string) *Environment {
	for _, environment := range e.environments {
		if environment.Name == name {
			return environment
		}
	}
	return &Environment{Name: name}
}

// site is the settings that say which broker is meant. With others, it is another Broker.
type site struct {
	environment, url, amqp, backupURL, backupAMQP string
	wildcards                                     config.Wildcards
}

func siteOf(environment string, b config.Broker) site {
	return site{environment, b.URL, b.AMQP, b.BackupURL, b.BackupAMQP, b.Wildcards}
}

// Changes names the brokers that a new configuration has not left in place.
type Changes struct{ Added, Replaced, Removed []string }

// Configure puts these environments in force, or fails and changes nothing. A broker that
// keeps its name and site stays the same Broker. Any other takes no more writes, and goes
// once stopWork has returned. One goroutine calls it.
func (g *Gate) Configure(environments []config.Environment, stopWork func(brokerNames []string)) (Changes, error) {
	last := g.estate()
	next, settings, err := g.prepare(last, environments)
	if err != nil {
		return Changes{}, err
	}
	for _, apply := range settings {
		apply()
	}
	var changes Changes
	for _, old := range last.brokers {
		switch next.broker(old.Name) {
		case old:
			continue
		case nil:
			changes.Removed = append(changes.Removed, old.Name)
		default:
			changes.Replaced = append(changes.Replaced, old.Name)
		}
		old.leaving.Store(true)
	}
	stopWork(slices.Concat(changes.Replaced, changes.Removed))
	for _, b := range next.brokers {
		if old := last.broker(b.Name); old == nil {
			changes.Added = append(changes.Added, b.Name)
		} else if old != b {
			b.Poller.TakeOver(old.Poller)
		}
	}
	g.current.Store(next)
	close(last.replaced)
	g.changes.Raise()
	return changes, nil
}

// prepare does all that can fail. It returns the next estate, and the steps that give each part of it its settings.
func (g *Gate) prepare(last *estate, environments []config.Environment) (next *estate, settings []func(), err error) {
	next = &estate{replaced: make(chan struct{})}
	for _, e := range environments {
		environment := last.environment(e.Name)
		next.environments = append(next.environments, environment)
		settings = append(settings, func() { environment.configure(e) })
		for _, cfg := range e.Brokers {
			tlsConfig, err := cfg.TLS.Client()
			if err != nil {
				return nil, nil, fmt.Errorf("broker %q: %w", cfg.Name, err)
			}
			b := last.broker(cfg.Name)
			if b == nil || b.site != siteOf(e.Name, cfg) {
				if b, err = g.connect(environment, cfg); err != nil {
					return nil, nil, err
				}
			}
			next.brokers = append(next.brokers, b)
			settings = append(settings, func() { b.configure(cfg, tlsConfig) })
		}
	}
	return next, settings, nil
}

func (g *Gate) connect(environment *Environment, cfg config.Broker) (*Broker, error) {
	conn, err := broker.Connect(cfg, g.limits)
	if err != nil {
		return nil, err
	}
	poller := watch.NewPoller(environment.Name, cfg.Name, conn.Reader, g.poll, g.changes, g.log)
	return &Broker{Name: cfg.Name, Environment: environment, Poller: poller, site: siteOf(environment.Name, cfg), conn: conn}, nil
}

func (e *Environment) configure(cfg config.Environment) {
	e.readOnly.Store(cfg.ReadOnly)
	e.guarded.Store(cfg.Guarded)
}

func (b *Broker) configure(cfg config.Broker, tlsConfig *tls.Config) {
	b.readOnly.Store(cfg.ReadOnly)
	b.conn.Renew(cfg, tlsConfig)
}

// drainTime is how long a broker that has gone keeps its connection, for the requests that had begun.
const drainTime = 5 * time.Minute

// Run polls the brokers that are in force until ctx ends, and then closes their connections.
func (g *Gate) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	stops := map[*Broker]context.CancelFunc{}
	for ctx.Err() == nil {
		now := g.estate()
		for b, stop := range stops {
			if now.broker(b.Name) != b {
				stop()
				delete(stops, b)
			}
		}
		for _, b := range now.brokers {
			if stops[b] == nil {
				polling, stop := context.WithCancel(ctx)
				stops[b] = stop
				running.Go(func() {
					b.Poller.Run(polling)
					b.closeOnceDrained(ctx)
				})
			}
		}
		select {
		case <-now.replaced:
		case <-ctx.Done():
		}
	}
}

func (b *Broker) closeOnceDrained(ctx context.Context) {
	select {
	case <-time.After(drainTime):
	case <-ctx.Done():
	}
	b.conn.Close()
}
