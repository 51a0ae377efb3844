package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"fletch/store"
)

func open(t *testing.T, path string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

func exec(t *testing.T, db *store.DB, statement string) {
	t.Helper()
	err := db.Write(t.Context(), func(tx *sqlx.Tx) error {
		_, err := tx.Exec(statement)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFailedWriteKeepsNothingAndSparesThoseThatShareItsCommit(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "fletch.db"))
	exec(t, db, "CREATE TABLE numbers (n INTEGER)")

	errOdd := errors.New("odd")
	var writers errgroup.Group
	for n := range 200 {
		writers.Go(func() error {
			err := db.Write(t.Context(), func(tx *sqlx.Tx) error {
				if _, err := tx.Exec("INSERT INTO numbers VALUES (?)", n); err != nil || n%2 == 0 {
					return err
				}
				return errOdd
			})
			if (n%2 == 1) != errors.Is(err, errOdd) {
				return fmt.Errorf("write %d gave: %w", n, err)
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}

	var kept struct{ Total, Odd int }
	if err := db.Get(t.Context(), &kept, "SELECT count(*) AS total, sum(n % 2) AS odd FROM numbers"); err != nil {
		t.Fatal(err)
	}
	if kept.Total != 100 || kept.Odd != 0 {
		t.Errorf("kept %+v, want the 100 even numbers", kept)
	}
}

func TestCommitsAreDurableAndTheFileIsPrivateWhateverItsName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "why? #1 100%.db")
	db := open(t, path)

	var journal string
	var synchronous int
	err := db.Write(t.Context(), func(tx *sqlx.Tx) error {
		return errors.Join(tx.Get(&journal, "PRAGMA journal_mode"), tx.Get(&synchronous, "PRAGMA synchronous"))
	})
	if err != nil || journal != "wal" || synchronous != 2 {
		t.Errorf("journal %q, synchronous %d, error %v; want wal and 2 (FULL)", journal, synchronous, err)
	}
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v (%v), want it filled and private", info, err)
	}
}

func TestSeveralMayOpenANewFileAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fletch.db")
	var openers errgroup.Group
	for range 4 {
		openers.Go(func() error {
			db, err := store.Open(t.Context(), path)
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	if err := openers.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestADatabaseFromANewerReleaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fletch.db")
	exec(t, open(t, path), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")

	if _, err := store.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer fletch") {
		t.Errorf("got %v, want a refusal", err)
	}
}
