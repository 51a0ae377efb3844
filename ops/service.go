// Package ops holds every use case. Each method takes its caller, and reaches a
// broker only through package gate.
package ops

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"fletch/audit"
	"fletch/bulk"
	"fletch/config"
	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/store"
	"fletch/watch"
)

// Service is fletch without its transports.
type Service struct {
	db           *store.DB
	lease        *store.Lease
	leaseLength  time.Duration
	policy       *policy.Policy
	trail        *audit.Trail
	limits       config.Limits
	stalledAfter time.Duration
	log          *slog.Logger
	gate         *gate.Gate
	changes      watch.Signal
	bulk         *bulk.Manager
	bulkKeys     keyLocks
	importKeys   keyLocks
	resends      keyLocks
	bulkChanges  watch.Signal

	oldBinAfter   time.Duration
	binFindings   *finding.Board
	findingLimits config.Findings
	// brokerFindings has a *brokerFindings for each *gate.Broker.
	brokerFindings sync.Map
}

// New returns a service that has not yet spoken to any broker.
func New(ctx context.Context, cfg config.Config, db *store.DB, log *slog.Logger) (*Service, error) {
	p, err := policy.Load(ctx, db, cfg.OIDC)
	if err != nil {
		return nil, err
	}
	lease := db.NewLease(cfg.Bulk.Lease)
	if err := lease.Renew(ctx); err != nil {
		return nil, fmt.Errorf("take a lease in the database: %w", err)
	}
	s := &Service{
		db: db, lease: lease, leaseLength: cfg.Bulk.Lease, policy: p, trail: audit.New(db, lease, shipper(cfg.Log)),
		limits: cfg.Limits, stalledAfter: cfg.Findings.StalledAfter, findingLimits: cfg.Findings, log: log,
		oldBinAfter: cfg.Findings.OldBinAfter, binFindings: finding.NewBoard(cfg.Findings),
	}
	s.bulk = bulk.NewManager(db, lease, cfg.Bulk, s.bulkHooks(), log)
	if s.gate, err = gate.New(ctx, cfg, p, s.trail, &s.changes, log); err != nil {
		return nil, err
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
	running.Go(func() { s.gate.Run(polling) })
	running.Go(func() { s.keepFindings(polling) })
	running.Go(func() { s.keepBins(polling) })
	s.bulk.Run(ctx)
	stop()
	running.Wait()
}

// AwaitFirstPoll returns when each broker has been listed or has failed, or when ctx ends.
func (s *Service) AwaitFirstPoll(ctx context.Context) {
	for _, at := range s.gate.Brokers() {
		select {
		case <-at.Poller.Polled():
		case <-ctx.Done():
			return
		}
	}
}

// Ready reports whether the database answers, and is no standby. Brokers have no part in it: a
// server whose brokers are down still has that to tell.
func (s *Service) Ready(ctx context.Context) error { return s.db.Ping(ctx) }

// Authenticate returns the caller that a bearer secret belongs to. For one
// that is not known it looks in the database too, unless it is to be cheap.
func (s *Service) Authenticate(ctx context.Context, secret string, cheap bool) (policy.Caller, error) {
	return s.policy.Authenticate(ctx, secret, cheap)
}
