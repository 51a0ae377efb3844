package selector_test

import (
	"testing"

	"fletch/selector"
)

func TestAMessageThatIsNotStoredMatchesOrTheAnswerIsUncertain(t *testing.T) {
	values := map[string]any{
		"s": "a_b.c", "n": int64(5), "big": int64(1<<53 + 1), "f": 2.5, "yes": true, "size": selector.Undecided{},
	}
	for _, c := range []struct {
		matches, certain bool
		selectors        []string
	}{
		{true, true, []string{
			"", "s = 'a_b.c'", "s <> 'a'", "n = 5.0", "n >= 5", "f < n", "-n < 0", "n BETWEEN 5 AND 6", "n NOT BETWEEN 6 AND 7",
			"big > 9007199254740992", "s IN ('x', 'a_b.c')", "s NOT IN ('x')", "s LIKE 'a%'", "s LIKE '_!_b.c' ESCAPE '!'",
			"none IS NULL", "s IS NOT NULL", "yes", "none = 1 OR yes", "NOT (none = 1 AND n = 6)", "yes OR size > 1",
		}},
		{false, true, []string{
			"s = 'A_B.C'", "n = '5'", "n > 5", "s LIKE 'a.%'", "s LIKE 'b'", "n LIKE '5'", "NOT yes", "n = 6 AND size > 1",
			// A comparison with no value is unknown, and so is its negation.
			"none = 1", "none <> 1", "NOT (none > 1)", "none NOT IN ('x')", "none NOT LIKE 'x'",
		}},
		{false, false, []string{
			"size > 1", "NOT (size > 1)", "size > 1 OR yes", "n * 2 = 10", "s > 1", "XPATH '/a'", "convert_string_expressions:n = '5'",
		}},
	} {
		for _, text := range c.selectors {
			s, err := selector.ParseStored(text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			if matches, certain := s.Matches(func(name string) any { return values[name] }); matches != c.matches || certain != c.certain {
				t.Errorf("%s: it matches is %v, and certain %v", text, matches, certain)
			}
		}
	}
}
