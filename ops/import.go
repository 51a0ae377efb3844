package ops

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/policy"
	"fletch/report"
)

// ImportInput is lines of an export, and the queue that they are for.
type ImportInput struct {
	Broker, Queue, Lines string
	IdempotencyKey       *string
}

// ImportResult is how an import ended.
type ImportResult struct {
	gate.Result
	// Imported counts what earlier tries with the same key have sent too. In a dry run it is what would be in.
	Imported report.Count
}

// importing is an import on its way through the gate.
type importing struct {
	*gate.Write
	service  *Service
	in       ImportInput
	lines    importLines
	progress importProgress
	// window is set for an import with a key.
	window broker.DuplicateWindow
	// ahead counts the messages that were taken behind one that was turned away.
	ahead int
}

// Import sends the messages among some lines to one queue, in order. It checks all before it sends any.
func (s *Service) Import(ctx context.Context, c policy.Caller, in ImportInput, o gate.Options) ImportResult {
	x := &importing{service: s, in: in}
	detail := gate.Detail{}
	gate.AddGiven(detail, "idempotencyKey", in.IdempotencyKey)
	if in.IdempotencyKey != nil && !o.DryRun {
		// A repeat that comes while the first is at work waits, and then finds it.
		defer s.importKeys.hold(*in.IdempotencyKey)()
	}
	result := ImportResult{Result: s.gate.Write(ctx, c, gate.Request{
		Action: messagesImport, Options: o, Target: gate.OnQueue(in.Broker, in.Queue, ""), Detail: detail,
		Input:   func(w *gate.Write) error { return x.checkInput(ctx, w) },
		Prepare: func(ctx context.Context, _ *gate.Write) (gate.Act, error) { return x.send, x.prepare(ctx) },
	})}
	p := x.progress
	result.Imported = report.Count{Value: int64(p.Sent + x.ahead - p.Unaccounted), Exact: p.Reserved == p.Sent}
	switch {
	case result.Outcome == report.Started && o.DryRun: // the gate's answer to a repeat
		result.Outcome, result.AuditID = report.Previewed, 0
	case result.Outcome == report.Started:
		result.Outcome = report.Succeeded
	case result.Outcome == report.Previewed:
		result.Imported = report.Count{Value: int64(len(x.lines.messages) - p.Unaccounted), Exact: true}
	}
	return result
}

func (x *importing) checkInput(ctx context.Context, w *gate.Write) (err error) {
	x.Write = w
	if err := plan.CheckKey(x.in.IdempotencyKey); err != nil {
		return err
	}
	if x.lines, err = readImportLines(ctx, x.in.Lines); err != nil {
		return err
	}
	x.Detail["messages"] = len(x.lines.messages)
	x.Notify(x.lines.notices...)
	key := ""
	if x.in.IdempotencyKey != nil {
		key = *x.in.IdempotencyKey
	}
	fingerprint := sha256.Sum256(fmt.Appendf(nil, "%q %q %x", x.in.Broker, x.in.Queue, x.lines.digest))
	p, err := x.service.importSoFar(ctx, key, fmt.Sprintf("%x", fingerprint))
	if err != nil {
		return err
	}
	x.progress = p
	if p.Unaccounted > 0 {
		x.Notify(report.Warnf("EARLIER_UNACCOUNTED", "An earlier try with this key sent %s that the counters did not account for. They are not sent again.", report.Plural(p.Unaccounted, "message")))
	}
	switch {
	case p.IntentID == 0:
	case p.Sent == len(x.lines.messages):
		x.Intent = p.IntentID
		x.Notify(report.Infof("REPEATED", "This idempotency key has already imported these lines. Nothing was sent."))
		return gate.ErrRepeated
	default:
		x.Notify(report.Infof("IMPORT_RESUMED", "An earlier try with this idempotency key stopped. This one goes on from %s.", x.lines.span(p.Sent, p.Sent+1)))
	}
	return nil
}

func (x *importing) prepare(ctx context.Context) error {
	ctx, err := broker.AsOneCall(ctx)
	if err != nil {
		return err
	}
	if err := x.lines.checkOrigins(ctx, x.Write, 0, len(x.lines.messages)); err != nil {
		return err
	}
	x.dropPassedExpiry()
	queue, err := x.View().Queue(ctx, x.Queue.Name)
	if err != nil {
		return err
	}
	// Those in doubt may be there already, and are checked when their turn comes.
	to, _, err := x.lines.checkRoute(ctx, x.Write, queue, x.progress.Reserved, len(x.lines.messages))
	if err != nil {
		return err
	}
	if err := x.Reader.CheckTarget(ctx, to); err != nil || x.progress.Key == "" {
		return err
	}
	warning, err := x.DivertWarning(ctx, append(x.lines.originAddresses(), queue.Address)...)
	if err != nil {
		return err
	}
	x.Notify(warning...)
	return x.checkWindow(ctx)
}

// dropPassedExpiry keeps the broker from expiring at once what someone has chosen to bring back.
func (x *importing) dropPassedExpiry() {
	passed, now := 0, time.Now()
	for i := x.progress.Sent; i < len(x.lines.messages); i++ {
		if m := &x.lines.messages[i]; !m.ExpiresAt.IsZero() && m.ExpiresAt.Before(now) {
			m.ExpiresAt = time.Time{}
			passed++
		}
	}
	if passed > 0 {
		x.Detail["expiryCleared"] = passed
		x.Notify(report.Warnf("EXPIRY_CLEARED", "The time to live of %s has passed. Each is imported with none, and so can be delivered. Take out their lines if they must not be.", report.Plural(passed, "message")))
	}
}

// checkWindow refuses a key where the broker's memory of duplicate ids cannot keep its promise.
func (x *importing) checkWindow(ctx context.Context) (err error) {
	if x.window, err = x.Reader.DuplicateWindow(ctx, x.Queue.Address); err != nil {
		return err
	}
	if p := x.progress; p.Reserved > p.Sent {
		forgotten, err := x.Reader.MayHaveForgotten(ctx, x.Queue.QueueRef, int64(p.Reserved-p.Sent), p.ReservedAt.Time, p.QueueAdded)
		if err != nil {
			return err
		}
		if forgotten {
			return report.Errorf(report.Conflict,
				"An earlier try with this key may have sent %s, and the broker may have forgotten their duplicate ids since. Look for them in the queue, and import what is missing, and the lines after them, with a new key.",
				x.lines.span(p.Sent, p.Reserved)).On("idempotencyKey")
		}
	}
	if x.window.Size < 1 {
		return report.Errorf(report.Unsupported,
			"The address %q has an id-cache-size of 0, so the broker could not tell a repeat. Raise that, or leave `idempotencyKey` out.", x.Queue.Address).On("idempotencyKey")
	}
	return nil
}
