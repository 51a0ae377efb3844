package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience is how long a test waits for something that must happen.
const patience = 60 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holds waits for a condition, and reports whether it came.
func holds(condition func() bool) bool {
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !condition(); <-ticker.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if !holds(condition) {
		t.Fatalf("waited in vain until %s", what)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// value is a piece of a JSON answer.
type value struct {
	t   *testing.T
	raw any
}

func parse(t *testing.T, text []byte) value {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	v := value{t: t}
	if err := decoder.Decode(&v.raw); err != nil {
		t.Fatalf("%v in: %s", err, text)
	}
	return v
}

// at follows a path such as nodes.0.body. A * stands for every item of a list.
// The test fails if the path is not there.
func (v value) at(path string) value {
	v.t.Helper()
	if path == "" {
		return v
	}
	step, rest, _ := strings.Cut(path, ".")
	switch raw := v.raw.(type) {
	case map[string]any:
		if inner, ok := raw[step]; ok {
			return value{v.t, inner}.at(rest)
		}
	case []any:
		if step == "*" {
			each := []any{}
			for _, item := range v.items() {
				each = append(each, item.at(rest).raw)
			}
			return value{v.t, each}
		}
		if i, err := strconv.Atoi(step); err == nil && i < len(raw) {
			return value{v.t, raw[i]}.at(rest)
		}
	}
	v.t.Fatalf("there is no %s in %s", path, v)
	return v
}

func (v value) has(key string) bool {
	object, _ := v.raw.(map[string]any)
	return object[key] != nil
}

func (v value) items() []value {
	list, _ := v.raw.([]any)
	items := make([]value, len(list))
	for i := range list {
		items[i] = value{v.t, list[i]}
	}
	return items
}

// where returns the one item of a list whose field has this text.
func (v value) where(field, text string) value {
	v.t.Helper()
	found := slices.DeleteFunc(v.items(), func(item value) bool { return item.at(field).text() != text })
	if len(found) != 1 {
		v.t.Fatalf("%d items have the %s %s in %s", len(found), field, text, v)
	}
	return found[0]
}

func (v value) text() string { return fmt.Sprint(v.raw) }

func (v value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

func (v value) number() float64 {
	v.t.Helper()
	n, err := strconv.ParseFloat(v.text(), 64)
	check(v.t, err)
	return n
}

func (v value) time() time.Time {
	v.t.Helper()
	moment, err := time.Parse(time.RFC3339, v.text())
	check(v.t, err)
	return moment
}

func (v value) String() string { return asJSON(v.raw) }

func asJSON(of any) string {
	text, err := json.Marshal(of)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// is reports whether the value equals the JSON, in which each %s stands for an argument as JSON.
func (v value) is(format string, args ...any) bool {
	v.t.Helper()
	return v.String() == v.expected(format, args).String()
}

// want fails the test unless is holds.
func (v value) want(format string, args ...any) {
	v.t.Helper()
	if !v.is(format, args...) {
		v.t.Errorf("\n got %s\nwant %s", v, v.expected(format, args))
	}
}

func (v value) expected(format string, args []any) value {
	v.t.Helper()
	for _, arg := range args {
		format = strings.Replace(format, "%s", strings.ReplaceAll(asJSON(arg), "%", `\u0025`), 1)
	}
	return parse(v.t, []byte(format))
}

// wantNotice finds a notice by its code, and checks what its message mentions.
func (v value) wantNotice(code string, mentions ...string) value {
	v.t.Helper()
	notice := v.at("notices").where("code", code)
	wantContains(v.t, notice.at("message").text(), mentions...)
	return notice
}

func (v value) wantNoNotice(code string) {
	v.t.Helper()
	if slices.Contains(v.at("notices.*.code").texts(), code) {
		v.t.Errorf("there is a notice %s in %s", code, v)
	}
}

// wantOutcome checks a write's result.
func (v value) wantOutcome(outcome string) value {
	v.t.Helper()
	if v.at("outcome").text() != outcome {
		v.t.Fatalf("want %s, got %s", outcome, v)
	}
	return v
}

func (v value) succeeded() value {
	v.t.Helper()
	return v.wantOutcome("SUCCEEDED")
}

// refused checks that a write was refused with this code, and what its message mentions.
func (v value) refused(code string, mentions ...string) value {
	v.t.Helper()
	if v.wantOutcome("REFUSED").at("error.code").text() != code {
		v.t.Fatalf("want %s, got %s", code, v)
	}
	wantContains(v.t, v.at("error.message").text(), mentions...)
	return v
}

// wantError checks the first error of a whole response.
func (v value) wantError(code string, mentions ...string) value {
	v.t.Helper()
	if v.at("errors.0.extensions.code").text() != code {
		v.t.Fatalf("want the error %s, got %s", code, v)
	}
	wantContains(v.t, v.at("errors.0.message").text(), mentions...)
	return v
}
