package broker

import (
	"context"
	"math"
	"time"

	"fletch/report"
	"fletch/selector"
)

// probingTime is how long a count goes on probing an old broker before it
// settles for a lower bound.
const probingTime = 2 * time.Second

// Count counts the waiting messages that match. It is one call to the lock
// budget, however many probes an old broker takes.
func (r *Reader) Count(ctx context.Context, q Queue, match selector.Selector) (report.Count, error) {
	return r.count(ctx, q, match, probingTime)
}

// CountWaiting is Count for a queue that may be paging, where it is a lower bound if the queue has a Blur.
func (r *Reader) CountWaiting(ctx context.Context, q Queue, match selector.Selector, paging bool) (report.Count, error) {
	count, err := r.Count(ctx, q, match)
	if blur := q.Blur(paging); blur > 0 && !match.IsEmpty() && count.Value > 0 {
		count.Value, count.Exact = max(0, count.Value-blur), false
	}
	return count, err
}

// Blur is how many messages may be seen as waiting though they are not: a
// paging queue still shows those in flight or scheduled that came from page files.
func (c Counters) Blur(paging bool) int64 {
	if !paging {
		return 0
	}
	return c.InFlight + c.Scheduled
}

// ExactCount is Count with all the time that an old broker needs.
func (r *Reader) ExactCount(ctx context.Context, q Queue, match selector.Selector) (int64, error) {
	count, err := r.count(ctx, q, match, math.MaxInt64)
	return count.Value, err
}

func (r *Reader) count(ctx context.Context, q Queue, match selector.Selector, patience time.Duration) (report.Count, error) {
	if match.IsEmpty() {
		return report.Count{Value: q.Waiting(), Exact: true}, nil
	}
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return report.Count{}, err
	}
	id, err := r.c.identify(ctx)
	if err != nil {
		return report.Count{}, err
	}
	var counted int64
	if err := r.lockedRead(ctx, id.queue(q.QueueRef).operation("countMessages(String)", &counted, filterOf(match))); err != nil {
		return report.Count{}, err
	}
	if !id.version.Before(SinceWholeCounts) {
		return report.Count{Value: counted, Exact: true}, nil
	}

	count, err := r.probeCount(ctx, q.QueueRef, match, counted, patience)
	if err == nil && !count.Exact {
		count.Notices = []report.Notice{lowerBound(id)}
	}
	return count, err
}

// probeCount finds how many match, given a number that do, by asking whether
// there are at least so many. It doubles before it halves, so that the scans
// start short and what it has when time runs out is worth having.
func (r *Reader) probeCount(ctx context.Context, q QueueRef, match selector.Selector, least int64, patience time.Duration) (report.Count, error) {
	started := time.Now()
	tooMany := int64(-1)
	for guess := least + 1; ; {
		reached, err := r.AtLeast(ctx, q, match, guess)
		if err != nil {
			return report.Count{}, err
		}
		if reached {
			least = guess
		} else {
			tooMany = guess
		}
		if exact := tooMany == least+1; exact || time.Since(started) > patience {
			return report.Count{Value: least, Exact: exact}, nil
		}
		if guess = (least + tooMany) / 2; tooMany < 0 {
			guess = max(2*least, 16)
		}
	}
}

func lowerBound(id *identity) report.Notice {
	return report.Warnf("COUNT_LOWER_BOUND",
		"There are at least this many, and may be far more. Artemis %s counts only the head of a queue, and this one is too deep to count by other means. Upgrade to %s, or raise management-browse-page-size in the broker's address-settings.",
		id.version, SinceWholeCounts)
}
