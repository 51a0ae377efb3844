package pattern_test

import (
	"strings"
	"testing"

	"fletch/pattern"
)

func TestCheckRefusesMisleadingPatternsWithTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"":             "write *",
		"  ":           "write *",
		" orders":      `write "orders"`,
		"orders\u00a0": `write "orders"`,
		"a\nb":         "U+000A; remove it",
		"\u200borders": "U+200B; remove it",
		"a\u00a0b":     "U+00A0",
		"a\u200db":     "U+200D",
		"a\xff":        "UTF-8",
	} {
		if err := pattern.Check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCheckAcceptsOddNames(t *testing.T) {
	for _, text := range []string{"*", "orders.#", "a b", "it's", "a:b,c=d", `q"x`, `a\b`, "a#b", "заказы", "👩\u200d💻"} {
		if err := pattern.Check(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
