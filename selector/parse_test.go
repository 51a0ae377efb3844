package selector_test

import (
	"strings"
	"testing"

	"fletch/report"
	"fletch/selector"
)

var limits = selector.Limits{Bytes: 16 << 10, Depth: 64}

func parse(t *testing.T, text string) selector.Selector {
	t.Helper()
	s, err := selector.Parse(text, limits)
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return s
}

func TestBlankTextMatchesEverything(t *testing.T) {
	for _, text := range []string{"", " ", "\t\r\n\x00"} {
		if s := parse(t, text); !s.IsEmpty() || s.Filter() != "" || s.ReadsBody() || s.Notices() != nil {
			t.Errorf("Parse(%q) = %+v, want the zero Selector", text, s)
		}
	}
}

func TestFilterIsRenderedFromTheTree(t *testing.T) {
	for text, want := range map[string]string{
		// Spacing, keywords and comments.
		"\x01 a=1and\fb is not null\n": "a = 1 AND b IS NOT NULL",
		"a=1OR b=true":                 "a = 1 OR b = TRUE",
		"a /* x */ = /***/ 1":          "a = 1",
		"a = 1 -- it's\r\nOR b":        "a = 1 OR b",
		"a = 1 --b\n":                  "a = 1 - -b",
		"a = --1":                      "a = - -1",
		"a = '--x\n/* y */'":           "a = '--x\n/* y */'",

		// Values and names.
		`a = 'it''s\'`:                        `a = 'it''s\'`,
		"a = 0x1F + 017 + 5L + .5 + 5. + 1e3": "a = 0x1F + 017 + 5L + .5 + 5. + 1e3",
		"a = 09.5 OR a = 9223372036854775808": "a = 09.5 OR a = 9223372036854775808",
		`"a" AND "a-b" AND "q""x" AND "in"`:   `a AND "a-b" AND "q""x" AND "in"`,
		`"1" OR "заказы" OR $_9`:              `"1" OR "заказы" OR $_9`,
		`""`:                                  `("")`,
		`"" = ''`:                             `"" = ''`,
		"null":                                "NULL",

		// Parentheses.
		"((a = 1))":                         "a = 1",
		"(a OR b) AND (c AND d)":            "(a OR b) AND c AND d",
		"a OR (b AND c) OR (d OR e)":        "a OR b AND c OR d OR e",
		"(a - b) - (c - d) > (e * f) + (g)": "a - b - (c - d) > e * f + g",
		"(a + b) * -(c % d) / (e / f) = +1": "(a + b) * -(c % d) / (e / f) = 1",
		"(a = b) = (c = d)":                 "a = b = (c = d)",
		"(a > 1) = (b LIKE 'x')":            "a > 1 = b LIKE 'x'",
		"(a IS NULL) LIKE 'x'":              "(a IS NULL) LIKE 'x'",
		"not (a = 1) and not (not (b))":     "NOT (a = 1) AND NOT NOT b",
		"(+a) not in ('x','y')":             "a NOT IN ('x', 'y')",
		"a not between (1+1) and (3) and b": "a NOT BETWEEN 1 + 1 AND 3 AND b",
		"not (xpath '/a')":                  "NOT XPATH '/a'",
		"1 = TRUE":                          "1 = TRUE",

		// Patterns.
		"a LIKE '%%a%_%_b%%'":            "a LIKE '%a%__b%'",
		`a not like '%\%%\\%' escape'\'`: `a NOT LIKE '%\%%\\%' ESCAPE '\'`,
		"a LIKE '%%%%%' ESCAPE '%'":      "a LIKE '%%%%%' ESCAPE '%'",
		"a LIKE '%a%b%c%d%%'":            "a LIKE '%a%b%c%d%'",
		"''+a LIKE '%5%'":                "'' + a LIKE '%5%'",

		// Prefixes.
		"hyphenated_props:a-b = c - d-":                               `"a-b" = c - "d-"`,
		"hyphenated_props:no_hyphenated_props:a-b = 1":                "a - b = 1",
		" hyphenated_props:convert_string_expressions: a-b > 1":       `convert_string_expressions:"a-b" > 1`,
		"convert_string_expressions:no_convert_string_expressions: a": "a",

		// JMS names.
		"JMSPriority > 5 AND JMSTimestamp < JMSExpiration":          "AMQPriority > 5 AND AMQTimestamp < AMQExpiration",
		"JMSXGroupID = 'JMSXGroupID' OR JMSXGroupID = JMSType":      "AMQGroupID = 'JMSXGroupID' OR AMQGroupID = JMSType",
		"'PERSISTENT' = JMSDeliveryMode AND mode = 'PERSISTENT'":    "'DURABLE' = AMQDurable AND mode = 'PERSISTENT'",
		"JMSDeliveryMode IN ('NON_PERSISTENT', 'PERSISTENT')":       "AMQDurable IN ('NON_DURABLE', 'DURABLE')",
		"JMSDeliveryMode LIKE 'PERSISTENT'":                         "AMQDurable LIKE 'DURABLE'",
		`"JMSDeliveryMode" = 'PERSISTENT' OR myJMSPriority IS NULL`: `"JMSDeliveryMode" = 'PERSISTENT' OR myJMSPriority IS NULL`,
	} {
		if got := parse(t, text).Filter(); got != want {
			t.Errorf("Parse(%q).Filter() = %q, want %q", text, got, want)
		}
	}
}

func TestErrorGivesPositionCauseAndRemedy(t *testing.T) {
	const (
		list    = " Write a list as IN ('a', 'b'). It holds only strings, so compare numbers with = and OR."
		example = " Write a condition such as region = 'eu'."
		join    = " Join conditions with AND or OR, and put single quotes around text."
		quotes  = " can only be used inside quotes. Put double quotes around a name that has it, and single quotes around text."
		value   = "this is a value, but a condition is needed. Compare it with something, as in region = 'eu'."
	)
	for text, want := range map[string]string{
		"a == 1":                 "character 3: == is not an operator. Write = instead.",
		"  a != 1":               "character 5: != is not an operator. Write <> instead.",
		"!a":                     "character 1: ! is not an operator. Write NOT (...) instead.",
		"a = 'я😀' && b":          "character 10: & and && are not operators. Write AND instead.",
		"a\r\nOR\rb\n  || c":     "line 4, column 3: | and || are not operators. Write OR instead.",
		"[null]":                 "character 1: square brackets have no meaning. Write a list as IN ('a', 'b').",
		"a = ‘x’":                `character 5: ‘ is not a straight quote. Put ' around text, and " around a name.`,
		"größe = 1":              "character 3: 'ö'" + quotes,
		"a.b = 1":                "character 2: '.'" + quotes,
		"a\u00a0= 1":             `character 2: the invisible character '\u00a0' is not white space to the broker. Remove it, or type a space.`,
		"a = '\xff'":             "character 6: this byte is not UTF-8. Send the selector in that encoding.",
		"a = 'it''s":             "character 5: this string is never closed. End it with ', and write '' for a quote inside it.",
		`"a = 1`:                 `character 1: this quoted name is never closed. End it with ", and write "" for a quote inside it.`,
		"a /*/":                  "character 3: this comment is never closed. End it with */.",
		`hyphenated_props:"a"`:   "character 18: double quotes cannot be used after hyphenated_props:. Remove that prefix, and quote the names that have hyphens.",
		"HYPHENATED_PROPS:a":     "character 17: a colon only ends a prefix such as convert_string_expressions:, which comes first and in lower case. Put double quotes around a name that has one, and single quotes around text.",
		"a = 0189":               "character 5: a number that starts with 0 is octal, and has no 8 or 9. Remove the zero, or put single quotes around text.",
		"a = 0x8000000000000000": "character 5: this number is too large for a long. If it is text, put single quotes around it.",

		"a =":               "character 4: expected a name or a value, but found the end." + example,
		"/* only */":        "character 11: expected a name or a value, but found the end." + example,
		"hyphenated_props:": "character 18: expected a name or a value, but found the end." + example,
		"escape = 1":        "character 1: expected a name or a value, but found ESCAPE. Add one, or put double quotes around a name that is also a keyword.",
		"a = 1 b = 2":       "character 7: expected an operator, but found a name." + join,
		"a = 1LIKE 'x'":     "character 7: expected an operator, but found a name." + join,
		"a OR (b AND c":     "character 14: expected an operator or ), but found the end. Close the parenthesis that opens at character 6.",
		"a)":                "character 2: this parenthesis closes nothing. Remove it, or add the one that opens.",
		"a IS TRUE":         "character 6: expected NULL, but found TRUE. Write IS NULL or IS NOT NULL, or compare values with = or <>.",
		"a NOT NULL":        "character 7: expected LIKE, BETWEEN or IN, but found NULL. To negate anything else, write <>, IS NOT NULL or AND NOT (...).",
		`a LIKE "x%"`:       "character 8: expected a string, but found a name in double quotes. Put single quotes around text.",
		"a BETWEEN 1, 2":    "character 12: expected AND, but found ,. Write a range as BETWEEN 1 AND 9.",
		"a IN 'x'":          "character 6: expected (, but found a string." + list,
		"a IN (1, 2)":       "character 7: expected a string in single quotes, but found a number." + list,
		"a IN ('x' 'y')":    "character 11: expected a comma or ), but found a string." + list,

		"'x'":                   "character 1: " + value,
		"a AND -b":              "character 7: " + value,
		"NOT 1":                 "character 5: " + value,
		"a <> NULL":             "character 6: nothing can be compared with NULL. Write IS NULL or IS NOT NULL.",
		"TRUE = 1":              "character 1: TRUE cannot be compared with a string or a number. Put a name on one side.",
		"day > '2025-01-01'":    "character 7: a string has no order, so <, > and BETWEEN cannot take it. Write a number, with times in milliseconds since 1970, or use =, IN or LIKE.",
		"1 < a < 9":             "character 1: a condition, TRUE, FALSE or NULL has no order, so <, > and BETWEEN cannot take it. Compare numbers, and write a range as n BETWEEN 1 AND 9.",
		"b OR NOT a > 5":        "character 6: NOT applies only to what directly follows it, and not to the whole > test. Write NOT (...) around the test.",
		"a-b IN ('x')":          "character 1: IN tests only a name. Put one before it, in double quotes if it has a hyphen.",
		"a LIKE 'x' ESCAPE '😀'": `character 19: ESCAPE takes exactly one character. Write, for example, ESCAPE '\'.`,

		"a LIKE '\t\t' ESCAPE '\t'":                 `character 8: the broker cannot match this ESCAPE character itself. Choose a visible one, such as \.`,
		"a LIKE '%a%b%c%d%e%'":                      "character 8: this pattern has more than 5 % wildcards, which could keep the broker busy for hours. Use fewer, or join several LIKE tests with AND.",
		"'aaa' LIKE '%a%b'":                         "character 12: this pattern searches a calculated value more than once, which could keep the broker busy for hours. Put a name before LIKE, or use fewer % wildcards.",
		"a LIKE '" + strings.Repeat("_", 501) + "'": "character 8: this pattern has more than 500 _ wildcards, which could overflow the broker's stack. Use % for a long run.",
		"-(a BETWEEN 1 AND 2) BETWEEN 1 AND 2":      "character 1: BETWEEN tests the result of another BETWEEN, which could keep the broker busy for hours. Join the two with AND or OR.",
		"a=1" + strings.Repeat("+1", 501):           "character 1005: more than 500 operators build on one another, which could overflow the broker's stack. Shorten the expression.",
	} {
		_, err := selector.Parse(text, limits)
		if want = "The selector is not valid at " + want; !report.Is(err, report.InvalidSelector) || err.Error() != want {
			t.Errorf("Parse(%q):\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestLimitsAllowTheirValueAndNoMore(t *testing.T) {
	small := selector.Limits{Bytes: 20, Depth: 3}
	for text, want := range map[string]string{
		"a = '12345678901234'":  "",
		"a = '123456789012345'": "The selector is 21 bytes long, and limits.selectorBytes allows 20.",
		"(((a))) OR (((b)))":    "",
		"((((a))))":             "The selector is nested 4 deep at character 4, and limits.selectorDepth allows 3.",
		"NOT NOT NOT NOT a":     "The selector is nested 4 deep at character 13, and limits.selectorDepth allows 3.",
		"a = -+-+1":             "The selector is nested 4 deep at character 8, and limits.selectorDepth allows 3.",
	} {
		_, err := selector.Parse(text, small)
		if want == "" && err != nil || want != "" && (!report.Is(err, report.LimitExceeded) || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("Parse(%q): got %v, want %q", text, err, want)
		}
	}
}

// Without a bound of its own, the parser would recurse once for each piece.
func TestHugeInputIsSafeWhateverTheLimits(t *testing.T) {
	const n = 20_000
	huge := selector.Limits{Bytes: 1 << 30, Depth: 1 << 30}
	for piece, valid := range map[string]bool{
		"(": false, "NOT ": false, "--": false, "+": false, "a=": false, "a*": false,
		"a>b OR ": true, "/**/": true, "--\n": true, "hyphenated_props:": true,
	} {
		s, err := selector.Parse(strings.Repeat(piece, n)+"a", huge)
		if (err == nil) != valid || valid && s.Filter() == "" {
			t.Errorf("%q repeated: got error %v, want valid to be %t", piece, err, valid)
		}
	}
}

func TestReadsBodyFindsXPathAndXQuery(t *testing.T) {
	for text, want := range map[string]bool{
		"xpath '/a'":                   true,
		"a OR NOT (b = XQuery 'x')":    true,
		`"XPATH" = 'XPATH' /*XPATH*/ `: false,
	} {
		if got := selector.And(selector.IsNull("p"), parse(t, text)).ReadsBody(); got != want {
			t.Errorf("ReadsBody of %q = %t, want %t", text, got, want)
		}
	}
}
