package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// The first release with exports wrote testdata/version-1.jsonl, and it is never changed.
const fixture = "testdata/version-1.jsonl"

func readAll(text string) (lines []Line, err error) {
	reader := NewReader(strings.NewReader(text), 1<<20)
	for {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		lines = append(lines, line)
	}
}

func rewritten(t *testing.T, text string) string {
	t.Helper()
	lines, err := readAll(text)
	var out bytes.Buffer
	w := NewWriter(&out)
	for _, line := range lines {
		switch {
		case line.Header != nil:
			err = errors.Join(err, w.WriteHeader(*line.Header))
		case line.Trailer != nil:
			err = errors.Join(err, w.WriteTrailer(*line.Trailer))
		default:
			err = errors.Join(err, w.WriteMessage(*line.Message))
		}
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return out.String()
}

func stored(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAnExportOfEachVersionIsReadWhole(t *testing.T) {
	if got := rewritten(t, stored(t)); got != stored(t) {
		t.Errorf("written again, it is:\n%s", got)
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	clean := stored(t)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"a byte-order mark": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"blank lines": "\n" + strings.ReplaceAll(clean, "\n", "\n \t\n"), "no last line end": strings.TrimSpace(clean),
		"marks of joined files": strings.ReplaceAll(clean, "\n", "\n\ufeff"),
	} {
		if got := rewritten(t, text); got != clean {
			t.Errorf("with %s it is:\n%s", name, got)
		}
	}
}

func TestEveryValueComesBackExactly(t *testing.T) {
	for _, value := range []any{
		nil, "", "\x00\u2028<😀>\\ud800", true, int8(math.MinInt8), int16(math.MinInt16), int32(math.MinInt32), int64(math.MinInt64), int64(1<<53 + 1),
		uint8(math.MaxUint8), uint16(math.MaxUint16), uint32(math.MaxUint32), uint64(math.MaxUint64),
		float32(0.1), float32(math.MaxFloat32), float32(math.Inf(-1)), math.NaN(), math.Copysign(0, -1), math.SmallestNonzeroFloat64, 1e21,
		[]byte{}, []byte{0xff, 0}, Binary{1}, UUID{15: 1}, time.UnixMilli(-1), time.UnixMilli(math.MaxInt64),
		map[string]any{}, []any{}, map[string]any{"": []any{nil, map[string]any{"type": int64(1)}}},
	} {
		var out bytes.Buffer
		want := Body{Type: StreamBody, Value: []any{value}}
		err := NewWriter(&out).WriteMessage(Message{Body: want})
		lines, unread := readAll(out.String())
		if err = errors.Join(err, unread); err != nil {
			t.Fatalf("%#v: %v", value, err)
		}
		if got := lines[0].Message.Body.Value.([]any)[0]; fmt.Sprintf("%T %#[1]v", got) != fmt.Sprintf("%T %#[1]v", value) {
			t.Errorf("%#v came back as %#v from %s", value, got, &out)
		}
	}
}

func TestALineWithOnlyABodyIsDurableAndOfTheUsualPriority(t *testing.T) {
	lines, err := readAll(`{"body":{"type":"TEXT","text":"hello"},"origin":null}`)
	if err != nil || !lines[0].Message.Durable || lines[0].Message.Priority != 4 || lines[0].Message.Body.Value != "hello" {
		t.Errorf("got %+v, %v", lines, err)
	}
}

const anyBody = `"body":{"type":"GENERIC"}`

func withProperty(name, written string) string {
	return fmt.Sprintf(`{"properties":{%q:%s},%s}`, name, written, anyBody)
}

func withAnnotation(name string) string {
	return fmt.Sprintf(`{"annotations":{%q:{"type":"STRING","value":"SECRET"}},%s}`, name, anyBody)
}

// badLines has each with what its error must say.
var badLines = map[string]string{
	`{"body":{"type":"TEXT","text":"SECRET`: "incomplete", `{`: "jq -c", `["SECRET"]`: "not a JSON object", `<?xml version="1.0"?>`: "not a JSON object",
	`{"body":SECRET}`: "not JSON from byte", `{` + anyBody + `}{` + anyBody + `}`: "a line of its own", `{}`: "body is missing",
	`{"priority":1,"priority":2,` + anyBody + `}`:      "a key for the second time",
	`{"body":{"type":"TEXT","text":"` + "\xe9" + `"}}`: "not UTF-8", `{"body":{"type":"TEXT","text":"\ud83d\ude00\\\ud83d"}}`: "half of a character",
	`{"body":{"type":"TEXT"}}`: "body.text is missing", `{"body":{"type":"TEXT","text":5}}`: "in quotes", `{"body":{"type":"text","text":""}}`: "body.type must be",
	`{"body":{"type":"BYTES","base64":"SECRET!"}}`: "Base64", `{"body":{"type":"BYTES","text":"a","base64":"YQ=="}}`: "body.base64 is no field",
	`{"body":{"type":"MAP","text":"{}"}}`: "body.entries", `{"body":{"type":"TEXT","text":"","section":"SEQUENCE"}}`: "body.section",
	`{"Priority":1,` + anyBody + `}`: "Priority is no field", `{"priority":10,` + anyBody + `}`: "0 to 9", `{"timestamp":"SECRET",` + anyBody + `}`: "timestamp must be a time",
	`{"origin":{"queue":"SECRET"},` + anyBody + `}`: "origin has no address", `{"userId":{"type":"INT","value":1},` + anyBody + `}`: "userId must be",
	`{"timeToLive":1,"expiresAt":1,` + anyBody + `}`: "cannot go with", `{"contentType":"é",` + anyBody + `}`: "ASCII",
	`{"export":{"version":2,"queue":{}}}`: "Upgrade", `{"export":{}}`: "first line", `{"end":7}`: "last line",
	`{"body":{"type":"STREAM","items":[` + strings.Repeat(`{"type":"LIST","value":[`, 40) + strings.Repeat(`]}`, 40) + `]}}`: "too deep",
	`{"body":{"type":"TEXT","text":"` + strings.Repeat("x", 1<<20) + `"}}`:                                                   "longer than",

	`{"export":{"version":1},"priority":5}`: "select(.body)", `{"end":{"count":1},` + anyBody + `}`: "select(.body)",
	`{"errors":[{"message":"SECRET"}]}`: "refusal of an export", "{\x00}\x00": "UTF-16", "\x00{\x00}": "UTF-16", `[`: "jq -c '.[]'",

	withProperty("n", `"SECRET"`):                                   `properties["n"] must have a type and a value`,
	withProperty("n", `{"type":"BYTE","value":128}`):                "fits in 8 bits",
	withProperty("n", `{"type":"LONG","value":1.5}`):                "whole number",
	withProperty("n", `{"type":"FLOAT","value":1e39}`):              "32 bits",
	withProperty("n", `{"type":"CHAR","value":"SECRET"}`):           "unknown type",
	withProperty("n", `{"type":"LIST","value":[]}`):                 "where there can be none",
	withProperty("", `{"type":"NULL"}`):                             "name is empty",
	withProperty("_AMQ_ORIG_QUEUE", `{"type":"NULL"}`):              "broker's own",
	withProperty("_AMQ_ROUTE_TO.x", `{"type":"NULL"}`):              "broker's own",
	withProperty("_AMQ_SCHED_DELIVERY", `{"type":"NULL"}`):          "broker's own",
	withProperty("_AMQ_LARGE_SIZE", `{"type":"NULL"}`):              "broker's own",
	withProperty("JMS_AMQP_MA_x-opt-ORIG-QUEUE", `{"type":"NULL"}`): "broker's own",

	withAnnotation("x-opt-ORIG-ADDRESS"): "broker's own", withAnnotation("_AMQ_ORIG_ADDRESS"): "broker's own", withAnnotation("x-opt-ACTUAL-EXPIRY"): "broker's own",
	withAnnotation("x-opt-routing-type"): "broker's own", withAnnotation("x-opt-jms-dest"): "broker's own",
	withAnnotation("x-opt-delivery-delay"): "broker's own", withAnnotation("x-opt-amq-mr-dst"): "broker's own",
}

func TestABadLineIsRefusedByItsNumberWithTheCauseAndNoValue(t *testing.T) {
	for line, cause := range badLines {
		_, err := readAll("{" + anyBody + "}\r\n\n" + line + "\n")
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "Line 3: ") || !strings.Contains(text, cause) || strings.Contains(text, "SECRET") {
			t.Errorf("%.200s gave %q, want %q", line, text, cause)
		}
	}
}

// FuzzReader holds that any text is either refused by a line's number, or read as what can be written and read again alike.
func FuzzReader(f *testing.F) {
	for line := range strings.Lines(stored(f)) {
		f.Add(line)
	}
	for line := range badLines {
		f.Add(line[:min(len(line), 2000)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := readAll(text)
		if bad, isBad := errors.AsType[*LineError](err); isBad && bad.Number > 0 {
			return
		}
		if once := rewritten(t, text); rewritten(t, once) != once {
			t.Errorf("%s\nbecame\n%s", once, rewritten(t, once))
		}
	})
}
