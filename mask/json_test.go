package mask

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fletch/broker"
	"fletch/policy"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "6"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func rulesFor(method policy.Method, paths ...string) Rules {
	r := policy.Rule{Name: "r"}
	for _, path := range paths {
		r.Fields = append(r.Fields, policy.Field{Kind: policy.BodyField, Path: path, Method: method})
	}
	return Rules{Compile(r)}
}

func shown(body string, rules Rules) string {
	m := View{key: []byte("key")}.Show(broker.Message{Body: &broker.Body{Text: &body, Complete: true}}, Cover{Bound: rules})
	return *m.Body().Text
}

func TestEachFormOfPathHidesWhatItNames(t *testing.T) {
	const body = `{"a":{"b":1,"c":[2,{"b":3}]},"b":4,"x.y":5,"it's":6,"two words":7}`
	for path, hidden := range map[string]string{
		"$": "1234567", "*": "1234567", "$..*": "1234567", "b": "4", "$.b": "4", ".b": "4", "a.b": "1", "$..b": "134", "..b": "134", "a..b": "13",
		"a.c[0]": "2", "a.c.0": "2", "$.a.c[*].b": "3", "$..[1]": "3", "$.*.b": "1", "['x.y']": "5", `$["it's"]`: "6", `$['it\'s']`: "6",
		"two words": "7", `$['\u0062']`: "4", "$.a.['b']": "1", "x.y": "", "B": "", "a.c.b": "",
	} {
		if _, err := policy.ParsePath(path); err != nil {
			t.Error(err)
		}
		want := body
		for _, digit := range hidden {
			want = strings.Replace(want, string(digit), "0", 1)
		}
		if got := shown(body, rulesFor(policy.Redact, path)); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestLastFourCountsCharactersAndKeepsJSONValid(t *testing.T) {
	const body = `["ééééééééé123","éééééééé123",4111111111111234,41111111111,"12345678\n\"\\\u00e9",true]`
	if got, want := shown(body, rulesFor(policy.LastFour, "*")), `["••••é123","••••","••••1234",0,"••••\n\"\\é",false]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// pair writes one JSON value twice: as it is sent, and as a plain reading of the paths says that it is shown.
type pair struct {
	t          *rapid.T
	paths      [][]policy.Step
	sent, want strings.Builder
}

func (p *pair) both(texts ...string) {
	for _, text := range texts {
		p.sent.WriteString(text)
		p.want.WriteString(text)
	}
}

func (p *pair) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(p.t, "") }

func (p *pair) space() string { return p.pick("", "", " ", "\n\t") }

// reaches reports whether the steps lead to the place, or to something that holds it.
func reaches(steps []policy.Step, place []string) bool {
	if len(steps) == 0 || len(place) == 0 {
		return len(steps) == 0
	}
	step := steps[0]
	return (step.Any || step.Name == place[0]) && reaches(steps[1:], place[1:]) || step.AtAnyDepth && reaches(steps, place[1:])
}

func (p *pair) value(place []string) {
	kinds := []string{"object", "array", "object", "text", "number", "true", "null"}
	if len(place) == 0 {
		kinds = kinds[:2]
	} else if len(place) > 4 {
		kinds = kinds[3:]
	}
	hidden := false
	for _, steps := range p.paths {
		hidden = hidden || reaches(steps, place)
	}
	switch kind := p.pick(kinds...); {
	case kind == "object" || kind == "array":
		p.members(kind == "object", place)
	case hidden:
		p.sent.WriteString(map[string]string{"text": `"MARKER\"}"`, "number": "-4111.5e3", "true": "true", "null": "null"}[kind])
		p.want.WriteString(map[string]string{"text": `"••••"`, "number": "0", "true": "false", "null": "null"}[kind])
	default:
		p.both(map[string]string{"text": p.pick(`""`, `"a\\"`, `"\",]:{"`, `"\u00e9é"`), "number": p.pick("9007199254740993", "1.0", "-0e+1"), "true": "true", "null": "null"}[kind])
	}
}

func (p *pair) members(object bool, place []string) {
	brackets := map[bool]string{true: "{}", false: "[]"}[object]
	p.both(brackets[:1])
	for i := range rapid.IntRange(0, 3).Draw(p.t, "members") {
		if i > 0 {
			p.both(",")
		}
		name := fmt.Sprint(i)
		if p.both(p.space()); object {
			name = p.pick("a", "b", "c")
			p.both(`"`, p.pick(name, fmt.Sprintf(`\u%04x`, name[0])), `"`, p.space(), ":", p.space())
		}
		p.value(append(place[:len(place):len(place)], name))
		p.both(p.space())
	}
	p.both(brackets[1:])
}

func TestMaskingHidesWhatThePathsReachAndChangesNothingElse(t *testing.T) {
	step := rapid.SampledFrom([]string{".a", ".b", "['c']", "[0]", "[1]", ".*", "..a", "..b", "..*", "..[1]"})
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			p := &pair{t: t}
			var paths []string
			for _, steps := range rapid.SliceOfN(rapid.SliceOfN(step, 1, 3), 1, 3).Draw(t, "paths") {
				paths = append(paths, "$"+strings.Join(steps, ""))
				parsed, err := policy.ParsePath(paths[len(paths)-1])
				if p.paths = append(p.paths, parsed); err != nil {
					t.Fatal(err)
				}
			}
			p.both(p.pick("", byteOrderMark), p.space())
			p.value(nil)
			p.both(p.space())

			if got := shown(p.sent.String(), rulesFor(policy.Redact, paths...)); got != p.want.String() {
				t.Fatalf("%v in\n%s\ngives\n%s\nwant\n%s", paths, &p.sent, got, &p.want)
			}
			for _, method := range policy.Methods {
				if got := shown(p.sent.String(), rulesFor(method, paths...)); strings.Contains(got, "MARKER") || !json.Valid([]byte(strings.TrimPrefix(got, byteOrderMark))) {
					t.Fatalf("%s of %v gives %s", method, paths, got)
				}
			}
		}
	})
}

// redacted is what masking $..card leaves of a decoded value.
func redacted(value any, hidden bool) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = redacted(inner, hidden || key == "card")
		}
		return value
	case []any:
		for i, inner := range value {
			value[i] = redacted(inner, hidden)
		}
		return value
	}
	if replacement, ok := map[string]any{"string": Hidden, "json.Number": json.Number("0"), "bool": false}[fmt.Sprintf("%T", value)]; ok && hidden {
		return replacement
	}
	return value
}

func FuzzMaskingAgreesWithADecoder(f *testing.F) {
	for _, seed := range []string{`{"card":"4111"}`, `[{"a":{"c\u0061rd":[1,true,{"b":"x"}]}},2]`, "\uFEFF {} ", `{"card":1,"card":2}`, `{"card":"`, "4", `{"\ud800":"\xff"}`} {
		f.Add(seed)
	}
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, byteOrderMark)))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	rules := rulesFor(policy.Redact, "$..card")
	f.Fuzz(func(t *testing.T, body string) {
		got := shown(body, rules)
		if got == Hidden {
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(got, byteOrderMark))) || fmt.Sprintf("%#v", decode(got)) != fmt.Sprintf("%#v", redacted(decode(body), false)) {
			t.Fatalf("%q gives %q", body, got)
		}
		if !strings.Contains(body, "card") && !strings.Contains(body, `\`) && got != body {
			t.Fatalf("%q, which has no card, became %q", body, got)
		}
	})
}

// BenchmarkAPageOfBodies reports the time to mask 200 bodies as a ratio to the time to decode them.
func BenchmarkAPageOfBodies(b *testing.B) {
	const item = `{"sku":"MUG-01","quantity":3,"note":"gift wrap, \"fragile\"","card":{"number":"4111111111111111","expiry":"04/29"},"tags":["a","b"]},`
	rules := append(rulesFor(policy.LastFour, "$.items[*].card.number"), rulesFor(policy.Redact, "$..expiry", "customer.email")...)
	for _, size := range []int{4 << 10, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprintf("%dKB", size>>10), func(b *testing.B) {
			body := `{"customer":{"email":"a@example.com"},"items":[` + strings.Repeat(item, size/len(item)) + `{}]}`
			bodies, raw := min(200, (8<<20)/size), []byte(body)
			var masking, decoding time.Duration
			for b.Loop() {
				started := time.Now()
				for range bodies {
					shown(body, rules)
				}
				masked := time.Now()
				for range bodies {
					var decoded any
					if err := json.Unmarshal(raw, &decoded); err != nil {
						b.Fatal(err)
					}
				}
				masking, decoding = masking+masked.Sub(started), decoding+time.Since(masked)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(masking)/float64(decoding), "of-decoding")
			b.ReportMetric(float64(masking)/float64(b.N*bodies*len(body)), "ns/byte")
		})
	}
}
