package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

// A message gets its id when it is sent, and arrives when its transaction commits, so an arrival can have an id
// from before the fence. In memory it still lies behind the confirmed ones, so what lies before one of those is confirmed too.

// End is the last matches of one priority at the start, in their order, and the range of their timestamps.
type End struct {
	IDs      []int64 `json:"ids"`
	SentFrom int64   `json:"sentFrom"`
	SentTo   int64   `json:"sentTo"`
}

// noteEnds takes the last page of a browse. In page files a message lies where it was sent, so there the order says nothing.
func (f *Fence) noteEnds(last []broker.Message, paging bool) {
	if paging {
		return
	}
	if f.Ends == nil {
		f.Ends = map[int]End{}
	}
	for _, m := range last {
		end, known := f.Ends[m.Priority]
		if !known {
			end.SentFrom = m.SentMillis()
		}
		f.Ends[m.Priority] = End{append(end.IDs, m.ID), min(end.SentFrom, m.SentMillis()), max(end.SentTo, m.SentMillis())}
	}
}

// surelyConfirmed is how many of the next matches the counters alone vouch for.
func (r *pacedRun) surelyConfirmed() int64 {
	fence, m := r.action.Plan.Fence, r.movement
	if fence.Alike == nil || fence.Miscounted || m.reset || m.mayHavePushedOut() || m.source.Scheduled > 0 {
		return 0
	}
	return max(0, r.remaining()-m.taken-m.source.InFlight)
}

func (r *pacedRun) mayMeetLateCommit(size int64) bool {
	return r.action.Plan.Fence.Ends != nil && r.movement.mayHaveArrivals() && size > r.surelyConfirmed()
}

// beforeEnd cuts a list to the messages of its first priority that lie before a confirmed one.
func (r *pacedRun) beforeEnd(ctx context.Context, rows []broker.Message) ([]broker.Message, error) {
	if len(rows) == 0 || r.action.Plan.Fence.Ends == nil || !r.movement.mayHaveArrivals() {
		return rows, nil
	}
	rows = takeWhile(rows, func(m broker.Message) bool { return m.Priority == rows[0].Priority })
	sure, err := r.beforeOneOfEnd(ctx, rows)
	if err != nil || sure == len(rows) {
		return rows, broker.NotSent(err)
	}
	if plain, err := r.arrivalsArePlain(ctx); plain || err != nil {
		return rows, broker.NotSent(err)
	}
	return rows[:sure], nil
}

// beforeOneOfEnd is how many of these messages the counters or the End of their priority vouch for.
func (r *pacedRun) beforeOneOfEnd(ctx context.Context, rows []broker.Message) (int, error) {
	end, hadAny := r.action.Plan.Fence.Ends[rows[0].Priority]
	if !hadAny {
		return 0, nil
	}
	sure := int(min(r.surelyConfirmed(), int64(len(rows))))
	behind := end.IDs
	for i, m := range rows {
		if at := slices.Index(end.IDs, m.ID); at >= 0 {
			sure, behind = max(sure, i+1), end.IDs[at+1:]
		}
	}
	if sure == len(rows) || len(behind) == 0 {
		return sure, nil
	}
	likeEnd := selector.And(r.filter, broker.WithPriority(rows[0].Priority), selector.Between(broker.TimestampHeader, end.SentFrom, end.SentTo))
	size := len(rows) + longestWindow
	candidates, err := r.conn.Reader.Browse(ctx, r.action.Source, likeEnd, 1, size)
	// With so many that share those timestamps, the end is further on.
	if len(candidates) == size || slices.ContainsFunc(candidates, func(m broker.Message) bool { return slices.Contains(behind, m.ID) }) {
		return len(rows), nil
	}
	return sure, err
}

// arrivalsArePlain reports whether every arrival can be seen in a short queue, with an id from after the fence.
func (r *pacedRun) arrivalsArePlain(ctx context.Context) (bool, error) {
	if r.movement.reset || r.movement.source.Waiting() > longestWindow {
		return false, nil
	}
	all, err := r.conn.Reader.Browse(ctx, r.action.Source, selector.Selector{}, 1, longestWindow)
	later := slices.DeleteFunc(all, func(m broker.Message) bool { return !r.action.Plan.Fence.IsAfter(m) })
	arrived, source := r.movement.arrived, r.movement.source
	if source.Consumers == 0 && !source.Replaces() {
		arrived = r.action.Plan.Fence.grownBy(source.Counters) // before 2.53 a change of priority counts as added
	}
	return int64(len(later)) >= arrived, err
}
