// Package plan turns a request for a bulk action into a plan that package bulk
// can run. All that differs between the kinds of action is in one table, kinds.
package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// kinds is in the order of the schema. Each row is in the file of its name.
var kinds = []*Kind{&move, &retry, &expire, &deadLetter, &deletion, &changePriority, &deliverNow, &park, &transfer}

// binKinds is those that empty a bin.
var binKinds = []*Kind{&binRestore, &binRetry, &binDelete}

// Kind is one kind of bulk action. Only Name, Action and plan are needed, and without a bin call and callByID.
type Kind struct {
	Name   bulk.Kind
	Action gate.Action

	// canBePaced is set if it can be done as a series of counted moves, and
	// hasCount if the broker's one call can stop after a number of messages too.
	canBePaced, hasCount bool
	// bin says what it does with one. With a bin it goes only in batches.
	bin binUse
	// scheduled says whether its one call reaches scheduled messages.
	scheduled reach
	// dropsScheduled reports whether on this version its one call makes scheduled matches vanish.
	dropsScheduled func(broker.Version) bool
	// movesPageCursor is set if its one call shares a paging queue's cursor with the deliveries.
	movesPageCursor bool
	// onlyHides is set if its one call, like every batch, takes from a non-destructive queue only until the next restart.
	onlyHides bool
	// onlyHidesByID is set if that is so only of its call by id.
	onlyHidesByID bool
	// harmsByID reports whether its call by id would harm this paging queue, so that picked messages must be moved instead.
	harmsByID func(*planner) bool
	// returnsHome is set if it takes messages back under the masking rules of their origins.
	returnsHome bool
	// checkForm refuses a form of it that a version cannot do.
	checkForm func(paced bool, match selector.Selector, version broker.Version) *report.Error
	// checkBin refuses what is already known not to work for a bin.
	checkBin func(*gate.Write, *bulk.Bin) error
	// foretell adds notices to its ability.
	foretell func(*gate.Write)

	// begin makes the first checks that ask the broker, before anything is counted.
	begin func(*planner, context.Context) error
	// shortcut plans without counting, and reports whether it has.
	shortcut func(*planner, context.Context) bool
	// count sets the action's Matches, in place of a plain count.
	count func(*planner, context.Context) error
	// checkPick gives the cause for which a picked message must be left, or nil.
	checkPick func(*planner, context.Context, broker.Message) (*report.Error, error)
	// leg plans the way of one part of a bin, or returns nil to leave it.
	leg func(*planner, context.Context, heldPart) (*bulk.Leg, error)
	// plan checks where the matches would go, and sets the plan's Targets.
	plan func(*planner, context.Context) error

	// prepare changes the broker before a paced action's first batch.
	prepare func(context.Context, *broker.Writer) error
	// recheckTarget is asked before each batch, in place of the usual route to a target.
	recheckTarget func(context.Context, *batchCheck, broker.QueueConfig) error
	// call does the whole action in one go, and callByID does it to one picked message.
	call     func(context.Context, *broker.Writer, *bulk.Action, scope) bulk.Answer
	callByID func(context.Context, *broker.Writer, *bulk.Action, int64) error
}

// reach is which of a queue's messages one call acts on.
type reach int

const (
	onlyWaiting reach = iota
	alsoScheduled
	onlyScheduled
)

// Kinds lists every kind that acts on a queue's messages, in the order of the schema.
func Kinds() []*Kind { return slices.Clone(kinds) }

// BinKinds lists those that act on a bin.
func BinKinds() []*Kind { return slices.Clone(binKinds) }

// Of returns an action's kind. A bin that it has not filled itself is one that it empties.
func Of(a *bulk.Action) *Kind {
	return kindNamed(a.Kind, a.Kind == bulk.Restore || a.BinID != "" && a.BinID != a.ID)
}

func kindNamed(name bulk.Kind, ofBin bool) *Kind {
	among := kinds
	if ofBin {
		among = binKinds
	}
	return among[slices.IndexFunc(among, func(k *Kind) bool { return k.Name == name })]
}

// EmptiesBin reports whether it takes its messages from a bin, whose queue need no longer exist.
func (k *Kind) EmptiesBin() bool { return k.bin == emptiesBin }

// Prepare makes what a paced action needs in the broker.
func Prepare(ctx context.Context, w *broker.Writer, a *bulk.Action) error {
	if prepare := Of(a).prepare; prepare != nil {
		return prepare(ctx, w)
	}
	return nil
}

// scope is the messages that one call is for: the plan's matches, as far as they meet only.
type scope struct{ match, only selector.Selector }

func (s scope) selector() selector.Selector { return selector.And(s.match, s.only) }

// Call acts in one go on the matches that also meet only, and works out what really happened.
func Call(ctx context.Context, w *broker.Writer, a *bulk.Action, only selector.Selector) bulk.Answer {
	match, err := selector.ParseStored(a.Plan.Filter)
	if err != nil {
		return bulk.Answer{Err: err}
	}
	return Of(a).call(ctx, w, a, scope{match, only})
}

// CallByID acts on one picked message.
func CallByID(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
	return Of(a).callByID(ctx, w, a, id)
}

// ActionOf is what the gate must know of an action.
func ActionOf(a *bulk.Action) gate.Action {
	action := Of(a).Action
	if a.HoldDeliveries {
		action.AlsoNeeds, action.Instead = policy.QueuesWrite, "It is `holdDeliveries` that needs it."
	}
	return action
}

// exactly is the answer of a call whose count can be trusted.
func exactly(done int64, err error) bulk.Answer {
	return bulk.Answer{Done: report.Count{Value: done, Exact: true}, Err: err}
}

// form refuses a way of doing it that this version cannot.
func (k *Kind) form(paced bool, match selector.Selector, version broker.Version) *report.Error {
	switch {
	case paced && !k.canBePaced:
		return k.cannotBePaced()
	case paced && version.Before(broker.SinceCountedMove):
		return report.Errorf(report.Unsupported,
			"Artemis %s ignores a batch's count for paged messages, so it cannot be paced, nor limited except in a move. Leave `pace` and `limit` out, or upgrade to %s.", version, broker.SinceCountedMove)
	case k.checkForm != nil:
		return k.checkForm(paced, match, version)
	}
	return nil
}

func (k *Kind) cannotBePaced() *report.Error {
	return report.Invalid("pace", "The broker cannot do %s in batches. Leave `pace` out.", k.Action.Name)
}
