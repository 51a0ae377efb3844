// Package store opens fletch's database, SQLite or PostgreSQL, and keeps its
// tables current. Queries use ? for their arguments, and work on both.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"fletch/config"
)

// readConnections bounds the queries that run at once.
const readConnections = 4

// DB is an open database. Reads run side by side. Writes share commits, and
// take turns with those of every other process.
type DB struct {
	readers *sqlx.DB
	writer  *sqlx.DB
	commits *committer
	// shared is set for PostgreSQL, which several servers may use at once.
	shared bool
	// postgres makes the connections of one that Open has opened.
	postgres *connector
}

// Open opens the database, creating and migrating its tables as needed.
func Open(ctx context.Context, where config.Database) (*DB, error) {
	db := &DB{shared: where.IsPostgres()}
	var err error
	if db.shared {
		err = db.openPostgres(ctx, where)
	} else {
		db.writer, db.readers, err = openSQLite(ctx, where.Reveal())
	}
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", where, err)
	}
	db.commits = startCommitter(db.writer, db.postgres)
	return db, nil
}

// OpenToRead opens a database that a server has made, and changes nothing in it.
func OpenToRead(ctx context.Context, where config.Database) (*DB, error) {
	db := &DB{shared: where.IsPostgres()}
	var pool *sqlx.DB
	var err error
	if db.shared {
		pool, err = connectPostgres(where, false)
	} else {
		pool, err = connectSQLiteToRead(where.Reveal())
	}
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", where, err)
	}
	if _, err = migrator(ctx, pool); err == nil {
		if _, err = pool.ExecContext(ctx, "SELECT 1 FROM audit_entries LIMIT 1"); err != nil {
			err = fmt.Errorf("%w; give --config the server's configuration file", err)
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the database %s: %w", where, err), pool.Close())
	}
	db.readers, db.writer, db.commits = pool, pool, startCommitter(pool, nil)
	return db, nil
}

// Check reports whether Open would succeed on a database that exists, and changes nothing.
func Check(ctx context.Context, where config.Database) (err error) {
	var pool *sqlx.DB
	if where.IsPostgres() {
		pool, err = connectPostgres(where, true)
	} else {
		pool, err = connectSQLite(where.Reveal())
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	if _, err := migrator(ctx, pool); err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, "BEGIN; CREATE TABLE write_check (n INTEGER); ROLLBACK")
	return err
}

func sized(pool *sqlx.DB, connections int) *sqlx.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

// Close finishes the writes under way and closes the database.
func (db *DB) Close() error {
	db.commits.stop()
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Scrub rids SQLite's files of what has been erased, which its log still holds.
// It gives up while others read, and the log is then overwritten in time.
func (db *DB) Scrub(ctx context.Context) {
	if !db.shared {
		_, _ = db.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
}

// Ping reports whether the database can be read, and whether PostgreSQL would take a write.
func (db *DB) Ping(ctx context.Context) error {
	query := "SELECT FALSE"
	if db.shared {
		query = isReadOnly
	}
	var readOnly bool
	err := db.Get(ctx, &readOnly, query+" FROM policy_revision")
	if readOnly {
		return errReadOnly
	}
	return err
}

// Get reads one row into dest, or returns sql.ErrNoRows.
func (db *DB) Get(ctx context.Context, dest any, query string, args ...any) error {
	return markOutage(db.readers.GetContext(ctx, dest, db.readers.Rebind(query), storable(args)...))
}

// Select reads every row into the slice that dest points to.
func (db *DB) Select(ctx context.Context, dest any, query string, args ...any) error {
	return markOutage(db.readers.SelectContext(ctx, dest, db.readers.Rebind(query), storable(args)...))
}

// Write runs change in a transaction, and returns nil once that is on disk.
// If change fails or panics, none of it is kept. The context bounds only the wait
// for a turn: a change that has begun is always waited for.
func (db *DB) Write(ctx context.Context, change func(*Tx) error) error {
	return markOutage(db.commits.submit(ctx, change))
}

// Tx is one change, during which nobody else writes.
type Tx struct {
	tx        *sqlx.Tx
	committed []func()
}

// Get is that of DB.
func (t *Tx) Get(dest any, query string, args ...any) error {
	return t.tx.Get(dest, t.tx.Rebind(query), storable(args)...)
}

// Select is that of DB.
func (t *Tx) Select(dest any, query string, args ...any) error {
	return t.tx.Select(dest, t.tx.Rebind(query), storable(args)...)
}

// Exec runs a statement.
func (t *Tx) Exec(statement string, args ...any) (sql.Result, error) {
	return t.tx.Exec(t.tx.Rebind(statement), storable(args)...)
}

// Changes runs a statement, and reports whether it has affected any row.
func (t *Tx) Changes(statement string, args ...any) (bool, error) {
	result, err := t.Exec(statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// OnCommit has do called once the change is on disk, in the order of the changes. It must not write.
// A panic in it is logged, and the change stands.
func (t *Tx) OnCommit(do func()) { t.committed = append(t.committed, do) }

// Text returns text as it is stored: PostgreSQL takes only UTF-8, and no NUL.
func Text(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = Text(text)
		}
	}
	return args
}
