package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"fletch/report"
	"fletch/store"
)

// Trail adds and finds entries.
type Trail struct {
	db    *store.DB
	lease *store.Lease
	// ship, if not nil, is given each entry that this process adds, once it is on disk.
	ship func(Entry)
}

// New returns the trail that db holds. This process's intents are marked with the lease.
func New(db *store.DB, lease *store.Lease, ship func(Entry)) *Trail {
	return &Trail{db: db, lease: lease, ship: ship}
}

// Record adds an entry, and returns its id once it is on disk. The trail sets
// the id, the time and the hash.
func (t *Trail) Record(ctx context.Context, e Entry) (id int64, err error) {
	err = t.db.Write(ctx, func(tx *store.Tx) error {
		id, err = t.Add(tx, e)
		return err
	})
	if e.Outcome == report.Started {
		t.lease.Disown(err)
	}
	if err != nil {
		return 0, fmt.Errorf("record %s in the trail: %w", e.Action, err)
	}
	return id, nil
}

// RecordAgain is Record for an outcome whose first try failed, and may yet have been stored.
func (t *Trail) RecordAgain(ctx context.Context, e Entry) error {
	return t.db.Write(ctx, func(tx *store.Tx) error {
		var stored bool
		err := tx.Get(&stored, "SELECT EXISTS (SELECT 1 FROM audit_entries WHERE id > ? AND intent_id = ? AND outcome = ?)", e.IntentID, e.IntentID, e.Outcome)
		if err == nil && !stored {
			_, err = t.Add(tx, e)
		}
		return err
	})
}

// Add is Record as part of another change.
func (t *Trail) Add(tx *store.Tx, e Entry) (int64, error) {
	var last row
	if err := tx.Get(&last, "SELECT id, time, hash FROM audit_entries ORDER BY id DESC LIMIT 1"); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, err
	}
	r := e.row()
	// Times never fall, whatever the servers' clocks say, so a range of times is one of ids.
	r.ID, r.Time = last.ID+1, store.At(time.UnixMilli(max(time.Now().UnixMilli(), last.Time.UnixMilli())))
	r.Hash = r.chainedTo(last.Hash)
	values := r.values()
	_, err := tx.Exec("INSERT INTO audit_entries ("+columns+") VALUES ("+strings.Repeat("?, ", len(values))+"?)", append(values, r.Hash)...)
	for i := 0; err == nil && i < len(e.Rules); i++ {
		_, err = tx.Exec("INSERT INTO audit_entry_rules (rule, entry_id) VALUES (?, ?) ON CONFLICT DO NOTHING", e.Rules[i], r.ID)
	}
	if err == nil && e.Outcome == report.Started {
		_, err = tx.Exec("INSERT INTO open_intents (entry_id, lease) VALUES (?, ?) ON CONFLICT DO NOTHING", r.ID, t.lease.ID())
	} else if err == nil && e.IntentID != 0 {
		_, err = tx.Exec("DELETE FROM open_intents WHERE entry_id = ?", e.IntentID)
	}
	if t.ship != nil {
		tx.OnCommit(func() { t.ship(r.entry()) })
	}
	return r.ID, err
}

// Abandoned lists the intents that have no outcome, and whose process has lost its lease.
func (t *Trail) Abandoned(ctx context.Context) ([]Entry, error) {
	var rows []row
	err := t.db.Select(ctx, &rows, selectRows+" WHERE id IN (SELECT entry_id FROM open_intents WHERE lease NOT IN (SELECT id FROM leases)) ORDER BY id")
	entries := make([]Entry, len(rows))
	for i, r := range rows {
		entries[i] = r.entry()
	}
	return entries, err
}

// Close stops an intent from counting as abandoned, unless someone has come first.
// With unknown it records that its outcome is not known.
func (t *Trail) Close(ctx context.Context, intent Entry, unknown bool) error {
	return t.db.Write(ctx, func(tx *store.Tx) error {
		open, err := tx.Changes("DELETE FROM open_intents WHERE entry_id = ?", intent.ID)
		if open && unknown {
			intent.IntentID, intent.Outcome, intent.ErrorCode = intent.ID, report.Unknown, report.NoAnswer
			_, err = t.Add(tx, intent)
		}
		return err
	})
}

// Entry returns the entry with this id, or nil.
func (t *Trail) Entry(ctx context.Context, id int64) (*Entry, error) {
	var r row
	switch err := t.db.Get(ctx, &r, selectRows+" WHERE id = ?", id); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the trail: %w", err)
	}
	return new(r.entry()), nil
}
