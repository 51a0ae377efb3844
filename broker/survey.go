package broker

import (
	"context"
	"maps"
	"slices"

	"fletch/report"
	"fletch/selector"
)

const (
	// mostSurveyRounds bounds the scans that one survey of a queue's values takes.
	mostSurveyRounds = 20
	// tailSize is the page in which the end of a queue is read.
	tailSize = 50
	// Priorities is how many there are. A queue keeps a list for each.
	Priorities = 10
	// DeepPaging is a depth at which the last message of a paging queue is in a page file.
	DeepPaging = 100_000
)

// Distinct lists the values that a String header or property has among the
// waiting matches, beside those already known. It is right on every version:
// it browses for a message with none of them until there is none.
func (r *Reader) Distinct(ctx context.Context, q QueueRef, match selector.Selector, name string, of func(Message) string, known ...string) ([]string, error) {
	found := map[string]bool{}
	for _, value := range known {
		found[value] = true
	}
	for range mostSurveyRounds {
		values := slices.Sorted(maps.Keys(found))
		others, err := r.Browse(ctx, q, selector.And(match, selector.Fails(selector.Or(selector.IsNull(name), selector.In(name, values...)))), 1, headSize)
		if err != nil || len(others) == 0 {
			return values, err
		}
		for _, m := range others {
			found[of(m)] = true
		}
		if len(found) == len(values) {
			break // the broker cuts the value short
		}
	}
	return nil, report.Errorf(report.LimitExceeded, "The matches have too many different values of %s, or too long ones, for fletch to check where they would go. Narrow the selector.", name)
}

// OriginQueue returns the queue that a message came from, or "".
func OriginQueue(m Message) string {
	queue, _ := m.Property(OriginalQueueProperty)
	return queue.text()
}

// Tail reads some of the last waiting matches, with the very last among them unless consumers are quicker.
func (r *Reader) Tail(ctx context.Context, q Queue, match selector.Selector, paging bool) ([]Message, error) {
	n, err := r.ExactCount(ctx, q, match)
	if err != nil {
		return nil, err
	}
	if match.IsEmpty() {
		n += q.Blur(paging)
	}
	page := (n + tailSize - 1) / tailSize
	for back := int64(1); page > 0; back *= 2 {
		rows, err := r.Browse(ctx, q.QueueRef, match, int(page), tailSize)
		if err != nil || len(rows) > 0 || page == 1 {
			return rows, err
		}
		page = max(1, page-back)
	}
	return nil, nil
}

// ByUserIDs selects messages by their user ids, which copies share. It reports false if
// one has none that a selector can find, or if this version fails at messages that have none.
func (r *Reader) ByUserIDs(ctx context.Context, messages []Message) (selector.Selector, bool, error) {
	id, err := r.c.identify(ctx)
	if err != nil || id.version.Before(SinceNullUserID) {
		return selector.Selector{}, false, err
	}
	ids := make([]string, len(messages))
	for i, m := range messages {
		if m.UserID == "" {
			return selector.Selector{}, false, nil
		}
		ids[i] = m.UserID
	}
	return selector.In(UserIDHeader, ids...), true, nil
}
