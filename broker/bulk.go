package broker

import (
	"context"
	"time"

	"fletch/report"
	"fletch/selector"
)

// flushLimit is how many paged messages the broker commits at a time.
const flushLimit = 500

// Discard is the disabled queue that messages are moved to in order to delete
// them in batches: only a move has a count, and a disabled queue keeps nothing.
var Discard = QueueRef{Name: "fletch.discard", Address: "fletch.discard", RoutingType: Anycast}

// CreateDiscard makes the Discard queue, unless it is there.
func (w *Writer) CreateDiscard(ctx context.Context) error {
	if err := w.createQueue(ctx, Discard, map[string]any{"enabled": false, "auto-delete": false}); !report.Is(err, report.Conflict) {
		return err
	}
	return nil
}

// Each of the following acts on every match in one call, which holds the
// management lock throughout and cannot be stopped. An empty selector means every
// message. Each returns the broker's count, which includes messages that it dropped.

// MoveAll moves every match to the named queue, scheduled ones included.
func (w *Writer) MoveAll(ctx context.Context, q QueueRef, match selector.Selector, target string) (int64, error) {
	const noLimit = -1
	return w.move(ctx, q, match, target, noLimit)
}

// MoveFirst moves the first count matches to the named queue. It makes any scheduled
// matches that it does not move vanish, and before SinceCountedMove it moves every paged match as well.
func (w *Writer) MoveFirst(ctx context.Context, q QueueRef, match selector.Selector, target string, count int64) (int64, error) {
	if count < 1 {
		return 0, nil // the broker would take it for no limit
	}
	return w.move(ctx, q, match, target, count)
}

func (w *Writer) move(ctx context.Context, q QueueRef, match selector.Selector, target string, count int64) (int64, error) {
	const rejectDuplicates = false
	return w.actOnAll(ctx, q, "moveMessages(int,String,String,boolean,int)", flushLimit, filterOf(match), target, rejectDuplicates, count)
}

// RequeueMessages moves the first count matches to the tail of their own queue.
func (w *Writer) RequeueMessages(ctx context.Context, q QueueRef, match selector.Selector, count int64) (int64, error) {
	return w.MoveFirst(ctx, q, match, q.itself(), count)
}

// itself names a queue as the target of its own messages, which the broker refuses by its plain name.
func (q QueueRef) itself() string { return q.Address + "::" + q.Name }

// DeleteMessages removes the matches, scheduled ones included.
func (w *Writer) DeleteMessages(ctx context.Context, q QueueRef, match selector.Selector) (int64, error) {
	return w.actOnAll(ctx, q, "removeMessages(int,String)", flushLimit, filterOf(match))
}

// ExpireMessages expires the matches that are waiting in memory.
func (w *Writer) ExpireMessages(ctx context.Context, q QueueRef, match selector.Selector) (int64, error) {
	return w.actOnAll(ctx, q, "expireMessages(String)", filterOf(match))
}

// DeadLetterMessages dead-letters the matches, scheduled ones included.
func (w *Writer) DeadLetterMessages(ctx context.Context, q QueueRef, match selector.Selector) (int64, error) {
	return w.actOnAll(ctx, q, "sendMessagesToDeadLetterAddress(String)", filterOf(match))
}

// ChangePriorities gives the matches that are in memory another priority.
func (w *Writer) ChangePriorities(ctx context.Context, q QueueRef, match selector.Selector, priority int) (int64, error) {
	// Up to 2.52 the broker puts each match back in the list that it is going
	// through, and would meet it there again and again.
	others := selector.And(match, selector.Fails(WithPriority(priority)))
	return w.setPriority(ctx, q, others, priority)
}

// LoadAndCount has a paging queue read ahead as far as its settings allow, and
// at least one message further. It returns how many matches of this priority are
// then in memory, not counting the message that filled it. It needs
// SinceRelabelling, and makes scheduled matches vanish. It leaves out those that
// their senders have scheduled, since reading ahead can bring one in at any moment.
//
// Only a change of priority says that, so it gives them the one that they have.
func (w *Writer) LoadAndCount(ctx context.Context, q QueueRef, match selector.Selector, priority int) (int64, error) {
	return w.setPriority(ctx, q, selector.And(WithPriority(priority), match, selector.Fails(dueAfter(time.Now()))), priority)
}

// dueAfter selects the messages that their senders have scheduled for later than this.
func dueAfter(t time.Time) selector.Selector {
	return selector.Or(selector.Above(ScheduleProperty, t.UnixMilli()), selector.Above("m.x-opt-delivery-time", t.UnixMilli()))
}

func (w *Writer) setPriority(ctx context.Context, q QueueRef, match selector.Selector, priority int) (count int64, err error) {
	err = w.afterReadAhead(ctx, q, "changeMessagesPriority(String,int)", &count, filterOf(match), priority)
	return count, err
}

// WithPriority selects the messages of one priority.
func WithPriority(priority int) selector.Selector {
	return selector.EqualsNumber(PriorityHeader, int64(priority))
}

func (w *Writer) actOnAll(ctx context.Context, q QueueRef, signature string, args ...any) (int64, error) {
	id, err := w.identify(ctx)
	if err != nil {
		return 0, err
	}
	var count int64
	err = w.lockedWrite(ctx, id.queue(q).operation(signature, &count, args...))
	return count, err
}

// RetryMessages sends the matches back to their origins. A selector needs
// SinceFilteredRetry. The broker also counts those that it could not retry, so
// this returns how many left the queue meanwhile, at most that count, too.
func (w *Writer) RetryMessages(ctx context.Context, q QueueRef, match selector.Selector) (counted, left int64, err error) {
	signature, args := "retryMessages()", []any(nil)
	if !match.IsEmpty() {
		signature, args = "retryMessages(String)", []any{filterOf(match)}
	}
	change, err := w.measured(ctx, q, signature, &counted, args...)
	if change == nil {
		return counted, counted, err
	}
	return counted, min(counted, change.after.Acknowledged-change.before.Acknowledged), err
}

// DeliverMessages makes the scheduled matches due now. The broker does not say
// how many, so the count is the fall in their number.
func (w *Writer) DeliverMessages(ctx context.Context, q QueueRef, match selector.Selector) (report.Count, error) {
	change, err := w.measured(ctx, q, "deliverScheduledMessages(String)", nil, filterOf(match))
	if change == nil {
		return report.Count{}, err
	}
	// A sender, or a consumer's failed delivery, may have scheduled more meanwhile.
	undisturbed := change.after.Added == change.before.Added && change.before.Consumers == 0
	return report.Count{Value: max(0, change.before.Scheduled-change.after.Scheduled), Exact: undisturbed || change.after.Scheduled == 0}, err
}

// counterChange is a queue's counters just before and just after a call.
type counterChange struct{ before, after Counters }

// measured sends a write between two readings of its queue, all in one request.
// The change is nil if the write or a reading failed.
func (w *Writer) measured(ctx context.Context, q QueueRef, signature string, into any, args ...any) (*counterChange, error) {
	id, err := w.identify(ctx)
	if err != nil {
		return nil, err
	}
	var before, after queueAttributes
	queue := id.queue(q)
	readBefore := queue.attributes(&before, id.queueAttributeNames()...).mayFail()
	readAfter := queue.attributes(&after, id.queueAttributeNames()...).mayFail()
	if err := w.lockedWrite(ctx, readBefore, queue.operation(signature, into, args...), readAfter); err != nil || readBefore.err != nil || readAfter.err != nil {
		return nil, err
	}
	return &counterChange{before.queue(q).Counters, after.queue(q).Counters}, nil
}
