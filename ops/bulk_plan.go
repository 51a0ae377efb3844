package ops

import (
	"context"
	"math"
	"time"

	"fletch/broker"
	"fletch/bulk"
	"fletch/mask"
	"fletch/report"
	"fletch/selector"
)

// bulkPlanner makes the gate's checks of a bulk action that ask the broker, at
// its start and at each resume. It fills in the action's Matches and Plan.
type bulkPlanner struct {
	*write
	a *bulk.Action
	// match is asked, less what masking withholds.
	asked, match selector.Selector
	withholding  withholding
	// withheldBy is the rules under which some messages really are left out.
	withheldBy   mask.Rules
	requeue      bool
	expectAtMost *int64
	// withholds is the Withholds of the plan that this one replaces.
	withholds string
	// maySample lets a retry take its origins from the head of a deep queue.
	maySample    bool
	knownOrigins []string

	version broker.Version
	// address is that of the source.
	address broker.Address
	// scan is how long the broker took to count the matches.
	scan time.Duration
}

func (p *bulkPlanner) plan(ctx context.Context) (err error) {
	p.version = p.site.poller.Health().Version
	if refusal := checkBulkForm(p.a.Kind, p.a.Paced, p.asked, p.version); refusal != nil {
		return refusal
	}
	if p.address, err = p.reader.Address(ctx, p.queue.Address); err != nil {
		return err
	}
	p.a.Plan = &bulk.Plan{Filter: p.match.Filter(), Asked: p.asked.Filter(), Withholds: p.withholds, Paging: p.address.Paging, LoadsWhatItPasses: loadsWhatItPasses(p.version, p.address)}
	p.a.Plan.ExpectAtMost, p.a.Plan.Incarnation, p.a.Plan.Most, p.a.Plan.Added = p.expectAtMost, p.queue.Incarnation, p.queue.Waiting(), p.queue.Added
	if p.expectAtMost != nil {
		p.a.Plan.Most = min(p.a.Plan.Most, *p.expectAtMost)
	}
	p.a.Plan.RereadsPages = p.address.Paging && !p.version.Before(broker.SinceDeepActions)
	if p.a.Plan.RereadsPages && p.a.Limit != nil {
		p.a.Paced = true // only batches can take the first so many, and each once
	}
	var target broker.QueueConfig
	if p.a.Kind == bulk.Move {
		if target, err = p.targetQueue(ctx, *p.a.Target); err != nil {
			return err
		}
	}
	if err := p.checkSource(ctx); err != nil {
		return err
	}
	// What follows is a handful of scans, whatever the request.
	if ctx, err = broker.AsOneCall(ctx); err != nil {
		return err
	}
	if err := p.applyMasking(ctx); err != nil {
		return err
	}
	if p.a.Kind == bulk.Retry && p.planFromHead(ctx) {
		return nil
	}

	var origins []origin
	started := time.Now()
	if p.a.Kind == bulk.Retry {
		origins, err = p.countOrigins(ctx)
	} else {
		err = p.count(ctx)
	}
	if p.scan = time.Since(started); err != nil {
		return err
	}
	return p.planCounted(ctx, target, origins)
}

func (p *bulkPlanner) planCounted(ctx context.Context, target broker.QueueConfig, origins []origin) error {
	if err := p.checkWithheld(); err != nil {
		return err
	}
	if refusal := checkBulkForm(p.a.Kind, p.a.Paced, p.match, p.version); refusal != nil {
		return report.Errorf(refusal.Code, "Leaving masked messages out takes a selector. %s", refusal.Message)
	}
	if err := p.checkExpected(ctx); err != nil {
		return err
	}
	if err := p.checkHeap(); err != nil {
		return err
	}
	p.describeScope()
	err := p.planKind(ctx, target, origins)
	p.a.Plan.Bounded = p.bounded
	return err
}

func (p *bulkPlanner) planKind(ctx context.Context, target broker.QueueConfig, origins []origin) error {
	switch p.a.Kind {
	case bulk.Move:
		return p.planMove(ctx, target)
	case bulk.Retry:
		return p.planRetry(ctx, origins)
	case bulk.Expire, bulk.DeadLetter:
		return p.planSink(ctx)
	case bulk.Delete:
		return p.planDelete(ctx)
	case bulk.ChangePriority:
		return p.planPriority(ctx)
	default:
		return nil
	}
}

// checkBulkForm is what the broker's version allows. It serves abilities too.
func checkBulkForm(kind bulk.Kind, paced bool, match selector.Selector, version broker.Version) *report.Error {
	switch {
	case paced && !kind.CanBePaced():
		return cannotBePaced(kind)
	case paced && version.Before(broker.SinceCountedMove):
		return report.Errorf(report.Unsupported,
			"Artemis %s ignores a batch's count for paged messages, so it cannot be paced, nor limited except in a move. Leave `pace` and `limit` out, or upgrade to %s.", version, broker.SinceCountedMove)
	case kind == bulk.Retry && !paced && !match.IsEmpty() && version.Before(broker.SinceFilteredRetry):
		remedy := "Give `pace: {}`: the paced form works there"
		if version.Before(broker.SinceCountedMove) {
			remedy = "Retry with `all: true`, or use bulkMove to the original queue"
		}
		return report.Errorf(report.Unsupported, "A retry by selector in one go needs Artemis %s, and this broker runs %s. %s.", broker.SinceFilteredRetry, version, remedy)
	}
	return nil
}

func (p *bulkPlanner) checkSource(ctx context.Context) error {
	if p.a.Limit != nil && p.address.Paging && p.version.Before(broker.SinceCountedMove) {
		return report.Errorf(report.Unsupported,
			"The queue is paging, and Artemis %s would move every paged match, whatever the limit. Narrow the selector instead, or upgrade to %s.", p.version, broker.SinceCountedMove)
	}
	if err := checkScheduled(p.a, p.requeue, p.queue, p.version); err != nil {
		return err
	}
	return checkUndisturbed(ctx, p.reader, p.a, p.queue)
}

// checkUndisturbed refuses the calls that share a paging queue's cursor with its deliveries.
func checkUndisturbed(ctx context.Context, reader *broker.Reader, a *bulk.Action, q broker.Queue) error {
	if !a.Plan.RereadsPages || q.Consumers == 0 || !a.Paced && a.Kind != bulk.ChangePriority {
		return nil
	}
	if paused, err := reader.Paused(ctx, q.QueueRef); paused || err != nil {
		return err
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue is paging and has %s. If it delivers during this action, the broker can skip paged messages until its next restart. Pause it with queuePause, or stop the consumers, first.",
		report.Plural(q.Consumers, "consumer"))
}

// checkScheduled refuses the calls that make the scheduled matches which they
// do not act on vanish. No call tells which scheduled messages match.
func checkScheduled(a *bulk.Action, requeue bool, q broker.Queue, version broker.Version) error {
	var call string
	switch {
	case q.Scheduled == 0:
		return nil
	case a.Paced || a.Limit != nil || requeue:
		call = "a move with a count, which this needs,"
	case a.Kind == bulk.Retry:
		call = "a retry"
	case a.Kind == bulk.ChangePriority && !version.Before(broker.SinceRelabelling):
		call = "a change of priority"
	default:
		return nil
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue holds %s, and %s can make the broker drop scheduled ones until its next restart. Wait until they are due, or use bulkDeliverNow first.",
		report.Plural(q.Scheduled, "scheduled message"), call)
}

// reachesScheduled reports whether the action hits scheduled matches beside the waiting ones.
func (p *bulkPlanner) reachesScheduled() bool {
	return p.a.Kind == bulk.Move || p.a.Kind == bulk.DeadLetter || p.a.Kind == bulk.Delete
}

func (p *bulkPlanner) count(ctx context.Context) error {
	if p.a.Kind == bulk.DeliverNow {
		p.a.Matches = &report.Count{Value: p.queue.Scheduled, Exact: true}
		if !p.match.IsEmpty() && p.queue.Scheduled > 0 {
			p.a.Matches = &report.Count{Notices: []report.Notice{report.Warnf("COUNT_LOWER_BOUND", "The broker cannot count scheduled messages by a selector. Up to %d match.", p.queue.Scheduled)}}
		}
		return nil
	}
	if w := p.a.Withheld; p.asked.IsEmpty() && !p.withholding.masked.IsEmpty() && w.Exact {
		p.a.Matches = &report.Count{Value: max(0, p.queue.Waiting()-w.Value), Exact: true}
		return nil
	}
	count, err := newReading(p.reader, p.queue, p.match, p.address.Paging).count(ctx)
	if err == nil {
		p.a.Matches = &count
	}
	return err
}

// checkExpected holds expectAtMost to a true count. Scheduled messages that the
// action may hit count as matches, since the broker cannot say which do.
func (p *bulkPlanner) checkExpected(ctx context.Context) (err error) {
	if p.expectAtMost == nil {
		return nil
	}
	var scheduled int64
	if p.reachesScheduled() || p.a.Kind == bulk.DeliverNow {
		scheduled = p.queue.Scheduled
	}
	waiting := p.a.Matches.Value
	if p.a.Kind == bulk.DeliverNow {
		waiting = 0
	}
	room := min(*p.expectAtMost, math.MaxInt32) - scheduled
	tooMany := waiting > room
	if !tooMany && !p.a.Matches.Exact && p.a.Kind != bulk.DeliverNow {
		tooMany, err = p.reader.AtLeast(ctx, p.queue.QueueRef, p.match, room+1)
	}
	switch {
	case !tooMany:
		return err
	case scheduled > 0:
		return report.Errorf(report.TooManyMatches, "With the %s that may match too, this could hit more than the %d that you expect at most. Look at the dry run, then raise `expectAtMost`.",
			report.Plural(scheduled, "scheduled message"), *p.expectAtMost).On("expectAtMost")
	}
	return report.Errorf(report.TooManyMatches, "At least %d match, and you expect at most %d. Narrow the selector, or raise `expectAtMost`.", max(waiting, room+1), *p.expectAtMost).On("expectAtMost")
}

// passedOver is the most messages that the action reads and leaves where they are.
func (p *bulkPlanner) passedOver() int64 {
	return max(0, p.queue.Waiting()-p.a.Matches.Value) + p.a.Plan.Unretryable
}

func (p *bulkPlanner) checkHeap() error {
	p.a.Plan.Rescans = p.passedOver() > 0
	if p.a.Kind.CanBePaced() && fillsHeap(p.version, p.address, p.queue, p.passedOver()) {
		return report.Errorf(report.Unsupported,
			"The queue is paging, and Artemis %s keeps in memory each paged message that it passes over: here up to %d, which can bring it down. Move the whole queue with `all: true`, a part at a time with `limit`, to one that is not paging and select there, or upgrade to %s. A moved message forgets its origin, so to retry, take the whole queue instead.",
			p.version, p.passedOver(), broker.SinceDeepActions)
	}
	return nil
}

// journey starts the matches, which were sent to the given address, on their way.
func (p *bulkPlanner) journey(ctx context.Context, address string) *journey {
	n := p.a.Matches.Value
	if !p.a.Matches.Exact {
		n = p.queue.Waiting()
	}
	load := cargo{durable: p.queue.Durable}
	if p.reachesScheduled() && p.queue.Scheduled > 0 {
		n += p.queue.Scheduled
	} else {
		load.some = func(condition selector.Selector) (bool, error) {
			return p.reader.AtLeast(ctx, p.queue.QueueRef, selector.And(p.match, condition), 1)
		}
	}
	if p.a.Limit != nil {
		n = min(n, *p.a.Limit-p.a.Done.Value)
	}
	load.count, load.bytes = n, bytesOf(p.queue, max(0, n-1))
	return p.newJourney(load, address)
}
