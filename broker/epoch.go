package broker

import "context"

// readEpoch is a stretch of time in which the broker is taken to be answering.
type readEpoch struct {
	ctx context.Context
	end context.CancelCauseFunc
}

func newReadEpoch() *readEpoch {
	ctx, end := context.WithCancelCause(context.Background())
	return &readEpoch{ctx, end}
}

// GiveUp fails, with this cause, every read that a caller is waiting for. The
// poller calls it on finding the broker silent, long before their own timeout.
func (r *Reader) GiveUp(cause error) { r.c.answering.Swap(newReadEpoch()).end(cause) }

// untilSilent returns a context that also ends on GiveUp, with its cause.
func (c *client) untilSilent(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	current := c.answering.Load().ctx
	forget := context.AfterFunc(current, func() { cancel(context.Cause(current)) })
	return ctx, func() {
		forget()
		cancel(nil)
	}
}
