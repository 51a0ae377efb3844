package store_test

import (
	"errors"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"fletch/config"
	"fletch/migrations"
	"fletch/store"
)

// plainGoose migrates as a program does that leaves goose's table its own name.
type plainGoose struct {
	t       *testing.T
	db      *sqlx.DB
	dialect goose.Dialect
}

func gooseOn(t *testing.T, where config.Database) plainGoose {
	driver, dialect := "sqlite", goose.DialectSQLite3
	if where.IsPostgres() {
		driver, dialect = "postgres", goose.DialectPostgres
	}
	db, err := sqlx.Open(driver, where.Reveal())
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return plainGoose{t, db, dialect}
}

func (g plainGoose) upTo(version int64, files fs.FS) {
	provider, err := goose.NewProvider(g.dialect, g.db.DB, files)
	check(g.t, err)
	_, err = provider.UpTo(g.t.Context(), version)
	check(g.t, err)
}

func (g plainGoose) versions() (versions []int64) {
	check(g.t, g.db.Select(&versions, "SELECT version_id FROM goose_db_version ORDER BY version_id"))
	return versions
}

func anotherProgram(file string) fs.FS {
	return fstest.MapFS{file: {Data: []byte("-- +goose Up\nCREATE TABLE invoices (n INTEGER);")}}
}

func wantWhole(t *testing.T, where config.Database) {
	t.Helper()
	db := open(t, where)
	check(t, errors.Join(putSecret(t, db, "a"), db.Get(t.Context(), new(int), "SELECT count(*) FROM bulk_actions WHERE holding"), store.Check(t.Context(), where)))
}

func TestAnotherProgramsVersionsAreNeitherReadNorChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		other := gooseOn(t, where)
		other.upTo(3, anotherProgram("3_invoices.sql"))
		wantWhole(t, where)
		open(t, where)
		if versions := other.versions(); !slices.Equal(versions, []int64{0, 3}) {
			t.Errorf("its versions have become %v", versions)
		}
	})
}

func TestAnOlderDatabaseKeepsItsVersionsWhereTheyAreEvenIfAnotherProgramAddsItsOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, where config.Database) {
		const dated = 20260101120000
		g := gooseOn(t, where)
		own, err := fs.Sub(migrations.Files, g.db.DriverName())
		check(t, err)
		g.upTo(5, own)
		g.upTo(dated, anotherProgram("20260101120000_invoices.sql"))
		wantWhole(t, where)
		// There an older release finds that the database is newer.
		if versions := g.versions(); !slices.Contains(versions, 7) || !slices.Contains(versions, dated) {
			t.Errorf("the versions are %v", versions)
		}
	})
}
