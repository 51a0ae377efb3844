package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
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
	*gate.Write
	kind    messageKind
	message broker.Message
	version broker.Version
	// address is that of the message's queue.
	address broker.Address
}

// messageCall is a method of broker.Writer that acts on one message.
type messageCall func(w *broker.Writer, ctx context.Context, q broker.QueueRef, id int64) error

var expiryCleared = report.Infof("EXPIRY_CLEARED", "The message has a time to live, and will have none in the queue that it arrives in.")

// writeMessage takes an action on one message through the gate. It completes the request.
func (s *Service) writeMessage(ctx context.Context, c policy.Caller, ref MessageRef, kind messageKind, r gate.Request,
	prepare func(context.Context, *messageWrite) (gate.Act, error),
) gate.Result {
	r.Action, r.Target = kind.Action, gate.OnQueue(ref.Broker, ref.Queue, "")
	if r.Detail == nil {
		r.Detail = gate.Detail{}
	}
	r.Detail["messageId"] = ref.MessageID
	var id int64
	ownInput := r.Input
	r.Input = func(w *gate.Write) (err error) {
		id, err = parseID(ref.MessageID, "messageId")
		if err != nil || ownInput == nil {
			return err
		}
		return ownInput(w)
	}
	r.Prepare = func(ctx context.Context, w *gate.Write) (gate.Act, error) {
		m := &messageWrite{Write: w, kind: kind, version: w.Broker.Version()}
		if err := m.find(ctx, id, ref.Timestamp); err != nil {
			return nil, err
		}
		return prepare(ctx, m)
	}
	return s.gate.Write(ctx, c, r)
}

func (m *messageWrite) find(ctx context.Context, id int64, timestamp time.Time) (err error) {
	if m.message, err = m.Reader.Find(ctx, m.Queue, id, timestamp); err != nil {
		return err
	}
	cover, err := m.CoverOf(ctx, m.message)
	if err != nil {
		return err
	}
	m.Covering = cover.Lifted
	m.Involve(cover.All().Names()...)
	if m.kind.TakesOut {
		if err := m.CheckStaysCovered(cover.Bound); err != nil {
			return err
		}
	}
	if m.address, err = m.View().Address(ctx, m.Queue.Address); err != nil {
		return err
	}
	// A browse of a paging queue can also show scheduled messages that were paged.
	if m.mayBePaged() && m.kind.stageMatters {
		scheduled, err := m.Reader.FindAt(ctx, m.Queue, broker.Scheduled, id)
		if err != nil {
			return err
		}
		if scheduled != nil {
			m.message = *scheduled
		}
	}
	if err := m.kind.check(m.Write, m.facts(m.message)); err != nil {
		return err
	}
	if m.kind.onlyHides {
		if err := m.CheckRemovalLasts(ctx, "A dead-letter and a delete last: use messageDeadLetter, or messageCopy and then messageDelete."); err != nil {
			return err
		}
	}
	m.warnIfOutOfReach()
	return nil
}

func (m *messageWrite) warnIfOutOfReach() {
	if m.mayBePaged() && !m.kind.reachesPaged(m.version) {
		m.Notify(report.Warnf("MAY_BE_PAGED",
			"The queue is paging, and Artemis %s cannot reach a message with %s while it is in a page file. If this one is, it stays where it is, and the result says so.", m.version, m.kind.Name))
	}
}

func (m *messageWrite) mayBePaged() bool {
	return m.address.Paging && m.message.Stage == broker.Waiting
}

func (m *messageWrite) facts(of broker.Message) messageFacts {
	return messageFacts{id: of.ID, queue: m.Queue.Name, stage: of.Stage, origin: of.Origin, version: m.version}
}

// send checks the message's way, and returns the act that makes the call.
func (m *messageWrite) send(ctx context.Context, way route.Way, call messageCall) (gate.Act, error) {
	cargo := route.Cargo{From: m.Queue.QueueRef, Address: m.message.Address, Count: 1, Durable: m.message.Durable, Message: &m.message}
	if m.message.Stage == broker.Waiting {
		// The questions are few, one for each way of being lost, so they count as one call.
		var err error
		if ctx, err = broker.AsOneCall(ctx); err != nil {
			return nil, err
		}
		cargo.Some = func(condition selector.Selector) (bool, error) {
			return m.Reader.Matches(ctx, m.Queue.QueueRef, m.message, condition)
		}
	}
	found, err := m.CheckRoute(ctx, cargo, way)
	if err != nil {
		return nil, err
	}
	if !m.message.ExpiresAt.IsZero() && !m.kind.expires {
		m.Notify(expiryCleared)
	}
	return func(ctx context.Context, writer *broker.Writer) error {
		return m.SendOne(ctx, found, func() error { return m.act(call)(ctx, writer) })
	}, nil
}

// lastingDelete returns the call that removes the message for good. From a non-destructive queue
// only a delete by selector does, so there the message must be the only match of one.
func (m *messageWrite) lastingDelete(ctx context.Context) (messageCall, error) {
	if lasts, err := m.RemovalLasts(ctx); lasts || err != nil {
		return (*broker.Writer).DeleteMessage, err
	}
	refusal := gate.NonDestructive(m.Queue.Name, "Only a delete by selector lasts, and none is sure to match this message alone. Use bulkDelete in one go, or messageDeadLetter.")
	if m.Queue.Scheduled > 0 || m.message.UserID == "" && m.message.Timestamp.IsZero() {
		return nil, refusal
	}
	like := broker.Like(m.message)
	checkAlone := func(ctx context.Context) error {
		matches, err := m.Reader.Browse(ctx, m.Queue.QueueRef, like, 1, 2)
		if slices.ContainsFunc(matches, func(other broker.Message) bool { return other.ID != m.message.ID }) {
			return refusal
		}
		return err
	}
	return func(w *broker.Writer, ctx context.Context, q broker.QueueRef, _ int64) error {
		if err := checkAlone(ctx); err != nil { // again, as a resent copy may have come since
			return broker.NotSent(err)
		}
		deleted, err := w.DeleteMessages(ctx, q, like)
		if err == nil && deleted == 0 {
			return broker.ErrNotReached
		}
		return err
	}, checkAlone(ctx)
}

// act makes the call on the message.
func (m *messageWrite) act(call messageCall) gate.Act {
	return func(ctx context.Context, writer *broker.Writer) error {
		err := call(writer, ctx, m.Queue.QueueRef, m.message.ID)
		if errors.Is(err, broker.ErrNotReached) {
			return m.whyNotReached(ctx)
		}
		return err
	}
}

// whyNotReached looks again: the broker says the same of a message that is gone
// as of one that it cannot reach.
func (m *messageWrite) whyNotReached(ctx context.Context) error {
	id := m.message.ID
	now, err := m.findAgain(ctx)
	if report.Is(err, report.NotFound) {
		return err
	}
	if err != nil {
		return report.Errorf(report.BrokerRefused, "The broker did not reach message %d, and changed nothing. It has just gone, or is in flight or in a page file. Browse again.", id)
	}
	if refusal := m.kind.reaches(m.facts(now)); refusal != nil {
		return refusal
	}
	switch {
	case m.kind.reachesPaged(m.version) || !m.address.Paging:
		return report.Errorf(report.Conflict, "Message %d was with a consumer at that moment, and is back in the queue. Try again, or pause the queue first.", id)
	case m.kind.paged == pagedNever && m.version.Before(broker.SinceDeepActions):
		return report.Errorf(report.Unsupported,
			"Message %d is in a page file, where no version of Artemis can reach it to expire it. Wait until it nears the head of the queue.", id)
	case m.kind.paged == pagedNever:
		return report.Errorf(report.Unsupported,
			"Message %d is in a page file, where no version of Artemis can reach it to expire it. Wait until it nears the head of the queue, or use messageMove.", id)
	}
	return report.Errorf(report.Unsupported,
		"Message %d is in a page file, where Artemis %s cannot reach it with %s. Wait until it nears the head of the queue, or upgrade to %s.", id, m.version, m.kind.Name, broker.SinceDeepActions)
}

func (m *messageWrite) findAgain(ctx context.Context) (broker.Message, error) {
	sample, err := m.Broker.Poller.Read(ctx, m.Queue.Name)
	if err != nil {
		return broker.Message{}, err
	}
	now, err := m.Reader.Find(ctx, sample.Queue, m.message.ID, m.message.Timestamp)
	if err == nil && now.Stage == broker.Waiting {
		// Page files also show a browse what has since gone to a consumer.
		if held, _ := m.Reader.FindAt(ctx, sample.Queue, broker.InFlight, now.ID); held != nil {
			return *held, nil
		}
	}
	return now, err
}
