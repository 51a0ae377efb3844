package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
)

func TestAnImportChecksAllLinesAndThenSendsThemInOrder(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	source := newQueue(t, message{Text: "a", Priority: new(6), Properties: vars{"n": 1}}, message{Text: "b"}, message{Text: "c"})
	lines, q := c.export(source).text, newQueue(t)

	c.importLines(q, lines+"\n"+textLine("d")[:20]).refused("INVALID_INPUT", "Line 7", "incomplete").at("error.field").want(`"lines"`)
	c.importLines(q, textLine("a", vars{"properties": vars{"[null]": vars{"type": "NULL"}}})).refused("INVALID_INPUT", "Line 1", "browse")
	c.importLines(q, " \n").refused("INVALID_INPUT", "empty")
	c.importLines(unique("missing"), lines).refused("NOT_FOUND")
	admin(t).importLines(q, lines).refused("UNSUPPORTED", "`amqp`")
	c.importLines(q, lines, dryRun).wantOutcome("PREVIEWED").at("imported.value").want("3")
	wantDepth(t, q, 0)

	c.importLines(q, "\ufeff"+strings.ReplaceAll(lines, "\n", "\r\n\r\n")).wantImported(3).at("notices").want("[]")
	const fields = "userId timestamp priority durable body { text }"
	c.messages(q, fields).want(c.messages(source, fields).String())
	c.export(q).messages.want(c.export(source).messages.String())
	c.trail(vars{"action": "messagesImport", "outcome": "SUCCEEDED"}, "detail").want(`[{"detail": {"messages": 3, "imported": 3}}]`)
	c.importLines(q, lines[:strings.Index(lines, `{"end"`)], dryRun).wantNotice("PART_OF_EXPORT", "cut")

	// One queue of several on an address, and a time to live that has passed.
	topic := unique("topic")
	mine, other := createQueue(t, localbroker.Queue{Address: topic, Multicast: true}), createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	later := time.Now().Add(time.Hour).Truncate(time.Second)
	c.importLines(mine, textLine("late", vars{"expiresAt": "2001-01-01T00:00:00Z"})+textLine("in time", vars{"expiresAt": later})).
		wantImported(2).wantNotice("EXPIRY_CLEARED", "1 message")
	expiries := c.messages(mine, "expiresAt")
	if wantDepth(t, other, 0); expiries.at("0").has("expiresAt") || !expiries.at("1.expiresAt").time().Equal(later) {
		t.Errorf("they expire at %s", expiries)
	}
}

func TestAnExportOfEachVersionCanBeImported(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadFile("../record/testdata/version-1.jsonl")
	check(t, err)
	var lines string
	for line := range strings.Lines(string(stored)) {
		if !strings.HasPrefix(line, `{"masked"`) && !strings.HasPrefix(line, `{"end"`) && !strings.HasPrefix(line, `{"export"`) {
			lines += line
		}
	}
	c, q := withAMQP(t), newQueue(t)
	c.importLines(q, lines).succeeded()
	wantContains(t, c.export(q).wantComplete().text, lines)
}

func TestAnImportIsRefusedWhereAMessageWouldBeLost(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	inRegion := func(region string) string {
		return textLine(region, vars{"properties": vars{"region": vars{"type": "STRING", "value": region}}})
	}
	for _, config := range []localbroker.Queue{{Disabled: true}, {RingSize: 1}, {Filter: "region = 'eu'"}, {LastValueKey: "region"}, {PurgeOnNoConsumers: true}} {
		q := createQueue(t, config)
		c.importLines(q, inRegion("eu")+inRegion("us")+inRegion("eu")).refused("WOULD_LOSE_MESSAGES")
		wantDepth(t, q, 0)
	}
	european := createQueue(t, localbroker.Queue{Filter: "region = 'eu'"})
	c.importLines(european, inRegion("eu")+"\n"+inRegion("us")+inRegion("eu")).refused("WOULD_LOSE_MESSAGES", "Line 3", "filter")
	c.importLines(european, inRegion("eu")+inRegion("eu")).wantImported(2)

	// The address has seen the message's own duplicate id.
	q := newQueue(t, message{Text: "once", Properties: vars{"_AMQ_DUPL_ID": "order-1"}})
	c.importLines(q, c.export(q).text, keyed(unique("key"))).wantImported(1)
	c.export(q).messages.at("*.properties._AMQ_DUPL_ID.value").want(`["order-1", "order-1"]`)
}

func TestAnImportIntoOneQueueOfSeveralIsRefusedUntilItsDeadLettersWouldBeKept(t *testing.T) {
	t.Parallel()
	c, topic, deadAddress := withAMQP(t), unique("topic"), unique("dead")
	check(t, artemis.SetAddressSettings(t.Context(), topic, vars{"deadLetterAddress": deadAddress, "autoCreateDeadLetterResources": true}))
	t.Cleanup(func() { destroyQueueIfThere("DLQ." + topic) })
	mine := createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	filter := fmt.Sprintf("_AMQ_ORIG_ADDRESS = '%s::%s'", topic, mine)
	c.importLines(mine, textLine("a")).refused("WOULD_LOSE_MESSAGES", deadAddress, filter)

	dead := createQueue(t, localbroker.Queue{Address: deadAddress, Multicast: true, Filter: filter})
	c.importLines(mine, textLine("a")).wantImported(1)
	deadLetterAll(t, mine)
	awaitDepth(t, dead, 1)
}

func TestAnImportNeedsTheRightToWriteWhereARetryWouldGo(t *testing.T) {
	anyVersion(t)
	c := withAMQP(t)
	q, mine, theirs, topic := newQueue(t), newQueue(t), newQueue(t), unique("topic")
	subscription := createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	sibling := createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	divert, gone := createDivert(t, mine, q, false, ""), unique("gone")
	var grants []vars
	for _, name := range []string{q, mine + "*", subscription, gone} {
		grants = append(grants, vars{"role": "operator", "queue": name})
	}
	writer := c.server.with(t, grants...)

	for origin, allowed := range map[[2]string]bool{
		{mine, mine}: true, {mine, ""}: true, {mine, divert}: true, {topic, subscription}: true, {topic + "::" + subscription, subscription}: true, {gone, gone}: true,
		{theirs, theirs}: false, {theirs, mine}: false, {mine, theirs}: false, {theirs, gone}: false, {topic, sibling}: false, {topic, ""}: false,
		{mine + "::" + theirs, mine}: false, {mine, mine + "::" + theirs}: false, {topic + "::" + sibling, subscription}: false,
	} {
		result := writer.importLines(q, textLine("a")+textLine("b", withOrigin(origin[0], origin[1])), dryRun)
		if result.has("error") == allowed {
			t.Errorf("the origin %v gave %s", origin, result)
		} else if !allowed {
			result.refused("FORBIDDEN", "Line 2")
		}
	}

	// A message that was restored by a move names its bin, which is no origin.
	writer.importLines(q, textLine("a", withOrigin("fletch.bin.old-1", "fletch.bin.old-1"))).wantImported(1)
	c.messages(q, "origin { queue }").want(`[{"origin": null}]`)
}

func TestAnImportedDeadLetterIsCountedAndRetriedLikeAnyOther(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	deadAddress := unique("dead")
	home := queueWith(t, vars{"deadLetterAddress": deadAddress, "autoCreateDeadLetterResources": true}, texts("a", "b")...)
	deadLetterAll(t, home)
	automatic := "DLQ." + home
	eventually(t, "the broker has made the queue", func() bool { return exists(t, automatic) })
	t.Cleanup(func() {
		_ = artemis.Exec(context.Background(), artemis.BrokerMBean(), "destroyQueue(java.lang.String)", nil, automatic)
	})
	awaitDepth(t, automatic, 2)
	lines := c.export(automatic).wantComplete().text
	receive(t, automatic, 2)

	plain, multicast := newQueue(t), createQueue(t, localbroker.Queue{Address: unique("topic"), Multicast: true})
	retries := []func(dead string){
		func(dead string) { onQueue(t, dead, "retryMessages()", nil) },
		func(dead string) { c.finish("bulkRetry", c.all(dead), ifAble(paced)).wantCounts(2, 0) },
	}
	for _, dead := range []string{automatic, plain, multicast} {
		for _, retry := range retries {
			result := c.importLines(dead, lines, keyed(unique("key"))).wantImported(2)
			if dead == automatic {
				result.wantNotice("ORIGIN_AS_PROPERTY", "_AMQ_ORIG_ADDRESS")
			}
			c.queue(dead, "countByOriginalAddress { buckets { value count } }").at("countByOriginalAddress.buckets").want(`[{"value": %s, "count": 2}]`, home)
			c.export(dead, "originalAddress", home).ending.at("count").want("2")
			retry(dead)
			awaitDepth(t, home, 2)

			// It survives failing again.
			deadLetterAll(t, home)
			awaitDepth(t, automatic, 2)
			c.export(automatic).wantComplete().messages.at("*.origin.queue").want("%s", []string{home, home})
			retry(automatic)
			if got := receive(t, home, 2); len(got) != 2 || got[0].Text != "a" {
				t.Fatalf("from %s came %v", dead, got)
			}
		}
	}
	c.importLines(automatic, textLine("x", withOrigin(plain, plain))).refused("WOULD_LOSE_MESSAGES", "filter")
}

func (c client) wantCountingUpTo(queue string, n int) {
	c.t.Helper()
	got := c.export(queue).wantComplete().messages.at("*.body.text").texts()
	for i, text := range got {
		if text != fmt.Sprint(i) {
			c.t.Fatalf("message %d is %s", i, text)
		}
	}
	if len(got) != n {
		c.t.Errorf("there are %d messages, want %d", len(got), n)
	}
}

func TestAnImportWithAKeyAddsNothingTwice(t *testing.T) {
	t.Parallel()
	c, q, key := withAMQP(t), newQueue(t), keyed(unique("key"))
	args := merged(c.named(q), key, vars{"lines": countingLines(30)})
	document := mutation("messagesImport", args, "imported { value exact }")
	first, second := c.begin(document, args), c.begin(document, args)
	first().at("data.result").wantImported(30)
	second().at("data.result").wantImported(30)

	c.importLines(q, strings.ReplaceAll(countingLines(30), "\n", "\r\n"), key).wantImported(30).wantNotice("REPEATED")
	c.importLines(q, countingLines(30), key, dryRun).wantOutcome("PREVIEWED").wantNotice("REPEATED")
	c.importLines(q, countingLines(31), key).refused("CONFLICT", "other lines", "first 30")
	c.importLines(newQueue(t), countingLines(30), key).refused("CONFLICT")
	c.wantCountingUpTo(q, 30)
	c.importLines(queueWith(t, vars{"idCacheSize": 0}), countingLines(2), keyed(unique("key"))).refused("UNSUPPORTED", "id-cache-size")
}

func TestAnImportGoesOnAfterACrashAndAddsNothingTwice(t *testing.T) {
	anyVersion(t)
	const n = 600
	c, key := withAMQP(t), keyed(unique("key"))
	q := queueWith(t, vars{"idCacheSize": 40}) // which makes batches of 20
	args := merged(c.named(q), key, vars{"lines": countingLines(n)})
	for _, reached := range []int{1, 100, 250} {
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = c.try(http.MethodPost, "/graphql", requestBody(mutation("messagesImport", args), []vars{args})) // it is cut off
		}()
		eventually(t, "it is under way", func() bool { return depth(t, q) >= reached })
		check(t, c.server.kill())
		<-ended
		check(t, c.server.start(nil))
	}
	c.importLines(q, countingLines(n), key).wantImported(n)
	c.wantCountingUpTo(q, n)

	// As if it had died before it could note its last batch.
	c.server.sql(t, "UPDATE imports SET sent = reserved - 10")
	c.importLines(q, countingLines(n), key).wantImported(n).wantNotice("IMPORT_RESUMED", "line 591")
	c.server.sql(t, "UPDATE imports SET sent = reserved - 10")
	sendMany(t, q, 41)
	awaitDepth(t, q, n+41)
	c.importLines(q, countingLines(n), key).refused("CONFLICT", "lines 591 to 600")
	wantDepth(t, q, n+41)
}

func TestAnImportThatTheBrokerStopsSaysWhereAndGoesOnFromThere(t *testing.T) {
	t.Parallel()
	c, q, key := withAMQP(t), newQueue(t), keyed(unique("key"))
	huge := vars{"properties": vars{"pad": vars{"type": "STRING", "value": strings.Repeat("x", 2<<20)}}}
	result := c.importLines(q, countingLines(3)+textLine("3", huge), key).wantOutcome("FAILED")
	wantContains(t, result.at("error.message").text(), "before line 4", "same request again")
	result.at("imported.value").want("3")
	c.importLines(q, countingLines(3)+textLine("3", huge), key).wantNoNotice("REPEATED")
	c.wantCountingUpTo(q, 3)

	// The message is dropped for its id, which no route can foresee.
	lost, key := newQueue(t), keyed(unique("key"))
	c.importLines(lost, countingLines(3), key).wantImported(3)
	c.server.sql(t, "UPDATE imports SET sent = 0, reserved = 0")
	result = c.importLines(lost, countingLines(3), key).wantOutcome("FAILED")
	result.at("error.code").want(`"MESSAGES_UNACCOUNTED"`)
	wantContains(t, result.at("error.message").text(), "1 message", "in line 1")
	c.importLines(lost, countingLines(3), key, dryRun).wantNotice("EARLIER_UNACCOUNTED", "1 message")
}
