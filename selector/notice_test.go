package selector_test

import (
	"slices"
	"strings"
	"testing"

	"fletch/report"
	"fletch/selector"
)

func TestNoticesAreGivenOnlyWhereTheyApply(t *testing.T) {
	for text, want := range map[string]string{
		"region = 'eu' AND urgent AND NOT (a LIKE 'x%')": "",
		"JMSPriority > 5 AND amount > 5":                 "SELECTOR_TRANSLATED NUMERIC_COMPARISON",
		"AMQTimestamp BETWEEN 1 AND AMQExpiration - 5":   "",
		"a = 'JMSPriority' OR JMSType = 'x'":             "",

		"5 <> a":                           "NUMERIC_COMPARISON",
		"due < AMQTimestamp":               "NUMERIC_COMPARISON",
		"convert_string_expressions:a > 5": "",
		"'' + a = '5'":                     "",

		"AMQPriority = '5'":                            "HEADER_MISMATCH",
		"convert_string_expressions:AMQPriority = '5'": "",
		"AMQPriority IN ('5')":                         "HEADER_MISMATCH",
		"AMQDurable = TRUE":                            "HEADER_MISMATCH",
		"AMQDurable = 'PERSISTENT'":                    "HEADER_MISMATCH",
		"JMSDeliveryMode LIKE 'PERS%'":                 "SELECTOR_TRANSLATED HEADER_MISMATCH",
		"AMQDurable LIKE 'NON%'":                       "",

		`type = "order"`:       "PROPERTY_COMPARISON",
		"type <> order":        "PROPERTY_COMPARISON",
		`"a b" = 'order'`:      "",
		"JMSRedelivered":       "NOT_A_HEADER",
		"NOT a IS NULL":        "NOT_PRECEDENCE",
		"NOT a LIKE 'x'":       "NOT_PRECEDENCE",
		"content-type IS NULL": "HYPHEN_SUBTRACTS",
		"a - b IS NULL":        "",
		"AMQSize = 1 --2\n":    "DASHES_NOT_COMMENT",
		"AMQSize = 1 - -2":     "",
		"-- note\na":           "",
		"XQUERY 'x'":           "XQUERY_NEVER_MATCHES",
		"XPATH '/x'":           "",
	} {
		var codes []string
		for _, notice := range parse(t, text).Notices() {
			codes = append(codes, notice.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("notices of %q = %q, want %q", text, got, want)
		}
	}
}

func TestNoticeNamesItsCause(t *testing.T) {
	for text, want := range map[string]report.Notice{
		"JMSDeliveryMode = 'PERSISTENT' AND JMSPriority > 1 AND JMSPriority < 9": report.Infof("SELECTOR_TRANSLATED",
			"The broker has its own names for JMS headers, so 'PERSISTENT' became 'DURABLE', JMSDeliveryMode became AMQDurable and JMSPriority became AMQPriority."),
		`a > 1 OR "b c" * 2 = a + 1 OR d = 'x'`: report.Infof("NUMERIC_COMPARISON",
			`The selector compares a and "b c" with a number. A String property is never equal to, less than or greater than a number, even if it holds digits. `+
				"For String properties, put single quotes around the value, or start the selector with convert_string_expressions: to compare them as numbers."),
		"AMQSize = 'big' OR AMQUserID = 7": report.Warnf("HEADER_MISMATCH",
			"The selector compares a header with a value that it never has: AMQSize is a number and AMQUserID is a string."),
		`JMSDestination = 'q' OR JMSCorrelationId = 'x' OR "JMSPriority" IS NULL`: report.Warnf("NOT_A_HEADER",
			"The broker takes an unknown header for a property that messages lack. A selector cannot see JMSDestination. Use AMQAddress. "+
				"Case matters, so JMSCorrelationId is not JMSCorrelationID. In double quotes, JMSPriority is a property. Remove them to test the header."),
		"b AND NOT a = 'x'": report.Warnf("NOT_PRECEDENCE",
			"The NOT at character 7 applies only to what directly follows it: the broker reads NOT a = 1 as (NOT a) = 1. To negate the whole test, write NOT (a = 1)."),
	} {
		if got := parse(t, text).Notices(); !slices.Equal(got, []report.Notice{want}) {
			t.Errorf("notices of %q:\n got %v\nwant %v", text, got, want)
		}
	}
}

func TestHeaderKnowsBothSpellings(t *testing.T) {
	for name, want := range map[string]string{
		"JMSPriority": "AMQPriority", "AMQPriority": "AMQPriority", "JMSXGroupID": "AMQGroupID", "AMQSize": "AMQSize",
		"JMSType": "", "JMSCorrelationID": "", "_AMQ_GROUP_ID": "", "amqpriority": "",
	} {
		if core, ok := selector.Header(name); core != want || ok != (want != "") {
			t.Errorf("Header(%q) = %q, %t, want %q", name, core, ok, want)
		}
	}
}
