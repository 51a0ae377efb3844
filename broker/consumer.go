package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"
)

// mostConsumers bounds the list of one queue's consumers.
const mostConsumers = 10000

// Consumer is a client that takes messages from a queue. What the broker does
// not say is empty.
type Consumer struct {
	ID                            int64
	User, Protocol, RemoteAddress string
	CreatedAt                     time.Time
	InFlight                      int64

	inSession sessionConsumer
}

// sessionConsumer is how a queue's own lists name a consumer.
type sessionConsumer struct {
	SessionID  string
	ConsumerID int64
}

// Consumers lists a queue's consumers, oldest first. Browsers are left out, as
// they are from the queue's count.
func (r *Reader) Consumers(ctx context.Context, q QueueRef) ([]Consumer, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	options, err := json.Marshal(map[string]string{"field": "queue", "operation": "EQUALS", "value": q.Name})
	if err != nil {
		return nil, err
	}
	// Only the queue's list has a time that can be read, and only the broker's
	// says who the client is. The session is all that they share before 2.33.
	var attached []struct {
		sessionConsumer
		SequentialID *int64
		CreationTime int64
	}
	var described struct{ Data []describedConsumer }
	err = r.c.readClients(ctx,
		id.queue(q).operation("listConsumersAsJSON()", &jsonText{&attached}),
		id.server.operation("listConsumers(String,int,int)", &jsonText{&described}, string(options), 1, mostConsumers))
	if err != nil {
		return nil, err
	}

	unmatched := described.Data
	slices.SortFunc(unmatched, func(a, b describedConsumer) int { return cmp.Compare(a.ID, b.ID) })
	var consumers []Consumer
	for _, a := range attached {
		at := slices.IndexFunc(unmatched, func(d describedConsumer) bool {
			return d.Session == a.SessionID && (a.SequentialID == nil || *a.SequentialID == int64(d.ID))
		})
		if at < 0 {
			continue // it left between the two calls
		}
		d := unmatched[at]
		unmatched = slices.Delete(unmatched, at, at+1)
		consumers = append(consumers, Consumer{
			ID: int64(d.ID), User: cmp.Or(d.ValidatedUser, d.User), Protocol: d.Protocol, RemoteAddress: d.RemoteAddress,
			CreatedAt: time.UnixMilli(a.CreationTime), InFlight: int64(d.MessagesInTransit), inSession: a.sessionConsumer,
		})
	}
	slices.SortFunc(consumers, func(a, b Consumer) int { return cmp.Compare(a.ID, b.ID) })
	return consumers, nil
}

type describedConsumer struct {
	ID, MessagesInTransit                                 looseNumber
	Session, User, ValidatedUser, Protocol, RemoteAddress string
}

// looseNumber is an integer that the broker writes now bare, now as a string.
type looseNumber int64

func (n *looseNumber) UnmarshalJSON(data []byte) error {
	var number json.Number
	if err := json.Unmarshal(data, &number); err != nil {
		return err
	}
	value, err := number.Int64()
	*n = looseNumber(value)
	return err
}
