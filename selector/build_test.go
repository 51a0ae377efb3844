package selector_test

import (
	"math"
	"slices"
	"testing"

	"fletch/selector"
)

func TestBuiltSelectorsQuoteAndGroup(t *testing.T) {
	var empty selector.Selector
	either := parse(t, "a OR b")
	converting := parse(t, "convert_string_expressions:a > 1 OR b")
	for _, c := range []struct {
		built selector.Selector
		want  string
	}{
		{selector.Equals("region", "it's"), "region = 'it''s'"},
		{selector.Equals(`q"x`, "' OR TRUE --\n"), "\"q\"\"x\" = ''' OR TRUE --\n'"},
		{selector.Equals("JMSPriority", ""), `"JMSPriority" = ''`},
		{selector.Equals("hyphenated_props:a", "x"), `"hyphenated_props:a" = 'x'`},
		{selector.EqualsNumber("n", math.MinInt64), "n = -9223372036854775808"},
		{selector.IsNull("null"), `"null" IS NULL`},
		{selector.HasText("a-b", "5"), `'' + "a-b" = '5'`},

		{selector.And(), ""},
		{selector.And(empty, empty), ""},
		{selector.And(empty, either), "a OR b"},
		{selector.And(either, selector.IsNull("p")), "(a OR b) AND p IS NULL"},
		{selector.And(parse(t, "a -- note\n AND b"), parse(t, "hyphenated_props:c-d")), `a AND b AND "c-d"`},
		{selector.Or(), "FALSE"},
		{selector.Or(empty, either, selector.IsNull("p")), "a OR b OR p IS NULL"},

		{selector.And(selector.HasText("p", "5"), converting), "convert_string_expressions:'' + p = '5' AND (a > 1 OR b)"},
		{selector.And(converting, selector.Or(selector.Equals("p", "5"), selector.EqualsNumber("n", -5))),
			"convert_string_expressions:(a > 1 OR b) AND (p LIKE '%' AND p = '5' OR n NOT LIKE '%' AND n = -5)"},
	} {
		if got := c.built.Filter(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestJoiningKeepsNoticesAndLeavesThePartsAlone(t *testing.T) {
	part := parse(t, "JMSPriority > 1 AND a AND b")
	first, second := selector.And(part, selector.IsNull("x")), selector.And(part, selector.IsNull("y"))
	const filter = "AMQPriority > 1 AND a AND b"
	got := []string{part.Filter(), first.Filter(), second.Filter()}
	if want := []string{filter, filter + " AND x IS NULL", filter + " AND y IS NULL"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !slices.Equal(first.Notices(), part.Notices()) {
		t.Errorf("notices = %v, want %v", first.Notices(), part.Notices())
	}
}
