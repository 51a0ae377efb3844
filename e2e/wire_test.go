package e2e

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// wire carries connections to the shared broker's messaging port.
type wire struct {
	net.Listener
	mu   sync.Mutex
	open []net.Conn
	// New connections wait until whole is closed, which mend does.
	whole chan struct{}
	mend  func()
}

func newWire(t *testing.T) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	w := &wire{Listener: listener}
	w.cut()
	w.mend()
	t.Cleanup(func() {
		w.mend()
		check(t, listener.Close())
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go w.carry(conn)
		}
	}()
	return w
}

// cut ends every connection, and has new ones wait until mend. A broker whose
// new connection is closed at once can take a minute to try again.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.open {
		_ = conn.Close()
	}
	whole := make(chan struct{})
	w.open, w.whole, w.mend = nil, whole, sync.OnceFunc(func() { close(whole) })
}

func (w *wire) carry(near net.Conn) {
	w.mu.Lock()
	w.open = append(w.open, near)
	whole := w.whole
	w.mu.Unlock()
	<-whole
	far, err := net.Dial("tcp", strings.TrimPrefix(artemis.AMQPURL, "amqp://"))
	if err != nil {
		_ = near.Close()
		return
	}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pipe(far, near)
	pipe(near, far)
}
