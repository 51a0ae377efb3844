package broker

import (
	"strconv"
	"time"

	"fletch/selector"
)

// The headers by which a selector reaches a message's priority and times.
const (
	PriorityHeader   = "AMQPriority"
	TimestampHeader  = "AMQTimestamp"
	ExpirationHeader = "AMQExpiration"
)

// SelectorValue is what a selector finds under a name in a message that is about
// to be sent, in the form that Selector.Matches takes.
func (m Message) SelectorValue(name string) any {
	switch name {
	case PriorityHeader:
		return int64(m.Priority)
	case TimestampHeader:
		return m.SentMillis()
	case ExpirationHeader:
		return millisOrZero(m.ExpiresAt)
	case UserIDHeader:
		return m.UserID
	case "AMQDurable":
		if m.Durable {
			return "DURABLE"
		}
		return "NON_DURABLE"
	case "AMQGroupID":
		return m.propertyValue(GroupProperty)
	case "AMQSize", AddressHeader, "_AMQ_VALIDATED_USER":
		return selector.Undecided{} // the broker sets these
	}
	// What is found under such a name depends on the protocol.
	if _, differs := amqpSelectorName(name); differs || ValueName(name) != name {
		if _, has := m.Property(name); has || m.propertyValue(ValueName(name)) != nil {
			return selector.Undecided{}
		}
	}
	return m.propertyValue(name)
}

func (m Message) propertyValue(name string) any {
	p, has := m.Property(name)
	if !has || p.Value == nil && p.Complete {
		return nil
	}
	switch p.Type {
	case StringProperty:
		return p.text()
	case BooleanProperty:
		return p.text() == "true"
	case ByteProperty, ShortProperty, IntProperty, LongProperty:
		return m.number(name)
	case DoubleProperty:
		if fraction, err := strconv.ParseFloat(p.text(), 64); err == nil {
			return fraction
		}
	case FloatProperty:
		if fraction, err := strconv.ParseFloat(p.text(), 32); err == nil {
			return fraction
		}
	}
	return selector.Undecided{}
}

// SentMillis is the timestamp as a selector sees it, which is 0 for none.
func (m Message) SentMillis() int64 { return millisOrZero(m.Timestamp) }

// HighestOriginalID is the id that the message had before it was last moved, or 0.
// An AMQP message can have a second, as an application property, which is the one that a selector sees.
func (m Message) HighestOriginalID() (highest int64) {
	for _, p := range m.Properties {
		if p.Name == OriginalIDProperty {
			id, _ := strconv.ParseInt(p.text(), 10, 64)
			highest = max(highest, id)
		}
	}
	return highest
}

func millisOrZero(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
