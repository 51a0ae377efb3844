package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"fletch/report"
)

// sendBuffer bounds what the kernel holds for one connection. By default that
// grows to megabytes, all of them old states that a slow reader must get through.
const sendBuffer = 64 << 10

// connections counts the open WebSockets, event streams and exports, and ends them all when the server stops.
type connections struct {
	limit int
	// life ends when the server stops.
	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex
	count   int
	serving sync.WaitGroup
}

func newConnections(limit int) *connections {
	c := &connections{limit: limit}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

type connKey struct{}

// ConnContext is for http.Server's field of that name.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// join is enter for a connection that carries subscriptions.
func (c *connections) join(r *http.Request) (leave func(), err error) {
	if tcp, ok := r.Context().Value(connKey{}).(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // it works without
	}
	return c.enter()
}

// enter counts a connection until leave is called, unless there is no room.
func (c *connections) enter() (leave func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.life.Err() != nil:
		return nil, report.Errorf(report.Internal, "The server is stopping. Connect again.")
	case c.count >= c.limit:
		return nil, report.Exceeded("sockets", c.limit, "Too many WebSockets and event streams are open")
	}
	c.count++
	c.serving.Add(1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.count--
		c.serving.Done()
	}, nil
}

func (c *connections) closeAll() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.serving.Wait()
}
