package resolvers

import (
	"context"
	"fmt"
	"runtime/debug"

	"fletch/ops"
)

// Stream carries what gqlgen's channel cannot from a subscription's resolver to
// its transport: what each state is about, and an error that ends them.
type Stream struct {
	// Notes is nil if the resolver was never reached. Each note that is not
	// Withdrawn is followed by one response. It is closed at the end. A note
	// comes as a function, since making its gist is work that the reader may put off.
	Notes <-chan func() Note
	// Err is why the stream ended, once Notes is closed.
	Err error
}

// Note announces one update.
type Note struct {
	ops.About
	// Gist is equal for two states that are the same to the subscriber. If it is
	// nil, the whole responses must be compared.
	Gist []byte
}

type streamKey struct{}

// WithStream returns the context that one subscription must be dispatched in.
func WithStream(ctx context.Context) (context.Context, *Stream) {
	s := &Stream{}
	return context.WithValue(ctx, streamKey{}, s), s
}

// stream feeds gqlgen's channel from the updates, until they fail or ctx ends. The gist may be nil.
func stream[T any](ctx context.Context, updates ops.Updates[T], gist func(T) []byte) <-chan T {
	s := ctx.Value(streamKey{}).(*Stream)
	out, notes := make(chan T), make(chan func() Note)
	s.Notes = notes
	go func() {
		defer close(out)
		defer close(notes)
		defer func() {
			if cause := recover(); cause != nil {
				s.Err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		for update, err := range updates {
			if s.Err = err; err != nil {
				return
			}
			note := func() Note {
				if gist == nil {
					return Note{About: update.About}
				}
				return Note{About: update.About, Gist: gist(update.State)}
			}
			if !put(ctx, notes, note) || !update.Withdrawn && !put(ctx, out, update.State) {
				return
			}
		}
	}()
	return out
}

func put[T any](ctx context.Context, into chan<- T, value T) bool {
	select {
	case into <- value:
		return true
	case <-ctx.Done():
		return false
	}
}
