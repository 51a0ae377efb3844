package record

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// xmlTypes has the types of property by the names that the `artemis` command gives them.
var xmlTypes = map[string]Type{
	"boolean": Boolean, "byte": Byte, "short": Short, "integer": Int, "long": Long, "float": Float, "double": Double, "string": String, "simple-string": String,
}

// replyKinds has the prefixes of a core reply-to, with what AMQP's JMS mapping marks each as.
var replyKinds = map[string]int8{"queue": 0, "topic": 1, "temp-queue": 2, "temp-topic": 3}

// Record returns the message as an export would have it, or a *LineError. Neither form says
// whether a message was durable, so it is.
func (x XMLMessage) Record() (Message, error) {
	m, err := x.record()
	if err = cmp.Or(err, m.Check()); err != nil {
		return Message{}, &LineError{x.Line, err}
	}
	return m, nil
}

func (x XMLMessage) record() (m Message, err error) {
	priority, badPriority := parseSigned[int8](x.headers.get("priority"), 8)
	sent, badSent := parseSigned[int64](x.headers.get("timestamp"), 64)
	expires, badExpires := parseSigned[int64](x.headers.get("expiration"), 64)
	core, badProperty := x.coreProperties()
	if err := cmp.Or(at("priority", badPriority), at("timestamp", badSent), at("expiration", badExpires), badProperty); err != nil {
		return m, err
	}
	if due := timeOrZero(core.number("_AMQ_SCHED_DELIVERY")); due.After(time.Now()) {
		return m, fmt.Errorf("the message is scheduled for %s, and an import would deliver it now. Wait until then, or remove its property _AMQ_SCHED_DELIVERY", writeTime(due))
	}
	m = Message{Priority: int(priority), Timestamp: timeOrZero(sent), ExpiresAt: timeOrZero(expires), Durable: true, Annotations: map[string]any{}, Footer: map[string]any{}}
	if id := x.headers.get("user-id"); id != "" {
		m.UserID = "ID:" + id
	}
	if m.Body, err = x.body(core); err != nil {
		return m, at("body", err)
	}
	core.moveHeaders(&m)
	return m, core.moveRest(&m)
}

func timeOrZero(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// coreProperties is those of a core message, among which the broker keeps headers too.
type coreProperties map[string]any

func (x XMLMessage) coreProperties() (coreProperties, error) {
	core := make(coreProperties, len(x.properties))
	for _, p := range x.properties {
		name, kind, text := p.get("name"), p.get("type"), p.get("value")
		var err error
		switch t, simple := xmlTypes[kind]; {
		case simple:
			core[name], err = t.Parse(text)
		case kind == "bytes" && text == "_AMQ_NULL":
			core[name] = nil
		case kind == "bytes":
			core[name], err = parseURLBase64(text)
		default:
			err = errors.New("has no type that can be carried, as a char has none. Give it one such as string")
		}
		if err != nil {
			return nil, at("property"+key(name), err)
		}
	}
	return core, nil
}

func parseURLBase64(text string) ([]byte, error) {
	bytes, err := base64.URLEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return nil, errors.New("must be URL-safe Base64")
	}
	return bytes, nil
}

// takeAs removes those of the properties that have the type, and returns the first, or nil.
func takeAs[T any](core coreProperties, names ...string) (first *T) {
	for _, name := range names {
		if value, fits := core[name].(T); fits {
			delete(core, name)
			first = cmp.Or(first, &value)
		}
	}
	return first
}

func (core coreProperties) number(names ...string) int64 {
	return *cmp.Or(takeAs[int64](core, names...), new(int64))
}

func (core coreProperties) text(names ...string) string {
	return *cmp.Or(takeAs[string](core, names...), new(string))
}

// moveHeaders does as the broker does when it sends a core message over AMQP.
func (core coreProperties) moveHeaders(m *Message) {
	const annotated = "JMS_AMQP_MA_x-opt-"
	if address := core.text("_AMQ_ORIG_ADDRESS", annotated+"ORIG-ADDRESS"); address != "" {
		m.Origin = &Origin{
			Address: address, Queue: core.text("_AMQ_ORIG_QUEUE", annotated+"ORIG-QUEUE"),
			MessageID: core.number("_AMQ_ORIG_MESSAGE_ID", annotated+"ORIG-MESSAGE-ID"), ExpiredAt: timeOrZero(core.number("_AMQ_ACTUAL_EXPIRY", annotated+"ACTUAL-EXPIRY")),
		}
	}
	if id := takeAs[string](core, "NATIVE_MESSAGE_ID"); id != nil {
		m.UserID = amqpID(*id)
	}
	if id := takeAs[string](core, "JMSCorrelationID"); id != nil {
		m.CorrelationID = amqpID(*id)
	} else if id := takeAs[[]byte](core, "JMSCorrelationID"); id != nil {
		m.CorrelationID = *id
	}
	m.Fields = Fields{
		Group: takeAs[string](core, "_AMQ_GROUP_ID", "JMSXGroupID"), JMSType: takeAs[string](core, "JMSType"), User: takeAs[string](core, "_AMQ_VALIDATED_USER", "JMSXUserID"),
		ReplyTo: takeAs[string](core, "JMSReplyTo"), ReplyToGroup: takeAs[string](core, "JMS_AMQP_ReplyToGroupID"),
		ContentType: takeAs[string](core, "JMS_AMQP_ContentType"), ContentEncoding: takeAs[string](core, "JMS_AMQP_ContentEncoding"),
	}
	if sequence := takeAs[int32](core, "_AMQ_GROUP_SEQUENCE", "JMSXGroupSeq"); sequence != nil {
		m.GroupSequence = new(uint32(*sequence))
	}
	if m.ReplyTo != nil {
		prefix, address, _ := strings.Cut(*m.ReplyTo, "://")
		if kind, known := replyKinds[prefix]; known {
			m.ReplyTo, m.Annotations["x-opt-jms-reply-to"] = &address, kind
		}
	}
}

// moveRest gives an AMQP message its annotations back, and leaves out what is the broker's own.
func (core coreProperties) moveRest(m *Message) error {
	m.Properties = make(map[string]any, len(core))
	for name, value := range core {
		annotation, isAnnotation := strings.CutPrefix(name, "JMS_AMQP_MA_")
		footer, isFooter := strings.CutPrefix(name, "JMS_AMQP_FT_")
		text, _ := value.(string)
		switch {
		case hasPrefix(name, "JMS_AMQP_ENCODED_MA_", "JMS_AMQP_ENCODED_FT_"):
			return fmt.Errorf("property%s holds an AMQP value in the broker's encoding, which fletch does not read. Remove it", key(name))
		case isAnnotation && !BrokersAnnotation(annotation) && annotation != "x-opt-jms-msg-type":
			m.Annotations[annotation] = value
		case isFooter && !BrokersAnnotation(footer):
			m.Footer[footer] = value
		case name == "_AMQ_DUPL_ID" && strings.HasPrefix(text, "fletch-"): // an earlier import's
		case !BrokersProperty(name):
			m.Properties[name] = value
		}
	}
	return nil
}

// amqpID undoes the JMS mapping's way of writing an id of any type as text.
func amqpID(text string) any {
	rest, _ := strings.CutPrefix(text, "ID:AMQP_")
	kind, value, _ := strings.Cut(rest, ":")
	var id any
	err := errors.ErrUnsupported
	switch {
	case rest == text:
	case kind == "NO_PREFIX", kind == "STRING":
		return value
	case kind == "UUID":
		id, err = UUIDType.Parse(value)
	case kind == "ULONG":
		id, err = strconv.ParseUint(value, 10, 64)
	case kind == "BINARY":
		id, err = hex.DecodeString(value)
	}
	if err != nil {
		return text
	}
	return id
}
