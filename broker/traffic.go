package broker

import (
	"sync"
	"time"
)

// Traffic is the HTTP requests that have been made to a broker.
type Traffic struct{ Reads, Writes Requests }

// Requests counts those of one kind that have ended.
type Requests struct {
	// Failed is how many of Count got no whole reply.
	Count, Failed int64
	Took          time.Duration
}

type trafficMeter struct {
	mu sync.Mutex
	Traffic
}

func (m *trafficMeter) note(write bool, took time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kind := &m.Reads
	if write {
		kind = &m.Writes
	}
	kind.Count++
	kind.Took += took
	if err != nil {
		kind.Failed++
	}
}

// Traffic returns the requests made so far.
func (conn *Connection) Traffic() Traffic {
	conn.c.traffic.mu.Lock()
	defer conn.c.traffic.mu.Unlock()
	return conn.c.traffic.Traffic
}
