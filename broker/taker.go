package broker

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

const (
	// takeWeight is about the most memory that one Take holds.
	takeWeight = 16 << 20
	// returnWait is how long released messages are given to show in a browse.
	returnWait = 5 * time.Second
)

// Taker is a real consumer, of a queue that nobody else touches. That must have no limit of delivery attempts
// and no redelivery delay, since messages are given back to it. After an error a Taker can only be closed.
type Taker struct {
	reader *Reader
	queue  QueueRef
	// link is no browser, but receives as one does.
	link *browser
	// owed is the credit that the broker has not used.
	owed int
	// each is about the weight of one message, and acceptable what Accept would acknowledge.
	each       int
	acceptable []*amqp.Message
}

// delivery is a message in flight.
type delivery struct {
	Carried
	handle *amqp.Message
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
	t.each = 2 * int(t.link.from.BytesEach())
	return t, nil
}

// Take returns the next n messages in their order, where the caller knows that so many wait.
// It returns fewer if they are large, and at least one. They stay in the queue, in flight.
func (t *Taker) Take(ctx context.Context, n int) ([]Carried, error) {
	t.acceptable = nil
	taken, err := t.receive(ctx, min(n, max(1, takeWeight/max(1, t.each))))
	if err == nil {
		taken, err = t.settleDoubts(ctx, taken)
	}
	if err != nil {
		return nil, err
	}
	carried, weight := make([]Carried, len(taken)), 0
	for i, d := range taken {
		carried[i], weight = d.Carried, weight+d.weight
		if d.WhyNot == "" {
			t.acceptable = append(t.acceptable, d.handle)
		}
	}
	t.each = weight / len(taken)
	return carried, nil
}

// receive takes up to n. What comes beyond takeWeight goes back once no credit is left to bring it again.
func (t *Taker) receive(ctx context.Context, n int) (taken []delivery, _ error) {
	if n > t.owed {
		if err := t.link.ask(n - t.owed); err != nil {
			return nil, err
		}
		t.owed = n
	}
	t.link.line.wire.allow(math.MaxInt64 / 2) // the tap bounds what is held
	var surplus []delivery
	for weight := 0; t.owed > 0 && len(taken)+len(surplus) < n; t.owed-- {
		handle, err := t.link.next(ctx, t.reader.c.access().Timeout)
		if errors.Is(err, errIdle) && len(taken) > 0 && len(surplus) == 0 {
			break
		}
		if errors.Is(err, errIdle) {
			return nil, report.Errorf(report.BrokerBusy, "Broker %q has delivered no message for %s. The queue may be paused; its log has more.", t.reader.c.Name, t.reader.c.access().Timeout)
		}
		if err != nil {
			return nil, err
		}
		p := t.link.line.tap.next()
		if weight >= takeWeight {
			surplus = append(surplus, delivery{handle: handle})
			continue
		}
		got, _ := t.reader.c.carry(p, func(int) error { return nil }) // work in the background is never refused memory
		taken, weight = append(taken, delivery{got, handle}), weight+got.weight
	}
	return taken, t.release(ctx, surplus)
}

// release puts messages back in their places, and counts no delivery.
func (t *Taker) release(ctx context.Context, deliveries []delivery) error {
	for _, d := range deliveries {
		if err := t.link.receiver.ReleaseMessage(ctx, d.handle); err != nil {
			return t.reader.c.linkProblem(err)
		}
	}
	return nil
}

// settleDoubts gives back those that may hide a body, since management shows none in flight, looks at them, and takes them again.
func (t *Taker) settleDoubts(ctx context.Context, taken []delivery) ([]delivery, error) {
	var doubtful []delivery
	var messages []Message
	var places []int
	for i, d := range taken {
		if d.mayHideBody {
			doubtful, messages, places = append(doubtful, d), append(messages, d.Message), append(places, i)
		}
	}
	if len(doubtful) == 0 {
		return taken, nil
	}
	if err := t.release(ctx, doubtful); err != nil {
		return nil, err
	}
	verdicts, err := t.awaitVerdicts(ctx, messages)
	if err != nil {
		return nil, err
	}
	for len(places) > 0 {
		again, err := t.receive(ctx, len(places))
		if err != nil {
			return nil, err
		}
		for i, d := range again {
			d.judge(verdicts)
			taken[places[i]] = d
		}
		places = places[len(again):]
	}
	return taken, nil
}

func (t *Taker) awaitVerdicts(ctx context.Context, doubtful []Message) (map[key]string, error) {
	deadline := time.Now().Add(returnWait)
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		verdicts, err := t.reader.lookAtBodies(ctx, t.queue, doubtful)
		lacksOne := slices.ContainsFunc(doubtful, func(m Message) bool {
			_, found := verdicts[keyOf(m)]
			return !found
		})
		if err != nil || !lacksOne || time.Now().After(deadline) {
			return verdicts, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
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
