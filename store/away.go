package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"fletch/report"
)

const readOnlyTransaction = "25006"

// postgresOutages are the starts of the SQLSTATE codes that say nothing about the statement.
var postgresOutages = []string{
	"08",                // the connection has failed
	readOnlyTransaction, // it is a standby
	"25P03",             // a stalled transaction was cut off
	"28",                // the login is refused
	"3D000",             // the database is gone
	"53",                // it is out of disk, memory or connections
	"55P03",             // a lock was held for too long
	"57",                // it is starting or stopping
	"58",                // its files cannot be read or written
}

var sqliteOutages = []int{
	sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN,
}

// isOutage reports whether an error means that the database cannot be used now, for any statement.
func isOutage(err error) bool {
	if err == nil || errors.Is(err, context.Canceled) {
		return false
	}
	if errors.Is(err, errReadOnly) {
		return true
	}
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		return slices.ContainsFunc(postgresOutages, func(start string) bool { return strings.HasPrefix(string(refusal.Code), start) })
	}
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains(sqliteOutages, refusal.Code()&0xff) // less the detail of an extended code
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// markOutage adds report.ErrDatabaseAway to an error that means that.
func markOutage(err error) error {
	if isOutage(err) {
		return fmt.Errorf("%w: %w", report.ErrDatabaseAway, err)
	}
	return err
}
