package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"fletch/report"
)

// ErrNotReached is the broker's answer to an action on one message that it did
// not come across: the message is gone, or out of this version's reach.
// Nothing has changed.
var ErrNotReached = errors.New("the broker did not reach the message")

// The broker reports success for each of these even where the message is
// dropped on its way, so check where it will go before calling one.

// MoveMessage moves a message to the named queue, past that queue's filter and
// its address's diverts.
func (w *Writer) MoveMessage(ctx context.Context, q QueueRef, id int64, target string) error {
	// With rejectDuplicates a message whose duplicate id the target knows would be lost.
	const rejectDuplicates = false
	return w.actOn(ctx, q, "moveMessage(long,String,boolean)", id, target, rejectDuplicates)
}

// CopyMessage puts a copy of a message in the named queue. It needs SinceCopy.
func (w *Writer) CopyMessage(ctx context.Context, q QueueRef, id int64, target string) error {
	return w.actOn(ctx, q, "copyMessage(long,String)", id, target)
}

// ExpireMessage sends a message to its expiry address.
func (w *Writer) ExpireMessage(ctx context.Context, q QueueRef, id int64) error {
	return w.actOn(ctx, q, "expireMessage(long)", id)
}

// DeadLetterMessage sends a message to its queue's dead-letter address.
func (w *Writer) DeadLetterMessage(ctx context.Context, q QueueRef, id int64) error {
	return w.actOn(ctx, q, "sendMessageToDeadLetterAddress(long)", id)
}

// DeleteMessage removes a message, and keeps no copy.
func (w *Writer) DeleteMessage(ctx context.Context, q QueueRef, id int64) error {
	return w.actOn(ctx, q, "removeMessage(long)", id)
}

// ChangePriority gives a waiting message that is in memory another priority.
func (w *Writer) ChangePriority(ctx context.Context, q QueueRef, id int64, priority int) error {
	var reached bool
	err := w.afterReadAhead(ctx, q, "changeMessagePriority(long,int)", &reached, long(id), priority)
	if err == nil && !reached {
		return ErrNotReached
	}
	return err
}

// RequeueMessage moves a message to the tail of its own queue.
func (w *Writer) RequeueMessage(ctx context.Context, q QueueRef, id int64) error {
	return w.MoveMessage(ctx, q, id, q.itself())
}

// DeliverMessage makes a scheduled message due now. The broker accepts an unknown
// id in silence, so this reads the list back.
func (w *Writer) DeliverMessage(ctx context.Context, q QueueRef, message int64) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	var before, after []flatRow
	queue := id.queue(q)
	listBefore := queue.operation("listScheduledMessagesAsJSON()", &jsonText{&before}).mayFail()
	listAfter := queue.operation("listScheduledMessagesAsJSON()", &jsonText{&after}).mayFail()
	isIt := func(row flatRow) bool { return int64(row.MessageID) == message }
	switch err := w.lockedWrite(ctx, listBefore, queue.operation("deliverScheduledMessage(long)", nil, long(message)), listAfter); {
	case err != nil:
		return err
	case listAfter.err != nil:
		return unanswered(true, listAfter.err)
	case listBefore.err != nil:
		return unanswered(true, listBefore.err)
	case !slices.ContainsFunc(before, isIt):
		return ErrNotReached
	case slices.ContainsFunc(after, isIt):
		return fmt.Errorf("%w: %w", ErrFailed, report.Errorf(report.BrokerRefused,
			"The broker reported success, but message %d is still scheduled. A consumer may have failed at it again at once; otherwise look in the broker's log.", message))
	}
	return nil
}

func (w *Writer) actOn(ctx context.Context, q QueueRef, signature string, message int64, args ...any) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	var reached bool
	if err := w.lockedWrite(ctx, id.queue(q).operation(signature, &reached, append([]any{long(message)}, args...)...)); err != nil {
		return err
	}
	if !reached {
		return ErrNotReached
	}
	return nil
}

// RetryMessage sends a message back to its origin. The broker answers true
// also when it found the message and left it, which its counter gives away.
func (w *Writer) RetryMessage(ctx context.Context, q QueueRef, message int64) error {
	var reached bool
	switch change, err := w.measured(ctx, q, "retryMessage(long)", &reached, long(message)); {
	case err != nil:
		return err
	case !reached:
		return ErrNotReached
	case change != nil && change.before.Acknowledged == change.after.Acknowledged:
		return report.Errorf(report.NotRetryable,
			"The broker left message %d where it is: it does not find the origin that the message names. Use messageMove to choose a queue.", message)
	}
	return nil
}

// long passes a 64-bit argument as text, which no JSON parser rounds.
func long(n int64) string { return strconv.FormatInt(n, 10) }
