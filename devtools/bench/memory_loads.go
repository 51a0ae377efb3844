package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// load is what some clients do until ctx ends, or they are done.
type load struct {
	name string
	run  func(ctx context.Context, f *flood)
}

const (
	historyLoad = "20 callers, 95,000 rows of history"
	mixedLoad   = "All of these at once"
)

func (l load) needsHistory() bool { return l.name == historyLoad || l.name == mixedLoad }

func aliases(n int, field string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, " a%d: %s", i, field)
	}
	return text.String()
}

func page(queue string, size int, fields string) string {
	return fmt.Sprintf(`{ queue(broker: "bench", name: %q) { messages(pageSize: %d) { nodes { %s } } } }`, queue, size, fields)
}

// withVariable returns the body of a request that has one variable, v, given as JSON.
func withVariable(document, value string) []byte {
	return fmt.Appendf(nil, `{"query": %q, "variables": {"v": %s}}`, document, value)
}

func plain(document string) []byte { return withVariable(document, "null") }

func (b *memoryBench) loads() []load {
	const viewer = "{ viewer { subject } }"
	objects := func(n int) string { return "[" + strings.Repeat(`{"a":1},`, n) + "1]" }
	history := func(ctx context.Context, f *flood) {
		document := fmt.Sprintf(`{ queueHistory(filter: {names: "team*"}, from: 0, to: %d) { %s } }`, b.historyUntil.UnixMilli(), statsFields)
		repeating(20, plain(document))(ctx, f)
	}
	introspection := "{" + aliases(20, "__schema { types { description fields { name description args { name description } type { name ofType { name } } } } }") + "}"
	unread := plain(page("large", 5, aliases(2, "body { text }")))
	publish := withVariable(`mutation($v: String) { messagePublish(input: {broker: "bench", address: "published", text: $v}) { error { code message } } }`,
		`"`+strings.Repeat("x", 10<<20)+`"`)

	floods := []load{
		{"5 callers, 100 aliases of six 5 MB bodies", repeating(5, plain(page("large", 6, aliases(100, "body { text }"))))},
		{"5 callers, an unused variable of 16 MB", repeating(5, withVariable(viewer, objects(2_000_000)))},
		{"20 callers, a variable of 98,000 values", repeating(20, withVariable(viewer, objects(49_000)))},
		{historyLoad, history},
		{"20 callers, 100 aliases of a history of 5,000 queues", repeating(20, plain("{"+aliases(100, `queueHistory(filter: {minDepth: 1000000}, from: 0) { depth }`)+"}"))},
		{"5 unread answers of 50 MB", notReading(5, unread, "application/json")},
		{"The same as event streams", notReading(5, unread, "text/event-stream")},
		{"The same on WebSockets", onSockets(5, 1, func(int) []byte { return unread })},
		{"2,000 distinct subscriptions to 2,000 queues, unread", onSockets(10, 200, func(i int) []byte {
			return plain(fmt.Sprintf("subscription { a%d: queueDepths(first: 2000) { %s } }", i, statsFields))
		})},
		{"20 callers, 64 MiB fetched whole", repeating(20, plain(page("binary", 8, "body { base64 }")))},
		{"20 callers, a page of 1,000 with 30 properties each", repeating(20, plain(page("page", 1000, "origin { queue } properties { name value }")))},
		{"20 callers, a search of 64 MiB", repeating(20, plain(`{ queue(broker: "bench", name: "binary") { search(text: "absent") { scanned } } }`))},
		{"50 callers, 20 aliases of the schema", repeating(50, plain(introspection))},
		{"20 callers, 5,000 queues with 40 fields each", repeating(20, plain("{ queues(first: 5000) { nodes {"+aliases(20, "abilities { allowed }")+"} } }"))},
		{"20 callers, 90,000 nested objects", repeating(20, plain("{ queues(first: 300) { nodes { broker { addresses(first: 300) { name } } } } }"))},
		{"20 callers, 50,000 errors", repeating(20, plain("{ queues(first: 5000) { nodes {"+aliases(10, "messages(pageSize: 5000) { hasNextPage }")+"} } }"))},
	}
	all := load{mixedLoad, func(ctx context.Context, f *flood) {
		var running sync.WaitGroup
		for _, l := range floods {
			running.Go(func() { l.run(ctx, f) })
		}
		running.Wait()
	}}
	return slices.Concat([]load{
		{"One publish of 10 MiB", once(publish, `"error":null`, 1)},
		{"One fetch of 64 MiB", once(plain(page("binary", 8, "body { base64 complete }")), `"complete":true`, 8)},
	}, floods, []load{all})
}
