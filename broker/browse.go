package broker

import (
	"context"
	"fmt"
	"math"
	"slices"

	"fletch/report"
	"fletch/selector"
)

// The only form of browse that filters the whole queue. The others look at its
// first 200 messages, matching or not.
const browseSignature = "browse(int,int,String)"

// Browse reads one page of the waiting messages that match, in the order of
// delivery, and changes nothing. Pages start at 1. Each call starts again at the
// head of the queue, and holds the management lock until its page is full.
func (r *Reader) Browse(ctx context.Context, q QueueRef, match selector.Selector, page, size int) ([]Message, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var rows []browsedRow
	calls := []*call{id.queue(q).operation(browseSignature, &rows, page, size, filterOf(match))}
	// The settings are needed only for a page that may be cut. They go with the browse if the last one was.
	ask, settings := id.settings(q.Address)
	along := !r.c.lastPageWhole.Load()
	if along {
		calls = append(calls, ask.mayFail())
	}
	if err := r.lockedRead(ctx, calls...); err != nil {
		return nil, err
	}
	mayBeCut := slices.ContainsFunc(rows, func(row browsedRow) bool { return row.mayBeCut() })
	r.c.lastPageWhole.Store(!mayBeCut)
	if mayBeCut && !along {
		ask.err = r.c.readAlone(context.WithValue(ctx, brokerCalls, nil), ask) // the limit is then not known
	}
	limit := settings().cutAt
	messages := make([]Message, len(rows))
	for i := range rows {
		messages[i] = rows[i].message(limit)
	}
	return messages, nil
}

// AtLeast reports whether n or more waiting messages match. It is right on
// every version, and stops scanning at the nth.
func (r *Reader) AtLeast(ctx context.Context, q QueueRef, match selector.Selector, n int64) (bool, error) {
	id, err := r.c.identify(ctx)
	if err != nil || n > math.MaxInt32 {
		return false, err
	}
	var rows []struct{}
	if err := r.lockedRead(ctx, id.queue(q).operation(browseSignature, &rows, n, 1, filterOf(match))); err != nil {
		return false, err
	}
	return len(rows) > 0, nil
}

// List reads every message that is Scheduled, soonest first, or InFlight. The
// broker gives them only whole, so their number is checked first.
func (r *Reader) List(ctx context.Context, q Queue, stage Stage) ([]Message, error) {
	count, list, what := q.Scheduled, r.scheduled, "scheduled messages"
	if stage == InFlight {
		count, list, what = q.InFlight, r.inFlight, "messages in flight"
	}
	if err := r.checkListSize(count, what); err != nil || count == 0 {
		return nil, err
	}
	return list(ctx, q.QueueRef)
}

func (r *Reader) checkListSize(count int64, what string) error {
	if limit := r.c.limits.ListedMessages; count > int64(limit) {
		return report.Exceeded("listedMessages", limit, fmt.Sprintf("The queue has %d %s, which the broker lists only whole", count, what))
	}
	return nil
}

// scheduled reads every scheduled message. The broker has no way to ask for fewer.
func (r *Reader) scheduled(ctx context.Context, q QueueRef) ([]Message, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var rows []flatRow
	ask, settings := id.settings(q.Address)
	if err := r.lockedRead(ctx, id.queue(q).operation("listScheduledMessagesAsJSON()", &jsonText{&rows}), ask.mayFail()); err != nil {
		return nil, err
	}
	return flatMessages(rows, Scheduled, settings().cutAt), nil
}

// inFlight reads every message that is with a consumer.
func (r *Reader) inFlight(ctx context.Context, q QueueRef) ([]Message, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	// The consumer's name beside each list is left unread: it holds that consumer's selector.
	var consumers []struct{ Elements []flatRow }
	ask, settings := id.settings(q.Address)
	if err := r.c.read(ctx, id.queue(q).operation("listDeliveringMessagesAsJSON()", &jsonText{&consumers}), ask.mayFail()); err != nil {
		return nil, err
	}
	var messages []Message
	for _, consumer := range consumers {
		messages = append(messages, flatMessages(consumer.Elements, InFlight, settings().cutAt)...)
	}
	return messages, nil
}

func flatMessages(rows []flatRow, stage Stage, limit cutLimit) []Message {
	messages := make([]Message, len(rows))
	for i := range rows {
		messages[i] = rows[i].message(stage, limit)
	}
	return messages
}
