package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnOpenWireSendersHeadersAreFoundBySelectorAndMasked(t *testing.T) {
	if !hasConsole() || !artemis.AtLeast("2.40.0") {
		t.Skip("only a distribution speaks OpenWire, and that of 2.31.2 lacks a jar of the client")
	}
	t.Parallel()
	queue, c := newQueue(t), ownServer(t)
	ids, err := artemis.SendOpenWire(t.Context(), queue, 3)
	check(t, err)
	send(t, queue, message{Text: "core"})
	userIDs := c.messages(queue, "userId").at("*.userId").texts()
	producer := ids[0][:strings.LastIndex(ids[0], ":")]
	names := strings.NewReplacer("$0", ids[0], "$1", ids[1], "$producer", producer, "$shown", userIDs[2], "$core", userIDs[3])
	selected := func(selector, fields string) string {
		return fmt.Sprintf("messages(selector: %s) { %s }", asJSON(names.Replace(selector)), fields)
	}

	for selector, want := range map[string]string{
		"JMSMessageID = '$1'":                                "1",
		"JMSMessageID = '$shown'":                            "2",
		"JMSMessageID IN ('$0', '$core')":                    "0 core",
		"JMSMessageID LIKE '$producer:%'":                    "0 1 2",
		"JMSMessageID <> '$1'":                               "0 2 core",
		"JMSMessageID <> '$core'":                            "0 1 2",
		"NOT (JMSMessageID = '$1')":                          "0 2 core",
		"NOT (JMSMessageID <> '$1')":                         "1",
		"JMSMessageID NOT IN ('$0', '$shown')":               "1 core",
		"JMSMessageID NOT LIKE '$producer:%'":                "core",
		"JMSMessageID IS NULL":                               "",
		"JMSMessageID IS NOT NULL":                           "0 1 2 core",
		"AMQUserID = '$1'":                                   "",
		"JMSCorrelationID = 'correlation-1'":                 "1",
		"JMSType = 'type-2' OR JMSXGroupID = 'group-0'":      "0 2",
		"JMSPriority = 7 AND JMSDeliveryMode = 'PERSISTENT'": "0 1 2",
	} {
		bodies := c.queue(queue, selected(selector, "nodes { body { text } }")).at("messages.nodes.*.body.text").texts()
		if got := strings.ReplaceAll(strings.Join(bodies, " "), "openwire ", ""); got != want {
			t.Errorf("%s selects %q, want %q", selector, got, want)
		}
	}
	c.finish("bulkDelete", c.where(queue, names.Replace("JMSMessageID = '$1'")), because).wantCounts(1, 0)
	c.bodies(queue).want(`["openwire 0", "openwire 2", "core"]`)

	for _, property := range []string{"JMSMessageID", "__HDR_MESSAGE_ID"} {
		c.rule("ids", queue, inProperty(property))
		for _, name := range []string{"JMSMessageID", "__HDR_MESSAGE_ID", "__HDR_PRODUCER_ID"} {
			c.sendQueue(queue, selected(name+" LIKE 'ID:%'", "hasNextPage")).wantError("MASKED")
		}
		if shown := c.messages(queue, "userId properties { value }").String(); strings.Contains(shown, producer) || strings.Contains(shown, userIDs[2]) {
			t.Errorf("a rule on %s leaves %s", property, shown)
		}
	}
}
