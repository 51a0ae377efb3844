package broker

import (
	"context"
	"slices"
	"time"

	"fletch/report"
	"fletch/selector"
)

// headSize is how many messages a look-up reads first. Most of the messages
// that people act on are among them.
const headSize = 200

// NoMessage is the error for a message that is not in its queue.
func NoMessage(queue string, id int64) *report.Error {
	return report.Errorf(report.NotFound,
		"The queue %q has no message %d. It may have been consumed, expired or moved, which gives it a new id. Browse again.", queue, id)
}

// Find looks for a message at every stage, or answers NotFound. The broker
// cannot fetch by id, so this reads up to limits.lookupMessages and compares.
// With the message's timestamp it reads only those that share it, at any depth.
func (r *Reader) Find(ctx context.Context, q Queue, id int64, timestamp time.Time) (Message, error) {
	waiting, err := r.findWaiting(ctx, q, id, timestamp)
	if err != nil && !report.Is(err, report.LimitExceeded) {
		return Message{}, err
	}
	if waiting != nil {
		return *waiting, nil
	}
	tooDeep := err
	for _, stage := range []Stage{Scheduled, InFlight} {
		switch m, err := r.FindAt(ctx, q, stage, id); {
		case m != nil:
			return *m, nil
		case report.Is(err, report.LimitExceeded):
			tooDeep = err
		case err != nil:
			return Message{}, err
		}
	}
	if tooDeep != nil {
		return Message{}, tooDeep
	}
	return Message{}, NoMessage(q.Name, id)
}

func (r *Reader) findWaiting(ctx context.Context, q Queue, id int64, timestamp time.Time) (*Message, error) {
	// The head comes first even with a timestamp: a filter reads the whole queue.
	head, err := r.Browse(ctx, q.QueueRef, selector.Selector{}, 1, headSize)
	if m := withID(head, id); err != nil || m != nil || len(head) < headSize {
		return m, err
	}
	var narrow selector.Selector
	if !timestamp.IsZero() {
		narrow = sentAt(timestamp)
	}
	return r.scan(ctx, q.QueueRef, narrow, id, 10*headSize)
}

// FindAt looks for a message among the Scheduled or the InFlight, and returns
// nil if it is not there.
func (r *Reader) FindAt(ctx context.Context, q Queue, stage Stage, id int64) (*Message, error) {
	messages, err := r.List(ctx, q, stage)
	return withID(messages, id), err
}

// Matches asks the broker whether a waiting message matches a filter.
func (r *Reader) Matches(ctx context.Context, q QueueRef, m Message, filter selector.Selector) (bool, error) {
	found, err := r.scan(ctx, q, selector.And(Like(m), filter), m.ID, 1)
	return found != nil, err
}

// Like selects a message, and as few others as can be: no selector reaches its id.
func Like(m Message) selector.Selector {
	if m.UserID != "" {
		return selector.Equals(UserIDHeader, m.UserID)
	}
	return sentAt(m.Timestamp)
}

// scan reads ever longer first pages. A second page would not do: a message
// can slip from it into the first while consumers work.
func (r *Reader) scan(ctx context.Context, q QueueRef, narrow selector.Selector, id int64, size int) (*Message, error) {
	limit := r.c.limits.LookupMessages
	for size = min(size, limit); ; size = min(max(10*size, headSize), limit) {
		page, err := r.Browse(ctx, q, narrow, 1, size)
		if m := withID(page, id); err != nil || m != nil || len(page) < size {
			return m, err
		}
		if size == limit {
			remedy := "Give its timestamp as well"
			if !narrow.IsEmpty() {
				remedy = "Too many share its timestamp. Have the limit raised"
			}
			return nil, report.Errorf(report.LimitExceeded,
				"Message %d is not among the first %d that limits.lookupMessages lets fletch read, and the broker cannot fetch by id. %s.", id, limit, remedy)
		}
	}
}

func sentAt(timestamp time.Time) selector.Selector {
	if timestamp.IsZero() {
		return selector.EqualsNumber("AMQTimestamp", 0)
	}
	return selector.EqualsNumber("AMQTimestamp", timestamp.UnixMilli())
}

func withID(messages []Message, id int64) *Message {
	if at := slices.IndexFunc(messages, func(m Message) bool { return m.ID == id }); at >= 0 {
		return &messages[at]
	}
	return nil
}
