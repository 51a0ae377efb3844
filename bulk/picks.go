package bulk

import (
	"slices"
	"strconv"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Picks is the plan for exactly the messages that a person has picked.
type Picks struct {
	// Left is those that it has yet to act on, oldest first.
	Left []Pick `json:"left"`
	// ByMoves is set where the broker's own call for the kind would harm a paging queue.
	ByMoves bool `json:"byMoves,omitempty"`
	// BySelector is set where a call by id is slow or does not reach, and one by selector is safe.
	BySelector bool `json:"bySelector,omitempty"`
	// OutOfReach is the cause to give if a call by id does not find its message.
	OutOfReach *report.Error `json:"outOfReach,omitempty"`
}

// Pick is one picked message, with what a selector can know it by.
type Pick struct {
	ID int64 `json:"id"`
	// Sent is its timestamp in milliseconds, or 0.
	Sent      int64  `json:"sent,omitempty"`
	UserID    string `json:"userId,omitempty"`
	Priority  int    `json:"priority,omitempty"`
	Scheduled bool   `json:"scheduled,omitempty"`
	// Origin is the queue that it came from.
	Origin string `json:"origin,omitempty"`
	// From is what a bin would remember of that.
	From broker.Provenance `json:"from,omitzero"`
}

// PickOf is the pick of a message that has been found.
func PickOf(m broker.Message) Pick {
	return Pick{
		ID: m.ID, Sent: m.SentMillis(), UserID: m.UserID, Priority: m.Priority, Scheduled: m.Stage == broker.Scheduled,
		Origin: broker.OriginQueue(m), From: m.Provenance(),
	}
}

// looks is the same for the messages that Like cannot tell apart.
func (p Pick) looks() Pick {
	if p.UserID != "" {
		return Pick{UserID: p.UserID}
	}
	return Pick{Sent: p.Sent}
}

// Like selects the picks, and any other message that looks like one. Without byUserID it goes by time alone.
func Like(picks []Pick, byUserID bool) selector.Selector {
	var ids []string
	var times []int64
	for _, pick := range picks {
		if byUserID && pick.UserID != "" {
			ids = append(ids, pick.UserID)
		} else {
			times = append(times, pick.Sent)
		}
	}
	switch {
	case len(times) == 0:
		return selector.In(broker.UserIDHeader, ids...)
	case !byUserID:
		return broker.SentAtAny(times)
	}
	return selector.Or(selector.In(broker.UserIDHeader, ids...), selector.And(broker.SentAtAny(times), selector.IsNull(broker.UserIDHeader)))
}

// Miss is the picked messages that were left for one cause.
type Miss struct {
	IDs   []int64       `json:"ids"`
	Cause *report.Error `json:"cause"`
}

// Miss notes that the action leaves a picked message, and why.
func (a *Action) Miss(id int64, cause *report.Error) {
	a.Skipped++
	a.Misses = slices.Clone(a.Misses) // a copy of the action shares them
	at := slices.IndexFunc(a.Misses, func(m Miss) bool { return *m.Cause == *cause })
	if at < 0 {
		a.Misses = append(a.Misses, Miss{IDs: []int64{id}, Cause: cause})
		return
	}
	a.Misses[at].IDs = append(slices.Clip(a.Misses[at].IDs), id)
}

// MissedPick is one picked message that was left.
type MissedPick struct {
	MessageID string
	Error     *report.Error
}

// Missed lists them all.
func (a *Action) Missed() []MissedPick {
	var missed []MissedPick
	for _, miss := range a.Misses {
		for _, id := range miss.IDs {
			missed = append(missed, MissedPick{strconv.FormatInt(id, 10), miss.Cause})
		}
	}
	return missed
}

// SomeMissed points to the picked messages that are left.
func SomeMissed(n int) report.Notice {
	return report.Warnf("SKIPPED", "It leaves %d of the picked messages. `missed` has each, with the cause.", n)
}

// settle takes the picks that a batch has dealt with off the list. Each has the cause for which it was missed, or nil.
func (a *Action) settle(outcomes map[int64]*report.Error, slipped int64) {
	if slipped > 0 {
		a.Skipped += slipped
		a.Notify(report.Warnf("FEWER_THAN_MATCHED",
			"Some of the picked messages left the queue in the instant before they were taken together, as one does that expires. `skipped` counts them, but the broker does not say which they were."))
	}
	a.Plan.Picks.Left = slices.DeleteFunc(a.Plan.Picks.Left, func(pick Pick) bool {
		cause, settled := outcomes[pick.ID]
		if cause != nil {
			a.Miss(pick.ID, cause)
		}
		return settled
	})
}
