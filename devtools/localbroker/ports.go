package localbroker

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
)

// PortInUseError says that another program listens on a port that the broker
// was to use. Compare Port with the Options to learn which one it is.
type PortInUseError struct {
	Port int
}

func (e *PortInUseError) Error() string {
	return fmt.Sprintf("port %d is in use: stop the program that listens on it, or choose another port", e.Port)
}

type ports struct {
	management, messaging int
}

// choose checks that the ports are free, and replaces each zero with one that is.
func (p ports) choose() (chosen ports, err error) {
	if p.management != 0 && p.management == p.messaging {
		return ports{}, fmt.Errorf("management and messaging cannot share port %d: choose two ports", p.management)
	}
	for _, port := range []*int{&p.management, &p.messaging} {
		listener, listenErr := net.Listen("tcp", loopback(*port))
		if errors.Is(listenErr, syscall.EADDRINUSE) {
			return ports{}, &PortInUseError{Port: *port}
		}
		if listenErr != nil {
			return ports{}, fmt.Errorf("choose another port than %d: %w", *port, listenErr)
		}
		// The first stays open meanwhile, so that the second differs.
		defer func() { err = errors.Join(err, listener.Close()) }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return p, nil
}

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
