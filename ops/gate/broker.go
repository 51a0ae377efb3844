package gate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"fletch/broker"
	"fletch/policy"
	"fletch/watch"
)

// refreshTimeout bounds the reading, after a write, of the queues that it changed.
const refreshTimeout = 2 * time.Second

// Environment is a named group of brokers.
type Environment struct {
	Name              string
	readOnly, guarded atomic.Bool
}

// ReadOnly reports whether every write to its brokers is refused.
func (e *Environment) ReadOnly() bool { return e.readOnly.Load() }

// Guarded reports whether every write to its brokers needs a reason.
func (e *Environment) Guarded() bool { return e.guarded.Load() }

// Broker is one configured broker. Outside the gate it gives only its samples and its health.
type Broker struct {
	Name        string
	Environment *Environment
	Poller      *watch.Poller
	// ChangingDivert is held from the last look at a divert until it has been read back.
	ChangingDivert sync.Mutex

	// readOnly is the broker's own setting, not its environment's.
	readOnly atomic.Bool
	site     site
	// leaving is set once a reload has begun to remove or replace it.
	leaving atomic.Bool
	conn    *broker.Connection
	// directory is the last that was read for the masks.
	directory atomic.Pointer[datedDirectory]
	// unknownBins is the queues that are named as a bin's, and that the database does not know.
	unknownBins atomic.Pointer[[]string]
}

// ReadOnly reports whether the broker's own setting, or its environment's, forbids writes.
func (b *Broker) ReadOnly() bool { return b.readOnly.Load() || b.Environment.ReadOnly() }

// Version is the one that it last reported.
func (b *Broker) Version() broker.Version { return b.Poller.Health().Version }

// HasAMQP reports whether its AMQP address is configured.
func (b *Broker) HasAMQP() bool { return b.conn.Reader.HasAMQP() }

// Wildcards is the syntax of its wildcard addresses.
func (b *Broker) Wildcards() broker.Wildcards { return b.conn.Reader.Wildcards() }

// Traffic is the requests that have been made to it.
func (b *Broker) Traffic() broker.Traffic { return b.conn.Traffic() }

// Place names a queue or an address for the policy. With neither it stands for all of the broker's queues.
func (b *Broker) Place(queue, address string) policy.Place {
	return policy.Place{Environment: b.Environment.Name, Broker: b.Name, Queue: queue, Address: address}
}

// Granted returns the queues on which the caller has a permission.
func (b *Broker) Granted(rights *policy.Rights, p policy.Permission) policy.Queues {
	return rights.On(p, b.Environment.Name, b.Name)
}

// Viewable returns the queues that the caller may view, in a form that is quick for thousands.
func (b *Broker) Viewable(rights *policy.Rights) *policy.QueueIndex {
	return rights.Index(policy.BrokerView, b.Environment.Name, b.Name)
}

// Refresh makes the next read of these queues show what a write has done to them.
func (b *Broker) Refresh(ctx context.Context, queues []string) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	b.Poller.Refresh(ctx, queues)
}

// reader fails at once for a broker that is not active, so nobody waits on it.
func (b *Broker) reader() (*broker.Reader, error) {
	if problem := b.Poller.Health().Problem; problem != nil {
		return nil, problem
	}
	return b.conn.Reader, nil
}

// Routes reads the ways by which the broker sends messages on by itself. They name queues, and nothing in them.
func (b *Broker) Routes(ctx context.Context) (broker.Routes, error) {
	reader, err := b.reader()
	if err != nil {
		return broker.Routes{}, err
	}
	return reader.Routes(ctx)
}
