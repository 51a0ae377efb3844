package bulk

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fletch/report"
	"fletch/store"
)

type row struct {
	Position   int64          `db:"position"`
	Revision   int64          `db:"revision"`
	Unreported bool           `db:"unreported"`
	Holding    bool           `db:"holding"`
	Record     string         `db:"record"`
	Plan       sql.NullString `db:"plan"`
}

const (
	selectRows   = "SELECT position, revision, unreported, holding, record, plan FROM bulk_actions"
	nextRevision = "(SELECT coalesce(max(revision), 0) + 1 FROM bulk_actions)"
	isUnderWay   = "state IN ('QUEUED', 'RUNNING', 'PAUSED')"
)

func (r row) action() (*Action, error) {
	a := &Action{Position: r.Position, Revision: r.Revision, unreported: r.Unreported, holding: r.Holding}
	err := json.Unmarshal([]byte(r.Record), a)
	if err == nil && r.Plan.Valid {
		err = json.Unmarshal([]byte(r.Plan.String), &a.Plan)
	}
	a.dropStaleAdvice() // an earlier release kept it
	return a, err
}

func (a *Action) row() (row, error) {
	record, err := json.Marshal(a)
	if err != nil || a.Plan == nil {
		return row{Record: string(record)}, err
	}
	plan, err := json.Marshal(a.Plan)
	return row{Record: string(record), Plan: sql.NullString{String: string(plan), Valid: true}}, err
}

func (m *Manager) find(ctx context.Context, where string, args ...any) ([]*Action, error) {
	var rows []row
	if err := m.db.Select(ctx, &rows, selectRows+" WHERE "+where, args...); err != nil {
		return nil, fmt.Errorf("read bulk actions: %w", err)
	}
	actions := make([]*Action, len(rows))
	for i, r := range rows {
		var err error
		if actions[i], err = r.action(); err != nil {
			return nil, fmt.Errorf("read bulk action %d: %w", r.Position, err)
		}
	}
	return actions, nil
}

func (m *Manager) findOne(ctx context.Context, where string, args ...any) (*Action, error) {
	actions, err := m.find(ctx, where, args...)
	if len(actions) == 0 {
		return nil, err
	}
	return actions[0], nil
}

// Action returns the action with this id, or nil.
func (m *Manager) Action(ctx context.Context, id string) (*Action, error) {
	return m.findOne(ctx, "id = ?", id)
}

// WithKey returns the action that was started with this idempotency key, or nil.
func (m *Manager) WithKey(ctx context.Context, key string) (*Action, error) {
	return m.findOne(ctx, "idempotency_key = ?", key)
}

// CheckFree answers Conflict if an action is under way on the queue.
func (m *Manager) CheckFree(ctx context.Context, broker, queue string) error {
	other, err := m.findOne(ctx, "broker = ? AND queue = ? AND "+isUnderWay, broker, queue)
	if other == nil {
		return err
	}
	return report.Errorf(report.Conflict, "The bulk action %s (%s by %s) is %s on the queue %q, which takes one at a time. Wait for it, or cancel it.",
		other.ID, other.Kind, other.Actor, strings.ToLower(string(other.State)), queue)
}

// Current returns the actions under way, oldest first, and the revision from which Since goes on.
func (m *Manager) Current(ctx context.Context) ([]*Action, int64, error) {
	var revision int64
	if err := m.db.Get(ctx, &revision, "SELECT coalesce(max(revision), 0) FROM bulk_actions"); err != nil {
		return nil, 0, fmt.Errorf("read bulk actions: %w", err)
	}
	actions, err := m.find(ctx, isUnderWay+" AND revision <= ? ORDER BY position", revision)
	return actions, revision, err
}

// LastEnded returns the last n actions to have ended by a revision, in that order.
func (m *Manager) LastEnded(ctx context.Context, revision int64, n int) ([]*Action, error) {
	actions, err := m.find(ctx, "NOT ("+isUnderWay+") AND revision <= ? ORDER BY revision DESC LIMIT ?", revision, n)
	slices.Reverse(actions)
	return actions, err
}

// Since returns the actions that have changed after a revision, in that order.
func (m *Manager) Since(ctx context.Context, revision int64) ([]*Action, error) {
	return m.find(ctx, "revision > ? ORDER BY revision", revision)
}

// ErrTaken is returned by Start when another action has just taken the queue or the idempotency key.
var ErrTaken = errors.New("the queue or the idempotency key is taken")

func (m *Manager) insert(ctx context.Context, a *Action) error {
	r, err := a.row()
	if err != nil {
		return err
	}
	return m.db.Write(ctx, func(tx *store.Tx) error {
		var stored row
		err := tx.Get(&stored, `INSERT INTO bulk_actions (id, revision, broker, queue, state, idempotency_key, unreported, record, plan)
			VALUES (?, `+nextRevision+`, ?, ?, ?, nullif(?, ''), FALSE, ?, ?) ON CONFLICT DO NOTHING RETURNING position, revision`,
			a.ID, a.Broker, a.Source.Name, a.State, a.IdempotencyKey, r.Record, r.Plan)
		a.Position, a.Revision = stored.Position, stored.Revision
		if errors.Is(err, sql.ErrNoRows) {
			return ErrTaken
		}
		if err != nil || a.BinID != a.ID {
			return err
		}
		return insertBin(tx, a)
	})
}

// update is the only way that a stored action changes: change sees it as it is
// stored, and its result replaces exactly that revision. If change fails, nothing does.
func (m *Manager) update(ctx context.Context, id string, change func(*Action) error) (a *Action, err error) {
	err = m.db.Write(ctx, func(tx *store.Tx) error {
		var r row
		if err := tx.Get(&r, selectRows+" WHERE id = ?", id); err != nil {
			return err
		}
		if a, err = r.action(); err != nil {
			return err
		}
		if err := change(a); err != nil {
			return err
		}
		if err := noteUnsettled(tx, a); err != nil {
			return err
		}
		if r, err = a.row(); err != nil {
			return err
		}
		return tx.Get(&a.Revision, `UPDATE bulk_actions SET revision = `+nextRevision+`, state = ?, unreported = ?, holding = ?, record = ?, plan = ?
			WHERE id = ? AND revision = ? RETURNING revision`, a.State, a.unreported, a.holding, r.Record, r.Plan, id, a.Revision)
	})
	if err != nil {
		return nil, err
	}
	m.hooks.Changed()
	return a, nil
}
