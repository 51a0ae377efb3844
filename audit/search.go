package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"fletch/pattern"
	"fletch/report"
	"fletch/store"
)

// rowsPerRead is the least that a search reads from the database at a time.
const rowsPerRead = 200

// Filter picks entries. Its names are patterns, and what is zero picks all.
type Filter struct {
	// From is included, and so is To.
	From, To    time.Time
	Actor       string
	Action      string
	Environment string
	Broker      string
	// Queue is matched against the address too, as in a grant.
	Queue   string
	Rule    string
	Outcome report.Outcome
}

// Search returns up to limit entries, newest first, that the filter picks and
// that keep accepts. With before above 0 they are all older than that entry.
func (t *Trail) Search(ctx context.Context, f Filter, keep func(Entry) bool, before int64, limit int) (found []Entry, err error) {
	err = t.walk(ctx, f, before, true, max(limit, rowsPerRead), func(e Entry) bool {
		if keep(e) {
			found = append(found, e)
		}
		return len(found) < limit
	})
	return found, err
}

func (t *Trail) walk(ctx context.Context, f Filter, before int64, newestFirst bool, size int, visit func(Entry) bool) error {
	after, end, err := t.idsAround(ctx, f)
	if before <= 0 || before > end {
		before = end
	}
	q, direction := f.query(), ""
	if newestFirst {
		direction = " DESC"
	}
	statement := selectRows + q.join + " WHERE " + q.order + " > ? AND " + q.order + " < ?" + q.where + " ORDER BY " + q.order + direction + " LIMIT ?"
	for err == nil {
		var rows []row
		if err = t.db.Select(ctx, &rows, statement, append(append([]any{after, before}, q.args...), size)...); err != nil {
			break
		}
		for _, r := range rows {
			if e := r.entry(); q.matches(e) && !visit(e) {
				return nil
			}
		}
		if len(rows) < size {
			return nil
		} else if newestFirst {
			before = rows[size-1].ID
		} else {
			after = rows[size-1].ID
		}
	}
	return fmt.Errorf("search the trail: %w", err)
}

// idsAround returns the ids just outside the filter's times.
func (t *Trail) idsAround(ctx context.Context, f Filter) (after, before int64, err error) {
	nearest := func(into *int64, statement string, at time.Time) {
		if !at.IsZero() && err == nil {
			if err = t.db.Get(ctx, into, statement, store.At(at)); errors.Is(err, sql.ErrNoRows) {
				err = nil
			}
		}
	}
	before = math.MaxInt64
	nearest(&after, "SELECT id FROM audit_entries WHERE time < ? ORDER BY time DESC, id DESC LIMIT 1", f.From)
	nearest(&before, "SELECT id FROM audit_entries WHERE time > ? ORDER BY time, id LIMIT 1", f.To)
	return after, before, err
}

// query is a filter in two parts: what SQL can test, and the wildcard patterns
// that it cannot test as package pattern does.
type query struct {
	// order is the column that has the entry's id, in the table whose index is to be followed.
	join, order string
	where       string
	args        []any
	patterns    []func(Entry) bool
}

func (f Filter) query() query {
	q := query{order: "id"}
	if p := pattern.Compile(f.Rule); f.Rule != "" {
		if name, ok := p.Literal(); ok {
			q.join, q.order = " JOIN audit_entry_rules ON entry_id = id", "entry_id"
			q.and("rule = ?", name)
		}
		q.patterns = append(q.patterns, func(e Entry) bool { return slices.ContainsFunc(e.Rules, p.Match) })
	}
	if f.Outcome != "" {
		q.and("outcome = ?", f.Outcome)
	}
	q.andName("actor", f.Actor, func(e Entry) string { return e.Actor })
	q.andName("action", f.Action, func(e Entry) string { return e.Action })
	q.andName("environment", f.Environment, func(e Entry) string { return e.Environment })
	q.andName("broker", f.Broker, func(e Entry) string { return e.Broker })
	if p := pattern.Compile(f.Queue); f.Queue != "" {
		if name, ok := p.Literal(); ok {
			q.where, q.args = q.where+" AND (queue = ? OR address = ?)", append(q.args, name, name)
		}
		q.patterns = append(q.patterns, func(e Entry) bool { return p.Match(e.Queue) || p.Match(e.Address) })
	}
	return q
}

func (q *query) and(condition string, arg any) {
	q.where += " AND " + condition
	q.args = append(q.args, arg)
}

func (q *query) andName(column, text string, of func(Entry) string) {
	if text == "" {
		return
	}
	p := pattern.Compile(text)
	if name, ok := p.Literal(); ok {
		q.and(column+" = ?", name)
		return
	}
	q.patterns = append(q.patterns, func(e Entry) bool { return p.Match(of(e)) })
}

func (q *query) matches(e Entry) bool {
	for _, match := range q.patterns {
		if !match(e) {
			return false
		}
	}
	return true
}
