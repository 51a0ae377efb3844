package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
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

func TestWhatASmallBodyGrowsToIsCountedAgainstTheServersMemory(t *testing.T) {
	anyVersion(t)
	const values = 150_000
	numbers, lists, maps := newQueue(t, texts("["+strings.Repeat("1,", values)+"1]")...), newQueue(t), newQueue(t)
	check(t, artemis.SendAMQP(t.Context(), lists, &amqp.Message{Value: slices.Repeat([]any{[]any{true}}, values/3)}))
	for i := range 4 { // enough to be fetched one by one
		check(t, artemis.SendAMQP(t.Context(), maps, &amqp.Message{Value: map[string]any{"n": i, "text": strings.Repeat("x", 90_000)}}))
	}
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, "amqp: "+artemis.AMQPURL))+"limits: {memoryBytes: 5MiB}").admin(t)
	c.awaitState("ACTIVE")
	c.rule("all", numbers, inBody("$[*]", "HASH"))

	const complete = "messages { nodes { body { complete } } }"
	c.seeing(numbers).queue(numbers, complete).at("messages.nodes.*.body.complete").want(`[true]`)
	c.queue(maps, complete).at("messages.nodes.*.body.complete").want(`[true, true, true, true]`)
	for _, queue := range []string{numbers, lists} {
		for _, fields := range []string{complete, `search(text: "absent") { scanned }`} {
			c.reader().sendQueue(queue, fields).wantError("LIMIT_EXCEEDED", "limits.memoryBytes")
		}
	}
	c.awaitMetric(memoryHeld, 0)
}
