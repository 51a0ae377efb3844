package broker

import (
	"context"
	"errors"
	"math"
	"slices"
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
	// shunned is the rows that must be kept from AMQP. The link's selector passes over them and their like, passedOver in all.
	shunned    []Message
	passedOver int
}

// OpenTaker attaches to the queue, and takes nothing yet.
func (w *Writer) OpenTaker(ctx context.Context, q QueueRef) (*Taker, error) {
	if err := CheckAMQPName(q.Name, q.Address); err != nil {
		return nil, err
	}
	t := &Taker{reader: &Reader{w.handle}, queue: q}
	if err := t.attach(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Taker) attach(ctx context.Context) (err error) {
	link := &browser{c: t.reader.c}
	if link.line, err = link.c.tappedLine(ctx); err != nil {
		return NotSent(err)
	}
	options := &amqp.ReceiverOptions{SourceCapabilities: []string{"queue"}, RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(), Credit: -1}
	if safe := t.safe(); !safe.IsEmpty() {
		options.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(filterOf(safe))}
	}
	if err := link.attach(ctx, t.reader, t.queue, options); err != nil {
		link.line.close()
		return NotSent(err)
	}
	t.link = link
	return nil
}

func (t *Taker) safe() selector.Selector {
	if len(t.shunned) == 0 {
		return selector.Selector{}
	}
	return selector.Fails(likeAny(t.shunned))
}

// Left counts the messages that it has found it cannot carry: those that it holds in flight, and those that wait.
func (t *Taker) Left() (held, passedOver int64) { return int64(t.held), int64(t.passedOver) }

// Take returns the next n messages in their order, where the caller knows that so many wait beside those that are Left.
// It returns fewer if they are large, and at least one. They stay in the queue, in flight.
// If some of them must be kept from AMQP it returns only those, each with a WhyNot, and passes over them from then on.
func (t *Taker) Take(ctx context.Context, n int) ([]Carried, error) {
	t.acceptable = nil
	head, err := t.awaitHead(ctx, n)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(head, Message.mayNotConvert) {
		return t.shun(ctx, slices.DeleteFunc(head, func(row Message) bool { return !row.mayNotConvert() }))
	}
	n = min(n, takeable(head))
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
		if IsBin(t.queue.Name) && taken[i].lacksFormerID() {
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

func (c Carried) lacksFormerID() bool {
	return c.WhyNot == "" && (c.Record.Origin == nil || c.Record.Origin.MessageID == 0)
}

// awaitHead browses the next n, since management shows none that is in flight. Those just moved in can lag.
func (t *Taker) awaitHead(ctx context.Context, n int) ([]Message, error) {
	for started := time.Now(); time.Since(started) < t.reader.c.access().Timeout; {
		// A paging queue still shows those that are held.
		head, err := t.reader.Browse(ctx, t.queue, t.safe(), 1, n+t.held)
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

// shun attaches anew, which gives back what was held.
func (t *Taker) shun(ctx context.Context, rows []Message) ([]Carried, error) {
	if t.shunned = append(t.shunned, rows...); len(t.shunned) > mostUnconvertible {
		return nil, report.Errorf(report.Unsupported,
			"Over %d messages of %q cannot be relayed, and they stay there with those behind them. Of each: %s binRetry needs no AMQP.", mostUnconvertible, t.queue.Name, unconvertible)
	}
	t.Close()
	if err := t.attach(ctx); err != nil {
		return nil, err
	}
	alike, err := t.reader.Browse(ctx, t.queue, likeAny(t.shunned), 1, 2*mostUnconvertible)
	t.held, t.passedOver = 0, len(alike)
	refused := make([]Carried, len(rows))
	for i, row := range rows {
		refused[i] = Carried{Message: row, WhyNot: unconvertible}
	}
	return refused, err
}

// takeable is how many of the head fit in one Take.
func takeable(head []Message) int {
	var bytes int64
	for i, row := range head {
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
	if t.link == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	t.link.line.tap.discard()
	_ = t.link.receiver.Close(ctx) // the end of the connection gives them back too
	t.link.line.close()
	t.link = nil
}
