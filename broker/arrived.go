package broker

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

const (
	largeSizeProperty = "_AMQ_LARGE_SIZE"
	nativeIDProperty  = "NATIVE_MESSAGE_ID"
	// deliveryCountProperty is added, with no value, to a core message that is read over AMQP.
	deliveryCountProperty = "JMSXDeliveryCount"
	// jmsTypeAnnotation says what kind of body a JMS message has. Its value for a Java object is 1.
	jmsTypeAnnotation = "x-opt-jms-msg-type"
	defaultPriority   = 4
)

// arrived reads what came over AMQP as management would show it if it cut
// nothing. It has no id. Its Body is not Complete if the broker cut it all the same.
func arrived(raw *amqp.Message) Message {
	h := headers{Priority: defaultPriority}
	if raw.Header != nil {
		h.Durable, h.Priority = raw.Header.Durable, min(int(raw.Header.Priority), Priorities-1)
	}
	// As in a browse, the broker's own come first, and so win over a sender's of the same name.
	var all []Property
	for key, value := range raw.Annotations {
		name := fmt.Sprint(key)
		// The rest are added to a core message on its way out.
		if _, isByte := value.(int8); coreAnnotation(name) != name || !isByte && name != "x-opt-delivery-time" && name != "x-opt-ingress-time" {
			all = append(all, amqpProperty(coreAnnotation(name), value))
		}
	}
	if p := raw.Properties; p != nil {
		if p.CreationTime != nil {
			h.Timestamp = p.CreationTime.UnixMilli()
		}
		if p.AbsoluteExpiryTime != nil {
			h.Expiration = p.AbsoluteExpiryTime.UnixMilli()
		}
		h.UserID = userIDOf(p.MessageID)
		for name, value := range map[string]*string{
			GroupProperty: p.GroupID, "JMSType": p.Subject, "JMSReplyTo": p.ReplyTo,
			"contentType": p.ContentType, "contentEncoding": p.ContentEncoding, "replyToGroupId": p.ReplyToGroupID,
		} {
			if value != nil && (name != "contentType" || *value != "application/octet-stream" && *value != javaObjectType) {
				all = append(all, amqpProperty(name, *value))
			}
		}
		if p.GroupSequence != nil {
			all = append(all, amqpProperty("_AMQ_GROUP_SEQUENCE", int32(*p.GroupSequence)))
		}
		if p.CorrelationID != nil {
			all = append(all, amqpProperty(CorrelationProperty, p.CorrelationID))
		}
	}
	for name, value := range raw.ApplicationProperties {
		if name != deliveryCountProperty {
			all = append(all, amqpProperty(name, value))
		}
	}
	m := h.message(Waiting, sortedProperties(all))
	m.raw = raw
	m.Type, m.Body = m.arrivedBody()
	return m
}

// userIDOf writes a message id as a browse does.
func userIDOf(id any) string {
	text := fmt.Sprint(id)
	switch id := id.(type) {
	case nil:
		return ""
	case []byte:
		text = escapeBinary(id)
	}
	return "ID:" + strings.TrimPrefix(text, "ID:")
}

// escapeBinary is what unescapeBinary undoes.
func escapeBinary(bytes []byte) string {
	var text strings.Builder
	for _, b := range bytes {
		if b >= ' ' && b <= '~' && b != '\\' {
			text.WriteByte(b)
		} else {
			fmt.Fprintf(&text, `\x%02x`, b)
		}
	}
	return text.String()
}

func amqpProperty(name string, value any) Property {
	p := Property{Name: name, Type: UnknownProperty, Complete: true}
	switch value := value.(type) {
	case nil:
		return p
	case string:
		p.Type, p.Value = StringProperty, &value
		return p
	case []byte:
		p.Type, p.Value = BytesProperty, new(base64.StdEncoding.EncodeToString(value))
		return p
	case time.Time:
		p.Value = new(value.UTC().Format(time.RFC3339Nano))
		return p
	case bool:
		p.Type = BooleanProperty
	case int8:
		p.Type = ByteProperty
	case int16:
		p.Type = ShortProperty
	case int32:
		p.Type = IntProperty
	case int64:
		p.Type = LongProperty
	case float32:
		p.Type = FloatProperty
	case float64:
		p.Type = DoubleProperty
	}
	p.Value = new(p.Type.plain(fmt.Sprint(value)))
	return p
}

func (m Message) arrivedBody() (MessageType, *Body) {
	data, isData := m.raw.Value.([]byte)
	if sections := m.raw.Data; len(sections) == 1 {
		data, isData = sections[0], true
	} else if len(sections) > 1 {
		data, isData = slices.Concat(sections...), true
	}
	switch text, isText := m.raw.Value.(string); {
	case isText:
		return TextMessage, textBody(text, true)
	case isData && m.raw.Annotations[jmsTypeAnnotation] == int8(1), isData && m.raw.Properties != nil && orEmpty(m.raw.Properties.ContentType) == javaObjectType:
		return ObjectMessage, binaryBody(ObjectMessage, data, m.isAllOf(data))
	case isData:
		return BytesMessage, binaryBody(BytesMessage, data, m.isAllOf(data))
	case m.raw.Sequence != nil:
		return StreamMessage, jsonBody(slices.Concat(m.raw.Sequence...))
	case m.raw.Value == nil:
		return GenericMessage, textBody("", true)
	}
	switch m.raw.Value.(type) {
	case map[string]any, map[any]any:
		return MapMessage, jsonBody(m.raw.Value)
	case []any:
		return StreamMessage, jsonBody(m.raw.Value)
	}
	return GenericMessage, jsonBody(m.raw.Value)
}

const javaObjectType = "application/x-java-serialized-object"

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// isAllOf reports whether these are all the bytes of the body. The broker cuts
// compressed bytes, once it has unpacked them, to their compressed length.
func (m Message) isAllOf(data []byte) bool {
	_, compressed := m.Property(compressedProperty)
	return !compressed || m.number(largeSizeProperty) == int64(len(data))
}

func jsonBody(value any) *Body {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(forJSON(value))
	body := textBody(strings.TrimSuffix(text.String(), "\n"), err == nil)
	body.Notices = []report.Notice{report.Infof("BODY_AS_JSON", "This body is a map, a list or a typed value, written as JSON. Keys are sorted, bytes are in Base64, and numbers have lost their types.")}
	return body
}

// forJSON replaces what encoding/json cannot write.
func forJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return objectForJSON(value)
	case map[any]any:
		return objectForJSON(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = forJSON(item)
		}
		return list
	case float32:
		if f := float64(value); math.IsNaN(f) || math.IsInf(f, 0) {
			return forJSON(f)
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return strconv.FormatFloat(value, 'g', -1, 64)
		}
	case amqp.UUID:
		return value.String()
	}
	return value
}

func objectForJSON[K comparable](entries map[K]any) map[string]any {
	object := make(map[string]any, len(entries))
	for key, value := range entries {
		object[fmt.Sprint(key)] = forJSON(value)
	}
	return object
}
