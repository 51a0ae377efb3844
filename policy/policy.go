// Package policy knows who is calling and what they may do: tokens, grants,
// the roles that Casbin expands, and the masking rules.
package policy

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fletch/config"
	"fletch/report"
	"fletch/store"
)

// followInterval is how often a server looks for changes made by others.
const followInterval = 500 * time.Millisecond

// Policy answers from a copy in memory, so reading goes on while the database
// is away. Its own changes hold at once; Follow brings in those of others.
type Policy struct {
	db *store.DB
	// issuer is nil where there is no single sign-on.
	issuer    *issuer
	current   atomic.Pointer[snapshot]
	reloading sync.Mutex
	uses      tokenUses
}

// snapshot is the policy at one revision.
type snapshot struct {
	revision     int64
	enforcer     *enforcer
	tokensByName map[string]Token
	tokensByHash map[string]Token
	rules        []Rule
	// rulesPrint is the fingerprint of rules.
	rulesPrint Fingerprint
	// untouched is set while there is no grant, and has never been a token.
	untouched bool
	// ends is when grants and tokens expire, ascending.
	ends []time.Time
	// rights remembers each caller's *Rights, by their subjects.
	rights sync.Map
}

// Load reads the policy that db holds.
func Load(ctx context.Context, db *store.DB, oidc config.OIDC) (_ *Policy, err error) {
	p := &Policy{db: db}
	if p.issuer, err = newIssuer(oidc); err != nil {
		return nil, err
	}
	if err := p.reload(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Follow keeps the policy current, and stores when tokens were used, until ctx ends.
func (p *Policy) Follow(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := p.reload(ctx)
		if err == nil {
			err = p.storeTokenUses(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			log.Error("the database fails; the grants, tokens and rules last read stay in force", "error", err)
		}
		failing = err != nil
	}
}

func (p *Policy) reload(ctx context.Context) error {
	p.reloading.Lock()
	defer p.reloading.Unlock()

	revision, err := p.storedRevision(ctx)
	if current := p.current.Load(); err != nil || current != nil && current.revision == revision {
		return err
	}
	next := &snapshot{tokensByName: map[string]Token{}, tokensByHash: map[string]Token{}}
	var grants []Grant
	var tokens []Token
	next.revision, err = p.atOneRevision(ctx, func() (err error) {
		if grants, err = p.storedGrants(ctx); err != nil {
			return err
		}
		if next.rules, err = p.Rules(ctx); err != nil {
			return err
		}
		if err := p.db.Get(ctx, &next.untouched, "SELECT NOT EXISTS (SELECT 1 FROM tokens) AND NOT EXISTS (SELECT 1 FROM grants)"); err != nil {
			return fmt.Errorf("read the policy: %w", err)
		}
		tokens, err = p.Tokens(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if next.enforcer, err = newEnforcer(grants); err != nil {
		return err
	}
	for _, t := range tokens {
		next.tokensByName[t.Name] = t
		next.tokensByHash[t.hash] = t
	}
	next.ends, next.rulesPrint = endsOf(grants, tokens), sha256.Sum256([]byte(File{Rules: next.rules}.String()))
	p.current.Store(next)
	return nil
}

func (p *Policy) storedRevision(ctx context.Context) (revision int64, err error) {
	if err := p.db.Get(ctx, &revision, "SELECT revision FROM policy_revision"); err != nil {
		return 0, fmt.Errorf("read the policy: %w", err)
	}
	return revision, nil
}

// atOneRevision repeats read until no change has landed during it. The grants
// from before a change and the rules from after it could show what neither did.
func (p *Policy) atOneRevision(ctx context.Context, read func() error) (int64, error) {
	for {
		before, err := p.storedRevision(ctx)
		if err != nil {
			return 0, err
		}
		if err := read(); err != nil {
			return 0, err
		}
		if after, err := p.storedRevision(ctx); err != nil || after == before {
			return after, err
		}
	}
}

// change runs one change to the policy, all or nothing.
func (p *Policy) change(ctx context.Context, change func(*store.Tx) error) error {
	err := p.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec("UPDATE policy_revision SET revision = revision + 1"); err != nil {
			return err
		}
		return change(tx)
	})
	if err != nil {
		return err
	}
	// The change is stored whether or not this works, and Follow tries again.
	_ = p.reload(ctx)
	return nil
}

// Rights returns what the caller may do now. It fails with Unauthenticated
// once their token has ended, so a long-lived connection cannot outlast it.
func (p *Policy) Rights(c Caller) (*Rights, error) {
	if c.held != nil {
		return c.held, nil
	}
	now := time.Now()
	if c.local {
		all := Grant{Environment: "*", Broker: "*", Queue: "*", Permissions: []Permission{AccessManage, AuditRead}}
		return newRights([]Grant{all}, now), nil
	}
	if passed(c.Until, now) {
		return nil, errSignInEnded
	}
	s := p.current.Load()
	if name, isToken := strings.CutPrefix(c.Subject, tokenPrefix); isToken {
		if token, ok := s.tokensByName[name]; !ok || passed(token.ExpiresAt, now) {
			return nil, report.Errorf(report.Unauthenticated, "The token %q has expired or been revoked. Sign in with another.", name)
		}
	}

	subjects := c.subjects()
	key := strings.Join(subjects, "\x00")
	if known, ok := s.rights.Load(key); ok {
		if rights, ok := known.(*Rights); ok && !passed(rights.until, now) {
			return rights, nil
		}
	}
	rights := newRights(s.enforcer.grantsOf(subjects), now)
	s.rights.Store(key, rights)
	return rights, nil
}

// Untouched reports whether there is no grant, and has never been a token.
func (p *Policy) Untouched() bool { return p.current.Load().untouched }
