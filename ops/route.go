package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// mostDiverts bounds a chain of exclusive diverts that is followed.
const mostDiverts = 5

// route is where the broker would put a message.
type route struct {
	// queues may receive it, and at least one certainly does.
	queues []broker.Intake
	// loss, if set, says why it could be dropped instead, and finishes the
	// sentence "The broker would report success, but ...".
	loss string
}

func lost(format string, args ...any) (route, error) {
	return route{loss: fmt.Sprintf(format, args...)}, nil
}

// journey works out a route as the broker would, which itself reports success
// wherever the message ends up.
type journey struct {
	*messageWrite
	// rewritten holds what the broker changes in the message on the way, by the
	// names that a filter reads it under.
	rewritten map[string]any
	diverted  int
	// admits says which routing types the last divert lets it into.
	admits func(broker.RoutingType) bool
}

// follow refuses a route that loses the message or shows it to the caller, and
// otherwise tells what else the caller should know of it.
func (m *messageWrite) follow(travel func(*journey) (route, error)) error {
	j := &journey{messageWrite: m, admits: func(broker.RoutingType) bool { return true }, rewritten: map[string]any{
		broker.OriginalAddressProperty: m.message.Address,
		broker.OriginalQueueProperty:   m.queue.Name,
		broker.OriginalIDProperty:      m.message.ID,
		"AMQExpiration":                int64(0),
	}}
	if m.action == messageExpire {
		j.rewritten[broker.ExpiredAtProperty] = time.Now().UnixMilli()
	}
	r, err := travel(j)
	if err != nil {
		return err
	}
	if r.loss != "" {
		return report.Errorf(report.WouldLoseMessages, "The broker would report success, but %s. Mend that first, or use messageMove to a queue that keeps it.", r.loss)
	}
	for _, q := range r.queues {
		if err := m.checkNoDisclosure(q.QueueRef); err != nil {
			return err
		}
		m.touched = append(m.touched, q.Name)
		if m.message.Durable && !q.Durable {
			m.notify(report.Warnf("TARGET_NOT_DURABLE", "The message is durable, but %s is not, and loses it when the broker restarts.", m.describe(q.QueueRef)))
		}
	}
	if !m.message.ExpiresAt.IsZero() && m.action != messageExpire {
		m.notify(report.Infof("EXPIRY_CLEARED", "The message has a time to live, which the broker clears in the queue that it arrives in."))
	}
	return nil
}

// followToSink follows a message to a dead-letter or expiry address.
func (m *messageWrite) followToSink(ctx context.Context, to sink) error {
	if err := to.check(m.queue.QueueRef); err != nil {
		return err
	}
	promised, err := m.promised(ctx, to)
	if err != nil {
		return err
	}
	m.detail["target"] = to.address
	m.notify(report.Infof("DESTINATION", "The message goes to the %s address %q.", to.kind, to.address))
	return m.follow(func(j *journey) (route, error) { return j.toAddress(ctx, to.address, promised) })
}

// back follows a retry. The broker aims it at the queue alone only if that is
// not named like its address, and only for a core message.
func (j *journey) back(ctx context.Context, origin broker.Origin, home broker.Intake) (route, error) {
	if origin.Queue == origin.Address || j.message.Protocol == "AMQP" {
		r, err := j.toAddress(ctx, origin.Address, nil)
		if j.diverted == 0 && slices.ContainsFunc(r.queues, func(q broker.Intake) bool { return q.Name != home.Name }) {
			j.notify(report.Warnf("RETRY_FANS_OUT",
				"The broker sends this retry through the address %q, so other queues there may get it too, or get it instead.", home.Address))
		}
		return r, err
	}
	if r, taken, err := j.throughDiverts(ctx, home.Address); taken || err != nil {
		return r, err
	}
	return j.toQueue(ctx, home)
}

// toAddress follows a message that is routed to an address, or to address::queue.
// Each multicast queue whose filter passes it gets it, and one such anycast queue.
func (j *journey) toAddress(ctx context.Context, name string, promised []broker.Intake) (route, error) {
	address, only, _ := strings.Cut(name, "::")
	j.rewritten["AMQAddress"] = name
	if r, taken, err := j.throughDiverts(ctx, address); taken || err != nil {
		return r, err
	}
	queues, err := j.reader.Intakes(ctx, address)
	if err != nil {
		return route{}, err
	}
	queues = slices.DeleteFunc(append(queues, promised...), func(q broker.Intake) bool {
		return only != "" && q.Name != only || !j.admits(q.RoutingType)
	})
	if len(queues) == 0 {
		return lost("the address %q has no queue to take the message", name)
	}

	var all route
	var certain bool
	var loss, anycastLoss string
	for _, q := range queues {
		passes, err := j.passes(ctx, q.Filter, j.describe(q.QueueRef))
		if err != nil {
			return route{}, err
		}
		if !passes {
			continue
		}
		r, err := j.toQueue(ctx, q)
		switch {
		case err != nil:
			return route{}, err
		case r.loss == "":
			all.queues = append(all.queues, q)
			certain = certain || q.RoutingType == broker.Multicast
		case q.RoutingType == broker.Anycast:
			anycastLoss = r.loss
		default:
			loss = r.loss
		}
	}
	switch {
	case certain, len(all.queues) > 0 && anycastLoss == "":
		return all, nil
	case anycastLoss != "":
		return route{loss: anycastLoss}, nil
	case loss != "":
		return route{loss: loss}, nil
	}
	return lost("every queue on the address %q has a filter that rejects the message", name)
}

// throughDiverts follows the exclusive diverts that take the message, which come before any queue.
func (j *journey) throughDiverts(ctx context.Context, address string) (all route, taken bool, err error) {
	j.rewritten["AMQAddress"] = address
	diverts, err := j.reader.DivertsFrom(ctx, address)
	if err != nil {
		return route{}, false, err
	}
	for _, d := range diverts {
		if !d.Exclusive {
			continue
		}
		if passes, err := j.passes(ctx, d.Filter, fmt.Sprintf("the divert %q", d.Name)); err != nil {
			return route{}, false, err
		} else if !passes {
			continue
		}
		taken = true
		if j.diverted++; j.diverted > mostDiverts {
			return route{loss: fmt.Sprintf("the diverts from %q go round in a circle, or on too far to check", address)}, true, nil
		}
		j.notify(report.Warnf("DIVERTED", "The divert %q takes this message from the address %q, and sends it to %q instead.", d.Name, address, d.ForwardingAddress))
		for _, to := range d.Targets() {
			next := j.after(d, address)
			r, err := next.toAddress(ctx, to, nil)
			if err != nil {
				return route{}, true, err
			}
			j.diverted = next.diverted
			if all.queues = append(all.queues, r.queues...); r.loss != "" {
				all.loss = fmt.Sprintf("the divert %q takes the message, and %s", d.Name, r.loss)
			}
		}
	}
	if len(all.queues) > 0 {
		all.loss = ""
	}
	return all, taken, nil
}

// after returns the journey as it goes on from a divert, which writes the origin anew.
func (j *journey) after(d broker.Divert, from string) *journey {
	next := *j
	next.admits = func(t broker.RoutingType) bool { return d.Reaches(t, j.message) }
	next.rewritten = map[string]any{broker.OriginalAddressProperty: from, broker.OriginalQueueProperty: d.Name, "AMQExpiration": int64(0)}
	return &next
}

// passes asks the broker whether the message, as it will be by then, passes a filter.
func (j *journey) passes(ctx context.Context, filter, owner string) (bool, error) {
	stored, err := selector.ParseStored(filter)
	if err == nil {
		stored = stored.Given(j.rewritten)
		if always, constant := stored.Constant(); constant {
			return always, nil
		}
		if j.message.Stage == broker.Waiting {
			passes, err := j.reader.Matches(ctx, j.queue.QueueRef, j.message, stored)
			if !report.Is(err, report.InvalidSelector) {
				return passes, err
			}
		}
	}
	return false, report.Errorf(report.WouldLoseMessages,
		"Where the message ends up depends on the filter of %s, which fletch cannot test on it, and the broker would report success if it were dropped. Use messageMove to a queue by name.", owner)
}

// toQueue follows a message that is put straight into a queue.
func (j *journey) toQueue(ctx context.Context, q broker.Intake) (route, error) {
	name := j.describe(q.QueueRef)
	if why := whyDrops(q); why != "" {
		return lost("%s %s", name, why)
	}
	// The message that a ring or last-value queue pushes out is lost even if
	// another queue keeps this one, so these two end the whole journey.
	if q.RingSize > 0 && q.Depth-q.InFlight >= q.RingSize {
		return route{}, report.Errorf(report.WouldLoseMessages, "To make room, %s would drop its oldest message: it is a ring queue, and is full. Empty it, or choose another queue.", name)
	}
	if replaces, err := j.replaces(ctx, q); err != nil {
		return route{}, err
	} else if replaces {
		return route{}, report.Errorf(report.WouldLoseMessages,
			"The message would replace another in %s, a last-value queue that holds one with the same %s. Move or delete that one first, or choose another queue.", name, q.LastValueKey)
	}
	switch address, err := j.reader.Address(ctx, q.Address); {
	case report.Is(err, report.NotFound): // the broker makes it with the queue
	case err != nil:
		return route{}, err
	case address.DropsArrivals(q.Depth):
		return lost("the address of %s is full, and its address-full-policy is DROP", name)
	}
	return route{queues: []broker.Intake{q}}, nil
}

func (j *journey) replaces(ctx context.Context, q broker.Intake) (bool, error) {
	key, has := j.message.Property(q.LastValueKey)
	if q.LastValueKey == "" || !has || q.Depth == 0 {
		return false, nil
	}
	if !key.Complete || key.Value == nil {
		return true, nil
	}
	return j.reader.AtLeast(ctx, q.QueueRef, selector.HasText(q.LastValueKey, *key.Value), 1)
}
