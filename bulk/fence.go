package bulk

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Fence tells the messages that were in the source when a paced action started from those that came later.
//
// The broker's ids only grow, so LastID tells the two apart in a browse, whatever a sender has set.
// No selector reaches an id, though, so each batch is kept behind the fence by one of the methods below.
type Fence struct {
	// The source's counters when it was set, as they would have been with nothing done by the action.
	At    time.Time `json:"at"`
	Depth int64     `json:"depth"`
	Added int64     `json:"added"`
	Gone  int64     `json:"gone"`
	// LastID is the highest id of those messages. To find it in a deep queue would hold
	// the lock for seconds, so there it is nil until the batches near the end.
	LastID *int64 `json:"lastId,omitempty"`
	// Alike is set if they have one priority, and all lie within these bounds.
	Alike *Bounds `json:"alike,omitempty"`
	// Ends has the last matches of each priority, unless the queue was paging.
	Ends map[int]End `json:"ends,omitempty"`
	// Miscounted is set once the action's count may include messages that it will not find.
	Miscounted bool `json:"miscounted,omitempty"`
}

// method is how a batch is kept behind the fence.
type method int

const (
	// byPosition is for a deep queue, where arrivals wait in page files behind all else.
	byPosition method = iota
	// byCount is for messages of one priority, which arrivals can only queue up behind.
	byCount
	// byID reads every message of the batch first.
	byID
)

// movement is what others have done to the source since the fence was set.
type movement struct {
	source broker.QueueConfig
	// watched is where messages that fail again arrive: the source, or the queue that it stands for if it is a bin's.
	watched broker.Queue
	// paused is read only where there are consumers.
	paging, paused bool
	// targets is read only for an action that steers by them.
	targets        map[broker.QueueRef]broker.Queue
	arrived, taken int64
	// reset is set if the counters no longer tell, as after a restart of the broker.
	reset bool
}

// NewFence sets a fence behind the messages in a queue, which was read before they were counted.
// The action has done so many before.
func NewFence(ctx context.Context, reader *broker.Reader, source broker.Queue, address broker.Address, match selector.Selector, done int64) (*Fence, error) {
	f := fenceAt(source, done)
	if address.IsDeep(source.Waiting()) {
		return f, nil
	}
	return f, f.mark(ctx, reader, source, address.Paging, match)
}

func fenceAt(source broker.Queue, done int64) *Fence {
	return &Fence{At: time.Now(), Depth: source.Depth + done, Added: source.Added, Gone: source.Gone() - done}
}

// since compares a reading of the source with the fence.
func (f *Fence) since(reading broker.Reading, done int64) movement {
	source := *reading.Queues[0]
	if f == nil { // picks and bins need none
		return movement{source: source, paging: reading.Paging}
	}
	return movement{
		source: source, paging: reading.Paging,
		arrived: max(0, source.Added-f.Added, f.grownBy(source.Counters)),
		taken:   max(0, source.Gone()-f.Gone-done),
		reset:   reading.RestartedSince(f.At) || source.Added < f.Added || source.Gone() < f.Gone,
	}
}

// grownBy is how many more messages the source has held than at the fence.
func (f *Fence) grownBy(source broker.Counters) int64 { return source.Held() - f.Depth - f.Gone }

func (m movement) mayHaveArrivals() bool { return m.arrived > 0 || m.reset }

// mayHavePushedOut reports whether arrivals may have replaced messages, which the broker does not count as taken.
func (m movement) mayHavePushedOut() bool { return m.source.Replaces() && m.arrived > 0 }

func (m movement) delivering() bool { return m.source.Consumers > 0 && !m.paused }

// contested reports whether a message can go at any moment, to a consumer or to make room for another.
func (m movement) contested() bool { return m.delivering() || m.source.Replaces() }

// countHolds reports whether the next so many matches are still the confirmed ones, in a queue that
// keeps its order. What others take may have been among them, and so may those of another origin.
func (f *Fence) countHolds(m movement, plan *Plan) bool {
	othersTook := m.taken > 0 || m.mayHavePushedOut() || m.source.Consumers > 0 && m.source.InFlight > 0
	beganToPage := m.paging && !plan.Paging
	mayOverrun := f.Miscounted || m.source.Scheduled > 0 || beganToPage || plan.splits() && (plan.Rescans || f.LastID != nil)
	return !m.reset && !othersTook && (m.arrived == 0 || !mayOverrun)
}

// older is how many waiting messages are certainly from before the fence.
func (f *Fence) older(m movement, done int64) int64 {
	return f.Depth - done - m.taken - m.source.InFlight - m.source.Scheduled
}

// choose picks the method for a batch of at most size. If that is byID and LastID is nil, it is time to find that.
func (f *Fence) choose(m movement, plan *Plan, done, size int64) method {
	switch {
	case !f.countHolds(m, plan):
		return byID
	case f.LastID == nil && m.paging && f.older(m, done)-size > broker.DeepPaging:
		return byPosition
	case f.Alike != nil && !m.contested():
		return byCount
	}
	return byID
}

// mark finds LastID in a queue that holds no later arrival, and whether its matches are Alike.
func (f *Fence) mark(ctx context.Context, reader *broker.Reader, source broker.Queue, paging bool, match selector.Selector) error {
	among := match
	if paging {
		among = selector.Selector{} // to count the matches there is slow
	}
	last, err := reader.Tail(ctx, source, among, paging)
	if err != nil {
		return err
	}
	f.LastID = new(highestID(last))
	f.noteEnds(last, paging)
	if len(last) == 0 {
		return nil
	}
	if bounds := boundsOf(last).openToEarlier(f.At, *f.LastID); bounds.LowPriority == bounds.HighPriority {
		others, err := reader.AtLeast(ctx, source.QueueRef, selector.And(match, selector.Fails(bounds.selector())), 1)
		if err != nil {
			return err
		}
		if !others {
			f.Alike = &bounds
			return nil
		}
	}
	// The last of a priority's messages is its newest, so each round settles at least one priority.
	unseen := among
	for len(last) > 0 {
		for _, priority := range prioritiesOf(last) {
			unseen = selector.And(unseen, selector.Fails(broker.WithPriority(priority)))
		}
		if last, err = reader.Tail(ctx, source, unseen, paging); err != nil {
			return err
		}
		f.LastID = new(max(*f.LastID, highestID(last)))
		f.noteEnds(last, paging)
	}
	return nil
}

// markByPosition finds LastID in a deep queue, whose page files are in the order of arrival.
func (f *Fence) markByPosition(ctx context.Context, reader *broker.Reader, m movement, done int64) error {
	older := f.older(m, done)
	switch {
	case m.reset:
		return cannotTell("the broker has restarted, and the queue's depth has changed")
	case m.mayHavePushedOut():
		return cannotTell("new ones may have pushed some of them out")
	case older <= 0:
		f.LastID = new(int64(0))
		return nil
	case !m.paging || older <= broker.DeepPaging/2:
		return cannotTell("others have taken most of them, and new ones may have overtaken the rest")
	}
	// For a moment a browse still shows what the last batch took, which shifts every position. The first outlasts that.
	for range 2 {
		last, err := reader.Browse(ctx, m.source.QueueRef, selector.Selector{}, int(older), 1)
		if err != nil {
			return err
		}
		if len(last) == 0 {
			return report.Errorf(report.Conflict, "Others are taking messages from the queue too fast to find where the confirmed ones end. Resume it.")
		}
		f.LastID = new(last[0].ID)
		if m.delivering() {
			break // they shift them the other way
		}
	}
	return nil
}

func cannotTell(why string) error {
	return report.Errorf(report.Conflict,
		"fletch can no longer tell the messages that were confirmed from later arrivals: %s. Cancel this action, and start another for what is in the queue now.", why)
}

// IsAfter reports whether a message is known to have arrived since the fence was set.
func (f *Fence) IsAfter(m broker.Message) bool {
	return f != nil && f.LastID != nil && m.ID > *f.LastID
}

// KnowsLastID reports whether the plan can tell old messages from new by their ids.
func (p *Progress) KnowsLastID() bool {
	return p.RetryMark > 0 || p.Fence != nil && p.Fence.LastID != nil
}

// Inherit fits a new fence to an action that a release without fences has paused. Its retry keeps
// its RetryMark. Any other has only its count, which holds while arrivals stay behind what nobody else has taken.
func (f *Fence) Inherit(earlier *Plan, source broker.Queue, done int64) error {
	f.Miscounted = true
	if earlier.RetryMark > 0 {
		return nil
	}
	arrived := source.Added - earlier.Added // below 0 after a restart of the broker
	surplus := source.Waiting() + done - earlier.Most - max(0, arrived)
	nobodyTook := surplus+earlier.Doubtful >= 0
	keepsOrder := f.Alike != nil || f.LastID == nil
	switch {
	case arrived == 0, arrived < 0 && nobodyTook && surplus <= 0:
		return nil
	case keepsOrder && (nobodyTook || arrived > 0 && earlier.Filter == ""):
		return nil
	}
	return cannotTell("an earlier release began this, and messages have arrived since")
}

func highestID(messages []broker.Message) (highest int64) {
	for _, m := range messages {
		highest = max(highest, m.ID)
	}
	return highest
}
