package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/gorilla/websocket"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/report"
)

// protocol is a WebSocket subprotocol, and its words for the messages that both have.
type protocol struct{ name, subscribe, next, stop string }

var (
	// current is spoken by the library graphql-ws.
	current = &protocol{name: "graphql-transport-ws", subscribe: "subscribe", next: "next", stop: "complete"}
	// legacy is spoken by the library subscriptions-transport-ws.
	legacy = &protocol{name: "graphql-ws", subscribe: "start", next: "data", stop: "stop"}
)

// The close codes of graphql-transport-ws. The older protocol has none, and borrows them.
const (
	closeBadMessage   = 4400
	closeUnauthorized = 4401
	closeForbidden    = 4403
	closeBadProtocol  = 4406
	closeInitTimeout  = 4408
	closeDuplicateID  = 4409
	closeSecondInit   = 4429
)

// longestID bounds an operation's id, which is repeated in each of its messages.
const longestID = 1024

type socketMessage struct {
	// ID is sent back as it came: some clients of the older protocol use numbers.
	ID      json.RawMessage
	Type    string
	Payload json.RawMessage
}

// id is the text of a string or a number, and otherwise empty.
func (m socketMessage) id() string {
	var id any
	_ = decodeJSON(bytes.NewReader(m.ID), &id) // there may be none
	switch id.(type) {
	case string, json.Number:
		return fmt.Sprint(id)
	}
	return ""
}

func (k *socket) handle(ctx context.Context, text []byte) *closing {
	var m socketMessage
	if json.Unmarshal(text, &m) != nil {
		return &closing{closeBadMessage, "The message is not a JSON object with a type"}
	}
	switch {
	case m.Type == "connection_init":
		return k.signIn(ctx, m.Payload)
	case m.Type == k.protocol.subscribe:
		return k.start(ctx, m)
	case m.Type == k.protocol.stop:
		k.stop(m.id())
	case m.Type == "ping" && k.protocol == current:
		k.send("pong", nil, m.Payload)
	case m.Type == "pong" && k.protocol == current:
	case m.Type == "connection_terminate" && k.protocol == legacy:
		return &closing{websocket.CloseNormalClosure, ""}
	default:
		return &closing{closeBadMessage, fmt.Sprintf("The protocol %s has no such type of message", k.protocol.name)}
	}
	return nil
}

func (k *socket) signIn(ctx context.Context, payload json.RawMessage) *closing {
	if k.caller != nil {
		return &closing{closeSecondInit, "Too many initialisation requests"}
	}
	// GraphiQL and others nest what they would send as headers.
	var given struct {
		Authorization string
		Headers       struct{ Authorization string }
	}
	if len(payload) > 0 && json.Unmarshal(payload, &given) != nil {
		return &closing{closeBadMessage, `The payload of connection_init is not an object such as {"Authorization": "Bearer SECRET"}`}
	}
	caller, err := k.server.authenticate(ctx, cmp.Or(given.Authorization, given.Headers.Authorization, k.authorization), k.address)
	if err != nil {
		if k.protocol == legacy {
			k.send("connection_error", nil, encodeJSON(k.server.engine.present(ctx, err)))
		}
		return closeFor(closeForbidden, err)
	}
	k.caller, k.authorization = &caller, ""
	k.send("connection_ack", nil, nil)
	k.keepAlive(ctx)
	k.sendKeepAlive()
	return nil
}

// socketOperation is one query, mutation or subscription on a socket.
type socketOperation struct {
	socket *socket
	id     string
	rawID  []byte
	// ctx ends when the client wants no more of it.
	ctx    context.Context
	cancel context.CancelFunc
}

func (k *socket) start(ctx context.Context, m socketMessage) *closing {
	if k.caller == nil {
		return &closing{closeUnauthorized, "Unauthorized"}
	}
	var req request
	op := &socketOperation{socket: k, id: m.id(), rawID: m.ID}
	if op.id == "" || len(m.ID) > longestID || decodeJSON(bytes.NewReader(m.Payload), &req) != nil {
		return &closing{closeBadMessage, fmt.Sprintf("%s needs an id of up to %d bytes, and a payload with a query", m.Type, longestID)}
	}
	// Only this goroutine adds operations.
	k.mu.Lock()
	taken, running := k.operations[op.id] != nil, len(k.operations)
	k.mu.Unlock()
	if taken {
		return &closing{closeDuplicateID, fmt.Sprintf("Subscriber for %s already exists", op.id)}
	}
	op.ctx, op.cancel = context.WithCancel(ctx)
	if limit := k.server.limits.SocketSubscriptions; running >= limit {
		op.finish(k.server.engine.errors(ctx, report.Exceeded("socketSubscriptions", limit, "This socket has too many operations running")))
		return nil
	}
	k.mu.Lock()
	k.operations[op.id] = op
	k.mu.Unlock()
	k.running.Go(func() { op.run(req) })
	return nil
}

func (k *socket) stop(id string) {
	k.mu.Lock()
	op := k.operations[id]
	k.mu.Unlock()
	switch {
	case op == nil: // it has just ended by itself
	case k.protocol == legacy:
		op.finish(nil)
	default:
		op.cancel()
		op.release()
	}
}

// run answers a query or mutation, or leaves a subscription to its feed.
func (op *socketOperation) run(req request) {
	s, transport := op.socket.server, op.socket.protocol.name
	caller := *op.socket.caller
	caller.RequestID = newRequestID()
	operation, faults := s.prepare(op.ctx, transport, req)
	switch {
	case faults != nil:
		op.finish(faults)
	case operation.Operation.Operation != ast.Subscription:
		op.next(s.answer(op.ctx, transport, caller, operation).encode())
		op.finish(nil)
	default:
		member := &subscriber{caller: caller, operation: operation}
		deliver := func() {
			if end := member.drain(op.next); end != nil {
				op.finish(end.errors)
			}
		}
		member.wake = func() { s.writers.add(deliver) }
		s.subscribe(op.ctx, transport, member)
	}
}

func (op *socketOperation) next(payload []byte) {
	k := op.socket
	k.writing.Lock()
	defer k.writing.Unlock()
	if op.ctx.Err() == nil {
		k.sendLocked(k.protocol.next, op.rawID, payload)
	}
}

// finish sends the operation's last message, unless the client has stopped it.
func (op *socketOperation) finish(faults gqlerror.List) {
	k := op.socket
	k.writing.Lock()
	defer k.writing.Unlock()
	defer op.cancel()
	op.release() // before the client hears, since it may reuse the id at once
	switch {
	case op.ctx.Err() != nil:
	case faults == nil:
		k.sendLocked("complete", op.rawID, nil)
	case k.protocol == legacy: // which has room for one
		k.sendLocked("error", op.rawID, encodeJSON(faults[0]))
	default:
		k.sendLocked("error", op.rawID, encodeJSON(faults))
	}
}

// release frees the id, unless another operation has it by now.
func (op *socketOperation) release() {
	k := op.socket
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.operations[op.id] == op {
		delete(k.operations, op.id)
	}
}
