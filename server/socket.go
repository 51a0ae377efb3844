package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"fletch/policy"
	"fletch/report"
)

const (
	socketProtocol = "graphql-transport-ws"
	initTimeout    = 10 * time.Second
	// initBytes bounds a message from a client who has not yet signed in.
	initBytes    = 64 << 10
	writeTimeout = 10 * time.Second
	// A client that has sent nothing, not even a pong, for two pings and a half is dead.
	pingInterval = 20 * time.Second
	deadAfter    = pingInterval * 5 / 2
)

// The close codes of graphql-transport-ws.
const (
	closeBadMessage   = 4400
	closeUnauthorized = 4401
	closeForbidden    = 4403
	closeBadProtocol  = 4406
	closeInitTimeout  = 4408
	closeDuplicateID  = 4409
	closeSecondInit   = 4429
)

type socketMessage struct {
	ID      string          `json:"id,omitempty"`
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// socket is one client's WebSocket. The handler's goroutine reads it, and each
// operation has a goroutine that writes.
type socket struct {
	server *Server
	conn   *websocket.Conn
	// caller is nil until connection_init.
	caller *policy.Caller

	writing sync.Mutex
	mu      sync.Mutex
	// operations holds the way to stop each one that runs, by its id.
	operations map[string]*context.CancelFunc
	running    sync.WaitGroup
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	ctx, leave, ok := s.sockets.join(s.limits.Sockets)
	if !ok {
		w.Header().Set("Content-Type", jsonType)
		writeResponse(w, http.StatusServiceUnavailable, response{Errors: s.engine.errors(r.Context(), report.Exceeded("sockets", s.limits.Sockets, "Too many WebSockets are open"))})
		return
	}
	defer leave()
	upgrader := websocket.Upgrader{Subprotocols: []string{socketProtocol}}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	k := &socket{server: s, conn: conn, operations: map[string]*context.CancelFunc{}}
	if conn.Subprotocol() != socketProtocol {
		k.close(closeBadProtocol, "Use the subprotocol "+socketProtocol)
		return
	}

	ctx, cancel := context.WithCancel(ctx)
	k.running.Go(func() { k.keepAlive(ctx) })
	k.close(k.read(ctx, r))
	cancel()
	k.running.Wait()
}

// read handles messages until there is a cause to close, and returns it.
func (k *socket) read(ctx context.Context, r *http.Request) (code int, reason string) {
	k.conn.SetReadLimit(initBytes)
	_ = k.conn.SetReadDeadline(time.Now().Add(initTimeout))
	for {
		_, text, err := k.conn.ReadMessage()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded) && k.caller == nil:
			return closeInitTimeout, "Connection initialisation timeout"
		case err != nil:
			return websocket.CloseGoingAway, ""
		}
		var m socketMessage
		if json.Unmarshal(text, &m) != nil {
			return closeBadMessage, "The message is not a JSON object with a type"
		}
		if code, reason := k.handle(ctx, m, r); code != 0 {
			return code, reason
		}
	}
}

func (k *socket) handle(ctx context.Context, m socketMessage, r *http.Request) (code int, reason string) {
	switch m.Type {
	case "connection_init":
		return k.signIn(ctx, m.Payload, r)
	case "subscribe":
		return k.subscribe(ctx, m)
	case "complete":
		k.mu.Lock()
		defer k.mu.Unlock()
		if stop := k.operations[m.ID]; stop != nil {
			(*stop)()
			delete(k.operations, m.ID)
		}
	case "ping":
		k.send(socketMessage{Type: "pong"})
	case "pong":
	default:
		return closeBadMessage, "Unknown message type"
	}
	return 0, ""
}

func (k *socket) signIn(ctx context.Context, payload json.RawMessage, r *http.Request) (code int, reason string) {
	if k.caller != nil {
		return closeSecondInit, "Too many initialisation requests"
	}
	// GraphiQL and others nest what they would send as headers.
	var given struct {
		Authorization string
		Headers       struct{ Authorization string }
	}
	if len(payload) > 0 && json.Unmarshal(payload, &given) != nil {
		return closeBadMessage, "The payload of connection_init is not an object"
	}
	authorization := r.Header.Get("Authorization")
	for _, inPayload := range []string{given.Headers.Authorization, given.Authorization} {
		if inPayload != "" {
			authorization = inPayload
		}
	}
	caller, err := k.server.authenticate(ctx, authorization, r.RemoteAddr)
	if err != nil {
		return closeForbidden, fmt.Sprintf("%s: %s", report.Unauthenticated, err)
	}
	k.caller = &caller
	k.conn.SetReadLimit(int64(k.server.limits.RequestBytes))
	alive := func(string) error { return k.conn.SetReadDeadline(time.Now().Add(deadAfter)) }
	k.conn.SetPongHandler(alive)
	_ = alive("")
	k.send(socketMessage{Type: "connection_ack"})
	return 0, ""
}

func (k *socket) subscribe(ctx context.Context, m socketMessage) (code int, reason string) {
	if k.caller == nil {
		return closeUnauthorized, "Unauthorized"
	}
	var req request
	if m.ID == "" || decodeJSON(bytes.NewReader(m.Payload), &req) != nil {
		return closeBadMessage, "subscribe needs an id, and a payload with a query"
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.operations[m.ID] != nil {
		return closeDuplicateID, fmt.Sprintf("Subscriber for %s already exists", m.ID)
	}
	if limit := k.server.limits.SocketSubscriptions; len(k.operations) >= limit {
		faults := k.server.engine.errors(ctx, report.Exceeded("socketSubscriptions", limit, "This socket has too many operations running"))
		k.send(socketMessage{m.ID, "error", encodeJSON(faults)})
		return 0, ""
	}
	ctx, stop := context.WithCancel(ctx)
	k.operations[m.ID] = &stop
	k.running.Go(func() {
		defer stop()
		last := k.operate(ctx, m.ID, req)
		// The id is free again before the client hears so, and may have been reused already.
		k.mu.Lock()
		if k.operations[m.ID] == &stop {
			delete(k.operations, m.ID)
		}
		k.mu.Unlock()
		if ctx.Err() == nil {
			k.send(last)
		}
	})
	return 0, ""
}

// operate runs one operation, and returns the message that ends it.
func (k *socket) operate(ctx context.Context, id string, req request) socketMessage {
	caller := *k.caller
	caller.RequestID = newRequestID()
	operation, faults := k.server.engine.prepare(ctx, req)
	if faults == nil {
		faults = k.server.engine.run(ctx, caller, operation, func(r response) {
			if ctx.Err() == nil {
				k.send(socketMessage{id, "next", r.encode()})
			}
		})
	}
	if faults != nil {
		return socketMessage{id, "error", encodeJSON(faults)}
	}
	return socketMessage{ID: id, Type: "complete"}
}

// keepAlive pings, and closes the socket when the server stops.
func (k *socket) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout))
		case <-ctx.Done():
			k.close(websocket.CloseGoingAway, "The server is stopping")
			return
		}
	}
}

// send drops a client that does not take a message in time.
func (k *socket) send(m socketMessage) {
	k.writing.Lock()
	defer k.writing.Unlock()
	_ = k.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	if k.conn.WriteMessage(websocket.TextMessage, encodeJSON(m)) != nil {
		_ = k.conn.Close()
	}
}

func (k *socket) close(code int, reason string) {
	const longestReason = 123 // what a close frame holds
	reason = strings.ToValidUTF8(reason[:min(len(reason), longestReason)], "")
	_ = k.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	_ = k.conn.Close()
}
