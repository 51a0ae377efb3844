package shell

import (
	"context"
	"iter"
	"time"

	"github.com/Khan/genqlient/graphql"

	"fletch/client"
)

const (
	retryEvery = 500 * time.Millisecond
	// patience is how long a command that waits for an end tries to get its server back.
	patience = 2 * time.Minute
	forever  = time.Duration(1<<63 - 1)
)

// outage is a time for which the server has not answered. The zero outage has not begun.
type outage struct{ began time.Time }

// wait pauses before another try, and reports whether to make one.
func (o *outage) wait(ctx context.Context, s *session, cause error, longest time.Duration) bool {
	if ctx.Err() != nil || !client.Passing(cause) {
		return false
	}
	if o.began.IsZero() {
		o.began = time.Now()
		s.say("%v Trying again...", cause)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryEvery):
		return time.Since(o.began) < longest
	}
}

func (o *outage) end(s *session) {
	if !o.began.IsZero() {
		o.began = time.Time{}
		s.say("Connected again.")
	}
}

// subscribe is client.Subscribe that connects again for up to so long. With a server that has
// never answered it does not, since that is more likely a wrong URL. It ends in silence with ctx.
func subscribe[T any](ctx context.Context, s *session, operation *graphql.Request, answered bool, longest time.Duration) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		var away outage
		for {
			var failure error
			for state, err := range client.Subscribe[T](ctx, s.api, operation) {
				if failure = err; err != nil {
					break
				}
				answered = true
				away.end(s)
				if !yield(state, nil) {
					return
				}
			}
			if answered && away.wait(ctx, s, failure, longest) {
				continue
			}
			if failure != nil && ctx.Err() == nil {
				yield(nil, failure)
			}
			return
		}
	}
}

// insist repeats a write until it is answered, so the write must have an idempotency key. Ctrl-C
// ends the repeats but not a request that is out, whose answer says what there is to pause.
func insist[T any](ctx context.Context, s *session, write func(context.Context) (T, error)) (answer T, unknown bool, err error) {
	var away outage
	for {
		if answer, err = write(context.WithoutCancel(ctx)); err == nil {
			away.end(s)
			return answer, false, nil
		}
		unknown = unknown || mayHaveArrived(err)
		if !away.wait(ctx, s, err, patience) {
			return answer, unknown, err
		}
	}
}
