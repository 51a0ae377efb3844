// Package mask applies masking rules, and is the only way from a broker's message
// to the schema. The API binds to Message, which nothing outside this package can fill.
package mask

import (
	"time"

	"fletch/broker"
)

// Message is a message as one caller may see it. A method with a second result
// gives false where the broker says nothing.
type Message struct {
	m       broker.Message
	masking *Masking
}

// MessageID is the broker's own id.
func (m Message) MessageID() int64 { return m.m.ID }

// UserID is the id that the sender gave.
func (m Message) UserID() (string, bool) { return m.m.UserID, m.m.UserID != "" }

// Body is nil for a message that is scheduled or in flight.
func (m Message) Body() *broker.Body { return m.m.Body }

// Type is the kind of body.
func (m Message) Type() (broker.MessageType, bool) { return m.m.Type, m.m.Type != "" }

// Protocol is the form in which the broker stores the message.
func (m Message) Protocol() (string, bool) { return m.m.Protocol, m.m.Protocol != "" }

// Priority runs from 0 to 9.
func (m Message) Priority() int { return m.m.Priority }

// Durable reports whether the message survives a restart.
func (m Message) Durable() bool { return m.m.Durable }

// Redelivered is the broker's flag.
func (m Message) Redelivered() (redelivered, known bool) {
	return m.m.Redelivered, m.m.Stage == broker.Waiting
}

// Size is the bytes that the broker stores.
func (m Message) Size() (int64, bool) { return m.m.Size, m.m.Size > 0 }

// Timestamp is when the message was sent, or zero.
func (m Message) Timestamp() time.Time { return m.m.Timestamp }

// ExpiresAt is when its time to live ends, or zero.
func (m Message) ExpiresAt() time.Time { return m.m.ExpiresAt }

// ScheduledFor is when its sender asked for it to be delivered, or zero.
func (m Message) ScheduledFor() time.Time { return m.m.ScheduledFor }

// Address is where the message was last routed.
func (m Message) Address() (string, bool) { return m.m.Address, m.m.Address != "" }

// Properties is sorted by name.
func (m Message) Properties() []broker.Property { return m.m.Properties }

// Origin is nil if the message was never moved.
func (m Message) Origin() *broker.Origin { return m.m.Origin }

// Masking says what was hidden. It is nil when no rule covers the message.
func (m Message) Masking() *Masking { return m.masking }

// Masking says how rules changed what a caller sees of one message.
type Masking struct {
	ShownUnmasked   bool
	Fields          []Field
	WholeBodyReason *string
}
