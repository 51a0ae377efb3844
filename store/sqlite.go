package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // the driver
)

// migrateAttempts allows for other processes that open a new file at the same
// moment. Each migration is one transaction, so the loser fails whole and then
// finds the work done.
const migrateAttempts = 8

func openSQLite(ctx context.Context, path string) (writer, readers *sqlx.DB, err error) {
	// SQLite would make the file readable by all, and has no clear words for a missing folder.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, nil, fmt.Errorf("%w; set `database` to a file in a folder that exists and that fletch may write to", err)
	}
	if writer, err = connectSQLite(path); err != nil {
		return nil, nil, err
	}
	if err = migrateSQLite(ctx, writer); err == nil {
		readers, err = connectSQLiteToRead(path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, writer.Close())
	}
	return writer, sized(readers, readConnections), nil
}

func connectSQLite(path string) (*sqlx.DB, error) {
	return sqlitePool(path, url.Values{"_txlock": {"immediate"}, "_pragma": {"synchronous(FULL)", "secure_delete(ON)"}})
}

func connectSQLiteToRead(path string) (*sqlx.DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w; give --config the server's configuration file", err)
	}
	return sqlitePool(path, url.Values{"_pragma": {"query_only(true)"}})
}

func sqlitePool(path string, options url.Values) (*sqlx.DB, error) {
	options.Add("_pragma", "busy_timeout(5000)")
	// As a URI, so that a ? or # in the path stays part of it.
	name := url.URL{Path: filepath.ToSlash(path)}
	pool, err := sqlx.Open("sqlite", "file:"+name.EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	return sized(pool, 1), nil
}

func migrateSQLite(ctx context.Context, pool *sqlx.DB) error {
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
