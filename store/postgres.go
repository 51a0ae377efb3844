package store

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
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

func openPostgres(ctx context.Context, url string) (writer, readers *sqlx.DB, err error) {
	if err = migratePostgres(ctx, url); err == nil {
		writer, err = connectPostgres(url)
	}
	if err != nil {
		return nil, nil, err
	}
	readers, _ = connectPostgres(url) // it has just been parsed
	return writer, sized(readers, readConnections), nil
}

func connectPostgres(url string) (*sqlx.DB, error) { return postgresPool(url, postgresPatience) }

func postgresPool(url string, patience time.Duration) (*sqlx.DB, error) {
	connector, err := pq.NewConnector(url)
	if err != nil {
		// The driver's words can quote the URL, password and all.
		return nil, errors.New("the URL has an option that PostgreSQL's driver does not take; check sslmode and the names of the others")
	}
	connector.Dialer(impatientDialer(patience))
	return sized(sqlx.NewDb(sql.OpenDB(connector), "postgres"), 1), nil
}

// migratePostgres holds a lock throughout, so that of two servers that start together one finds the work done.
func migratePostgres(ctx context.Context, url string) (err error) {
	const longestMigration = 6 * time.Hour
	pool, err := postgresPool(url, longestMigration)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	lock, err := sized(pool, 2).BeginTx(ctx, nil)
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

// impatientDialer makes connections that fail when the other end is silent for
// so long. The driver would wait on a lost one until the system gives it up.
type impatientDialer time.Duration

func (d impatientDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, 5*time.Second)
}

func (d impatientDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, time.Duration(d)}, nil
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.patience)) // on a closed connection the read fails too
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}
