package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"fletch/report"
	"fletch/store"
)

const (
	// pruneAction is the action of the entry that records a prune.
	pruneAction = "auditPrune"
	// rowsPerRemoval keeps each of a prune's turns at the database short, so that a server's writes go on.
	rowsPerRemoval = 2000
)

// Span is a run of entries that a prune has taken out, and the two hashes that prove it.
type Span struct {
	FirstID int64 `json:"firstId"`
	LastID  int64 `json:"lastId"`
	// PreviousHash is that of the entry before the first.
	PreviousHash string `json:"previousHash"`
	LastHash     string `json:"lastHash"`
}

func (s Span) start() link { return link{s.FirstID - 1, s.PreviousHash} }

// pruneDetail is the detail of a prune's entry, and so a stored format.
type pruneDetail struct {
	Span
	Before  time.Time `json:"before"`
	Archive string    `json:"archive"`
	// Earlier repeats the spans of the prunes whose own entries this one takes out, so that their archives can still be checked.
	Earlier []Span `json:"earlier,omitempty"`
}

func (r row) pruneDetail() (d pruneDetail) {
	_ = json.Unmarshal([]byte(r.Detail), &d) // if it has been tampered with, Verify says so
	return d
}

// Pruning is what a person asks of Prune.
type Pruning struct {
	Actor   string
	Before  time.Time
	Archive string
}

// Pruned is what Prune has done.
type Pruned struct {
	// Span is what the archive holds, and zero if there was nothing to prune.
	Span
	// Finished is set if an earlier prune had been cut short, and has now been completed.
	Finished bool
	// OpenIntent, if not 0, is the entry from which on old ones were kept: it has no outcome yet.
	OpenIntent int64
}

// Prune moves the entries from before a time into a new file. It writes and checks
// the file, then records the prune in the trail, and then removes the entries, oldest
// first. The trail verifies after every step, and the same call again does what is left.
func (t *Trail) Prune(ctx context.Context, p Pruning) (done Pruned, err error) {
	v, err := t.Verify(ctx, "")
	if err != nil {
		return done, err
	}
	if v.Fault != "" {
		return done, fmt.Errorf("the trail has been tampered with, and a prune would hide that. %s", v.Fault)
	}
	if done.Finished = v.Unremoved > 0; done.Finished {
		if err := t.removePruned(ctx); err != nil {
			return done, err
		}
	}
	if _, err := os.Lstat(p.Archive); err == nil && done.Finished {
		if earlier, err := readArchive(ctx, p.Archive, []Span{v.Pruned}, ""); err == nil {
			done.Span = earlier.Span
			return done, nil
		}
	}

	d := pruneDetail{Before: p.Before.UTC(), Archive: Clip(filepath.Base(p.Archive))}
	d.FirstID, d.PreviousHash = v.Pruned.LastID+1, v.Pruned.LastHash
	if done.OpenIntent, err = t.findEnd(ctx, &d, v.Entries); err != nil || d.LastID < d.FirstID {
		return done, err
	}
	if err := t.makeArchive(ctx, p.Archive, d.Span); err != nil {
		return done, fmt.Errorf("nothing was pruned: %w", err)
	}
	if err := t.recordPrune(ctx, p.Actor, d); err != nil {
		return done, fmt.Errorf("record the prune: %w; run the same command again", err)
	}
	done.Span = d.Span
	return done, t.removePruned(ctx)
}

// findEnd fills in the last entry to go, which is at most the last one that was verified.
func (t *Trail) findEnd(ctx context.Context, d *pruneDetail, verified int64) (openIntent int64, err error) {
	lastOld, _, err := t.idsAround(ctx, Filter{From: d.Before})
	if err != nil {
		return 0, err
	}
	d.LastID = min(lastOld, verified)
	if err := t.db.Get(ctx, &openIntent, "SELECT coalesce(min(entry_id), 0) FROM open_intents WHERE entry_id BETWEEN ? AND ?", d.FirstID, d.LastID); err != nil {
		return 0, err
	}
	if openIntent != 0 {
		d.LastID = openIntent - 1
	}
	if d.LastID < d.FirstID {
		return openIntent, nil
	}
	var prunes []row
	if err := t.db.Select(ctx, &prunes, selectRows+" WHERE action = ? AND id <= ? ORDER BY id", pruneAction, d.LastID); err != nil {
		return 0, err
	}
	for _, r := range prunes {
		d.Earlier = append(d.Earlier, r.pruneDetail().spans()...)
	}
	return openIntent, t.db.Get(ctx, &d.LastHash, "SELECT hash FROM audit_entries WHERE id = ?", d.LastID)
}

func (d pruneDetail) spans() []Span { return append(d.Earlier, d.Span) }

// makeArchive accepts a file that is there only if it is the very one that it would write, as after a crash.
func (t *Trail) makeArchive(ctx context.Context, path string, s Span) error {
	if _, err := os.Lstat(path); err != nil {
		if err := t.writeArchive(ctx, path, s); err != nil {
			return err
		}
	} else if _, err := readArchive(ctx, path, []Span{s}, ""); err != nil {
		return fmt.Errorf("%s exists, and is never overwritten; give --archive a new name", path)
	}
	return syncFile(path)
}

func (t *Trail) recordPrune(ctx context.Context, actor string, d pruneDetail) error {
	detail, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return t.db.Write(ctx, func(tx *store.Tx) error {
		var untouched bool
		err := tx.Get(&untouched, "SELECT EXISTS (SELECT 1 FROM audit_entries WHERE id = ?) AND NOT EXISTS (SELECT 1 FROM audit_pruning)", d.FirstID)
		if err != nil {
			return err
		}
		if !untouched {
			return errors.New("another prune has come first")
		}
		if _, err := t.Add(tx, Entry{Actor: actor, Action: pruneAction, Outcome: report.Succeeded, Detail: detail}); err != nil {
			return err
		}
		_, err = tx.Exec("INSERT INTO audit_pruning (last_id, removed_id, removed_hash) VALUES (?, ?, ?)", d.LastID, d.FirstID-1, d.PreviousHash)
		return err
	})
}

// removePruned removes what the latest prune has recorded, and is still there.
func (t *Trail) removePruned(ctx context.Context) error {
	for {
		started := time.Now()
		err := t.db.Write(ctx, removeBatch)
		if errors.Is(err, sql.ErrNoRows) {
			t.db.Scrub(ctx)
			return nil
		} else if err != nil {
			return fmt.Errorf("the archive is whole, but not all of its entries have been removed: %w; run the same command again", err)
		}
		// SQLite gives no turn to a writer that waits, unless it finds the database free.
		time.Sleep(time.Since(started))
	}
}

// removeBatch gives sql.ErrNoRows when nothing is left.
func removeBatch(tx *store.Tx) error {
	var upTo link
	err := tx.Get(&upTo, `SELECT id, hash FROM audit_entries
		WHERE id = (SELECT CASE WHEN last_id < removed_id + ? THEN last_id ELSE removed_id + ? END FROM audit_pruning)`, rowsPerRemoval, rowsPerRemoval)
	if err != nil {
		return err
	}
	if _, err := tx.Exec("UPDATE audit_pruning SET removed_id = ?, removed_hash = ?", upTo.ID, upTo.Hash); err != nil {
		return err
	}
	for _, statement := range []string{
		"DELETE FROM audit_entries WHERE id <= ?",
		"DELETE FROM audit_entry_rules WHERE entry_id <= ?",
		"DELETE FROM audit_pruning WHERE last_id = ?",
	} {
		if _, err := tx.Exec(statement, upTo.ID); err != nil {
			return err
		}
	}
	return nil
}
