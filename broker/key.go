package broker

import (
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"

	"fletch/selector"
)

// key is all that identifies a message both in a browse and over AMQP, where its id is nowhere.
type key struct {
	userID      string
	timestamp   int64
	originQueue string
	originID    int64
}

func keyOf(m Message) key {
	k := key{userID: m.UserID, originQueue: OriginQueue(m), originID: m.number(OriginalIDProperty)}
	if !m.Timestamp.IsZero() {
		k.timestamp = m.Timestamp.UnixMilli()
	}
	// A core message that has this arrives with it as its id.
	if native, ok := m.Property(nativeIDProperty); ok && m.Protocol != amqpProtocol && m.raw == nil {
		k.userID = userIDOf(native.text())
	}
	return k
}

var coreUserID = regexp.MustCompile(`^ID:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// hasUniqueKey reports whether the broker or a core client has made the key, and no sender has chosen it.
func (m Message) hasUniqueKey() bool {
	k := keyOf(m)
	return k.originID > 0 && k.originQueue != "" && !m.originImported || m.Protocol != amqpProtocol && k.userID == m.UserID && coreUserID.MatchString(m.UserID)
}

// lacksIDOrTime reports whether a sender has left out so much of the key that other messages are likely to share it.
func (m Message) lacksIDOrTime() bool {
	k := keyOf(m)
	return !m.hasUniqueKey() && (k.userID == "" || k.timestamp == 0)
}

// likeAny selects the messages, and any others with one of their user ids, or with none and the same key.
func likeAny(messages []Message) selector.Selector {
	var ids []string
	var others []selector.Selector
	for _, m := range messages {
		native, hasNative := m.Property(nativeIDProperty)
		switch k := keyOf(m); {
		case m.UserID != "" && m.raw == nil:
			ids = append(ids, m.UserID)
		case hasNative:
			ids = append(ids, native.text())
		case m.UserID != "": // it arrived over AMQP, where either can stand for the id
			ids = append(ids, m.UserID)
			others = append(others, selector.In(nativeIDProperty, m.UserID, strings.TrimPrefix(m.UserID, "ID:")))
		case k.originID > 0:
			others = append(others, selector.EqualsNumber(OriginalIDProperty, k.originID))
		default:
			others = append(others, selector.And(sentAt(m.Timestamp), selector.IsNull(UserIDHeader)))
		}
	}
	if len(ids) > 0 {
		others = append(others, selector.In(UserIDHeader, ids...))
	}
	return selector.Or(others...)
}

// selectedWith reports whether likeAny selects m, which has no user id, on account of other.
func (m Message) selectedWith(other Message) bool {
	mine, its := keyOf(m), keyOf(other)
	switch {
	case other.UserID != "" || mine.userID != its.userID:
		return false
	case its.userID != "":
		return true
	case its.originID > 0:
		return mine.originID == its.originID
	}
	return mine.timestamp == its.timestamp
}

func byKey(messages []Message) map[key][]Message {
	sorted := map[key][]Message{}
	for _, m := range messages {
		k := keyOf(m)
		sorted[k] = append(sorted[k], m)
	}
	return sorted
}

// agrees reports whether all that a browse shows of a message fits what has arrived with its key.
func agrees(row, got Message) bool {
	if row.Priority != got.Priority || row.Durable != got.Durable {
		return false
	}
	for name, value := range got.raw.ApplicationProperties {
		_, shown := row.Property(name)
		if _, isText := value.(string); isText && !shown {
			return false
		}
	}
	for _, p := range row.Properties {
		// The broker keeps some of its own names back, or writes their values anew.
		if _, sent := got.raw.ApplicationProperties[p.Name]; sent || !Reserved(p.Name) && !standardName(p.Name) {
			if !got.hasLike(p) {
				return false
			}
		}
	}
	return bodiesAgree(row, got)
}

func standardName(name string) bool {
	_, differs := amqpSelectorName(name)
	return differs || strings.HasPrefix(name, "JMS") || name == nativeIDProperty || strings.Contains(name, "-opt-")
}

// hasLike reports whether the message has the property, as far as a browse shows it.
func (m Message) hasLike(shown Property) bool {
	for _, p := range m.Properties {
		switch {
		case p.Name != shown.Name:
		case shown.Value == nil, p.Value == nil && *shown.Value == "":
			return true
		case shown.Type == FloatProperty || shown.Type == DoubleProperty:
			if sameNumber(shown.text(), p.text()) {
				return true
			}
		case p.text() == shown.text(), !shown.Complete && strings.HasPrefix(p.text(), shown.text()):
			return true
		}
	}
	return false
}

// sameNumber allows for Java and Go writing a floating-point number differently.
func sameNumber(a, b string) bool {
	x, _ := strconv.ParseFloat(a, 32)
	y, _ := strconv.ParseFloat(b, 32)
	return x == y || math.IsNaN(x) && math.IsNaN(y)
}

// bodiesAgree compares the start of a text or of bytes. Of other kinds a browse shows another encoding.
func bodiesAgree(row, got Message) bool {
	plain := got.Type == TextMessage || got.Type == BytesMessage || got.Type == ObjectMessage
	switch {
	case row.Type == "" || row.Protocol == amqpProtocol && !plain:
		return true
	case row.Type == MapMessage || row.Type == StreamMessage:
		return got.Type == row.Type
	case row.Type == ObjectMessage && row.Protocol != amqpProtocol:
		return got.Type == ObjectMessage // a browse shows its length first
	}
	shown := row.Body.Content()
	whole := got.Body.start(len(shown) + 1) // which is enough to tell the two apart
	return shown == whole || !row.Body.Complete && strings.HasPrefix(whole, shown) || !got.Body.Complete && strings.HasPrefix(shown, whole)
}

// start is Content, but need not have more than the first n bytes.
func (b *Body) start(n int) string {
	if b.Base64 == nil {
		return b.Content()
	}
	encoded := (*b.Base64)[:min(len(*b.Base64), base64.StdEncoding.EncodedLen(n))]
	return (&Body{Base64: &encoded}).Content()
}

// Content is the body's text, or its bytes.
func (b *Body) Content() string {
	if b.Base64 == nil {
		return orEmpty(b.Text)
	}
	bytes, _ := base64.StdEncoding.DecodeString(*b.Base64) // this package wrote it
	return string(bytes)
}
