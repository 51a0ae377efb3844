package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// MessageEdit is how a resent copy differs from its original. What is nil is kept.
type MessageEdit struct {
	Address, Text, Base64 *string
	SetProperties         []PropertyInput
	RemoveProperties      []string
	KeepOriginal          bool
}

// resending is a resend on its way through the gate.
type resending struct {
	*messageWrite
	edit MessageEdit
	// content is the new body, or nil, and properties the new values.
	content    []byte
	properties map[string]any

	parcel     broker.Parcel
	to         broker.Target
	recipients []broker.QueueConfig
	result     PublishResult
}

// ResendMessage publishes a corrected copy of a message, and removes the original once it has found the copy.
func (s *Service) ResendMessage(ctx context.Context, c policy.Caller, ref MessageRef, edit MessageEdit, o WriteOptions) PublishResult {
	x := &resending{edit: edit}
	r := request{action: messageResend, WriteOptions: o, detail: edit.detail(), input: func(w *write) error { return x.checkInput(s, w) }}
	r.action.alwaysNeedsReason = !edit.KeepOriginal
	// Both of two at once would find the original, and send a copy.
	defer s.resends.hold(fmt.Sprintf("%q %q %s", ref.Broker, ref.Queue, strings.TrimLeft(ref.MessageID, "+0")))()
	x.result.Result = s.writeMessage(ctx, c, ref, r, func(ctx context.Context, m *messageWrite) (_ act, err error) {
		if ctx, err = broker.AsOneCall(ctx); err != nil {
			return nil, err
		}
		if x.messageWrite = m; edit.Address != nil {
			err = x.aimAtAddress(ctx, *edit.Address)
		} else {
			err = x.aimAtOrigin(ctx)
		}
		if err == nil {
			err = x.checkNoDisclosureThrough(ctx, x.to.Address, map[string]bool{})
		}
		if err == nil {
			err = x.makeCopy(ctx)
		}
		if err == nil {
			err = x.followDiverts(ctx, x.to.Address, map[string]bool{})
		}
		if err == nil {
			err = x.checkRecipients(ctx)
		}
		return x.send, err
	})
	return x.result
}

// detail has the names of the properties, and no value.
func (e MessageEdit) detail() detail {
	set := make([]string, len(e.SetProperties))
	for i, p := range e.SetProperties {
		set[i] = p.Name
	}
	d := detail{"keepOriginal": e.KeepOriginal, "bodyChanged": e.Text != nil || e.Base64 != nil, "setProperties": set, "removeProperties": e.RemoveProperties}
	addGiven(d, "target", e.Address)
	return d
}

func (x *resending) checkInput(s *Service, w *write) (err error) {
	e := x.edit
	switch {
	case !e.KeepOriginal && !w.rights.Allows(policy.MessagesDelete, w.place):
		return report.Errorf(report.Forbidden, "%s Or give `keepOriginal: true`.", forbidden(policy.MessagesDelete, w.place).Message)
	case e.Text != nil && e.Base64 != nil:
		return invalid("text", "Give the new body in one of `text` and `base64`, not both.")
	case e.Address != nil && (isBlank(*e.Address) || strings.Contains(*e.Address, "::")):
		return invalid("address", "%q is blank, or names a queue. Give an address alone, or leave it out for the original queue.", *e.Address)
	case e.Text != nil || e.Base64 != nil:
		if x.content, err = s.body(e.Text, e.Base64); err != nil {
			return err
		}
	}
	if x.properties, err = addProperties(map[string]any{}, e.SetProperties, "setProperties"); err != nil {
		return err
	}
	for _, name := range e.RemoveProperties {
		if _, both := x.properties[name]; both {
			return invalid("removeProperties", "The property %q is both set and removed. Choose one.", name)
		}
	}
	return nil
}

func (x *resending) aimAtAddress(ctx context.Context, address string) error {
	x.detail["target"] = address
	if place := x.site.place("", address); !x.rights.Allows(policy.MessagesWrite, place) {
		return forbidden(policy.MessagesWrite, place).On("address")
	}
	to, err := x.recipientsAt(ctx, address, "")
	if err == nil {
		x.recipients = to.queues[:min(len(to.queues), mostAwaited)]
		x.to, err = to.target()
	}
	if report.Is(err, report.InvalidInput) {
		return report.Errorf(report.Unsupported, "The address %q has queues of both types, and a copy can be sent to those of only one. Resend it to its own queue, and then use messageMove.", address).On("address")
	}
	x.notify(report.Infof("DESTINATION", "The copy goes to the address %q.", address))
	return err
}

// aimAtOrigin aims at the queue that the message came from, or with no origin at the one that it is in.
func (x *resending) aimAtOrigin(ctx context.Context) error {
	name := x.queue.Name
	if o := x.message.Origin; o != nil {
		name = o.Queue
	}
	home, err := x.targetQueue(ctx, name)
	if report.Is(err, report.NotFound) {
		return report.Errorf(report.NotRetryable, "The origin that message %d records is not a queue now. Say where the copy is to go, in `address`.", x.message.ID)
	} else if err != nil {
		return err
	}
	x.detail["target"], x.recipients = name, []broker.QueueConfig{home}
	x.to = broker.Target{Address: home.Address, Queue: home.Name, RoutingType: home.RoutingType}
	address, err := x.reader.Address(ctx, home.Address)
	if len(address.Queues) == 1 {
		x.to.Queue = "" // the copy would show address::queue as its address
	}
	x.notify(report.Infof("DESTINATION", "The copy goes to the queue %q.", name))
	return cmp.Or(err, broker.CheckAMQPName(home.Name, home.Address))
}

// followDiverts adds the queues to which exclusive diverts may take the copy.
func (x *resending) followDiverts(ctx context.Context, address string, seen map[string]bool) error {
	if seen[address] {
		return nil
	}
	seen[address] = true
	diverts, err := x.reader.DivertsFrom(ctx, address)
	if err != nil {
		return err
	}
	for _, d := range slices.DeleteFunc(diverts, func(d broker.Divert) bool { return !d.Exclusive }) {
		x.notify(report.Warnf("DIVERTED", "The divert %q takes what it matches from the address %q, and sends it to %q instead.", d.Name, address, d.ForwardingAddress))
		for _, target := range d.Targets() {
			queues, err := x.reader.QueuesOn(ctx, broker.BareAddress(target))
			x.recipients = append(x.recipients, slices.DeleteFunc(queues, func(q broker.QueueConfig) bool { return whyDrops(q) != "" })...)
			if err = cmp.Or(err, x.followDiverts(ctx, broker.BareAddress(target), seen)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *resending) checkRecipients(ctx context.Context) error {
	for _, q := range x.recipients {
		if err := cmp.Or(x.checkKeeps(q, 1), x.checkRoom(ctx, q, 1, x.message.Size), x.checkReplacesNoOther(ctx, q)); err != nil {
			return err
		}
		if x.message.Durable && !q.Durable {
			x.notify(x.notDurable(q.QueueRef))
		}
		for _, r := range x.covering.Where(func(r *mask.Rule) bool { return !r.Matches(q.QueueRef) }) {
			x.warnCoverEnds(r, q.QueueRef) // the copy has no origin
		}
	}
	return nil
}

// checkReplacesNoOther lets the copy take only its own original's place in a last-value queue.
func (x *resending) checkReplacesNoOther(ctx context.Context, q broker.QueueConfig) error {
	if q.LastValueKey == "" {
		return nil
	}
	copied := x.parcel.Message()
	key, _ := copied.Property(q.LastValueKey)
	old, _ := x.message.Property(q.LastValueKey)
	if q.Name == x.queue.Name && !x.edit.KeepOriginal && old.Complete && key.Value != nil && old.Value != nil && *key.Value == *old.Value {
		return nil
	}
	return x.newJourney(cargo{count: 1, message: &copied}, q.Address).checkLastValue(ctx, q)
}

// makeCopy edits the whole message. What a browse shows is never sent: it may be cut, and lacks some types.
func (x *resending) makeCopy(ctx context.Context) error {
	id := x.message.ID
	fetched, err := x.reader.Whole(ctx, broker.Fetch{Queue: x.queue, Rows: []broker.Message{x.message}, Wanted: func(broker.Message) bool { return true }})
	if err != nil {
		return err
	}
	whole := fetched[id]
	if whole.WhyNot != "" {
		return report.Errorf(report.Conflict, "Message %d cannot be read whole, and a part of it is never resent. %s", id, whole.WhyNot)
	}
	x.parcel = whole.Copy()
	switch kind := whole.Type; {
	case x.content == nil:
	case kind != broker.TextMessage && kind != broker.BytesMessage:
		return report.Errorf(report.Unsupported, "Message %d is of the type %s, which its copy keeps, and only text and bytes can be edited. Publish a new message instead.", id, kind).On("text")
	case kind == broker.TextMessage && !utf8.Valid(x.content):
		return invalid("base64", "Message %d is text, and the new body is not UTF-8. Give it in `text`.", id)
	default:
		x.parcel.SetBody(x.content)
	}
	for _, name := range slices.Sorted(maps.Keys(x.properties)) {
		x.parcel.Set(name, x.properties[name])
	}
	for _, name := range x.edit.RemoveProperties {
		x.parcel.Set(name, nil)
	}

	if !whole.ExpiresAt.IsZero() {
		x.notify(expiryCleared)
	}
	if !x.edit.KeepOriginal {
		x.notify(report.Infof("ORIGINAL_REMOVED_LAST", "The original is removed only once the copy has been found in a queue. If a consumer takes the copy at once, the original stays."))
	}
	return nil
}

func (x *resending) send(ctx context.Context, writer *broker.Writer) error {
	if err := x.sendParcel(ctx, writer, x.to, x.parcel, &x.result); err != nil {
		return err
	}
	// The copy is out, so nothing after this is a refusal.
	ctx, _ = broker.AsOneCall(ctx)
	x.awaitArrival(ctx, x.recipients)
	x.detail["originalRemoved"] = false
	if x.edit.KeepOriginal {
		return nil
	}
	why := "The copy was sent, but cannot be found: a consumer may have taken it at once, or a filter or divert kept it from the queue."
	found, err := x.findCopy(ctx)
	if found {
		why, err = "The copy has arrived, but the original could not be removed.", writer.DeleteMessage(ctx, x.queue.QueueRef, x.message.ID)
	}
	if found && err == nil {
		x.detail["originalRemoved"] = true
		return nil
	} else if errors.Is(err, broker.ErrNotReached) {
		x.notify(report.Warnf("BOTH_MAY_EXIST", "The copy has arrived, but the original no longer waits in its queue. The copy may have replaced it there; or else it was consumed, moved or resent meanwhile, and the copy, with the user id %s, is a second one.", x.parcel.UserID))
		return nil
	} else if report.Coded(err) != nil {
		why += " " + explain(err)
	}
	x.notify(report.Warnf("BOTH_MAY_EXIST", "%s So both may exist. Look for the copy by its user id, %s, and then delete message %d.", why, x.parcel.UserID, x.message.ID))
	return nil
}

// findCopy looks among the messages that wait, and those that are with a consumer.
func (x *resending) findCopy(ctx context.Context) (bool, error) {
	for _, ref := range x.recipients {
		if found, err := x.reader.AtLeast(ctx, ref.QueueRef, selector.Equals(broker.UserIDHeader, x.parcel.UserID), 1); found || err != nil {
			return found, err
		}
		q, err := x.reader.Queue(ctx, ref.Name, &ref.QueueRef)
		if err != nil {
			return false, err
		}
		inFlight, err := x.reader.List(ctx, q, broker.InFlight)
		if found := slices.ContainsFunc(inFlight, func(m broker.Message) bool { return m.UserID == x.parcel.UserID }); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
