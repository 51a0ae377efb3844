package broker

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/memory"
	"fletch/report"
	"fletch/selector"
)

// RecordScan is a pass over a queue's waiting messages, each as a record. It takes nothing from the queue.
type RecordScan struct {
	reader  *Reader
	browser *browser
	match   selector.Selector
	// expected is how many will come, since the broker does not say when it has sent the last.
	expected, issued, received int64
	// unscreened is how many more match, and are not asked for.
	unscreened int64
	// window is how much credit is kept issued.
	window   int64
	patience time.Duration
	// ended is set once the broker has fallen silent, and exhausted once Next has given false.
	ended, exhausted bool
	// ready has the messages that were read ahead, while there was doubt about one's body.
	ready []Carried
	// paid is the most memory that they have taken at once.
	paid int
	// priorities has a bit for each that has come.
	priorities uint
}

// Records begins a pass over the matches. It takes the management lock to count them, and to look at the core ones, a page at a time.
func (r *Reader) Records(ctx context.Context, q Queue, match selector.Selector) (*RecordScan, error) {
	return r.FirstRecords(ctx, q, match, math.MaxInt64)
}

// FirstRecords is Records for a caller who needs at most so many. The pass may end after those.
func (r *Reader) FirstRecords(ctx context.Context, q Queue, match selector.Selector, most int64) (*RecordScan, error) {
	if err := checkNotRewritten(match); err != nil {
		return nil, err
	}
	screened, err := r.screen(ctx, q, match, most)
	if err != nil {
		return nil, err
	}
	match = screened.safe
	b, err := r.openBrowser(ctx, r.c.amqp.records, r.c.limits.LockWait, q.QueueRef, match, amqp.SenderSettleModeSettled)
	if err != nil {
		return nil, err
	}
	s := &RecordScan{reader: r, browser: b, match: match}
	started := time.Now()
	if s.expected, err = r.ExactCount(ctx, b.from.Queue, match); err == nil {
		err = b.account.Take(ctx, int(min(payloadWindow, b.from.Bytes)))
	}
	if err != nil {
		b.close(false)
		return nil, err
	}
	s.unscreened = max(0, s.expected-screened.reach)
	s.expected -= s.unscreened
	for _, row := range screened.leftOut {
		s.ready = append(s.ready, Carried{Message: row, WhyNot: unconvertible})
	}
	average := max(1, b.from.BytesEach())
	s.window = min(max(scanWindow/average, narrowestScan), scanCredit)
	s.patience = patienceFor(min(s.window, s.expected)*average, time.Since(started))
	return s, nil
}

// Left is how many matches Next has not given, and that may still be there.
func (s *RecordScan) Left() int64 {
	if s.ended {
		return int64(len(s.ready))
	}
	return s.unscreened + s.expected - s.received + int64(len(s.ready))
}

// Next returns the next message, or false when no more will come. Its memory is paid for until the next call.
func (s *RecordScan) Next(ctx context.Context) (Carried, bool, error) {
	if len(s.ready) == 0 {
		if err := s.fill(ctx); err != nil || len(s.ready) == 0 {
			s.ready, s.exhausted = nil, true
			return Carried{}, false, err
		}
	}
	next := s.ready[0]
	s.ready[0], s.ready = Carried{}, s.ready[1:]
	return next, true, nil
}

// fill receives one message. If that may hide a body it reads on, so that one browse can look at many.
func (s *RecordScan) fill(ctx context.Context) error {
	for held := 0; len(s.ready) == 0 || s.ready[0].mayHideBody && len(s.ready) < scanCredit && held < scanWindow; {
		p, more, err := s.receive(ctx)
		if err != nil {
			return err
		}
		if !more {
			break
		}
		got, err := s.reader.c.carry(p, func(bytes int) error { return s.afford(ctx, held+bytes) })
		if err != nil {
			return err
		}
		// A paging queue shows those too.
		if s.browser.from.Scheduled > 0 && got.Message.ScheduledFor.After(time.Now()) {
			got.refuse(stillScheduled)
		}
		s.priorities |= 1 << got.Message.Priority
		s.ready, held = append(s.ready, got), held+got.weight
	}
	doubtful := doubtfulOf(s.ready)
	if len(doubtful) == 0 {
		return nil
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	verdicts, err := s.reader.lookAtBodies(memory.With(ctx, scratch), s.browser.from.QueueRef, doubtful)
	for i := range s.ready {
		s.ready[i].judge(verdicts)
	}
	return err
}

func (s *RecordScan) afford(ctx context.Context, bytes int) error {
	if bytes <= s.paid {
		return nil
	}
	more := bytes - s.paid
	s.paid = bytes
	return s.browser.account.Take(ctx, more)
}

func (s *RecordScan) receive(ctx context.Context) (_ payload, more bool, _ error) {
	b := s.browser
	if s.ended || s.received == s.expected {
		return payload{}, false, nil
	}
	if owed := s.issued - s.received; owed <= s.window/2 && s.issued < s.expected {
		credit := min(s.window-owed, s.expected-s.issued)
		if err := b.ask(int(credit)); err != nil {
			return payload{}, false, err
		}
		s.issued += credit
	}
	b.line.wire.allow(math.MaxInt64 / 2) // the tap bounds what is held
	for waited := s.patience; ; waited += s.patience {
		_, err := b.next(ctx, s.patience)
		if err == nil {
			s.received++
			return b.line.tap.next(), true, nil
		}
		if !errors.Is(err, errIdle) {
			return payload{}, false, err
		}
		now, err := s.reader.standing(ctx, b.from.QueueRef)
		if err != nil || now.Gone() != b.from.Gone() || now.InFlight+now.Scheduled > 0 || now.Depth < b.from.Depth {
			s.ended = true // the rest may have left
			return payload{}, false, err
		}
		if waited >= b.c.access().Timeout {
			return payload{}, false, report.Errorf(report.BrokerBusy, "Broker %q has not sent the rest of the messages in %s. Try again, and look at its log.", b.c.Name, b.c.access().Timeout)
		}
	}
}

// Gaps says why the pass may have missed a message that matched when it began. With none, once
// Next has given false, it saw them all. What has arrived since is no gap, nor is what is Left.
func (s *RecordScan) Gaps(ctx context.Context) ([]report.Notice, error) {
	from := s.browser.from
	var gaps []report.Notice
	if from.Scheduled > 0 {
		gaps = append(gaps, report.Warnf("SCHEDULED_LEFT_OUT",
			"The queue had %s, which cannot be read whole before their time.", report.Plural(from.Scheduled, "scheduled message")))
	}
	if from.InFlight > 0 {
		gaps = append(gaps, report.Warnf("IN_FLIGHT_LEFT_OUT",
			"The queue had %s in flight, which cannot be read whole. Stop its consumers.", report.Plural(from.InFlight, "message")))
	}
	if s.Left() > 0 && !s.exhausted {
		return gaps, nil
	}
	steady, err := s.wasSteady(ctx)
	if err == nil && !steady {
		gaps = append(gaps, report.Warnf("QUEUE_CHANGED",
			"Messages left the queue, or arrived ahead of others, while it was read, so some may have been missed. Stop its consumers and senders. If it has none, look in the broker's log."))
	}
	return gaps, err
}

// wasSteady reports whether those that came are the ones that were counted.
func (s *RecordScan) wasSteady(ctx context.Context) (bool, error) {
	from := s.browser.from
	now, err := s.reader.standing(ctx, from.QueueRef)
	switch {
	case err != nil || s.received != s.expected+s.unscreened || now.Incarnation != from.Incarnation:
		return false, err
	case s.expected == 0 || now.Added == from.Added:
		return true, nil
	}
	// An arrival can only have stood in for one that had left, or that it had overtaken.
	noneLeft := now.Gone() == from.Gone() && now.InFlight == from.InFlight && now.Scheduled == from.Scheduled && !now.Replaces()
	if !noneLeft || bits.OnesCount(s.priorities) > 1 {
		return false, nil
	}
	lower := selector.Below(PriorityHeader, int64(bits.TrailingZeros(s.priorities)))
	overtaken, err := s.reader.AtLeast(ctx, from.QueueRef, selector.And(lower, s.match), 1)
	return !overtaken, err
}

// Close ends the pass at once.
func (s *RecordScan) Close() { s.browser.close(false) }
