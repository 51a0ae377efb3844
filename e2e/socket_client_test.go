package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// socket is a client of graphql-transport-ws, unless it was dialled with other protocols.
type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (c client) tryDial(header http.Header, protocols ...string) (*socket, int) {
	if protocols == nil {
		protocols = []string{"graphql-transport-ws"}
	}
	dialer := websocket.Dialer{Subprotocols: protocols}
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

func (c client) dial(header http.Header, protocols ...string) *socket {
	c.t.Helper()
	s, status := c.tryDial(header, protocols...)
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
func (s *socket) wantClose(code int, mentions ...string) {
	s.t.Helper()
	check(s.t, s.conn.SetReadDeadline(time.Now().Add(patience)))
	for {
		if _, _, err := s.conn.ReadMessage(); err != nil {
			if !websocket.IsCloseError(err, code) {
				s.t.Errorf("got %v, want the close code %d", err, code)
			}
			wantContains(s.t, err.Error(), mentions...)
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
	s := c.connect()
	s.subscribe("watch", c.depthDocument(queue, fields), nil)
	return s
}

func (c client) depthDocument(queue, fields string) string {
	return "subscription { state: queueDepth(broker: " + asJSON(c.broker) + ", queue: " + asJSON(queue) + ") { " + fields + " } }"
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
