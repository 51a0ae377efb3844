// Package store opens fletch's database and keeps its tables current. Queries
// use ? for their arguments.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // the driver
)

// readConnections bounds the queries that run at once.
const readConnections = 4

// DB is an open database. Reads run side by side; writes share commits.
type DB struct {
	readers *sqlx.DB
	writer  *sqlx.DB
	commits *committer
}

// Open opens the SQLite file at path, creating and migrating it as needed.
func Open(ctx context.Context, path string) (*DB, error) {
	db, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string) (*DB, error) {
	// SQLite would make the file readable by all, and has no clear words for a missing folder.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("%w; set `database` to a file in a folder that exists and that fletch may write to", err)
	}

	writer, err := connect(path, 1, url.Values{"_txlock": {"immediate"}, "_pragma": {"synchronous(FULL)", "secure_delete(ON)"}})
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, writer); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	readers, err := connect(path, readConnections, url.Values{"_pragma": {"query_only(true)"}})
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &DB{readers: readers, writer: writer, commits: startCommitter(writer)}, nil
}

func connect(path string, connections int, options url.Values) (*sqlx.DB, error) {
	options.Add("_pragma", "busy_timeout(5000)")
	// As a URI, so that a ? or # in the path stays part of it.
	name := url.URL{Path: filepath.ToSlash(path)}
	pool, err := sqlx.Open("sqlite", "file:"+name.EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// Close finishes the writes under way and closes the database.
func (db *DB) Close() error {
	db.commits.stop()
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Scrub rids the database's files of what has been erased, which its log still
// holds. It gives up while others read, and the log is then overwritten in time.
func (db *DB) Scrub(ctx context.Context) {
	_, _ = db.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
}

// Ping reports whether the database can be read.
func (db *DB) Ping(ctx context.Context) error {
	var tables int
	return db.Get(ctx, &tables, "SELECT count(*) FROM goose_db_version")
}

// Get reads one row into dest, or returns sql.ErrNoRows.
func (db *DB) Get(ctx context.Context, dest any, query string, args ...any) error {
	return db.readers.GetContext(ctx, dest, query, args...)
}

// Select reads every row into the slice that dest points to.
func (db *DB) Select(ctx context.Context, dest any, query string, args ...any) error {
	return db.readers.SelectContext(ctx, dest, query, args...)
}

// Write runs change in a transaction, and returns nil once that is on disk.
// If change fails, none of it is kept. The context bounds only the wait for a
// turn: a change that has begun is always waited for, so its result is certain.
func (db *DB) Write(ctx context.Context, change func(*sqlx.Tx) error) error {
	return db.commits.submit(ctx, change)
}
