package config_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"fletch/config"
)

// TestMain makes the properties repeatable. The command line can override both flags.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type document struct {
	Text   string        `yaml:"text"`
	On     bool          `yaml:"on"`
	Count  int           `yaml:"count"`
	Bytes  int           `yaml:"bytes,size"`
	Wait   time.Duration `yaml:"wait"`
	Until  *time.Time    `yaml:"until,omitempty"`
	Method method        `yaml:"method"`
	Grants []grant       `yaml:"grants"`
}

type grant struct {
	Role  string `yaml:"role"`
	Queue string `yaml:"queue"`
}

type method string

func (m *method) UnmarshalText(text []byte) error {
	if *m = method(strings.ToUpper(string(text))); *m != "HASH" {
		return errors.New("expected HASH")
	}
	return nil
}

func decode(text string) (document, error) {
	var doc document
	_, err := config.Decode("f", []byte(text), &doc)
	return doc, err
}

func wantDocument(t *testing.T, text string, want document) {
	t.Helper()
	if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q\n got %+v, %v\nwant %+v", text, got, err, want)
	}
}

// wantFaults checks that err has one line for each of want, in order. In each,
// … stands for any text.
func wantFaults(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %q", want)
		return
	}
	lines := strings.Split(err.Error(), "\n")
	ok := len(lines) == len(want)
	for i := 0; ok && i < len(want); i++ {
		for piece := range strings.SplitSeq(want[i], "…") {
			if ok {
				_, lines[i], ok = strings.Cut(lines[i], piece)
			}
		}
	}
	if !ok {
		t.Errorf("got\n%v\nwant\n%s", err, strings.Join(want, "\n"))
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "# a comment\ntext: café\n\ngrants:\n  - role: reader # why\n    queue: \"*\"\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for _, text := range []string{
		clean,
		crlf,
		"\ufeff" + crlf,
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.TrimSuffix(clean, "\n"),
		inUTF16("\ufeff"+crlf, binary.LittleEndian),
		inUTF16("\ufeff"+crlf, binary.BigEndian),
		strings.ReplaceAll(clean, ": ", ":\t"),
		strings.ReplaceAll(clean, "\n", " \t\n"),
		"\t" + clean,
		"%YAML 1.2\n---\n" + clean + "...\n",
		"---\n---\n" + clean + "---\n# nothing\n",
		`{"text":"caf\u00e9","grants":[{"role":"reader","queue":"*"}]}`,
		"{\r\n\t\"text\":\t\"café\",\r\n\t\"grants\": [\r\n\t\t{\r\n\t\t\t\"role\" : \"reader\",\r\n\t\t\t\"queue\": \"*\"\r\n\t\t}\r\n\t]\r\n}",
	} {
		wantDocument(t, text, document{Text: "café", Grants: []grant{{"reader", "*"}}})
	}
}

func TestUTF16WithoutAMarkIsNotGuessedAt(t *testing.T) {
	dir := t.TempDir()
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		_, err := load(t, inUTF16("listen: :9000\n", order))
		wantFaults(t, err, ":1: …save the file as UTF-8")

		write(t, filepath.Join(dir, "secret"), inUTF16("password\r\n", order))
		_, err = loadBroker(t, dir, "passwordFile: secret")
		wantFaults(t, err, "save the file as UTF-8")
	}
}

func TestAnEmptyFileSetsNothing(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "\n\t\n", "# later\n", "---\n", "{}"} {
		wantDocument(t, text, document{})
	}
}

func TestTextStaysAsItWasTyped(t *testing.T) {
	for _, text := range []string{
		"007123", "1e3", "0x1F", "1.50", "1_000", "+1", "no", "True", ".inf", "12:30", "2030-01-31",
		"123456789012345678901234567890", "pa$$word", "a#b", "group:oncall", "http://mq:8161/a", "a  b",
	} {
		wantDocument(t, "text: "+text, document{Text: text})
		wantDocument(t, "{text: "+text+", count: 1}", document{Text: text, Count: 1})
	}
	wantDocument(t, "text: ${HOME}", document{Text: "${HOME}"})
	wantDocument(t, "text: !!str 007", document{Text: "007"})
	wantDocument(t, "text: >-\n  a\n  b\n", document{Text: "a b"})
}

var punctuated = rapid.StringOfN(rapid.RuneFrom([]rune("ab01 \t!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~é😀")), 1, 8, -1)

func TestQuotedTextIsReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := punctuated.Draw(t, "text")
		double, _ := json.Marshal(text)
		for _, quoted := range []string{string(double), "'" + strings.ReplaceAll(text, "'", "''") + "'"} {
			for _, file := range []string{"text: " + quoted + "\ncount: 1", "{\n\t\"text\": " + quoted + ",\n\t\"count\": 1\n}"} {
				if got, err := decode(file); err != nil || got.Text != text || got.Count != 1 {
					t.Fatalf("%q: got %+v, %v", file, got, err)
				}
			}
		}
	})
}

func TestUnquotedTextIsReadExactlyOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.TrimSpace(punctuated.Draw(t, "text"))
		if strings.IndexAny(text, `"'&`) == 0 || strings.Contains(text, " #") || strings.Contains(text, "\t#") {
			return // a quoted value, an anchor or a comment
		}
		if got, err := decode("text: " + text + "\ncount: 1"); err == nil && (got.Text != text || got.Count != 1) {
			t.Fatalf("%q: got %+v", text, got)
		}
	})
}

func TestValuesTakeTheirUsualSpellings(t *testing.T) {
	for want, texts := range map[*document][]string{
		{On: true}:                      {"on: true", "on: True", "on: yes", "on: ON", `on: "true"`, "on: 1"},
		{}:                              {"on: false", "on: No", "on: off", "until: null"},
		{Count: 10}:                     {"count: 10", "count: 010", `count: "10"`, "count: 10.0"},
		{Bytes: 64 << 10}:               {"bytes: 64KiB", `bytes: "64 KiB"`, "bytes: 64kib", "bytes: 65536"},
		{Bytes: 10_000_000}:             {"bytes: 10MB"},
		{Wait: 1500 * time.Millisecond}: {"wait: 1500ms", "wait: 1.5s", "wait: 1500", "wait: 1500 ms"},
		{Method: "HASH"}:                {"method: hash", "method: Hash"},
	} {
		for _, text := range texts {
			wantDocument(t, text, *want)
		}
	}
}

func TestATimeKeepsItsInstant(t *testing.T) {
	want := time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2030-01-31T18:00:00Z", "2030-01-31t18:00:00.000z", "2030-01-31 19:00:00+01:00", "2030-01-31T23:30:00+0530",
	} {
		if got, err := decode("until: " + text); err != nil || !got.Until.Equal(want) {
			t.Errorf("%s: got %v, %v", text, got.Until, err)
		}
	}
}

func TestOwnKeysWinOverMergedOnesAndEarlierOverLater(t *testing.T) {
	wantDocument(t, `
grants:
  - &a {role: &r reader, queue: a}
  - &b
    queue: b
    <<: *a
  - <<: [*b, *a]
  - {role: *r}
  - *a
`, document{Grants: []grant{{"reader", "a"}, {"reader", "b"}, {"reader", "b"}, {"reader", ""}, {"reader", "a"}}})
}

func TestAFaultNamesItsLineCauseAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"on: maybe":                            "f:1: on: expected true or false",
		"count: 1.000":                         "f:1: count: expected a whole number",
		"count: 1,000":                         "f:1: count: expected a whole number",
		"count: 16MiB":                         "f:1: count: expected a whole number",
		"count: 99999999999999999999":          "too large",
		"bytes: 16M":                           "expected a size",
		"bytes: 9999999999999GiB":              "too large",
		"wait: soon":                           "expected a duration",
		"wait: 99999999999999999":              "too large",
		"until: 2030-01-31":                    "time and zone",
		"until: 2030-01-31T18:00:00":           "time and zone",
		"until: 01/02/2030":                    "time and zone",
		"method: blur":                         "f:1: method: expected HASH",
		"\non:\ncount: 1":                      "f:2: on: no value is given",
		"until:":                               "no value is given",
		"text: #abc":                           "no value…in quotes",
		"text: a\tb":                           "a tab inside",
		"text: null":                           "null is not a value",
		"text: [a]":                            "expected one value…in quotes",
		"text: !abc\ncount: 1":                 "f:1: …in quotes",
		"grants:":                              "write [] for none",
		"grants:\n  role: a":                   "f:1: grants: expected a list",
		"grants:\n  - reader":                  "f:2: grants[0]: expected keys",
		"- text: a":                            "the file: expected keys, not a list",
		"grants:\n  - queue: *":                `f:2: …as in "*"`,
		"grants:\n  - queue: *\n    role: a":   `f:2: …as in "*"`,
		"grants:\n  - queue: *\n  - role: a":   `f:2: …as in "*"`,
		"grants:\n  - queue: *.dlq":            `f:2: …as in "*"`,
		"grants:\n  - {queue: *, role: a}":     `f:2: …as in "*"`,
		"grants:\n  - queue: #":                "f:2: …starts with #",
		"grants:\n  - <<: *nowhere":            "f:2: << must",
		"grants:\n\t- role: a":                 "f:2: this line is indented with a tab",
		"grants:\n  - role: a\n  \tqueue: b":   "f:3: this line is indented with a tab",
		"grants:\n\u00a0\u00a0- role: a":       "f:2: …U+00A0",
		"grants:\n  - role: a\n   queue: b":    "f:3: …indentation",
		"text: a\ncount:1":                     "f:2: …needs a space",
		"text: a\ncount:\u00a01":               "f:2: a no-break space",
		"text: a\ncount = 1":                   "f:2: …not by =",
		"{text: $.a[0]}":                       "f:1: …needs quotes",
		`text: "C:\certs"`:                     "f:1: a backslash",
		"// why\n{}":                           "f:1: // does not start a comment",
		"```yaml\ntext: a\n```":                "f:1: …Markdown",
		"count: 1\ntext: caf\xe9":              "f:2: …save the file as UTF-8",
		"text: a\n---\ncount: 1":               "f:3: a second document",
		"text: a\n---\n---\ncount: 1":          "f:4: a second document",
		"text: a\n...\ncount: 1":               "f:3: a second document",
		"{}\n{}":                               "f:2: ",
		"on: yes\ncount: 1\non: no":            `f:3: duplicate key "on", first given on line 1`,
		"{\"on\": true,\n\"on\": false}":       `f:2: duplicate key "on"`,
		"text: |\n  a\n\n  b\n\n# c\ncount: x": "f:7: count",
		"# a\r\n\r\n# b\r\ncount: x\r\n":       "f:4: count",
		"grants:\n  - &a {rol: a}\n  - *a":     `f:2: unknown key "rol"…"role"`,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := decode(text)
			wantFaults(t, err, want)
		})
	}
}

func TestACallerCanBlameAPath(t *testing.T) {
	var doc document
	lines, err := config.Decode("policy.yaml", []byte("grants:\n  - role: a\n\n  - queue: q\n    role: b\n  - queue: r\n"), &doc)
	if err != nil {
		t.Fatal(err)
	}
	wantFaults(t, lines.Errorf("grants[1].role", "no role %q", "b"), `policy.yaml:5: no role "b"`)
	wantFaults(t, lines.Errorf("grants[2].role", "absent"), "policy.yaml:6: absent")
}

func FuzzDecodeNeverPanics(f *testing.F) {
	f.Add("text: &a b\ngrants:\n  - &g {role: *a, queue: '*'}\n  - <<: [*g]\nuntil: ~\n")
	f.Add(`{"text": "a\u00e9", "grants": [{"role": "b"}], "wait": 5}`)
	f.Add("---\n? text\n: !!str |\n  a\n")
	f.Fuzz(func(_ *testing.T, text string) { _, _ = decode(text) })
}
