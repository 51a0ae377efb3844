package gate

import (
	"context"
	"errors"
	"slices"

	"fletch/audit"
	"fletch/broker"
	"fletch/mask"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
)

// ErrRepeated ends the checks of a request that has been made, and recorded, before. Set Write.Intent to that record.
var ErrRepeated = errors.New("the request is a repeat")

// Write is one request on its way through the gate.
type Write struct {
	Request
	Caller policy.Caller
	Rights *policy.Rights
	// Broker is nil for a change of access.
	Broker *Broker
	Place  policy.Place
	// Masks is the broker's masking rules, as they stand to the caller.
	Masks mask.View
	// Reader is set once the checks that ask no broker have passed, and Queue if the target is OnQueue.
	Reader *broker.Reader
	Queue  broker.Queue

	Notices []report.Notice
	// Rules names the masking rules that are involved, for the trail.
	Rules []string
	// Covering is the rules over what the write sends elsewhere, which the caller's grants lift.
	Covering mask.Rules
	// Intent is the trail's entry for the write, once there is one.
	Intent int64

	gate *Gate
	// unread is why the target's queue could not be read. It waits for the permission.
	unread error
	// touched names the queues, beside the target's, that the act changes, by broker.
	touched map[string][]string
	view    *brokerView
	// continued is set for a later step of a write that works in the background.
	continued bool
	// guarded is an environment that it changes, if any such needs a reason.
	guarded *Environment
}

// Notify adds each notice that is not there yet.
func (w *Write) Notify(notices ...report.Notice) {
	for _, notice := range notices {
		if !slices.Contains(w.Notices, notice) {
			w.Notices = append(w.Notices, notice)
		}
	}
}

// Involve names masking rules in the write's entries in the trail.
func (w *Write) Involve(rules ...string) {
	w.Rules = slices.Compact(slices.Sorted(slices.Values(append(w.Rules, rules...))))
}

// Touch has these queues read again once the act has succeeded.
func (w *Write) Touch(queues ...string) { w.TouchOn(w.Broker.Name, queues...) }

// TouchOn is Touch for the queues of any broker.
func (w *Write) TouchOn(brokerName string, queues ...string) {
	w.touched[brokerName] = append(w.touched[brokerName], queues...)
}

// Source is the target's queue, as far as its place tells it.
func (w *Write) Source() broker.QueueRef {
	return broker.QueueRef{Name: w.Place.Queue, Address: w.Place.Address}
}

// Write is the write gate, which every change passes, a bulk action at its start. No record, no action.
func (g *Gate) Write(ctx context.Context, c policy.Caller, r Request) Result {
	if !r.DryRun {
		var end func()
		ctx, end = broker.ForWrite(ctx)
		defer end()
	}
	w := g.newWrite(c, r)
	act, err := w.admit(ctx)
	// From here on a caller who leaves cuts nothing short, and neither does a lack of memory.
	ctx = memory.With(context.WithoutCancel(ctx), nil)
	if errors.Is(err, ErrRepeated) {
		return Result{Outcome: report.Started, Notices: w.Notices, AuditID: w.Intent}
	}
	if r.DryRun && err == nil {
		return Result{Outcome: report.Previewed, Notices: w.Notices}
	}
	if err == nil {
		err = w.checkReason()
	}
	if err != nil {
		return w.refuse(ctx, err)
	}
	if w.Intent, err = w.record(ctx, Result{Outcome: report.Started}); err != nil {
		return Result{Outcome: report.Refused, Error: report.Errorf(report.Internal,
			"%s, and nothing is changed without a record. Look at fletch's log and its database, then try again.", unwritable(err))}
	}
	result := w.perform(ctx, act)
	if result.Outcome == report.Started {
		return result
	}
	if result.AuditID, err = w.record(ctx, result); err != nil {
		result.AuditID = w.Intent
		result.Notices = append(result.Notices, report.Warnf("OUTCOME_NOT_RECORDED",
			"The trail has this write's intent, and fletch goes on trying to add its outcome. Note that yourself, and look at fletch's database."))
	}
	return result
}

// Continue lets a write that works in the background take its next step, if its
// owner still passes the checks. The intent is the trail's record of its start.
func (g *Gate) Continue(owner policy.Caller, intent int64, r Request) (*Write, *broker.Connection, error) {
	if intent == 0 {
		return nil, nil, errors.New("a write with no record in the trail cannot continue")
	}
	rights, err := g.policy.Rights(owner)
	if err != nil {
		return nil, nil, err
	}
	w := g.newWrite(owner, r)
	w.grant(rights)
	if err := w.runChecks(); err != nil {
		return nil, nil, err
	}
	w.Intent, w.Reader, w.continued = intent, w.Broker.conn.Reader, true
	return w, w.Broker.conn, nil
}

// newWrite fills in the place of a write as far as the request tells it.
func (g *Gate) newWrite(c policy.Caller, r Request) *Write {
	w := &Write{Request: r, Caller: c, gate: g.pin(), touched: map[string][]string{}}
	if w.Detail == nil {
		w.Detail = Detail{}
	}
	if r.Target == nil {
		return w
	}
	w.Place = policy.Place{Environment: r.Target.environment, Broker: r.Target.broker, Address: r.Target.address}
	if r.Target.kind != namedAddress {
		w.Place.Queue = r.Target.queue
	}
	if w.Broker = w.gate.Broker(r.Target.broker); w.Broker != nil {
		w.Place.Environment = w.Broker.Environment.Name
	}
	if w.Broker != nil && w.Broker.Environment.Guarded() {
		w.guarded = w.Broker.Environment
	}
	return w
}

func (w *Write) grant(rights *policy.Rights) {
	w.Rights = rights
	if w.Broker != nil {
		w.Masks = w.gate.Masks(rights, w.Broker)
	}
}

// admit makes every check but that of the reason, and returns the act.
func (w *Write) admit(ctx context.Context) (Act, error) {
	rights, err := w.gate.policy.Rights(w.Caller)
	if err != nil {
		return nil, err
	}
	w.grant(rights)
	w.readQueue(ctx)
	if err := w.runChecks(); err != nil {
		return nil, err
	}
	if w.Broker != nil {
		w.Reader = w.Broker.conn.Reader
	}
	if err := w.SetQueue(ctx, w.Queue); err != nil {
		return nil, broker.NotSent(err)
	}
	return w.Prepare(ctx, w)
}

// readQueue comes before any check, since a grant can name a queue by its address.
func (w *Write) readQueue(ctx context.Context) {
	if w.Broker == nil || w.Target.kind != namedQueue || w.Action.OnlyStops || !w.reachesBroker() {
		return
	}
	sample, err := w.Broker.Poller.Read(ctx, w.Target.queue)
	if err != nil {
		w.unread = err
		sample = w.Broker.Poller.Sample(w.Target.queue)
	}
	if sample != nil {
		w.Queue, w.Place.Address = sample.Queue, sample.Address
	}
}

func (w *Write) needsReason() bool {
	return w.Action.AlwaysNeedsReason || w.guarded != nil && !w.Action.OnlyStops
}

func (w *Write) checkReason() error {
	switch {
	case len(w.Reason) > audit.LongestText:
		return report.Invalid("reason", "The reason has %d bytes, and the trail keeps %d. Shorten it.", len(w.Reason), audit.LongestText)
	case !IsBlank(w.Reason) || !w.needsReason():
		return nil
	case w.Action.AlwaysNeedsReason:
		return report.Errorf(report.ReasonRequired, "%s cannot be undone, so it needs a reason for the trail. Give one in `reason`.", w.Action.Name).On("reason")
	}
	return report.Errorf(report.ReasonRequired, "The environment %q is guarded, so every write needs a reason for the trail. Give one in `reason`.", w.guarded.Name).On("reason")
}
