package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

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
	s.subscribe("1", "subscription { queueDepths @skip(if: true) { depth } }", nil)
	s.wantEnd("INVALID_INPUT")
	s.subscribe("1", "subscription { queueDepths(first: 3000000000) { depth } }", nil)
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
	c.dial(nil, "chat").wantClose(4406, "graphql-transport-ws")
	if chosen := c.dial(nil, "graphql-ws", "graphql-transport-ws").conn.Subprotocol(); chosen != "graphql-transport-ws" {
		t.Errorf("of both protocols the server chose %s", chosen)
	}
}

func TestASocketSpeaksTheOlderProtocol(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"subscriptions: {keepAlive: 1h}").admin(t)
	c.awaitListed(map[string]int{queue: 0})
	refused := c.dial(nil, "graphql-ws")
	refused.write(vars{"type": "connection_init"})
	refused.read().at("payload.extensions.code").want(`"UNAUTHENTICATED"`)
	refused.wantClose(4403)

	s := c.dial(nil, "graphql-ws")
	s.write(vars{"type": "connection_init", "payload": vars{"authorization": "Bearer " + c.secret}})
	s.read().want(`{"type": "connection_ack"}`)
	s.read().want(`{"type": "ka"}`)
	start := vars{"id": 7, "type": "start", "payload": vars{"query": c.depthDocument(queue, "depth")}}
	for range 2 {
		s.write(start)
		s.read().want(`{"id": 7, "type": "data", "payload": {"data": {"state": {"depth": 0}}}}`)
		s.write(vars{"id": 7, "type": "stop"})
		s.read().want(`{"id": 7, "type": "complete"}`)
	}
	s.write(start)
	s.next().want(`{"depth": 0}`)
	destroyQueue(t, queue)
	s.read().at("payload.extensions.code").want(`"NOT_FOUND"`)
	s.write(vars{"type": "connection_terminate"})
	s.wantClose(1000)
}

func TestASocketThatDoesNotSignInIsClosed(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "subscriptions: {initTimeout: 100ms}").admin(t)
	c.dial(nil).wantClose(4408)
	c.dial(nil, "graphql-ws").wantClose(4408)

	// Nor does it stay by leaving the server stuck on an answer.
	deaf := c.dial(nil)
	check(t, deaf.conn.SetWriteDeadline(time.Now().Add(patience)))
	var err error
	for err == nil {
		err = deaf.conn.WriteJSON(vars{"type": "ping", "payload": vars{"echo": strings.Repeat("x", 60_000)}})
	}
	if os.IsTimeout(err) {
		t.Error("a client that reads nothing was not dropped")
	}
}

func TestAMessageOverTheLimitClosesItsSocketAndNamesTheLimit(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "limits: {requestBytes: 1KiB}").admin(t)
	s := c.connect()
	s.subscribe("1", "{ __typename }"+strings.Repeat(" ", 2000), nil)
	s.wantClose(1009, "LIMIT_EXCEEDED", "limits.requestBytes")

	s = c.dial(nil)
	s.write(vars{"type": "connection_init", "payload": vars{"padding": strings.Repeat(" ", 65<<10)}})
	s.wantClose(1009, "LIMIT_EXCEEDED", "connection_init")
}

func TestAQuietSubscriptionGetsKeepAlivesOnEveryTransport(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "subscriptions: {keepAlive: 20ms, dropAfter: 10m}").admin(t)
	s, pings := c.connect(), 0
	s.conn.SetPingHandler(func(string) error {
		if pings++; pings == 3 {
			s.write(vars{"type": "ping"})
		}
		return nil
	})
	s.read().want(`{"type": "pong"}`)

	older := c.dial(http.Header{"Authorization": {"Bearer " + c.secret}}, "graphql-ws")
	older.write(vars{"type": "connection_init"})
	older.read().want(`{"type": "connection_ack"}`)
	events := c.listen("subscription { state: queueDepths { depth } }")
	events.next().want(`[]`)
	for range 3 {
		older.read().want(`{"type": "ka"}`)
		if line := events.line(); line != ":" {
			t.Errorf("got %q, want a comment", line)
		}
	}
}

func TestASocketThatAnswersNoPingIsDroppedAndOneThatDoesIsKept(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "subscriptions: {keepAlive: 100ms, dropAfter: 5s}").admin(t)
	alive := c.connect()
	answered := make(chan error)
	go func() { // reading is what answers pings
		_, _, err := alive.conn.ReadMessage()
		answered <- err
	}()
	c.watch("queueDepths { depth }").next().want(`[]`)

	c.awaitMetric(`fletch_subscribers{transport="graphql-transport-ws"}`, 0)
	c.awaitMetric(`fletch_connections{transport="graphql-transport-ws"}`, 1)
	c.awaitMetric("fletch_subscription_executions", 0)
	alive.write(vars{"type": "ping"})
	check(t, <-answered)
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
	events := c.http(http.MethodPost, "/graphql", requestBody("subscription { queueDepths { depth } }", nil), "Accept", "text/event-stream")
	parse(t, events.body).wantError("LIMIT_EXCEEDED", "limits.sockets")
}
