package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// browseInterval is how often someone else starts a browse.
const browseInterval = 200 * time.Millisecond

// followAction subscribes to a bulk action until it succeeds, or until it has
// moved on so many times. It returns the time between its steps.
func (s *server) followAction(ctx context.Context, id string, steps int) (gaps []time.Duration, err error) {
	dialer := websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}
	conn, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(s.url, "http"), http.Header{"Authorization": {"Bearer " + s.secret}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close(), conn.Close()) }()
	subscription := map[string]string{"query": fmt.Sprintf(`subscription { bulkAction(id: %q) { state done { value } error { message } } }`, id)}
	if err := errors.Join(conn.WriteJSON(map[string]any{"type": "connection_init"}), conn.WriteJSON(map[string]any{"type": "subscribe", "id": "1", "payload": subscription})); err != nil {
		return nil, err
	}

	var last time.Time
	for done := int64(-1); len(gaps) < steps; {
		_, text, err := conn.ReadMessage()
		if err != nil {
			return nil, err
		}
		var m struct {
			Payload struct {
				Data struct {
					BulkAction struct {
						State string
						Done  struct{ Value int64 }
						Error struct{ Message string }
					}
				}
			}
		}
		if err := json.Unmarshal(text, &m); err != nil {
			return nil, fmt.Errorf("%w in %s", err, text)
		}
		switch a := m.Payload.Data.BulkAction; {
		case a.State == "SUCCEEDED":
			return gaps, nil
		case a.State != "" && a.State != "QUEUED" && a.State != "RUNNING":
			return nil, fmt.Errorf("the action is %s: %s", a.State, a.Error.Message)
		case a.State == "RUNNING" && a.Done.Value > done:
			if done > 0 {
				gaps = append(gaps, time.Since(last))
			}
			done, last = a.Done.Value, time.Now()
		}
	}
	return gaps, nil
}

// whileBrowsing runs work, and returns how long it took and how long each browse
// of another queue waited. Browses start on a beat, whether or not the last has
// ended, so a long hold counts for all who meet it. One that the broker gives up on is tried again.
func (s *server) whileBrowsing(ctx context.Context, queue string, work func() error) (took time.Duration, waits []time.Duration, err error) {
	var mu sync.Mutex
	var failure error
	var browsing sync.WaitGroup
	browse := func() {
		started := time.Now()
		var err error
		for again := true; again; again = err != nil && strings.Contains(err.Error(), "BROKER_BUSY") {
			err = s.ask(ctx, fmt.Sprintf(`{ queue(broker: "bench", name: %q) { messages { nodes { messageId } } } }`, queue), nil)
		}
		mu.Lock()
		defer mu.Unlock()
		waits, failure = append(waits, time.Since(started)), errors.Join(failure, err)
	}

	ended := make(chan error)
	started := time.Now()
	go func() { ended <- work() }()
	beat := time.NewTicker(browseInterval)
	defer beat.Stop()
	for browsing.Go(browse); ; {
		select {
		case <-beat.C:
			browsing.Go(browse)
		case err := <-ended:
			took = time.Since(started)
			browsing.Wait()
			return took, waits, errors.Join(err, failure)
		}
	}
}

// percentile returns the value that so many percent do not pass.
func percentile(values []time.Duration, percent int) time.Duration {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[max(0, (len(values)*percent+99)/100-1)]
}
