// Package memory keeps one budget for all that requests and subscriptions hold.
// Each has an Account, which travels in its context. Code that is about to hold
// much calls Take first, and passes the refusal on if there is no room.
package memory

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fletch/report"
)

const (
	// Patience is how long work waits for room while no large work grows or ends, and longestWait how long in all.
	Patience, longestWait = 3 * time.Second, 10 * time.Second
	// longestLine bounds the waiters, since each release goes through them all. Small requests may double it.
	longestLine = 1024

	// Work is small, medium or large by all that it holds.
	smallBytes  = 256 << 10
	mediumBytes = 4 << 20
)

// ErrBusy refuses work that would fit if others held less.
var ErrBusy = report.Errorf(report.ServerBusy,
	"Other requests and subscriptions hold the memory that limits.memoryBytes allows. Nothing was changed. Try again shortly, or ask for less.")

// Kind says which part of the budget an account may use.
type Kind int

const (
	// Request is for work that ends by itself.
	Request Kind = iota
	// Subscription is for what a new subscription holds. Those are let in up to half of the budget.
	Subscription
	// Update is for the later states of a subscription, which count towards that half and may pass it.
	Update
)

// Budget shares out a number of bytes. Large work cannot fill it, so there is still room for small.
type Budget struct {
	size int

	// mu also guards every claim and account.
	mu   sync.Mutex
	held int
	// lasting is the part of held that subscriptions have.
	lasting int
	opened  int64
	// line has the oldest claim's waiters first.
	line []*waiter
	// lackedAt is when work last found no room.
	lackedAt time.Time
	turns
}

// claim is all that one piece of work holds, in one account or several.
type claim struct {
	budget *Budget
	kind   Kind
	number int64
	held   int
	// refusal, once set, is the answer to all that it asks for. It is read without the budget's
	// lock, for which the thousands of fields of a refused request would otherwise all wait.
	refusal atomic.Pointer[report.Error]
	// admitted is set once it has been large, and grewAt is when it last took more.
	admitted bool
	grewAt   time.Time
}

type waiter struct {
	account *Account
	bytes   int
	// decided is closed when it has the bytes, or its claim has been refused.
	decided chan struct{}
}

// NewBudget returns a budget of so many bytes.
func NewBudget(size int) *Budget { return &Budget{size: size} }

// Open returns an empty account, which must be closed.
func (b *Budget) Open(kind Kind) *Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened++
	return &Account{claim: &claim{budget: b, kind: kind, number: b.opened}}
}

// Held is the bytes in all accounts.
func (b *Budget) Held() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// Short reports whether work is waiting for room, or has just lacked it.
func (b *Budget) Short() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.line) > 0 || time.Since(b.lackedAt) < time.Second
}

// ceiling is how full the budget may be once the claim has so much more.
func (c *claim) ceiling(more int) int {
	size := c.budget.size
	switch {
	case c.held+more > mediumBytes:
		return size - size/8
	case c.held+more > smallBytes:
		return size - size/16
	case c.kind != Request:
		return size - size/32
	}
	return size
}

// canFit reports whether there would be room, were so much held in all and so much by subscriptions.
func (c *claim) canFit(more, held, lasting int) bool {
	ceiling := c.ceiling(more)
	return held+more <= ceiling && (c.kind != Subscription || lasting+more <= ceiling/2)
}

// fits reports whether there is room now.
func (c *claim) fits(more int) bool {
	return c.canFit(more, c.budget.held, c.budget.lasting) && c.hasTurn(more)
}

func (c *claim) isSmallRequest(more int) bool { return c.kind == Request && c.held+more <= smallBytes }

// withLasting is what would be held if every other request ended.
func (c *claim) withLasting() int {
	if c.kind == Request {
		return c.budget.lasting + c.held
	}
	return c.budget.lasting
}

// enqueue puts a waiter behind those whose work began before its own.
func (b *Budget) enqueue(w *waiter) {
	at, _ := slices.BinarySearchFunc(b.line, w.account.number+1, func(other *waiter, number int64) int {
		return cmp.Compare(other.account.number, number)
	})
	b.line = slices.Insert(b.line, at, w)
	b.serve()
}

// serve gives room to the waiters that can have it. Nobody passes an older waiter
// of their own size or less, except large work, which frees most by ending.
func (b *Budget) serve() {
	var first *waiter
	blocked := 0
	b.line = slices.DeleteFunc(b.line, func(w *waiter) bool {
		c := w.account.claim
		ceiling := c.ceiling(w.bytes)
		switch {
		case c.refused(), w.account.closed:
		case c.fits(w.bytes) && (ceiling > blocked || c.held > mediumBytes):
			w.account.add(w.bytes)
		case c.canFit(w.bytes, c.withLasting(), b.lasting):
			if first == nil || c.admitted && !first.account.admitted {
				first = w
			}
			blocked = max(blocked, ceiling)
			return false
		default: // subscriptions are in its way, and holding others back would not help
			return false
		}
		close(w.decided)
		return true
	})
	if first != nil {
		b.serveAgainSoon()
	}
	if blocked == b.size && b.clearWayForSmall() || first != nil && b.breakDeadlock(first) {
		b.serve()
	}
}

// clearWayForSmall refuses the larger work that waits. Each was small once, and together they can fill the room of the small.
func (b *Budget) clearWayForSmall() (refused bool) {
	for _, w := range b.line {
		if c := w.account.claim; c.kind != Update && !c.isSmallRequest(w.bytes) {
			c.refuse()
			refused = true
		}
	}
	return refused
}

// breakDeadlock refuses the youngest waiters if they hold what the first one waits for.
// Large work comes first, even before older work that is not large yet.
func (b *Budget) breakDeadlock(first *waiter) (refused bool) {
	oldest := first.account.claim
	stuck, last := oldest.withLasting(), oldest
	for _, w := range b.line {
		c := w.account.claim
		ahead := c.number <= oldest.number && c.admitted == oldest.admitted
		if c == last || ahead || c.kind != Request || c.held <= smallBytes {
			continue
		}
		last = c
		if oldest.canFit(first.bytes, stuck+c.held, b.lasting) {
			stuck += c.held
		} else {
			c.refuse()
			b.favoured, b.favouredAt, refused = oldest, time.Now(), true
		}
	}
	return refused
}

func (c *claim) refused() bool { return c.refusal.Load() != nil }

func (c *claim) refuse() {
	c.refusal.Store(ErrBusy)
	c.budget.lackedAt = time.Now()
}
