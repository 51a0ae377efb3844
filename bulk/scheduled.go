package bulk

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// A counted move, a retry and a change of priority take every scheduled match off the broker's schedule,
// and drop those that they then do not act on. So their selectors leave the scheduled ones out by user id.

// Scheduled is the messages that a call must not match.
type Scheduled struct {
	// Count is how many are scheduled.
	Count int64
	// Nameless is set if some of them, or of those that are failing, are not named, since they have no user id or are too many to list.
	Nameless bool
	// onlyInFlight is set if none of those is scheduled yet.
	onlyInFlight bool
	// userIDs names them, and failing names those in flight, which a failure could schedule at any moment.
	userIDs, failing []string
	// messages is their list, unless that is too long.
	messages []broker.Message
}

// ListScheduled reads those of a queue whose counters have just been read.
func ListScheduled(ctx context.Context, reader *broker.Reader, source broker.Queue, redelivers bool) (s Scheduled, err error) {
	inFlight := []broker.Message{}
	// Those in flight come first, so that none passes unseen from the one list to the other.
	if redelivers && source.Consumers > 0 && source.InFlight > 0 {
		if inFlight, s.failing, err = listWithUserIDs(ctx, reader, source, broker.InFlight); err != nil {
			return s, err
		}
		if source, err = reader.Queue(ctx, source.Name, &source.QueueRef); err != nil {
			return s, err
		}
	}
	s.Count = source.Scheduled
	s.messages, s.userIDs, err = listWithUserIDs(ctx, reader, source, broker.Scheduled)
	s.Nameless = !namesAll(s.userIDs, s.messages)
	if !s.Nameless && !namesAll(s.failing, inFlight) {
		s.Nameless, s.onlyInFlight = true, true
	}
	return s, err
}

func namesAll(ids []string, listed []broker.Message) bool {
	return listed != nil && len(ids) == len(listed)
}

// listWithUserIDs also returns the user ids by which a selector finds them. A list that is too long is nil.
func listWithUserIDs(ctx context.Context, reader *broker.Reader, source broker.Queue, stage broker.Stage) (_ []broker.Message, ids []string, _ error) {
	messages, err := reader.List(ctx, source, stage)
	if report.Is(err, report.LimitExceeded) {
		return nil, nil, nil
	}
	if err != nil || len(messages) == 0 {
		return []broker.Message{}, nil, err
	}
	named := slices.DeleteFunc(slices.Clone(messages), func(m broker.Message) bool { return m.UserID == "" })
	if _, selectable, err := reader.ByUserIDs(ctx, named); !selectable {
		return messages, nil, err
	}
	for _, m := range named {
		ids = append(ids, m.UserID)
	}
	return messages, ids, nil
}

func (s Scheduled) has(id int64) bool {
	return slices.ContainsFunc(s.messages, func(m broker.Message) bool { return m.ID == id })
}

// others selects the messages that are not named.
func (s Scheduled) others() selector.Selector {
	return withoutUserIDs(slices.Concat(s.userIDs, s.failing))
}

func withoutUserIDs(ids []string) selector.Selector {
	if len(ids) == 0 {
		return selector.Selector{}
	}
	return selector.Fails(selector.In(broker.UserIDHeader, ids...))
}

// Check refuses a call that could drop a Nameless one. A batch of waiting messages that
// have just been read cannot, if they are in memory and nobody else takes any: it stops before it gets there.
func (s Scheduled) Check(paced, paging, delivering bool) error {
	if !s.Nameless || paced && !paging && !delivering {
		return nil
	}
	const mayFail = "Messages are in flight, and a failure would put them into a redelivery delay"
	danger, remedy := "The queue holds "+report.Plural(s.Count, "scheduled message"), "Wait until they are due, or use bulkDeliverNow first."
	switch holdHelps := paced && !paging; {
	case s.onlyInFlight && holdHelps:
		danger, remedy = mayFail, "Give `holdDeliveries: true`."
	case s.onlyInFlight:
		danger, remedy = mayFail, "Use queuePause, and wait until none is in flight or use consumerClose."
	case holdHelps:
		remedy = "Give `holdDeliveries: true`, or use bulkDeliverNow first."
	}
	return report.Errorf(report.WouldLoseMessages,
		"%s. This could make the broker drop those until its next restart, and no selector can leave them out: some have no user id, or they are more than limits.listedMessages. %s",
		danger, remedy)
}

// ScheduledStay tells of the scheduled messages that an action leaves out.
func ScheduledStay(n int64) report.Notice {
	return report.Warnf("SCHEDULED_LEFT_OUT",
		"It leaves %s in the queue. A redelivery delay counts as a schedule. Run it again once they are due, or use bulkDeliverNow first.",
		report.Plural(n, "scheduled message"))
}

// listScheduled renews what a batch leaves out.
func (r *pacedRun) listScheduled(ctx context.Context, reader *broker.Reader, source broker.Queue) (err error) {
	if r.scheduled, err = ListScheduled(ctx, reader, source, r.action.Plan.Redelivers); err != nil {
		return broker.NotSent(err)
	}
	if r.action.Plan.Picks != nil {
		return nil // those can go by their ids
	}
	return r.scheduled.Check(true, r.movement.paging, r.movement.delivering())
}

// relistScheduled is the last look before a batch, within its turn.
func (r *pacedRun) relistScheduled(ctx context.Context, turn *broker.Turn, clearance Clearance) error {
	if err := r.listScheduled(ctx, turn.Reader, clearance.Source); err != nil || r.action.Plan.Picks != nil {
		return err
	}
	switch {
	case len(clearance.only) > 0 || len(clearance.ByRetry) > 0:
		return r.scheduled.Check(false, false, false) // its count may not be met
	case r.scheduled.Nameless && r.method != byID:
		return errOvertaken
	}
	return nil
}

// unscheduled narrows a match to the messages that a batch may meet. One that was scheduled when the
// run began was not counted among the matches, and so stays out once it is due. So does one that a transfer cannot carry.
func (r *pacedRun) unscheduled(match selector.Selector) selector.Selector {
	ids := slices.Concat(r.scheduledAtStart.userIDs, r.scheduled.userIDs, r.scheduled.failing, r.action.Plan.Relayed.LeftOut)
	return selector.And(match, withoutUserIDs(slices.Compact(slices.Sorted(slices.Values(ids)))))
}

// sendScheduled acts on the scheduled matches, once the batches have dealt with the rest. With no count that is safe.
func (r *pacedRun) sendScheduled(ctx context.Context) error {
	ids := r.scheduledAtStart.userIDs
	if !r.action.Plan.ScheduledLast || len(ids) == 0 {
		return errFinished
	}
	r.method = byID // it names its messages
	for _, target := range r.action.Plan.Targets {
		move := batchMove{match: r.filter, only: selector.In(broker.UserIDHeader, ids...), target: target, count: int64(len(ids)), scheduled: true}
		b := &batch{began: time.Now(), moves: []batchMove{move}}
		if err := r.send(ctx, b); err != nil {
			return r.afterFailure(ctx, b, err)
		}
	}
	return errFinished
}
