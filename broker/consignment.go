package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/go-amqp"

	"fletch/record"
	"fletch/selector"
)

const (
	// DuplicateIDPrefix starts each duplicate id that fletch gives. An export leaves those out.
	DuplicateIDPrefix = "fletch-"
	// ownDuplicateProperty keeps a message's own duplicate id. Under its real name,
	// an address that has seen the message before would drop it in silence.
	ownDuplicateProperty = "fletchDuplicateId"
	// noBodyType is the content type of an empty message. Without one that it does not know, the broker makes empty bytes of it.
	noBodyType = "application/x-no-body"
)

// originAnnotations has the annotations that the broker's retry reads, each with its name on a core message.
var originAnnotations = map[string]string{
	"x-opt-ORIG-ADDRESS": OriginalAddressProperty, "x-opt-ORIG-QUEUE": OriginalQueueProperty,
	"x-opt-ORIG-MESSAGE-ID": OriginalIDProperty, "x-opt-ACTUAL-EXPIRY": ExpiredAtProperty,
}

// jmsBodyTypes is the values of jmsTypeAnnotation.
var jmsBodyTypes = map[record.BodyType]any{
	record.GenericBody: int8(0), record.ObjectBody: int8(1), record.MapBody: int8(2),
	record.BytesBody: int8(3), record.StreamBody: int8(4), record.TextBody: int8(5),
}

// Consignment is a record that is to be sent. The address drops it if it
// remembers its DuplicateID, which is empty or starts with DuplicateIDPrefix.
type Consignment struct {
	Record      record.Message
	DuplicateID string
}

// OriginNamesIn lists the parts of an origin that a queue's filter reads as properties.
func OriginNamesIn(filter selector.Selector) []string {
	properties := slices.Collect(maps.Values(originAnnotations))
	return slices.DeleteFunc(filter.Names(), func(name string) bool { return !slices.Contains(properties, name) })
}

// message has no routing type of its own, which would stay on it and keep a retry from a queue of the other type.
func (c Consignment) message(to Target) *amqp.Message {
	r := c.Record
	raw := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: r.Durable, Priority: uint8(r.Priority), TTL: r.TimeToLive},
		Properties: &amqp.MessageProperties{
			MessageID: sendable(r.UserID), CorrelationID: sendable(r.CorrelationID), UserID: []byte(orEmpty(r.User)),
			GroupID: r.Group, GroupSequence: r.GroupSequence, Subject: r.JMSType, ReplyTo: r.ReplyTo, ReplyToGroupID: r.ReplyToGroup,
			ContentType: r.ContentType, ContentEncoding: r.ContentEncoding,
		},
		Annotations: sendableAnnotations(r.Annotations), ApplicationProperties: make(map[string]any, len(r.Properties)+1),
	}
	if !r.Timestamp.IsZero() {
		raw.Properties.CreationTime = &r.Timestamp
	}
	if !r.ExpiresAt.IsZero() {
		raw.Properties.AbsoluteExpiryTime = &r.ExpiresAt
	}
	if len(r.Footer) > 0 {
		raw.Footer = sendableAnnotations(r.Footer)
	}
	for name, value := range r.Properties {
		raw.ApplicationProperties[name] = sendable(value)
	}
	if own, has := raw.ApplicationProperties[DuplicateProperty]; has {
		raw.ApplicationProperties[ownDuplicateProperty] = own
		delete(raw.ApplicationProperties, DuplicateProperty)
	}
	if c.DuplicateID != "" {
		raw.ApplicationProperties[DuplicateProperty] = c.DuplicateID
	}
	if r.Origin != nil {
		setOrigin(raw, *r.Origin, to.OriginProperties)
	}
	setBody(raw, r.Body)
	return raw
}

func setOrigin(raw *amqp.Message, o record.Origin, alsoAsProperties []string) {
	values := map[string]any{
		OriginalAddressProperty: o.Address, OriginalQueueProperty: o.Queue,
		OriginalIDProperty: o.MessageID, ExpiredAtProperty: millisOrZero(o.ExpiredAt),
	}
	for annotation, property := range originAnnotations {
		value := values[property]
		if value == "" || value == int64(0) {
			continue
		}
		raw.Annotations[annotation] = value
		if slices.Contains(alsoAsProperties, property) {
			raw.ApplicationProperties[property] = value
		}
	}
}

func setBody(raw *amqp.Message, b record.Body) {
	if _, marked := raw.Annotations[jmsTypeAnnotation]; !marked && !b.Bare {
		raw.Annotations[jmsTypeAnnotation] = jmsBodyTypes[b.Type]
	}
	switch value := b.Value.(type) {
	case nil:
		if b.Type == record.TextBody {
			raw.Value = amqp.Null{}
		} else if b.Section != record.NoSection && raw.Properties.ContentType == nil {
			raw.Properties.ContentType = new(noBodyType)
		}
	case []byte:
		if b.Type == record.ObjectBody {
			raw.Properties.ContentType = new(javaObjectType)
		}
		if b.Section == record.ValueSection {
			raw.Value = value
		} else {
			raw.Data = [][]byte{value}
		}
	case []any:
		if items := mapped(value, sendableItem); b.Section == record.SequenceSection {
			raw.Sequence = [][]any{items}
		} else {
			raw.Value = items
		}
	default:
		raw.Value = sendable(value)
	}
}

// sendable undoes recorded.
func sendable(value any) any {
	switch v := value.(type) {
	case record.UUID:
		return amqp.UUID(v)
	case map[string]any:
		return mappedValues(v, sendable)
	case []any:
		return mapped(v, sendable)
	}
	return value
}

// sendableItem undoes recordedItem.
func sendableItem(item any) any {
	switch v := item.(type) {
	case []byte:
		signed := make([]int8, len(v))
		for i, b := range v {
			signed[i] = int8(b)
		}
		return signed
	case record.Binary:
		return []byte(v)
	}
	return sendable(item)
}

func sendableAnnotations(entries map[string]any) amqp.Annotations {
	annotations := amqp.Annotations{}
	for name, value := range entries {
		annotations[name] = sendable(value)
	}
	return annotations
}

// Preview is a record as it will be once it has been sent to a target.
type Preview struct {
	Message
}

// Preview returns what filters and last-value queues will see of a record.
func (t Target) Preview(r record.Message) Preview {
	r.Body.Value = nil // no filter that can be tested reads it
	return Preview{arrived(Consignment{Record: r}.message(t))}
}

// SelectorValue is that of a Message, but knows that the origin is in annotations.
func (p Preview) SelectorValue(name string) any {
	if annotation, ok := strings.CutPrefix(name, "m."); ok && originAnnotations[annotation] != "" {
		return p.raw.Annotations[annotation]
	}
	switch name {
	case OriginalAddressProperty, OriginalQueueProperty, OriginalIDProperty, ExpiredAtProperty:
		return p.raw.ApplicationProperties[name]
	case DuplicateProperty:
		return selector.Undecided{}
	}
	return p.Message.SelectorValue(name)
}

// CheckSendable says why a record must not be sent, as record.Message.Check does.
func CheckSendable(r record.Message) error {
	if r.Masked {
		return errors.New("it is masked, so it is not the whole message. Export it again as someone who may read it unmasked")
	}
	for name := range r.Properties {
		if Unsendable(name) {
			return fmt.Errorf("a property named %s would make its queue impossible to browse. Choose another name", name)
		}
	}
	return r.Check()
}
