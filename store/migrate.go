package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"fletch/migrations"
)

var errNewer = errors.New("a newer fletch wrote it; run that release, or restore a backup")

// migrator returns the migrations for a database that is not ahead of them. It changes nothing.
func migrator(ctx context.Context, pool *sqlx.DB) (*goose.Provider, error) {
	dialect, isNew := goose.DialectSQLite3, "SELECT NOT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'goose_db_version')"
	if pool.DriverName() == "postgres" {
		dialect, isNew = goose.DialectPostgres, "SELECT to_regclass('goose_db_version') IS NULL"
	}
	files, err := fs.Sub(migrations.Files, pool.DriverName())
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(dialect, pool.DB, files)
	if err != nil {
		return nil, err
	}
	var empty bool
	var current int64
	if err = pool.GetContext(ctx, &empty, isNew); err == nil && !empty {
		err = pool.GetContext(ctx, &current, "SELECT coalesce(max(version_id), 0) FROM goose_db_version")
	}
	if sources := provider.ListSources(); current > sources[len(sources)-1].Version {
		err = fmt.Errorf("it has format %d, and this release knows %d: %w", current, sources[len(sources)-1].Version, errNewer)
	}
	return provider, err
}
