package broker

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

// The properties by which the broker itself keeps track of a message.
const (
	OriginalAddressProperty = "_AMQ_ORIG_ADDRESS"
	OriginalQueueProperty   = "_AMQ_ORIG_QUEUE"
	OriginalIDProperty      = "_AMQ_ORIG_MESSAGE_ID"
	ExpiredAtProperty       = "_AMQ_ACTUAL_EXPIRY"
	GroupProperty           = "_AMQ_GROUP_ID"
	CorrelationProperty     = "JMSCorrelationID"
	DuplicateProperty       = "_AMQ_DUPL_ID"
	LastValueProperty       = "_AMQ_LVQ_NAME"
	ScheduleProperty        = "_AMQ_SCHED_DELIVERY"
	compressedProperty      = "_AMQ_LARGE_COMPRESSED"
	routingTypeProperty     = "_AMQ_ROUTING_TYPE"
)

// MessageType is the kind of body that a message has.
type MessageType string

// The types of message.
const (
	TextMessage    MessageType = "TEXT"
	BytesMessage   MessageType = "BYTES"
	MapMessage     MessageType = "MAP"
	ObjectMessage  MessageType = "OBJECT"
	StreamMessage  MessageType = "STREAM"
	GenericMessage MessageType = "GENERIC"
)

// The broker's numbers for some of the types.
const (
	textTypeNumber   = 3
	bytesTypeNumber  = 4
	streamTypeNumber = 6
)

var messageTypes = map[int]MessageType{
	0: GenericMessage, 2: ObjectMessage, textTypeNumber: TextMessage, bytesTypeNumber: BytesMessage, 5: MapMessage, streamTypeNumber: StreamMessage,
}

// Stage is where in its queue a message is.
type Stage int

// The stages of a message.
const (
	// Waiting messages are the ones that a browse shows.
	Waiting Stage = iota
	// Scheduled messages wait for a time, a redelivery delay included.
	Scheduled
	// InFlight messages are with a consumer, or held by a transaction.
	InFlight
)

// Message is a message as management shows it, unmasked. What the broker does
// not say is zero. Of one that is not Waiting it gives no body, protocol,
// size or redelivery.
type Message struct {
	ID                                 int64
	Stage                              Stage
	UserID                             string
	Body                               *Body
	Type                               MessageType
	Protocol                           string
	Priority                           int
	Durable, Redelivered               bool
	Size                               int64
	Timestamp, ExpiresAt, ScheduledFor time.Time
	Address                            string
	// Properties is sorted by name.
	Properties []Property
	// Origin is nil if the message was never moved.
	Origin *Origin

	// raw is set once the message has been read over AMQP.
	raw *amqp.Message
	// originImported is set for a row whose origin a sender has given, as an import does, and not the broker.
	originImported bool
	// position is how many messages with the same key a Scan gave before this one, if that lacks an id or a time.
	position int
}

// Origin is where a message was before it was last moved, dead-lettered,
// expired or diverted. The broker remembers one hop.
type Origin struct {
	// Address can be written address::queue.
	Address string
	// Queue is a divert's name if a divert took the message.
	Queue     string
	MessageID int64
	ExpiredAt time.Time
	// Cut is set when management shows only the start of either name.
	Cut bool
}

// KnownQueue returns Queue, if the broker recorded one.
func (o Origin) KnownQueue() (string, bool) { return o.Queue, o.Queue != "" }

// IsAMQP reports whether the broker stores the message in AMQP's form.
func (m Message) IsAMQP() bool { return m.Protocol == amqpProtocol }

// Property returns the property of that name, if the message has it.
func (m Message) Property(name string) (Property, bool) {
	for _, p := range m.Properties {
		if p.Name == name {
			return p, true
		}
	}
	return Property{}, false
}

// headers is what a browse and the flat lists have in common. The tags spare the decoder a search in either case.
type headers struct {
	MessageID  looseNumber `json:"messageID"`
	UserID     string      `json:"userID"`
	Address    string      `json:"address"`
	Durable    bool        `json:"durable"`
	Priority   int         `json:"priority"`
	Timestamp  int64       `json:"timestamp"`
	Expiration int64       `json:"expiration"`
}

func (h headers) message(stage Stage, properties []Property) Message {
	m := Message{
		ID: int64(h.MessageID), Stage: stage, UserID: h.UserID, Address: h.Address, Durable: h.Durable, Priority: h.Priority,
		Timestamp: epochMillis(h.Timestamp), ExpiresAt: epochMillis(h.Expiration), Properties: properties,
	}
	if delay := m.number("x-opt-delivery-delay"); delay > 0 && h.Timestamp > 0 {
		m.ScheduledFor = epochMillis(h.Timestamp + delay)
	}
	for _, name := range []string{"x-opt-delivery-time", ScheduleProperty} {
		if due := m.number(name); due > 0 {
			m.ScheduledFor = epochMillis(due)
		}
	}
	if address, ok := m.Property(OriginalAddressProperty); ok && (address.text() != "" || !address.Complete) {
		queue, hasQueue := m.Property(OriginalQueueProperty)
		m.Origin = &Origin{
			Address: address.text(), Queue: queue.text(), Cut: !address.Complete || hasQueue && !queue.Complete,
			MessageID: m.number(OriginalIDProperty), ExpiredAt: epochMillis(m.number(ExpiredAtProperty)),
		}
	}
	return m
}

// number returns an integer property, or 0. Like the broker, it takes no String for one.
func (m Message) number(name string) int64 {
	p, has := m.Property(name)
	if !has || p.Type == StringProperty {
		return 0
	}
	n, _ := strconv.ParseInt(p.text(), 10, 64)
	return n
}

func epochMillis(ms int64) time.Time {
	if ms <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// browsedRow is one message in the reply to a browse.
type browsedRow struct {
	headers
	typedProperties
	Type           int     `json:"type"`
	Protocol       string  `json:"protocol"`
	Redelivered    bool    `json:"redelivered"`
	LargeMessage   bool    `json:"largeMessage"`
	PersistentSize int64   `json:"persistentSize"`
	Text           *string `json:"text"`
	BodyPreview    []int8
}

// mayBeCut reports whether it takes the address's cutLimit to tell if the row is whole.
func (r *browsedRow) mayBeCut() bool {
	for _, value := range r.StringProperties {
		if hasMark(value) {
			return true
		}
	}
	if r.Text == nil {
		return !r.LargeMessage
	}
	return hasMark(*r.Text)
}

func (r *browsedRow) message(limit cutLimit) Message {
	limit = limit.learnFrom(r.PropertiesText)
	m := r.headers.message(Waiting, r.properties(r.Protocol == amqpProtocol, limit))
	m.Type, m.Protocol, m.Redelivered, m.Size = messageTypes[r.Type], r.Protocol, r.Redelivered, max(0, r.PersistentSize)
	if m.Protocol == amqpProtocol && r.LargeMessage {
		m.Type = "" // the broker says 0 without having looked
	}
	if m.Protocol == amqpProtocol {
		m.originImported = r.LongProperties["extraProperties."+OriginalIDProperty] == nil
	}
	m.Body = r.body(m, limit)
	return m
}

// flatRow is one message in a list of scheduled or in-flight ones, where
// headers and properties share one map.
type flatRow struct {
	headers
	values map[string]json.RawMessage
	// notCore is set where the list says so, and "type" is then a property.
	notCore bool
}

func (r *flatRow) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &r.values); err != nil {
		return err
	}
	// One by one, since encoding/json would take the property "Priority" for the header.
	for key, into := range map[string]any{
		"messageID": &r.MessageID, "address": &r.Address, "durable": &r.Durable,
		"priority": &r.Priority, "timestamp": &r.Timestamp, "expiration": &r.Expiration,
	} {
		if value, ok := r.values[key]; ok && json.Unmarshal(value, into) == nil {
			delete(r.values, key)
		}
	}
	// A message with no user id leaves a property of that name in its place, which lacks the prefix.
	var userID string
	if json.Unmarshal(r.values["userID"], &userID) == nil && strings.HasPrefix(userID, "ID:") {
		r.UserID = userID
		delete(r.values, "userID")
	}
	return nil
}

func (r *flatRow) message(stage Stage, limit cutLimit) Message {
	// Only a core message has this header.
	var kind MessageType
	if number, err := strconv.Atoi(string(r.values["type"])); err == nil && !r.notCore && messageTypes[number] != "" {
		kind = messageTypes[number]
		delete(r.values, "type")
	}
	m := r.headers.message(stage, flatProperties(r.values, limit))
	m.Type = kind
	// Unlike a browse, these lists add the prefix to an id that already has it.
	if strings.HasPrefix(m.UserID, "ID:ID:") {
		m.UserID = m.UserID[len("ID:"):]
	}
	return m
}
