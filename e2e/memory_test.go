package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const memoryHeld = "fletch_memory_held_bytes"

func TestWhatTheBrokerSendsIsCountedAgainstTheServersMemory(t *testing.T) {
	anyVersion(t)
	body := strings.Repeat("x", 500_000)
	large, long := newQueue(t, texts(body, body, body, body)...), newQueue(t)
	sendMany(t, long, 1000, message{Text: body[:250], Properties: vars{"a": body[:250], "b": body[:250], "c": body[:250], "d": body[:250], "e": body[:250]}})
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, "amqp: "+artemis.AMQPURL))+"limits: {memoryBytes: 5MiB, answerBytes: 1MB}").admin(t)
	c.awaitState("ACTIVE")

	c.queue(large, "messages(pageSize: 1) { nodes { body { text } } }").at("messages.nodes.0.body.text").want("%s", body)
	c.sendQueue(large, "messages { nodes { body { complete } } }").wantError("LIMIT_EXCEEDED", "limits.memoryBytes")
	c.sendQueue(long, "messages(pageSize: 1000) { nodes { messageId } }").wantError("LIMIT_EXCEEDED", "limits.memoryBytes")
	for _, more := range []string{"", "origin { queue }"} { // written directly, and by the generated code
		var aliases string
		for i := range 100 {
			aliases += fmt.Sprintf(" a%d: body { text }", i)
		}
		c.sendQueue(large, "messages(pageSize: 1) { nodes { "+more+aliases+" } }").wantError("LIMIT_EXCEEDED", "limits.answerBytes")
	}
	c.awaitState("ACTIVE")
	c.awaitMetric(memoryHeld, 0)
}
