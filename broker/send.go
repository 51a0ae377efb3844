package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

// ResentFromProperty links a resent message to its original, by the id that the broker gave that.
const ResentFromProperty = "fletchResentFrom"

// Parcel is a message that is ready to be sent over AMQP. It has a user id of its own.
type Parcel struct {
	UserID string
	raw    *amqp.Message
}

func newParcel(raw *amqp.Message) Parcel {
	// Without these a browse shows no user id and no time.
	id := "ID:fletch-" + rand.Text()
	raw.Properties.MessageID, raw.Properties.CreationTime = id, new(time.Now())
	return Parcel{id, raw}
}

// Parcel makes the message ready for AMQP.
func (m Outgoing) Parcel() Parcel {
	raw := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: m.Durable, Priority: defaultPriority}, Properties: &amqp.MessageProperties{},
		Annotations: amqp.Annotations{}, ApplicationProperties: map[string]any{},
	}
	p := newParcel(raw)
	if raw.Value = m.Text; m.Bytes != nil {
		raw.Value, raw.Data = nil, [][]byte{m.Bytes}
	}
	if m.Priority != nil {
		raw.Header.Priority = uint8(*m.Priority)
	}
	if m.TimeToLive.Milliseconds() > math.MaxUint32 {
		raw.Properties.AbsoluteExpiryTime = new(time.Now().Add(m.TimeToLive)) // the header has room for 49 days
	} else {
		raw.Header.TTL = m.TimeToLive
	}
	if !m.DeliverAt.IsZero() {
		raw.Annotations["x-opt-delivery-time"] = m.DeliverAt.UnixMilli()
	}
	// An older broker goes by this alone, whatever the link's target says.
	if m.RoutingType != "" {
		raw.Annotations["x-opt-routing-type"] = map[RoutingType]int8{Multicast: 0, Anycast: 1}[m.RoutingType]
	}
	for name, value := range m.Properties {
		p.Set(name, value)
	}
	return p
}

// Copy returns a message that Whole has fetched as a new one, without the
// broker's record of it: its origin, schedule, time to live and duplicate id.
func (m Message) Copy() Parcel {
	raw := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: m.Durable, Priority: uint8(m.Priority)}, Properties: &amqp.MessageProperties{},
		Annotations: amqp.Annotations{}, ApplicationProperties: map[string]any{},
		Data: m.raw.Data, Value: m.raw.Value, Sequence: m.raw.Sequence, Footer: m.raw.Footer,
	}
	if m.raw.Properties != nil {
		*raw.Properties = *m.raw.Properties
		raw.Properties.To, raw.Properties.AbsoluteExpiryTime, raw.Properties.UserID = nil, nil, nil
	}
	maps.Copy(raw.Annotations, m.raw.Annotations)
	maps.DeleteFunc(raw.Annotations, func(key, _ any) bool {
		name := fmt.Sprint(key)
		return coreAnnotation(name) != name || strings.HasPrefix(name, "x-opt-delivery-") || name == "x-opt-routing-type" || name == "x-opt-jms-dest" || name == "x-opt-ingress-time"
	})
	maps.Copy(raw.ApplicationProperties, m.raw.ApplicationProperties)
	maps.DeleteFunc(raw.ApplicationProperties, func(name string, _ any) bool {
		return Reserved(name) || name == DuplicateProperty || name == deliveryCountProperty
	})
	raw.ApplicationProperties[ResentFromProperty] = long(m.ID)
	return newParcel(raw)
}

// Message is the parcel as a browse would show it.
func (p Parcel) Message() Message { return arrived(p.raw) }

// IsTextField reports whether a property is one that AMQP keeps apart, as text.
func IsTextField(name string) bool {
	return name == GroupProperty || name == "JMSType" || name == CorrelationProperty
}

// Set gives the parcel a property, in the place where AMQP keeps it. A nil value removes it.
func (p Parcel) Set(name string, value any) {
	var text *string
	if value != nil {
		text = new(fmt.Sprint(value))
	}
	switch fields := p.raw.Properties; name {
	case GroupProperty:
		fields.GroupID = text
	case "JMSType":
		fields.Subject = text
	case CorrelationProperty:
		if fields.CorrelationID = nil; text != nil {
			fields.CorrelationID = *text
		}
	default:
		if p.raw.ApplicationProperties[name] = value; value == nil {
			delete(p.raw.ApplicationProperties, name)
			delete(p.raw.Annotations, name)
		}
		if name == "JMSReplyTo" && value == nil {
			fields.ReplyTo = nil
		}
	}
}

// SetBody replaces a body of text or bytes, and keeps it the kind that it is.
func (p Parcel) SetBody(content []byte) {
	if _, isBytes := p.raw.Value.([]byte); isBytes {
		p.raw.Value = content
	} else if len(p.raw.Data) > 0 {
		p.raw.Data = [][]byte{content}
	} else {
		p.raw.Value = string(content)
	}
}

// Target is where a parcel is sent: an address, or one queue on it. The broker
// creates whatever of it is missing, the routing type too, so check it first.
type Target struct {
	Address, Queue string
	RoutingType    RoutingType
	// OriginProperties is the parts of a record's origin that the queue's filter reads. It sees no annotation.
	OriginProperties []string
}

// Name is the address, or address::queue.
func (t Target) Name() string {
	if t.Queue == "" {
		return t.Address
	}
	return t.Address + "::" + t.Queue
}

// ErrNoAMQP marks a failure to connect, or to name the target, after which nothing has been sent.
var ErrNoAMQP = errors.New("there is no way there over AMQP")

// CheckTarget answers as Send would if there is no way there over AMQP. It attaches to nothing.
func (r *Reader) CheckTarget(ctx context.Context, to Target) error {
	l, err := r.c.idleOrNewLine(ctx)
	if err != nil {
		return err
	}
	defer r.c.amqp.put(l)
	_, err = l.prefixes.target(ctx, r, to)
	return err
}

// Send sends a parcel once, on a connection of its own. The broker accepts it whether or not any queue takes it.
func (w *Writer) Send(ctx context.Context, to Target, p Parcel) error {
	s, err := w.OpenSender(ctx, to)
	if err != nil {
		return err
	}
	defer s.Close()
	err = s.send(ctx, []*amqp.Message{p.raw})
	if err != nil && !report.Is(err, report.BrokerRefused) {
		return report.Errorf(report.NoAnswer, "Broker %q did not say whether it has taken the message, as happens when the address is full. Look for the user id %s before you send it again.", w.c.Name, p.UserID)
	}
	return err
}
