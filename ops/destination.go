package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"fletch/broker"
	"fletch/mask"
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
func (w *write) targetQueue(ctx context.Context, name string) (broker.QueueConfig, error) {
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

func targetFilterSkipped(queue string) report.Notice {
	return report.Infof("TARGET_FILTER_SKIPPED", "The queue %q has a filter, which the broker does not apply to a message that is moved or copied there.", queue)
}

// intake reads the queue of that name with its rules, or answers NotFound.
func (w *write) intake(ctx context.Context, name string) (broker.QueueConfig, error) {
	sample, err := w.site.poller.Read(ctx, name)
	if err != nil {
		return broker.QueueConfig{}, err
	}
	intakes, err := w.reader.QueueConfigs(ctx, sample.QueueRef)
	if err != nil {
		return broker.QueueConfig{}, err
	}
	return intakes[0], nil
}

// describe names a queue that the broker chose, unless the caller may not view it.
func (w *write) describe(q broker.QueueRef) string {
	if w.rights.Allows(policy.BrokerView, w.site.place(q.Name, q.Address)) {
		return "the queue " + strconv.Quote(q.Name)
	}
	return "a queue that you may not view"
}

func (w *write) notDurable(q broker.QueueRef) report.Notice {
	return report.Warnf("TARGET_NOT_DURABLE", "What arrives in %s is lost when the broker restarts, since it is not durable.", w.describe(q))
}

func (w *write) warnCoverEnds(r *mask.Rule, q broker.QueueRef) {
	w.involve(r.Name)
	w.notify(report.Warnf("COVER_ENDS",
		"The masking rule %q will no longer cover what arrives in %s, so anyone who may read there will see what it hides. The broker remembers only one origin. Choose a queue that a rule matches, or add a rule first.", r.Name, w.describe(q)))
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

// checkNoDisclosureThrough is checkNoDisclosure for every queue that an address
// feeds, by a wildcard or any divert too, whatever their filters.
func (w *write) checkNoDisclosureThrough(ctx context.Context, name string, seen map[string]bool) error {
	if seen[name] || w.rights.Allows(policy.MessagesRead, w.place) {
		return nil
	}
	seen[name] = true
	address, err := w.reader.Address(ctx, name)
	if err != nil && !report.Is(err, report.NotFound) {
		return err
	}
	// A queue named after the address can be made at any time.
	for _, queue := range append(address.Queues, name) {
		to := broker.QueueRef{Name: queue, Address: name}
		if sample := w.site.poller.Sample(queue); sample != nil && slices.Contains(address.Queues, queue) {
			to = sample.QueueRef
		}
		if err := w.checkNoDisclosure(to); err != nil {
			return err
		}
	}
	diverts, err := w.reader.DivertsFrom(ctx, name)
	for _, d := range diverts {
		for _, next := range d.Targets() {
			err = cmp.Or(err, w.checkNoDisclosureThrough(ctx, broker.BareAddress(next), seen))
		}
	}
	return err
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

func deadLetterSink(of broker.Address) sink {
	to := sink{kind: "dead-letter", settingsOf: of.Name, address: of.DeadLetterAddress}
	if of.AutoCreateDeadLetterResources {
		to.autoQueue = of.DeadLetterQueuePrefix + of.Name + of.DeadLetterQueueSuffix
	}
	return to
}

// expirySink finds where a queue on one address expires a message that was sent to another, or to the same.
func (w *write) expirySink(ctx context.Context, ofQueue broker.Address, ofMessage string) (_ sink, err error) {
	of, settings := ofQueue.Name, ofQueue.Settings
	if settings.ExpiryAddress != of && ofMessage != "" && ofMessage != of && !w.site.poller.Health().Version.Before(broker.SinceExpiryByMessage) {
		of = ofMessage
		settings, err = w.reader.Settings(ctx, of)
	}
	return expirySinkOf(of, settings), err
}

func expirySinkOf(of string, settings broker.Settings) sink {
	to := sink{kind: "expiry", settingsOf: of, address: settings.ExpiryAddress}
	if settings.AutoCreateExpiryResources {
		to.autoQueue = settings.ExpiryQueuePrefix + of + settings.ExpiryQueueSuffix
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
func (w *write) promised(ctx context.Context, k sink) ([]broker.QueueConfig, error) {
	if k.autoQueue == "" {
		return nil, nil
	}
	if _, err := w.site.poller.Read(ctx, k.autoQueue); !report.Is(err, report.NotFound) {
		return nil, err
	}
	// The broker writes this filter without escaping the address.
	filter := fmt.Sprintf("%s = '%s'", broker.OriginalAddressProperty, k.settingsOf)
	ref := broker.QueueRef{Name: k.autoQueue, Address: k.address, RoutingType: broker.Multicast}
	return []broker.QueueConfig{{Queue: broker.Queue{QueueRef: ref, Durable: true, Filter: filter}, Enabled: true}}, nil
}

// whyDrops says why a queue drops whatever is routed to it, or "" if it does not.
func whyDrops(q broker.QueueConfig) string {
	switch {
	case !q.Enabled:
		return "is disabled, and drops what it is sent"
	case q.PurgeOnNoConsumers && q.Consumers == 0:
		return "has purge-on-no-consumers and no consumer, and so drops what it is sent"
	}
	return ""
}

// checkKeeps refuses to put n more messages into a queue that would drop them, or another for them.
func (w *write) checkKeeps(q broker.QueueConfig, n int64) error {
	if why := whyDrops(q); why != "" {
		return lost("%s %s", w.describe(q.QueueRef), why)
	}
	if q.RingSize > 0 && q.Depth-q.InFlight+n > q.RingSize {
		return lost("%s is a ring queue that keeps only %d, and would drop its oldest to make room", w.describe(q.QueueRef), q.RingSize)
	}
	return nil
}

// checkRoom refuses to send n more messages, of so many bytes, to an address that would turn them away.
func (w *write) checkRoom(ctx context.Context, q broker.QueueConfig, n, bytes int64) error {
	address, err := w.reader.Address(ctx, q.Address)
	if report.Is(err, report.NotFound) || err == nil && !address.Limited() {
		return nil // an address that is not there is made with its queue
	}
	w.bounded = true
	var siblings []broker.QueueConfig
	if err == nil {
		siblings, err = w.reader.QueuesOn(ctx, q.Address)
	}
	if policy := address.Overflows(siblings, n, bytes); err == nil && policy != "" {
		return report.Errorf(report.WouldLoseMessages,
			"The address of %s has no room, and its policy when full is %s, under which the broker loses or hides a message that it is moving. Let it drain, or choose another queue.", w.describe(q.QueueRef), policy)
	}
	return err
}

// lost refuses with a cause that finishes the sentence "The broker would report success, but ...".
func lost(format string, args ...any) error {
	return report.Errorf(report.WouldLoseMessages, "The broker would report success, but %s. Mend that first, or move to a queue that keeps what it is sent.", fmt.Sprintf(format, args...))
}
