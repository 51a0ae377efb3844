package e2e

import (
	"fmt"
	"slices"
	"testing"

	"fletch/devtools/localbroker"
)

func TestABulkActionReachesEveryMatchAndNothingElse(t *testing.T) {
	inBothForms(t, func(t *testing.T, form vars) {
		c := admin(t)
		target, dead := newQueue(t), newQueue(t)
		queue := queueWith(t, vars{"deadLetterAddress": dead})
		sendMany(t, queue, 1000, tagged("move"), tagged("dead"), tagged("delete"), tagged("stay"))

		c.finish("bulkMove", c.where(queue, "t = 'move'"), to(target), form).wantCounts(250, 0).at("kind").want(`"MOVE"`)
		c.finish("bulkDeadLetter", c.where(queue, "t = 'dead'"), form).wantCounts(250, 0)
		c.finish("bulkDelete", c.where(queue, "t = 'delete'"), form).wantCounts(250, 0)
		c.finish("bulkDelete", c.where(queue, "t = 'none'"), form).wantCounts(0, 0)

		for name, tag := range map[string]string{target: "move", dead: "dead", queue: "stay"} {
			c.queue(name, `countByProperty(property: "t") { buckets { value count } }`).at("countByProperty.buckets").want(`[{"value": %s, "count": 250}]`, tag)
		}
		c.messages(dead, "origin { queue }").at("0.origin.queue").want("%s", queue)
		c.finish("bulkMove", c.all(queue), to(target), form).wantCounts(250, 0)
		c.query(`query($queue: String!) { queueDepth(broker: "open-1", queue: $queue) { depth } }`, vars{"queue": target}).at("queueDepth.depth").want(`500`)
	})
}

var bulkMutations = []string{"bulkMove", "bulkRetry", "bulkExpire", "bulkDeadLetter", "bulkDelete", "bulkChangePriority", "bulkDeliverNow"}

func TestEverythingMustBeAskedForWithAll(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	queue, target := newQueue(t, texts("a")...), newQueue(t)
	for _, name := range bulkMutations {
		own := map[string]vars{"bulkMove": to(target), "bulkChangePriority": {"priority": 9}}[name]
		for _, match := range []vars{
			{}, {"all": false}, {"selector": nil}, {"selector": ""}, {"selector": " \t\n"}, {"selector": "[null]"}, {"selector": `""`},
			{"originalAddress": ""}, {"selector": "", "originalAddress": "a"}, {"selector": "a = 1", "all": true},
		} {
			c.bulk(name, c.matching(queue, match), own).refused("INVALID_INPUT")
		}
		c.bulk(name, c.where(queue, "/* nothing */"), own).refused("INVALID_SELECTOR")
	}
	c.messages(queue, "priority").want(`[{"priority": 4}]`)
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	all := c.all(newQueue(t))
	for _, test := range []struct {
		mutation, field string
		args            vars
	}{
		{"bulkDelete", "limit", options(vars{"limit": 0})},
		{"bulkDelete", "expectAtMost", options(vars{"expectAtMost": -1})},
		{"bulkDelete", "perSecond", pace(vars{"perSecond": 0})},
		{"bulkDelete", "batchSize", pace(vars{"batchSize": 0})},
		{"bulkDelete", "idempotencyKey", options(vars{"idempotencyKey": " "})},
		{"bulkExpire", "pace", paced},
		{"bulkDeliverNow", "limit", options(vars{"limit": 1})},
		{"bulkChangePriority", "priority", vars{"priority": 10}},
		{"bulkChangePriority", "priority", vars{"priority": -1}},
	} {
		c.bulk(test.mutation, all, test.args).refused("INVALID_INPUT").at("error.field").want("%s", test.field)
	}
}

func TestTheDryRunIsTheConfirmation(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, tagged("a"), tagged("a"), tagged("b"), scheduled(tagged("a")), scheduled(tagged("b")))

	some := c.bulk("bulkDelete", c.where(queue, "t = 'a' AND JMSPriority = 4"), dryRun).wantOutcome("PREVIEWED")
	some.at("matches").want(`{"value": 2, "exact": true}`)
	some.at("action").want(`null`)
	some.wantNotice("SCOPE", "t = 'a' AND AMQPriority = 4")
	some.wantNotice("COUNT_IS_SNAPSHOT", "snapshot", "in flight").at("level").want(`"WARNING"`)
	some.wantNotice("SCHEDULED_INCLUDED", "2 scheduled messages")
	some.wantNotice("NO_COPY_KEPT", "dead-letter")
	some.wantNoNotice("HOLDS_LOCK")
	c.bulk("bulkDelete", c.all(queue), dryRun).wantNotice("SCOPE", "entire queue")
	wantDepth(t, queue, 5)

	c.finish("bulkDelete", c.where(queue, "t = 'a'")).wantCounts(3, 0)
}

func TestALargeActionWarnsOfTheLockOrOfItsRescans(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	queue := filled(t, 10_500)

	c.bulk("bulkDelete", c.all(queue), dryRun).wantNotice("HOLDS_LOCK", "10500", "`pace`")
	c.bulk("bulkDelete", c.all(queue), paced, dryRun).wantNoNotice("HOLDS_LOCK")
	c.bulk("bulkDelete", c.where(queue, "t = 'rare'"), paced, dryRun).wantNotice("BATCHES_RESCAN", "10500", "lock for about")
}

func TestExpectAtMostIsHeldToATrueCount(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := filled(t, 300, tagged("a"))
	sendMany(t, queue, 50, tagged("b"))
	b := c.where(queue, "t = 'b'")

	c.bulk("bulkDelete", b, options(vars{"expectAtMost": 49})).refused("TOO_MANY_MATCHES", "50", "49")
	c.bulk("bulkDelete", c.all(queue), options(vars{"expectAtMost": 349})).refused("TOO_MANY_MATCHES")
	wantDepth(t, queue, 350)
	c.finish("bulkDelete", b, options(vars{"expectAtMost": 50})).wantCounts(50, 0)

	send(t, queue, scheduled(tagged("a")))
	c.bulk("bulkDelete", c.all(queue), options(vars{"expectAtMost": 300})).refused("TOO_MANY_MATCHES", "1 scheduled message")
}

func TestARetryReportsWhatReallyHappened(t *testing.T) {
	inBothForms(t, func(t *testing.T, form vars) {
		c := admin(t)
		origin, dead := deadLetters(t, texts("retryable")...)
		send(t, dead, message{Text: "no origin"}, failedIn(unique("gone")))

		preview := c.bulk("bulkRetry", c.all(dead), form, dryRun)
		preview.at("matches.value").want(`3`)
		preview.wantNotice("RETRY_DESTINATION", origin)
		preview.wantNotice("SKIPPED", "2 messages")

		c.finish("bulkRetry", c.all(dead), form).wantCounts(1, 2).wantNotice("SKIPPED", "bulkMove")
		c.bodies(origin).want(`["retryable"]`)
		wantDepth(t, dead, 2)
		c.bulk("bulkRetry", c.all(dead), form).refused("NOT_RETRYABLE", "bulkMove")
	})
}

func TestARetryBySelectorInOneGoNeedsANewerBrokerAndPointsToPace(t *testing.T) {
	t.Parallel()
	c := admin(t)
	a, b := newQueue(t), newQueue(t)
	dead := newQueue(t, failedIn(a), failedIn(b), failedIn(a))
	fromA := c.matching(dead, vars{"originalAddress": a})
	ability := func(arguments string) value {
		return c.queue(dead, "abilities"+arguments+" { action allowed refusal { code } }").at("abilities").where("action", "bulkRetry")
	}
	ability("").at("allowed").want(`true`)
	ability(`(selector: "a =")`).at("refusal.code").want(`"INVALID_SELECTOR"`)
	ability(`(selector: "a = 1")`).at("allowed").want("%s", artemis.AtLeast("2.50.0"))
	ability(`(originalAddress: "a", paced: true)`).at("allowed").want("%s", canPace())

	switch {
	case artemis.AtLeast("2.50.0"):
		c.finish("bulkRetry", fromA).wantCounts(2, 0)
	case canPace():
		c.bulk("bulkRetry", fromA).refused("UNSUPPORTED", "2.50.0", "pace")
		c.finish("bulkRetry", fromA, paced).wantCounts(2, 0)
	default:
		c.bulk("bulkRetry", fromA).refused("UNSUPPORTED", "2.50.0", "bulkMove")
		c.bulk("bulkRetry", fromA, paced).refused("UNSUPPORTED", "2.37.0")
		return
	}
	wantDepth(t, a, 2)
	c.bodies(dead).want("[%s]", b)
}

func TestExpireSkipsPagedMessagesAndSaysSo(t *testing.T) {
	t.Parallel()
	c := admin(t)
	expired := newQueue(t)
	plain := queueWith(t, vars{"expiryAddress": expired}, tagged("a"), tagged("b"))
	c.finish("bulkExpire", c.where(plain, "t = 'a'")).wantCounts(1, 0)
	c.bodies(expired).want(`["a"]`)

	queue := pagingQueue(t, 150, vars{"expiryAddress": expired})
	c.bulk("bulkExpire", c.all(queue), dryRun).wantNotice("MAY_BE_PAGED")
	a := c.finish("bulkExpire", c.all(queue))
	done := depth(t, expired) - 1
	if done == 0 || done == 150 {
		t.Fatalf("%d of 150 expired, want only those in memory", done)
	}
	a.wantCounts(done, 150-done).wantNotice("SKIPPED", "page files", "bulkMove")
}

func TestAFirstNMoveMovesExactlyNOrIsRefused(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue, target := newQueue(t, texts("1", "2", "3", "4", "5")...), newQueue(t)
	first := func(n int) vars { return options(vars{"limit": n}) }

	c.finish("bulkMove", c.all(queue), to(target), first(2)).wantCounts(2, 0).at("paced").want(`false`)
	c.bodies(target).want(`["1", "2"]`)

	send(t, queue, scheduled(message{}), scheduled(message{}))
	if artemis.AtLeast("2.38.0") {
		c.finish("bulkMove", c.all(queue), to(target), first(4)).wantCounts(3, 0).wantNotice("SCHEDULED_LEFT_OUT", "2 scheduled")
		wantDepth(t, queue, 2)
	} else {
		c.bulk("bulkMove", c.all(queue), to(target), first(4)).refused("WOULD_LOSE_MESSAGES", "2 scheduled", "bulkDeliverNow")
	}

	deep := pagingQueue(t, 100)
	if !canPace() {
		c.bulk("bulkMove", c.all(deep), to(target), first(50)).refused("UNSUPPORTED", "paging")
		return
	}
	c.finish("bulkMove", c.all(deep), to(target), first(50)).wantCounts(50, 0)
	wantDepth(t, deep, 50)
}

func TestABulkActionThatWouldLoseMessagesIsRefused(t *testing.T) {
	inBothForms(t, func(t *testing.T, form vars) {
		c := admin(t)
		disabled, purging := createQueue(t, localbroker.Queue{Disabled: true}), createQueue(t, localbroker.Queue{PurgeOnNoConsumers: true})
		onlyA := createQueue(t, localbroker.Queue{Filter: "t = 'a'"})
		queue := queueWith(t, vars{"deadLetterAddress": onlyA}, tagged("a"), tagged("b"), tagged("a"))
		all := c.all(queue)

		c.bulk("bulkMove", all, form, to(unique("missing"))).refused("NOT_FOUND")
		c.bulk("bulkMove", all, form, to(queue)).refused("INVALID_INPUT", "itself")
		for cause, target := range map[string]string{
			"disabled": disabled, "purge-on-no-consumers": purging,
			"ring":       createQueue(t, localbroker.Queue{RingSize: 2}),
			"last-value": createQueue(t, localbroker.Queue{LastValueKey: "t"}),
			"FAIL":       queueWith(t, vars{"addressFullMessagePolicy": "FAIL", "maxSizeMessages": 2}),
		} {
			if cause != "FAIL" || reportsMessageLimits() {
				c.bulk("bulkMove", all, form, to(target)).refused("WOULD_LOSE_MESSAGES", cause)
			}
		}
		c.bulk("bulkDeadLetter", all, form).refused("WOULD_LOSE_MESSAGES", "filter")
		for _, sink := range []string{"", unique("missing"), disabled} {
			lonely := c.all(queueWith(t, vars{"deadLetterAddress": sink, "expiryAddress": sink}, tagged("a")))
			c.bulk("bulkDeadLetter", lonely, form).refused("WOULD_LOSE_MESSAGES")
			c.bulk("bulkExpire", lonely).refused("WOULD_LOSE_MESSAGES")
		}
		c.bulk("bulkRetry", c.all(newQueue(t, failedIn(queue), failedIn(disabled))), form).refused("WOULD_LOSE_MESSAGES", disabled)
		wantDepth(t, queue, 3)

		c.finish("bulkDeadLetter", c.where(queue, "t <> 'b'"), form).wantCounts(2, 0)
		wantDepth(t, onlyA, 2)
	})
}

func TestARetryInOneGoThatTheBrokerWouldMisrouteIsRefusedAndPacedIsNot(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	filtered, diverted := createQueue(t, localbroker.Queue{Filter: "t = 'a'"}), newQueue(t)
	createDivert(t, diverted, unique("nowhere"), true, "")
	moved := createQueue(t, localbroker.Queue{Address: unique("elsewhere")})

	for origin, cause := range map[string]string{filtered: "filter", diverted: "divert", moved: "pace"} {
		dead := c.all(newQueue(t, failedIn(origin)))
		c.bulk("bulkRetry", dead).refused("WOULD_LOSE_MESSAGES", cause)
		c.bulk("bulkRetry", dead, paced, dryRun).wantNotice("PACED_AS_MOVE", "straight", "diverts", "other subscribers")
		c.finish("bulkRetry", dead, paced).wantCounts(1, 0)
		wantDepth(t, origin, 1)
	}
}

func TestASelectorOverADeepPagingQueueIsRefusedWhereItFillsTheHeap(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := queueWith(t, paging)
	sendMany(t, queue, 10_100)
	send(t, queue, tagged("rare"))

	if artemis.AtLeast("2.53.0") {
		c.finish("bulkDelete", c.where(queue, "t = 'rare'")).wantCounts(1, 0)
		return
	}
	c.bulk("bulkDelete", c.where(queue, "t = 'rare'")).refused("UNSUPPORTED", "memory", "all: true")
	c.bulk("bulkDelete", c.all(queue), dryRun).wantOutcome("PREVIEWED")
}

func TestOnlyWhatIsReallyPassedOverCountsAgainstAnOldBrokersHeap(t *testing.T) {
	needsPacing(t)
	c, orders, others := admin(t), newQueue(t), newQueue(t)
	dead := queueWith(t, vars{"maxSizeMessages": 10, "pageSizeBytes": 200_000})
	sendSingly(t, dead, slices.Repeat([]message{failedIn(orders)}, 30)...)
	sendMany(t, dead, 10_100, failedIn(others))
	send(t, dead, failedIn(orders))
	awaitDepth(t, dead, 10_131)
	fromOrders := c.matching(dead, vars{"originalAddress": orders})

	c.finish("bulkRetry", fromOrders, options(vars{"limit": 10})).wantCounts(10, 0)
	c.finish("bulkRetry", c.matching(dead, vars{"originalAddress": others}), options(vars{"limit": 10})).wantCounts(10, 0)
	if rest := c.bulk("bulkRetry", fromOrders, paced, dryRun); artemis.AtLeast("2.53.0") {
		rest.wantOutcome("PREVIEWED")
	} else {
		rest.refused("UNSUPPORTED", "memory")
	}
}

func deliveredTexts(t *testing.T, queue string, n int) (texts []string) {
	t.Helper()
	for _, m := range receive(t, queue, n) {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestAChangeOfPriorityMovesNothingAndSaysWhetherItReorders(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, tagged("a"), tagged("b"), tagged("c"))
	ids := c.messages(queue, "messageId").at("*.messageId").texts()
	args := merged(c.where(queue, "t = 'c'"), vars{"priority": 9})

	preview := c.bulk("bulkChangePriority", args, dryRun)
	c.finish("bulkChangePriority", args).wantCounts(1, 0)
	c.finish("bulkChangePriority", args).wantCounts(0, 1)
	after := c.messages(queue, "messageId priority origin { queue }")
	after.where("priority", "9").want(`{"messageId": %s, "priority": 9, "origin": null}`, ids[2])

	want := []string{"c", "a", "b"}
	if artemis.AtLeast("2.53.0") {
		preview.wantNotice("PRIORITY_ONLY_RELABELS", "requeue: true").at("level").want(`"WARNING"`)
		want = []string{"a", "b", "c"}
	} else {
		preview.wantNoNotice("PRIORITY_ONLY_RELABELS")
	}
	if got := deliveredTexts(t, queue, 3); !slices.Equal(got, want) {
		t.Errorf("a consumer got %v, want %v", got, want)
	}

	c.finish("bulkChangePriority", c.all(filled(t, 5)), vars{"priority": 0}).wantCounts(5, 0)
	among := newQueue(t, tagged("a"), scheduled(tagged("a")))
	c.finish("bulkChangePriority", c.all(among), vars{"priority": 9}).wantCounts(1, 0)
	wantDepth(t, among, 2)
}

func TestRequeueReordersOnEveryVersionAndSaysWhatItCosts(t *testing.T) {
	t.Parallel()
	c := admin(t)
	requeue := vars{"priority": 9, "requeue": true}
	for _, selector := range []string{"t = 'low'", "JMSPriority < 3"} {
		low := tagged("low")
		low.Priority = new(1)
		queue := newQueue(t, tagged("a"), low, tagged("b"), low)

		c.bulk("bulkChangePriority", c.where(queue, selector), requeue, dryRun).wantNotice("REQUEUE_COSTS", "new id", "time to live", "origin")
		c.finish("bulkChangePriority", c.where(queue, selector), requeue).wantCounts(2, 0)
		if got, want := deliveredTexts(t, queue, 5), []string{"low", "low", "a", "b"}; !slices.Equal(got, want) {
			t.Errorf("after %s a consumer got %v, want %v", selector, got, want)
		}
	}
	c.bulk("bulkChangePriority", c.where(newQueue(t, message{}, message{Priority: new(9)}), "JMSPriority < 5"), requeue).refused("UNSUPPORTED", "priority")
	c.bulk("bulkChangePriority", c.all(pagingQueue(t, 30)), requeue).refused("UNSUPPORTED", "paging")
}

func TestARequeueReachesEveryMessageWhosePriorityItChanged(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ depth, picks int }{"all": {depth: 20_000}, "picked": {depth: 50, picks: 50}} {
		t.Run(name, func(t *testing.T) {
			c, queue := admin(t), filled(t, test.depth, message{})
			match := c.all(queue)
			if test.picks > 0 {
				match = c.picked(queue, c.picks(queue, everyNth(1, test.picks)...)...)
			}
			c.finish("bulkChangePriority", match, vars{"priority": 9, "requeue": true}).wantCounts(test.depth, 0)
			awaitDepth(t, queue, test.depth)
			if got := attribute(t, queue, "MessagesAcknowledged"); got != fmt.Sprint(test.depth) {
				t.Errorf("the broker requeued %s messages of %d", got, test.depth)
			}
		})
	}
}

func TestDeliverNowMakesTheScheduledMatchesDue(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, scheduled(tagged("a")), scheduled(tagged("b")), scheduled(tagged("b")), tagged("waiting"))

	c.bulk("bulkDeliverNow", c.all(queue), dryRun).at("matches").want(`{"value": 3, "exact": true}`)
	c.bulk("bulkDeliverNow", c.where(queue, "t = 'a'"), dryRun).at("matches.exact").want(`false`)
	c.finish("bulkDeliverNow", c.where(queue, "t = 'a'")).wantCounts(1, 0)
	c.queue(queue, "stats { scheduled }").at("stats.scheduled").want(`2`)
	c.finish("bulkDeliverNow", c.all(queue)).wantCounts(2, 0)
	if got := deliveredTexts(t, queue, 4); len(got) != 4 {
		t.Errorf("a consumer got %v, want all four", got)
	}
}
