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

// RetryMark returns an id for FailedBefore that lets through the messages in
// the queue now, and none that leaves it and fails again: ids only grow, so one
// that comes back records a former id above all that exist today.
func (r *Reader) RetryMark(ctx context.Context, q QueueRef) (highest int64, err error) {
	address, err := r.Address(ctx, q.Address)
	if err != nil {
		return 0, err
	}
	// The last of a priority's messages is its newest, so each round deals with one.
	var later selector.Selector
	for range Priorities + 1 {
		now, err := r.Queue(ctx, q.Name, &q)
		if err != nil {
			return 0, err
		}
		n, err := r.ExactCount(ctx, now, later)
		if err != nil || n == 0 {
			return highest, err
		}
		last, err := r.Browse(ctx, q, later, int(n), 1)
		switch {
		case err != nil:
			return 0, err
		case len(last) == 0: // a consumer has taken some meanwhile
			if last, err = r.Browse(ctx, q, later, 1, headSize); err != nil || len(last) == 0 {
				return highest, err
			}
		case address.Paging && n > DeepPaging:
			// Page files are in the order of arrival, and another scan would hold the lock for seconds.
			return last[0].ID, nil
		}
		if highestID(last) <= highest {
			break
		}
		highest = highestID(last)
		later = selector.Fails(FailedBefore(highest))
	}
	return highest, nil
}

// RetryMarkSince is the RetryMark that a paging queue had when its counter of
// added messages stood at added. At most earlier of its messages are from before then.
func (r *Reader) RetryMarkSince(ctx context.Context, q QueueRef, earlier, added int64) (int64, error) {
	now, err := r.Queue(ctx, q.Name, &q)
	if err != nil {
		return 0, err
	}
	if last := min(earlier, now.Waiting()-max(0, now.Added-added)); last < now.Waiting() {
		found, err := r.Browse(ctx, q, selector.Selector{}, int(max(1, last)), 1)
		if err != nil || len(found) > 0 {
			return highestID(found), err
		}
	}
	return r.RetryMark(ctx, q)
}

func highestID(messages []Message) (highest int64) {
	for _, m := range messages {
		highest = max(highest, m.ID)
	}
	return highest
}

// FailedBefore selects the messages whose former id is below this one.
func FailedBefore(id int64) selector.Selector {
	return selector.Or(selector.Below(OriginalIDProperty, id), selector.IsNull(OriginalIDProperty))
}
