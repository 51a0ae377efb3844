package memory

import (
	"context"
	"slices"
	"time"

	"fletch/report"
)

// Account holds bytes of a budget until it is closed. A nil or closed account
// counts nothing and refuses nothing, which suits work that no caller waits for.
type Account struct {
	*claim
	own    int
	closed bool
}

type accountKey struct{}

// With returns a context whose work is counted in the account. With nil it is not counted.
func With(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}

// From returns the context's account, or nil.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

// Take is that of the context's account.
func Take(ctx context.Context, bytes int) error { return From(ctx).Take(ctx, bytes) }

// Part returns a further account of the same work, for what is held for a
// shorter or longer time than the rest. It too must be closed.
func (a *Account) Part() *Account {
	if a == nil {
		return nil
	}
	return &Account{claim: a.claim}
}

// Take adds bytes, and waits for room: for Patience, or longer while the line moves. It fails with
// ErrBusy, or with LimitExceeded if there could never be room. Work that has been
// refused once gets nothing more.
func (a *Account) Take(ctx context.Context, bytes int) error {
	if a == nil {
		return nil
	}
	w, err := a.ask(bytes)
	if w == nil {
		return err
	}
	began := time.Now()
	for left := Patience; left > 0; {
		select {
		case <-time.After(left):
			left = a.budget.patienceLeft(began)
		case <-w.decided:
			left = 0
		case <-ctx.Done():
			left = 0
		}
	}
	return a.leaveLine(ctx, w)
}

// ask returns a waiter unless the answer is known at once.
func (a *Account) ask(bytes int) (*waiter, error) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case a.closed:
		return nil, nil
	case a.refused():
	case a.fits(bytes) && (len(b.line) == 0 || a.held+bytes <= smallBytes):
		a.add(bytes)
	case !a.canFit(bytes, a.held, a.held):
		a.refusal.Store(report.Exceeded("memoryBytes", b.size, "This needs more of the server's memory than one caller can be given"))
	case len(b.line) >= 2*longestLine, len(b.line) >= longestLine && !a.isSmallRequest(bytes):
		a.refuse()
	default:
		w := &waiter{account: a, bytes: bytes, decided: make(chan struct{})}
		b.enqueue(w)
		return w, nil
	}
	return nil, a.Refusal()
}

func (a *Account) leaveLine(ctx context.Context, w *waiter) error {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.Index(b.line, w)
	if at < 0 {
		return a.Refusal()
	}
	b.line = slices.Delete(b.line, at, at+1)
	defer b.serve()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	a.refuse()
	return a.Refusal()
}

// Force adds bytes whether or not there is room. It is for what must not be lost, and is small.
func (a *Account) Force(bytes int) {
	a.change(func() { a.add(bytes) })
}

// Give returns bytes that have been taken.
func (a *Account) Give(bytes int) {
	a.change(func() { a.add(-min(bytes, a.own)) })
}

// Close returns all that the account holds.
func (a *Account) Close() {
	a.change(func() {
		a.add(-a.own)
		a.closed = true
	})
}

// Refusal is the error with which the work was refused memory, if it was.
func (a *Account) Refusal() error {
	if a == nil || !a.refused() {
		return nil
	}
	return a.refusal.Load()
}

func (a *Account) change(do func()) {
	if a == nil {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if !a.closed {
		do()
		a.budget.serve()
	}
}

func (a *Account) add(bytes int) {
	a.own += bytes
	a.held += bytes
	a.budget.held += bytes
	a.noteChange(bytes)
	if a.kind != Request {
		a.budget.lasting += bytes
	}
}
