package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

// PublishInput is a message to publish. It has exactly one of Text and Base64.
type PublishInput struct {
	Broker, Address string
	// RoutingType is empty for queues of both types.
	RoutingType          broker.RoutingType
	Text, Base64         *string
	Durable              bool
	Properties           []PropertyInput
	CorrelationID, Group string
	// These three need AMQP.
	Priority   *int
	TimeToLive *time.Duration
	DeliverAt  time.Time
}

// PublishResult is how a publish ended.
type PublishResult struct {
	gate.Result
	// MessageID is the broker's id for a message that it took through management, or 0.
	MessageID int64
	// UserID is that of a message that was sent over AMQP.
	UserID *string
}

// Publish hands a message to an address. Success does not mean that a queue took it.
func (s *Service) Publish(ctx context.Context, c policy.Caller, in PublishInput, o gate.Options) PublishResult {
	var result PublishResult
	var message broker.Outgoing
	result.Result = s.gate.Write(ctx, c, gate.Request{
		Action: messagePublish, Options: o, Target: gate.OnAddress(in.Broker, in.Address, ""),
		Detail: gate.Detail{"durable": in.Durable},
		Input: func(w *gate.Write) (err error) {
			message, err = s.outgoing(in)
			w.Detail["bytes"], w.Detail["properties"] = len(message.Text)+len(message.Bytes), len(message.Properties)
			return err
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			p := &publication{Write: w, in: in, message: message, result: &result}
			return p.send, p.check(ctx)
		},
	})
	return result
}

func (s *Service) outgoing(in PublishInput) (m broker.Outgoing, err error) {
	m.Durable, m.Priority, m.DeliverAt = in.Durable, in.Priority, in.DeliverAt
	switch {
	case strings.Contains(in.Address, "::"):
		return m, report.Invalid("address", "%q names a queue. Give its address alone.", in.Address)
	case (in.Text == nil) == (in.Base64 == nil):
		return m, report.Invalid("text", "Give the body in exactly one of `text` and `base64`.")
	case in.Priority != nil && (*in.Priority < 0 || *in.Priority > 9):
		return m, report.Invalid("priority", "The priority is %d. Give 0 to 9.", *in.Priority)
	case in.TimeToLive != nil && *in.TimeToLive < time.Millisecond:
		return m, report.Invalid("timeToLive", "The time to live is %s. Give 1ms or more, or leave it out for none.", *in.TimeToLive)
	case in.TimeToLive != nil && time.Now().Add(*in.TimeToLive).Before(in.DeliverAt):
		return m, report.Invalid("timeToLive", "The message would expire before `deliverAt`, since its time to live runs from now. Make that longer.")
	}
	if in.TimeToLive != nil {
		m.TimeToLive = *in.TimeToLive
	}
	content, err := s.body(in.Text, in.Base64)
	if err != nil {
		return m, err
	}
	if in.Text != nil {
		m.Text = *in.Text
	} else {
		m.Bytes = content
	}
	given := map[string]any{}
	for name, value := range map[string]string{broker.CorrelationProperty: in.CorrelationID, broker.GroupProperty: in.Group} {
		if value != "" {
			given[name] = value
		}
	}
	m.Properties, err = addProperties(given, in.Properties, "properties")
	return m, err
}

// body reads a body that is given in one of two forms.
func (s *Service) body(text, encoded *string) (content []byte, err error) {
	if text != nil {
		content = []byte(*text)
	} else if content, err = decodeBase64(*encoded); err != nil {
		return nil, report.Invalid("base64", "The body is not Base64: %v. Encode it again, or send it in `text`.", err)
	}
	if len(content) > s.limits.PublishBytes {
		return nil, report.Exceeded("publishBytes", s.limits.PublishBytes, fmt.Sprintf("The body has %d bytes", len(content)))
	}
	return content, nil
}

// publication is a publish on its way through the gate.
type publication struct {
	*gate.Write
	in      PublishInput
	message broker.Outgoing
	result  *PublishResult

	route route.Route
	// over is the way by AMQP, if there is one. unmanageable says why there must be, if there must.
	over         *broker.Target
	unmanageable error
}

// whyNotManagement refuses a message that the broker's management cannot publish as it is.
func whyNotManagement(in PublishInput) error {
	unsupported := func(field, what string) error {
		return report.Errorf(report.Unsupported, "The broker's management cannot publish %s. %s", what, broker.NeedsAMQP).On(field)
	}
	at := slices.IndexFunc(in.Properties, func(p PropertyInput) bool { return p.Type != broker.StringProperty })
	switch {
	case in.Priority != nil:
		return unsupported("priority", "with a priority")
	case in.TimeToLive != nil:
		return unsupported("timeToLive", "with a time to live")
	case !in.DeliverAt.IsZero():
		return unsupported("deliverAt", "with a delivery time")
	case at >= 0:
		return unsupported("properties", fmt.Sprintf("the property %q as %s, only as STRING", in.Properties[at].Name, in.Properties[at].Type))
	case in.Text != nil && broker.Unsendable(*in.Text):
		return report.Invalid("text", "The broker's management takes the text %s for no value. Send it in `base64`.", *in.Text)
	}
	return nil
}

// check chooses the way, and says who may get the message.
func (p *publication) check(ctx context.Context) error {
	in := p.in
	p.unmanageable = whyNotManagement(in)
	if p.unmanageable != nil && !p.Reader.HasAMQP() {
		return p.unmanageable
	}
	to, err := findRecipient(ctx, p.View(), in.Address, in.RoutingType)
	if err != nil {
		return err
	}
	p.message.RoutingType = to.routingType
	if err := p.chooseAMQP(ctx, to); err != nil {
		return err
	}
	if err := p.checkRoute(ctx, to); err != nil {
		return err
	}
	p.Notify(report.Infof("DELIVERY_NOT_CONFIRMED",
		"Success means that the broker took the message, not that a queue did: filters, diverts and the routing type may leave it with no recipient."))
	if p.over == nil {
		p.describeManagement()
	} else if at := slices.IndexFunc(in.Properties, PropertyInput.isNumberAsString); at >= 0 {
		p.Notify(report.Infof("PROPERTIES_ARE_STRINGS", "The property %q is sent as a String. A selector or filter that compares it with a number will not match; give it a `type`.", in.Properties[at].Name))
	}
	if _, has := p.message.Properties[broker.DuplicateProperty]; has {
		p.Notify(report.Warnf("DUPLICATE_ID", "The message has a duplicate id. If the broker has seen that id at this address, it drops the message in silence."))
	}
	return nil
}

// chooseAMQP takes the way over AMQP if there is one. Without it, it refuses what management cannot publish.
func (p *publication) chooseAMQP(ctx context.Context, to recipient) error {
	if !p.Reader.HasAMQP() {
		return nil
	}
	target, err := to.overAMQP()
	if err == nil {
		err = p.Reader.CheckTarget(ctx, target)
		if err != nil && p.unmanageable == nil {
			p.Notify(report.Warnf("AMQP_NOT_USED", "%s", report.Explain(err)))
		}
	}
	if err == nil {
		p.over = &target
	} else if p.unmanageable != nil {
		return err
	}
	return nil
}

// checkRoute warns where other senders are refused: this message is the caller's
// own, and a ring or last-value queue is there to be sent to.
func (p *publication) checkRoute(ctx context.Context, to recipient) (err error) {
	// Each last-value queue is asked for the key, and an address can have any number.
	if slices.ContainsFunc(to.queues, func(q broker.QueueConfig) bool { return q.LastValueKey != "" }) {
		if ctx, err = broker.AsOneCall(ctx); err != nil {
			return err
		}
	}
	message := p.message.Parcel().Message()
	if p.over == nil {
		message.Priority = 0
	}
	found, err := route.Follow(ctx, p.View(), p.NewCargo(message, p.in.RoutingType), route.Publish(p.in.Address))
	if err != nil {
		return err
	}
	if loss, ok := found.First(route.DiskFull, route.IntoLink); ok {
		return loss.Refusal
	}
	if loss, ok := found.First(route.FullAndDrops); ok {
		return report.Errorf(report.WouldLoseMessages, "The broker would drop the message: %s. Let its queues drain first.", loss.Cause)
	}
	if loss, ok := found.First(route.NoRecipient); ok {
		p.Notify(report.Warnf("NO_RECIPIENT", "No queue may get what is sent to %q, and the broker then drops it: %s.", p.in.Address, loss.Cause))
	}
	if loss, ok := found.First(route.PushesOut); ok {
		p.Notify(report.Warnf("PUSHES_OUT", "Another message can be dropped for this one: %s.", loss.Cause))
	}
	for _, notice := range found.Notices {
		if route.IsOfCluster(notice) {
			p.Notify(notice)
		}
	}
	for _, arrival := range found.Arrivals {
		p.TouchOn(arrival.Broker, arrival.Name)
	}
	p.route = found
	return nil
}

func (p *publication) describeManagement() {
	p.Notify(report.Infof("PRIORITY_IS_ZERO", "It is sent through the broker's management, which gives it priority 0, so it is delivered after those with the usual 4."))
	if len(p.in.Properties) > 0 {
		p.Notify(report.Infof("PROPERTIES_ARE_STRINGS", "The properties are sent as Strings. A selector or filter that compares one with a number, such as amount > 5, will not match this message."))
	}
}

func (p *publication) send(ctx context.Context, writer *broker.Writer) (err error) {
	if p.over != nil {
		err = sendParcel(ctx, writer, *p.over, p.message.Parcel(), p.result)
	}
	fallBack := errors.Is(err, broker.ErrNoAMQP) && p.unmanageable == nil
	if fallBack {
		p.Notify(report.Warnf("AMQP_NOT_USED", "%s", report.Explain(err)))
		p.describeManagement()
	}
	if p.over == nil || fallBack {
		p.result.MessageID, err = writer.Publish(ctx, p.in.Address, p.message)
		if err == nil {
			p.Detail["messageId"] = strconv.FormatInt(p.result.MessageID, 10)
		}
	}
	if err == nil {
		_, mayRepeat := p.message.Properties[broker.DuplicateProperty]
		awaitArrival(ctx, p.Reader, p.route, mayRepeat)
	}
	return err
}
