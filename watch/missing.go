package watch

import (
	"context"
	"hash/maphash"
	"sync"
	"time"
)

const (
	// missingFor is the longest that a queue is taken to be missing without asking again.
	missingFor = time.Second
	// listingGap is the least time between two listings of the broker's queue names.
	listingGap = 200 * time.Millisecond
)

// nameCheck tells whether queues exist, at a cost to the broker that does not grow with the asking.
type nameCheck struct {
	list func(context.Context) ([]string, error)
	seed maphash.Seed

	mu sync.Mutex
	// missing has the hashes of the names, of any length, that were found missing since missingSince.
	missing      map[uint64]bool
	missingSince time.Time
	// next is the listing that has yet to begin, if anyone waits for one.
	next   *listing
	lastAt time.Time
}

type listing struct {
	done  chan struct{}
	names map[string]bool
	err   error
}

func newNameCheck(list func(context.Context) ([]string, error)) *nameCheck {
	return &nameCheck{list: list, seed: maphash.MakeSeed(), missing: map[uint64]bool{}}
}

// lacks answers from a listing that begins after it is called, unless the name has just been found missing.
func (n *nameCheck) lacks(ctx context.Context, name string) (bool, error) {
	hash := maphash.String(n.seed, name)
	l := n.listingFor(hash)
	if l == nil {
		return true, nil
	}
	select {
	case <-l.done:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if l.err != nil || l.names[name] {
		return false, l.err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.missing[hash] = true
	return true, nil
}

// listingFor returns nil for a name that is known to be missing.
func (n *nameCheck) listingFor(hash uint64) *listing {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.missingSince) >= missingFor {
		n.missing, n.missingSince = map[uint64]bool{}, time.Now()
	}
	if n.missing[hash] {
		return nil
	}
	if n.next == nil {
		n.next = &listing{done: make(chan struct{})}
		time.AfterFunc(listingGap-time.Since(n.lastAt), n.listNext)
	}
	return n.next
}

// listNext is in no caller's context, since it serves many.
func (n *nameCheck) listNext() {
	n.mu.Lock()
	l := n.next
	n.next, n.lastAt = nil, time.Now()
	n.mu.Unlock()

	defer close(l.done)
	var names []string
	names, l.err = n.list(context.Background())
	l.names = make(map[string]bool, len(names))
	for _, name := range names {
		l.names[name] = true
	}
}

// Lacks reports whether the broker is known to have no such queue. A name that
// was asked for just before its queue was made may be reported for up to a second more.
func (p *Poller) Lacks(ctx context.Context, name string) bool {
	if p.Health().Problem != nil {
		return false
	}
	lacks, err := p.names.lacks(ctx, name)
	return err == nil && lacks
}
