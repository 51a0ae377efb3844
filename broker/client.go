// Package broker talks to one Artemis broker through Jolokia and AMQP, and holds what is
// known of the broker's quirks. Every error that it returns for a broker's
// fault is a *report.Error that names the remedy.
package broker

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"fletch/config"
)

const (
	connectTimeout = 5 * time.Second
	// concurrentReads bounds the lock-free reads that callers have open on one
	// broker. Polls pass by it, so a stuck queue cannot hold up the depths.
	concurrentReads = 8
	// urgentReads is how many more may be open for writes and bulk actions.
	urgentReads = 4
	// monitorReads and monitorWait bound the reads that a busy queue can hold up.
	monitorReads = 4
	monitorWait  = 5 * time.Second
)

// Reader asks a broker questions. Nothing that it can do changes the broker.
type Reader struct{ handle }

// Writer changes a broker. Each method sends its change at most once. An error
// with the code NoAnswer means that the change may have happened, and one that
// wraps ErrFailed that part of it may; after any other, nothing has changed.
type Writer struct{ handle }

// handle is a client, and the way in which its calls wait for the management lock.
type handle struct {
	c    *client
	wait lockWait
}

// Connection is the way to one broker. Making it sends nothing.
type Connection struct {
	Reader *Reader
	Writer *Writer
	c      *client
}

type client struct {
	Name      string
	Wildcards config.Wildcards
	limits    config.Limits

	currentAccess atomic.Pointer[access]
	readSlots     *waitLine
	monitorSlots  *waitLine
	// monitorsAsked has, by object name, when a read that is still waiting for a queue's monitor was sent.
	monitorsAsked sync.Map
	// lastPageWhole is set if the last browse showed nothing that may have been cut.
	lastPageWhole atomic.Bool
	answering     atomic.Pointer[readEpoch]
	lock          *waitLine
	amqp          *amqpPool
	traffic       trafficMeter
	holdings      holdings

	nodes       []*node
	inUse       atomic.Pointer[node]
	identity    atomic.Pointer[identity]
	identifying chan struct{}
	// firstNodeID is the one that the first probe of an active node found.
	firstNodeID atomic.Pointer[string]

	// life ends on Close, and with it the calls in detached.
	life     context.Context
	end      context.CancelFunc
	detached sync.WaitGroup
}

// Connect prepares the way to a broker.
func Connect(b config.Broker, limits config.Limits) (*Connection, error) {
	tlsConfig, err := b.TLS.Client()
	if err != nil {
		return nil, fmt.Errorf("broker %q: %w", b.Name, err)
	}
	c := &client{
		Name:         b.Name,
		Wildcards:    b.Wildcards,
		limits:       limits,
		readSlots:    newReadLine(b.Name),
		monitorSlots: &waitLine{slots: monitorReads},
		lock:         newLockLine(b.Name, limits),
		amqp:         newAMQPPool(),
		identifying:  make(chan struct{}, 1),
	}
	c.currentAccess.Store(newAccess(b, tlsConfig))
	c.life, c.end = context.WithCancel(context.Background())
	c.answering.Store(newReadEpoch())
	return c.connection(bounded), c.connectNodes(b, limits)
}

func (c *client) connection(wait lockWait) *Connection {
	return &Connection{Reader: &Reader{handle{c, wait}}, Writer: &Writer{handle{c, wait}}, c: c}
}

// Dial connects to a broker. The benchmark gives its baselines the same connections.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return acknowledgePromptly(conn), nil
}

// Close abandons the reads that are still out, and drops the connections.
func (conn *Connection) Close() {
	conn.c.end()
	conn.c.detached.Wait()
	conn.c.access().reads.CloseIdleConnections()
	conn.c.amqp.closeIdle()
	for _, n := range conn.c.nodes {
		if n.scout != nil {
			n.scout.c.access().reads.CloseIdleConnections()
		}
	}
}
