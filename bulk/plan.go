package bulk

import (
	"slices"
	"time"

	"fletch/broker"
	"fletch/receipt"
)

// Plan is what it takes to run an action. It is never shown.
type Plan struct {
	// Filter is the selector as the broker runs it, and "" for every message.
	Filter string `json:"filter"`
	// Asked is Filter before masking narrowed it, and Withholds the masked messages that it last left out.
	Asked     string `json:"asked,omitempty"`
	Withholds string `json:"withholds,omitempty"`
	// Picks is set, in place of a Filter, for an action on picked messages.
	Picks *Picks `json:"picks,omitempty"`
	// Targets is where the messages go: for a retry their origins.
	Targets []broker.QueueRef `json:"targets,omitempty"`
	// ByOrigin is set when each message goes to the target that it records as its origin.
	ByOrigin bool `json:"byOrigin,omitempty"`
	// Fills is set if each message goes to the one of its bin's Parts that stands for its origin. Those are then the Targets.
	Fills bool   `json:"fills,omitempty"`
	Parts []Part `json:"parts,omitempty"`
	// NodeID is that of the broker on which it makes a bin.
	NodeID string `json:"nodeId,omitempty"`
	// Empties is set if it takes from its bin's Parts, and Legs then has those that are left to do.
	Empties bool  `json:"empties,omitempty"`
	Legs    []Leg `json:"legs,omitempty"`
	// Reached names the targets of the legs before those.
	Reached []string `json:"reached,omitempty"`
	// Relay is set if messages go on from the bin over AMQP.
	Relay *Destination `json:"relay,omitempty"`
	// Shares is how many of a retry's matches each target gets, where the broker can say.
	Shares map[string]int64 `json:"shares,omitempty"`
	// Sampled is set while a retry's Targets are only the origins that have been seen at the head of the queue.
	Sampled bool `json:"sampled,omitempty"`
	// ExpectAtMost is the guard that it was started with.
	ExpectAtMost *int64 `json:"expectAtMost,omitempty"`
	// Requeue, if set, selects the matches once their priority has been changed.
	Requeue string `json:"requeue,omitempty"`
	// Paging is whether the source was.
	Paging bool `json:"paging,omitempty"`
	// Expected is the queues that a call in one go can reach, for its receipt.
	Expected []receipt.Queue `json:"expected,omitempty"`
	// Routed is set if the broker chooses among those by each message, so that a later arrival may go elsewhere.
	Routed bool `json:"routed,omitempty"`
	// Bounded is set when a target can turn messages away.
	Bounded bool `json:"bounded,omitempty"`
	// Unretryable counts the matches of a retry that have no queue to go back to.
	Unretryable int64 `json:"unretryable,omitempty"`
	// Rescans is set when there are messages to pass over, which each batch reads again.
	Rescans bool `json:"rescans,omitempty"`
	// Scan is how long it took to count the matches of such a plan, if they are all to be taken at full speed.
	Scan time.Duration `json:"scan,omitempty"`
	// LoadsWhatItPasses is set when the broker keeps in its heap each paged message that a batch passes over.
	LoadsWhatItPasses bool `json:"loadsWhatItPasses,omitempty"`
	// LeavesScheduled is set if its calls must not match a scheduled message, and Redelivers if a failed delivery becomes one.
	LeavesScheduled bool `json:"leavesScheduled,omitempty"`
	Redelivers      bool `json:"redelivers,omitempty"`
	// RereadsPages is set when the broker can duplicate messages that a batch takes from page files.
	RereadsPages bool `json:"rereadsPages,omitempty"`
	// WouldRereadPages is set when the same holds for its call in one go, should the queue page.
	WouldRereadPages bool `json:"wouldRereadPages,omitempty"`

	Progress
}

// TargetNames lists the names of the Targets.
func (p *Plan) TargetNames() []string {
	names := make([]string, len(p.Targets))
	for i, target := range p.Targets {
		names[i] = target.Name
	}
	return names
}

// Touched lists the queues of its own broker, beside its source, that it has changed or is about to.
func (p *Plan) Touched() []string { return slices.Concat(p.TargetNames(), p.Reached) }

// Progress is the part of a plan that a paced action keeps when it is resumed.
type Progress struct {
	// Incarnation is that of the source, and Most bounds what matched in it, at the start.
	Incarnation int64 `json:"incarnation"`
	Most        int64 `json:"most"`
	// Added is the source's counter at the start.
	Added int64 `json:"added,omitempty"`
	// Ceiling is the most that it may act on. It is nil until the matches have been counted exactly.
	Ceiling *int64 `json:"ceiling,omitempty"`
	// Fence is set for a paced action, unless a release without fences has stored it.
	Fence *Fence `json:"fence,omitempty"`
	// RetryMark is what such a release had instead, for a retry, or 0. A message that has failed since records a higher original id.
	RetryMark int64 `json:"retryMark,omitempty"`
	// ScheduledLast is set for batches that stand in for one call which would have reached the scheduled matches too.
	ScheduledLast bool `json:"scheduledLast,omitempty"`
	// Reserved is the size of the batch that is out. Doubtful sums the batches whose end is not known.
	Reserved int64 `json:"reserved,omitempty"`
	Doubtful int64 `json:"doubtful,omitempty"`
	// InBin is how many messages its bin holds, by the batches whose end is known.
	InBin   int64   `json:"inBin,omitempty"`
	Relayed Relayed `json:"relayed,omitzero"`
}

// splits reports whether each move of a batch passes over the messages of other origins.
func (p *Plan) splits() bool { return len(p.Targets) > 1 || p.Fills }

// Taken is how many messages it has taken from their place. That is Done, and for a transfer also those that are staged.
func (a *Action) Taken() int64 {
	if a.Plan != nil && a.Plan.transfers() {
		return a.Done.Value + a.Plan.InBin
	}
	return a.Done.Value
}

// advance counts the messages that a batch has moved.
func (a *Action) advance(moved int64) {
	switch {
	case a.Plan.Fills:
		a.Plan.InBin += moved
	case a.Plan.Empties:
		a.Plan.InBin -= moved
	}
	if !a.Plan.transfers() {
		a.Done.Value += moved
	}
}

// remaining is how many more it may act on. A doubtful batch counts as done, so a limit is never passed.
func (a *Action) remaining() int64 {
	if a.Plan.Picks != nil {
		return int64(len(a.Plan.Picks.Left))
	}
	return *a.Plan.Ceiling - a.Taken() - a.Plan.Doubtful
}

// adopt takes what was planned anew for a copy of the action, and keeps the progress.
func (a *Action) adopt(copied *Action) {
	a.Withheld, a.Misses, a.Skipped = copied.Withheld, copied.Misses, copied.Skipped
	plan := *copied.Plan
	earlier, renewed := a.Plan, plan.Progress
	arrived := max(0, renewed.Added-earlier.Added)
	plan.Progress = earlier.Progress
	if earlier.Sampled && plan.Ceiling != nil {
		plan.Ceiling = new(min(*plan.Ceiling, a.Matches.Value-max(0, plan.Unretryable-arrived)))
	}
	dropped := func(target broker.QueueRef) bool { return !slices.Contains(plan.Targets, target) }
	switch {
	case plan.Picks != nil, plan.Empties:
	case earlier.Fence == nil:
		plan.Fence = renewed.Fence
		if plan.Ceiling != nil && plan.RetryMark == 0 {
			// The new fence is behind what has arrived meanwhile, so only the count can leave that out.
			plan.Ceiling = new(min(*plan.Ceiling, a.Done.Value+plan.Doubtful+max(0, renewed.Most-arrived)))
		}
	case plan.Filter != earlier.Filter || slices.ContainsFunc(earlier.Targets, dropped):
		plan.Fence.Miscounted = true
	}
	a.Plan = &plan
}
