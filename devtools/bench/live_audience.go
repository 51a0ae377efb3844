package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"
)

const watchedList = "subscription { queueDepths(first: 20) { depth environment broker queue scheduled inFlight consumers stale } }"

// audience is many sockets, each with one subscription.
type audience struct {
	viewers []*viewer
	reading sync.WaitGroup
}

// viewer's fields are its reader's until the audience has left.
type viewer struct {
	conn     *websocket.Conn
	receipts []receipt
	last     bytes.Buffer
}

// receipt is one update. The depth of its first row only grows, and so tells it from the others.
type receipt struct {
	depth int
	at    time.Time
}

// gather opens n sockets, which take turns at the secrets, each with an id of its own.
func gather(ctx context.Context, url string, secrets []string, n int) (*audience, error) {
	a := &audience{viewers: make([]*viewer, n)}
	dialer := websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}
	var dialling errgroup.Group
	dialling.SetLimit(32)
	for i := range n {
		dialling.Go(func() error {
			conn, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(url, "http"), http.Header{"Authorization": {"Bearer " + secrets[i%len(secrets)]}})
			if err != nil {
				return fmt.Errorf("socket %d: %w (is `ulimit -n` above the number of viewers?)", i, err)
			}
			v := &viewer{conn: conn}
			a.viewers[i] = v
			err = errors.Join(response.Body.Close(), conn.WriteJSON(map[string]any{"type": "connection_init"}),
				conn.WriteJSON(map[string]any{"type": "subscribe", "id": fmt.Sprintf("%036d", i), "payload": map[string]string{"query": watchedList}}))
			a.reading.Go(v.read)
			return err
		})
	}
	return a, dialling.Wait()
}

func (v *viewer) read() {
	for {
		_, message, err := v.conn.NextReader()
		if err != nil {
			return
		}
		v.last.Reset()
		if _, err := v.last.ReadFrom(message); err != nil {
			return
		}
		if _, depth, _, ok := cutDepth(v.last.Bytes()); ok {
			v.receipts = append(v.receipts, receipt{depth, time.Now()})
		}
	}
}

// cutDepth splits an update around the depth of its first row.
func cutDepth(update []byte) (before []byte, depth int, after []byte, ok bool) {
	_, rest, _ := bytes.Cut(update, []byte(`"depth":`))
	after = bytes.TrimLeft(rest, "0123456789")
	depth, err := strconv.Atoi(string(rest[:len(rest)-len(after)]))
	return update[:len(update)-len(rest)], depth, after, err == nil
}

func (a *audience) leave() {
	for _, v := range a.viewers {
		if v != nil {
			_ = v.conn.Close() // which ends its reader
		}
	}
	a.reading.Wait()
}

// reach says how the updates that were first seen in a span of time reached the rest.
type reach struct {
	// delivered counts the receipts within the span.
	delivered int
	// missed counts the times that a viewer lacked an update, or a newer, a second after the first viewer had it.
	missed  int
	longest time.Duration
}

func (a *audience) reach(from, to time.Time) (r reach) {
	firstSeen := map[int]time.Time{}
	for _, v := range a.viewers {
		for _, got := range v.receipts {
			if first, seen := firstSeen[got.depth]; !seen || got.at.Before(first) {
				firstSeen[got.depth] = got.at
			}
			if got.at.After(from) && got.at.Before(to) {
				r.delivered++
			}
		}
	}
	for depth, first := range firstSeen {
		if first.Before(from) || first.After(to) {
			continue
		}
		for _, v := range a.viewers {
			i := slices.IndexFunc(v.receipts, func(got receipt) bool { return got.depth >= depth })
			if i >= 0 {
				r.longest = max(r.longest, v.receipts[i].at.Sub(first))
			}
			if i < 0 || v.receipts[i].at.Sub(first) > time.Second {
				r.missed++
			}
		}
	}
	return r
}
