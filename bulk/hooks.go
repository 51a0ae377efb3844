package bulk

import (
	"context"

	"fletch/broker"
	"fletch/receipt"
	"fletch/record"
	"fletch/report"
	"fletch/selector"
	"fletch/store"
)

// Hooks is what a Manager needs from the layer above.
type Hooks struct {
	// Connect returns the way to the action's broker, if its owner still passes the gate.
	Connect func(a *Action) (*broker.Connection, error)
	// Recheck goes through the gate again just before so many messages are sent
	// to each target. It takes no lock of the broker's.
	Recheck func(ctx context.Context, a *Action, targets map[broker.QueueRef]int64) (Clearance, error)
	// Replan makes all the checks of a start again, and renews the action's Matches and Plan.
	Replan func(ctx context.Context, reader *broker.Reader, a *Action) error
	// Prepare makes what a paced action needs in the broker.
	Prepare func(ctx context.Context, w *broker.Writer, a *Action) error
	// Call acts in one go on the matches that also meet only, and CallByID on one picked message.
	Call     func(ctx context.Context, w *broker.Writer, a *Action, only selector.Selector) Answer
	CallByID func(ctx context.Context, w *broker.Writer, a *Action, id int64) error
	// CheckOrigin refuses an origin that the action may not take into its bin.
	CheckOrigin func(ctx context.Context, a *Action, from broker.Provenance) error
	// ConnectRelay is Connect for the broker that a relay sends to, and ClearRelay is Recheck for the messages of a part that it has in hand.
	ConnectRelay func(a *Action) (*broker.Connection, error)
	ClearRelay   func(ctx context.Context, a *Action, part Part, records []record.Message) (Delivery, error)
	// Tidy removes what is empty of a bin that nothing fills any more, and wakes what is scheduled.
	Tidy func(ctx context.Context, binID string)
	// Release lets the source deliver again, whatever has become of the owner's rights.
	Release func(ctx context.Context, a *Action) error
	// Refresh reads again the queues that an action has changed, before it is seen to have stopped.
	Refresh func(ctx context.Context, a *Action)
	// Report adds an ended action's outcome to the trail.
	Report func(tx *store.Tx, a *Action) error
	// Changed is called after every change to an action, on whichever server.
	Changed func()
}

// Clearance is the terms on which a batch may go.
type Clearance struct {
	// Source is the source as it has just been read.
	Source broker.Queue
	// Receipt has a way for each target, by its name, or unless the action goes ByMoves the one way WholeAction.
	Receipt *receipt.Receipt
	// Beyond is how many messages wait for each target on other nodes.
	Beyond map[broker.QueueRef]int64
	// ByRetry is the targets whose messages must go by the broker's own retry, and not be moved.
	ByRetry []broker.QueueRef
	// only selects, for a target that cannot keep every message, those that it can.
	only map[broker.QueueRef]selector.Selector
}

// ErrMaskingChanged is Recheck's answer when the plan must be made anew, since the rules that bind its owner have changed.
var ErrMaskingChanged = report.Errorf(report.Masked, "Masking has changed since it was checked. Resume it, or start it again.")

// WholeAction names the way of the broker's own call for a kind.
const WholeAction = ""

// Restrict lets only the messages that meet a condition go to a target.
func (c *Clearance) Restrict(target broker.QueueRef, condition selector.Selector) {
	if c.only == nil {
		c.only = map[broker.QueueRef]selector.Selector{}
	}
	c.only[target] = selector.And(c.only[target], condition)
}

// Answer is how a call in one go ended.
type Answer struct {
	Done    report.Count
	Skipped int64
	Notices []report.Notice
	Err     error

	balance receipt.Balance
}

// NotRetried tells of the matches that a retry has left in the queue.
func NotRetried(a *Action, n int64) report.Notice {
	where, remedy := "queue", "bulkMove"
	if a.BinID != "" {
		where, remedy = "bin", "binRestore"
	}
	return report.Warnf("SKIPPED", "The retry left %s in the %s, with no origin or one that is not a queue now. Use %s for them.", report.Plural(n, "message"), where, remedy)
}
