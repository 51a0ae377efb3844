package ops

import (
	"context"
	"errors"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// MessageRef names one message.
type MessageRef struct {
	Broker, Queue, MessageID string
	// Timestamp, if not zero, finds the message at any depth.
	Timestamp time.Time
}

// messageWrite is a write to a message that has been found.
type messageWrite struct {
	*write
	message broker.Message
	version broker.Version
	// address is that of the message's queue.
	address broker.Address
}

// writeMessage takes an action on one message through the gate.
func (s *Service) writeMessage(ctx context.Context, c policy.Caller, ref MessageRef, r request, prepare func(context.Context, *messageWrite) (act, error)) Result {
	r.target = onQueue(ref.Broker, ref.Queue)
	if r.detail == nil {
		r.detail = detail{}
	}
	r.detail["messageId"] = ref.MessageID

	var id int64
	ownInput := r.input
	r.input = func(w *write) (err error) {
		if id, err = parseID(ref.MessageID, "messageId"); err == nil && ownInput != nil {
			err = ownInput(w)
		}
		return err
	}
	r.prepare = func(ctx context.Context, w *write) (act, error) {
		m := &messageWrite{write: w, version: w.site.poller.Health().Version}
		if err := m.find(ctx, id, ref.Timestamp); err != nil {
			return nil, err
		}
		do, err := prepare(ctx, m)
		return func(ctx context.Context, writer *broker.Writer) error {
			err := do(ctx, writer)
			if errors.Is(err, broker.ErrNotReached) {
				return m.whyNotReached(ctx)
			}
			return err
		}, err
	}
	return s.write(ctx, c, r)
}

func (m *messageWrite) find(ctx context.Context, id int64, timestamp time.Time) (err error) {
	if m.message, err = m.reader.Find(ctx, m.queue, id, timestamp); err != nil {
		return err
	}
	cover := m.view.Message(m.queue.QueueRef, m.message)
	m.covering = cover.Lifted
	if m.involve(cover.All().Names()...); m.action.takesOut && len(cover.Bound) > 0 {
		return staysCovered(cover.Bound)
	}
	if m.address, err = m.reader.Address(ctx, m.queue.Address); err != nil {
		return err
	}
	// A browse of a paging queue can also show scheduled messages that were paged.
	if m.address.Paging && m.message.Stage == broker.Waiting && (m.action == messageCopy || m.action == messageDeliverNow) {
		scheduled, err := m.reader.FindAt(ctx, m.queue, broker.Scheduled, id)
		if err != nil {
			return err
		}
		if scheduled != nil {
			m.message = *scheduled
		}
	}
	notices, refusal := m.facts(m.message).check(m.action)
	if refusal != nil {
		return refusal
	}
	m.notify(notices...)
	if m.address.Paging && m.message.Stage == broker.Waiting && !m.reachesPaged() {
		m.notify(report.Warnf("MAY_BE_PAGED",
			"The queue is paging, and Artemis %s cannot reach a message with %s while it is in a page file. If this one is, it stays where it is, and the result says so.", m.version, m.action.name))
	}
	return nil
}

func (m *messageWrite) facts(of broker.Message) messageFacts {
	return messageFacts{id: of.ID, queue: m.queue.Name, stage: of.Stage, origin: of.Origin, version: m.version}
}

func (m *messageWrite) reachesPaged() bool {
	return m.action == messageRetry || m.action != messageExpire && !m.version.Before(broker.SinceDeepActions)
}

// follow checks the message's way to where the action sends it.
func (m *messageWrite) follow(ctx context.Context, travel func(*journey) error) error {
	load := cargo{count: 1, durable: m.message.Durable, message: &m.message}
	if m.message.Stage == broker.Waiting {
		// The tests are few, one for each way of being lost, so they count as one call.
		ctx, err := broker.AsOneCall(ctx)
		if err != nil {
			return err
		}
		load.some = func(condition selector.Selector) (bool, error) {
			return m.reader.Matches(ctx, m.queue.QueueRef, m.message, condition)
		}
	}
	j := m.newJourney(load, m.message.Address)
	j.rewritten[broker.OriginalIDProperty] = m.message.ID
	if err := travel(j); err != nil {
		return err
	}
	if !m.message.ExpiresAt.IsZero() && m.action != messageExpire {
		m.notify(expiryCleared)
	}
	return nil
}

var expiryCleared = report.Infof("EXPIRY_CLEARED", "The message has a time to live, and will have none in the queue that it arrives in.")

// whyNotReached looks again: the broker says the same of a message that is gone
// as of one that it cannot reach.
func (m *messageWrite) whyNotReached(ctx context.Context) error {
	id := m.message.ID
	var now broker.Message
	sample, err := m.site.poller.Read(ctx, m.queue.Name)
	if err == nil {
		now, err = m.reader.Find(ctx, sample.Queue, id, m.message.Timestamp)
	}
	if err == nil && now.Stage == broker.Waiting {
		// Page files also show a browse what has since gone to a consumer.
		if held, _ := m.reader.FindAt(ctx, sample.Queue, broker.InFlight, id); held != nil {
			now = *held
		}
	}
	switch {
	case report.Is(err, report.NotFound):
		return err
	case err != nil:
		return report.Errorf(report.BrokerRefused, "The broker did not reach message %d, and changed nothing. It has just gone, or is in flight or in a page file. Browse again.", id)
	case m.facts(now).reachable(m.action) != nil:
		return m.facts(now).reachable(m.action)
	case m.reachesPaged() || !m.address.Paging:
		return report.Errorf(report.Conflict, "Message %d was with a consumer at that moment, and is back in the queue. Try again, or pause the queue first.", id)
	case m.action == messageExpire:
		return report.Errorf(report.Unsupported,
			"Message %d is in a page file, where no version of Artemis can reach it to expire it. Wait until it nears the head of the queue, or use messageMove.", id)
	}
	return report.Errorf(report.Unsupported,
		"Message %d is in a page file, where Artemis %s cannot reach it with %s. Wait until it nears the head of the queue, or upgrade to %s.", id, m.version, m.action.name, broker.SinceDeepActions)
}

// MoveMessage moves a message to another queue.
func (s *Service) MoveMessage(ctx context.Context, c policy.Caller, ref MessageRef, to string, o WriteOptions) Result {
	return s.transfer(ctx, c, ref, to, request{action: messageMove, WriteOptions: o}, (*broker.Writer).MoveMessage)
}

// CopyMessage puts a copy of a message in another queue.
func (s *Service) CopyMessage(ctx context.Context, c policy.Caller, ref MessageRef, to string, o WriteOptions) Result {
	return s.transfer(ctx, c, ref, to, request{action: messageCopy, WriteOptions: o}, (*broker.Writer).CopyMessage)
}

func (s *Service) transfer(ctx context.Context, c policy.Caller, ref MessageRef, to string, r request,
	send func(*broker.Writer, context.Context, broker.QueueRef, int64, string) error,
) Result {
	r.detail = detail{"target": to}
	r.input = func(*write) error { return checkTargetName(ref.Queue, to) }
	return s.writeMessage(ctx, c, ref, r, func(ctx context.Context, m *messageWrite) (act, error) {
		destination, err := m.targetQueue(ctx, to)
		if err != nil {
			return nil, err
		}
		if destination.Filter != "" {
			m.notify(targetFilterSkipped(to))
		}
		return func(ctx context.Context, writer *broker.Writer) error {
			return send(writer, ctx, m.queue.QueueRef, m.message.ID, to)
		}, m.follow(ctx, func(j *journey) error { return j.toQueue(ctx, destination) })
	})
}

// RetryMessage sends a message back to the origin that it records.
func (s *Service) RetryMessage(ctx context.Context, c policy.Caller, ref MessageRef, o WriteOptions) Result {
	return s.writeMessage(ctx, c, ref, request{action: messageRetry, WriteOptions: o}, func(ctx context.Context, m *messageWrite) (act, error) {
		origin := *m.message.Origin
		m.detail["target"] = origin.Queue
		if fillsHeap(m.version, m.address, m.queue, m.queue.Depth) {
			return nil, report.Errorf(report.Unsupported,
				"To retry one message, Artemis %s loads all of this paging queue (%s) into memory, which can bring the broker down. Use messageMove to %q, or upgrade to %s.",
				m.version, report.Plural(m.queue.Depth, "message"), origin.Queue, broker.SinceDeepActions)
		}
		home, err := m.intake(ctx, origin.Queue)
		switch {
		case report.Is(err, report.NotFound):
			return nil, notRetryable(m.message.ID, "the origin that it records, "+strconv.Quote(origin.Queue)+", is not a queue now")
		case err != nil:
			return nil, err
		case home.Address != broker.BareAddress(origin.Address):
			return nil, report.Errorf(report.WouldLoseMessages,
				"The message came through the address %q, but its queue %q is on another, and the broker would drop it. Use messageMove to %[2]q.", origin.Address, origin.Queue)
		}
		return func(ctx context.Context, writer *broker.Writer) error {
				return writer.RetryMessage(ctx, m.queue.QueueRef, m.message.ID)
			}, m.follow(ctx, func(j *journey) error {
				// The broker aims a retry at the queue alone only if that is not named like its address, and only for a core message.
				if origin.Queue != origin.Address && m.message.Protocol != "AMQP" {
					return j.pastDivertsTo(ctx, home)
				}
				return j.homeThrough(ctx, origin.Address, home)
			})
	})
}

// ExpireMessage sends a message to its expiry address, as if its time had run out.
func (s *Service) ExpireMessage(ctx context.Context, c policy.Caller, ref MessageRef, o WriteOptions) Result {
	return s.writeMessage(ctx, c, ref, request{action: messageExpire, WriteOptions: o}, func(ctx context.Context, m *messageWrite) (act, error) {
		to, err := m.expirySink(ctx, m.address, m.message.Address)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, writer *broker.Writer) error {
			return writer.ExpireMessage(ctx, m.queue.QueueRef, m.message.ID)
		}, m.follow(ctx, func(j *journey) error { return j.toSink(ctx, to) })
	})
}

// DeadLetterMessage sends a message to its queue's dead-letter address, as if its deliveries had failed.
func (s *Service) DeadLetterMessage(ctx context.Context, c policy.Caller, ref MessageRef, o WriteOptions) Result {
	return s.writeMessage(ctx, c, ref, request{action: messageDeadLetter, WriteOptions: o}, func(ctx context.Context, m *messageWrite) (act, error) {
		if m.address.Paging && m.version.Before(broker.SinceDeepActions) {
			return nil, report.Errorf(report.WouldLoseMessages,
				"The queue is paging, and Artemis %s strands every paged message that it passes on the way to this one, until its next restart. Use messageMove to the dead-letter queue, or upgrade to %s.",
				m.version, broker.SinceDeepActions)
		}
		return func(ctx context.Context, writer *broker.Writer) error {
			return writer.DeadLetterMessage(ctx, m.queue.QueueRef, m.message.ID)
		}, m.follow(ctx, func(j *journey) error { return j.toSink(ctx, deadLetterSink(m.address)) })
	})
}

// DeleteMessage removes a message for good.
func (s *Service) DeleteMessage(ctx context.Context, c policy.Caller, ref MessageRef, o WriteOptions) Result {
	return s.writeMessage(ctx, c, ref, request{action: messageDelete, WriteOptions: o}, func(_ context.Context, m *messageWrite) (act, error) {
		return func(ctx context.Context, writer *broker.Writer) error {
			return writer.DeleteMessage(ctx, m.queue.QueueRef, m.message.ID)
		}, nil
	})
}

// DeliverMessage makes a scheduled message due now.
func (s *Service) DeliverMessage(ctx context.Context, c policy.Caller, ref MessageRef, o WriteOptions) Result {
	return s.writeMessage(ctx, c, ref, request{action: messageDeliverNow, WriteOptions: o}, func(_ context.Context, m *messageWrite) (act, error) {
		return func(ctx context.Context, writer *broker.Writer) error {
			return writer.DeliverMessage(ctx, m.queue.QueueRef, m.message.ID)
		}, nil
	})
}
