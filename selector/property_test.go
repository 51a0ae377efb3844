package selector

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"fletch/report"
)

// TestMain fixes the seed, so that every run checks the same cases. Pass
// -rapid.seed and -rapid.checks to explore others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var roomy = Limits{Bytes: 1 << 20, Depth: 64}

func sameTree(a, b *node) bool {
	return a.kind == b.kind && a.text == b.text && slices.EqualFunc(a.operands, b.operands, sameTree)
}

func wantReadsBack(t rapid.TB, s Selector) {
	t.Helper()
	again, err := Parse(s.Filter(), roomy)
	if err != nil {
		t.Fatalf("Parse(%q): %v", s.Filter(), err)
	}
	if !sameTree(s.root, again.root) || s.convert != again.convert {
		t.Fatalf("%q reads back as another tree: %q", s.Filter(), again.Filter())
	}
}

// wantSound holds what is true of any text at all.
func wantSound(t rapid.TB, text string) {
	t.Helper()
	s, err := Parse(text, roomy)
	switch {
	case err != nil:
		if !report.Is(err, report.InvalidSelector) && !report.Is(err, report.LimitExceeded) {
			t.Fatalf("Parse(%q) gave an error without its code: %v", text, err)
		}
	case s.IsEmpty():
		if strings.TrimFunc(text, isTrimmed) != "" {
			t.Fatalf("%q is not blank, yet matches everything", text)
		}
	case s.Filter() == `""` || s.Filter() == "[null]":
		t.Fatalf("%q renders as %s, which Jolokia drops", text, s.Filter())
	default:
		wantReadsBack(t, s)
	}
}

var awkwardText = rapid.OneOf(
	rapid.String(),
	rapid.StringOf(rapid.RuneFrom([]rune("'\"\\-/*\n %a1"))),
	rapid.SampledFrom([]string{"", "not", "NULL", "JMSPriority", "JMSDeliveryMode", "PERSISTENT", convertPrefix, "[null]"}),
)

// expression draws text that follows the grammar, though not always its rules on operands.
func expression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"a", "b", `"c d"`, `""`, "JMSPriority", "'x'", "1", "2.", "TRUE"}).Draw(t, "leaf")
	}
	form := rapid.SampledFrom([]string{
		"# OR #", "# AND #", "NOT #", "# = #", "# <> #", "# IS NULL", "# < #", "# LIKE '%%x'", "# NOT BETWEEN # AND #",
		"# IN ('x', 'y')", "# + #", "# - #", "# * #", "# / #", "-#", "+#", "XPATH '/a'",
	}).Draw(t, "form")
	for range strings.Count(form, "#") {
		wrapping := rapid.SampledFrom([]string{"(%s)", "%s", "/**/%s\n"}).Draw(t, "wrapping")
		operand := expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
		form = strings.Replace(form, "#", fmt.Sprintf(wrapping, operand), 1)
	}
	return form
}

func TestFilterReadsBackAsTheSameTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.SampledFrom([]string{"", convertPrefix, hyphenatedPrefix}).Draw(t, "prefix")
		wantSound(t, prefix+"("+expression(t, 4)+") IS NULL")
	})
}

func TestAnyNameAndValueStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, value := awkwardText.Draw(t, "name"), awkwardText.Draw(t, "value")
		wantReadsBack(t, Equals(name, value))
		wantReadsBack(t, And(HasText(name, value), Or(IsNull(name), Equals(value, name))))
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", `""`, "[null]", "a = 1 --b", "a -- c\n= 'it''s' /* d */", `NOT ("q""x" <> -0x1F) OR b IS NOT NULL`,
		"hyphenated_props:convert_string_expressions:a-b * 1.5e3 % 017 >= +2L",
		`a NOT LIKE '%\%_%' ESCAPE '\' AND b NOT IN ('x', 'y') AND c BETWEEN 1 AND 2`,
		"JMSDeliveryMode = 'PERSISTENT' AND XPATH '/a' OR XQUERY 'b'", "заказы == ‘x’",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { wantSound(t, text) })
}
