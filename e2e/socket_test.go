package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// socket is a client of graphql-transport-ws.
type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (c client) tryDial(header http.Header) (*socket, int) {
	dialer := websocket.Dialer{Subprotocols: []string{"graphql-transport-ws"}}
	conn, response, err := dialer.DialContext(c.t.Context(), "ws"+strings.TrimPrefix(c.server.url, "http")+"/graphql", header)
	if response == nil {
		c.t.Fatal(err)
	}
	check(c.t, response.Body.Close())
	if err == nil {
		c.t.Cleanup(func() { _ = conn.Close() })
	}
	return &socket{c.t, conn}, response.StatusCode
}

func (c client) dial(header http.Header) *socket {
	c.t.Helper()
	s, status := c.tryDial(header)
	if status != http.StatusSwitchingProtocols {
		c.t.Fatalf("the upgrade got the status %d", status)
	}
	return s
}

// connect opens a socket and signs in.
func (c client) connect() *socket {
	c.t.Helper()
	s := c.dial(nil)
	s.write(vars{"type": "connection_init", "payload": vars{"Authorization": "Bearer " + c.secret}})
	s.read().want(`{"type": "connection_ack"}`)
	return s
}

func (s *socket) write(message vars) {
	s.t.Helper()
	check(s.t, s.conn.WriteJSON(message))
}

func (s *socket) subscribe(id, document string, variables vars) {
	s.t.Helper()
	s.write(vars{"id": id, "type": "subscribe", "payload": vars{"query": document, "variables": variables}})
}

func (s *socket) read() value {
	s.t.Helper()
	check(s.t, s.conn.SetReadDeadline(time.Now().Add(patience)))
	_, text, err := s.conn.ReadMessage()
	check(s.t, err)
	return parse(s.t, text)
}

// wantClose reads on until the server closes the socket.
func (s *socket) wantClose(code int) {
	s.t.Helper()
	check(s.t, s.conn.SetReadDeadline(time.Now().Add(patience)))
	for {
		if _, _, err := s.conn.ReadMessage(); err != nil {
			if !websocket.IsCloseError(err, code) {
				s.t.Errorf("got %v, want the close code %d", err, code)
			}
			return
		}
	}
}

// watch subscribes to one root field on a socket of its own.
func (c client) watch(field string) *socket {
	c.t.Helper()
	s := c.connect()
	s.subscribe("watch", "subscription { state: "+field+" }", nil)
	return s
}

func (c client) watchDepth(queue, fields string) *socket {
	c.t.Helper()
	return c.watch("queueDepth(broker: " + asJSON(c.broker) + ", queue: " + asJSON(queue) + ") { " + fields + " }")
}

// next returns the next state of what is watched.
func (s *socket) next() value {
	s.t.Helper()
	return s.read().at("payload.data.state")
}

// until reads states until one equals the JSON.
func (s *socket) until(format string, args ...any) {
	s.t.Helper()
	s.untilState(func(state value) bool { return state.is(format, args...) })
}

func (s *socket) untilState(reached func(value) bool) value {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; {
		if state := s.next(); reached(state) {
			return state
		} else if time.Now().After(deadline) {
			s.t.Fatalf("the state is still %s", state)
		}
	}
}

// wantEnd reads on until the subscription ends with an error.
func (s *socket) wantEnd(code string) {
	s.t.Helper()
	m := s.read()
	for m.at("type").text() == "next" {
		m = s.read()
	}
	m.at("type").want(`"error"`)
	m.at("payload.0.extensions.code").want("%s", code)
}

func TestASocketSignsInByItsHeaderOrItsFirstMessageAndNotOtherwise(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	byHeader := c.dial(http.Header{"Authorization": {"Bearer " + c.secret}})
	byHeader.write(vars{"type": "connection_init"})
	byHeader.read().want(`{"type": "connection_ack"}`)
	byHeader.subscribe("1", "{ viewer { subject } }", nil)
	byHeader.read().want(`{"id": "1", "type": "next", "payload": {"data": {"viewer": {"subject": "token:admin"}}}}`)
	byHeader.read().want(`{"id": "1", "type": "complete"}`)

	for _, payload := range []vars{nil, {"Authorization": "Bearer wrong"}} {
		s := c.dial(nil)
		s.write(vars{"type": "connection_init", "payload": payload})
		s.wantClose(4403)
	}
	early := c.dial(nil)
	early.subscribe("1", "{ viewer { subject } }", nil)
	early.wantClose(4401)
	if _, status := c.tryDial(http.Header{"Origin": {"https://elsewhere.example"}}); status != http.StatusForbidden {
		t.Errorf("another site's page got the status %d", status)
	}
}

func TestASocketKeepsToTheProtocol(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	depth := "subscription { queueDepth(broker: \"open-1\", queue: " + asJSON(newQueue(t)) + ") { depth } }"

	s := c.connect()
	s.write(vars{"type": "ping"})
	s.read().want(`{"type": "pong"}`)
	s.subscribe("1", "subscription { nothing }", nil)
	s.wantEnd("INVALID_INPUT")
	s.subscribe("1", depth, nil)
	s.read().at("type").want(`"next"`)
	s.write(vars{"id": "1", "type": "complete"})
	s.subscribe("1", depth, nil)
	s.read().at("type").want(`"next"`)
	s.subscribe("1", depth, nil)
	s.wantClose(4409)

	for code, message := range map[int]vars{4429: {"type": "connection_init"}, 4400: {"type": "start"}} {
		s = c.connect()
		s.write(message)
		s.wantClose(code)
	}
}

func TestSocketsAndTheirSubscriptionsAreLimited(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "limits: {sockets: 1, socketSubscriptions: 1}").admin(t)
	s := c.watch("queueDepths { depth }")
	s.next().want(`[]`)

	s.subscribe("2", "subscription { queueDepths { depth } }", nil)
	s.wantEnd("LIMIT_EXCEEDED")
	if _, status := c.tryDial(nil); status != http.StatusServiceUnavailable {
		t.Errorf("a second socket got the status %d", status)
	}
}
