package resolvers

import (
	"context"
	"fmt"
	"iter"
	"runtime/debug"
)

type failureKey struct{}

// WithStreamFailure returns a context for one subscription. gqlgen has no way
// to end one with an error, so once its responses have run out the transport
// calls failure to learn whether there was one.
func WithStreamFailure(ctx context.Context) (_ context.Context, failure func() error) {
	failed := make(chan error, 1)
	return context.WithValue(ctx, failureKey{}, failed), func() error {
		select {
		case err := <-failed:
			return err
		default:
			return nil
		}
	}
}

// stream feeds gqlgen's channel from a sequence, until that fails or ctx ends.
func stream[T any](ctx context.Context, states iter.Seq2[T, error]) <-chan T {
	out := make(chan T)
	fail := func(err error) {
		if failed, ok := ctx.Value(failureKey{}).(chan error); ok {
			failed <- err
		}
	}
	go func() {
		defer close(out)
		defer func() {
			if cause := recover(); cause != nil {
				fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		for state, err := range states {
			if err != nil {
				fail(err)
				return
			}
			select {
			case out <- state:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
