package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"fletch/config"
)

const (
	dialTimeout = 5 * time.Second
	// isReadOnly asks the server itself. What it says at sign-in, a pooler repeats long after a promotion.
	isReadOnly = "SELECT current_setting('transaction_read_only') = 'on'"
)

var errReadOnly = errors.New("it is a standby, or read-only; give the primary's address too, as in postgres://USER@HOST1,HOST2/NAME")

// connector makes the connections to a PostgreSQL database, and can drop them all.
type connector struct {
	where config.Database
	// toWrite has it take only a host that can be written to.
	toWrite bool
	// patience is how long a connection may be silent. The driver would wait on a lost one until the system gives it up.
	patience time.Duration
	settings atomic.Pointer[pq.Config]
	// primary is the place in the URL of the host that last took writes.
	primary atomic.Int64
	// open has each *impatientConn that has not been closed.
	open sync.Map
}

func newConnector(where config.Database, toWrite bool, patience time.Duration) (*connector, error) {
	c := &connector{where: where, toWrite: toWrite, patience: patience}
	return c, c.configure(where)
}

func (c *connector) configure(where config.Database) error {
	url, err := where.DriverURL()
	if err != nil {
		return err
	}
	settings, err := pq.NewConfig(url)
	if err != nil {
		return err // of a URL that can be read, it quotes only the option at fault
	}
	// A statement then goes together with its arguments. Between two round
	// trips, a pooler can give the server's connection to someone else.
	settings.BinaryParameters = true
	c.settings.Store(&settings)
	return nil
}

func (c *connector) pool(connections int) *sqlx.DB {
	return sized(sqlx.NewDb(sql.OpenDB(c), "postgres"), connections)
}

func (c *connector) Driver() driver.Driver { return &pq.Driver{} }

// Connect tries the hosts in their order. To write it starts at the last
// primary, or each connection after a failover would first wait for the dead one.
func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	settings := *c.settings.Load()
	if !c.toWrite {
		return c.connect(ctx, settings)
	}
	hosts := append([]pq.ConfigMultihost{{Host: settings.Host, Hostaddr: settings.Hostaddr, Port: settings.Port}}, settings.Multi...)
	settings.Multi, settings.TargetSessionAttrs = nil, pq.TargetSessionAttrsAny
	var failures []error
	first := int(c.primary.Load())
	for n := range hosts {
		at := (first + n) % len(hosts)
		host := hosts[at]
		settings.Host, settings.Hostaddr, settings.Port = host.Host, host.Hostaddr, host.Port
		conn, err := c.connectToWrite(ctx, settings)
		if err == nil {
			c.primary.Store(int64(at))
			return conn, nil
		}
		failures = append(failures, fmt.Errorf("%s port %d: %w", host.Host, host.Port, err))
	}
	return nil, errors.Join(failures...)
}

func (c *connector) connect(ctx context.Context, settings pq.Config) (driver.Conn, error) {
	one, err := pq.NewConnectorConfig(settings)
	if err != nil {
		return nil, err
	}
	one.Dialer(c)
	return one.Connect(ctx)
}

func (c *connector) connectToWrite(ctx context.Context, settings pq.Config) (driver.Conn, error) {
	conn, err := c.connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	readOnly := make([]driver.Value, 1)
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, isReadOnly, nil)
	if err == nil {
		err = errors.Join(rows.Next(readOnly), rows.Close())
	}
	if readOnly[0] == true {
		err = errReadOnly
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// leaveIfLost drops every connection if a write has found its host gone, or no longer the
// primary. Those that only read would not notice, and would go on reading there.
func (c *connector) leaveIfLost(writeErr error) {
	_, gone := errors.AsType[*net.OpError](writeErr)
	refusal, refused := errors.AsType[*pq.Error](writeErr)
	if gone || refused && refusal.Code == readOnlyTransaction {
		for conn := range c.open.Range {
			_ = conn.(*impatientConn).Close()
		}
	}
}

func (c *connector) Dial(network, address string) (net.Conn, error) {
	return c.DialTimeout(network, address, dialTimeout)
}

func (c *connector) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	plain, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	conn := &impatientConn{plain, c}
	c.open.Store(conn, nil)
	return conn, nil
}

type impatientConn struct {
	net.Conn
	of *connector
}

func (c *impatientConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.of.patience)) // on a closed connection the read fails too
	return c.Conn.Read(p)
}

func (c *impatientConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.of.patience))
	return c.Conn.Write(p)
}

func (c *impatientConn) Close() error {
	c.of.open.Delete(c)
	return c.Conn.Close()
}
