package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/jmoiron/sqlx"
)

// largestGroup bounds the writes that share one commit.
const largestGroup = 256

var (
	errClosed = errors.New("the database is closed")
	// errInDoubt marks a commit that PostgreSQL may have made, though no answer came.
	errInDoubt = errors.New("the commit may or may not have been made")
)

// committer is the one goroutine that writes. Whatever queued up during a
// commit goes into the next, so that many writers share one sync of the disk.
type committer struct {
	pool *sqlx.DB
	// postgres is nil for SQLite.
	postgres *connector
	queue    chan pendingWrite
	stopping chan struct{}
	stopped  chan struct{}
}

type pendingWrite struct {
	change func(*Tx) error
	result chan error
}

func startCommitter(pool *sqlx.DB, postgres *connector) *committer {
	c := &committer{
		pool:     pool,
		postgres: postgres,
		queue:    make(chan pendingWrite),
		stopping: make(chan struct{}),
		stopped:  make(chan struct{}),
	}
	go c.run()
	return c
}

func (c *committer) stop() {
	close(c.stopping)
	<-c.stopped
}

func (c *committer) submit(ctx context.Context, change func(*Tx) error) error {
	write := pendingWrite{change: change, result: make(chan error, 1)}
	select {
	case c.queue <- write:
		return <-write.result
	case <-c.stopping:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *committer) run() {
	defer close(c.stopped)
	for {
		select {
		case first := <-c.queue:
			group := c.gather(first)
			failures := make([]error, len(group))
			err := c.commit(group, failures)
			for i, write := range group {
				if failures[i] == nil {
					failures[i] = err
				}
				if c.postgres != nil {
					c.postgres.leaveIfLost(failures[i])
				}
				write.result <- failures[i]
			}
		case <-c.stopping:
			return
		}
	}
}

func (c *committer) gather(first pendingWrite) []pendingWrite {
	group := []pendingWrite{first}
	for len(group) < largestGroup {
		select {
		case write := <-c.queue:
			group = append(group, write)
		default:
			return group
		}
	}
	return group
}

// commit gives each write a savepoint, so that one which fails takes no other
// with it. It puts those errors in failures, and returns one that befell all.
func (c *committer) commit(group []pendingWrite, failures []error) error {
	tx, err := c.pool.Beginx()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	if c.postgres != nil {
		if _, err := tx.Exec(takeTurn); err != nil {
			return err
		}
	}
	var committed []func()
	for i, write := range group {
		if _, err := tx.Exec("SAVEPOINT one_write"); err != nil {
			return err
		}
		one, end := &Tx{tx: tx}, "RELEASE one_write"
		failures[i] = catchPanic(func() error { return write.change(one) })
		if failures[i] != nil {
			one.committed, end = nil, "ROLLBACK TO one_write; RELEASE one_write"
		}
		committed = append(committed, one.committed...)
		if _, err := tx.Exec(end); err != nil && isOutage(failures[i]) {
			return failures[i] // which has ended the transaction, and says why
		} else if err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil && c.postgres != nil {
		return fmt.Errorf("%w: %w", errInDoubt, err)
	} else if err != nil {
		return err
	}
	for _, do := range committed {
		// The change is on disk, so its writer must not be told that it failed.
		if err := catchPanic(func() error { do(); return nil }); err != nil {
			slog.Error("a change was stored, but the step after its commit failed", "error", err)
		}
	}
	return nil
}

// catchPanic turns a panic into an error. On the committer's goroutine it would end the process.
func catchPanic(callback func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return callback()
}
