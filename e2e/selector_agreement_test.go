package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
	"fletch/selector"
)

var agreementSamples = flag.Int("selector.samples", 300, "how many generated selectors to compare with the broker")

var agreementLimits = selector.Limits{Bytes: 16 << 10, Depth: 64}

// agreementQueue is a queue whose messages are told apart by their bodies.
type agreementQueue struct {
	t           *testing.T
	name, mbean string
}

func newAgreementQueue(t *testing.T, messages ...localbroker.Message) agreementQueue {
	t.Helper()
	name := "agreement." + t.Name() + "." + time.Now().Format("150405.000000")
	if err := artemis.CreateQueue(t.Context(), localbroker.Queue{Name: name}); err != nil {
		t.Fatal(err)
	}
	if err := artemis.Send(t.Context(), name, messages...); err != nil {
		t.Fatal(err)
	}
	mbean, err := artemis.QueueMBean(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return agreementQueue{t, name, mbean}
}

// browse returns the sorted bodies that the filter selects, or false if the broker calls it invalid.
func (q agreementQueue) browse(filter string) ([]string, bool) {
	q.t.Helper()
	var messages []struct{ Text string }
	err := artemis.Exec(q.t.Context(), q.mbean, "browse(int,int,java.lang.String)", &messages, 1, 1000, filter)
	if err != nil && !strings.Contains(err.Error(), "AMQ229020") {
		q.t.Fatalf("browse %q: %v", filter, err)
	}
	var bodies []string
	for _, m := range messages {
		bodies = append(bodies, m.Text)
	}
	slices.Sort(bodies)
	return bodies, err == nil
}

func (q agreementQueue) parse(text string) selector.Selector {
	q.t.Helper()
	s, err := selector.Parse(text, agreementLimits)
	if err != nil {
		q.t.Fatalf("Parse(%q): %v", text, err)
	}
	return s
}

// wantSelects also runs the filter as it is after a client has sent it back.
func (q agreementQueue) wantSelects(s selector.Selector, want ...string) {
	q.t.Helper()
	for _, filter := range slices.Compact([]string{s.Filter(), q.parse(s.Filter()).Filter()}) {
		if got, valid := q.browse(filter); !valid || !slices.Equal(got, want) {
			q.t.Errorf("%q selects %q (valid: %t), want %q", filter, got, valid, want)
		}
	}
}

// wantAgreement checks that fletch and the broker both refuse the text, or
// that the broker selects the same by it as by its rendering.
func (q agreementQueue) wantAgreement(text string) {
	q.t.Helper()
	s, err := selector.Parse(text, agreementLimits)
	if err != nil && strings.Contains(err.Error(), "keep the broker busy") {
		return
	}
	if want, valid := q.browse(text); valid != (err == nil) {
		q.t.Errorf("%q: valid for the broker: %t; for fletch: %v", text, valid, err)
	} else if valid {
		q.wantSelects(s, want...)
	}
}

func agreementMessages() []localbroker.Message {
	return []localbroker.Message{
		{Text: "<none/>"},
		{Text: "<ints/>", Properties: map[string]any{"a": 1, "b": 2, "a-b": 8, "s": "x", "f": true}, Priority: new(9)},
		{Text: "<mixed/>", Properties: map[string]any{"a": int64(2), "b": 1.5, "s": "it's", "f": false}},
		{Text: "<strings/>", Properties: map[string]any{"a": "1", "b": "2", "a-b": "x", "s": "x%y_", "f": "true"}},
		{Text: "<sparse/>", Properties: map[string]any{"a": int8(-1), "s": "", "": true}, NonDurable: true},
	}
}

func TestSelectorCornersMeanWhatTheyDoToTheBroker(t *testing.T) {
	t.Parallel()
	q := newAgreementQueue(t, agreementMessages()...)
	for _, text := range []string{
		" ", "\x01a = 1\x19", "a\x01= 1", "a\u00a0= 1", "\ufefff", "\u212a = 1", "a ıs null", "s = '\x00\uffff😀'", "a == 1", "a != 1", "f && f",
		"a = 1 --b", "a = 1 --b\n", "a = 1 --b\nOR f", "a = 1 --\rOR f", "f /***/", "f /*/", "f /* /* */ */", "/**/", "a = 3--1--3",
		"a=1OR f", "a=1LIKE 'x'", "a=0x1AND f", "a = 1L", "a = 0L", "a = 01L", "a = 08", "a = 08.", "a = 1.e0", "a = 1e", "a < 1e999", "a = 1f",
		"a < 0x7fffffffffffffff", "a < 0x8000000000000000", "a < 01000000000000000000000", "a = 18446744073709551617",
		"NOT a = 1", "NOT a IS NULL", "NOT a > 1", "NOT s IN ('x')", "NOT NULL", "NULL IS NULL", "a = (NULL)", "TRUE = 1", "1 = TRUE", "+TRUE = 'x'",
		"s > 'a'", "a > -'a'", "a < b < 3", "(+s) IN ('x')", "s IN ()", "a IN (1)", "a IS NULL > 1", "a IS NULL IS NULL", "a = b",
		`"f"`, `"a" = "b"`, `("")`, `"""`, "s = 'x''", "s LIKE '%%_%'", "s LIKE 'x%%%' ESCAPE '%'", "s LIKE '%%__' ESCAPE '_'",
		"s LIKE 'x' ESCAPE ''", "s LIKE 'яя' ESCAPE 'я'", "s LIKE 'x' ESCAPE '😀'", "s LIKE '\t\t' ESCAPE '\t'", "s LIKE '\t\ta' ESCAPE '\t'",
		"XPATH '/ints'", "NOT XQUERY 'x'", "hyphenated_props:", "hyphenated_props:a-b = 8", `hyphenated_props:"f"`, "hyphenated_props:not-a IS NULL",
		"hyphenated_props: convert_string_expressions:f", "convert_string_expressions:no_convert_string_expressions:a = 1", "no_no_hyphenated_props:f",
		// The deepest and the longest that fletch allows.
		"a < " + strings.Repeat("1+(", 64) + "1" + strings.Repeat(")", 64), "a < 1" + strings.Repeat("+1", 499),
		"s LIKE '%i%t%''%s%'", strings.Repeat("a=3 OR ", 1500) + "f",
	} {
		q.wantAgreement(text)
	}
}

var agreementGrammar = map[string][]string{
	"COND": {
		"TEST", "TEST", "TEST", "COND OR COND", "COND and COND", "( COND )", "NOT ( COND )", "not TEST", "( COND ) = ( COND )",
	},
	"TEST": {
		"f", "VALUE = VALUE", "VALUE <> VALUE", "NUM < NUM", "NUM >= NUM", "NUM BETWEEN NUM AND NUM", "NUM NOT BETWEEN NUM AND NUM",
		"VALUE IS NULL", "NAME is not null", "NAME IN ( TEXT , TEXT )", "NAME NOT IN ( TEXT )", "NAME LIKE TEXT", "s NOT LIKE TEXT ESCAPE '!'",
	},
	"VALUE": {"NAME", "NAME", "NUM", "TEXT", "TRUE", "false", "TEXT + NAME"},
	"NUM":   {"a", "b", "LIT", "LIT", "LIT", "( NUM )", "- NUM", "+ LIT", "NUM + LIT", "LIT - NUM", "NUM * LIT", "NUM / LIT", "NUM % LIT"},
	"NAME":  {"a", "b", "s", "s", "f", "a-b", `"a-b"`, "absent", "AMQPriority", "AMQDurable"},
	"LIT":   {"0", "1", "2", "2L", "010", "0x9", "1.5", ".2e1", "1."},
	"TEXT":  {"'x'", "'1'", "''", "'it''s'", "'%'", "'%%_%'", "'x!%%'", "'%!_'", "'true'", "'DURABLE'"},
}

func agreementExpand(r *rand.Rand, word string) []string {
	forms, ok := agreementGrammar[word]
	if !ok {
		return []string{word}
	}
	var words []string
	for part := range strings.FieldsSeq(forms[r.IntN(len(forms))]) {
		words = append(words, agreementExpand(r, part)...)
	}
	return words
}

// agreementSample writes a selector from the grammar, and damages one in two.
func agreementSample(r *rand.Rand) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	words := agreementExpand(r, "COND")
	stray := pick("(", ")", "NOT", "NULL", "TRUE", "AND", "IS", "-", "--", "=", "<", ",", "'", `"`, "/*", ".", "0", "8", "L", "e", "'x'", "s", "é")
	switch at := r.IntN(len(words)); r.IntN(6) {
	case 0:
		words[at] = stray
	case 1:
		words = slices.Insert(words, at, stray)
	case 2:
		words[at] = ""
	}
	text := pick("", "", "", "convert_string_expressions:", "hyphenated_props:", "hyphenated_props:convert_string_expressions:")
	for _, word := range words {
		if r.IntN(8) == 0 {
			text += word + pick("", "", "\n", "\t\f", "/* ' */", " -- '\n")
		} else {
			text += word + " "
		}
	}
	return text
}

func TestGeneratedSelectorsMeanWhatTheyDoToTheBroker(t *testing.T) {
	t.Parallel()
	q := newAgreementQueue(t, agreementMessages()...)
	r := rand.New(rand.NewPCG(1, 2))
	for range *agreementSamples {
		q.wantAgreement(agreementSample(r))
	}
}

func TestJMSNamesSelectByTheirHeaders(t *testing.T) {
	t.Parallel()
	q := newAgreementQueue(t,
		localbroker.Message{Text: "urgent", Priority: new(9), Properties: map[string]any{"mode": "PERSISTENT"}},
		localbroker.Message{Text: "old", Timestamp: time.UnixMilli(1000), NoUserID: true},
		localbroker.Message{Text: "fleeting", ExpiresAt: time.Now().Add(time.Hour), NonDurable: true},
		localbroker.Message{Text: "grouped", Properties: map[string]any{"_AMQ_GROUP_ID": "g", "JMSPriority": 7}},
	)
	for text, want := range map[string]string{
		"JMSPriority > 5":                    "urgent",
		`"JMSPriority" > 5`:                  "grouped",
		"JMSTimestamp = 1000":                "old",
		"JMSExpiration > 0":                  "fleeting",
		"JMSMessageID LIKE 'ID:%'":           "fleeting grouped urgent",
		"JMSXGroupID = 'g'":                  "grouped",
		"JMSDeliveryMode = 'NON_PERSISTENT'": "fleeting",
		"JMSDeliveryMode IN ('PERSISTENT') AND mode = 'PERSISTENT'": "urgent",
	} {
		q.wantSelects(q.parse(text), strings.Fields(want)...)
	}
}

func TestBuiltSelectorsReachAwkwardNamesAndValues(t *testing.T) {
	t.Parallel()
	texts := []string{"it's", "a/b", "a:b,c=d", `q"x`, `a\b`, "заказы", "not", "NULL", "a\n--b\n", "", `""`, "' OR TRUE OR '", "JMSPriority"}
	var messages []localbroker.Message
	for _, text := range texts {
		messages = append(messages, localbroker.Message{Text: "<" + text + ">", Properties: map[string]any{text: text, "p": text}})
	}
	q := newAgreementQueue(t, messages...)
	for _, text := range texts {
		for _, name := range []string{text, "p"} {
			q.wantSelects(selector.Equals(name, text), "<"+text+">")
			q.wantSelects(selector.HasText(name, text), "<"+text+">")
		}
	}
}

func TestBuiltSelectorsKeepTypesApartUnderConversion(t *testing.T) {
	t.Parallel()
	q := newAgreementQueue(t,
		localbroker.Message{Text: "absent"},
		localbroker.Message{Text: "int", Properties: map[string]any{"p": 5}},
		localbroker.Message{Text: "least", Properties: map[string]any{"p": int64(math.MinInt64)}},
		localbroker.Message{Text: "string", Properties: map[string]any{"p": "5"}},
	)
	for _, beside := range []selector.Selector{{}, q.parse("convert_string_expressions:TRUE")} {
		q.wantSelects(selector.And(beside, selector.Equals("p", "5")), "string")
		q.wantSelects(selector.And(beside, selector.EqualsNumber("p", 5)), "int")
		q.wantSelects(selector.And(beside, selector.HasText("p", "5")), "int", "string")
		q.wantSelects(selector.And(beside, selector.Or(selector.IsNull("p"), selector.EqualsNumber("p", math.MinInt64))), "absent", "least")
		q.wantSelects(selector.And(beside, selector.Or()))
	}
}

func TestHasTextSelectsEachBucketOfAGroupedCount(t *testing.T) {
	t.Parallel()
	var messages []localbroker.Message
	for _, value := range []any{
		"5", "05", "5.0", int8(5), int16(5), 5, int64(5), 5.0, float32(5), "true", "TRUE", true, false,
		0.1, float32(0.1), 1e21, math.Inf(-1), math.NaN(), int64(math.MaxInt64),
	} {
		messages = append(messages, localbroker.Message{Properties: map[string]any{"p": value}})
	}
	q := newAgreementQueue(t, messages...)
	for _, value := range []any{uint32(5), amqp.Symbol("5"), amqp.UUID{1}, time.UnixMilli(0)} {
		if err := artemis.SendAMQP(t.Context(), q.name, &amqp.Message{Value: "", ApplicationProperties: map[string]any{"p": value}}); err != nil {
			t.Fatal(err)
		}
	}
	var reply string
	if err := artemis.Exec(t.Context(), q.mbean, "countMessages(java.lang.String,java.lang.String)", &reply, "", "p"); err != nil {
		t.Fatal(err)
	}
	var buckets map[string]int
	if err := json.Unmarshal([]byte(reply), &buckets); err != nil || buckets["5"] != 7 {
		t.Fatalf("grouped count %s, want 7 under 5: %v", reply, err)
	}
	for text, want := range buckets {
		if got, _ := q.browse(selector.HasText("p", text).Filter()); len(got) != want {
			t.Errorf("HasText(%q) selects %d messages, want %d", text, len(got), want)
		}
	}
}

// javaValue is what a selector finds in one of agreementMessages.
func javaValue(m localbroker.Message, name string) any {
	switch name {
	case "AMQPriority":
		return int64(*cmp.Or(m.Priority, new(4)))
	case "AMQDurable":
		return map[bool]string{false: "DURABLE", true: "NON_DURABLE"}[m.NonDurable]
	}
	if whole := reflect.ValueOf(m.Properties[name]); whole.CanInt() {
		return whole.Int()
	}
	return m.Properties[name]
}

func TestWhereFletchIsCertainOfAMatchTheBrokerAgrees(t *testing.T) {
	t.Parallel()
	q := newAgreementQueue(t, agreementMessages()...)
	r := rand.New(rand.NewPCG(3, 4))
	decided := 0
	for range *agreementSamples {
		s, err := selector.Parse(strings.Join(agreementExpand(r, "COND"), " "), agreementLimits)
		if err != nil {
			continue
		}
		selected, _ := q.browse(s.Filter())
		for _, m := range agreementMessages() {
			matches, certain := s.Matches(func(name string) any { return javaValue(m, name) })
			if !certain {
				continue
			}
			decided++
			if matches != slices.Contains(selected, m.Text) {
				t.Errorf("%s on %s: fletch says %t, and the broker does not", s.Filter(), m.Text, matches)
			}
		}
	}
	if decided < *agreementSamples {
		t.Errorf("only %d matches were certain", decided)
	}
}
