// Package bulk stores bulk actions and runs them, in one go or in batches. It
// checks nothing itself: package ops plans each action, and hands over a
// function that rechecks the gate before each call to the broker.
package bulk

import (
	"slices"
	"time"

	"fletch/broker"
	"fletch/receipt"
	"fletch/report"
)

// Kind is what an action does to each match.
type Kind string

// The kinds of action.
const (
	Move           Kind = "MOVE"
	Retry          Kind = "RETRY"
	Expire         Kind = "EXPIRE"
	DeadLetter     Kind = "DEAD_LETTER"
	Delete         Kind = "DELETE"
	ChangePriority Kind = "CHANGE_PRIORITY"
	DeliverNow     Kind = "DELIVER_NOW"
)

// State is where an action stands.
type State string

// The states of an action. The last four are final, though an answer that
// comes late still turns Unknown into another.
const (
	Queued    State = "QUEUED"
	Running   State = "RUNNING"
	Paused    State = "PAUSED"
	Succeeded State = "SUCCEEDED"
	Failed    State = "FAILED"
	Cancelled State = "CANCELLED"
	Unknown   State = "UNKNOWN"
)

// Final reports whether the action has ended. Until then it keeps others off its queue.
func (s State) Final() bool { return !s.active() && s != Paused }

// active reports whether the action has a job, or should have.
func (s State) active() bool { return s == Queued || s == Running }

// Action is one stored bulk action. Its JSON is the stored format.
type Action struct {
	ID          string          `json:"id"`
	Kind        Kind            `json:"kind"`
	State       State           `json:"state"`
	Environment string          `json:"environment"`
	Broker      string          `json:"broker"`
	Source      broker.QueueRef `json:"source"`

	// The arguments as they are shown, nil where none was given.
	Selector        *string `json:"selector,omitempty"`
	OriginalAddress *string `json:"originalAddress,omitempty"`
	Target          *string `json:"target,omitempty"`
	Priority        *int    `json:"priority,omitempty"`
	Limit           *int64  `json:"limit,omitempty"`
	Reason          *string `json:"reason,omitempty"`
	Paced           bool    `json:"paced"`
	Pace

	// Actor and Groups are the owner, whose rights it runs under: whoever started or last resumed it.
	Actor  string   `json:"actor"`
	Groups []string `json:"groups,omitempty"`

	Matches *report.Count `json:"matches,omitempty"`
	// Withheld counts what it leaves out because that is masked for its owner.
	Withheld *report.Count `json:"withheld,omitempty"`
	Done     report.Count  `json:"done"`
	Skipped  int64         `json:"skipped"`
	// Unaccounted counts the messages that its receipts have missed.
	Unaccounted int64           `json:"unaccounted,omitempty"`
	PerSecond   *float64        `json:"perSecond,omitempty"`
	CreatedAt   time.Time       `json:"createdAt"`
	FinishedAt  time.Time       `json:"finishedAt,omitzero"`
	Error       *report.Error   `json:"error,omitempty"`
	Notices     []report.Notice `json:"notices,omitempty"`

	// IntentID is the trail's entry for its start, and Rules the masking rules that it names.
	IntentID int64    `json:"intentId"`
	Rules    []string `json:"rules,omitempty"`
	// Fingerprint tells a repeat of IdempotencyKey from another request with that key.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	Fingerprint    string `json:"fingerprint,omitempty"`
	// Runner is the lease of the server that started or last resumed it. No other runs it.
	Runner string `json:"runner,omitempty"`
	// Wanted is Paused or Cancelled once someone has asked for that, until the batch that is out has ended.
	Wanted State `json:"wanted,omitempty"`

	// Position orders actions by age, and Revision by their last change.
	Position, Revision int64 `json:"-"`
	// Plan is nil once the action has ended.
	Plan *Plan `json:"-"`

	unreported bool
}

// Pace is how fast a paced action goes. With neither it is as fast as it can while others get their turn.
type Pace struct {
	RateLimit *int `json:"rateLimit,omitempty"`
	BatchSize *int `json:"batchSize,omitempty"`
}

// Plan is what it takes to run an action. It is never shown.
type Plan struct {
	// Filter is the selector as the broker runs it, and "" for every message.
	Filter string `json:"filter"`
	// Asked is Filter before masking narrowed it, and Withholds the masked messages that it last left out.
	Asked     string `json:"asked,omitempty"`
	Withholds string `json:"withholds,omitempty"`
	// Targets is where the messages go: for a retry their origins.
	Targets []broker.QueueRef `json:"targets,omitempty"`
	// ByOrigin is set when each message goes to the target that it records as its origin.
	ByOrigin bool `json:"byOrigin,omitempty"`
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
	// LoadsWhatItPasses is set when the broker keeps in its heap each paged message that a batch passes over.
	LoadsWhatItPasses bool `json:"loadsWhatItPasses,omitempty"`

	// RereadsPages is set when the broker can duplicate messages that a batch takes from page files.
	RereadsPages bool `json:"rereadsPages,omitempty"`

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
	// Reserved is the size of the batch that is out. Doubtful sums the batches whose end is not known.
	Reserved int64 `json:"reserved,omitempty"`
	Doubtful int64 `json:"doubtful,omitempty"`
}

// Queue is the name of the queue that it acts on.
func (a *Action) Queue() string { return a.Source.Name }

// remaining is how many more it may act on. A doubtful batch counts as done, so a limit is never passed.
func (a *Action) remaining() int64 { return *a.Plan.Ceiling - a.Done.Value - a.Plan.Doubtful }

// adopt takes a plan that was made anew, and keeps the progress.
func (a *Action) adopt(plan Plan) {
	earlier, renewed := a.Plan, plan.Progress
	arrived := max(0, renewed.Added-earlier.Added)
	plan.Progress = earlier.Progress
	if earlier.Sampled && plan.Ceiling != nil {
		plan.Ceiling = new(min(*plan.Ceiling, a.Matches.Value-max(0, plan.Unretryable-arrived)))
	}
	dropped := func(target broker.QueueRef) bool { return !slices.Contains(plan.Targets, target) }
	switch {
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

// notify adds a notice, in place of any with the same code.
func (a *Action) notify(notice report.Notice) {
	a.Notices = append(slices.DeleteFunc(a.Notices, func(n report.Notice) bool { return n.Code == notice.Code }), notice)
}

func (a *Action) forget(code string) {
	a.Notices = slices.DeleteFunc(a.Notices, func(n report.Notice) bool { return n.Code == code })
}

// become changes the state. A final one erases the plan, and is due in the trail.
func (a *Action) become(state State, cause *report.Error) {
	a.State, a.Error, a.Wanted = state, cause, ""
	if state.Final() {
		a.FinishedAt, a.Plan, a.unreported = time.Now(), nil, true
	}
}

// doubt gives up on learning what the batch that is out has done.
func (a *Action) doubt() {
	if a.Plan.Reserved == 0 {
		return
	}
	a.Plan.Doubtful, a.Plan.Reserved, a.Done.Exact = a.Plan.Doubtful+a.Plan.Reserved, 0, false
	a.Done.Notices = []report.Notice{report.Warnf("BATCH_IN_DOUBT",
		"It is not known what became of up to %s more, whose batch got no answer. Each is either still in the queue or was dealt with. They count against the total, so that many may be left at the end.",
		report.Plural(a.Plan.Doubtful, "message"))}
}
