package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"fletch/pattern"
)

// Place is what a permission is asked for. A grant's queue pattern must match
// the Queue or the Address. With neither, only a pattern that matches all does.
type Place struct {
	Environment, Broker string
	Queue, Address      string
}

// Rights is what one caller may do. It never changes: ask Policy.Rights again
// for each operation.
type Rights struct {
	grants []Grant
	scopes map[Permission][]scope
	// until is when the first of the grants ends, or zero.
	until       time.Time
	fingerprint Fingerprint
	// indexes remembers the answers of Index.
	indexes sync.Map
}

type scope struct {
	environment, broker, queue pattern.Pattern
}

func newRights(grants []Grant, now time.Time) *Rights {
	r := &Rights{scopes: map[Permission][]scope{}}
	for _, g := range grants {
		if passed(g.ExpiresAt, now) {
			continue
		}
		if !g.ExpiresAt.IsZero() && (r.until.IsZero() || g.ExpiresAt.Before(r.until)) {
			r.until = g.ExpiresAt
		}
		r.grants = append(r.grants, g)
		s := scope{pattern.Compile(g.Environment), pattern.Compile(g.Broker), pattern.Compile(g.Queue)}
		for _, p := range g.Permissions {
			// Whoever manages access can give themselves anything, so it has no smaller scope.
			if p != AccessManage || g.Everywhere() {
				r.scopes[p] = append(r.scopes[p], s)
			}
		}
	}
	r.fingerprint = fingerprintOf(r.scopes)
	return r
}

// Grants lists the grants in force behind these rights.
func (r *Rights) Grants() []Grant { return r.grants }

// Allows reports whether the caller has the permission at the place.
func (r *Rights) Allows(p Permission, at Place) bool {
	return slices.ContainsFunc(r.scopes[p], func(s scope) bool {
		return s.covers(at.Environment, at.Broker) && matchesQueue(s.queue, at.Queue, at.Address)
	})
}

// Anywhere reports whether the caller has the permission at some place.
func (r *Rights) Anywhere(p Permission) bool { return len(r.scopes[p]) > 0 }

// InEnvironment reports whether the caller has the permission somewhere in the environment.
func (r *Rights) InEnvironment(p Permission, environment string) bool {
	return slices.ContainsFunc(r.scopes[p], func(s scope) bool { return s.environment.Match(environment) })
}

// On returns the queues of one broker on which the caller has the permission.
func (r *Rights) On(p Permission, environment, broker string) Queues {
	var queues Queues
	for _, s := range r.scopes[p] {
		if !s.covers(environment, broker) {
			continue
		}
		if s.queue.MatchesAll() {
			return Queues{s.queue}
		}
		queues = append(queues, s.queue)
	}
	return queues
}

// Fingerprint is equal for two Rights only if they allow the same.
type Fingerprint [sha256.Size]byte

// Fingerprint does not depend on whom the grants were made to, nor on their order.
func (r *Rights) Fingerprint() Fingerprint { return r.fingerprint }

func fingerprintOf(scopes map[Permission][]scope) Fingerprint {
	var lines []string
	for p, all := range scopes {
		for _, s := range all {
			lines = append(lines, fmt.Sprintf("%s %q %q %q", p, s.environment, s.broker, s.queue))
		}
	}
	slices.Sort(lines)
	return sha256.Sum256([]byte(strings.Join(slices.Compact(lines), "\n")))
}

// Holder returns a caller with these rights and no identity, for reading that
// is shared. Its rights never end: whoever hands its results to a real caller
// first checks that theirs still have the same fingerprint.
func (r *Rights) Holder() Caller {
	return Caller{held: &Rights{scopes: r.scopes, fingerprint: r.fingerprint}}
}

func (s scope) covers(environment, broker string) bool {
	return s.environment.Match(environment) && s.broker.Match(broker)
}

// Queues is a set of queues on one broker, for testing many at little cost.
type Queues []pattern.Pattern

// Any reports whether the set could hold a queue.
func (q Queues) Any() bool { return len(q) > 0 }

// Has reports whether the set holds the queue with this name and address.
func (q Queues) Has(queue, address string) bool {
	for _, p := range q {
		if matchesQueue(p, queue, address) {
			return true
		}
	}
	return false
}

func matchesQueue(p pattern.Pattern, queue, address string) bool {
	return p.Match(queue) || address != queue && p.Match(address)
}

// passed reports whether an optional end has come.
func passed(end, now time.Time) bool { return !end.IsZero() && !now.Before(end) }
