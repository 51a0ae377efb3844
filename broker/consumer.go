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
	// Only the queue's list has a time that can be read, and only the broker's
	// says who the client is. The session is all that they share before 2.33.
	var attached []struct {
		sessionConsumer
		SequentialID *int64
		CreationTime int64
	}
	err = r.c.readClients(ctx, ofQueue(q, func(q QueueRef) *call {
		return id.queue(q).operation("listConsumersAsJSON()", &jsonText{&attached})
	}))
	if err != nil || len(attached) == 0 {
		return nil, err
	}
	unmatched, err := r.describeConsumers(ctx, id, q.Name)
	if err != nil {
		return nil, err
	}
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

// describeConsumers gives the broker's list of one queue's consumers. It costs the broker
// a pass over all that it has, so the rows of a list share one of them all, if that is whole.
func (r *Reader) describeConsumers(ctx context.Context, id *identity, queue string) ([]describedConsumer, error) {
	if row := rowOf(ctx); row != nil && row.list != nil {
		byQueue, err := onceForRows(ctx, r.c, "consumers", func(ctx context.Context) (map[string][]describedConsumer, error) {
			all, err := r.listConsumers(ctx, id, map[string]string{"field": "", "operation": "", "value": ""})
			if err != nil || len(all) == mostConsumers {
				return nil, err
			}
			byQueue := map[string][]describedConsumer{}
			for _, d := range all {
				byQueue[d.Queue] = append(byQueue[d.Queue], d)
			}
			return byQueue, nil
		})
		if err != nil || len(byQueue[queue]) > 0 {
			return slices.Clone(byQueue[queue]), err
		}
	}
	return r.listConsumers(ctx, id, map[string]string{"field": "queue", "operation": "EQUALS", "value": queue})
}

func (r *Reader) listConsumers(ctx context.Context, id *identity, filter map[string]string) ([]describedConsumer, error) {
	options, err := json.Marshal(filter)
	if err != nil {
		return nil, err
	}
	var described struct{ Data []describedConsumer }
	err = r.c.readClients(ctx, id.server.operation("listConsumers(String,int,int)", &jsonText{&described}, string(options), 1, mostConsumers))
	return described.Data, err
}

type describedConsumer struct {
	ID, MessagesInTransit                                        looseNumber
	Queue, Session, User, ValidatedUser, Protocol, RemoteAddress string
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
