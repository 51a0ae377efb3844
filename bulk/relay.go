package bulk

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"fletch/broker"
	"fletch/receipt"
	"fletch/record"
	"fletch/report"
)

// A relay takes messages from a bin as a consumer, sends them on over AMQP with the origin that they had, and
// acknowledges them only once the receipt balances. If it is cut off, it sends the same batch again with
// the same duplicate ids, and the target keeps each message once.

const (
	// LargestRelay bounds one batch of a relay.
	LargestRelay = 1000
	// mostTakers bounds the connections that one action keeps to its bin.
	mostTakers = 8
	// acknowledgeWait bounds the wait for the broker to store a batch's acknowledgements.
	acknowledgeWait = 30 * time.Second
)

// Destination is the queue that a relay sends to.
type Destination struct {
	Environment string          `json:"environment"`
	Broker      string          `json:"broker"`
	Queue       broker.QueueRef `json:"queue"`
	// Window is the most that one batch may have, so that the queue's address remembers all their ids.
	Window int64 `json:"window"`
}

// Relayed is a relay's progress.
type Relayed struct {
	// Out is how many messages at the head of the part named OutOf may have been sent already.
	Out   int64  `json:"out,omitempty"`
	OutOf string `json:"outOf,omitempty"`
	// OutAt is when that batch began, and TargetAdded the target's counter then.
	OutAt       time.Time `json:"outAt,omitzero"`
	TargetAdded int64     `json:"targetAdded,omitempty"`
	// Round is in each duplicate id. A target remembers the id of a message that it drops, so after a loss there is a new round.
	Round int `json:"round,omitempty"`
	// Screened is set once a transfer has looked for what it cannot carry, and LeftOut has the user ids of that.
	Screened bool     `json:"screened,omitempty"`
	LeftOut  []string `json:"leftOut,omitempty"`
}

// Delivery is the terms on which a relay's batch may go.
type Delivery struct {
	To broker.Target
	// Added is the counter of its queue.
	Added   int64
	Receipt *receipt.Receipt
}

// relay is the links of one run.
type relay struct {
	far    *broker.Connection
	sender *broker.Sender
	// to is where the sender leads.
	to     broker.Target
	takers map[broker.QueueRef]*broker.Taker
	// staged is the parts of a transfer's bin that may have messages waiting.
	staged []Part
	// sent is how many have arrived in this run, and due when the rate allows more.
	sent int64
	due  time.Time
}

// leftIn counts the messages of a part that cannot be carried, as its taker does.
func (l *relay) leftIn(part broker.QueueRef) (held, passedOver int64) {
	if taker := l.takers[part]; taker != nil {
		return taker.Left()
	}
	return 0, 0
}

// leave closes the link to a part, and returns how many messages had to stay there.
func (l *relay) leave(part broker.QueueRef) int64 {
	held, passedOver := l.leftIn(part)
	if taker := l.takers[part]; taker != nil {
		taker.Close()
	}
	delete(l.takers, part)
	return held + passedOver
}

func (l *relay) close() {
	for part := range l.takers {
		l.leave(part)
	}
	if l.sender != nil {
		l.sender.Close()
		l.sender = nil
	}
}

// relayBatch sends on some of the messages that wait in a part, when the pace allows.
func (r *pacedRun) relayBatch(ctx context.Context, part Part, waiting int64) error {
	if err := r.awaitConsumers(ctx); err != nil {
		return err
	}
	if err := r.change(ctx, func(*Action) {}); err != nil {
		return err
	}
	if !sleep(ctx, time.Until(r.relay.due)) {
		return errStopped
	}
	size, err := r.relayRoom(ctx, min(waiting, r.relaySize()))
	if err != nil || size == 0 {
		return err
	}
	return r.carry(ctx, part, size, false)
}

// relaySize starts with one message, as a move does.
func (r *pacedRun) relaySize() int64 {
	a := r.action
	size := a.Plan.Relay.Window
	switch {
	case r.relay.sent == 0:
		return 1
	case a.BatchSize != nil:
		return min(size, int64(*a.BatchSize))
	case a.RateLimit != nil:
		size = min(size, max(1, int64(*a.RateLimit)/4))
	}
	if a.Plan.Bounded {
		return min(size, growth*r.relay.sent)
	}
	return size
}

func (r *pacedRun) relayRoom(ctx context.Context, wanted int64) (int64, error) {
	r.steering.full, r.steering.awaiting = false, false
	if !r.steering.watchesTargets() {
		return wanted, nil
	}
	source, err := r.conn.Reader.Queue(ctx, r.action.Source.Name, &r.action.Source)
	if err != nil {
		return 0, broker.NotSent(err)
	}
	if err := r.steering.checkArrivals(source); err != nil {
		return 0, err
	}
	to := r.action.Plan.Relay.Queue
	target, err := r.relay.far.Reader.Queue(ctx, to.Name, &to)
	return r.steering.room(target, wanted, r.relay.sent, 0), broker.NotSent(err)
}

// carry relays up to size messages. With again, they may have been sent before.
func (r *pacedRun) carry(ctx context.Context, part Part, size int64, again bool) error {
	began := time.Now()
	taker, consignments, err := r.take(ctx, part, size)
	if err != nil || len(consignments) == 0 {
		return broker.NotSent(err)
	}
	n := int64(len(consignments))
	delivery, err := r.clearRelay(ctx, part, consignments)
	if err != nil {
		return broker.NotSent(err)
	}
	if !again {
		err := r.change(ctx, func(a *Action) {
			out := &a.Plan.Relayed
			out.Out, out.OutOf, out.OutAt, out.TargetAdded = n, part.Queue.Name, began, delivery.Added
		})
		if err != nil {
			return err
		}
	}
	if !r.lease.Holds(r.action.Runner) {
		return errLeaseLost
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.relay.sender.Send(ctx, consignments); err != nil {
		return err
	}
	// Of a repeat the target rightly drops what it has, so its counters prove nothing.
	balance := receipt.Balance{Notices: []report.Notice{sentAgain}}
	if !again {
		balance = delivery.Receipt.Close(ctx, map[string]int64{WholeAction: n})
	}
	if balance.Unaccounted > 0 {
		return r.keepInBin(ctx, n, balance.Unaccounted)
	}
	if err := r.acknowledge(ctx, taker, part, n); err != nil {
		return err
	}
	if !again {
		r.relay.sent += n
	}
	if rate := r.action.RateLimit; rate != nil {
		r.relay.due = began.Add(time.Duration(n) * time.Second / time.Duration(*rate))
	}
	r.steering.observe(n, r.action.Done.Value+n)
	return r.store(ctx, func(a *Action) {
		a.countRelayed(n)
		a.account(balance)
		r.measureSpeed(a, r.relay.due)
	})
}

var sentAgain = report.Infof("SENT_AGAIN",
	"A batch that had got no answer was sent again with the same duplicate ids, by which the target drops what it has had. There is no receipt for that batch.")

// take returns the next messages of a part that can be carried, as they were before they came there.
func (r *pacedRun) take(ctx context.Context, part Part, size int64) (*broker.Taker, []broker.Consignment, error) {
	taker, err := r.takerOf(ctx, part.Queue)
	if err != nil {
		return nil, nil, err
	}
	taken, err := taker.Take(ctx, int(size))
	if err != nil {
		return nil, nil, err
	}
	var consignments []broker.Consignment
	for _, m := range taken {
		if m.WhyNot != "" {
			r.whyNotCarried = m.WhyNot
			continue
		}
		// The move into the bin has written the id that the message had in its source, which no other shares.
		id := fmt.Sprintf("fletch-%s-%d-%d", r.action.ID, r.action.Plan.Relayed.Round, m.Record.Origin.MessageID)
		consignments = append(consignments, broker.Consignment{Record: m.Unparked(part.From).Record, DuplicateID: id})
	}
	return taker, consignments, nil
}

func (r *pacedRun) takerOf(ctx context.Context, part broker.QueueRef) (*broker.Taker, error) {
	if taker := r.relay.takers[part]; taker != nil {
		return taker, nil
	}
	for other := range r.relay.takers {
		if len(r.relay.takers) >= mostTakers {
			r.relay.leave(other)
		}
	}
	taker, err := r.conn.Writer.OpenTaker(ctx, part)
	if err == nil {
		r.relay.takers[part] = taker
	}
	return taker, err
}

// clearRelay goes through both ends' gates, and has the sender lead where the route does.
func (r *pacedRun) clearRelay(ctx context.Context, part Part, consignments []broker.Consignment) (Delivery, error) {
	records := make([]record.Message, len(consignments))
	for i, c := range consignments {
		records[i] = c.Record
	}
	delivery, err := r.hooks.ClearRelay(ctx, r.action, part, records)
	if err != nil || r.relay.sender != nil && reflect.DeepEqual(r.relay.to, delivery.To) {
		return delivery, err
	}
	if r.relay.sender != nil {
		r.relay.sender.Close()
	}
	r.relay.to = delivery.To
	r.relay.sender, err = r.relay.far.Writer.OpenSender(ctx, delivery.To)
	return delivery, err
}

// acknowledge takes a batch out of its part. The depth falls only once the broker has stored that.
func (r *pacedRun) acknowledge(ctx context.Context, taker *broker.Taker, part Part, n int64) error {
	before, err := r.readPart(ctx, part)
	if err == nil {
		err = taker.Accept(ctx)
	}
	for started := time.Now(); err == nil && time.Since(started) < acknowledgeWait; sleep(ctx, time.Since(started)/4) {
		var now broker.Queue
		if now, err = r.readPart(ctx, part); err == nil && now.Depth <= before.Depth-n {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return report.Errorf(report.NoAnswer, "The last batch has arrived, but broker %q has not taken it out of the bin. Resume this, which sends nothing twice.", r.action.Broker)
}

// errKeptInBin marks a receipt that does not balance, for messages that have not been given up.
var errKeptInBin = errors.New("the bin still has the batch")

func (r *pacedRun) keepInBin(ctx context.Context, sent, missing int64) error {
	err := r.store(ctx, func(a *Action) {
		a.Plan.Relayed.Out = 0
		a.Plan.Relayed.Round++
	})
	if err != nil {
		return err
	}
	kept := "Nothing is lost, since the bin still has the whole batch."
	if sent > missing {
		kept += fmt.Sprintf(" So the %d that did arrive are in both places.", sent-missing)
	}
	return fmt.Errorf("%w: %w", errKeptInBin, report.Errorf(report.MessagesUnaccounted, "%s %s", receipt.Unaccounted(missing).Message, kept))
}

// countRelayed adds messages that have left the bin for the target.
func (a *Action) countRelayed(n int64) {
	a.Done.Value += n
	a.Plan.InBin -= n
	a.Plan.Relayed.Out -= n
	a.describeDoubt()
}
