package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/memory"
	"fletch/policy"
)

const eventStreamType = "text/event-stream"

// eventStream answers one operation as Server-Sent Events, in the "distinct
// connections" mode of graphql-sse. Only the request's own goroutine uses it.
type eventStream struct {
	server *Server
	w      http.ResponseWriter
	// spared is set for the answer to a mutation.
	spared, failed bool
}

func (s *Server) openEvents(w http.ResponseWriter) *eventStream {
	w.Header().Set("Content-Type", eventStreamType+"; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	return &eventStream{server: s, w: w}
}

func (e *eventStream) write(pieces ...[]byte) {
	e.failed = e.failed || e.server.deliver(e.w, e.spared, pieces...) != nil
}

// next relies on a payload being one line.
func (e *eventStream) next(payload ...[]byte) {
	e.write(slices.Concat([][]byte{[]byte("event: next\ndata: ")}, payload, [][]byte{[]byte("\n\n")})...)
}

// complete has an empty data field, without which a browser passes the event over.
func (e *eventStream) complete() { e.write([]byte("event: complete\ndata:\n\n")) }

func (e *eventStream) keepAlive() { e.write([]byte(":\n\n")) }

// only sends a stream of one response.
func (e *eventStream) only(r response) {
	e.spared = r.acted
	e.next(r.pieces()...)
	e.complete()
}

// serveEvents follows a subscription until it ends, or the client or the server leaves.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request, caller policy.Caller, operation *graphql.OperationContext) {
	leave, err := s.connections.join(r)
	if err != nil {
		s.writeResponse(w, http.StatusServiceUnavailable, response{Errors: s.engine.errors(r.Context(), err)})
		return
	}
	defer leave()
	open := s.meters.connections.WithLabelValues(overEvents)
	open.Inc()
	defer open.Dec()

	events := s.openEvents(w)
	events.keepAlive()
	woken := make(chan struct{}, 1)
	member := &subscriber{caller: caller, operation: operation, wake: func() { woken <- struct{}{} }}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	s.subscribe(ctx, overEvents, member)
	memory.From(ctx).Close()

	keepAlive := time.NewTicker(s.timing.KeepAlive)
	defer keepAlive.Stop()
	for !events.failed {
		select {
		case <-woken:
			end := member.drain(func(payload []byte) { events.next(payload) })
			if end == nil {
				continue
			}
			// The protocol has no event for an error.
			if end.errors != nil {
				events.next(response{Errors: end.errors}.encode())
			}
			events.complete()
			return
		case <-keepAlive.C:
			events.keepAlive()
		case <-ctx.Done():
			return
		case <-s.connections.life.Done():
			return // with no `complete`, so that the client connects again
		}
	}
}
