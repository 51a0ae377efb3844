package gate

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/mask"
)

// This file tells a view of the masks which queues are on each address. That is dear
// on a large broker, so it is read only where a rule could cover a message by it.

// batchDirectoryAge is how old a directory may be before a batch. What an action takes was there at its start.
const batchDirectoryAge = 5 * time.Second

// datedDirectory is a broker's directory, and when it was asked for.
type datedDirectory struct {
	broker.Directory
	asked time.Time
}

// masksIn completes a view for one queue, by a directory that is no older than age.
func (g *Gate) masksIn(ctx context.Context, masks mask.View, b *Broker, q broker.Queue, age time.Duration) (mask.View, error) {
	last := b.directory.Load()
	if last == nil || time.Since(last.asked) >= age {
		asked := time.Now()
		read, err := b.conn.Reader.Directory(ctx)
		if err != nil {
			return masks, err
		}
		last = &datedDirectory{read, asked}
		b.directory.Store(last)
	}
	known := last.Directory
	known.Queues = slices.Concat(known.Queues, g.queuesBeside(b))
	return masks.In(q, known), nil
}

// queuesBeside lists the queues that were last seen on the brokers of a broker's environment, be they up or down.
func (g *Gate) queuesBeside(b *Broker) (queues []broker.QueueRef) {
	for _, other := range g.estate().brokers {
		if other.Environment.Name != b.Environment.Name {
			continue
		}
		for _, sample := range other.Poller.Samples() {
			queues = append(queues, sample.QueueRef)
		}
	}
	return queues
}

// mayBeStray reports whether a message's origin is a queue that is not known to be on the origin's address.
func (b *Broker) mayBeStray(m broker.Message) bool {
	if m.Origin == nil || m.Origin.Queue == m.Origin.Address {
		return false
	}
	known := b.Poller.Sample(m.Origin.Queue)
	return known == nil || known.Address != m.Origin.Address
}

// SetQueue gives a write a new reading of its queue, and the masks as they stand there.
func (w *Write) SetQueue(ctx context.Context, q broker.Queue) error {
	w.Queue = q
	if !w.Masks.Needs(q) {
		return nil
	}
	return w.completeMasks(ctx)
}

// FollowStrays completes the write's masks for messages of any origin.
func (w *Write) FollowStrays(ctx context.Context) error {
	if !w.Masks.NeedsForStrays() {
		return nil
	}
	return w.completeMasks(ctx)
}

// CoverOf returns the rules that cover a message in the write's queue.
func (w *Write) CoverOf(ctx context.Context, m broker.Message) (_ mask.Cover, err error) {
	if w.Broker.mayBeStray(m) {
		err = w.FollowStrays(ctx)
	}
	return w.Masks.Message(w.Queue.QueueRef, m), err
}

func (w *Write) completeMasks(ctx context.Context) (err error) {
	var age time.Duration
	if w.continued {
		age = batchDirectoryAge
	}
	w.Masks, err = w.gate.masksIn(ctx, w.Masks, w.Broker, w.Queue, age)
	return err
}

// followStrays completes the read's masks for messages of any origin.
func (r *MaskedRead) followStrays(ctx context.Context) error {
	if !r.own.NeedsForStrays() {
		return nil
	}
	complete, err := r.gate.masksIn(ctx, r.own, r.broker, broker.Queue{QueueRef: r.queue}, 0)
	if err == nil {
		r.setMasks(complete)
	}
	return err
}
