package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func artemisFile(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/artemis/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// readXML returns a file's messages by their property `kind`.
func readXML(text string) (map[string]Message, error) {
	messages := map[string]Message{}
	for reader := NewXMLReader(strings.NewReader(text), 1<<20); ; {
		x, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return messages, nil
		} else if err != nil {
			return messages, err
		}
		m, err := x.Record()
		if err != nil {
			return messages, err
		}
		kind, _ := m.Properties["kind"].(string)
		messages[kind] = m
	}
}

func mustReadXML(t *testing.T, text string) map[string]Message {
	t.Helper()
	messages, err := readXML(text)
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

func wantSame(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %.900s, want %.900s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestBothFormsOfTheArtemisCommandGiveWhatWasSent(t *testing.T) {
	bodies := map[string]Body{
		"text":         {Type: TextBody, Value: "Grüße 東京 🚀 <a & b>"},
		"spaces":       {Type: TextBody, Value: "  one\r\n\ttwo \n"},
		"empty":        {Type: TextBody, Value: ""},
		"bytes":        {Type: BytesBody, Value: []byte{0, 1, 0xfb, 0xff, 0xfe}},
		"map":          {Type: MapBody, Value: map[string]any{"text": "in a map 🚀"}},
		"short stream": {Type: StreamBody, Value: []any{"é🚀"}},
		"stream":       {Type: StreamBody, Value: []any{"in a stream: é東🚀"}},
		"long stream":  {Type: StreamBody, Value: []any{strings.Repeat("é", 4095)}},
		"object":       {Type: ObjectBody, Value: []byte("\xac\xed\x00\x05t\x00\x01o")},
		"generic":      {Type: GenericBody},
		"amqp map": {Type: MapBody, Value: map[string]any{
			"b": true, "y": int8(-1), "s": int16(2), "i": int32(3), "l": int64(4), "f": float32(1.5), "d": 2.5, "x": []byte{1}, "n": nil,
		}},
		"amqp stream": {Type: StreamBody, Section: SequenceSection, Value: []any{true, int8(-1), int16(2), int32(3), int64(4), float32(1.5), 2.5, nil, "s"}},
	}
	for _, file := range []string{"consumer.xml", "journal.xml"} {
		t.Run(file, func(t *testing.T) {
			messages := mustReadXML(t, artemisFile(t, file))
			for kind, body := range bodies {
				wantSame(t, kind, messages[kind].Body, body)
			}

			m := messages["headers"]
			if id, _ := m.UserID.(string); !strings.Contains(artemisFile(t, file), `user-id="`+strings.TrimPrefix(id, "ID:")+`"`) || id[:3] != "ID:" {
				t.Errorf("the user id is %v", m.UserID)
			}
			wantSame(t, "the message with headers", m, Message{
				UserID: m.UserID, CorrelationID: "c", Timestamp: time.UnixMilli(1767225600123), ExpiresAt: time.UnixMilli(4102444800000), Priority: 7, Durable: true,
				Fields: Fields{Group: new("g"), GroupSequence: new(uint32(5)), JMSType: new("order"), ReplyTo: new("replies")},
				Properties: map[string]any{
					"kind": "headers", "string": "é \"<&>\"\r\n\t🚀", "boolean": true, "byte": int8(-1), "short": int16(-2), "int": int32(3), "long": int64(9007199254740993),
					"float": float32(1.5), "double": 1e21, "bytes": []byte{0xfb, 0xff}, "null": nil, "looksNull": "_AMQ_NULL",
				},
				Annotations: map[string]any{"x-opt-jms-reply-to": int8(1)}, Footer: map[string]any{}, Body: Body{Type: TextBody, Value: "h"},
			})

			m = messages["amqp map"]
			wantSame(t, "an AMQP sender's headers", []any{m.UserID, m.CorrelationID, m.Fields, m.Annotations, m.Properties, messages["amqp stream"].UserID}, []any{
				"own-id", uint64(7), Fields{Group: new("g"), ContentType: new("a/b"), User: new("ann")}, map[string]any{"x-mine": "m"}, map[string]any{"kind": "amqp map"}, UUID{15: 1},
			})
			for _, kind := range []string{"dead", "amqp dead", "imported dead"} {
				if m := messages[kind]; m.Origin == nil || m.Origin.Address != "orders" || m.Origin.Queue != "orders" || m.Origin.MessageID == 0 || len(m.Properties)+len(m.Annotations) != 1 {
					t.Errorf("%s is %+v, from %+v", kind, m, m.Origin)
				}
			}
		})
	}
}

func TestLargeAndCompressedBodiesAreReadWhole(t *testing.T) {
	whole := Body{Type: TextBody, Value: strings.Repeat("large ", 8600)}
	journal := mustReadXML(t, artemisFile(t, "journal.xml"))
	wantSame(t, "a journal's", journal["large text"].Body, whole)
	wantSame(t, "a compressed one", journal["compressed"].Body, whole)
	wantSame(t, "a consumer's", mustReadXML(t, artemisFile(t, "large.xml"))["large text"].Body, whole)
}

func TestXMLAsAnEditorSavesItGivesTheSame(t *testing.T) {
	clean := strings.ReplaceAll(artemisFile(t, "consumer.xml"), "\r", "")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"a byte-order mark": "\ufeff" + clean + "\n\n", "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"a comment, and a text in two sections": strings.Replace(clean, "<![CDATA[Grü", "<!-- mended --><![CDATA[Gr]]><![CDATA[ü", 1),
	} {
		wantSame(t, name, mustReadXML(t, saved), mustReadXML(t, clean))
	}
}

func TestMalformedXMLIsRefusedWithItsLine(t *testing.T) {
	consumer, journal, large := artemisFile(t, "consumer.xml"), artemisFile(t, "journal.xml"), artemisFile(t, "large.xml")
	changed := func(text, old, with string) string { return strings.Replace(text, old, with, 1) }
	const scheduled = `<property name="_AMQ_SCHED_DELIVERY" value="4102444800000" type="long"/>`
	// The line is that of the first `at`, or with inMessage that of the message which has it.
	for name, c := range map[string]struct {
		text, at  string
		inMessage bool
		says      string
	}{
		"an unescaped ]]>":     {artemisFile(t, "damaged.xml"), "a]]>b", false, "]]>"},
		"a large body lost":    {large[:strings.Index(large, "<![CDATA[")] + "</body></message></messages>", "isLarge", true, "not all there"},
		"a control character":  {changed(consumer, "Grüße", "\x01"), "\x01", false, "control character"},
		"a cut file":           {consumer[:strings.Index(consumer, "Grüße")+2], "CDATA[Gr", false, "cut"},
		"a log before it":      {"\n\nINFO starting\n" + journal, "INFO", false, "log"},
		"text outside CDATA":   {changed(consumer, "<![CDATA[h]]>", "bare"), "bare", false, "outside"},
		"another kind of file": {"<?xml version=\"1.0\"?>\n<configuration/>", "<conf", false, "<configuration>"},
		"too long":             {changed(consumer, "Grüße", strings.Repeat("x", 1<<20)), "xxx", false, "longer"},
		"a wrong number":       {changed(consumer, `value="-2"`, `value="70000"`), "70000", true, `property["short"]`},
		"a char":               {changed(consumer, `value="-2" type="short"`, `value="?"`), `value="?"`, true, "char"},
		"a wrong priority":     {changed(consumer, `priority="7"`, `priority="12"`), `priority="12"`, false, "priority"},
		"a schedule":           {changed(consumer, "<properties>", "<properties>"+scheduled), "SCHED", true, "2100-01-01"},
		"a body of no type":    {changed(consumer, `type="bytes" user`, `type="default"  user`), `default"  user`, false, "no type"},
		"a body of wrong type": {changed(consumer, `type="bytes" user`, `type="stream"  user`), `stream"  user`, false, "damaged"},
	} {
		before := c.text[:strings.Index(c.text, c.at)]
		if c.inMessage {
			before = before[:strings.LastIndex(before, "<message ")]
		}
		_, err := readXML(c.text)
		if bad, _ := errors.AsType[*LineError](err); bad == nil || bad.Number != strings.Count(before, "\n")+1 || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: want %q on line %d, got %v", name, c.says, strings.Count(before, "\n")+1, err)
		}
	}
}

func FuzzXMLReader(f *testing.F) {
	for _, message := range strings.SplitAfter(artemisFile(f, "consumer.xml"), "</message>")[1:] {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, text string) {
		messages, _ := readXML(text)
		for _, m := range messages {
			var line bytes.Buffer
			if err := NewWriter(&line).WriteMessage(m); err != nil {
				t.Fatal(err)
			}
			if _, err := NewReader(&line, line.Len()).Next(); err != nil {
				t.Fatalf("what was read from XML is no line of an export: %v", err)
			}
		}
	})
}
