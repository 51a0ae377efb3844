package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"fletch/memory"
	"fletch/policy"
	"fletch/report"
)

const (
	// initBytes bounds a message from a client who has not yet signed in.
	initBytes = 64 << 10
	// closeWait is how long a client gets to take the close frame.
	closeWait = time.Second
)

// A socket that waits keeps only its buffer for reading, and so that is small.
var upgrader = websocket.Upgrader{
	Subprotocols:   []string{current.name, legacy.name},
	ReadBufferSize: 256, WriteBufferPool: &sync.Pool{},
	CheckOrigin: func(*http.Request) bool { return true }, // serveSocket has
}

// socket is one client's WebSocket. One goroutine reads it, and it has no
// other while nothing is being sent.
type socket struct {
	server   *Server
	conn     *websocket.Conn
	protocol *protocol
	address  string
	// authorization is the header of the upgrade, and caller is nil until connection_init.
	authorization string
	caller        *policy.Caller

	writing sync.Mutex
	// written times the write that is under way.
	written stall
	// mutations counts those whose answer the client is owed.
	mutations atomic.Int32

	mu sync.Mutex
	// operations holds those that run, by their ids.
	operations map[string]*socketOperation
	// due has the subscriptions with something to send, and delivering is set while a writer goes through them.
	due        []*socketOperation
	delivering bool
	running    sync.WaitGroup
}

// closing is a cause to close a socket.
type closing struct {
	code   int
	reason string
}

func closeFor(code int, err error) *closing {
	if coded := report.Coded(err); coded != nil {
		return &closing{code, fmt.Sprintf("%s: %s", coded.Code, coded.Message)}
	}
	return &closing{code, string(report.Internal)}
}

// serveSocket returns once the socket is open, which frees what net/http holds for a request.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.origins.maySocket(r.Header.Get("Origin"), s.proxies.hosts(r)) {
		http.Error(w, "This page's origin may not use the API. Add it to cors.allowedOrigins in fletch's configuration. "+
			"If it is fletch's own behind a proxy, have that send X-Forwarded-Host with the port, and list it in trustedProxies.", http.StatusForbidden)
		return
	}
	leave, err := s.connections.join(r)
	if err != nil {
		w.Header().Set("Content-Type", jsonType)
		s.writeResponse(w, http.StatusServiceUnavailable, response{Errors: s.engine.errors(r.Context(), err)})
		return
	}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		leave()
		return // Upgrade has answered
	}
	k := &socket{server: s, conn: conn, protocol: current, address: s.proxies.clientAddress(r), authorization: r.Header.Get("Authorization"), operations: map[string]*socketOperation{}}
	if conn.Subprotocol() == legacy.name {
		k.protocol = legacy
	}
	go func() {
		defer leave()
		k.serve()
	}()
}

func (k *socket) serve() {
	open := k.server.meters.connections.WithLabelValues(k.protocol.name)
	open.Inc()
	defer open.Dec()
	ctx, cancel := context.WithCancel(k.server.connections.life)
	forget := context.AfterFunc(ctx, func() {
		k.sayClosing(&closing{websocket.CloseGoingAway, "The server is stopping"})
		_ = k.conn.Close()
	})

	cause := k.read(ctx)
	forget()
	cancel()
	if cause != nil {
		k.sayClosing(cause)
		// Closing with input unread resets the connection, and the client may lose the frame.
		k.conn.SetPongHandler(nil)
		for err := k.conn.SetReadDeadline(time.Now().Add(closeWait)); err == nil; {
			_, _, err = k.conn.NextReader()
		}
	}
	_ = k.conn.Close()
	k.running.Wait()
}

// read handles messages until there is a cause to close, which is nil if the client has gone.
func (k *socket) read(ctx context.Context) *closing {
	if k.conn.Subprotocol() == "" {
		return &closing{closeBadProtocol, "Use the subprotocol " + current.name + ", or the older " + legacy.name}
	}
	signInBy := time.Now().Add(k.server.timing.InitTimeout)
	_ = errors.Join(k.conn.SetReadDeadline(signInBy), k.conn.SetWriteDeadline(signInBy))
	for {
		_, message, err := k.conn.NextReader()
		var cause *closing
		if err == nil {
			cause, err = k.receive(ctx, message)
		}
		switch {
		case os.IsTimeout(err) && k.caller == nil:
			return &closing{closeInitTimeout, "Connection initialisation timeout"}
		case os.IsTimeout(err):
			return &closing{websocket.CloseGoingAway, "A ping was not answered"}
		case err != nil || cause != nil:
			return cause
		case k.caller != nil:
			_ = k.heard("")
		}
	}
}

// receive reads and handles one message.
func (k *socket) receive(ctx context.Context, message io.Reader) (*closing, error) {
	limit, kind := k.server.limits.RequestBytes, memory.Request
	if k.caller == nil {
		// A stranger is kept from the room that small requests need.
		limit, kind = initBytes, memory.Update
	}
	account := k.server.budget.Open(kind)
	defer account.Close()
	ctx = memory.With(ctx, account)

	timed := &timedReader{from: io.LimitReader(message, int64(limit)+1)}
	stop := k.watch(&timed.stall)
	in, err := readInput(ctx, timed)
	stop()
	defer in.close()
	switch {
	case err != nil:
		return nil, err
	case in.bytes > limit && k.caller == nil:
		return closeFor(websocket.CloseMessageTooBig, report.Errorf(report.LimitExceeded, "Until connection_init a message may have %d bytes.", limit)), nil
	case in.bytes > limit:
		return closeFor(websocket.CloseMessageTooBig, report.Exceeded("requestBytes", limit, "The message has too many bytes")), nil
	case in.refusal != nil && k.caller == nil:
		return closeFor(websocket.CloseTryAgainLater, in.refusal), nil
	}
	return k.handle(ctx, in), nil
}

// watch closes the socket if the client stalls.
func (k *socket) watch(client *stall) (stop func()) {
	return k.server.watch(client, func() bool { return k.mutations.Load() > 0 }, func() { _ = k.conn.Close() })
}

// heard gives the client until the next ping, and the time to answer it.
func (k *socket) heard(string) error {
	return k.conn.SetReadDeadline(time.Now().Add(k.server.timing.KeepAlive + k.server.timing.DropAfter))
}

// keepAlive pings until the socket is closed. A browser answers by itself.
func (k *socket) keepAlive(ctx context.Context) {
	k.conn.SetPongHandler(k.heard)
	_ = k.conn.SetWriteDeadline(time.Time{}) // no operation has been started, so nothing is writing
	k.mu.Lock()
	defer k.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(k.untilPing(), func() {
		k.dropOn(k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(k.server.timing.DropAfter)))
		k.mu.Lock()
		if ctx.Err() == nil {
			timer.Reset(k.untilPing())
		}
		k.mu.Unlock()
		k.sendKeepAlive() // last, since it may be the write that is stuck
	})
	context.AfterFunc(ctx, func() { timer.Stop() })
}

// untilPing is at most the keep-alive interval. It ends on one of a few beats
// that all sockets share, since pings cost less together than each on its own.
func (k *socket) untilPing() time.Duration {
	const beats = 15
	every := k.server.timing.KeepAlive
	return time.Until(time.Now().Add(every).Truncate(every / beats))
}

// sendKeepAlive is for the older protocol, whose client reconnects unless it hears these.
func (k *socket) sendKeepAlive() {
	if k.protocol == legacy {
		k.send("ka", nil)
	}
}

func (k *socket) dropOn(failedWrite error) {
	if failedWrite != nil && !errors.Is(failedWrite, websocket.ErrCloseSent) {
		_ = k.conn.Close()
	}
}

func (k *socket) sayClosing(cause *closing) {
	const longestReason = 123 // what a close frame holds
	reason := strings.ToValidUTF8(cause.reason[:min(len(cause.reason), longestReason)], "")
	_ = k.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(cause.code, reason), time.Now().Add(closeWait))
}
