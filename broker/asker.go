package broker

import (
	"context"
	"sync/atomic"

	"fletch/config"
	"fletch/report"
)

// asker is on whose behalf a call is made, which decides its place in a line.
// Each request has its own.
type asker struct {
	caller string
	// urgent work goes ahead of the rest.
	urgent bool
	// ended is set for a write, and closed when that will make no further call.
	ended <-chan struct{}
}

// ownWork is the asker of what no request waits for, such as a bulk action.
var ownWork = &asker{urgent: true}

type askerKey struct{}

func askerOf(ctx context.Context) *asker {
	if a, ok := ctx.Value(askerKey{}).(*asker); ok {
		return a
	}
	return ownWork
}

// ForCaller returns the context for one request, whose calls take turns with
// those of other callers, and fail with LimitExceeded past limits.lockCalls.
func ForCaller(ctx context.Context, caller string, limits config.Limits) context.Context {
	ctx = context.WithValue(ctx, askerKey{}, &asker{caller: caller})
	return context.WithValue(ctx, lockCalls, &budget{limit: limits.LockCalls})
}

// ForWrite returns the context for a write and its checks, whose calls go ahead
// of reads until end is called. What the request has read so far is forgotten.
func ForWrite(ctx context.Context) (_ context.Context, end func()) {
	answersOf(ctx).forget()
	ended := make(chan struct{})
	ctx = context.WithValue(ctx, askerKey{}, &asker{caller: askerOf(ctx).caller, urgent: true, ended: ended})
	ctx = context.WithValue(ctx, answersKey{}, nil)
	return context.WithValue(ctx, brokerCalls, nil), func() { close(ended) }
}

// callLimit is a limit on one request's calls, and the key of its budget in a context.
type callLimit struct{ key, excess string }

var (
	lockCalls = callLimit{"lockCalls",
		"This request needs too many calls that take the broker's management lock (browses, counts and actions on messages)"}
	brokerCalls = callLimit{"brokerCalls",
		"This request needs too many calls to brokers (fewer rows or aliases need fewer)"}
)

type budget struct {
	limit int
	spent atomic.Int64
}

func (l callLimit) spend(ctx context.Context) error {
	b, ok := ctx.Value(l).(*budget)
	if ok && b.spent.Add(1) > int64(b.limit) {
		return report.Exceeded(l.key, b.limit, l.excess)
	}
	return nil
}

// AsOneCall charges limits.lockCalls once for a series of calls that has a bound of its own.
func AsOneCall(ctx context.Context) (context.Context, error) {
	return uncharged(ctx), lockCalls.spend(ctx)
}

// uncharged returns a context whose calls count toward neither limit.
func uncharged(ctx context.Context) context.Context {
	return context.WithValue(context.WithValue(ctx, lockCalls, nil), brokerCalls, nil)
}
