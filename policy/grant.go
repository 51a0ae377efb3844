package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"fletch/pattern"
	"fletch/report"
	"fletch/store"
)

// longestName bounds a subject and each pattern of a grant, in bytes. All four
// fit in one key of PostgreSQL's, which has room for 2,704.
const longestName = 640

// Grant gives a subject a role or one permission, wherever its three patterns match.
type Grant struct {
	ID                         int64
	Subject                    string
	Role                       string
	Environment, Broker, Queue string
	// ExpiresAt is zero for a grant with no end.
	ExpiresAt time.Time
	// Permissions is what Role holds. It is set on grants that Policy returns.
	Permissions []Permission
}

// GrantEverywhere returns a grant with no limit of place or time.
func GrantEverywhere(subject, role string) Grant {
	return Grant{Subject: subject, Role: role, Environment: "*", Broker: "*", Queue: "*"}
}

// Everywhere reports whether all three patterns match everything.
func (g Grant) Everywhere() bool {
	return pattern.Compile(g.Environment).MatchesAll() && pattern.Compile(g.Broker).MatchesAll() && pattern.Compile(g.Queue).MatchesAll()
}

// TokenName returns the name of the token that the grant is made to, if it is made to one.
func (g Grant) TokenName() (string, bool) { return strings.CutPrefix(g.Subject, tokenPrefix) }

func (g Grant) String() string {
	text := fmt.Sprintf("%s to %s on environment %q, broker %q, queue %q", g.Role, g.Subject, g.Environment, g.Broker, g.Queue)
	if !g.ExpiresAt.IsZero() {
		text += " until " + g.ExpiresAt.UTC().Format(time.RFC3339)
	}
	return text
}

// grantKey is what makes a grant the same grant. Its end is not part of it.
type grantKey struct{ subject, role, environment, broker, queue string }

func (g Grant) key() grantKey { return grantKey{g.Subject, g.Role, g.Environment, g.Broker, g.Queue} }

// scopeText is one of a grant's patterns, with its key in the API and in a file.
type scopeText struct{ key, text string }

func (g Grant) scopes() []scopeText {
	return []scopeText{{"environment", g.Environment}, {"broker", g.Broker}, {"queue", g.Queue}}
}

// Check refuses a grant that could never mean what was meant. The error's
// Field names the key at fault.
func (g Grant) Check() *report.Error {
	kind, name, _ := strings.Cut(g.Subject, ":")
	switch {
	case !slices.Contains([]string{userPrefix, groupPrefix, tokenPrefix}, kind+":") || name == "":
		return invalid("subject", "%q is not a subject. Write user:NAME, group:NAME or token:NAME.", g.Subject)
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) || len(name) > longestName:
		return invalid("subject", "The subject %q is too long, or has a space at one end or a control character. Write the name alone after the colon.", g.Subject)
	case strings.Contains(name, "*"):
		return invalid("subject", "The subject %q is not a pattern, and would match nobody. Name one user, group or token.", g.Subject)
	case secretShape.MatchString(name):
		return invalid("subject", "The subject holds a token's secret. Write token: and the token's name.")
	case g.Role == "":
		return invalid("role", "The grant has no role. Choose one of: %s.", strings.Join(grantable(), ", "))
	case !slices.Contains(grantable(), g.Role):
		return invalid("role", "%q is no role or permission. Choose one of: %s.", g.Role, strings.Join(grantable(), ", "))
	}
	if fault := checkScopes(g.scopes()); fault != nil {
		return fault
	}
	if g.Role == string(AccessManage) && !g.Everywhere() {
		return invalid("role", "%s counts only when environment, broker and queue are all *. Leave those out, or choose another role.", AccessManage)
	}
	return nil
}

func checkScopes(scopes []scopeText) *report.Error {
	for _, scope := range scopes {
		if err := pattern.Check(scope.text); err != nil {
			return invalid(scope.key, "%v", err)
		}
		if len(scope.text) > longestName {
			return invalid(scope.key, "The %s pattern is longer than %d bytes. Shorten it with a *.", scope.key, longestName)
		}
	}
	return nil
}

func invalid(field, format string, args ...any) *report.Error {
	return report.Errorf(report.InvalidInput, format, args...).On(field)
}

type grantRow struct {
	ID          int64      `db:"id"`
	Subject     string     `db:"subject"`
	Role        string     `db:"role"`
	Environment string     `db:"environment"`
	Broker      string     `db:"broker"`
	Queue       string     `db:"queue"`
	ExpiresAt   store.Time `db:"expires_at"`
}

const selectGrants = "SELECT id, subject, role, environment, broker, queue, expires_at FROM grants ORDER BY id"

func grantsFrom(rows []grantRow) []Grant {
	grants := make([]Grant, len(rows))
	for i, r := range rows {
		grants[i] = Grant{
			ID: r.ID, Subject: r.Subject, Role: r.Role,
			Environment: r.Environment, Broker: r.Broker, Queue: r.Queue, ExpiresAt: r.ExpiresAt.Time,
		}
	}
	return grants
}

func (p *Policy) storedGrants(ctx context.Context) ([]Grant, error) {
	var rows []grantRow
	if err := p.db.Select(ctx, &rows, selectGrants); err != nil {
		return nil, fmt.Errorf("read the grants: %w", err)
	}
	return grantsFrom(rows), nil
}

// Grants lists every grant as it is stored now, oldest first, expired ones included.
func (p *Policy) Grants(ctx context.Context) ([]Grant, error) {
	grants, err := p.storedGrants(ctx)
	if err != nil {
		return nil, err
	}
	for i := range grants {
		if grants[i].Permissions, err = p.PermissionsOf(grants[i].Role); err != nil {
			return nil, err
		}
	}
	return grants, nil
}

// PermissionsOf lists what a role holds. A permission holds itself.
func (p *Policy) PermissionsOf(role string) ([]Permission, error) {
	return p.current.Load().enforcer.permissionsOf(role)
}

// CheckGrantIsNew answers Conflict if the same grant is in force.
func (p *Policy) CheckGrantIsNew(ctx context.Context, g Grant) error {
	grants, err := p.storedGrants(ctx)
	if err != nil {
		return err
	}
	for _, other := range grants {
		if other.key() == g.key() && !passed(other.ExpiresAt, time.Now()) {
			return report.Errorf(report.Conflict, "Grant %d already gives %s. Delete it first to change its end.", other.ID, other)
		}
	}
	return nil
}

// CreateGrant stores a checked grant and returns its id. It replaces the same
// grant with another end.
func (p *Policy) CreateGrant(ctx context.Context, g Grant) (id int64, err error) {
	err = p.change(ctx, func(tx *store.Tx) error {
		id, err = putGrant(tx, g)
		return err
	})
	return id, err
}

// DeleteGrant removes the grant with this id, if it is still there.
func (p *Policy) DeleteGrant(ctx context.Context, by Caller, id int64) error {
	return p.change(ctx, func(tx *store.Tx) error {
		if err := p.managerStays(by, func(g Grant) bool { return g.ID == id }, tx.Select); err != nil {
			return err
		}
		return deleteGrant(tx, id)
	})
}

func putGrant(tx *store.Tx, g Grant) (id int64, err error) {
	err = tx.Get(&id, `INSERT INTO grants (subject, role, environment, broker, queue, expires_at) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (subject, role, environment, broker, queue) DO UPDATE SET expires_at = excluded.expires_at RETURNING id`,
		g.Subject, g.Role, g.Environment, g.Broker, g.Queue, store.At(g.ExpiresAt))
	return id, err
}

func deleteGrant(tx *store.Tx, id int64) error {
	_, err := tx.Exec("DELETE FROM grants WHERE id = ?", id)
	return err
}
