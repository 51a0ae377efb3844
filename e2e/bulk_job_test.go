package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func TestAQueueTakesOneActionAtATimeAndAKeyStartsOnlyOne(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c, other := admin(t), shared.with(t, vars{"role": "operator"})
	queue, target := filled(t, 100), newQueue(t)
	key := vars{"idempotencyKey": unique("key")}
	args := merged(c.all(queue), to(target), pace(vars{"perSecond": 1}, key))
	first := c.bulk("bulkMove", args).wantOutcome("STARTED")
	started := first.at("action.id").text()

	other.bulk("bulkDelete", c.all(queue)).refused("CONFLICT", started, "token:admin")
	c.bulk("bulkMove", args, pace(vars{"perSecond": 2}, key)).refused("CONFLICT", "other arguments")
	c.mutate("bulkActionCancel", id(started)).succeeded()
	left := depth(t, queue)

	again := c.bulk("bulkMove", args).wantOutcome("STARTED")
	again.wantNotice("REPEATED")
	again.at("action.id").want("%s", started)
	again.at("action.state").want(`"CANCELLED"`)
	again.at("auditId").want(first.at("auditId").String())
	other.finish("bulkDelete", c.all(queue)).wantCounts(left, 0)
}

func TestTheTrailHasAnActionsIntentAndItsOutcomeWithItsCounts(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	queue := newQueue(t, tagged("a"), tagged("a"), tagged("b"))
	result := c.bulk("bulkDelete", c.where(queue, "t = 'a'"))
	started := result.at("action.id").text()

	var entries value
	eventually(t, "the outcome is in the trail", func() bool {
		entries = c.trail(vars{"queue": queue}, "intentId actor action bulkActionId reason outcome detail")
		return len(entries.items()) == 2
	})
	entries.want(`[
		{"intentId": %s, "actor": "token:admin", "action": "bulkDelete", "bulkActionId": %s, "reason": "a test", "outcome": "SUCCEEDED",
			"detail": {"selector": "t = 'a'", "state": "SUCCEEDED", "matches": 2, "done": 2, "doneExact": true, "skipped": 0}},
		{"intentId": null, "actor": "token:admin", "action": "bulkDelete", "bulkActionId": %s, "reason": "a test", "outcome": "STARTED",
			"detail": {"selector": "t = 'a'", "all": false, "matches": 2}}]`, result.at("auditId").text(), started, started)
}

func TestActionsAreListedAndFollowedOnlyWhereTheyMayBeViewed(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c := admin(t)
	queue, hidden := filled(t, 100), filled(t, 1)
	viewer := shared.with(t, vars{"role": "viewer", "queue": queue})
	ended := c.finish("bulkDelete", c.all(queue), options(vars{"limit": 1})).at("id").text()
	running := c.start("bulkDelete", c.all(queue), crawling)

	all := viewer.watch("bulkActions { id state }")
	all.next().at("id").want("%s", running)
	one := viewer.watch(`bulkAction(id: "` + running + `") { state done { value } }`)
	one.untilState(func(a value) bool { return a.at("done.value").number() >= 2 })
	secret := c.finish("bulkDelete", c.all(hidden)).at("id").text()
	viewer.mutate("bulkActionCancel", id(running)).refused("FORBIDDEN", "messages.delete")
	viewer.mutate("bulkActionCancel", id(secret)).refused("NOT_FOUND")
	c.mutate("bulkActionCancel", id(running)).succeeded()

	all.untilState(func(a value) bool {
		a.at("id").want("%s", running)
		return a.at("state").is(`"CANCELLED"`)
	})
	one.until(`{"state": "CANCELLED", "done": {"value": %s}}`, 99-depth(t, queue))
	one.read().at("type").want(`"complete"`)
	viewer.action(secret).want(`null`)
	viewer.watch(`bulkAction(id: "` + secret + `") { id }`).wantEnd("NOT_FOUND")

	const list = `query($filter: BulkActionFilter, $after: String) { bulkActions(filter: $filter, first: 1, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } } }`
	page := viewer.query(list).at("bulkActions")
	page.at("nodes.*.id").want("[%s]", running)
	viewer.query(list, vars{"after": page.at("pageInfo.endCursor").raw}).at("bulkActions.nodes.*.id").want("[%s]", ended)
	c.query(list, vars{"filter": vars{"queue": queue, "states": []string{"SUCCEEDED"}}}).at("bulkActions.nodes.*.id").want("[%s]", ended)
}

func TestACallWithNoAnswerInTimeIsUnknownUntilItsAnswerComes(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 5)
	f, proxy := behindProxy(t, "bulk: {answerTimeout: 2s}")
	c := f.admin(t)
	answer := proxy.Inject("removeMessages", faultproxy.HangAfter)
	started := c.start("bulkDelete", c.all(queue))

	unknown := c.awaitAction(started, "UNKNOWN")
	unknown.at("error.code").want(`"NO_ANSWER"`)
	unknown.at("done.exact").want(`false`)
	unknown.wantNotice("OUTCOME_UNKNOWN", "Look at the queue first", "running this again")
	outcomes := func(want string) func() bool {
		return func() bool { return c.trail(vars{"queue": queue}, "outcome").at("*.outcome").is(want) }
	}
	eventually(t, "the trail says the same", outcomes(`["UNKNOWN", "STARTED"]`))

	answer()
	late := c.awaitAction(started, "SUCCEEDED").wantCounts(5, 0)
	late.wantNotice("ANSWERED_LATE")
	late.wantNoNotice("OUTCOME_UNKNOWN")
	late.at("error").want(`null`)
	eventually(t, "the trail has the answer", outcomes(`["SUCCEEDED", "UNKNOWN", "STARTED"]`))
	if n := proxy.Count("removeMessages"); n != 1 {
		t.Errorf("the call was sent %d times", n)
	}
}

func TestACallThatIsOutIsEstimatedCannotBeCancelledAndIsUnknownAfterARestart(t *testing.T) {
	anyVersion(t)
	for name, end := range map[string]func(*fletch) error{"stop": (*fletch).stop, "kill": (*fletch).kill} {
		t.Run(name, func(t *testing.T) {
			queue, waiting := filled(t, 5), filled(t, 1)
			f, proxy := behindProxy(t, "")
			c := f.admin(t)
			proxy.Inject("removeMessages", faultproxy.HangAfter)
			out := c.start("bulkDelete", c.all(queue))

			c.awaitProgress(out, 5)
			c.action(out).at("done.exact").want(`false`)
			for _, steer := range []string{"bulkActionCancel", "bulkActionPause"} {
				c.mutate(steer, id(out)).refused("CONFLICT", "once it is sent")
			}
			c.bulk("bulkActionCancel", id(c.start("bulkDelete", c.all(waiting)))).succeeded().at("action.state").want(`"CANCELLED"`)
			queued := c.start("bulkDelete", c.all(waiting))

			check(t, end(f))
			check(t, f.start(nil))
			c.awaitAction(out, "UNKNOWN").wantNotice("OUTCOME_UNKNOWN")
			c.awaitAction(queued, "CANCELLED").wantCounts(0, 0).wantNotice("INTERRUPTED", "nothing was changed")
			c.trail(vars{"queue": queue, "action": "bulkDelete"}, "outcome").at("*.outcome").want(`["UNKNOWN", "STARTED"]`)
			wantDepth(t, waiting, 1)
		})
	}
}

func TestALostConnectionIsUnknownAndABusyBrokerChangesNothing(t *testing.T) {
	anyVersion(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)

	remove := proxy.Inject("removeMessages", faultproxy.ResetAfter)
	c.awaitAction(c.start("bulkDelete", c.all(filled(t, 3))), "UNKNOWN")
	remove()
	proxy.Inject("removeMessages", faultproxy.Busy)
	c.awaitAction(c.start("bulkDelete", c.all(filled(t, 3))), "FAILED").wantCounts(0, 0).at("error.code").want(`"BROKER_BUSY"`)
}

func TestACallIsNotSentIfItsTargetChangedWhileItWaited(t *testing.T) {
	anyVersion(t)
	queue, target := filled(t, 3), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("browse(", hang)
	browsing := c.begin(c.queueDocument(queue, "messages { hasNextPage }"))
	eventually(t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })

	started := c.start("bulkMove", c.all(queue), to(target))
	onQueue(t, target, "disable()", nil)
	release()
	browsing()
	failed := c.awaitAction(started, "FAILED").wantCounts(0, 0)
	failed.at("error.code").want(`"WOULD_LOSE_MESSAGES"`)
	failed.wantNotice("NOTHING_SENT")
	wantDepth(t, queue, 3)
}

func TestExpectAtMostStillHoldsAfterAWaitForTheLock(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 3)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("browse(", hang)
	browsing := c.begin(c.queueDocument(queue, "messages { hasNextPage }"))
	eventually(t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })

	started := c.start("bulkDelete", c.all(queue), options(vars{"expectAtMost": 3}))
	sendMany(t, queue, 5)
	polls := proxy.Count("DiskStoreUsage")
	eventually(t, "it has waited a while", func() bool { return proxy.Count("DiskStoreUsage") > polls+1 })
	release()
	browsing()
	c.awaitAction(started, "FAILED").at("error.code").want(`"TOO_MANY_MATCHES"`)
	wantDepth(t, queue, 8)
}

func TestARepeatThatOvertakesItsFirstRequestGetsTheSameAction(t *testing.T) {
	anyVersion(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := merged(because, c.where(filled(t, 3, tagged("a")), "t = 'a'"), options(vars{"idempotencyKey": "once"}))
	release := proxy.Inject("countMessages", hang)
	first := c.begin(mutation("bulkDelete", args, "action { id }"), args)
	eventually(t, "the first is counting", func() bool { return proxy.InFlight("countMessages") == 1 })
	second := c.begin(mutation("bulkDelete", args, "action { id }"), args)
	c.query("{ viewer { subject } }")
	release()

	second().at("data.result.action").want(first().at("data.result").wantOutcome("STARTED").at("action").String())
}

func TestAPausedActionIsNotResumedOnAQueueThatWasMadeAgain(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c, queue := admin(t), filled(t, 100)
	started := c.start("bulkDelete", c.all(queue), crawling)
	c.mutate("bulkActionPause", id(started)).succeeded()
	destroyQueue(t, queue)
	send(t, createQueue(t, localbroker.Queue{Name: queue}), texts("new")...)

	c.bulk("bulkActionResume", id(started)).refused("CONFLICT", "made again")
	c.mutate("bulkActionCancel", id(started)).succeeded()
	wantDepth(t, queue, 1)
}

func TestAnOutcomeReachesTheTrailOnceThatWorksAgainAndThePlanIsErased(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 1)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	mend := f.breakTrail(t, "NEW.intent_id <> 0")

	c.finish("bulkDelete", c.all(queue))
	eventually(t, "the failure is logged", func() bool { return strings.Contains(f.stderr.String(), "cannot take a bulk action's outcome") })
	mend()
	eventually(t, "the outcome is in the trail", func() bool { return len(c.trail(vars{"queue": queue, "outcome": "SUCCEEDED"}, "id").items()) == 1 })
	f.sql(t, "CREATE TABLE must_be_zero (n INTEGER CHECK (n = 0)); INSERT INTO must_be_zero SELECT count(plan) FROM bulk_actions")
}

func TestDepthKeepsFlowingWhileARealCallHoldsTheLock(t *testing.T) {
	anyVersion(t)
	own := ownBroker(t, localbroker.Options{})
	for _, name := range []string{"source", "target"} {
		check(t, own.CreateQueue(t.Context(), localbroker.Queue{Name: name}))
	}
	check(t, own.SetAddressSettings(t.Context(), "source", merged(paging, vars{"pageSizeBytes": 1 << 20})))
	const n = 40_000
	check(t, own.SendMany(t.Context(), "source", n))
	c := startFletch(t, strings.Replace(oneEnvironment(configOf(open, own)), "200ms", "20ms", 1)).admin(t)
	c.awaitState("ACTIVE")
	watching := c.watchDepth("source", "depth")
	watching.until(`{"depth": %s}`, n)

	// With a consumer the move cannot go in batches.
	release, err := own.Hold(t.Context(), "source", 0)
	check(t, err)
	defer release()
	started := c.start("bulkMove", c.all("source"), to("target"))
	if seen := watching.untilState(func(s value) bool { return s.at("depth").number() < n }); seen.at("depth").number() <= 0 {
		t.Error("no depth came between the start of the move and its end")
	}
	c.awaitAction(started, "SUCCEEDED").at("paced").want("false")
}
