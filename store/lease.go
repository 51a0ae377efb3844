package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"
)

// Lease says that this process is alive. What it leaves unfinished is marked with
// the lease's id, and others recover that once the lease has ended.
type Lease struct {
	db     *DB
	length time.Duration
	term   atomic.Pointer[term]
	// disowned has the next renewal take a new lease, and let this one run out.
	disowned atomic.Bool
}

// term is a lease as it was last renewed. By this process's clock it ends no later than by the database's.
type term struct {
	id string
	// since is when its renewals last began to follow one another in time.
	since, until time.Time
}

// NewLease returns a lease that is not held until it has been renewed.
func (db *DB) NewLease(length time.Duration) *Lease {
	l := &Lease{db: db, length: length}
	l.term.Store(&term{id: rand.Text()})
	return l
}

// ID changes when the lease has been lost, and taken anew.
func (l *Lease) ID() string { return l.term.Load().id }

// Holds reports whether the lease with this id is this process's, and cannot yet have been given up by another.
func (l *Lease) Holds(id string) bool {
	t := l.term.Load()
	return t.id == id && time.Now().Before(t.until)
}

// now is the database's clock, in milliseconds, so that the servers' clocks need not agree.
func (db *DB) now() string {
	if db.shared {
		return "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
	}
	return "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
}

// Renew extends the lease, or takes a new one if it has been ended. It ends those
// of others that have run out, but after an outage first gives them time to renew.
func (l *Lease) Renew(ctx context.Context) error {
	next, now := *l.term.Load(), time.Now()
	if now.After(next.until) {
		next.since = now
	}
	if next.until = now.Add(l.length); l.disowned.Load() {
		next.id = rand.Text()
	}
	err := l.db.Write(ctx, func(tx *Tx) error {
		held, err := tx.Changes("UPDATE leases SET expires_at = "+l.db.now()+" + ? WHERE id = ?", l.length.Milliseconds(), next.id)
		if err == nil && !held {
			next.id = rand.Text()
			tx.OnCommit(func() { l.disowned.Store(false) })
			_, err = tx.Exec("INSERT INTO leases (id, expires_at) VALUES (?, "+l.db.now()+" + ?)", next.id, l.length.Milliseconds())
		}
		if err == nil && now.Sub(next.since) >= l.length/2 {
			_, err = tx.Exec("DELETE FROM leases WHERE id <> ? AND expires_at < "+l.db.now(), next.id)
		}
		return err
	})
	if err == nil {
		l.term.Store(&next)
	}
	return err
}

// Disown takes the error of a write that marks something with the lease. If that
// may have been stored all the same, nothing but the lease's end would have it recovered.
func (l *Lease) Disown(err error) {
	if errors.Is(err, errInDoubt) {
		l.disowned.Store(true)
	}
}

// TakeOver is for a server that starts. SQLite serves only one, so it ends every other lease without waiting.
func (l *Lease) TakeOver(ctx context.Context) error {
	if l.db.shared {
		return nil
	}
	return l.db.Write(ctx, func(tx *Tx) error {
		_, err := tx.Exec("DELETE FROM leases WHERE id <> ?", l.ID())
		return err
	})
}

// End gives the lease up. If that fails, it runs out.
func (l *Lease) End(ctx context.Context) {
	id := l.ID()
	l.term.Store(&term{id: id})
	_ = l.db.Write(ctx, func(tx *Tx) error {
		_, err := tx.Exec("DELETE FROM leases WHERE id = ?", id)
		return err
	})
}

// LeaseHasEnded reports whether the lease with this id has. It never comes back.
func (db *DB) LeaseHasEnded(ctx context.Context, id string) (ended bool, err error) {
	err = db.Get(ctx, &ended, "SELECT NOT EXISTS (SELECT 1 FROM leases WHERE id = ?)", id)
	return ended, err
}
