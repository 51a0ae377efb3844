package broker

import (
	"net"
	"syscall"
)

// promptConn acknowledges what it reads at once. Jolokia's JVM agent sends a
// reply's body only when its headers have been acknowledged, and on a kept
// connection Linux puts that off for 40 ms.
type promptConn struct {
	net.Conn
	raw syscall.RawConn
}

func acknowledgePromptly(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return promptConn{conn, raw}
		}
	}
	return conn
}

// Read sets the option each time, since the kernel does not keep it.
func (c promptConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	_ = c.raw.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) // only a speed-up
	})
	return n, err
}
