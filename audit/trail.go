package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"fletch/store"
)

// Trail adds and finds entries.
type Trail struct {
	db *store.DB
}

// New returns the trail that db holds.
func New(db *store.DB) *Trail { return &Trail{db: db} }

// Record adds an entry, and returns its id once it is on disk. The trail sets
// the id and the time.
func (t *Trail) Record(ctx context.Context, e Entry) (int64, error) {
	var id int64
	rules, _ := json.Marshal(append([]string{}, e.Rules...)) // only strings
	err := t.db.Write(ctx, func(tx *sqlx.Tx) error {
		err := tx.Get(&id, `INSERT INTO audit_entries (time, intent_id, actor, action, environment, broker,
				queue, address, bulk_action_id, rules, reason, outcome, error_code, detail, client_address, request_id)
			VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
			store.At(time.Now()), e.IntentID, Clip(e.Actor), e.Action, e.Environment, Clip(e.Broker),
			Clip(e.Queue), Clip(e.Address), e.BulkActionID, string(rules), Clip(e.Reason), e.Outcome, e.ErrorCode, string(e.Detail),
			e.ClientAddress, e.RequestID)
		for i := 0; err == nil && i < len(e.Rules); i++ {
			_, err = tx.Exec("INSERT INTO audit_entry_rules (rule, entry_id) VALUES (?, ?) ON CONFLICT DO NOTHING", e.Rules[i], id)
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("record %s in the trail: %w", e.Action, err)
	}
	return id, nil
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
