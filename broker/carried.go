package broker

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/record"
	"fletch/report"
)

// Why a message cannot be carried faithfully. Each is a sentence, and tells nothing of what the message holds.
const (
	unreadable      = "What the broker sent for it over AMQP cannot be read."
	severalSections = "Its body is in several AMQP sections."
	untypedBody     = "It is a core message of no type, whose body the broker does not send over AMQP."
	twoOrigins      = "It records two different origins, and over AMQP nothing tells which is the later."
	stillScheduled  = "It is scheduled."
	beyondTheFormat = "It has a header, a name or a value that an export has no place for."
)

// Carried is a message that has been read whole over AMQP.
type Carried struct {
	// Message is the message as a browse would show it, with no id or address. Masks and routes go by it.
	Message Message
	Record  record.Message
	// WhyNot is a sentence if it cannot be carried faithfully. Record is then empty,
	// and Message has what could be read, which is nearly always its UserID.
	WhyNot string

	// mayHideBody is set for what arrives like an empty message, but may be a core one of no type.
	mayHideBody bool
	// weight is about the bytes that it takes in memory.
	weight int
}

// sections is a message's bytes, sorted by what can be done with them.
type sections struct {
	// readable has those that the library may be given.
	readable []byte
	// body is the descriptor of the body's section, or 0.
	body   byte
	whyNot string
	values int
}

func sectionsOf(p payload) (s sections) {
	s.readable = p.bytes[:0] // it never overtakes what is being read
	for rest := p.bytes; len(rest) > 0; {
		kind, value, after := rest.cutDescribed()
		if value == nil {
			s.whyNot = "It holds a described AMQP type, or cannot be read."
			return s
		}
		var found survey
		switch kind {
		case annotationsSection, footerSection:
			found.walk(value, true, 0)
		case applicationSection:
			found.walk(value, false, 0)
		case dataSection, sequenceSection, valueSection:
			if s.body != 0 {
				s.whyNot = severalSections
				return s
			}
			s.body = kind
			found.walk(value, false, 0)
		}
		if found.foreign != "" {
			s.whyNot = fmt.Sprintf("It holds %s, which fletch cannot send again as it is.", found.foreign)
		} else if kind != deliveryAnnotationsSection { // those were for one hop
			s.readable = append(s.readable, rest[:len(rest)-len(after)]...)
			s.values += found.values
		}
		rest = after
	}
	return s
}

// weight is the most that a message takes as it has come, decoded, as a browse shows it, and as a line.
func (s sections) weight() int {
	const bytesEach, messageBytes = 256, 2 << 10
	return messageBytes + 4*len(s.readable) + bytesEach*s.values
}

// carry reads a message from its bytes. It asks afford for the memory first.
func (c *client) carry(p payload, afford func(bytes int) error) (Carried, error) {
	s := sectionsOf(p)
	if err := afford(s.weight()); err != nil {
		return Carried{}, err
	}
	raw := &amqp.Message{}
	if len(p.bytes) == 0 || raw.UnmarshalBinary(s.readable) != nil {
		s.whyNot = unreadable
	}
	if p.oversized {
		s.whyNot = report.Exceeded("wholeMessageBytes", c.limits.WholeMessageBytes, "It is too large").Message
	}
	got := Carried{Message: arrived(raw), WhyNot: s.whyNot, weight: s.weight()}
	if got.WhyNot == "" {
		got.Record, got.WhyNot = recordOf(got.Message, s.body)
		got.mayHideBody = got.WhyNot == "" && isUntypedCore(raw)
	}
	return got, nil
}

func (c *Carried) refuse(why string) {
	c.Record, c.WhyNot, c.mayHideBody = record.Message{}, why, false
}

// wasCore reports whether the broker has made this AMQP message from a core one, now or earlier.
func wasCore(raw *amqp.Message) bool {
	_, marked := raw.ApplicationProperties[deliveryCountProperty]
	return marked
}

func isUntypedCore(raw *amqp.Message) bool {
	return wasCore(raw) && raw.Annotations[jmsTypeAnnotation] == jmsBodyTypes[record.GenericBody]
}

// recordOf gives the record of what has arrived with its body in this section, or else why there is none.
func recordOf(m Message, section byte) (_ record.Message, whyNot string) {
	raw := m.raw
	switch {
	case isUntypedCore(raw) && section != 0:
		return record.Message{}, untypedBody
	case (m.Type == BytesMessage || m.Type == ObjectMessage) && !m.Body.Complete:
		return record.Message{}, cutByBroker
	case wasCore(raw) && m.hasTwoOrigins():
		return record.Message{}, twoOrigins
	}
	r := record.Message{
		Priority: record.DefaultPriority, Properties: recordedProperties(raw.ApplicationProperties),
		Annotations: recordedAnnotations(raw.Annotations), Footer: recordedAnnotations(raw.Footer),
	}
	if h := raw.Header; h != nil {
		r.Durable, r.Priority, r.TimeToLive = h.Durable, int(h.Priority), h.TTL
	}
	if raw.Properties != nil {
		recordFields(&r, raw.Properties)
	}
	if o := m.Origin; o != nil {
		r.Origin = &record.Origin{Address: o.Address, Queue: o.Queue, MessageID: o.MessageID, ExpiredAt: o.ExpiredAt}
	}
	recordBody(&r, raw, section)
	if r.Check() != nil {
		return record.Message{}, beyondTheFormat
	}
	return r, ""
}

// hasTwoOrigins reports whether the annotations and the properties disagree. The broker writes
// the one on an AMQP message and the other on a core one, and a client can pass either on.
func (m Message) hasTwoOrigins() bool {
	for annotation, property := range originAnnotations {
		a, p := m.raw.Annotations[annotation], m.raw.ApplicationProperties[property]
		if a != nil && p != nil && fmt.Sprint(a) != fmt.Sprint(p) {
			return true
		}
	}
	return false
}

func recordFields(r *record.Message, p *amqp.MessageProperties) {
	r.UserID, r.CorrelationID = recorded(p.MessageID), recorded(p.CorrelationID)
	r.Fields = record.Fields{
		Group: p.GroupID, GroupSequence: p.GroupSequence, JMSType: p.Subject, ReplyTo: p.ReplyTo, ReplyToGroup: p.ReplyToGroupID,
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding,
	}
	if len(p.UserID) > 0 {
		r.User = new(string(p.UserID))
	}
	if p.CreationTime != nil {
		r.Timestamp = *p.CreationTime
	}
	if end := p.AbsoluteExpiryTime; end != nil && end.After(time.UnixMilli(0)) {
		r.ExpiresAt, r.TimeToLive = *end, 0
	}
}

// recordedProperties leaves out the broker's own, and gives a duplicate id that fletch has set aside its place again.
func recordedProperties(sent map[string]any) map[string]any {
	kept := make(map[string]any, len(sent))
	for name, value := range sent {
		text, _ := value.(string)
		if !record.BrokersProperty(name) && (name != DuplicateProperty || !strings.HasPrefix(text, DuplicateIDPrefix)) {
			kept[name] = recorded(value)
		}
	}
	if own, setAside := kept[ownDuplicateProperty]; setAside && kept[DuplicateProperty] == nil {
		kept[DuplicateProperty] = own
		delete(kept, ownDuplicateProperty)
	}
	return kept
}

func recordedAnnotations(sent amqp.Annotations) map[string]any {
	kept := make(map[string]any, len(sent))
	for key, value := range sent {
		if name, _ := key.(string); !record.BrokersAnnotation(name) {
			kept[name] = recorded(value)
		}
	}
	return kept
}

// recordBody also takes out of the record the marks that follow from the body's type.
func recordBody(r *record.Message, raw *amqp.Message, section byte) {
	b := record.Body{Type: record.GenericBody}
	switch section {
	case dataSection:
		b.Value = raw.GetData()
	case sequenceSection:
		b.Value, b.Section = raw.Sequence[0], record.SequenceSection
	case valueSection:
		b.Value = raw.Value
	}
	switch value := b.Value.(type) {
	case nil:
		switch {
		case section != 0:
			b.Type = record.TextBody
		case orEmpty(r.ContentType) == noBodyType:
			r.ContentType = nil
		case !isUntypedCore(raw):
			b.Section = record.NoSection
		}
	case string:
		b.Type = record.TextBody
	case []byte:
		b.Type = record.BytesBody
		if orEmpty(r.ContentType) == javaObjectType {
			b.Type, r.ContentType = record.ObjectBody, nil
		}
		if section == valueSection {
			b.Section = record.ValueSection
		}
	case map[string]any, map[any]any:
		b.Type, b.Value = record.MapBody, recorded(value)
	case []any:
		b.Type, b.Value = record.StreamBody, mapped(value, recordedItem)
	default:
		b.Value = recorded(value)
	}
	mark, marked := r.Annotations[jmsTypeAnnotation]
	if mark == jmsBodyTypes[b.Type] {
		delete(r.Annotations, jmsTypeAnnotation)
	}
	b.Bare = !marked
	r.Body = b
}

// recorded gives a value of the library's the type that it has in a record.
func recorded(value any) any {
	switch v := value.(type) {
	case amqp.UUID:
		return record.UUID(v)
	case map[any]any:
		if len(v) == 0 { // the library cannot see that its keys would be strings
			return map[string]any{}
		}
	case map[string]any:
		return mappedValues(v, recorded)
	case []any:
		return mapped(v, recorded)
	}
	return value
}

// recordedItem is recorded for an item of a stream, where the broker sends a core client's bytes as an array.
func recordedItem(item any) any {
	switch v := item.(type) {
	case []int8:
		return unsigned(v)
	case []byte:
		return record.Binary(v)
	}
	return recorded(item)
}

func mapped(items []any, convert func(any) any) []any {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func mappedValues(entries map[string]any, convert func(any) any) map[string]any {
	converted := maps.Clone(entries)
	for name, value := range entries {
		converted[name] = convert(value)
	}
	return converted
}
