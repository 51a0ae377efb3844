package ops

import (
	"context"
	"errors"
	"strconv"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

// MoveMessage moves a message to another queue.
func (s *Service) MoveMessage(ctx context.Context, c policy.Caller, ref MessageRef, to string, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageMove, toQueue(ref, to, o), func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		return m.sendToQueue(ctx, to, route.Move, (*broker.Writer).MoveMessage)
	})
}

// CopyMessage puts a copy of a message in another queue.
func (s *Service) CopyMessage(ctx context.Context, c policy.Caller, ref MessageRef, to string, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageCopy, toQueue(ref, to, o), func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		return m.sendToQueue(ctx, to, route.Copy, (*broker.Writer).CopyMessage)
	})
}

func toQueue(ref MessageRef, to string, o gate.Options) gate.Request {
	return gate.Request{
		Options: o, Detail: gate.Detail{"target": to},
		Input: func(*gate.Write) error { return gate.CheckTargetName(ref.Queue, to) },
	}
}

func (m *messageWrite) sendToQueue(ctx context.Context, to string, way func(broker.QueueConfig) route.Way,
	call func(*broker.Writer, context.Context, broker.QueueRef, int64, string) error,
) (gate.Act, error) {
	target, err := m.TargetQueue(ctx, to)
	if err != nil {
		return nil, err
	}
	m.Notify(route.FilterSkipped(target)...)
	return m.send(ctx, way(target), func(w *broker.Writer, ctx context.Context, q broker.QueueRef, id int64) error {
		return call(w, ctx, q, id, to)
	})
}

// RetryMessage sends a message back to the origin that it records.
func (s *Service) RetryMessage(ctx context.Context, c policy.Caller, ref MessageRef, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageRetry, gate.Request{Options: o}, func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		origin := m.message.Origin.Queue
		m.Detail["target"] = origin
		home, err := route.FindHome(ctx, m.View(), m.Queue.QueueRef, origin)
		if errors.Is(err, route.ErrNoHome) || errors.Is(err, route.ErrCircular) {
			return nil, notRetryable(m.message.ID, "the origin that it records, "+strconv.Quote(origin)+", is not a queue now")
		}
		if err != nil {
			return nil, err
		}
		m.Notify(route.TwinWarning(ctx, m.View(), m.Queue, home)...)
		if m.address.FillsHeap(m.version, m.Queue, m.Queue.Depth) {
			return m.retryByMove(ctx, home)
		}
		return m.send(ctx, route.Retry(home), (*broker.Writer).RetryMessage)
	})
}

// retryByMove is for a broker whose own retry reads on past its message, and loads the whole queue. A move passes over no paged message.
func (m *messageWrite) retryByMove(ctx context.Context, home route.Home) (gate.Act, error) {
	m.kind.paged = pagedSinceDeepActions
	m.Notify(report.Infof("RETRY_AS_MOVE",
		"Artemis %s would load all of this paging queue into memory to retry one message. So it is moved straight to its original queue, past that queue's filter, diverts and other subscribers.", m.version))
	m.warnIfOutOfReach()
	return m.send(ctx, route.Move(home.QueueConfig), func(w *broker.Writer, ctx context.Context, q broker.QueueRef, id int64) error {
		return w.MoveMessage(ctx, q, id, home.Name)
	})
}

// ExpireMessage sends a message to its expiry address, as if its time had run out.
func (s *Service) ExpireMessage(ctx context.Context, c policy.Caller, ref MessageRef, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageExpire, gate.Request{Options: o}, func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		sink, err := route.ExpirySink(ctx, m.View(), m.address, m.message.Address)
		if err != nil {
			return nil, err
		}
		m.Detail["target"] = sink.Address
		return m.send(ctx, route.ToSink(sink), (*broker.Writer).ExpireMessage)
	})
}

// DeadLetterMessage sends a message to its queue's dead-letter address, as if its deliveries had failed.
func (s *Service) DeadLetterMessage(ctx context.Context, c policy.Caller, ref MessageRef, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageDeadLetter, gate.Request{Options: o}, func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		if m.address.LoadsWhatItPasses(m.version) {
			return nil, report.Errorf(report.WouldLoseMessages,
				"The queue is paging, and Artemis %s strands every paged message that it passes on the way to this one, until its next restart. Use messageMove to the dead-letter queue, or upgrade to %s.",
				m.version, broker.SinceDeepActions)
		}
		sink := route.DeadLetterSink(m.address)
		m.Detail["target"] = sink.Address
		return m.send(ctx, route.ToSink(sink), (*broker.Writer).DeadLetterMessage)
	})
}

// DeleteMessage removes a message for good.
func (s *Service) DeleteMessage(ctx context.Context, c policy.Caller, ref MessageRef, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageDelete, gate.Request{Options: o}, func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		m.WarnOfEmptyingLink()
		call, err := m.lastingDelete(ctx)
		return m.act(call), err
	})
}

// DeliverMessage makes a scheduled message due now.
func (s *Service) DeliverMessage(ctx context.Context, c policy.Caller, ref MessageRef, o gate.Options) gate.Result {
	return s.writeMessage(ctx, c, ref, messageDeliverNow, gate.Request{Options: o}, func(_ context.Context, m *messageWrite) (gate.Act, error) {
		return m.act((*broker.Writer).DeliverMessage), nil
	})
}
