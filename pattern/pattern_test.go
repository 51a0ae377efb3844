package pattern_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"fletch/pattern"
)

// TestMain makes the properties repeatable. The command line can override both flags.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestWildcardsMatchRunsAndWholeWords(t *testing.T) {
	type names = []string
	for _, c := range []struct {
		text    string
		yes, no names
	}{
		{"orders", names{"orders"}, names{"Orders", "orders.eu", "order", ""}},
		{"", names{""}, names{"a"}},
		{"*", names{"", "a", "a.b/c"}, nil},
		{"orders.*", names{"orders.", "orders.eu", "orders.eu.dlq", "orders.a/b"}, names{"orders", "ordersX"}},
		{"*.dlq", names{".dlq", "a.b.dlq"}, names{"dlq", "a.dlq.b"}},
		{"a*a", names{"aa", "a.a"}, names{"a"}},
		{"*pay*", names{"pay", "eu.payments"}, names{"pa.y"}},
		{"orders.#", names{"orders", "orders.", "orders.eu.dlq"}, names{"ordersX", "ordersX.eu", "x.orders"}},
		{"#.dlq", names{"dlq", "a.dlq", "a.b.dlq"}, names{"adlq", "dlq.a"}},
		{"a.#.b", names{"a.b", "a.x.b", "a.x.y.b", "a..b"}, names{"ab", "a.xb", "ax.b"}},
		{"a.#.#.b", names{"a.b", "a.x.b"}, names{"a.xb"}},
		{"#.eu.#", names{"eu", "a.eu", "eu.a", "xeu.eux.eu.b"}, names{"xeu.eux"}},
		{"a*b.#", names{"ab", "abx.b", "ab.c"}, names{"abx"}},
		{"orders#", names{"orders#"}, names{"orders", "orders.eu"}},
		{"a.##", names{"a.##"}, names{"a", "a.b"}},
		{"#*", names{"#", "#1"}, names{"1"}},
		{`a?[b]\+`, names{`a?[b]\+`}, names{"axb+"}},
		{"заказы.*", names{"заказы.ес"}, names{"Заказы.ес"}},
	} {
		p := pattern.Compile(c.text)
		for _, name := range slices.Concat(c.yes, c.no) {
			if want := slices.Contains(c.yes, name); p.Match(name) != want {
				t.Errorf("%q matches %q: got %v", p, name, !want)
			}
		}
	}
}

func TestMatchesAllKnowsEverySpelling(t *testing.T) {
	for text, want := range map[string]bool{
		"*": true, "#": true, "**": true, "#.#": true, "*.#": true, "#.**.#": true,
		"": false, "*.*": false, "##": false, "*#": false, "#.": false, ".#": false, "*.#.*": false, "a*": false,
	} {
		if pattern.Compile(text).MatchesAll() != want {
			t.Errorf("%q: got %v", text, !want)
		}
	}
}

func TestOnlyAPatternWithoutWildcardsIsLiteral(t *testing.T) {
	for text, want := range map[string]bool{
		"orders.eu": true, "a#b": true, "": true, "*": false, "#": false, "a.#": false, "#.a": false, "a*": false,
	} {
		if name, ok := pattern.Compile(text).Literal(); ok != want || ok && name != text {
			t.Errorf("%q: got %q, %v", text, name, ok)
		}
	}
}

// reference tries each `#` word both as a star and left out.
func reference(words []string, name string) bool {
	if i := slices.Index(words, "#"); i >= 0 {
		return reference(slices.Concat(words[:i], []string{"*"}, words[i+1:]), name) ||
			reference(slices.Concat(words[:i], words[i+1:]), name)
	}
	glob := regexp.QuoteMeta(strings.Join(words, "."))
	return regexp.MustCompile("^" + strings.ReplaceAll(glob, `\*`, ".*") + "$").MatchString(name)
}

var (
	patternWords = rapid.SliceOfN(rapid.SampledFrom([]string{"#", "#", "*", "a", "b", "ab", "a*", "*b", "a*a", "a#", ""}), 1, 5)
	nameWords    = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "aa", "ba", "a#", ""}), 1, 5)
)

func TestMatchAgreesWithTheReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := patternWords.Draw(t, "pattern")
		p := pattern.Compile(strings.Join(words, "."))
		for range 5 {
			name := strings.Join(nameWords.Draw(t, "name"), ".")
			if want := reference(words, name); p.Match(name) != want {
				t.Fatalf("%q matches %q: got %v", p, name, !want)
			}
		}
		// Only a pattern that matches everything matches a letter that it lacks.
		if want := reference(words, "z"); p.MatchesAll() != want {
			t.Fatalf("%q matches all: got %v", p, !want)
		}
	})
}

func TestGlobsMatchTheSameNamesAndContainsIsNeverWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := pattern.Compile(strings.Join(patternWords.Draw(t, "pattern"), "."))
		other := pattern.Compile(strings.Join(patternWords.Draw(t, "other"), "."))
		for range 5 {
			name := strings.Join(nameWords.Draw(t, "name"), ".")
			byGlob := slices.ContainsFunc(p.Globs(), func(glob string) bool { return pattern.Compile(glob).Match(name) })
			if p.Globs() != nil && (byGlob != p.Match(name) || !p.Contains(p)) {
				t.Fatalf("%q and its globs %q differ on %q, or it does not contain itself", p, p.Globs(), name)
			}
			if p.Contains(other) && other.Match(name) && !p.Match(name) {
				t.Fatalf("%q is said to contain %q, but not %q", p, other, name)
			}
		}
	})
}

func TestManyWildcardsDoNotMakeMatchingExponential(t *testing.T) {
	name := strings.Repeat("a.", 5000)
	for _, wildcard := range []string{"*a", "#.a."} {
		if pattern.Compile(strings.Repeat(wildcard, 200) + "b.#").Match(name) {
			t.Errorf("%q matched", wildcard)
		}
	}
}

var shapes = []string{"*", "shop.orders.eu.dlq", "shop.*", "shop.#", "*.dlq", "#.eu.#", "shop.#.e*.dlq"}

func TestMatchDoesNotAllocate(t *testing.T) {
	for _, text := range shapes {
		p := pattern.Compile(text)
		if n := testing.AllocsPerRun(10, func() { p.Match("shop.orders.eu.dlq") }); n > 0 {
			t.Errorf("%q: %v allocations", text, n)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, text := range shapes {
		b.Run(text, func(b *testing.B) {
			p := pattern.Compile(text)
			for b.Loop() {
				p.Match("shop.orders.eu.dlq")
			}
		})
	}
}
