package ops

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// arrivalWait is how long a publish waits to see its message counted by a queue.
const arrivalWait = 200 * time.Millisecond

// PublishInput is a message to publish. It has exactly one of Text and Base64.
type PublishInput struct {
	Broker, Address string
	// RoutingType is empty for queues of both types.
	RoutingType          broker.RoutingType
	Text, Base64         *string
	Durable              bool
	Properties           []PropertyInput
	CorrelationID, Group string
}

// PropertyInput is a property of a message to publish.
type PropertyInput struct {
	Name, Value string
	Type        broker.PropertyType
}

// PublishResult is how a publish ended.
type PublishResult struct {
	Result
	// MessageID is the broker's id for a message that it took, or 0.
	MessageID int64
}

// Publish hands a message to an address. Success does not mean that a queue took it.
func (s *Service) Publish(ctx context.Context, c policy.Caller, in PublishInput, o WriteOptions) PublishResult {
	var result PublishResult
	var message broker.Outgoing
	result.Result = s.write(ctx, c, request{
		action: messagePublish, WriteOptions: o, target: onAddress(in.Broker, in.Address, ""),
		detail: detail{"durable": in.Durable},
		input: func(w *write) (err error) {
			message, err = s.outgoing(in)
			w.detail["bytes"], w.detail["properties"] = len(message.Text)+len(message.Bytes), len(message.Properties)
			return err
		},
		prepare: func(ctx context.Context, w *write) (act, error) {
			recipients, err := w.checkRecipients(ctx, in, &message)
			return func(ctx context.Context, writer *broker.Writer) (err error) {
				if result.MessageID, err = writer.Publish(ctx, in.Address, message); err == nil {
					w.detail["messageId"] = strconv.FormatInt(result.MessageID, 10)
					w.awaitArrival(ctx, recipients)
				}
				return err
			}, err
		},
	})
	return result
}

func (s *Service) outgoing(in PublishInput) (m broker.Outgoing, err error) {
	m.Durable = in.Durable
	switch {
	case strings.Contains(in.Address, "::"):
		return m, invalid("address", "%q names a queue. Give its address alone.", in.Address)
	case (in.Text == nil) == (in.Base64 == nil):
		return m, invalid("text", "Give the body in exactly one of `text` and `base64`.")
	case in.Text != nil && broker.Unsendable(*in.Text):
		return m, invalid("text", "The broker's management takes the text %s for no value. Send it in `base64`.", *in.Text)
	case in.Text != nil:
		m.Text = *in.Text
	default:
		if m.Bytes, err = decodeBase64(*in.Base64); err != nil {
			return m, invalid("base64", "The body is not Base64: %v. Encode it again, or send it in `text`.", err)
		}
	}
	if size := len(m.Text) + len(m.Bytes); size > s.limits.PublishBytes {
		return m, report.Exceeded("publishBytes", s.limits.PublishBytes, fmt.Sprintf("The body has %d bytes", size))
	}
	m.Properties, err = outgoingProperties(in)
	return m, err
}

// decodeBase64 takes either alphabet, with or without padding and line breaks.
func decodeBase64(text string) ([]byte, error) {
	text = strings.NewReplacer("-", "+", "_", "/").Replace(strings.Join(strings.Fields(text), ""))
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

func outgoingProperties(in PublishInput) (map[string]string, error) {
	properties := map[string]string{}
	if in.CorrelationID != "" {
		properties[broker.CorrelationProperty] = in.CorrelationID
	}
	if in.Group != "" {
		properties[broker.GroupProperty] = in.Group
	}
	for _, p := range in.Properties {
		_, twice := properties[p.Name]
		switch {
		case isBlank(p.Name):
			return nil, invalid("properties", "A property has no name. Give it one.")
		case broker.Unsendable(p.Name):
			return nil, invalid("properties", "A property named %s would make its queue impossible to browse. Choose another name.", p.Name)
		case p.Name == broker.GroupProperty || p.Name == "JMSXGroupID":
			return nil, invalid("properties", "Give the message's group in `group`, not as the property %s.", p.Name)
		case broker.Reserved(p.Name):
			return nil, invalid("properties", "The property %q is the broker's own: it records with it where a message came from or how to treat it. Leave it out.", p.Name)
		case twice:
			return nil, invalid("properties", "The property %q is given twice. Give it once.", p.Name)
		case p.Type != broker.StringProperty:
			return nil, report.Errorf(report.Unsupported, "The property %q is %s, and the broker's management can publish only STRING. Send it as one.", p.Name, p.Type).On("properties")
		}
		properties[p.Name] = p.Value
	}
	return properties, nil
}

// checkRecipients says who may get the message, and returns the queues that may.
func (w *write) checkRecipients(ctx context.Context, in PublishInput, m *broker.Outgoing) ([]broker.Intake, error) {
	address, err := w.reader.Address(ctx, in.Address)
	if report.Is(err, report.NotFound) {
		return nil, blame(err, "address")
	} else if err != nil {
		return nil, err
	}
	if in.RoutingType != "" && !slices.Contains(address.RoutingTypes, in.RoutingType) {
		return nil, invalid("routingType", "The address %q is not %s, and the broker would change it to be. Leave `routingType` out.", in.Address, in.RoutingType)
	}
	all, err := w.reader.Intakes(ctx, in.Address)
	if err != nil {
		return nil, err
	}
	queues := slices.DeleteFunc(slices.Clone(all), func(q broker.Intake) bool { return in.RoutingType != "" && q.RoutingType != in.RoutingType })
	// Told that a message is anycast, the broker makes a queue for it if there is none.
	if m.RoutingType = in.RoutingType; in.RoutingType == broker.Anycast && len(queues) == 0 {
		if len(address.Queues) > 0 {
			return nil, invalid("routingType", "The address %q has no anycast queue, and the broker would create one. Create it with queueCreate, or leave `routingType` out.", in.Address)
		}
		m.RoutingType = ""
	}

	w.notify(report.Infof("DELIVERY_NOT_CONFIRMED",
		"Success means that the broker took the message, not that a queue did: filters, diverts and the routing type may leave it with no recipient. It has priority 0, so it is delivered after those with the usual 4."))
	elsewhere := len(address.Queues) - len(all)
	queues = slices.DeleteFunc(queues, func(q broker.Intake) bool { return whyDrops(q) != "" })
	if len(queues) == 0 && elsewhere == 0 {
		w.notify(report.Warnf("NO_RECIPIENT", "The address %q has no queue that can take this message. Unless a divert forwards it, the broker drops it.", in.Address))
	}
	if address.Overflows(all, 1, 0) == "DROP" {
		return nil, report.Errorf(report.WouldLoseMessages, "The address %q is full and its policy is DROP, so the broker would drop the message. Let its queues drain first.", in.Address)
	}
	if len(in.Properties) > 0 {
		w.notify(report.Infof("PROPERTIES_ARE_STRINGS", "The properties are sent as Strings. A selector or filter that compares one with a number, such as amount > 5, will not match this message."))
	}
	if _, has := m.Properties[broker.DuplicateProperty]; has {
		w.notify(report.Warnf("DUPLICATE_ID", "The message has a duplicate id. If the broker has seen that id at this address, it drops the message in silence."))
	}
	return queues[:min(len(queues), mostRefreshed)], nil
}

// awaitArrival gives the message a moment to reach a queue, so that the next
// read shows it: the broker answers before it has.
func (w *write) awaitArrival(ctx context.Context, queues []broker.Intake) {
	for _, q := range queues {
		w.touched = append(w.touched, q.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, arrivalWait)
	defer cancel()
	ticker := time.NewTicker(arrivalWait / 20)
	defer ticker.Stop()
	for len(queues) > 0 {
		for _, before := range queues {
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
