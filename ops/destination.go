package ops

import (
	"context"
	"fmt"
	"strconv"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

func checkTargetName(source, to string) error {
	switch {
	case isBlank(to) || broker.Unsendable(to):
		return invalid("target", "%q cannot be a target. Give the name of a queue.", to)
	case to == source:
		return invalid("target", "The target is the queue itself. Choose another.")
	}
	return nil
}

// targetQueue finds the queue that a caller has chosen to send messages to. The
// broker would also take a divert's name, or address::queue.
func (w *write) targetQueue(ctx context.Context, name string) (broker.Intake, error) {
	to, err := w.intake(ctx, name)
	if err != nil && !report.Is(err, report.NotFound) {
		return to, err
	}
	place := w.site.place(name, to.Address)
	permitted := w.rights.Allows(policy.MessagesWrite, place)
	switch {
	case err != nil, !permitted && !w.rights.Allows(policy.BrokerView, place):
		return to, broker.NoQueue(w.site.name, name).On("target")
	case !permitted:
		return to, forbidden(policy.MessagesWrite, place).On("target")
	}
	return to, nil
}

// intake reads the queue of that name with its rules, or answers NotFound.
func (w *write) intake(ctx context.Context, name string) (broker.Intake, error) {
	sample, err := w.site.poller.Read(ctx, name)
	if err != nil {
		return broker.Intake{}, err
	}
	return w.reader.Intake(ctx, sample.QueueRef)
}

// describe names a queue that the broker chose, unless the caller may not view it.
func (w *write) describe(q broker.QueueRef) string {
	if w.rights.Allows(policy.BrokerView, w.site.place(q.Name, q.Address)) {
		return "the queue " + strconv.Quote(q.Name)
	}
	return "a queue that you may not view"
}

// checkNoDisclosure keeps a caller from reading messages by sending them, from
// where they may not read, to where they may.
func (w *write) checkNoDisclosure(to broker.QueueRef) error {
	if !w.rights.Allows(policy.MessagesRead, w.place) && w.rights.Allows(policy.MessagesRead, w.site.place(to.Name, to.Address)) {
		return report.Errorf(report.Forbidden,
			"This would put messages that you may not read into %q, where you may. It needs %s on their source too.", to.Name, policy.MessagesRead)
	}
	return nil
}

// sink is an address to which the broker sends what a queue gives up on.
type sink struct {
	// kind is "dead-letter" or "expiry", as in the names of the broker's settings.
	kind string
	// settingsOf is the address whose settings name this one.
	settingsOf string
	address    string
	// autoQueue is the queue that the broker makes there on first use, if it does.
	autoQueue string
}

func deadLetterSink(of string, s broker.Settings) sink {
	to := sink{kind: "dead-letter", settingsOf: of, address: s.DeadLetterAddress}
	if s.AutoCreateDeadLetterResources {
		to.autoQueue = s.DeadLetterQueuePrefix + of + s.DeadLetterQueueSuffix
	}
	return to
}

func expirySink(of string, s broker.Settings) sink {
	to := sink{kind: "expiry", settingsOf: of, address: s.ExpiryAddress}
	if s.AutoCreateExpiryResources {
		to.autoQueue = s.ExpiryQueuePrefix + of + s.ExpiryQueueSuffix
	}
	return to
}

// check refuses a sink that is not set, or that is the address of the source itself.
func (k sink) check(source broker.QueueRef) error {
	switch k.address {
	case "":
		return report.Errorf(report.WouldLoseMessages,
			"The address %q has no %s address, so the broker would drop what is sent there. Set %[2]s-address in its address-settings, or move to a queue by name.", k.settingsOf, k.kind)
	case source.Address:
		return report.Errorf(report.Conflict,
			"The queue %q is on its own %s address, so nothing would leave it. Move to another queue by name, or delete.", source.Name, k.kind)
	}
	return nil
}

// promised returns the queue that the broker is about to make, if it is.
func (w *write) promised(ctx context.Context, k sink) ([]broker.Intake, error) {
	if k.autoQueue == "" {
		return nil, nil
	}
	if _, err := w.site.poller.Read(ctx, k.autoQueue); !report.Is(err, report.NotFound) {
		return nil, err
	}
	// The broker writes this filter without escaping the address.
	filter := fmt.Sprintf("%s = '%s'", broker.OriginalAddressProperty, k.settingsOf)
	ref := broker.QueueRef{Name: k.autoQueue, Address: k.address, RoutingType: broker.Multicast}
	return []broker.Intake{{Queue: broker.Queue{QueueRef: ref, Durable: true, Filter: filter}, Enabled: true}}, nil
}

// whyDrops says why a queue drops whatever is routed to it, or "" if it does not.
func whyDrops(q broker.Intake) string {
	switch {
	case !q.Enabled:
		return "is disabled, and drops what it is sent"
	case q.PurgeOnNoConsumers && q.Consumers == 0:
		return "has purge-on-no-consumers and no consumer, and so drops what it is sent"
	}
	return ""
}
