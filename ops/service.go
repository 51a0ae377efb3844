// Package ops holds every use case, behind one read gate (read.go) and one
// write gate (write.go). Each method takes its caller, and checks their rights.
package ops

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"fletch/audit"
	"fletch/broker"
	"fletch/bulk"
	"fletch/config"
	"fletch/mask"
	"fletch/policy"
	"fletch/store"
	"fletch/watch"
)

// Service is fletch without its transports.
type Service struct {
	db           *store.DB
	lease        *store.Lease
	leaseLength  time.Duration
	unrecorded   unrecorded
	policy       *policy.Policy
	masks        *mask.Book
	trail        *audit.Trail
	limits       config.Limits
	stalledAfter time.Duration
	log          *slog.Logger
	environments []*Environment
	// sites is in the order of the configuration.
	sites       []*site
	changes     watch.Signal
	bulk        *bulk.Manager
	bulkKeys    keyLocks
	resends     keyLocks
	bulkChanges watch.Signal
	bulkTally   bulkTally
}

// site is one configured broker.
type site struct {
	name        string
	environment *Environment
	// readOnly is the broker's own setting, not its environment's.
	readOnly bool
	conn     *broker.Connection
	poller   *watch.Poller
	// changingDivert is held from the last look at a divert until it has been read back.
	changingDivert sync.Mutex
}

// New returns a service that has not yet spoken to any broker.
func New(ctx context.Context, cfg config.Config, db *store.DB, log *slog.Logger) (*Service, error) {
	p, err := policy.Load(ctx, db, cfg.OIDC)
	if err != nil {
		return nil, err
	}
	key, err := p.HashKey(ctx)
	if err != nil {
		return nil, err
	}
	lease := db.NewLease(cfg.Bulk.Lease)
	if err := lease.Renew(ctx); err != nil {
		return nil, fmt.Errorf("take a lease in the database: %w", err)
	}
	s := &Service{db: db, lease: lease, leaseLength: cfg.Bulk.Lease, policy: p, masks: mask.NewBook(p, key), trail: audit.New(db, lease, shipper(cfg.Log)), limits: cfg.Limits, stalledAfter: cfg.Poll.StalledAfter, log: log}
	s.bulk = bulk.NewManager(db, lease, cfg.Bulk, s.bulkHooks(), log)
	for _, e := range cfg.Environments {
		environment := &Environment{Name: e.Name, ReadOnly: e.ReadOnly, Guarded: e.Guarded}
		s.environments = append(s.environments, environment)
		for _, b := range e.Brokers {
			conn, err := broker.Connect(b, cfg.Limits)
			if err != nil {
				return nil, err
			}
			s.sites = append(s.sites, &site{
				name: b.Name, environment: environment, readOnly: b.ReadOnly, conn: conn,
				poller: watch.NewPoller(e.Name, b.Name, conn.Reader, cfg.Poll, &s.changes, log),
			})
		}
	}
	return s, nil
}

// Run polls the brokers and follows the policy until ctx ends. End it after the
// last request has been answered: it then parks the bulk actions, and closes the connections.
func (s *Service) Run(ctx context.Context) {
	polling, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { s.policy.Follow(polling, s.log) })
	running.Go(func() { s.keepUp(polling) })
	for _, at := range s.sites {
		running.Go(func() {
			at.poller.Run(polling)
			at.conn.Close()
		})
	}
	s.bulk.Run(ctx)
	stop()
	running.Wait()
}

// AwaitFirstPoll returns when each broker has been listed or has failed, or when ctx ends.
func (s *Service) AwaitFirstPoll(ctx context.Context) {
	for _, at := range s.sites {
		select {
		case <-at.poller.Settled():
		case <-ctx.Done():
			return
		}
	}
}

// Ready reports whether the database answers. Brokers have no part in it: a
// server whose brokers are down still has that to tell.
func (s *Service) Ready(ctx context.Context) error { return s.db.Ping(ctx) }

// Authenticate returns the caller that a bearer secret belongs to. For one
// that is not known it looks in the database too, unless it is to be cheap.
func (s *Service) Authenticate(ctx context.Context, secret string, cheap bool) (policy.Caller, error) {
	return s.policy.Authenticate(ctx, secret, cheap)
}

func (at *site) place(queue, address string) policy.Place {
	return policy.Place{Environment: at.environment.Name, Broker: at.name, Queue: queue, Address: address}
}

// queues returns those of the broker's queues on which the caller has the permission.
func (at *site) queues(rights *policy.Rights, p policy.Permission) policy.Queues {
	return rights.On(p, at.environment.Name, at.name)
}

func (s *Service) site(name string) *site {
	for _, at := range s.sites {
		if at.name == name {
			return at
		}
	}
	return nil
}
