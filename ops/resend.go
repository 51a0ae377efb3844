package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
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

	parcel broker.Parcel
	to     broker.Target
	route  route.Route
	// deleteOriginal is nil if that is kept.
	deleteOriginal messageCall
	// crossingEnds is when it stops waiting for the copy to leave a link.
	crossingEnds time.Time
	result       PublishResult
}

// ResendMessage publishes a corrected copy of a message, and removes the original once it has found the copy.
func (s *Service) ResendMessage(ctx context.Context, c policy.Caller, ref MessageRef, edit MessageEdit, o gate.Options) PublishResult {
	x := &resending{edit: edit}
	kind := messageResend
	if edit.KeepOriginal {
		kind = messageResendKeeping
	}
	r := gate.Request{Options: o, Detail: edit.detail(), Input: func(*gate.Write) error { return x.checkInput(s) }}
	// Both of two at once would find the original, and send a copy.
	defer s.resends.hold(fmt.Sprintf("%q %q %s", ref.Broker, ref.Queue, strings.TrimLeft(ref.MessageID, "+0")))()
	x.result.Result = s.writeMessage(ctx, c, ref, kind, r, func(ctx context.Context, m *messageWrite) (gate.Act, error) {
		x.messageWrite = m
		return x.resend, x.prepare(ctx)
	})
	return x.result
}

func (x *resending) prepare(ctx context.Context) error {
	ctx, err := broker.AsOneCall(ctx)
	if err != nil {
		return err
	}
	if x.edit.Address != nil {
		err = x.aimAtAddress(ctx, *x.edit.Address)
	} else {
		err = x.aimAtOrigin(ctx)
	}
	if err != nil {
		return err
	}
	// Before the message is read, since a refusal can tell what a filter makes of it.
	if err := x.CheckNoDisclosureThrough(ctx, x.Place, x.to.Address); err != nil {
		return err
	}
	if err := x.makeCopy(ctx); err != nil {
		return err
	}
	if err := x.Reader.CheckTarget(ctx, x.to); err != nil {
		return err
	}
	cargo := x.NewCargo(x.parcel.Message(), x.to.RoutingType)
	if !x.edit.KeepOriginal {
		cargo.Replaces, cargo.ReplacesIn = &x.message, x.Queue.QueueRef
		if x.deleteOriginal, err = x.lastingDelete(ctx); err != nil {
			return err
		}
	}
	// A loss that cannot be foreseen costs nothing: the original stays until the copy has been found.
	x.route, err = x.CheckRoute(ctx, cargo, route.Publish(x.to.Name()), route.Foreseen...)
	return err
}

// detail has the names of the properties, and no value.
func (e MessageEdit) detail() gate.Detail {
	set := make([]string, len(e.SetProperties))
	for i, p := range e.SetProperties {
		set[i] = p.Name
	}
	d := gate.Detail{"keepOriginal": e.KeepOriginal, "bodyChanged": e.Text != nil || e.Base64 != nil, "setProperties": set, "removeProperties": e.RemoveProperties}
	gate.AddGiven(d, "target", e.Address)
	return d
}

func (x *resending) checkInput(s *Service) (err error) {
	e := x.edit
	switch {
	case e.Text != nil && e.Base64 != nil:
		return report.Invalid("text", "Give the new body in one of `text` and `base64`, not both.")
	case e.Address != nil && (gate.IsBlank(*e.Address) || strings.Contains(*e.Address, "::")):
		return report.Invalid("address", "%q is blank, or names a queue. Give an address alone, or leave it out for the original queue.", *e.Address)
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
			return report.Invalid("removeProperties", "The property %q is both set and removed. Choose one.", name)
		}
	}
	return nil
}

func (x *resending) aimAtAddress(ctx context.Context, address string) error {
	x.Detail["target"] = address
	if place := x.Broker.Place("", address); !x.Rights.Allows(policy.MessagesWrite, place) {
		return gate.Forbidden(policy.MessagesWrite, place).On("address")
	}
	to, err := findRecipient(ctx, x.View(), address, "")
	if err == nil {
		x.to, err = to.overAMQP()
	}
	if report.Is(err, report.InvalidInput) {
		return report.Errorf(report.Unsupported, "The address %q has queues of both types, and a copy can be sent to those of only one. Resend it to its own queue, and then use messageMove.", address).On("address")
	}
	x.Notify(report.Infof("DESTINATION", "The copy goes to the address %q.", address))
	return err
}

// aimAtOrigin aims at the queue that the message came from, or with no origin at the one that it is in.
func (x *resending) aimAtOrigin(ctx context.Context) error {
	name := x.Queue.Name
	if o := x.message.Origin; o != nil {
		name = o.Queue
	}
	home, err := x.TargetQueue(ctx, name)
	if report.Is(err, report.NotFound) {
		return report.Errorf(report.NotRetryable, "The origin that message %d records is not a queue now. Say where the copy is to go, in `address`.", x.message.ID)
	}
	if err != nil {
		return err
	}
	x.Detail["target"] = name
	x.to, err = x.TargetFor(ctx, home)
	x.Notify(report.Infof("DESTINATION", "The copy goes to the queue %q.", name))
	return err
}

// makeCopy edits the whole message. What a browse shows is never sent: it may be cut, and lacks some types.
func (x *resending) makeCopy(ctx context.Context) error {
	id := x.message.ID
	fetched, err := x.Reader.Whole(ctx, broker.Fetch{Queue: x.Queue, Rows: []broker.Message{x.message}, Wanted: func(broker.Message) bool { return true }})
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
		return report.Invalid("base64", "Message %d is text, and the new body is not UTF-8. Give it in `text`.", id)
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
		x.Notify(expiryCleared)
	}
	if !x.edit.KeepOriginal {
		x.Notify(report.Infof("ORIGINAL_REMOVED_LAST", "The original is removed only once the copy has been found in a queue. If a consumer takes the copy at once, the original may stay."))
	}
	return nil
}

func (x *resending) resend(ctx context.Context, writer *broker.Writer) error {
	x.Detail["originalRemoved"] = false
	traces := x.startTraces(ctx)
	err := x.SendOne(ctx, x.route, func() error { return sendParcel(ctx, writer, x.to, x.parcel, &x.result) })
	if report.Is(err, report.MessagesUnaccounted) {
		x.Notify(report.Infof("ORIGINAL_KEPT", "The original is still in its queue."))
	}
	if err != nil {
		return err
	}
	// The copy is out, so nothing after this is a refusal.
	ctx, _ = broker.AsOneCall(ctx)
	if !x.edit.KeepOriginal {
		x.removeOriginal(ctx, writer, traces)
	}
	return nil
}

// removeOriginal does so once it has found the copy or seen it consumed, and otherwise warns.
func (x *resending) removeOriginal(ctx context.Context, writer *broker.Writer, traces []trace) {
	found, err := x.findCopy(ctx)
	if !found && !x.wasConsumed(ctx, traces) {
		x.warnOfBoth("The copy was sent, but cannot be found: a consumer may have taken it at once, or a filter or divert kept it from the queue.", err)
		return
	}
	err = x.deleteOriginal(writer, ctx, x.Queue.QueueRef, x.message.ID)
	switch {
	case err == nil:
		x.Detail["originalRemoved"] = true
	case errors.Is(err, broker.ErrNotReached):
		x.Notify(report.Warnf("BOTH_MAY_EXIST",
			"The copy has arrived, but the original no longer waits in its queue. The copy may have replaced it there; or else it was consumed, moved or resent meanwhile, and the copy, with the user id %s, is a second one.",
			x.parcel.UserID))
	default:
		x.warnOfBoth("The copy has arrived, but the original could not be removed.", err)
	}
}

func (x *resending) warnOfBoth(why string, cause error) {
	if report.Coded(cause) != nil {
		why += " " + report.Explain(cause)
	}
	x.Notify(report.Warnf("BOTH_MAY_EXIST",
		"%s So both may exist. Look for the copy by its user id, %s, and then delete message %d.", why, x.parcel.UserID, x.message.ID))
}
