package e2e

import (
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
	"fletch/graph"
)

// Long lists are written by hand, unless a selected field leaves them to the generated code.

func TestAListOfQueuesIsTheSameWithAndWithoutFieldsBeyondItsStats(t *testing.T) {
	anyVersion(t)
	queue := createQueue(t, localbroker.Queue{Name: unique(`a"b/c`)})
	admin(t).awaitListed(map[string]int{queue: 0})
	const fields = "__typename id called: name stats { depth } stats { queue } more: stats { consumers }"
	lists := admin(t).query(`query($f: QueueFilter) { plain: queues(filter: $f) { nodes { `+fields+` } } wider: queues(filter: $f) { nodes { `+fields+` durable } } }`,
		vars{"f": vars{"names": queue, "brokers": open}})
	lists.at("wider.nodes").want("[%s]", merged(lists.at("plain.nodes.0").raw.(vars), vars{"durable": true}))
}

func TestAPageOfMessagesIsTheSameWithAndWithoutTheirOrigins(t *testing.T) {
	anyVersion(t)
	awkward := message{Text: "\"a\\b\"\n\x01 <заказы>", Properties: vars{"s": "x\ty", "n": int64(1) << 60, "b": true, "long": strings.Repeat("x", 1000)}}
	queue := newQueue(t, awkward, message{Bytes: []byte{0xff, 0}, NonDurable: true, ExpiresAt: time.Now().Add(time.Hour)}, message{}, scheduled(awkward))
	sendMany(t, queue, 150)
	leaves := func(typeName string) (names string) {
		for _, field := range graph.Schema().Types[typeName].Fields {
			if graph.Schema().Types[field.Type.Name()].IsLeafType() {
				names += " " + field.Name
			}
		}
		return "__typename" + names
	}
	fields := leaves("Message") + " body { " + leaves("Body") + " } properties { " + leaves("Property") + " }"

	for list, n := range map[string]int{"messages": 153, "scheduled": 1} {
		page := admin(t).queue(queue, list+"(pageSize: 200) { plain: nodes { "+fields+" } wider: nodes { "+fields+" origin { address } } }").at(list)
		if got := len(page.at("plain").items()); got != n {
			t.Fatalf("%s has %d messages, want %d", list, got, n)
		}
		for i, wider := range page.at("wider").items() {
			wider.want("%s", merged(page.at("plain").items()[i].raw.(vars), vars{"origin": nil}))
		}
	}
}
