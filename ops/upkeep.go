package ops

import (
	"context"
	"errors"
	"time"
)

// renewalsPerLease is how often a lease is renewed within its length.
const renewalsPerLease = 5

// Recover closes what a server left unfinished when it died. Only a server
// calls it, before it takes requests: a command may run beside a live one.
func (s *Service) Recover(ctx context.Context) error {
	if err := s.lease.TakeOver(ctx); err != nil {
		return err
	}
	return s.recoverAbandoned(ctx)
}

// Close gives up the process's lease. Call it last.
func (s *Service) Close(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	_ = s.gate.RecordLateOutcomes(ctx) // or else their intents become unknown
	s.lease.End(ctx)
}

// keepUp renews the lease, and recovers what others have left, until ctx ends.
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
			err = errors.Join(s.gate.RecordLateOutcomes(ctx), s.recoverAbandoned(ctx))
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Error("the database cannot be written; writes and unmasked reads are refused until it can", "error", err)
		} else if err == nil && failing {
			s.log.Info("the database can be written again")
		}
		failing = err != nil
	}
}

// recoverAbandoned ends the bulk actions, and gives an outcome to the intents, of processes that have lost their lease.
func (s *Service) recoverAbandoned(ctx context.Context) error {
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
