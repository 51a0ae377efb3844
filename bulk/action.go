// Package bulk stores bulk actions and runs them, in one go or in batches. It
// checks nothing itself: package ops plans each action, and hands over a
// function that rechecks the gate before each call to the broker.
package bulk

import (
	"slices"
	"time"

	"fletch/broker"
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
	Park           Kind = "PARK"
	Restore        Kind = "RESTORE"
	Transfer       Kind = "TRANSFER"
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

	// BinID is the bin that it fills from its source, or that it empties. The source is then the queue that the bin stands for.
	BinID string `json:"bin,omitempty"`

	// The arguments as they are shown, nil where none was given.
	Selector        *string `json:"selector,omitempty"`
	OriginalAddress *string `json:"originalAddress,omitempty"`
	Target          *string `json:"target,omitempty"`
	TargetBroker    *string `json:"targetBroker,omitempty"`
	Priority        *int    `json:"priority,omitempty"`
	Limit           *int64  `json:"limit,omitempty"`
	Reason          *string `json:"reason,omitempty"`
	Paced           bool    `json:"paced"`
	Pace
	// HoldDeliveries is set if the source is to be paused while the action works.
	HoldDeliveries bool `json:"holdDeliveries,omitempty"`

	// Actor and Groups are the owner, whose rights it runs under: whoever started or last resumed it.
	Actor  string   `json:"actor"`
	Groups []string `json:"groups,omitempty"`

	Matches *report.Count `json:"matches,omitempty"`
	// Withheld counts what it leaves out because that is masked for its owner.
	Withheld *report.Count `json:"withheld,omitempty"`
	Done     report.Count  `json:"done"`
	Skipped  int64         `json:"skipped"`
	// Misses is the picked messages that it has not acted on.
	Misses []Miss `json:"misses,omitempty"`
	// Unaccounted counts the messages that its receipts have missed.
	Unaccounted  int64           `json:"unaccounted,omitempty"`
	PerSecond    *float64        `json:"perSecond,omitempty"`
	EstimatedEnd time.Time       `json:"estimatedEnd,omitzero"`
	CreatedAt    time.Time       `json:"createdAt"`
	FinishedAt   time.Time       `json:"finishedAt,omitzero"`
	Error        *report.Error   `json:"error,omitempty"`
	Notices      []report.Notice `json:"notices,omitempty"`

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

	// unreported is set while the trail lacks its outcome, and holding while its source may be paused on its account.
	unreported, holding bool
	// unsettled is what its relay had out when it ended, until that is stored.
	unsettled int64
}

// Pace is how fast a paced action goes. With neither it is as fast as it can while others get their turn.
type Pace struct {
	RateLimit *int `json:"rateLimit,omitempty"`
	BatchSize *int `json:"batchSize,omitempty"`
	// MaxTargetDepth is the most that it fills a target to.
	MaxTargetDepth *int64 `json:"maxTargetDepth,omitempty"`
	// PauseAfterArrivals is how many may arrive in the source, since it was started or resumed, before it pauses.
	PauseAfterArrivals *int64 `json:"pauseAfterArrivals,omitempty"`
}

// Queue is the name of the queue that it acts on.
func (a *Action) Queue() string { return a.Source.Name }

// ByMoves reports whether its batches are moves to the plan's Targets, and not the broker's own call for its kind.
func (a *Action) ByMoves() bool { return a.Paced && (a.Plan.Picks == nil || a.Plan.Picks.ByMoves) }

// Notify adds a notice, in place of any with the same code.
func (a *Action) Notify(notice report.Notice) {
	a.forget(notice.Code)
	a.Notices = append(a.Notices, notice)
}

func (a *Action) forget(code string) {
	a.Notices = slices.DeleteFunc(slices.Clone(a.Notices), func(n report.Notice) bool { return n.Code == code })
}

func (a *Action) hasNotice(code string) bool {
	return slices.ContainsFunc(a.Notices, func(n report.Notice) bool { return n.Code == code })
}

// dropStaleAdvice forgets the call to resume or cancel a paced action that is no longer paused.
func (a *Action) dropStaleAdvice() {
	if a.Paced && a.State != Paused {
		a.forget("INTERRUPTED")
	}
}

// become changes the state. A final one erases the plan, and is due in the trail.
func (a *Action) become(state State, cause *report.Error) {
	a.State, a.Error, a.Wanted, a.EstimatedEnd = state, cause, "", time.Time{}
	a.forget("WAITING_FOR_TARGET")
	a.dropStaleAdvice()
	if state.Final() {
		if a.owesSettling() {
			a.unsettled = a.Plan.Relayed.Out
		}
		a.FinishedAt, a.Plan, a.unreported = time.Now(), nil, true
	}
}

// doubt gives up on learning what the batch that is out has done.
func (a *Action) doubt() {
	if a.Plan.Reserved > 0 || a.owesSettling() {
		a.Plan.Doubtful, a.Plan.Reserved = a.Plan.Doubtful+a.Plan.Reserved, 0
		a.describeDoubt()
	}
}

// describeDoubt says on Done what is not known, if anything.
func (a *Action) describeDoubt() {
	const unknown = "Each is either still in the queue or was dealt with."
	doubtful, consequence := a.Plan.Doubtful, unknown+" They count against the total, so that many may be left at the end."
	switch {
	case a.owesSettling():
		doubtful, consequence = a.Plan.Relayed.Out, "They may be both in the bin and in the target. A resume settles that, and so does a cancel while both brokers answer."
	case a.Plan.Picks != nil:
		consequence = unknown + " A resume looks for each again."
	case a.BinID != "":
		consequence = unknown + " A resume finds out."
	}
	a.Done.Exact, a.Done.Notices = doubtful == 0, nil
	if doubtful > 0 {
		a.Done.Notices = []report.Notice{report.Warnf("BATCH_IN_DOUBT",
			"It is not known what became of up to %s more, whose batch got no answer. %s", report.Plural(doubtful, "message"), consequence)}
	}
}
