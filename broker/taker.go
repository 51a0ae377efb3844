package broker

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
	"fletch/selector"
)

// takeBytes is about the most that one Take has, as the broker stores it.
const takeBytes = 6 << 20

// A move writes the id that a message had before, and a relay makes its duplicate id of that.
const notMovedIn = "It was sent straight to a queue of the bin, so it has no id by which a repeat could be recognized."

// Taker is a real consumer, of a queue that nobody else touches. That must have no limit of delivery attempts
// and no redelivery delay, since messages go back to it. After an error a Taker can only be closed.
type Taker struct {
	reader *Reader
	queue  QueueRef
	// link is no browser, but receives as one does.
	link *browser
	// acceptable is what Accept would acknowledge, and held counts those that it never will.
	acceptable []*amqp.Message
	held       int
}

// OpenTaker attaches to the queue, and takes nothing yet.
func (w *Writer) OpenTaker(ctx context.Context, q QueueRef) (*Taker, error) {
	if err := CheckAMQPName(q.Name, q.Address); err != nil {
		return nil, err
	}
	t := &Taker{reader: &Reader{w.handle}, queue: q, link: &browser{c: w.c}}
	var err error
	if t.link.line, err = w.c.tappedLine(ctx); err != nil {
		return nil, NotSent(err)
	}
	options := &amqp.ReceiverOptions{SourceCapabilities: []string{"queue"}, RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(), Credit: -1}
	if err := t.link.attach(ctx, t.reader, q, options); err != nil {
		t.link.line.close()
		return nil, NotSent(err)
	}
	return t, nil
}

// Take returns the next n messages in their order, where the caller knows that so many wait.
// It returns fewer if they are large, and at least one. They stay in the queue, in flight.
func (t *Taker) Take(ctx context.Context, n int) ([]Carried, error) {
	t.acceptable = nil
	head, err := t.awaitHead(ctx, n)
	if err != nil {
		return nil, err
	}
	if n = min(n, t.takeable(head)); n < 1 {
		return nil, report.Errorf(report.Unsupported, "A message at the head of %q cannot be relayed, and it stays there with those behind it. %s binRetry needs no AMQP.", t.queue.Name, unconvertible)
	}
	if err := t.link.ask(n); err != nil {
		return nil, err
	}
	t.link.line.wire.allow(math.MaxInt64 / 2) // the tap bounds what is held
	taken, verdicts := make([]Carried, n), verdictsOn(head)
	for i := range taken {
		handle, err := t.link.next(ctx, t.reader.c.access().Timeout)
		if errors.Is(err, errIdle) {
			return nil, t.silent()
		} else if err != nil {
			return nil, err
		}
		taken[i], _ = t.reader.c.carry(t.link.line.tap.next(), func(int) error { return nil }) // work in the background is never refused memory
		taken[i].judge(verdicts)
		if origin := taken[i].Record.Origin; taken[i].WhyNot == "" && (origin == nil || origin.MessageID == 0) {
			taken[i].refuse(notMovedIn)
		}
		if taken[i].WhyNot == "" {
			t.acceptable = append(t.acceptable, handle)
		} else {
			t.held++
		}
	}
	return taken, nil
}

// awaitHead browses the next n, since management shows none that is in flight. Those just moved in can lag.
func (t *Taker) awaitHead(ctx context.Context, n int) ([]Message, error) {
	for started := time.Now(); time.Since(started) < t.reader.c.access().Timeout; {
		// A paging queue still shows those that are held.
		head, err := t.reader.Browse(ctx, t.queue, selector.Selector{}, 1, n+t.held)
		if err != nil || len(head) > 0 {
			return head, err
		}
		select {
		case <-time.After(time.Millisecond + time.Since(started)/4):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, t.silent()
}

// takeable is how many of the head fit in one Take, and come before any that must be kept from AMQP.
func (t *Taker) takeable(head []Message) int {
	var bytes int64
	for i, row := range head {
		if row.mayNotConvert() {
			return i - t.held
		}
		if bytes += row.weight(); bytes > takeBytes && i > 0 {
			return i
		}
	}
	return len(head)
}

func (t *Taker) silent() error {
	return report.Errorf(report.BrokerBusy, "Broker %q has delivered no message for %s. The queue may be paused; its log has more.", t.reader.c.Name, t.reader.c.access().Timeout)
}

// Accept acknowledges those of the last Take that have no WhyNot, which removes them from the queue.
// The broker does not confirm that. It has done so by the time that it answers Close.
func (t *Taker) Accept(ctx context.Context) error {
	acceptable := t.acceptable
	t.acceptable = nil
	for _, handle := range acceptable {
		if err := t.link.receiver.AcceptMessage(ctx, handle); err != nil {
			return t.reader.c.linkProblem(err)
		}
	}
	return nil
}

// Close waits for the broker to detach it, whereupon all that it has not accepted waits in the queue again.
func (t *Taker) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	t.link.line.tap.discard()
	_ = t.link.receiver.Close(ctx) // the end of the connection gives them back too
	t.link.line.close()
}
