package selector_test

import (
	"strings"
	"testing"

	"fletch/selector"
)

func filterOf(t *testing.T, text string) string {
	t.Helper()
	s, err := selector.Parse(text, selector.Limits{Bytes: 1 << 14, Depth: 64})
	if err != nil {
		t.Fatal(err)
	}
	return s.Filter()
}

func TestJMSMessageIDTestsAnOpenWireSendersIDToo(t *testing.T) {
	for text, want := range map[string]string{
		"JMSMessageID = 'a'":             "AMQUserID = 'a' OR W IS NOT NULL AND W = 'a'",
		"p AND 'a' = JMSMessageID":       "p AND ('a' = AMQUserID OR W IS NOT NULL AND 'a' = W)",
		"JMSMessageID <> 'a' AND p":      "AMQUserID <> 'a' AND (W IS NULL OR W <> 'a') AND p",
		"JMSMessageID NOT IN ('a', 'b')": "AMQUserID NOT IN ('a', 'b') AND (W IS NULL OR W NOT IN ('a', 'b'))",
		"NOT (JMSMessageID LIKE 'a%')":   "NOT (AMQUserID LIKE 'a%' OR W IS NOT NULL AND W LIKE 'a%')",
		"JMSMessageID + '!' = 'a!'":      "AMQUserID + '!' = 'a!' OR W IS NOT NULL AND W + '!' = 'a!'",
		"AMQUserID = 'a'":                "AMQUserID = 'a'",
		`"JMSMessageID" = 'a'`:           `"JMSMessageID" = 'a'`,
	} {
		got := filterOf(t, text)
		if want = strings.ReplaceAll(want, "W", "__HDR_MESSAGE_ID"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
		if again := filterOf(t, got); again != got {
			t.Errorf("%s is read back as %s", got, again)
		}
	}
}

func TestNestedTestsOfJMSMessageIDAreNotRepeated(t *testing.T) {
	text := "JMSMessageID" + strings.Repeat(" = JMSMessageID", 400)
	if got := filterOf(t, text); len(got) > 2*len(text) {
		t.Errorf("%d bytes became %d", len(text), len(got))
	}
}
