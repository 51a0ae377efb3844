package bulk

import (
	"slices"
	"time"

	"fletch/broker"
	"fletch/selector"
)

// Bounds is what a selector can say of some messages that few later ones will share. It
// keeps out what arrives between the look at a queue and the move.
type Bounds struct {
	LowPriority  int `json:"lowPriority"`
	HighPriority int `json:"highPriority"`
	// SentFrom and SentTo are in milliseconds. A message with no timestamp has 0.
	SentFrom int64 `json:"sentFrom"`
	SentTo   int64 `json:"sentTo"`
	// OriginalID is the highest id that any had before it was last moved. One that fails again has a higher one.
	OriginalID int64 `json:"originalId"`
}

// boundsOf takes one or more messages.
func boundsOf(messages []broker.Message) Bounds {
	priorities := prioritiesOf(messages)
	b := Bounds{LowPriority: priorities[0], HighPriority: priorities[len(priorities)-1], SentFrom: messages[0].SentMillis()}
	for _, m := range messages {
		b.SentFrom, b.SentTo = min(b.SentFrom, m.SentMillis()), max(b.SentTo, m.SentMillis())
		b.OriginalID = max(b.OriginalID, m.HighestOriginalID())
	}
	return b
}

// prioritiesOf is in ascending order.
func prioritiesOf(messages []broker.Message) []int {
	var priorities []int
	for _, m := range messages {
		if !slices.Contains(priorities, m.Priority) {
			priorities = append(priorities, m.Priority)
		}
	}
	slices.Sort(priorities)
	return priorities
}

// openToEarlier widens the bounds of a queue's last messages to those that the ones before them are likely to have.
func (b Bounds) openToEarlier(now time.Time, lastID int64) Bounds {
	b.SentFrom, b.SentTo = min(b.SentFrom, 1), max(b.SentTo, now.UnixMilli())
	b.OriginalID = max(b.OriginalID, lastID)
	return b
}

func (b Bounds) selector() selector.Selector {
	sent := selector.Between(broker.TimestampHeader, b.SentFrom, b.SentTo)
	if b.SentFrom == 0 {
		sent = selector.Below(broker.TimestampHeader, b.SentTo+1) // also one from before 1970
	}
	return selector.And(
		selector.Between(broker.PriorityHeader, int64(b.LowPriority), int64(b.HighPriority)),
		sent,
		selector.Fails(selector.Above(broker.OriginalIDProperty, b.OriginalID)))
}
