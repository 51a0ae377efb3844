package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"fletch/migrations"
)

// migrateAttempts allows for other processes that open a new file at the same
// moment. Each migration is one transaction, so the loser fails whole and then
// finds the work done.
const migrateAttempts = 8

var errNewer = errors.New("a newer fletch wrote it; run that release, or restore a backup")

func migrate(ctx context.Context, pool *sqlx.DB) error {
	for attempt := 1; ; attempt++ {
		provider, err := migrator(ctx, pool)
		if err == nil {
			_, err = pool.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		}
		if err == nil {
			_, err = provider.Up(ctx)
		}
		if err == nil || errors.Is(err, errNewer) || attempt == migrateAttempts {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * 20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// migrator returns the migrations for a database that is not ahead of them.
func migrator(ctx context.Context, pool *sqlx.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations.Files, "sqlite")
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool.DB, files)
	if err != nil {
		return nil, err
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		err = fmt.Errorf("it has format %d, and this release knows %d: %w", current, known, errNewer)
	}
	return provider, err
}

// Check reports whether Open would succeed on an existing file, and migrates nothing.
func Check(ctx context.Context, path string) (err error) {
	pool, err := connect(path, 1, url.Values{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	if _, err := migrator(ctx, pool); err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, "BEGIN IMMEDIATE; CREATE TABLE write_check (n INTEGER); ROLLBACK")
	return err
}
