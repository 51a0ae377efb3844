package policy

import (
	"context"
	"sync"
	"time"

	"fletch/store"
)

// useResolution is how exact a token's LastUsedAt is. It keeps a busy token
// from costing a commit for each request.
const useResolution = time.Minute

// tokenUses collects when tokens were used, until that is stored.
type tokenUses struct {
	mu      sync.Mutex
	noted   map[string]time.Time
	pending map[string]time.Time
}

func (u *tokenUses) note(name string, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if now.Sub(u.noted[name]) < useResolution {
		return
	}
	if u.noted == nil {
		u.noted = map[string]time.Time{}
	}
	if u.pending == nil {
		u.pending = map[string]time.Time{}
	}
	u.noted[name], u.pending[name] = now, now
}

func (u *tokenUses) take() map[string]time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	pending := u.pending
	u.pending = nil
	return pending
}

func (p *Policy) storeTokenUses(ctx context.Context) error {
	pending := p.uses.take()
	if len(pending) == 0 {
		return nil
	}
	return p.db.Write(ctx, func(tx *store.Tx) error {
		for name, at := range pending {
			if _, err := tx.Exec("UPDATE tokens SET last_used_at = ? WHERE name = ?", store.At(at), name); err != nil {
				return err
			}
		}
		return nil
	})
}
