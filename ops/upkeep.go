package ops

import (
	"context"
	"errors"
	"sync"
	"time"

	"fletch/audit"
)

// renewalsPerLease is how often a lease is renewed within its length.
const renewalsPerLease = 5

// Recover settles what a server left unfinished when it died. Only a server
// calls it, before it takes requests: a command may run beside a live one.
func (s *Service) Recover(ctx context.Context) error {
	if err := s.lease.TakeOver(ctx); err != nil {
		return err
	}
	return s.settle(ctx)
}

// Close gives up the process's lease. Call it last.
func (s *Service) Close(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	_ = s.unrecorded.record(ctx, s.trail) // or else their intents become unknown
	s.lease.End(ctx)
}

// keepUp renews the lease, and settles what others have left, until ctx ends.
func (s *Service) keepUp(ctx context.Context) {
	ticker := time.NewTicker(max(s.leaseLength/renewalsPerLease, 10*time.Millisecond))
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		err := s.lease.Renew(ctx)
		if err == nil {
			err = errors.Join(s.unrecorded.record(ctx, s.trail), s.settle(ctx))
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Error("the database cannot be written; writes and unmasked reads are refused until it can", "error", err)
		} else if err == nil && failing {
			s.log.Info("the database can be written again")
		}
		failing = err != nil
	}
}

// settle ends the bulk actions, and gives an outcome to the intents, of processes that have lost their lease.
func (s *Service) settle(ctx context.Context) error {
	if err := s.bulk.Recover(ctx); err != nil {
		return err
	}
	abandoned, err := s.trail.Abandoned(ctx)
	for _, intent := range abandoned {
		// The start of a bulk action gets its outcome when that ends, wherever.
		a, err := s.bulk.Action(ctx, intent.BulkActionID)
		if err == nil {
			err = s.trail.Close(ctx, intent, a == nil || a.IntentID != intent.ID)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// unrecorded keeps the outcomes that the trail could not take when they came. There
// are few: while it cannot be written, no further write gets as far as an outcome.
type unrecorded struct {
	mu      sync.Mutex
	entries []audit.Entry
}

func (u *unrecorded) add(e audit.Entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.entries = append(u.entries, e)
}

func (u *unrecorded) record(ctx context.Context, trail *audit.Trail) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for ; len(u.entries) > 0; u.entries = u.entries[1:] {
		if err := trail.RecordAgain(ctx, u.entries[0]); err != nil {
			return err
		}
	}
	return nil
}
