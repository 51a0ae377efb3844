package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// object is a JSON object that is being read. Each field is removed as it is read, so
// that one which is left is unknown. The first fault of the line is kept, and the rest then read as zero.
type object struct {
	// path ends in a dot, or is empty for the line itself.
	path   string
	fields map[string]any
	fault  *error
}

func (o object) fail(name string, cause error) {
	if *o.fault == nil && cause != nil {
		*o.fault = at(o.path+name, cause)
	}
}

func (o object) has(name string) bool { return o.fields[name] != nil }

// take returns a field, or nil if it is null or not there.
func (o object) take(name string) any {
	value := o.fields[name]
	delete(o.fields, name)
	return value
}

func (o object) end() {
	if len(o.fields) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(o.fields)))
		o.fail(fmt.Sprintf("%.100s", name), errors.New("is no field that can be there. Correct its name, or leave it out"))
	}
}

func (o object) into(name string, value any) object {
	fields, isObject := value.(map[string]any)
	if !isObject {
		o.fail(name, errors.New("must be an object"))
	}
	return object{o.path + name + ".", fields, o.fault}
}

// simple reads a field that is not null as one of the simple types. A number or a boolean may be in quotes.
func (o object) simple(name string, t Type) any {
	var text string
	switch value := o.take(name).(type) {
	case string:
		text = value
	case json.Number, bool:
		if t == String || t == Bytes || t == BinaryType {
			o.fail(name, errors.New("must be in quotes"))
		}
		text = fmt.Sprint(value)
	default:
		o.fail(name, errors.New("is missing, or is not a simple value"))
	}
	parsed, err := t.Parse(text)
	o.fail(name, err)
	return parsed
}

// optional reads a field of a simple type, or returns nil if it is null or not there.
func optional[T any](o object, name string, t Type) *T {
	if !o.has(name) {
		o.take(name)
		return nil
	}
	value, _ := o.simple(name, t).(T)
	return &value
}

func orElse[T any](o object, name string, t Type, fallback T) T {
	if value := optional[T](o, name, t); value != nil {
		return *value
	}
	return fallback
}

// typed reads an object with a type and a value, in which there may be so many levels of maps and lists.
func (o object) typed(name string, written any, levels int) (value any) {
	if _, isObject := written.(map[string]any); !isObject {
		o.fail(name, errors.New(`must have a type and a value, as in {"type":"STRING","value":"acme"}`))
	}
	if *o.fault != nil {
		return nil
	}
	in := o.into(name, written)
	defer in.end()
	switch t := Type(orElse(in, "type", String, "")); {
	case t == Null && in.take("value") != nil:
		in.fail("value", errors.New("must be null"))
	case t == Null:
	case (t == Map || t == List) && levels == 0:
		o.fail(name, errors.New("is nested too deep"))
	case t == Map:
		return in.entries("value", levels-1)
	case t == List:
		return in.items("value", levels-1)
	default:
		return in.simple("value", t)
	}
	return nil
}

func (o object) entries(name string, levels int) map[string]any {
	entries := o.into(name, o.take(name)).fields
	for entry, written := range entries {
		entries[entry] = o.typed(name+key(entry), written, levels)
	}
	return entries
}

func (o object) items(name string, levels int) []any {
	items, isList := o.take(name).([]any)
	if !isList {
		o.fail(name, errors.New("must be a list"))
	}
	for i, written := range items {
		items[i] = o.typed(name+"["+strconv.Itoa(i)+"]", written, levels)
	}
	return items
}

// anyEntries is entries for a map that may be left out. It returns nil for an empty one.
func (o object) anyEntries(name string) map[string]any {
	if o.has(name) {
		if entries := o.entries(name, Deepest); len(entries) > 0 {
			return entries
		}
	}
	o.take(name)
	return nil
}

func (o object) id(name string) any {
	switch id := o.take(name).(type) {
	case nil, string:
		return id
	default:
		return o.typed(name, id, 0)
	}
}

func decodeMessage(fields map[string]any) (Message, error) {
	var fault error
	o := object{fields: fields, fault: &fault}
	m := Message{
		Masked: orElse(o, "masked", Boolean, false), UserID: o.id("userId"), CorrelationID: o.id("correlationId"),
		Timestamp: orElse(o, "timestamp", Timestamp, time.Time{}), ExpiresAt: orElse(o, "expiresAt", Timestamp, time.Time{}),
		TimeToLive: time.Duration(orElse(o, "timeToLive", UInt, uint32(0))) * time.Millisecond,
		Priority:   int(orElse(o, "priority", Int, int32(DefaultPriority))), Durable: orElse(o, "durable", Boolean, true),
		Fields: Fields{
			Group: optional[string](o, "group", String), GroupSequence: optional[uint32](o, "groupSequence", UInt),
			JMSType: optional[string](o, "jmsType", String), User: optional[string](o, "user", String),
			ReplyTo: optional[string](o, "replyTo", String), ReplyToGroup: optional[string](o, "replyToGroup", String),
			ContentType: optional[string](o, "contentType", String), ContentEncoding: optional[string](o, "contentEncoding", String),
		},
		Properties: o.anyEntries("properties"), Annotations: o.anyEntries("annotations"), Footer: o.anyEntries("footer"),
	}
	if origin := o.take("origin"); origin != nil {
		m.Origin = decodeOrigin(o.into("origin", origin))
	}
	body := o.take("body")
	o.end()
	if body == nil {
		o.fail("body", errors.New(`is missing. A message with none has {"type":"GENERIC"}`))
	}
	m.Body = decodeBody(o.into("body", body), m.Masked)
	return m, fault
}

func decodeOrigin(o object) *Origin {
	defer o.end()
	return &Origin{
		Address: orElse(o, "address", String, ""), Queue: orElse(o, "queue", String, ""),
		MessageID: orElse(o, "messageId", Long, int64(0)), ExpiredAt: orElse(o, "expiredAt", Timestamp, time.Time{}),
	}
}

func decodeBody(o object, masked bool) Body {
	defer o.end()
	b := Body{
		Type: BodyType(orElse(o, "type", String, "")), Section: Section(orElse(o, "section", String, "")), Bare: orElse(o, "bare", Boolean, false),
	}
	_, saysText := o.fields["text"]
	binary := b.Type == BytesBody || b.Type == ObjectBody
	switch {
	case !slices.Contains([]BodyType{TextBody, BytesBody, ObjectBody, MapBody, StreamBody, GenericBody}, b.Type):
		o.fail("type", errors.New("must be TEXT, BYTES, MAP, STREAM, OBJECT or GENERIC"))
	case b.Type == BytesBody && o.has("text"):
		b.Value = []byte(orElse(o, "text", String, ""))
	case b.Type == TextBody && saysText && !o.has("text"):
		o.take("text")
	case masked && o.has("base64"), binary && (!masked || !o.has("text")):
		b.Value = o.simple("base64", Bytes)
	case b.Type == TextBody, masked && o.has("text"):
		b.Value = o.simple("text", String)
	case b.Type == MapBody:
		b.Value = o.entries("entries", Deepest)
	case b.Type == StreamBody:
		b.Value = o.items("items", Deepest)
	case o.has("value"):
		b.Value = o.typed("value", o.take("value"), 0)
	}
	return b
}
