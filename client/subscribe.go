package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/tmaxmax/go-sse"
)

// longestSilence is three of the server's usual keep-alives. A stream that is quiet for longer counts as lost.
const longestSilence = 45 * time.Second

// Subscribe yields the states of a subscription, over Server-Sent Events, until the server
// completes it. An error is the last that it yields. genqlient's own functions for
// subscriptions need a WebSocket, so give this their document and their response type.
func Subscribe[T any](ctx context.Context, c *Client, operation *graphql.Request) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		body, err := c.post(ctx, operation, "text/event-stream")
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close() //nolint:errcheck // only read from

		for event, err := range sse.Read(impatient{body, longestSilence}, &sse.ReadConfig{MaxEventSize: math.MaxInt32}) {
			switch {
			case err != nil:
				yield(nil, c.lost(true, err))
				return
			case event.Type == "complete":
				return
			case event.Type == "next":
				state := new(T)
				err := decode([]byte(event.Data), &graphql.Response{Data: state})
				if !yield(state, err) || err != nil {
					return
				}
			}
		}
		yield(nil, c.lost(true, errors.New("the connection was closed")))
	}
}

// impatient fails a read that takes too long, as one does for ever on a connection that was cut without a word.
type impatient struct {
	body io.ReadCloser
	wait time.Duration
}

func (r impatient) Read(p []byte) (int, error) {
	timer := time.AfterFunc(r.wait, func() { _ = r.body.Close() })
	n, err := r.body.Read(p)
	if !timer.Stop() {
		err = errors.New("the connection has gone silent")
	}
	return n, err
}
