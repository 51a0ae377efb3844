package broker

import (
	"context"
	"time"

	"fletch/report"
)

// Reading is some queues of one broker at one moment, with what it takes to compare it with another.
type Reading struct {
	// Queues is in the order that was asked for, with nil for one that is not there.
	Queues []*QueueConfig
	// Paging is whether the address of the first is.
	Paging bool
	// At is when it was asked for, and Uptime how long the broker had run by then.
	At     time.Time
	Uptime time.Duration
}

// RestartedSince reports whether the broker has started, and so reset its counters, since that time.
func (r Reading) RestartedSince(earlier time.Time) bool { return r.Uptime < r.At.Sub(earlier) }

// Gone is how many messages have left the queue in a way that the broker counts.
func (c Counters) Gone() int64 { return c.Acknowledged + c.Expired + c.Killed }

// Held is how many have stayed in the queue, until now or until they left in such a way. It
// rises with an arrival at once, where Added lags, and falls again if that pushes another out.
func (c Counters) Held() int64 { return c.Depth + c.Gone() }

// ReadQueues reads one or more queues in one request that waits behind nobody. It fails unless the broker is active.
func (r *Reader) ReadQueues(ctx context.Context, refs ...QueueRef) (Reading, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Reading{}, err
	}
	read, calls := make([]configAttributes, len(refs)), make([]*call, len(refs))
	for i, ref := range refs {
		calls[i] = id.queue(ref).attributes(&read[i], id.configAttributeNames()...).mayFail()
	}
	var state struct {
		Paging, Active bool
		UptimeMillis   int64
	}
	reading := Reading{At: time.Now(), Queues: make([]*QueueConfig, len(refs))}
	err = r.c.poll(ctx, append(calls,
		id.address(refs[0].Address).attributes(&state, "Paging", "Address").mayFail(),
		id.server.attributes(&state, "UptimeMillis", "Active"))...)
	if err != nil {
		return Reading{}, err
	}
	if !state.Active {
		return Reading{}, r.c.starting()
	}
	for i, ref := range refs {
		if err := calls[i].err; err == nil {
			reading.Queues[i] = new(read[i].config(ref))
		} else if !report.Is(err, report.NotFound) {
			return Reading{}, err
		}
	}
	reading.Paging, reading.Uptime = state.Paging, time.Duration(state.UptimeMillis)*time.Millisecond
	return reading, nil
}
