package broker

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/memory"
	"fletch/report"
	"fletch/selector"
)

const (
	// basePatience is how long a browser waits for a small message, beyond the time that it takes to find one.
	basePatience = 2 * time.Second
	// slowestRate is the bytes a second at which a busy broker is expected to prepare messages.
	// It can be silent until it has prepared all that there is credit for.
	slowestRate = 1 << 20
)

// patienceFor is how long a browser waits in silence for so many bytes, which took management so long to find.
func patienceFor(bytes int64, finding time.Duration) time.Duration {
	return basePatience + 2*finding + timeToPrepare(bytes)
}

func timeToPrepare(bytes int64) time.Duration {
	return time.Duration(float64(bytes) / slowestRate * float64(time.Second))
}

// errIdle is a browser's answer when nothing comes. The broker has no way to say that nothing will.
var errIdle = errors.New("nothing has arrived")

// standing is a queue as it is just before or after a browser has read it.
type standing struct {
	QueueConfig
	paging bool
}

// quiet reports whether no message can leave the queue's order and come back.
func (c Counters) quiet() bool { return c.Consumers == 0 && c.InFlight == 0 && c.Scheduled == 0 }

// stillSince reports whether nothing has come, gone or been delivered since an earlier reading.
func (s standing) stillSince(earlier Queue) bool {
	return s.quiet() && s.Incarnation == earlier.Incarnation && s.Counters == earlier.Counters
}

func (r *Reader) standing(ctx context.Context, q QueueRef) (standing, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return standing{}, err
	}
	var queue configAttributes
	var address struct{ Paging bool }
	err = r.c.read(ctx, id.queue(q).attributes(&queue, id.configAttributeNames()...), id.address(q.Address).attributes(&address, "Paging", "Address"))
	return standing{queue.config(q), address.Paging}, err
}

// browser reads a queue over AMQP, and takes nothing from it.
type browser struct {
	c        *client
	line     *line
	receiver *amqp.Receiver
	// from is the queue just before the attach.
	from standing
	slot chan struct{}
	// account pays for what is held only while the browser is open.
	account *memory.Account
	// singly has receive ask for each message only when the last has been counted. asked is set while one is due.
	singly, asked bool
}

// openBrowser waits so long for one of the slots, and attaches. Only a browser that is
// settled keeps no record of each message, and it is safe only because it copies.
func (r *Reader) openBrowser(
	ctx context.Context, slots chan struct{}, patience time.Duration, q QueueRef, match selector.Selector, mode amqp.SenderSettleMode,
) (_ *browser, err error) {
	if err := CheckAMQPName(q.Name, q.Address); err != nil {
		return nil, err
	}
	wait := time.NewTimer(patience)
	defer wait.Stop()
	select {
	case slots <- struct{}{}:
	case <-wait.C:
		return nil, report.Errorf(report.BrokerBusy, "Broker %q is being read over AMQP by as many as fletch allows at once. Try again shortly.", r.c.Name)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	options := &amqp.ReceiverOptions{
		SourceDistributionMode: amqp.SourceDistributionModeCopy, SourceCapabilities: []string{"queue"}, RequestedSenderSettleMode: &mode, Credit: -1,
	}
	if !match.IsEmpty() {
		options.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(filterOf(match))}
	}
	b := &browser{c: r.c, slot: slots, account: memory.From(ctx).Part()}
	connect := r.c.idleOrNewLine
	if slots == r.c.amqp.records {
		connect = r.c.tappedLine
	}
	if b.line, err = connect(ctx); err == nil {
		err = b.attach(ctx, r, q, options)
	}
	if err != nil {
		b.close(false)
		return nil, err
	}
	return b, nil
}

func (c *client) idleOrNewLine(ctx context.Context) (*line, error) {
	for l := c.amqp.take(); l != nil; l = c.amqp.take() {
		if l.conn.Err() == nil && l.to == c.identity.Load() {
			l.wire.allow(int64(c.limits.WholeRequestBytes))
			return l, nil
		}
		l.close()
	}
	return c.dialAMQP(ctx, nil)
}

// attach looks at the queue at the last moment: the broker creates one that is
// missing, and empties one that purges when the browser leaves.
func (b *browser) attach(ctx context.Context, r *Reader, q QueueRef, options *amqp.ReceiverOptions) error {
	source, err := b.line.prefixes.source(ctx, r, b.line.to.version, q)
	if err != nil {
		return err
	}
	if b.from, err = r.standing(ctx, q); err != nil {
		return err
	}
	if b.from.PurgeOnNoConsumers {
		return report.Errorf(report.Unsupported, "The queue has purge-on-no-consumers, and the broker would empty it after it had been read over AMQP.")
	}
	if b.from.Internal && !IsBin(q.Name) {
		return report.Errorf(report.Unsupported, "The queue is temporary or the broker's own, and may go at any moment. Reading it over AMQP could create it again.")
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if b.receiver, err = b.line.session.NewReceiver(ctx, source, options); err != nil {
		return b.c.linkProblem(err)
	}
	return nil
}

// ask lets the broker send so many more messages.
func (b *browser) ask(n int) error {
	if b.singly && b.asked {
		return nil
	}
	if b.singly {
		n, b.asked = 1, true
	}
	if err := b.receiver.IssueCredit(uint32(n)); err != nil {
		return b.c.linkProblem(err)
	}
	return nil
}

// next returns the next message for which there is credit, or errIdle.
func (b *browser) next(ctx context.Context, patience time.Duration) (*amqp.Message, error) {
	if m := b.receiver.Prefetched(); m != nil {
		return m, nil
	}
	for {
		read := b.line.wire.read.Load()
		waiting, cancel := context.WithTimeout(ctx, patience)
		m, err := b.receiver.Receive(waiting, nil)
		switch cancel(); {
		case err == nil:
			return m, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case b.line.wire.spent():
			return nil, report.Exceeded("wholeRequestBytes", b.c.limits.WholeRequestBytes, "The broker has sent more than fletch holds at once")
		case !errors.Is(err, context.DeadlineExceeded):
			return nil, b.c.linkProblem(err)
		case b.line.wire.read.Load()-read < 1<<10: // more than heartbeats is a large message on its way
			return nil, errIdle
		}
	}
}

// receive adds the next message to those with its key.
func (b *browser) receive(ctx context.Context, got map[key][]Message, patience time.Duration) error {
	if b.singly {
		if err := b.ask(1); err != nil {
			return err
		}
	}
	raw, err := b.next(ctx, patience)
	if err != nil {
		return err
	}
	b.asked = false
	if err := memory.Take(ctx, decodedCost(raw)); err != nil {
		return err
	}
	m := arrived(raw)
	got[keyOf(m)] = append(got[keyOf(m)], m)
	return nil
}

// collect receives until it has as many messages with each key as are coming.
func (b *browser) collect(ctx context.Context, got map[key][]Message, coming []Message, patience time.Duration) error {
	for k, rows := range byKey(coming) {
		for len(got[k]) < len(rows) {
			if err := b.receive(ctx, got, patience); err != nil {
				return err
			}
		}
	}
	return nil
}

// close detaches. The connection is used again only if all that was asked for has arrived.
func (b *browser) close(drained bool) {
	b.account.Close()
	b.c.detached.Go(func() {
		defer func() { <-b.slot }()
		ctx, cancel := context.WithTimeout(b.c.life, connectTimeout)
		defer cancel()
		if drained && b.receiver.Close(ctx) == nil {
			b.c.amqp.put(b.line)
		} else if b.line != nil {
			b.line.close()
		}
	})
}
