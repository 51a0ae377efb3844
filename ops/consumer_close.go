package ops

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"fletch/audit"
	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// consumerIDForm matches a consumer's id, or its bare number.
var consumerIDForm = regexp.MustCompile(`^\d{1,19}(-[0-9a-f]{8})?$`)

// CloseConsumer closes one consumer of a queue, which gives back what it holds at no cost to the messages.
func (s *Service) CloseConsumer(ctx context.Context, c policy.Caller, brokerName, queue, id string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: consumerClose, Options: o, Target: gate.OnQueue(brokerName, queue, ""),
		Detail: gate.Detail{"consumerId": id},
		Input: func(*gate.Write) error {
			if !consumerIDForm.MatchString(id) {
				return report.Invalid("consumerId", "%q names no consumer. Give the `id` of one of the queue's `consumers`.", audit.Clip(id))
			}
			return nil
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			consumer, err := findConsumer(ctx, w.Reader, w.Queue.QueueRef, id)
			if err != nil {
				return nil, err
			}
			noteClient(w, consumer.ClientID, consumer.User, consumer.RemoteAddress)
			if err := checkConsumerCloses(w, consumer); err != nil {
				return nil, err
			}
			leaving := departure{consumers: []broker.Consumer{consumer}}
			if err := leaving.check(ctx, w, w.Reader); err != nil {
				return nil, err
			}
			if w.DryRun {
				leaving.announce(w)
			}
			return inTurn(func(ctx context.Context, turn *broker.Turn) error { return closeConsumer(ctx, w, turn, consumer.ID()) }), nil
		},
	})
}

// closeConsumer looks again, since the turn can have been long in coming.
func closeConsumer(ctx context.Context, w *gate.Write, turn *broker.Turn, id string) error {
	consumer, err := findConsumer(ctx, turn.Reader, w.Queue.QueueRef, id)
	if err != nil {
		return broker.NotSent(err)
	}
	leaving := departure{consumers: []broker.Consumer{consumer}}
	if err := leaving.check(ctx, w, turn.Reader); err != nil {
		return broker.NotSent(err)
	}
	leaving.announce(w)
	return turn.CloseConsumer(ctx, w.Queue.QueueRef, consumer)
}

// findConsumer takes a bare number only while the broker is not known to have given numbers twice.
func findConsumer(ctx context.Context, reader *broker.Reader, q broker.QueueRef, id string) (broker.Consumer, error) {
	consumers, err := reader.Consumers(ctx, q)
	if err != nil {
		return broker.Consumer{}, err
	}
	at := slices.IndexFunc(consumers, func(c broker.Consumer) bool { return c.ID() == id || strconv.FormatInt(c.Number, 10) == id })
	if at < 0 {
		return broker.Consumer{}, report.Errorf(report.NotFound,
			"The queue %q has no consumer %s. It may have left, or attached again under a new id. `consumers` lists them.", q.Name, id).On("consumerId")
	}
	found := consumers[at]
	if found.ID() == id {
		return found, nil
	}
	renumbered, err := reader.HasRenumbered(ctx)
	if renumbered {
		err = report.Errorf(report.Conflict,
			"The broker has started again without its journal, so the number %s may have passed to another consumer. "+
				"List the queue's `consumers`, and give the `id` of the one that you mean.", id).On("consumerId")
	}
	return found, err
}

func checkConsumerCloses(w *gate.Write, c broker.Consumer) error {
	switch {
	case c.IsBrokersOwn():
		return errBrokersOwn
	case !c.ClosesSingly():
		return report.Errorf(report.Unsupported,
			"The broker cannot close one %s consumer cleanly, and would harm the rest of its connection. Close that, %s, with connectionClose.",
			c.Protocol, c.ConnectionID)
	case c.Unsubscribes(w.Queue, w.Broker.Version()):
		return report.Errorf(report.WouldLoseMessages,
			"Before Artemis %s the broker deletes a durable subscription, messages and all, when it closes its AMQP consumer. Close the connection, %s, with connectionClose.",
			broker.SinceLastingSubscription, c.ConnectionID)
	}
	return nil
}
