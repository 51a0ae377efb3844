package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gorilla/websocket"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/memory"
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
	_ = decodeJSON(m.ID, &id) // there may be none
	switch id.(type) {
	case string, json.Number:
		return fmt.Sprint(id)
	}
	return ""
}

func (k *socket) handle(ctx context.Context, in *input) *closing {
	text := in.text
	if in.refusal != nil {
		text = in.outline // enough to refuse that one operation, and keep the others
	}
	var m socketMessage
	if json.Unmarshal(text, &m) != nil {
		return &closing{closeBadMessage, "The message is not a JSON object with a type"}
	}
	switch {
	case m.Type == "connection_init":
		return k.signIn(ctx, m.Payload)
	case m.Type == k.protocol.subscribe:
		return k.start(ctx, m, in)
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
	k.send("connection_ack", nil)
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
	// member is set for a subscription.
	member *subscriber
}

func (k *socket) start(ctx context.Context, m socketMessage, in *input) *closing {
	if k.caller == nil {
		return &closing{closeUnauthorized, "Unauthorized"}
	}
	var req request
	op := &socketOperation{socket: k, id: m.id(), rawID: m.ID}
	if op.id == "" || len(m.ID) > longestID || decodeJSON(m.Payload, &req) != nil {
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
	refusal := in.refusal
	if limit := k.server.limits.SocketSubscriptions; running >= limit {
		refusal = report.Exceeded("socketSubscriptions", limit, "This socket has too many operations running")
	}
	if refusal != nil {
		in.close()
		op.finish(k.server.engine.errors(ctx, refusal))
		return nil
	}
	k.mu.Lock()
	k.operations[op.id] = op
	k.mu.Unlock()
	account := memory.From(ctx).Part()
	account.Force(in.decodedCost()) // in place of the message's account, which is about to be closed
	k.running.Go(func() { op.run(req, account) })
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

// run answers a query or mutation, or leaves a subscription to its feed. It closes the account.
func (op *socketOperation) run(req request, account *memory.Account) {
	defer account.Close()
	k, ctx := op.socket, memory.With(op.ctx, account)
	s, transport := k.server, k.protocol.name
	caller := *k.caller
	caller.RequestID = newRequestID()
	operation, faults := s.prepare(ctx, transport, req)
	if faults == nil && operation.Operation.Operation == ast.Subscription {
		op.member = &subscriber{caller: caller, operation: operation, wake: func() { k.wake(op) }}
		s.subscribe(op.ctx, transport, op.member)
		return
	}
	stop := k.watch(&k.written)
	defer stop()
	if faults == nil {
		if operation.Operation.Operation == ast.Mutation {
			k.mutations.Add(1)
			defer k.mutations.Add(-1)
		}
		op.next(s.answer(ctx, transport, caller, operation).pieces()...)
	}
	op.finish(faults)
}

func (op *socketOperation) next(payload ...[]byte) {
	k := op.socket
	k.writing.Lock()
	defer k.writing.Unlock()
	if op.ctx.Err() == nil {
		k.sendLocked(k.protocol.next, op.rawID, payload...)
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
		k.sendLocked("complete", op.rawID)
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
	k.due = slices.DeleteFunc(k.due, func(due *socketOperation) bool { return due == op })
}
