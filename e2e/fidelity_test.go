package e2e

import (
	"bytes"
	"cmp"
	"context"
	encoding "encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/Azure/go-amqp"
	"pgregory.net/rapid"

	"fletch/devtools/localbroker"
)

// Message number i is drawn with the seed i, and takes the kinds of body in turn.

// jmsValues has each type that a JMS client can send. Its strings are short, as coreStream needs them.
func jmsValues(t *rapid.T) []any {
	return []any{
		nil, rapid.StringN(0, 4, -1).Draw(t, ""), rapid.Bool().Draw(t, ""), rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, ""),
		rapid.Int8().Draw(t, ""), rapid.Int16().Draw(t, ""), rapid.Int32().Draw(t, ""), rapid.Int64().Draw(t, ""), int64(math.MaxInt64),
		rapid.Float32().Draw(t, ""), rapid.Float64().Draw(t, ""), math.Inf(-1),
	}
}

// amqpValues has the further types of AMQP. A core consumer cannot be given them all.
func amqpValues(t *rapid.T) []any {
	return append(jmsValues(t), rapid.Uint8().Draw(t, ""), rapid.Uint16().Draw(t, ""), rapid.Uint32().Draw(t, ""), rapid.Uint64().Draw(t, ""),
		time.UnixMilli(rapid.Int64Range(0, 1<<42).Draw(t, "")), amqp.UUID{3: rapid.Byte().Draw(t, "")})
}

func byName(t *rapid.T, values []any) vars {
	named := vars{}
	for i, value := range values {
		named[fmt.Sprint("p", i, rapid.StringMatching(`[a-zé. -]{0,4}`).Draw(t, ""))] = value
	}
	return named
}

func someProperties(t *rapid.T, values []any) vars {
	properties := byName(t, append(values, math.NaN(), rapid.StringN(0, 400, -1).Draw(t, "")))
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if rapid.IntRange(0, 3).Draw(t, "") == 3 {
			delete(properties, name)
		}
	}
	return properties
}

func coreStream(t *testing.T, items []any) (body []byte) {
	for _, item := range items {
		switch item := item.(type) {
		case nil:
			body = append(body, 10, 0)
		case string:
			units := utf16.Encode([]rune(item))
			body, _ = encoding.Append(encoding.BigEndian.AppendUint32(append(body, 10, 1), uint32(len(units))), encoding.BigEndian, units)
		default:
			body = append(body, coreValue(t, item)...)
		}
	}
	return body
}

func drawCore(t *testing.T, seed int) message {
	return rapid.Custom(func(r *rapid.T) message {
		text, data := rapid.String().Draw(r, ""), rapid.SliceOf(rapid.Byte()).Draw(r, "")
		bodies := []message{
			{Text: text}, {Text: "\r\n " + strings.Repeat(text+"é😀", 120_000/(len(text)+3))}, {Text: text + long(""), Compressed: true},
			{Type: localbroker.TypeText, Bytes: []byte{0}}, // a null text
			{Type: localbroker.TypeBytes, Bytes: data}, {Bytes: []byte(text + "plain")}, {Bytes: bytes.Repeat([]byte{0xff, 1, 0}, 50_000)},
			{Type: localbroker.TypeMap, Bytes: coreMap(t, byName(r, jmsValues(r)))}, {Type: localbroker.TypeMap, Bytes: coreMap(t, nil)},
			{Type: localbroker.TypeStream, Bytes: coreStream(t, slices.Delete(jmsValues(r), 3, 4))}, // the broker cannot convert bytes there
			{Type: localbroker.TypeObject, Text: text}, {Type: localbroker.TypeGeneric},
		}
		m := bodies[seed%len(bodies)]
		m.Properties = someProperties(r, jmsValues(r))
		m.Priority, m.NonDurable, m.NoUserID = new(rapid.IntRange(0, 9).Draw(r, "")), rapid.Bool().Draw(r, ""), rapid.IntRange(0, 4).Draw(r, "") == 4
		if rapid.Bool().Draw(r, "") {
			m.ExpiresAt = time.Now().Add(time.Hour)
			maps.Copy(m.Properties, vars{"_AMQ_GROUP_ID": "g" + text, "_AMQ_GROUP_SEQUENCE": 3, "JMSCorrelationID": "c" + text, "JMSType": text, "JMSReplyTo": "topic://replies"})
		}
		return m
	}).Example(seed)
}

// drawAMQP keeps to what a core consumer can be given, unless it is to be exotic.
func drawAMQP(seed int, exotic bool) *amqp.Message {
	return rapid.Custom(func(r *rapid.T) *amqp.Message {
		text, data, values := rapid.String().Draw(r, ""), rapid.SliceOf(rapid.Byte()).Draw(r, ""), jmsValues(r)
		items := slices.Delete(slices.Clone(values), 3, 4) // the broker cannot convert binary in a list
		bodies := []*amqp.Message{
			{Value: text}, {Value: amqp.Null{}}, {Value: data}, {Data: [][]byte{data}}, {Data: [][]byte{bytes.Repeat([]byte(text+"x"), 150_000/(len(text)+1))}},
			{Value: byName(r, values)}, {Value: items}, {Sequence: [][]any{items}}, {},
			{Data: [][]byte{[]byte(text)}, Properties: &amqp.MessageProperties{ContentType: new("text/plain"), ContentEncoding: new("identity")}},
			{Data: [][]byte{data}, Properties: &amqp.MessageProperties{ContentType: new("application/x-java-serialized-object")}},
		}
		if exotic {
			values = amqpValues(r)
			nested := vars{"list": values, "map": byName(r, values), "none": []any{}}
			bodies = []*amqp.Message{
				{Value: nested, Annotations: amqp.Annotations{"x-opt-jms-msg-type": int8(1)}}, {Value: append(values, nested)}, {Sequence: [][]any{values}},
				{Value: amqp.UUID{1}, Annotations: amqp.Annotations{"x-opt-trace": nested}, Footer: amqp.Annotations{"x-opt-sum": data}},
				{Value: int64(seed)}, // for this the broker gives a core consumer whatever its pool of buffers holds
			}
		}
		m := bodies[seed%len(bodies)]
		m.Header = &amqp.MessageHeader{Durable: rapid.Bool().Draw(r, ""), Priority: rapid.Uint8Range(0, 9).Draw(r, "")}
		m.ApplicationProperties = someProperties(r, values)
		if m.Properties == nil {
			m.Properties = &amqp.MessageProperties{}
		}
		ids := rapid.SampledFrom([]any{fmt.Sprint("ID:", seed), text + "x", uint64(seed), amqp.UUID{byte(seed)}, []byte{byte(seed), 0xff}, nil})
		m.Properties.MessageID, m.Properties.CorrelationID = ids.Draw(r, ""), ids.Draw(r, "")
		if p := m.Properties; rapid.Bool().Draw(r, "") {
			p.CreationTime, p.AbsoluteExpiryTime = new(time.UnixMilli(int64(seed+1))), new(time.Now().Add(time.Hour))
			p.GroupID, p.GroupSequence, p.Subject, p.ReplyTo, p.ReplyToGroupID, p.UserID = new("g"+text), new(uint32(seed)), &text, new("replies"), &text, []byte("ann")
		}
		return m
	}).Example(seed)
}

// seenOverAMQP is all that an AMQP consumer gets of each message, less what tells the way that it came. It accepts none.
func seenOverAMQP(t *testing.T, queue string, n int) (seen []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	receiver, err := connectAMQP(t, artemis).session.NewReceiver(ctx, queue, &amqp.ReceiverOptions{Credit: int32(n)})
	check(t, err)
	for range n {
		m, err := receiver.Receive(ctx, nil)
		check(t, err)
		header, p := cmp.Or(m.Header, &amqp.MessageHeader{Priority: 4}), cmp.Or(m.Properties, &amqp.MessageProperties{})
		if p.To = nil; p.ContentType != nil && *p.ContentType == "application/x-no-body" {
			p.ContentType = nil
		}
		delete(m.Annotations, "x-opt-jms-dest")
		maps.DeleteFunc(m.ApplicationProperties, func(name string, _ any) bool {
			return name == "JMSXDeliveryCount" || strings.HasPrefix(name, "_AMQ_LARGE")
		})
		seen = append(seen, fmt.Sprintf("%v %v %T %T %s ", header.Durable, header.Priority, p.MessageID, p.CorrelationID, asJSON(p))+
			withTypes([]any{map[any]any(m.Annotations), m.ApplicationProperties, m.Data, m.Value, slices.Concat(m.Sequence...), map[any]any(m.Footer)}))
	}
	check(t, receiver.Close(ctx))
	return seen
}

func withTypes(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, withTypes(item))
		}
		return fmt.Sprint(parts)
	case map[any]any:
		for key, item := range value {
			parts = append(parts, fmt.Sprintf("%q=%s", key, withTypes(item)))
		}
	case map[string]any:
		for key, item := range value {
			parts = append(parts, fmt.Sprintf("%q=%s", key, withTypes(item)))
		}
	default:
		return fmt.Sprintf("%T(%[1]v)", value)
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, " ") + "}"
}

// seenByCore is the same for a core consumer, which takes them.
func seenByCore(t *testing.T, queue string, n int) (seen []string) {
	t.Helper()
	for _, m := range receive(t, queue, n) {
		// It finds an AMQP message's id, and its group's sequence, under other names.
		if m.Properties["NATIVE_MESSAGE_ID"] == nil && m.UserID != "" {
			m.Properties["NATIVE_MESSAGE_ID"] = m.UserID
		}
		if sequence, has := m.Properties["JMSXGroupSeq"]; has {
			m.Properties["_AMQ_GROUP_SEQUENCE"] = sequence
		}
		maps.DeleteFunc(m.Properties, func(name string, _ any) bool {
			return strings.HasPrefix(name, "JMS_AMQP") || strings.HasPrefix(name, "_AMQ_LARGE") || slices.Contains([]string{"JMSXGroupSeq", "JMSXDeliveryCount", "_AMQ_ROUTING_TYPE"}, name)
		})
		if m.Type == localbroker.TypeMap {
			m.Bytes = inOrderOfKeys(m.Bytes)
		}
		seen = append(seen, fmt.Sprintf("%v %v %v %s %q %x", m.Type, m.Durable, m.Priority, withTypes(m.Properties), m.Text, m.Bytes))
	}
	return seen
}

// inOrderOfKeys sorts the entries of a core map, which has no order.
func inOrderOfKeys(body []byte) []byte {
	var entries [][]byte
	for rest := body[min(len(body), 5):]; len(rest) > 0; {
		at := 4 + int(encoding.BigEndian.Uint32(rest))
		kind := rest[at]
		end := at + 1 + map[byte]int{2: 1, 3: 1, 5: 2, 6: 4, 7: 8, 8: 4, 9: 8}[kind]
		switch kind {
		case 4, 10:
			end += 4 + int(encoding.BigEndian.Uint32(rest[end:]))
		case 2:
			rest[at+1] &= 1 // any but 0 is true
		}
		entries, rest = append(entries, rest[:end]), rest[end:]
	}
	slices.SortFunc(entries, bytes.Compare)
	return bytes.Join(entries, nil)
}

func TestEveryBodyAndPropertyReachesAConsumerAlikeThroughExportAndImport(t *testing.T) {
	t.Parallel()
	const each = 36
	c, common, exotic := withAMQP(t), newQueue(t), newQueue(t)
	for seed := range each {
		send(t, common, drawCore(t, seed))
		sendAMQP(t, common, drawAMQP(seed, false))
		sendAMQP(t, exotic, drawAMQP(seed, true))
	}
	type consumer func(*testing.T, string, int) []string
	compare := func(source string, n int, consumers ...consumer) {
		awaitDepth(t, source, n)
		target := newQueue(t)
		c.importLines(target, c.export(source).wantComplete().text).wantImported(n)
		for _, consume := range consumers {
			want, got := consume(t, source, n), consume(t, target, n)
			if len(want) != n || len(got) != n {
				t.Fatalf("a consumer got %d originals and %d imported ones, of %d", len(want), len(got), n)
			}
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("message %d:\n got %.3000s\nwant %.3000s", i, got[i], want[i])
				}
			}
		}
	}
	compare(common, 2*each, seenOverAMQP, seenByCore)
	compare(exotic, each, seenOverAMQP)
}
