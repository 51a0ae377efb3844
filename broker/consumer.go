package broker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// Consumer is a client that takes messages from a queue. What the broker does
// not say is empty.
type Consumer struct {
	// Number is the broker's. One that has lost its journal, or keeps none, gives the same numbers again.
	Number                                  int64
	Queue, ConnectionID                     string
	ClientID, User, Protocol, RemoteAddress string
	// Filter can hold masked values. Show it only through Gate.ShownFilter.
	Filter string
	// These are by the broker's clock, and zero for never.
	CreatedAt, LastDeliveredAt, LastAcknowledgedAt time.Time
	// InFlight includes what the client has fetched ahead.
	InFlight, Acknowledged int64
	// Uncommitted is how many it has acknowledged in a transaction that is still open.
	Uncommitted int64
	// StillFor is how long, at least, it has held messages and acknowledged none.
	StillFor time.Duration

	inSession sessionConsumer
}

// sessionConsumer is how a queue's own lists name a consumer.
type sessionConsumer struct {
	SessionID  string
	ConsumerID int64
}

// ID is its number, and a mark that no other consumer with that number has.
func (c Consumer) ID() string {
	mark := sha256.Sum256(fmt.Append(nil, c.inSession.SessionID, c.CreatedAt.UnixMilli()))
	return fmt.Sprintf("%d-%x", c.Number, mark[:4])
}

// Stalled reports whether it has held messages, and acknowledged none, for so long.
func (c Consumer) Stalled(after time.Duration) bool { return c.InFlight > 0 && c.StillFor >= after }

// attachedConsumer is a row of listConsumersAsJSON, or of listAllConsumersAsJSON, which alone names the queue.
type attachedConsumer struct {
	sessionConsumer
	SequentialID                                          *int64 // from 2.33
	QueueName, ConnectionID                               string
	BrowseOnly                                            bool
	CreationTime, LastDeliveredTime, LastAcknowledgedTime int64
	MessagesInTransit, MessagesAcknowledged               int64
	MessagesAcknowledgedAwaitingCommit                    int64
}

// describedConsumer is a row of listConsumers, which says who the client is but has no time of creation that can be read.
type describedConsumer struct {
	ID looseNumber
	describedClient
	Queue, Filter string
}

// AllConsumers lists the consumers of every queue, oldest first, in one request
// that takes no lock. Browsers are left out, as they are from a queue's count.
func (r *Reader) AllConsumers(ctx context.Context) ([]Consumer, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var attached []attachedConsumer
	var described []describedConsumer
	var clock brokerTime
	err = r.c.readClients(ctx,
		clock.from(id),
		id.server.operation("listAllConsumersAsJSON()", &jsonText{&attached}),
		id.listClients("listConsumers(String,int,int)", &described, everyRow))
	if err != nil {
		return nil, err
	}
	consumers := joinConsumers(attached, described, clock.now())
	r.c.holdings.followAll(consumers, time.Now())
	return consumers, nil
}

// Consumers is AllConsumers for one queue.
func (r *Reader) Consumers(ctx context.Context, q QueueRef) ([]Consumer, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var attached []attachedConsumer
	var clock brokerTime
	err = r.c.readClients(ctx, clock.from(id), ofQueue(q, func(q QueueRef) *call {
		return id.queue(q).operation("listConsumersAsJSON()", &jsonText{&attached})
	}))
	if err != nil || len(attached) == 0 {
		return nil, err
	}
	described, err := r.describeConsumers(ctx, id, q.Name)
	if err != nil {
		return nil, err
	}
	for i := range attached {
		attached[i].QueueName = q.Name
	}
	consumers := joinConsumers(attached, described, clock.now())
	r.c.holdings.follow(q.Name, consumers, time.Now())
	return consumers, nil
}

// describeConsumers gives the broker's list of one queue's consumers. It costs the broker
// a pass over all that it has, so the rows of a list share one of them all.
func (r *Reader) describeConsumers(ctx context.Context, id *identity, queue string) ([]describedConsumer, error) {
	list := func(ctx context.Context, only rowFilter) (rows []describedConsumer, err error) {
		err = r.c.readClients(ctx, id.listClients("listConsumers(String,int,int)", &rows, only))
		return rows, err
	}
	if row := rowOf(ctx); row != nil && row.list != nil {
		byQueue, err := onceForRows(ctx, r.c, "consumers", func(ctx context.Context) (map[string][]describedConsumer, error) {
			all, err := list(ctx, everyRow)
			return groupBy(all, func(d describedConsumer) string { return d.Queue }), err
		})
		if err != nil || len(byQueue[queue]) > 0 {
			return slices.Clone(byQueue[queue]), err
		}
	}
	return list(ctx, rowsWith("queue", queue))
}

// joinConsumers leaves out one that is in only one list, having come or gone between the two. Before
// 2.33 the lists share only the session and the queue, and within those the order of creation decides.
func joinConsumers(attached []attachedConsumer, described []describedConsumer, now time.Time) []Consumer {
	type key struct{ session, queue string }
	slices.SortFunc(described, func(a, b describedConsumer) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(attached, func(a, b attachedConsumer) int {
		return cmp.Or(cmp.Compare(a.CreationTime, b.CreationTime), cmp.Compare(a.ConsumerID, b.ConsumerID))
	})
	unmatched := groupBy(described, func(d describedConsumer) key { return key{d.Session, d.Queue} })
	var consumers []Consumer
	for _, a := range attached {
		k := key{a.SessionID, a.QueueName}
		at := slices.IndexFunc(unmatched[k], func(d describedConsumer) bool {
			return a.SequentialID == nil || *a.SequentialID == int64(d.ID)
		})
		if at < 0 {
			continue
		}
		if !a.BrowseOnly {
			consumers = append(consumers, a.consumer(unmatched[k][at], now))
		}
		unmatched[k] = slices.Delete(unmatched[k], at, at+1)
	}
	slices.SortFunc(consumers, func(a, b Consumer) int { return cmp.Compare(a.Number, b.Number) })
	return consumers
}

func (a attachedConsumer) consumer(d describedConsumer, now time.Time) Consumer {
	c := Consumer{
		Number: int64(d.ID), Queue: d.Queue, ConnectionID: a.ConnectionID, Filter: d.Filter,
		ClientID: d.clientID(), User: d.user(), Protocol: d.Protocol, RemoteAddress: d.RemoteAddress,
		CreatedAt:          time.UnixMilli(a.CreationTime),
		LastDeliveredAt:    epochMillis(a.LastDeliveredTime),
		LastAcknowledgedAt: epochMillis(a.LastAcknowledgedTime),
		InFlight:           a.MessagesInTransit, Acknowledged: a.MessagesAcknowledged,
		Uncommitted: a.MessagesAcknowledgedAwaitingCommit, inSession: a.sessionConsumer,
	}
	if c.InFlight > 0 {
		// After a long quiet, the last acknowledgement is old although the first new message has only just come.
		lastActive := max(a.CreationTime, a.LastDeliveredTime, a.LastAcknowledgedTime)
		c.StillFor = max(0, now.Sub(time.UnixMilli(lastActive)))
	}
	return c
}

// brokerTime is a reading of the broker's clock, which need not agree with fletch's.
type brokerTime struct{ CurrentTimeMillis int64 }

func (t *brokerTime) from(id *identity) *call {
	return id.server.attributes(t, "CurrentTimeMillis", "Version")
}

func (t *brokerTime) now() time.Time { return time.UnixMilli(t.CurrentTimeMillis) }
