package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const originFields = "body { text } origin { address queue }"

func TestParkedDeadLettersShowTheirOriginsAndAreRestoredFitForEitherRetry(t *testing.T) {
	needsPacing(t)
	c := withAMQP(t)
	first, second, dead := twoOrigins(t)
	sendAMQP(t, first, identified("amqp", "e"))
	deadLetterAll(t, first)
	awaitDepth(t, dead, 5)
	before := c.messages(dead, "userId timestamp priority "+originFields)
	c.bulk("bulkDelete", c.all(dead), dryRun).wantNotice("NO_COPY_KEPT", "bulkPark")

	bin := c.park(c.all(dead))
	wantDepth(t, dead, 0)
	c.bin(bin, "broker queue actor reason count { value exact } countByOriginalAddress { buckets { value count } }").want(`{
		"broker": "open-1", "queue": %s, "actor": "token:admin", "reason": %s, "count": {"value": 5, "exact": true},
		"countByOriginalAddress": {"buckets": [{"value": %s, "count": 3}, {"value": %s, "count": 1}, {"value": null, "count": 1}]}}`,
		dead, because["reason"], first, second)
	wantSame := func(got value) {
		t.Helper()
		inOrder := func(v value) []string {
			var rows []string
			for _, m := range v.items() {
				rows = append(rows, m.String())
			}
			return slices.Sorted(slices.Values(rows))
		}
		if !slices.Equal(inOrder(got), inOrder(before)) {
			t.Errorf("the messages were %s\nand are %s", before, got)
		}
	}
	wantSame(c.bin(bin, "messages { nodes { userId timestamp priority "+originFields+" } }").at("messages.nodes"))
	c.bin(bin, "messages(page: 2, pageSize: 2) { nodes { body { text } } total { value } hasNextPage }").at("messages").
		want(`{"nodes": [{"body": {"text": "e"}}, {"body": {"text": "c"}}], "total": {"value": 5}, "hasNextPage": true}`)

	preview := c.bulk("binRestore", id(bin), dryRun).wantOutcome("PREVIEWED")
	preview.wantNotice("SENT_ANEW", "AMQP", "new id", "time to live")
	preview.at("matches.value").want(`5`)
	c.finish("binRestore", id(bin)).wantCounts(5, 0)
	c.wantBinGone(artemis, bin)
	counts := c.queue(dead, "countByOriginalAddress { buckets { value count } }").at("countByOriginalAddress.buckets")
	counts.where("value", first).at("count").want(`3`)
	counts.where("value", second).at("count").want(`1`)

	c.finish("bulkRetry", c.matching(dead, vars{"originalAddress": second}), paced).wantCounts(1, 0)
	onQueue(t, dead, "retryMessages()", nil) // as the console does
	awaitDepth(t, first, 3)
	c.bodies(first).want(`["a", "b", "e"]`)
	c.bodies(second).want(`["c"]`)
	c.bodies(dead).want(`["d"]`)

	// They fail again, and go round once more.
	deadLetterAll(t, first)
	awaitDepth(t, dead, 4)
	c.finish("binRestore", id(c.park(c.all(dead)))).wantCounts(4, 0)
	c.finish("binRestore", id(c.park(c.all(dead)))).wantCounts(4, 0)
	c.finish("bulkRetry", c.all(dead)).wantCounts(3, 1)
	c.bodies(first).want(`["a", "b", "e"]`)
}

func TestAMessageSentStraightToABinsQueueStaysThereWhenTheRestIsRestored(t *testing.T) {
	needsPacing(t)
	c := withAMQP(t)
	_, dead := deadLetters(t, texts("a", "b")...)
	bin := c.park(c.all(dead))
	part := "fletch.bin." + bin + "-1"
	send(t, part, texts("stray")...)
	awaitDepth(t, part, 3)

	c.finish("binRestore", id(bin)).wantCounts(2, 1)
	c.bodies(dead).want(`["a", "b"]`)
	wantDepth(t, part, 1)
	c.finish("binDelete", id(bin), because).wantCounts(1, 0)
	c.wantBinGone(artemis, bin)
}

func TestABinIsRetriedStraightHomeWithoutAMQPAndTheRestIsDeleted(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	first, second, dead := twoOrigins(t)
	c.bulk("bulkPark", c.all(dead), dryRun).wantNotice("RESTORE_NEEDS_AMQP")
	bin := c.park(c.all(dead))
	c.bulk("binRestore", id(bin)).refused("UNSUPPORTED", "amqp", "binRetry")
	destroyQueue(t, dead)

	c.bulk("binRetry", id(bin), options(vars{"expectAtMost": 3})).refused("TOO_MANY_MATCHES")
	c.finish("binRetry", id(bin), options(vars{"limit": 1})).wantCounts(1, 0)
	c.finish("binRetry", id(bin)).wantCounts(2, 1).wantNotice("SKIPPED", "binRestore")
	c.bodies(first).want(`["a", "b"]`)
	c.bodies(second).want(`["c"]`)
	if left := binAddresses(t, artemis, bin); len(left) != 1 {
		t.Errorf("the bin has the queues %v", left)
	}
	c.bulk("binRetry", id(bin)).refused("NOT_RETRYABLE")
	c.bulk("binRestore", id(bin)).refused("NOT_FOUND", "queueCreate")

	c.mutate("binDelete", id(bin)).refused("REASON_REQUIRED")
	shared.with(t, vars{"role": "reader"}, vars{"role": "messages.write"}).bulk("binDelete", id(bin)).refused("FORBIDDEN", "messages.delete")
	once := options(vars{"idempotencyKey": unique("key")})
	deleted := c.finish("binDelete", id(bin), once).wantCounts(1, 0)
	c.wantBinGone(artemis, bin)
	c.bulk("binDelete", id(bin), once).wantOutcome("STARTED").at("action.id").want(deleted.at("id").String())
	c.bulk("binDelete", id(bin)).refused("NOT_FOUND")
}

func TestParkingTakesOnlyItsMatchesAndOneThatFindsNoneLeavesNoBin(t *testing.T) {
	needsPacing(t)
	c, queue := admin(t), filled(t, 90, tagged("a"), tagged("b"), tagged("c"))
	c.wantBinGone(artemis, c.park(c.where(queue, "t = 'none'")))

	bySelector := c.park(c.where(queue, "t = 'a'"), options(vars{"limit": 20}))
	picked := c.park(c.picked(queue, c.picks(queue, 0, 3)...))
	c.query(`query($queue: String) { bins(queue: $queue) { id count { value } } }`, vars{"queue": queue}).at("bins").
		want(`[{"id": %s, "count": {"value": 20}}, {"id": %s, "count": {"value": 2}}]`, bySelector, picked)
	c.bin(picked, "messages { nodes { body { text } } }").at("messages.nodes.*.body.text").want(`["b", "c"]`)
	wantDepth(t, queue, 68)

	c.finish("binRestore", id(bySelector), options(vars{"limit": 5})).wantCounts(5, 0)
	c.bulk("bulkRetry", c.all(queue)).refused("NOT_RETRYABLE") // the broker would send those five back to the bin
	c.finish("binRestore", id(bySelector)).wantCounts(15, 0)
	c.finish("binRestore", id(picked)).wantCounts(2, 0)
	wantDepth(t, queue, 90)
	c.queue(queue, `messages(selector: "t = 'a'", pageSize: 1, fromEnd: true) { nodes { protocol } }`).at("messages.nodes.0.protocol").want(`"CORE"`)
}

func TestABinsQueuesCannotBeReadOrChangedByName(t *testing.T) {
	needsPacing(t)
	c, other := admin(t), newQueue(t, texts("b")...)
	part := binAddresses(t, artemis, c.park(c.all(newQueue(t, texts("a")...))))[0]

	c.queue(part, "stats { purpose depth }").at("stats").want(`{"purpose": "BIN", "depth": 1}`)
	for _, field := range []string{"messages { nodes { messageId } }", `count(selector: "a = 1") { value }`, "countByOriginalAddress { exact }", `search(text: "a") { complete }`} {
		c.sendQueue(part, field).wantError("FORBIDDEN", "bins")
	}
	for name, args := range map[string]vars{
		"bulkMove": merged(c.all(part), to(other)), "bulkRetry": c.all(part), "bulkDelete": c.all(part), "bulkPark": c.all(part),
		"messageDelete": c.ref(part, "1"), "messageMove": merged(c.first(other), to(part)), "queuePause": c.named(part), "queueDelete": c.named(part),
		"messagePublish": {"input": vars{"broker": open, "address": part, "text": "a"}}, "addressDelete": c.addressNamed(part),
	} {
		c.mutate(name, merged(args, because)).refused("FORBIDDEN", "bin")
	}
	c.createDivert(between(other, part, "MOVES")).refused("INVALID_INPUT")
	c.bulk("bulkDeadLetter", c.all(queueWith(t, vars{"deadLetterAddress": part}, message{}))).refused("WOULD_LOSE_MESSAGES", "bin")
	wantDepth(t, part, 1)
}

func TestABinIsUnderTheRightsOfItsQueue(t *testing.T) {
	needsPacing(t)
	c, queue := admin(t), newQueue(t, texts("a")...)
	owner := shared.with(t, vars{"role": "operator", "queue": queue})
	bin := owner.park(c.all(queue))

	stranger := shared.with(t, vars{"role": "operator", "queue": "fletch.*"})
	stranger.bin(bin, "id").want(`null`)
	stranger.query(`{ bins { id } }`).at("bins").want(`[]`)
	stranger.bulk("binRestore", id(bin)).refused("NOT_FOUND")
	viewer := shared.with(t, vars{"role": "viewer", "queue": queue})
	viewer.bin(bin, "count { value }").at("count.value").want(`1`)
	viewer.send(`query($id: ID!) { bin(id: $id) { messages { nodes { messageId } } } }`, id(bin)).wantError("FORBIDDEN", "messages.read")
	owner.finish("binRestore", id(bin)).wantCounts(1, 0)
}

func TestAMaskedCallerParksAndRestoresAndTheMessagesStayMaskedByTheirOrigin(t *testing.T) {
	needsPacing(t)
	c := withAMQP(t)
	payments, dead := deadLetters(t, carded("4111"))
	orders := queueWith(t, vars{"deadLetterAddress": dead}, carded("none"))
	deadLetterAll(t, orders)
	awaitDepth(t, dead, 2)
	c.maskCards(payments)

	bin := c.park(c.all(dead))
	const bodies = "messages { nodes { body { text } } }"
	c.bin(bin, bodies).at("messages.nodes.*.body.text").want("%s", []string{`{"card":"` + hidden + `"}`, `{"card":"none"}`})
	c.seeing("*").bin(bin, bodies).at("messages.nodes.0.body.text").want("%s", `{"card":"4111"}`)
	c.unmaskedReads(dead).at("*.detail.bin").want("[%s]", bin)
	c.bulk("binRetry", id(bin), dryRun).wantNotice("WITHHELD", "1 message", "cards")

	c.finish("binRestore", id(bin)).wantCounts(2, 0)
	if got := c.propertyValues(dead, "card"); !slices.Equal(got, []string{hidden, "none"}) {
		t.Errorf("the cards are %q", got)
	}
	c.queue(dead, `count(selector: "card = '4111'") { value }`).at("count.value").want(`0`)
	c.finish("bulkMove", c.all(dead), to(newQueue(t))).wantCounts(1, 0)

	createDivert(t, dead, newQueue(t), false, "")
	c.bulk("binRestore", id(c.park(c.all(dead)))).refused("MASKED", "cards")
}

func TestAMessageThatItsOwnAddressCoversStaysMaskedInABinAndIsNotRestoredOutOfThat(t *testing.T) {
	needsPacing(t)
	c, shop := withAMQP(t), unique("shop")
	subscription := createQueue(t, localbroker.Queue{Address: shop + ".#", Multicast: true})
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: shop + ".pay", Multicast: true}))
	send(t, shop+".pay", carded("4111"))
	awaitDepth(t, subscription, 1)
	c.maskCards(shop + ".pay")

	c.bulk("bulkPark", c.all(subscription)).refused("MASKED")
	desk := c.seeing("*")
	bin := desk.park(c.all(subscription))
	c.bin(bin, "messages { nodes { address body { text } } }").at("messages.nodes").want(`[{"address": %s, "body": {"text": %s}}]`, shop+".pay", `{"card":"`+hidden+`"}`)
	c.bulk("binRestore", id(bin)).refused("MASKED", "cards")
	desk.bulk("binRestore", id(bin), dryRun).wantNotice("COVER_ENDS", "cards")
}

func TestADeadLetterIsRestoredToTheQueueThatTheBrokerMadeForItsOrigin(t *testing.T) {
	needsPacing(t)
	c, address := withAMQP(t), unique("dead")
	origin := queueWith(t, vars{"deadLetterAddress": address, "autoCreateDeadLetterResources": true, "maxDeliveryAttempts": 1}, texts("a")...)
	dead := "DLQ." + origin
	t.Cleanup(func() { destroyQueueIfThere(dead) })
	deadLetterAll(t, origin)
	eventually(t, "the broker has made the queue", func() bool { return exists(t, dead) })
	awaitDepth(t, dead, 1)

	c.finish("binRestore", id(c.park(c.all(dead)))).wantCounts(1, 0)
	wantDepth(t, dead, 1)
	onQueue(t, dead, "retryMessages()", nil)
	awaitDepth(t, origin, 1)
}

func TestARestoreSaysWhatADivertWillDoAndIsNotTakenElsewhere(t *testing.T) {
	needsPacing(t)
	c, copies := withAMQP(t), newQueue(t)
	home, dead := deadLetters(t, texts("a")...)
	createDivert(t, dead, copies, false, "")
	bin := c.park(c.all(dead))
	preview := c.bulk("binRestore", id(bin), dryRun)
	preview.wantNotice("COPIED_AGAIN", dead, "binRetry")
	preview.wantNotice("DIVERTED_ONLY_ONCE", "`pace`")
	c.finish("binRestore", id(bin)).wantCounts(1, 0)
	awaitDepth(t, copies, 1)

	c.finish("bulkRetry", c.all(dead)).wantCounts(1, 0)
	wantContains(t, c.awaitAction(c.start("bulkDeadLetter", c.all(home)), "FAILED").at("error.message").text(), "duplicate id", "`pace`")
	eventually(t, "it waits again", func() bool { return c.bodies(home).is(`["a"]`) })
	c.finish("bulkDeadLetter", c.all(home), paced).wantCounts(1, 0)

	createDivert(t, dead, copies, true, "")
	c.bulk("binRestore", id(c.park(c.all(dead)))).refused("CONFLICT", "divert", "binRetry")
}

func TestAQueueOnAWildcardAddressIsRefusedAsAnAMQPTargetBeforeAnythingIsSent(t *testing.T) {
	needsPacing(t)
	c, shop, home := withAMQP(t), unique("shop"), newQueue(t)
	subscription := createQueue(t, localbroker.Queue{Address: shop + ".#", Multicast: true})
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: shop + ".pay", Multicast: true}))
	send(t, shop+".pay", failedIn(home))
	awaitDepth(t, subscription, 1)

	c.importLines(subscription, textLine("a"), dryRun).refused("UNSUPPORTED", "wildcard", "bulkMove")
	c.bulk("bulkPark", c.all(subscription), dryRun).wantNotice("RESTORE_NEEDS_AMQP", "wildcard")
	c.bulk("binRestore", id(c.park(c.all(subscription)))).refused("UNSUPPORTED", "wildcard", "binRetry")
}

func TestWhatCannotBeCarriedStaysInTheBinAndCanStillBeRetried(t *testing.T) {
	needsPacing(t)
	c := withAMQP(t)
	stream := message{Type: localbroker.TypeStream, Bytes: coreStream(t, []any{[]byte{1}}), NoUserID: true}
	origin, dead := deadLetters(t, message{Text: "a"}, compressedBytes(), message{Text: "b"}, stream, message{Text: "c"})
	bin := c.park(c.all(dead))

	c.finish("binRestore", id(bin), pace(vars{"batchSize": 1})).wantCounts(3, 2).wantNotice("NOT_CARRIED", "2 messages", "binRetry")
	c.bodies(dead).want(`["a", "b", "c"]`)
	c.finish("binRetry", id(bin)).wantCounts(2, 0)
	if got := receive(t, origin, 1); len(got) != 1 || len(got[0].Bytes) != len(compressedBytes().Bytes) {
		t.Errorf("%d came home", len(got))
	}
}

// A move schedules such a message again.
func TestWhatWasDeliveredEarlyCanBeSeenInABinAndGetsOutOfIt(t *testing.T) {
	needsPacing(t)
	c := underTwoNames(t)
	deliveredEarly := func() string {
		q := newQueue(t, scheduled(message{Text: "a"}))
		c.finish("bulkDeliverNow", c.all(q))
		return q
	}
	queue := deliveredEarly()
	bin := c.park(c.all(queue))
	c.bin(bin, "messages { nodes { body { text } } }").at("messages.nodes.*.body.text").want(`["a"]`)
	c.finish("binRestore", id(bin)).wantCounts(1, 0)
	wantDepth(t, queue, 1)

	target := newQueue(t)
	c.finish("bulkTransfer", c.all(deliveredEarly()), toQueueOn(otherName, target)).wantCounts(1, 0)
	c.bodies(target).want(`["a"]`)
}

func compressedBytes() message { return message{Bytes: make([]byte, 300_000), Compressed: true} }

func TestPagedMessagesOfSeveralOriginsAreParkedAndRetriedEachOnce(t *testing.T) {
	needsPacing(t)
	c, homes, dead := admin(t), []string{newQueue(t), newQueue(t)}, queueWith(t, paging)
	messages := make([]message, 120)
	for i := range messages {
		messages[i] = from(message{Text: fmt.Sprint(i)}, homes[i%2], homes[i%2])
	}
	sendSingly(t, dead, messages[:12]...)
	send(t, dead, messages[12:]...)
	awaitDepth(t, dead, len(messages))

	c.finish("binRetry", id(c.park(c.all(dead)))).wantCounts(len(messages), 0)
	for _, home := range homes {
		wantDepth(t, home, len(messages)/2)
	}
	if again := receive(t, dead, 1); len(again) > 0 {
		t.Errorf("the queue delivers %q again", again[0].Text)
	}
}

func TestAResumeFindsOutWhatBecameOfABatchIntoOrOutOfABin(t *testing.T) {
	needsPacing(t)
	f, proxy := behindProxy(t, "")
	c, queue := f.admin(t), filled(t, 50)
	c.awaitState("ACTIVE")
	withOneAnswerLost := func(name string, args vars) string {
		mend := proxy.Inject("moveMessages", faultproxy.ResetAfter)
		action := c.start(name, args)
		c.awaitAction(action, "PAUSED").at("done.exact").want(`false`)
		mend()
		c.bulk("bulkActionResume", id(action)).succeeded()
		c.awaitAction(action, "SUCCEEDED").wantCounts(50, 0)
		return action
	}
	bin := withOneAnswerLost("bulkPark", c.all(queue))
	wantDepth(t, queue, 0)
	withOneAnswerLost("binRestore", id(bin))
	wantDepth(t, queue, 50)
	c.wantBinGone(artemis, bin)
}

func TestParkedMessagesOutlastHostileSettingsAndARestart(t *testing.T) {
	needsPacing(t)
	n, c := ownNode(t, "")
	queue := n.queueWith(t, vars{"addressFullMessagePolicy": "PAGE"}, 0)
	sendAMQP := func(m *amqp.Message) { check(t, n.SendAMQP(t.Context(), queue, m)) }
	sendAMQP(&amqp.Message{Header: &amqp.MessageHeader{Durable: true, TTL: time.Hour}, Value: "a", ApplicationProperties: vars{"t": "a"}})
	check(t, n.SendMany(t.Context(), queue, 59, tagged("a")))
	n.awaitDepth(t, queue, 60)
	check(t, n.SetAddressSettings(t.Context(), "fletch.#", vars{
		"expiryDelay": 1, "maxExpiryDelay": 1, "addressFullMessagePolicy": "DROP", "maxSizeMessages": 10, "maxReadPageMessages": 10,
		"pageLimitMessages": 5, "pageFullMessagePolicy": "DROP", "defaultRingSize": 2, "defaultLastValueKey": "t", "defaultLastValueQueue": true,
		"defaultPurgeOnNoConsumers": true, "defaultNonDestructive": true, "autoDeleteCreatedQueues": true, "autoDeleteQueuesMessageCount": -1,
	}))

	bin := c.finish("bulkPark", c.all(queue)).wantCounts(60, 0).at("id").text()
	check(t, n.Restart(t.Context()))
	eventually(t, "fletch counts the bin again", func() bool { return c.bin(bin, "count { value exact }").at("count").is(`{"value": 60, "exact": true}`) })
	c.bin(bin, "messages(pageSize: 1) { nodes { expiresAt } }").at("messages.nodes").want(`[{"expiresAt": null}]`)
	c.finish("binRestore", id(bin)).wantCounts(60, 0)
	n.awaitDepth(t, queue, 60)
	c.wantBinGone(n.Broker, bin)
}

func TestAnOldBinAndOneThatTheDatabaseDoesNotKnowAreFindings(t *testing.T) {
	needsPacing(t)
	c, queue := withAMQP(t, "findings: {oldBinAfter: 1ms}"), newQueue(t, texts("a")...)
	bin := c.park(c.all(queue))
	part := binAddresses(t, artemis, bin)[0]
	c.awaitFinding(queue, "WARNING", "OLD_BIN", bin, "binRestore")

	c.server.sql(t, "DELETE FROM bins")
	c.awaitFinding(part, "WARNING", "UNKNOWN_BIN", "1 message", "bulkRetry")
	c.bulk("bulkRetry", c.all(part)).refused("FORBIDDEN", unmasked)
	desk := c.server.with(t, vars{"role": "admin"}, vars{"role": unmasked})
	desk.finish("bulkRetry", c.all(part)).wantCounts(1, 0)
	c.bodies(queue).want(`["a"]`)
	desk.mutate("queueDelete", merged(c.named(part), because)).succeeded()
	c.wantBinGone(artemis, bin)
}

func TestABinThatSomeoneElseHasEmptiedLeavesNothingBehind(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	bin := c.park(c.all(newQueue(t, texts("a")...)))
	onQueue(t, binAddresses(t, artemis, bin)[0], "removeAllMessages()", nil)
	eventually(t, "the bin is gone", func() bool { return c.bin(bin, "id").is(`null`) })
	c.wantBinGone(artemis, bin)
}
