package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"fletch/broker"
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
func (s *Service) CreateQueue(ctx context.Context, c policy.Caller, in QueueInput, o WriteOptions) Result {
	ref := broker.QueueRef{Name: in.Name, Address: cmp.Or(in.Address, in.Name), RoutingType: in.RoutingType}
	var filter selector.Selector
	return s.write(ctx, c, request{
		action: queueCreate, WriteOptions: o,
		target: onAddress(in.Broker, ref.Address, in.Name),
		detail: detail{"routingType": string(in.RoutingType), "filter": s.blank(in.Broker, in.Filter)},
		input: func(w *write) (err error) {
			if err := cmp.Or(checkNewName("name", ref.Name), checkNewName("address", ref.Address)); err != nil {
				return err
			}
			filter, err = s.parseSelector(in.Filter, "filter")
			w.notify(filter.Notices()...)
			if err != nil {
				return err
			}
			return w.checkReach(ref, filter)
		},
		prepare: func(ctx context.Context, w *write) (act, error) {
			return func(ctx context.Context, writer *broker.Writer) error {
				return writer.CreateQueue(ctx, ref, filter.Filter())
			}, w.checkNewQueue(ctx, ref)
		},
	})
}

// checkReach refuses a queue that would learn more than the grant on its address gives.
func (w *write) checkReach(ref broker.QueueRef, filter selector.Selector) error {
	// A wildcard address gets the messages of addresses that the grant may not cover.
	if broker.IsWildcard(ref.Address) {
		w.place = w.site.place("", "")
		defer func() { w.place.Address = ref.Address }()
		if !w.rights.Allows(policy.QueuesWrite, w.place) {
			return report.Errorf(report.Forbidden, "A queue on the wildcard address %q gets other addresses' messages, so it needs %s on every queue of the broker.", ref.Address, policy.QueuesWrite)
		}
	}
	if refusal := checkBodyRight(w.rights, w.place, filter); refusal != nil {
		return refusal.On("filter")
	}
	return w.checkNoDisclosure(ref)
}

// checkNewName refuses a name that clients could not use, or would misread.
func checkNewName(field, name string) error {
	switch {
	case isBlank(name) || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return invalid(field, "The %s %q is blank, or has a space at one end or a control character. Remove that.", field, name)
	case len(name) > longestQueueName:
		return invalid(field, "The %s has %d bytes, and %d is the most. Shorten it.", field, len(name), longestQueueName)
	case strings.Contains(name, "::"):
		return invalid(field, "The %s %q holds ::, which the broker reads as address::queue. Give the one or the other.", field, name)
	case broker.Unsendable(name) || broker.InternalName(name):
		return invalid(field, "The broker gives the %s %s a meaning of its own. Choose another.", field, name)
	}
	return nil
}

// checkNameIsFree looks among queues and diverts, which share one set of names.
func (w *write) checkNameIsFree(ctx context.Context, name string) error {
	switch _, err := w.site.poller.Read(ctx, name); {
	case err == nil:
		return report.Errorf(report.Conflict, "Broker %q already has a queue %q, and no queue or divert can share its name. Choose another.", w.site.name, name).On("name")
	case !report.Is(err, report.NotFound):
		return err
	}
	diverts, err := w.reader.DivertNames(ctx)
	if slices.Contains(diverts, name) {
		return report.Errorf(report.Conflict, "Broker %q already has a divert %q, and no queue or divert can share its name. Choose another.", w.site.name, name).On("name")
	}
	return err
}

func (w *write) checkNewQueue(ctx context.Context, ref broker.QueueRef) error {
	if err := w.checkNameIsFree(ctx, ref.Name); err != nil {
		return err
	}
	others, err := w.reader.QueuesOn(ctx, ref.Address)
	if ref.RoutingType == broker.Anycast && slices.ContainsFunc(others, func(q broker.QueueConfig) bool { return q.RoutingType == broker.Anycast }) {
		w.notify(report.Warnf("SHARES_TRAFFIC",
			"The address %q already has an anycast queue. The new one takes turns with it, so its consumers will get only part of the messages.", ref.Address))
	}
	return err
}

// DeleteQueue deletes a queue that is empty and has no consumer.
func (s *Service) DeleteQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o WriteOptions) Result {
	return s.write(ctx, c, request{
		action: queueDelete, WriteOptions: o, target: onQueue(brokerName, queue),
		prepare: func(ctx context.Context, w *write) (act, error) {
			switch {
			case w.queue.Depth > 0:
				return nil, broker.NotEmpty(queue, w.queue.Depth)
			case w.queue.Consumers > 0:
				return nil, report.Errorf(report.Conflict, "The queue %q has %s. Stop them first.", queue, report.Plural(w.queue.Consumers, "consumer"))
			case broker.Unsendable(queue):
				return nil, invalid("queue", "The broker's management cannot be sent the name %s. Delete this queue with the broker's own command line.", queue)
			}
			address, err := w.reader.Address(ctx, w.queue.Address)
			if len(address.Queues) == 1 {
				w.notify(report.Warnf("LAST_QUEUE",
					"This is the only queue of the address %q. What is sent there afterwards, dead letters included, is dropped unless a client has the queue made again.", address.Name))
			}
			return func(ctx context.Context, writer *broker.Writer) error {
				return writer.DeleteQueue(ctx, w.queue.QueueRef)
			}, err
		},
	})
}

// PauseQueue stops deliveries from a queue.
func (s *Service) PauseQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o WriteOptions) Result {
	return s.write(ctx, c, request{
		action: queuePause, WriteOptions: o, target: onQueue(brokerName, queue),
		prepare: func(_ context.Context, w *write) (act, error) {
			w.notify(report.Infof("PAUSE_EFFECT",
				"The queue goes on taking messages, and delivers none until it is resumed, even if the broker restarts. Consumers keep those that they already have."))
			return func(ctx context.Context, writer *broker.Writer) error {
				return writer.PauseQueue(ctx, w.queue.QueueRef)
			}, nil
		},
	})
}

// ResumeQueue lets deliveries from a queue go on.
func (s *Service) ResumeQueue(ctx context.Context, c policy.Caller, brokerName, queue string, o WriteOptions) Result {
	return s.write(ctx, c, request{
		action: queueResume, WriteOptions: o, target: onQueue(brokerName, queue),
		prepare: func(ctx context.Context, w *write) (act, error) {
			address, err := w.reader.Address(ctx, w.queue.Address)
			if address.Paused {
				return nil, report.Errorf(report.Conflict,
					"The whole address %q is paused, so resuming this queue would deliver nothing. Resume the address in the broker's console.", address.Name)
			}
			return func(ctx context.Context, writer *broker.Writer) error {
				return writer.ResumeQueue(ctx, w.queue.QueueRef)
			}, err
		},
	})
}
