package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fletch/memory"
	"fletch/pattern"
	"fletch/report"
	"fletch/store"
)

const (
	// rowsPerRead is how many entries a search reads from the database at a time.
	rowsPerRead = 200
	// mostPassed is how many it passes over before it answers with what it has.
	mostPassed = 10_000

	oldestFirst, newestFirst = "ASC", "DESC"
)

// selectBriefly is selectRows with no detail where that is long: a read of 200 such rows could take a gigabyte.
var selectBriefly = strings.Replace(selectRows, "detail", "CASE WHEN octet_length(detail) < 32768 THEN detail ELSE '' END AS detail", 1)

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

// Search returns up to limit entries, newest first, that the filter picks and that
// keep accepts. With before above 0 they are all older than that entry. If it gives
// up with older ones still to look at, resume is the before with which to go on.
func (t *Trail) Search(ctx context.Context, f Filter, keep func(Entry) bool, before int64, limit int) (found []Entry, resume int64, err error) {
	after, end, err := t.idsAround(ctx, f)
	if err != nil {
		return nil, 0, err
	}
	if before <= 0 || before > end {
		before = end
	}
	picks, passed := f.matcher(), 0
	for {
		rows, err := t.candidates(ctx, selectBriefly, f, after, before, newestFirst, rowsPerRead)
		if err != nil {
			return nil, 0, err
		}
		for _, r := range rows {
			if passed == mostPassed {
				return found, before, nil
			}
			before = r.ID
			e := r.entry()
			if !picks(e) || !keep(e) {
				passed++
				continue
			}
			if err := t.complete(ctx, &e); err != nil {
				return nil, 0, err
			}
			if found = append(found, e); len(found) == limit {
				return found, 0, nil
			}
		}
		if len(rows) < rowsPerRead {
			return found, 0, nil
		}
	}
}

// complete reads the detail that selectBriefly has left out, and counts the entry's memory.
func (t *Trail) complete(ctx context.Context, e *Entry) error {
	if len(e.Detail) == 0 {
		var detail string
		if err := t.db.Get(ctx, &detail, "SELECT detail FROM audit_entries WHERE id = ?", e.ID); err != nil {
			return fmt.Errorf("search the trail: %w", err)
		}
		e.Detail = json.RawMessage(detail)
	}
	const shortFields = 1 << 10
	return memory.Take(ctx, shortFields+len(e.Detail)+len(e.Reason)+len(e.Queue)+len(e.Address)+len(e.Broker))
}

// candidates reads the next entries between two ids, along the one index that suits
// the filter best. The database tests nothing else, so it never reads more than it returns.
func (t *Trail) candidates(ctx context.Context, selection string, f Filter, after, before int64, order string, limit int) (rows []row, err error) {
	var lookups []string
	var args []any
	for _, index := range f.indexes() {
		lookups = append(lookups, fmt.Sprintf("SELECT * FROM (SELECT %[1]s FROM %[2]s WHERE %[3]s %[1]s > ? AND %[1]s < ? ORDER BY %[1]s %[4]s LIMIT ?) AS ids",
			index.id, index.table, index.condition, order))
		args = append(append(args, index.args...), after, before, limit)
	}
	statement := selection + " WHERE id IN (" + strings.Join(lookups, " UNION ALL ") + ") ORDER BY id " + order + " LIMIT ?"
	if err := t.db.Select(ctx, &rows, statement, append(args, limit)...); err != nil {
		return nil, fmt.Errorf("search the trail: %w", err)
	}
	return rows, nil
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
	if err != nil {
		return 0, 0, fmt.Errorf("search the trail: %w", err)
	}
	return after, before, nil
}

// index is a way to list ids in order. Its condition is empty, or ends in AND.
type index struct {
	table, id, condition string
	args                 []any
}

// indexes returns what lists every entry that the filter could pick: the index of the
// narrowest name that is no pattern. For a queue that is two, since it may be an address.
func (f Filter) indexes() []index {
	by := func(column, name string) index { return index{"audit_entries", "id", column + " = ? AND", []any{name}} }
	for _, given := range []struct{ column, text string }{
		{"rule", f.Rule}, {"queue", f.Queue}, {"actor", f.Actor}, {"action", f.Action}, {"outcome", string(f.Outcome)}, {"broker", f.Broker},
	} {
		name, literal := pattern.Compile(given.text).Literal()
		switch {
		case given.text == "" || !literal:
		case given.column == "rule":
			return []index{{"audit_entry_rules", "entry_id", "rule = ? AND", []any{name}}}
		case given.column == "queue":
			return []index{by("queue", name), by("address", name)}
		default:
			return []index{by(given.column, name)}
		}
	}
	return []index{{table: "audit_entries", id: "id"}}
}

// matcher tests all of the filter but its times.
func (f Filter) matcher() func(Entry) bool {
	actor, action, environment := matching(f.Actor), matching(f.Action), matching(f.Environment)
	broker, queue, rule := matching(f.Broker), matching(f.Queue), matching(f.Rule)
	return func(e Entry) bool {
		return actor(e.Actor) && action(e.Action) && environment(e.Environment) && broker(e.Broker) &&
			(queue(e.Queue) || queue(e.Address)) &&
			(f.Rule == "" || slices.ContainsFunc(e.Rules, rule)) &&
			(f.Outcome == "" || f.Outcome == e.Outcome)
	}
}

func matching(text string) func(string) bool {
	if text == "" {
		return func(string) bool { return true }
	}
	return pattern.Compile(text).Match
}
