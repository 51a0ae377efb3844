package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

// Sender sends records to one target, on a connection of its own. After an error it can only be closed.
type Sender struct {
	c    *client
	to   Target
	line *line
	link *amqp.Sender
	last Progress
}

// Progress is what has become of one Send.
type Progress struct {
	// Accepted is how many the broker has said that it took, and Leading how many of those come before any other.
	Accepted, Leading int
}

// OpenSender attaches to a target that has been checked, since the broker creates what is missing of it.
func (w *Writer) OpenSender(ctx context.Context, to Target) (*Sender, error) {
	ctx, cancel := context.WithTimeout(ctx, w.c.access().Timeout)
	defer cancel()
	l, err := w.c.dialAMQP(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAMQP, NotSent(err))
	}
	name, err := l.prefixes.target(ctx, &Reader{w.handle}, to)
	if err != nil {
		l.close()
		return nil, fmt.Errorf("%w: %w", ErrNoAMQP, NotSent(err))
	}
	capability := "queue"
	if to.RoutingType == Multicast {
		capability = "topic"
	}
	link, err := l.session.NewSender(ctx, name, &amqp.SenderOptions{TargetCapabilities: []string{capability}, SettlementMode: amqp.SenderSettleModeUnsettled.Ptr()})
	if err != nil {
		l.close()
		return nil, w.c.linkProblem(err)
	}
	return &Sender{c: w.c, to: to, line: l, link: link}, nil
}

// Send sends them in order without waiting for each, and returns once the broker has accepted all, which it
// does whether or not a queue takes them. The error is NoAnswer if the fate of any is not known.
// With another error those that Progress counts have been accepted, and no others.
func (s *Sender) Send(ctx context.Context, batch []Consignment) error {
	s.last = Progress{}
	messages := make([]*amqp.Message, len(batch))
	for i, c := range batch {
		if err := CheckSendable(c.Record); err != nil {
			return report.Errorf(report.InvalidInput, "A message cannot be sent: %v.", err)
		}
		messages[i] = c.message(s.to)
	}
	return s.send(ctx, messages)
}

// Progress tells of the last Send.
func (s *Sender) Progress() Progress { return s.last }

func (s *Sender) send(ctx context.Context, messages []*amqp.Message) error {
	s.line.wire.allow(int64(s.c.limits.WholeRequestBytes))
	receipts, unsent := s.transfer(ctx, messages)
	patient := newWatchdog(ctx, s.c.access().Timeout)
	defer patient.stop()
	for i := range receipts {
		state, err := receipts[i].Wait(patient.ctx)
		if err != nil {
			return s.noAnswer()
		}
		patient.feed()
		if _, accepted := state.(*amqp.StateAccepted); accepted {
			s.last.Accepted++
		}
		if s.last.Accepted == i+1 {
			s.last.Leading++
		}
	}
	refusal, _ := errors.AsType[*amqp.Error](unsent)
	switch {
	case unsent != nil && (refusal == nil || refusal.Condition != amqp.ErrCondTransferLimitExceeded):
		return s.noAnswer()
	case s.last.Accepted < len(receipts):
		return report.Errorf(report.BrokerRefused, "Broker %q turned %s away. The address may be full, or the properties too large; its log has more.",
			s.c.Name, report.Plural(len(receipts)-s.last.Accepted, "message"))
	case unsent != nil && ctx.Err() != nil:
		return ctx.Err()
	case unsent != nil:
		return report.Errorf(report.BrokerBusy, "Broker %q has taken no message for %s, as when the address is full or blocked, or the disk is. Let its queues drain.", s.c.Name, s.c.access().Timeout)
	}
	return nil
}

// transfer writes messages until the broker has given no credit for one for the time of a call.
func (s *Sender) transfer(ctx context.Context, messages []*amqp.Message) ([]amqp.SendReceipt, error) {
	patient := newWatchdog(ctx, s.c.access().Timeout)
	defer patient.stop()
	receipts := make([]amqp.SendReceipt, 0, len(messages))
	for _, m := range messages {
		receipt, err := s.link.SendWithReceipt(patient.ctx, m, nil)
		if err != nil {
			return receipts, err
		}
		patient.feed()
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func (s *Sender) noAnswer() error {
	return report.Errorf(report.NoAnswer, "Broker %q did not say whether it has taken all that was sent over AMQP.", s.c.Name)
}

// Close ends the connection.
func (s *Sender) Close() { s.line.close() }

// watchdog ends its context when it has not been fed for some time.
type watchdog struct {
	ctx      context.Context
	cancel   context.CancelFunc
	timer    *time.Timer
	patience time.Duration
}

func newWatchdog(ctx context.Context, patience time.Duration) watchdog {
	ctx, cancel := context.WithCancel(ctx)
	return watchdog{ctx, cancel, time.AfterFunc(patience, cancel), patience}
}

func (w watchdog) feed() { w.timer.Reset(w.patience) }

func (w watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}

// DuplicateWindow is what an address remembers of the duplicate ids that it has been sent.
type DuplicateWindow struct {
	// Size is how many of the latest it keeps, and Lasts whether it keeps them over a restart.
	Size  int
	Lasts bool
}

// DuplicateWindow reads id-cache-size, the address's before the server's, and persist-id-cache.
func (r *Reader) DuplicateWindow(ctx context.Context, address string) (DuplicateWindow, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return DuplicateWindow{}, err
	}
	var server struct {
		IDCacheSize    int
		PersistIDCache bool
	}
	var settings struct{ IDCacheSize *int }
	if err := r.c.read(ctx, id.server.attributes(&server, "IDCacheSize", "PersistIDCache"), id.settingsInto(&settings, address)); err != nil {
		return DuplicateWindow{}, err
	}
	if settings.IDCacheSize != nil {
		server.IDCacheSize = *settings.IDCacheSize
	}
	return DuplicateWindow{Size: server.IDCacheSize, Lasts: server.PersistIDCache}, nil
}

// MayHaveForgotten reports whether a queue's address may no longer know the duplicate ids of
// n messages that were sent from a time on, when the queue's counter stood at added.
func (r *Reader) MayHaveForgotten(ctx context.Context, q QueueRef, n int64, since time.Time, added int64) (bool, error) {
	window, err := r.DuplicateWindow(ctx, q.Address)
	if err != nil {
		return false, err
	}
	now, err := r.ReadQueues(ctx, q)
	if err != nil {
		return false, err
	}
	if now.Queues[0] == nil {
		return false, NoQueue(r.c.Name, q.Name)
	}
	return max(now.Queues[0].Added-added, n) > int64(window.Size) || !window.Lasts && now.RestartedSince(since), nil
}
