package policy

import (
	"context"
	"slices"
	"strings"
	"time"

	"fletch/report"
	"fletch/store"
)

// usableGrants leaves out those that have ended, and those to a token that has ended or was never made.
const usableGrants = `SELECT id, subject, role, environment, broker, queue, expires_at FROM grants
	WHERE (expires_at IS NULL OR expires_at > ?) AND (subject NOT LIKE 'token:%' OR subject IN
		(SELECT 'token:' || name FROM tokens WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)))`

// CheckManagerStays refuses to let a caller remove the last grants by which anyone
// can manage access. One who has the database in hand can always make another.
func (p *Policy) CheckManagerStays(ctx context.Context, c Caller, removed func(Grant) bool) error {
	return p.managerStays(c, removed, func(rows any, query string, args ...any) error { return p.db.Select(ctx, rows, query, args...) })
}

// managerStays is asked again within the change, since two managers could remove each other at once.
func (p *Policy) managerStays(c Caller, removed func(Grant) bool, read func(any, string, ...any) error) error {
	var rows []grantRow
	now := store.At(time.Now())
	if err := read(&rows, usableGrants, now, now); err != nil || c.local {
		return err
	}
	managing := slices.DeleteFunc(grantsFrom(rows), func(g Grant) bool {
		canSignIn := p.issuer != nil || strings.HasPrefix(g.Subject, tokenPrefix)
		return !canSignIn || !g.Everywhere() || g.Role != Admin && g.Role != string(AccessManage)
	})
	if len(managing) > 0 && len(slices.DeleteFunc(managing, removed)) == 0 {
		return report.Errorf(report.Conflict, "This would remove the last grant of %s, and nobody could manage access through the API again. Grant it to someone else first.", AccessManage)
	}
	return nil
}
