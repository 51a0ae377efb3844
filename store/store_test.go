package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"fletch/config"
	"fletch/devtools/localpostgres"
	"fletch/migrations"
	"fletch/store"
)

// onBoth runs a test on a new database of each kind.
func onBoth(t *testing.T, test func(t *testing.T, where config.Database)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(t, config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db"))) })
	t.Run("PostgreSQL", func(t *testing.T) {
		if testing.Short() {
			t.Skip("it needs a database server")
		}
		test(t, config.DatabaseAt(localpostgres.Start(t).URL()))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, where config.Database) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), where)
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
	err := db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec(statement)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFailedWriteKeepsNothingAndSparesThoseThatShareItsCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		db := open(t, where)
		exec(t, db, "CREATE TABLE numbers (n INTEGER)")

		errOdd := errors.New("odd")
		var writers errgroup.Group
		for n := range 200 {
			writers.Go(func() error {
				err := db.Write(t.Context(), func(tx *store.Tx) error {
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
	})
}

func TestAPanicInACallbackSparesThoseThatShareItsCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		db := open(t, where)
		exec(t, db, "CREATE TABLE numbers (n INTEGER)")

		const writes, inChange, afterCommit = 150, 1, 2
		var told atomic.Int64
		var writers errgroup.Group
		for n := range writes {
			writers.Go(func() error {
				err := db.Write(t.Context(), func(tx *store.Tx) error {
					_, err := tx.Exec("INSERT INTO numbers VALUES (?)", n)
					if n == afterCommit {
						tx.OnCommit(func() { panic("after the commit") })
					}
					tx.OnCommit(func() { told.Add(1) })
					if n%3 == inChange {
						panic("in the change")
					}
					return err
				})
				if n%3 != inChange {
					return err
				}
				if err == nil || !strings.Contains(err.Error(), "panic: in the change") {
					return fmt.Errorf("write %d panicked, and gave: %w", n, err)
				}
				return nil
			})
		}
		check(t, writers.Wait())

		var kept []int
		check(t, db.Select(t.Context(), &kept, "SELECT n % 3 FROM numbers"))
		if len(kept) != 100 || slices.Contains(kept, inChange) || told.Load() != 100 {
			t.Errorf("kept %v and told of %d, want the 100 whose change did not panic", kept, told.Load())
		}
	})
}

func TestCommitsAreDurableAndTheFileIsPrivateWhateverItsName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "why? #1 100%.db")
	db := open(t, config.DatabaseAt(path))

	var journal string
	var synchronous int
	err := db.Write(t.Context(), func(tx *store.Tx) error {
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

func TestSeveralMayOpenANewDatabaseAtOnceAndMigrateItOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		var openers errgroup.Group
		for range 4 {
			openers.Go(func() error {
				db, err := store.Open(t.Context(), where)
				if err != nil {
					return err
				}
				return db.Close()
			})
		}
		check(t, openers.Wait())
		var twice []int
		check(t, open(t, where).Select(t.Context(), &twice, "SELECT version_id FROM fletch_db_version WHERE version_id > 0 GROUP BY version_id HAVING count(*) > 1"))
		if len(twice) > 0 {
			t.Errorf("the migrations %v ran twice", twice)
		}
	})
}

func TestBothDatabasesHaveTheSameMigrations(t *testing.T) {
	sqlite, _ := fs.Glob(migrations.Files, "sqlite/*")
	postgres, _ := fs.Glob(migrations.Files, "postgres/*")
	if len(sqlite) == 0 || strings.ReplaceAll(fmt.Sprint(sqlite), "sqlite/", "postgres/") != fmt.Sprint(postgres) {
		t.Errorf("%v differ from %v", sqlite, postgres)
	}
}

func TestADatabaseFromANewerReleaseIsRefusedUntouched(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		db := open(t, where)
		exec(t, db, "DROP TABLE leases")
		exec(t, db, "UPDATE fletch_db_version SET version_id = 9999 WHERE version_id = 5")

		_, err := store.Open(t.Context(), where)
		for _, err := range []error{err, store.Check(t.Context(), where)} {
			if err == nil || !strings.Contains(err.Error(), "newer fletch") {
				t.Errorf("got %v, want a refusal", err)
			}
		}
		if db.Get(t.Context(), new(int), "SELECT count(*) FROM leases") == nil {
			t.Error("a migration has run")
		}
	})
}

func TestWritersInSeveralProcessesTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		databases := []*store.DB{open(t, where), open(t, where)}
		exec(t, databases[0], "CREATE TABLE numbers (n INTEGER PRIMARY KEY)")
		var writers errgroup.Group
		for i := range 100 {
			writers.Go(func() error {
				return databases[i%2].Write(t.Context(), func(tx *store.Tx) (err error) {
					var n int
					if err = tx.Get(&n, "SELECT count(*) FROM numbers"); err == nil {
						_, err = tx.Exec("INSERT INTO numbers VALUES (?)", n)
					}
					return err
				})
			})
		}
		check(t, writers.Wait())
	})
}

func TestAnyTextIsStoredAndFoundAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		const odd = "a\x00b\xff'? $1"
		db := open(t, where)
		check(t, db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec("INSERT INTO secrets (name, value) VALUES (?, ?)", odd, odd)
			return err
		}))
		var found string
		if check(t, db.Get(t.Context(), &found, "SELECT value FROM secrets WHERE name = ?", odd)); found != "a\uFFFDb\uFFFD'? $1" {
			t.Errorf("found %q", found)
		}
	})
}

func TestALeaseThatHasRunOutIsEndedByAnotherAndNeverComesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		db := open(t, where)
		short, long := db.NewLease(time.Millisecond), db.NewLease(2*time.Second)
		check(t, errors.Join(short.Renew(t.Context()), long.Renew(t.Context())))
		lost, kept := short.ID(), long.ID()
		// A lease ends others only once it has been held for half its length.
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for ended := false; !ended; {
			var err error
			check(t, long.Renew(ctx))
			ended, err = db.LeaseHasEnded(ctx, lost)
			check(t, err)
		}
		if short.Holds(lost) {
			t.Error("its process still thinks that it holds it")
		}
		if check(t, short.Renew(t.Context())); short.ID() == lost || long.ID() != kept {
			t.Error("want a new lease in place of the lost one, and the other kept")
		}
	})
}
