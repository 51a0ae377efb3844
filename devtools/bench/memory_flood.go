package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// flood counts how the requests of a load are answered.
type flood struct {
	server *server

	mu                       sync.Mutex
	answered, busy, exceeded int
	// err is the first answer that is none of those.
	err error
}

// note takes the start of an answer, which is where errors are.
func (f *flood) note(start []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case bytes.Contains(start, []byte("SERVER_BUSY")):
		f.busy++
	case bytes.Contains(start, []byte("LIMIT_EXCEEDED")):
		f.exceeded++
	case bytes.Contains(start, []byte("BROKER_BUSY")): // the broker's line was full, which is not what is measured
	case bytes.Contains(start, []byte(`{"data":`)):
		f.answered++
	default:
		f.err = cmp.Or(f.err, fmt.Errorf("an answer starts with %s", start))
	}
}

// fail notes an error, unless it comes of the flood's end.
func (f *flood) fail(ctx context.Context, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() == nil {
		f.err = cmp.Or(f.err, err)
	}
}

// post reads the start of the answer, and hands the whole to use.
func (f *flood) post(ctx context.Context, body []byte, accept string, use func(io.Reader)) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.server.url, bytes.NewReader(body))
	if err != nil {
		f.fail(ctx, err)
		return
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}, "Authorization": {"Bearer " + f.server.secret}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.fail(ctx, err)
		return
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	start, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	if err != nil {
		f.fail(ctx, err)
		return
	}
	f.note(start)
	use(io.MultiReader(bytes.NewReader(start), response.Body))
}

func inParallel(n int, do func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { do(i) })
	}
	running.Wait()
}

// once sends one request, whose answer must have a text so many times.
func once(body []byte, text string, times int) func(context.Context, *flood) {
	return func(ctx context.Context, f *flood) {
		ctx = context.WithoutCancel(ctx)
		f.post(ctx, body, "application/json", func(r io.Reader) {
			if answer, _ := io.ReadAll(r); bytes.Count(answer, []byte(text)) != times {
				f.fail(ctx, fmt.Errorf("the answer is %.500s", answer))
			}
		})
	}
}

// repeating has each caller send its request again 100 ms after it has read the answer.
func repeating(callers int, body []byte) func(context.Context, *flood) {
	return func(ctx context.Context, f *flood) {
		inParallel(callers, func(int) {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				f.post(ctx, body, "application/json", func(r io.Reader) { _, _ = io.Copy(io.Discard, r) })
			}
		})
	}
}

// notReading has each caller read only the start of its answer.
func notReading(callers int, body []byte, accept string) func(context.Context, *flood) {
	return func(ctx context.Context, f *flood) {
		inParallel(callers, func(int) { f.post(ctx, body, accept, func(io.Reader) { <-ctx.Done() }) })
	}
}

// onSockets starts operations on each of some WebSockets, and reads none of what comes.
func onSockets(sockets, operations int, payload func(i int) []byte) func(context.Context, *flood) {
	return func(ctx context.Context, f *flood) {
		inParallel(sockets, func(socket int) {
			dialer := websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}
			conn, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(f.server.url, "http"), http.Header{"Authorization": {"Bearer " + f.server.secret}})
			if err != nil {
				f.fail(ctx, err)
				return
			}
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			f.fail(ctx, cmp.Or(response.Body.Close(), conn.WriteJSON(map[string]any{"type": "connection_init"})))
			for i := range operations {
				// The server may well have dropped a socket that is not read.
				_ = conn.WriteJSON(map[string]any{"type": "subscribe", "id": strconv.Itoa(i), "payload": json.RawMessage(payload(socket*operations + i))})
			}
			<-ctx.Done()
		})
	}
}

var heldLine = regexp.MustCompile(`(?m)^fletch_memory_held_bytes (\S+)`)

// memoryHeld reads from the metrics what requests and subscriptions hold.
func (s *server) memoryHeld(ctx context.Context) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.url, "graphql")+"metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+s.secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	text, err := io.ReadAll(response.Body)
	line := heldLine.FindSubmatch(text)
	if line == nil {
		return 0, cmp.Or(err, fmt.Errorf("the metrics are %.300s", text))
	}
	return strconv.ParseFloat(string(line[1]), 64)
}
