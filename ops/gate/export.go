package gate

import (
	"context"
	"errors"
	"maps"
	"math"
	"time"

	"fletch/broker"
	"fletch/mask"
	"fletch/memory"
	"fletch/policy"
	"fletch/record"
	"fletch/report"
)

// exportAction is no mutation. It goes into the trail as one does, and changes nothing.
var exportAction = Action{Name: "messagesExport", Permission: policy.MessagesRead, NeedsAMQP: true}

// spareForSkipped is how far past its limit an export can read, to make up for messages that cannot be carried.
const spareForSkipped = 1000

// ExportRequest is an export as its use case describes it to the gate.
type ExportRequest struct {
	// Target is the queue whose rights and masks hold. It is read, unless Bin is set.
	Target *Target
	Bin    *ExportedBin
	// Refusal, if set, is the answer.
	Refusal error
	Query   Query
	// Limit is the most messages that will be asked for, or 0.
	Limit  int64
	Detail Detail
}

// ExportedBin is a bin that is read in place of the queue that it came from.
type ExportedBin struct {
	ID    string
	Parts []BinPart
}

// Export is one caller's pass over whole messages. It is in the trail from its start, and must be ended.
type Export struct {
	// trail has its place and its entries. It is never given a writer.
	trail *Write
	queue broker.Queue
	query Query
	limit int64
	// bin is empty for a queue, which is then the only part.
	bin string
	// parts is what is left to read, and scan the pass over the first.
	parts []BinPart
	scan  *broker.RecordScan
	gaps  []report.Notice

	// read and masks are the caller's as the policy stood at stamp.
	read  *MaskedRead
	masks mask.View
	stamp policy.Stamp
}

// Exported is a message as the caller may have it, or else why it cannot be carried.
type Exported struct {
	Record record.Message
	WhyNot string
}

// Export is the read gate for an export. A refusal is recorded too. No record, no answer.
func (g *Gate) Export(ctx context.Context, c policy.Caller, r ExportRequest) (*Export, error) {
	e := &Export{trail: g.newWrite(c, Request{Action: exportAction, Target: r.Target, Refusal: r.Refusal, Detail: r.Detail}), query: r.Query, limit: r.Limit}
	err := e.open(ctx, r)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		return nil, e.trail.refuse(ctx, err).Error
	}
	if e.trail.Intent, err = e.trail.record(ctx, Result{Outcome: report.Started}); err != nil {
		e.closeScan()
		return nil, report.Errorf(report.Internal, "%s, and nothing is exported without a record. Look at fletch's log and its database, then try again.", unwritable(err))
	}
	return e, nil
}

func (e *Export) open(ctx context.Context, r ExportRequest) error {
	w := e.trail
	rights, err := w.gate.policy.Rights(w.Caller)
	if err != nil {
		return err
	}
	w.grant(rights)
	w.Queue.QueueRef = w.Source()
	w.readQueue(ctx)
	for _, check := range []func() error{w.checkVisible, w.checkPermission, w.checkSupported} {
		if err := check(); err != nil {
			return err
		}
	}
	e.queue, e.parts = w.Queue, []BinPart{{Queue: w.Queue}}
	if r.Bin != nil {
		e.bin, e.parts = r.Bin.ID, r.Bin.Parts
	}
	if err := e.check(ctx); err != nil {
		return err
	}
	if len(e.read.LeftOut) > 0 {
		e.gaps = append(e.gaps, LeftOutNotice(e.read.LeftOut))
	}
	return e.startScan(ctx)
}

// check passes the read gate, at the start and whenever the policy has changed.
func (e *Export) check(ctx context.Context) error {
	w := e.trail
	e.stamp = w.gate.policy.Stamp()
	read, err := w.gate.ReadMessages(ctx, w.Caller, w.Broker, e.queue, policy.MessagesRead, e.query)
	if err != nil {
		return err
	}
	if e.read != nil && e.read.Match.Filter() != read.Match.Filter() {
		return report.Errorf(report.Masked, "The masking rules have changed, and with them what the selector may read. Export again.")
	}
	if err := read.followStrays(ctx); err != nil {
		return err
	}
	read.detail["for"] = exportAction.Name
	if e.bin != "" {
		read.InBin(e.bin)
	}
	e.read = read
	e.masks = read.masksFor(ctx, read.masks.Queue(read.queue).Bound.With(read.masks.Following(read.queue).Bound))
	return nil
}

func (e *Export) startScan(ctx context.Context) error {
	if len(e.parts) == 0 {
		return nil
	}
	ctx, _ = broker.AsOneCall(ctx) // the number of parts bounds these
	most := int64(math.MaxInt64)
	if e.limit > 0 {
		most = min(e.limit, most-spareForSkipped) + spareForSkipped
	}
	var scan *broker.RecordScan
	err := e.read.Ask(ctx, func(reader *broker.Reader) (err error) {
		scan, err = reader.FirstRecords(ctx, e.parts[0].Queue, e.read.Match, most)
		return err
	})
	if err == nil {
		e.scan = scan
	} else if scan != nil {
		scan.Close()
	}
	return err
}

// Next returns the next message, or false after the last. It fails once the caller has lost the right.
func (e *Export) Next(ctx context.Context) (Exported, bool, error) {
	for e.scan != nil {
		carried, more, err := e.scan.Next(ctx)
		if err == nil {
			err = e.checkStill(ctx)
		}
		if err != nil {
			return Exported{}, false, err
		}
		if more {
			shown, err := e.show(ctx, carried)
			return shown, err == nil, err
		}
		if err := e.endScan(ctx); err != nil {
			return Exported{}, false, err
		}
		e.parts = e.parts[1:]
		if err := e.startScan(ctx); err != nil {
			return Exported{}, false, err
		}
	}
	return Exported{}, false, nil
}

func (e *Export) checkStill(ctx context.Context) error {
	until := e.trail.Caller.Until
	if e.stamp == e.trail.gate.policy.Stamp() && (until.IsZero() || time.Now().Before(until)) {
		return nil
	}
	ctx, _ = broker.AsOneCall(ctx) // the changes of the policy bound these
	if err := e.check(ctx); err != nil {
		return err
	}
	return e.read.record(ctx, nil)
}

func (e *Export) show(ctx context.Context, carried broker.Carried) (Exported, error) {
	if carried.WhyNot != "" {
		return Exported{WhyNot: carried.WhyNot}, nil
	}
	if e.bin != "" {
		carried = carried.Unparked(e.parts[0].From)
	}
	cover, _ := e.masks.Unaddressed(e.read.queue, carried.Message)
	if len(cover.Bound)+len(cover.Lifted) == 0 {
		return Exported{Record: carried.Record}, nil
	}
	e.trail.Involve(cover.All().Names()...)
	if lifted := e.read.lifted.With(cover.Lifted); len(lifted) > len(e.read.lifted) {
		e.read.lifted = lifted
		if err := e.read.record(ctx, nil); err != nil {
			return Exported{}, err
		}
	}
	if len(cover.Bound) == 0 {
		return Exported{Record: carried.Record}, nil
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	shown := e.masks.Paying(func(bytes int) error { return scratch.Take(ctx, bytes) }).Show(carried.Message, cover)
	return Exported{Record: shown.Record()}, scratch.Refusal()
}

func (e *Export) endScan(ctx context.Context) error {
	ctx, _ = broker.AsOneCall(ctx)
	gaps, err := e.scan.Gaps(ctx)
	e.gaps = append(e.gaps, gaps...)
	e.closeScan()
	return err
}

func (e *Export) closeScan() {
	if e.scan != nil {
		e.scan.Close()
	}
	e.scan = nil
}

// HasMore reports whether further messages are expected.
func (e *Export) HasMore() bool { return e.scan != nil && (e.scan.Left() > 0 || len(e.parts) > 1) }

// Gaps stops reading, and says why messages that belong among those read may be missing.
func (e *Export) Gaps(ctx context.Context) ([]report.Notice, error) {
	if e.scan == nil {
		return e.gaps, nil
	}
	err := e.endScan(ctx)
	return e.gaps, err
}

// End records the outcome with this further detail. It returns the failure, if any, as it may be shown.
func (e *Export) End(ctx context.Context, detail Detail, failure error) *report.Error {
	e.closeScan()
	maps.Copy(e.trail.Detail, detail)
	result := Result{Outcome: report.Succeeded}
	if errors.Is(failure, context.Canceled) {
		failure = report.Errorf(report.NoAnswer, "The caller left, or stopped reading.")
	}
	if failure != nil {
		result = Result{Outcome: report.Failed, Error: e.trail.presentable(failure)}
	}
	_, _ = e.trail.record(context.WithoutCancel(ctx), result) // it is logged, and offered again
	return result.Error
}
