package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"fletch/migrations"
)

const (
	// formatTable lists the migrations that have run. A database that was begun in
	// format 7 or earlier keeps them in gooseTable, a name that other programs use too.
	formatTable, gooseTable = "fletch_db_version", "goose_db_version"
	// highestFormat tells fletch's versions from those of a program that numbers its own by date.
	highestFormat = 99_999
)

var errNewer = errors.New("a newer fletch wrote it; run that release, or restore a backup")

// migrator returns the migrations for a database that is not ahead of them. It changes nothing.
func migrator(ctx context.Context, pool *sqlx.DB) (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	if pool.DriverName() == "postgres" {
		dialect = goose.DialectPostgres
	}
	table, current, err := storedFormat(ctx, pool)
	if err != nil {
		return nil, err
	}
	versions, err := database.NewStore(dialect, table)
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(migrations.Files, pool.DriverName())
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(goose.DialectCustom, pool.DB, files, goose.WithStore(ownVersions{versions}))
	if err != nil {
		return nil, err
	}
	if sources := provider.ListSources(); current > sources[len(sources)-1].Version {
		err = fmt.Errorf("it has format %d, and this release knows %d: %w", current, sources[len(sources)-1].Version, errNewer)
	}
	return provider, err
}

// storedFormat returns the table of the database's versions, and the latest, which is 0 for a new database.
func storedFormat(ctx context.Context, pool *sqlx.DB) (table string, format int64, err error) {
	exists := "EXISTS (SELECT 1 FROM sqlite_master WHERE name = ?)"
	if pool.DriverName() == "postgres" {
		exists = "to_regclass(?) IS NOT NULL"
	}
	var hasOwn, hasGoose, isBegun bool
	row := pool.QueryRowContext(ctx, pool.Rebind(fmt.Sprintf("SELECT %s, %[1]s, %[1]s", exists)), formatTable, gooseTable, "policy_revision")
	switch err := row.Scan(&hasOwn, &hasGoose, &isBegun); {
	case err != nil:
		return "", 0, err
	case hasOwn:
		table = formatTable
	case hasGoose && isBegun:
		table = gooseTable
	default:
		return formatTable, 0, nil
	}
	err = pool.GetContext(ctx, &format, pool.Rebind("SELECT coalesce(max(version_id), 0) FROM "+table+" WHERE version_id <= ?"), highestFormat)
	return table, format, err
}

// ownVersions hides from goose the versions that another program has added to fletch's table.
type ownVersions struct{ database.Store }

func (v ownVersions) ListMigrations(ctx context.Context, db database.DBTxConn) ([]*database.ListMigrationsResult, error) {
	all, err := v.Store.ListMigrations(ctx, db)
	return slices.DeleteFunc(all, func(m *database.ListMigrationsResult) bool { return m.Version > highestFormat }), err
}
