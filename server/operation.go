package server

import (
	"context"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/memory"
	"fletch/policy"
)

// The transports, as the metrics name them. A WebSocket goes by its subprotocol.
const (
	overHTTP   = "http"
	overEvents = "sse"
)

// prepare is the first step of an operation on any transport. The second is answer or subscribe.
func (s *Server) prepare(ctx context.Context, transport string, r request) (*graphql.OperationContext, gqlerror.List) {
	operation, faults := s.engine.prepare(ctx, r)
	if faults != nil {
		s.meters.countRefused(transport)
	}
	return operation, faults
}

func (s *Server) answer(ctx context.Context, transport string, c policy.Caller, operation *graphql.OperationContext) response {
	started := time.Now()
	result := s.engine.answer(ctx, c, operation)
	kind, outcome := string(operation.Operation.Operation), "ok"
	if len(result.Errors) > 0 {
		outcome = "error"
	}
	s.meters.requests.WithLabelValues(transport, kind, outcome).Inc()
	s.meters.durations.WithLabelValues(kind).Observe(time.Since(started).Seconds())
	return result
}

// subscribe returns once the member is in a feed, or has been given an ending. The
// transport ends ctx when the subscription has ended for any cause.
func (s *Server) subscribe(ctx context.Context, transport string, member *subscriber) {
	account := s.budget.Open(memory.Subscription)
	// There must be room for a feed too, though they will often share one.
	feedCost := s.engine.feedCost(member.operation)
	if err := account.Take(ctx, subscriberBytes+feedCost); err != nil {
		account.Close()
		s.meters.countRefused(transport)
		member.end(ending{s.engine.errors(ctx, err)})
		return
	}
	s.meters.requests.WithLabelValues(transport, "subscription", "ok").Inc()
	subscribers := s.meters.subscribers.WithLabelValues(transport)
	s.feeds.add(member)
	account.Give(feedCost)
	subscribers.Inc()
	var expiry *time.Timer
	if until := member.caller.Until; !until.IsZero() {
		// A moment late, so that the policy's clock has certainly passed it too.
		expiry = time.AfterFunc(time.Until(until)+100*time.Millisecond, func() { s.feeds.recheck(member) })
	}
	context.AfterFunc(ctx, func() {
		if expiry != nil {
			expiry.Stop()
		}
		s.feeds.remove(member)
		account.Close()
		subscribers.Dec()
	})
}
