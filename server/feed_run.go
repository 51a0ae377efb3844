package server

import (
	"context"
	"crypto/sha256"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/memory"
	"fletch/policy"
	"fletch/resolvers"
)

func (all *feeds) start(key feedKey, holder policy.Caller, operation *graphql.OperationContext) *feed {
	ctx, stop := context.WithCancel(context.Background())
	f := &feed{key: key, stop: stop, operation: operation}
	holder.RequestID = newRequestID()
	account := all.budget.Open(memory.Subscription)
	account.Force(all.engine.feedCost(operation)) // its first member has found room for that
	all.running.Go(func() {
		defer account.Close()
		all.finish(f, all.run(ctx, f, holder))
	})
	return f
}

func (all *feeds) run(ctx context.Context, f *feed, holder policy.Caller) ending {
	ctx, stream := resolvers.WithStream(ctx)
	next, ctx := all.engine.dispatch(ctx, holder, f.operation)
	if stream.Notes == nil {
		refusal, _ := next(nil)
		return ending{refusal.Errors}
	}
	rows, _ := all.engine.rowsAsked(f.operation)
	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()
	for kind := memory.Subscription; ; {
		select {
		case <-recheck.C:
			all.mu.Lock()
			all.checkRights(f)
			all.mu.Unlock()
		case note, more := <-stream.Notes:
			switch {
			case !more && stream.Err != nil:
				return ending{all.engine.errors(ctx, stream.Err)}
			case !more:
				return ending{}
			}
			st := &state{account: all.budget.Open(kind)}
			endTurn := func() {}
			if rows > heavyRows {
				endTurn = all.engine.turns.take(new(atomic.Bool))
			}
			st.Note = note()
			end := all.fill(ctx, st, next)
			endTurn()
			if end != nil {
				return *end
			}
			all.publish(f, st)
			kind = memory.Update
		}
	}
}

// fill gives a state the next response, unless that ends the feed.
func (all *feeds) fill(ctx context.Context, st *state, next func(*memory.Account) (response, bool)) *ending {
	if st.Withdrawn {
		return nil
	}
	work := st.account.Part()
	defer work.Close()
	result, ok := next(work)
	if !ok || result.Data == nil || result.stopped {
		return &ending{result.Errors}
	}
	if err := st.account.Take(ctx, lengthOf(result.Data)); err != nil {
		return &ending{all.engine.errors(ctx, err)}
	}
	st.payload = result.encode()
	if st.Gist == nil {
		st.Gist = new(sha256.Sum256(st.payload))[:]
	}
	return nil
}
