package ops

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"

	"fletch/report"
	"fletch/store"
)

// importProgress is how far an import has got. With a Key it is kept in the database.
type importProgress struct {
	Key         string `db:"idempotency_key"`
	ID          string `db:"id"`
	Fingerprint string `db:"fingerprint"`
	IntentID    int64  `db:"intent_id"`
	// Sent messages are done with, though Unaccounted of them were not seen to stay. Those from there up to Reserved may have been sent.
	Sent        int `db:"sent"`
	Unaccounted int `db:"unaccounted"`
	Reserved    int `db:"reserved"`
	// QueueAdded is the queue's counter at ReservedAt.
	ReservedAt store.Time `db:"reserved_at"`
	QueueAdded int64      `db:"queue_added"`
}

const selectImport = `SELECT idempotency_key, id, fingerprint, intent_id, sent, unaccounted, reserved, reserved_at, queue_added
	FROM imports WHERE idempotency_key = ?`

func usedForOtherLines(p importProgress) error {
	return report.Errorf(report.Conflict,
		"This idempotency key has been used for other lines, or for another queue, and has sent the first %d of those messages. "+
			"Use a new key for each import. From a file that you have corrected leave those out first, or they arrive twice.", p.Sent).On("idempotencyKey")
}

// importSoFar returns the progress of the import with this key, which is none if it is new.
func (s *Service) importSoFar(ctx context.Context, key, fingerprint string) (importProgress, error) {
	p := importProgress{Key: key, ID: rand.Text(), Fingerprint: fingerprint}
	if key == "" {
		return p, nil
	}
	switch err := s.db.Get(ctx, &p, selectImport, key); {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		return p, fmt.Errorf("read an import's progress: %w", err)
	case p.Fingerprint != fingerprint:
		return p, usedForOtherLines(p)
	}
	return p, nil
}

// claimImport makes the import this server's, for the write with this intent. It fails if another
// server is at it, or has been since p was read. On this one, Service.importKeys keeps a second away.
func (s *Service) claimImport(ctx context.Context, p *importProgress, intent int64) error {
	if p.Key == "" {
		return nil
	}
	lease, claimed := s.lease.ID(), false
	err := s.db.Write(ctx, func(tx *store.Tx) (err error) {
		claimed, err = tx.Changes(`INSERT INTO imports (idempotency_key, id, fingerprint, intent_id, lease, sent, unaccounted, reserved, queue_added)
			VALUES (?, ?, ?, ?, ?, 0, 0, 0, 0)
			ON CONFLICT (idempotency_key) DO UPDATE SET intent_id = excluded.intent_id, lease = excluded.lease
			WHERE imports.intent_id = ? AND imports.sent = ? AND imports.reserved = ? AND (imports.lease IS NULL OR imports.lease = excluded.lease OR imports.lease NOT IN (SELECT id FROM leases))`,
			p.Key, p.ID, p.Fingerprint, intent, lease, p.IntentID, p.Sent, p.Reserved)
		return err
	})
	if err == nil && !claimed {
		return errImportTaken
	}
	p.IntentID = intent
	return err
}

var errImportTaken = report.Errorf(report.Conflict,
	"Another server is running the import with this idempotency key, or has just stopped. Send it again shortly.").On("idempotencyKey")

// saveImport stores the progress, unless another server has taken the import over. With last it lets go
// of it, and forgets one that has certainly sent nothing, so that its key is free for corrected lines.
func (s *Service) saveImport(ctx context.Context, p importProgress, last bool) error {
	if p.Key == "" {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		const mine = " WHERE idempotency_key = ? AND intent_id = ?"
		if last && p.Reserved == 0 {
			_, err := tx.Exec("DELETE FROM imports"+mine, p.Key, p.IntentID)
			return err
		}
		change := "UPDATE imports SET sent = ?, unaccounted = ?, reserved = ?, reserved_at = ?, queue_added = ?"
		if last {
			change += ", lease = NULL"
		}
		saved, err := tx.Changes(change+mine, p.Sent, p.Unaccounted, p.Reserved, p.ReservedAt, p.QueueAdded, p.Key, p.IntentID)
		if err == nil && !saved {
			return errImportTaken
		}
		return err
	})
}
