package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// longestQueueName bounds the names that fletch creates, in bytes.
const longestQueueName = 1000

// QueueInput describes a queue to create. An empty Address is the queue's name.
type QueueInput struct {
	Broker, Name, Address string
	RoutingType           broker.RoutingType
	Filter                string
}

// CreateQueue makes a durable queue, and its address if need be.
func (s *Service) CreateQueue(ctx context.Context, c policy.Caller, in QueueInput, o gate.Options) gate.Result {
	ref := broker.QueueRef{Name: in.Name, Address: cmp.Or(in.Address, in.Name), RoutingType: in.RoutingType}
	var filter selector.Selector
	return s.gate.Write(ctx, c, gate.Request{
		Action: queueCreate, Options: o,
		Target: gate.OnAddress(in.Broker, ref.Address, in.Name),
		Detail: gate.Detail{"routingType": string(in.RoutingType), "filter": s.gate.Blank(in.Broker, in.Filter)},
		Input: func(w *gate.Write) (err error) {
			if err := cmp.Or(checkNewName("name", ref.Name), checkNewName("address", ref.Address)); err != nil {
				return err
			}
			filter, err = w.ParseSelector(in.Filter, "filter")
			w.Notify(filter.Notices()...)
			if err != nil {
				return err
			}
			return checkReach(w, ref, filter)
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			return func(ctx context.Context, writer *broker.Writer) error {
				return writer.CreateQueue(ctx, ref, filter.Filter())
			}, checkNewQueue(ctx, w, ref)
		},
	})
}

// checkReach refuses a queue that would learn more than the grant on its address gives.
func checkReach(w *gate.Write, ref broker.QueueRef, filter selector.Selector) error {
	// A wildcard address gets the messages of addresses that the grant may not cover.
	from := w.Place
	if w.Broker.Wildcards().In(ref.Address) {
		from = w.Broker.Place("", "")
		if !w.Rights.Allows(policy.QueuesWrite, from) {
			return report.Errorf(report.Forbidden, "A queue on the wildcard address %q gets other addresses' messages, so it needs %s on every queue of the broker.", ref.Address, policy.QueuesWrite)
		}
	}
	if err := gate.CheckBodyRight(w.Rights, from, filter); err != nil {
		return report.Blame(err, "filter")
	}
	return w.CheckNoDisclosure(from, ref)
}

// checkNewName refuses a name that clients could not use, or would misread.
func checkNewName(field, name string) error {
	switch {
	case gate.IsBlank(name) || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return report.Invalid(field, "The %s %q is blank, or has a space at one end or a control character. Remove that.", field, name)
	case len(name) > longestQueueName:
		return report.Invalid(field, "The %s has %d bytes, and %d is the most. Shorten it.", field, len(name), longestQueueName)
	case strings.Contains(name, "::"):
		return report.Invalid(field, "The %s %q holds ::, which the broker reads as address::queue. Give the one or the other.", field, name)
	case broker.Unsendable(name) || broker.InternalName(name):
		return report.Invalid(field, "The broker gives the %s %s a meaning of its own. Choose another.", field, name)
	}
	return nil
}

// checkNameIsFree looks among queues and diverts, which share one set of names.
func checkNameIsFree(ctx context.Context, w *gate.Write, name string) error {
	switch _, err := w.Broker.Poller.Read(ctx, name); {
	case err == nil:
		return report.Errorf(report.Conflict, "Broker %q already has a queue %q, and no queue or divert can share its name. Choose another.", w.Broker.Name, name).On("name")
	case !report.Is(err, report.NotFound):
		return err
	}
	diverts, err := w.Reader.DivertNames(ctx)
	if slices.Contains(diverts, name) {
		return report.Errorf(report.Conflict, "Broker %q already has a divert %q, and no queue or divert can share its name. Choose another.", w.Broker.Name, name).On("name")
	}
	return err
}

func checkNewQueue(ctx context.Context, w *gate.Write, ref broker.QueueRef) error {
	if err := checkNameIsFree(ctx, w, ref.Name); err != nil {
		return err
	}
	others, err := w.Reader.QueuesOn(ctx, ref.Address)
	if ref.RoutingType == broker.Anycast && slices.ContainsFunc(others, func(q broker.QueueConfig) bool { return q.RoutingType == broker.Anycast }) {
		w.Notify(report.Warnf("SHARES_TRAFFIC",
			"The address %q already has an anycast queue. The new one takes turns with it, so its consumers will get only part of the messages.", ref.Address))
	}
	return err
}

// DeleteQueue deletes a queue that is empty and has no consumer.
func (s *Service) DeleteQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: queueDelete, Options: o, Target: gate.OnQueue(brokerName, queue, ""),
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			switch {
			case w.Queue.Depth > 0:
				return nil, broker.NotEmpty(queue, w.Queue.Depth)
			case w.Queue.Consumers > 0:
				return nil, report.Errorf(report.Conflict, "The queue %q has %s. Stop them first.", queue, report.Plural(w.Queue.Consumers, "consumer"))
			case broker.Unsendable(queue):
				return nil, report.Invalid("queue", "The broker's management cannot be sent the name %s. Delete this queue with the broker's own command line.", queue)
			}
			if err := w.CheckNoneOnTheWay(ctx); err != nil {
				return nil, err
			}
			w.WarnOfEmptyingLink()
			address, err := w.Reader.Address(ctx, w.Queue.Address)
			if len(address.Queues) == 1 {
				w.Notify(report.Warnf("LAST_QUEUE",
					"This is the only queue of the address %q. What is sent there afterwards, dead letters included, is dropped unless a client has the queue made again.", address.Name))
			}
			return func(ctx context.Context, writer *broker.Writer) error {
				if broker.IsBin(queue) {
					return writer.DeleteBinQueue(ctx, w.Queue.QueueRef)
				}
				return writer.DeleteQueue(ctx, w.Queue.QueueRef)
			}, err
		},
	})
}

// PauseQueue stops deliveries from a queue.
func (s *Service) PauseQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: queuePause, Options: o, Target: gate.OnQueue(brokerName, queue, ""),
		Prepare: func(_ context.Context, w *gate.Write) (gate.Act, error) {
			w.Notify(report.Infof("PAUSE_EFFECT",
				"The queue goes on taking messages, and delivers none until it is resumed, even if the broker restarts. Consumers keep those that they already have."))
			w.WarnOfPausingLink()
			return s.setPaused(w, (*broker.Writer).PauseQueue, true), nil
		},
	})
}

// ResumeQueue lets deliveries from a queue go on.
func (s *Service) ResumeQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: queueResume, Options: o, Target: gate.OnQueue(brokerName, queue, ""),
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			address, err := w.Reader.Address(ctx, w.Queue.Address)
			if address.Paused {
				return nil, report.Errorf(report.Conflict,
					"The whole address %q is paused, so resuming this queue would deliver nothing. Resume the address in the broker's console.", address.Name)
			}
			return s.setPaused(w, (*broker.Writer).ResumeQueue, false), err
		},
	})
}

// setPaused returns the act that makes the call, and has the shared sample show its result at once.
func (s *Service) setPaused(w *gate.Write, call func(*broker.Writer, context.Context, broker.QueueRef) error, paused bool) gate.Act {
	return func(ctx context.Context, writer *broker.Writer) error {
		if err := call(writer, ctx, w.Queue.QueueRef); err != nil {
			return err
		}
		w.Broker.Poller.NotePaused(w.Queue.Name, paused)
		return s.bulk.YieldHold(ctx, w.Broker.Name, w.Queue.Name)
	}
}
