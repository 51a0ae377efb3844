package localbroker

import (
	"fmt"
	"time"
)

// Type is the kind of body that a core message has.
type Type string

// A map message holds the Text under the key "text", a stream message as its
// only item, and an object message as a serialised Java string. A generic
// message has no body. Bytes, if there are any, are the body of any type, in the broker's encoding.
const (
	TypeText    Type = "text"
	TypeBytes   Type = "bytes"
	TypeMap     Type = "map"
	TypeStream  Type = "stream"
	TypeObject  Type = "object"
	TypeGeneric Type = "generic"
)

// Message is a core message to send. The zero value is what a JMS client sends
// by default: durable, priority 4, with a timestamp and a fresh user id.
// A body over 100 KiB makes a large message; text takes two bytes a character.
type Message struct {
	Text  string
	Bytes []byte
	// Type defaults to TypeBytes if Bytes is not nil, and otherwise to TypeText.
	Type Type
	// Properties keep their types: string, bool, int8, int16, int32, int64,
	// float32, float64, []byte or nil. A plain int is sent as an int32.
	Properties map[string]any
	Priority   *int // as in new(0)
	NonDurable bool
	NoUserID   bool
	Compressed bool
	Timestamp  time.Time
	ExpiresAt  time.Time
	DeliverAt  time.Time
}

// Received is a message as a core consumer saw it.
type Received struct {
	Type          Type
	Text          string // of a text message
	Bytes         []byte // of any other, in the broker's encoding
	Properties    map[string]any
	Priority      int
	Durable       bool
	DeliveryCount int    // 1 for a first delivery
	UserID        string // with "ID:" as in a browse, or empty
}

// wireMessage is a message on its way to Template.java, or from Consumers.java.
type wireMessage struct {
	Type          Type                    `json:"type"`
	Text          string                  `json:"text"`
	Bytes         []byte                  `json:"bytes,omitempty"`
	Properties    map[string]wireProperty `json:"properties"`
	Priority      int                     `json:"priority"`
	Durable       bool                    `json:"durable"`
	NoUserID      bool                    `json:"noUserID"`
	Compressed    bool                    `json:"compressed"`
	Timestamp     *int64                  `json:"timestamp,omitempty"`
	ExpiresAt     *int64                  `json:"expiresAt,omitempty"`
	DeliverAt     *int64                  `json:"deliverAt,omitempty"`
	DeliveryCount int                     `json:"deliveryCount,omitempty"`
	UserID        string                  `json:"userID,omitempty"`
}

func (m Message) wire() (wireMessage, error) {
	w := wireMessage{
		Type:       m.Type,
		Text:       m.Text,
		Bytes:      m.Bytes,
		Properties: map[string]wireProperty{},
		Priority:   4,
		Durable:    !m.NonDurable,
		NoUserID:   m.NoUserID,
		Compressed: m.Compressed,
		Timestamp:  millis(m.Timestamp),
		ExpiresAt:  millis(m.ExpiresAt),
		DeliverAt:  millis(m.DeliverAt),
	}
	if m.Type == "" {
		w.Type = TypeText
		if m.Bytes != nil {
			w.Type = TypeBytes
		}
	}
	if m.Priority != nil {
		w.Priority = *m.Priority
	}
	if w.Priority < 0 || w.Priority > 9 {
		return wireMessage{}, fmt.Errorf("priority %d is not from 0 to 9", w.Priority)
	}
	for name, value := range m.Properties {
		property, err := encodeProperty(value)
		if err != nil {
			return wireMessage{}, fmt.Errorf("property %q: %w", name, err)
		}
		w.Properties[name] = property
	}
	return w, nil
}

func (w wireMessage) received() (Received, error) {
	r := Received{
		Type:          w.Type,
		Text:          w.Text,
		Bytes:         w.Bytes,
		Properties:    map[string]any{},
		Priority:      w.Priority,
		Durable:       w.Durable,
		DeliveryCount: w.DeliveryCount,
		UserID:        w.UserID,
	}
	for name, property := range w.Properties {
		value, err := property.decode()
		if err != nil {
			return Received{}, fmt.Errorf("property %q: %w", name, err)
		}
		r.Properties[name] = value
	}
	return r, nil
}

func millis(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}
