package ops

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
)

// arrivalWait is how long a publish waits to see its message counted by a queue.
const arrivalWait = 200 * time.Millisecond

// recipients is an address that a new message is sent to.
type recipients struct {
	address broker.Address
	// routingType is the one that the broker can be told without its creating anything, or empty.
	routingType broker.RoutingType
	// all is the queues of the type that was asked for, and queues some of those that would keep the message.
	all, queues []broker.QueueConfig
}

// recipientsAt checks an address, and finds who may get a message of this routing type, or of any.
func (w *write) recipientsAt(ctx context.Context, name string, routingType broker.RoutingType) (to recipients, err error) {
	if to.address, err = w.reader.Address(ctx, name); report.Is(err, report.NotFound) {
		return to, blame(err, "address")
	} else if err != nil {
		return to, err
	}
	if routingType != "" && !slices.Contains(to.address.RoutingTypes, routingType) {
		return to, invalid("routingType", "The address %q is not %s, and the broker would change it to be. Leave `routingType` out.", name, routingType)
	}
	local, err := w.reader.QueuesOn(ctx, name)
	if err != nil {
		return to, err
	}
	to.all = slices.DeleteFunc(slices.Clone(local), func(q broker.QueueConfig) bool { return routingType != "" && q.RoutingType != routingType })
	// Told that a message is anycast, the broker makes a queue for it if there is none.
	if to.routingType = routingType; routingType == broker.Anycast && len(to.all) == 0 {
		if len(to.address.Queues) > 0 {
			return to, invalid("routingType", "The address %q has no anycast queue, and the broker would create one. Create it with queueCreate, or leave `routingType` out.", name)
		}
		to.routingType = ""
	}

	to.queues = slices.DeleteFunc(slices.Clone(to.all), func(q broker.QueueConfig) bool { return whyDrops(q) != "" })
	if elsewhere := len(to.address.Queues) - len(local); len(to.queues) == 0 && elsewhere == 0 {
		w.notify(report.Warnf("NO_RECIPIENT", "The address %q has no queue that can take this message. Unless a divert forwards it, the broker drops it.", name))
	}
	if to.address.Overflows(local, 1, 0) == "DROP" {
		return to, report.Errorf(report.WouldLoseMessages, "The address %q is full and its policy is DROP, so the broker would drop the message. Let its queues drain first.", name)
	}
	return to, nil
}

// target is the way there over AMQP, where a message has exactly one routing type.
func (to recipients) target() (broker.Target, error) {
	target := broker.Target{Address: to.address.Name, RoutingType: to.routingType}
	has := func(kind broker.RoutingType) bool {
		return slices.ContainsFunc(to.all, func(q broker.QueueConfig) bool { return q.RoutingType == kind })
	}
	switch {
	case target.RoutingType != "":
	case has(broker.Anycast) && has(broker.Multicast):
		return target, invalid("routingType", "The address %q has queues of both types, and over AMQP a message goes to those of one. Choose with `routingType`.", target.Address)
	case has(broker.Anycast):
		target.RoutingType = broker.Anycast
	case slices.Contains(to.address.RoutingTypes, broker.Multicast):
		target.RoutingType = broker.Multicast
	default:
		return target, report.Errorf(report.Unsupported, "The anycast address %q has no queue, and over AMQP the broker would create one. Create it with queueCreate, or send to another address.", target.Address)
	}
	return target, broker.CheckAMQPName(target.Address)
}

// mostAwaited bounds the queues in which a message that has been sent is looked for.
const mostAwaited = 20

// awaitArrival gives the message a moment to reach a queue, so that the next
// read shows it: the broker answers before it has.
func (w *write) awaitArrival(ctx context.Context, queues []broker.QueueConfig) {
	for _, q := range queues {
		w.touched = append(w.touched, q.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, arrivalWait)
	defer cancel()
	ticker := time.NewTicker(arrivalWait / 20)
	defer ticker.Stop()
	for len(queues) > 0 {
		for _, before := range queues[:min(len(queues), mostAwaited)] {
			if now, err := w.site.poller.Read(ctx, before.Name); err != nil || now.Added > before.Added {
				return
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
