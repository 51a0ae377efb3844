package store

import (
	"context"
	"errors"
	"time"

	"fletch/config"

	"github.com/jmoiron/sqlx"
)

const (
	// postgresPatience is how long PostgreSQL may be silent when it owes an answer.
	postgresPatience = 15 * time.Second
	// The keys of two advisory locks: "fletch" in ASCII, and a number.
	writeLock, migrateLock = "x'666c6574636801'::bigint", "x'666c6574636802'::bigint"
	// takeTurn makes writers take turns as they do in SQLite, so that ids and revisions
	// rise in the order of the commits. Each must see what the one before it has written,
	// whatever the database's default isolation. One that stalls in its turn is cut off.
	takeTurn = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '10s'; SELECT pg_advisory_xact_lock(" + writeLock + ")"
)

func (db *DB) openPostgres(ctx context.Context, where config.Database) (err error) {
	if db.postgres, err = newConnector(where, true, postgresPatience); err != nil {
		return err
	}
	if err := migratePostgres(ctx, where); err != nil {
		return err
	}
	db.writer, db.readers = db.postgres.pool(1), db.postgres.pool(readConnections)
	return nil
}

// connectPostgres returns a pool of one connection.
func connectPostgres(where config.Database, toWrite bool) (*sqlx.DB, error) {
	c, err := newConnector(where, toWrite, postgresPatience)
	if err != nil {
		return nil, err
	}
	return c.pool(1), nil
}

// RenewLogin has new connections sign in as this URL says, if it differs in nothing else from the one that was opened.
func (db *DB) RenewLogin(where config.Database) {
	if db.postgres != nil && db.postgres.where.IsSameAs(where) {
		_ = db.postgres.configure(where) // all that it can refuse is the same
	}
}

// migratePostgres holds a lock throughout, so that of two servers that start together one finds the work done.
func migratePostgres(ctx context.Context, where config.Database) (err error) {
	const longestMigration = 6 * time.Hour
	c, err := newConnector(where, true, longestMigration)
	if err != nil {
		return err
	}
	pool := c.pool(2)
	defer func() { err = errors.Join(err, pool.Close()) }()
	lock, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer lock.Rollback() //nolint:errcheck // it has changed nothing
	if _, err := lock.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+migrateLock+")"); err != nil {
		return err
	}
	provider, err := migrator(ctx, pool)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}
