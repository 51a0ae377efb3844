package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"fletch/config"
	"fletch/devtools/localbroker"
	"fletch/ops"
	"fletch/ops/gate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The server runs in the test's own process, where its goroutines can be seen.
func TestStoppingAtWorkLeavesNoGoroutine(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a broker")
	}
	artemis, err := localbroker.Start(t.Context(), localbroker.Options{Dir: t.TempDir()})
	check(t, err)
	defer artemis.Stop()
	check(t, artemis.SendMany(t.Context(), "DLQ", 100, localbroker.Message{Text: strings.Repeat("x", 300) + "end"}))
	cfg, err := config.ForBroker(artemis.URL, artemis.AMQPURL, "", artemis.User, artemis.Password)
	check(t, err)
	cfg.Database, cfg.Poll.SilentAfter = config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")), time.Minute
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	secrets, stopped, log := make(chan *string, 1), make(chan error, 1), slog.New(slog.DiscardHandler)
	go func() {
		stopped <- withService(ctx, cfg, log, func(service *ops.Service) error {
			secrets <- service.CreateToken(ctx, localCaller(), "tester", time.Time{}, []string{"admin"}, gate.Options{}).Secret
			return serve(ctx, cfg, service, listener, &reloader{}, log)
		})
	}()
	header := http.Header{"Authorization": {"Bearer " + *<-secrets}, "Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	ask := func(document string) io.ReadCloser {
		request, err := http.NewRequest(http.MethodPost, "http://"+listener.Addr().String()+"/graphql", strings.NewReader(fmt.Sprintf(`{"query": %q}`, document)))
		check(t, err)
		request.Header = header
		response, err := client.Do(request)
		check(t, err)
		return response.Body
	}
	read := func(body io.ReadCloser) string {
		text, err := io.ReadAll(body)
		check(t, errors.Join(err, body.Close()))
		return string(text)
	}

	for !strings.Contains(read(ask("{ brokers { state } }")), "ACTIVE") {
		check(t, t.Context().Err())
	}
	const depths = "subscription { queueDepths { depth } }"
	events := ask(depths)
	socket, response, err := (&websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}).Dial("ws://"+listener.Addr().String()+"/graphql", header)
	check(t, err)
	check(t, errors.Join(response.Body.Close(), socket.WriteJSON(map[string]any{"type": "connection_init"}), socket.ReadJSON(new(any)),
		socket.WriteJSON(map[string]any{"type": "subscribe", "id": "1", "payload": map[string]any{"query": depths}}), socket.ReadJSON(new(any))))
	for document, want := range map[string]string{
		`{ queue(broker: "default", name: "DLQ") { search(text: "end", first: 1) { nodes { body { text } } } } }`:       "xend",
		`mutation { bulkMove(match: {broker: "default", queue: "ExpiryQueue", all: true}, target: "DLQ") { outcome } }`: "STARTED",
	} {
		if got := read(ask(document)); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", document, got)
		}
	}
	const slowly = `mutation { bulkDelete(match: {broker: "default", queue: "DLQ", all: true}, options: {pace: {perSecond: 1}}, reason: "a test") { outcome } }`
	if got := read(ask(slowly)); artemis.AtLeast("2.37.0") && !strings.Contains(got, "STARTED") {
		t.Errorf("the paced action gave %s", got)
	}

	stop()
	read(events)
	for err == nil {
		_, _, err = socket.ReadMessage()
	}
	if check(t, errors.Join(socket.Close(), <-stopped)); !websocket.IsCloseError(err, websocket.CloseGoingAway) {
		t.Errorf("the socket ended with %v", err)
	}
}
