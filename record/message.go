// Package record is the format of an export: JSON Lines, with one whole message
// on each line between a first and a last. The format is stored data, so what a
// release has written is read by every later one. docs/export.md describes it.
package record

import "time"

// Version is that of the format that is written, and the newest that is read.
const Version = 1

// DefaultPriority is that of a message whose sender gave none.
const DefaultPriority = 4

// Message is one whole message. What it does not have is nil or zero.
type Message struct {
	// Masked marks a message that is only shown, less what rules hide. It cannot be sent.
	Masked bool
	// UserID and CorrelationID are each a string. From an AMQP sender they can be a uint64, a UUID or a []byte.
	UserID, CorrelationID any
	Timestamp, ExpiresAt  time.Time
	// TimeToLive is set where an AMQP sender gave that, and not the time when it ends.
	TimeToLive time.Duration
	Priority   int
	Durable    bool
	Origin     *Origin
	Fields
	// Properties holds simple values, as listed at Type. Annotations and Footer are AMQP's, and can hold maps and lists too.
	Properties, Annotations, Footer map[string]any
	Body                            Body
}

// Fields is the optional headers that JMS and AMQP have.
type Fields struct {
	Group           *string `json:"group,omitempty"`
	GroupSequence   *uint32 `json:"groupSequence,omitempty"`
	JMSType         *string `json:"jmsType,omitempty"`
	ReplyTo         *string `json:"replyTo,omitempty"`
	ReplyToGroup    *string `json:"replyToGroup,omitempty"`
	ContentType     *string `json:"contentType,omitempty"`
	ContentEncoding *string `json:"contentEncoding,omitempty"`
	// User is who sent it, which JMS calls JMSXUserID.
	User *string `json:"user,omitempty"`
}

// Origin is where a message was before it was last moved, dead-lettered or expired.
type Origin struct {
	Address, Queue string
	MessageID      int64
	ExpiredAt      time.Time
}

// BodyType is the kind of a body.
type BodyType string

// The kinds of body, each with what Body.Value then holds.
const (
	// TextBody has a string, or nil for a null text.
	TextBody BodyType = "TEXT"
	// BytesBody has a []byte, and ObjectBody the []byte of a serialised Java object.
	BytesBody  BodyType = "BYTES"
	ObjectBody BodyType = "OBJECT"
	// MapBody has a map[string]any, and StreamBody a []any.
	MapBody    BodyType = "MAP"
	StreamBody BodyType = "STREAM"
	// GenericBody has nil for no body, or the one simple value that an AMQP sender gave.
	GenericBody BodyType = "GENERIC"
)

// Section is the part of an AMQP message that holds a body, where that is not the usual one for its type.
type Section string

// The unusual sections.
const (
	// ValueSection is for bytes or an object that are not in a data section.
	ValueSection Section = "VALUE"
	// SequenceSection is for a stream that is not in a value section.
	SequenceSection Section = "SEQUENCE"
	// NoSection is for the GenericBody of an AMQP message that had none.
	NoSection Section = "NONE"
)

// Body is a message's body. That of a masked message is a string or a []byte, whatever its Type.
type Body struct {
	Type    BodyType
	Value   any
	Section Section
	// Bare is set if the sender was no JMS client, and so did not mark the body's type.
	Bare bool
}

// Header is an export's first line.
type Header struct {
	Version         int       `json:"version"`
	Broker          string    `json:"broker"`
	Queue           string    `json:"queue"`
	Bin             string    `json:"bin,omitempty"`
	Selector        string    `json:"selector,omitempty"`
	OriginalAddress string    `json:"originalAddress,omitempty"`
	Limit           int64     `json:"limit,omitempty"`
	StartedAt       time.Time `json:"startedAt"`
}

// Trailer is an export's last line.
type Trailer struct {
	// Count is the messages in the export, and Skipped those that could not be carried.
	Count    int64 `json:"count"`
	Skipped  int64 `json:"skipped"`
	Complete bool  `json:"complete"`
	// Limited is set if it stopped at its limit, and more messages match.
	Limited bool `json:"limited,omitempty"`
	// Reasons says why it is not Complete.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Reason is one cause of an incomplete export. Its Code is a notice's or an error's.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Size is about the bytes of the message's body and properties.
func (m Message) Size() int {
	return sizeOf(m.Body.Value) + sizeOf(m.Properties) + sizeOf(m.Annotations)
}

func sizeOf(value any) int {
	size := 8
	switch v := value.(type) {
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case Binary:
		size += len(v)
	case map[string]any:
		for name, item := range v {
			size += len(name) + sizeOf(item)
		}
	case []any:
		for _, item := range v {
			size += sizeOf(item)
		}
	}
	return size
}
