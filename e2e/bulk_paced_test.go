package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func TestALimitImpliesPaceSoThatOneCanTryTenFirst(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	origin := newQueue(t)
	dead := queueWith(t, vars{"deadLetterAddress": origin})
	sendMany(t, dead, 50, failedIn(origin))

	for i, name := range []string{"bulkRetry", "bulkDeadLetter", "bulkDelete"} {
		c.finish(name, c.all(dead), options(vars{"limit": 10})).wantCounts(10, 0).at("paced").want(`true`)
		wantDepth(t, dead, 40-10*i)
	}
	wantDepth(t, origin, 20)
}

func TestAPacedActionIsPausedResumedAtANewRateByANewOwnerAndCancelled(t *testing.T) {
	needsPacing(t)
	c, other := admin(t).on(guarded), shared.with(t, vars{"role": "operator"}).on(guarded)
	queue, target := filled(t, 1000), newQueue(t)
	started := c.start("bulkMove", c.all(queue), to(target), crawling)
	steer := func(by client, name string, args ...vars) value {
		return by.mutate(name, merged(id(started), merged(args...)), "action { "+actionFields+" abilities { action allowed reasonRequired } }")
	}
	c.awaitProgress(started, 1)
	steer(c, "bulkActionResume", because).refused("CONFLICT", "already running")

	paused := steer(other, "bulkActionPause").succeeded().at("action").wantCounts(depth(t, target), 0)
	paused.at("state").want(`"PAUSED"`)
	paused.at("abilities").want(`[
		{"action": "bulkActionPause", "allowed": false, "reasonRequired": false},
		{"action": "bulkActionResume", "allowed": true, "reasonRequired": true},
		{"action": "bulkActionCancel", "allowed": true, "reasonRequired": false}]`)
	c.bulk("bulkDelete", c.all(queue)).refused("CONFLICT", "paused")

	steer(other, "bulkActionResume").refused("REASON_REQUIRED")
	resumed := steer(other, "bulkActionResume", because, vars{"pace": vars{"perSecond": 20}}).succeeded().at("action")
	resumed.at("actor").want("%s", "token:"+other.name)
	resumed.at("rateLimit").want(`20`)
	c.awaitProgress(started, int(paused.at("done.value").number())+10)

	cancelled := steer(c, "bulkActionCancel").succeeded().at("action").wantCounts(depth(t, target), 0)
	cancelled.at("state").want(`"CANCELLED"`)
	wantDepth(t, queue, 1000-depth(t, target))
	steer(c, "bulkActionResume", because).refused("CONFLICT", "has ended")
	c.trail(vars{"queue": queue, "action": "bulkMove", "outcome": "SUCCEEDED"}, "detail").at("0.detail.state").want(`"CANCELLED"`)
}

func TestARateIsNeverPassed(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c := admin(t)
	started := c.finish("bulkDelete", c.all(filled(t, 100)), pace(vars{"perSecond": 40})).at("id")

	a := c.query("{ bulkAction(id: " + started.String() + ") { createdAt finishedAt perSecond } }").at("bulkAction")
	// The first batch, of a quarter of a second's worth, goes at once.
	if took := a.at("finishedAt").time().Sub(a.at("createdAt").time()); took.Seconds() < 2.2 || a.at("perSecond").number() > 41 {
		t.Errorf("100 messages at 40 a second took %s: %s", took, a)
	}
}

func TestOthersAreServedBetweenBatchesAndLaterArrivalsAreLeftAlone(t *testing.T) {
	needsPacing(t)
	queue, target := filled(t, 30, tagged("old")), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("moveMessages", hang)
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 10, "perSecond": 10}))
	eventually(t, "a batch is out", func() bool { return proxy.InFlight("moveMessages") == 1 })
	sendMany(t, queue, 5, tagged("new"))

	browsing := c.begin(c.queueDocument(target, "messages { nodes { messageId } }"))
	release()
	if seen := len(browsing().at("data.queue.messages.nodes").items()); seen == 0 || seen == 30 {
		t.Errorf("a browse saw %d of 30, want it served between two batches", seen)
	}
	c.awaitAction(started, "SUCCEEDED").wantCounts(30, 0)
	c.bodies(queue).want(`["new", "new", "new", "new", "new"]`)
}

func TestAMessageThatFailsAgainIsNotRetriedTwice(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	dead := newQueue(t)
	origin := queueWith(t, vars{"deadLetterAddress": dead, "maxDeliveryAttempts": 1})
	// The urgent one comes back to the head of the queue, where a count alone would take it again and again.
	messages := append(texts("1", "2", "3", "4", "5", "6", "7", "8", "9"), message{Text: "urgent", Priority: new(9)})
	stop, err := artemis.Reject(t.Context(), origin)
	check(t, err)
	t.Cleanup(stop)
	send(t, origin, messages...)
	awaitDepth(t, dead, 10)
	before := c.messages(dead, "messageId").at("*.messageId").texts()

	c.finish("bulkRetry", c.all(dead), pace(vars{"batchSize": 1, "perSecond": 10})).wantCounts(10, 0)
	awaitDepth(t, dead, 10)
	if added := attribute(t, origin, "MessagesAdded"); added != "20" {
		t.Errorf("the origin has been sent %s messages, want 10 and 10 retries", added)
	}
	for _, now := range c.messages(dead, "messageId").at("*.messageId").texts() {
		if slices.Contains(before, now) {
			t.Errorf("message %s was never retried", now)
		}
	}
}

func TestSeveralOriginsAreRetriedTogetherFromTheHead(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	for _, settings := range []vars{{"maxSizeMessages": -1}, paging} {
		a, b, late := newQueue(t), createQueue(t, localbroker.Queue{Name: unique(`it's "b"`)}), newQueue(t)
		dead := queueWith(t, settings)
		cycle := []message{failedIn(a), failedIn(a), failedIn(b)}
		sendSingly(t, dead, slices.Repeat(cycle, 4)...)
		sendMany(t, dead, 588, cycle...)
		sendMany(t, dead, 100, failedIn(late))

		c.finish("bulkRetry", c.all(dead), pace(vars{"batchSize": 60}, vars{"limit": 120})).wantCounts(120, 0)
		// The shares come from a browse, which misses a message that is being read from a page file.
		if toA, toB := depth(t, a), depth(t, b); toA+toB != 120 || toB < 30 || toB > 50 {
			t.Errorf("of the first 120, %d and %d were retried, want about 80 and 40", toA, toB)
		}
		preview := c.bulk("bulkRetry", c.all(dead), paced, dryRun)
		preview.wantNotice("RETRY_DESTINATION", a, late)
		c.finish("bulkRetry", c.all(dead), paced).wantCounts(580, 0)
		for queue, want := range map[string]int{a: 400, b: 200, late: 100, dead: 0} {
			wantDepth(t, queue, want)
		}
	}
}

func TestAPacedActionPausesAndSaysWhyWhenACheckFails(t *testing.T) {
	needsPacing(t)
	for _, test := range []struct {
		code, mentions string
		// spoil returns the way to put it right.
		spoil func(t *testing.T, owner client, queue, target string) func()
	}{
		{"WOULD_LOSE_MESSAGES", "disabled", func(t *testing.T, _ client, _, target string) func() {
			onQueue(t, target, "disable()", nil)
			return func() { onQueue(t, target, "enable()", nil) }
		}},
		{"FORBIDDEN", "owner", func(t *testing.T, owner client, _, _ string) func() {
			owner.server.admin(t).mutate("grantDelete", id(owner.query("{ viewer { grants { id } } }").at("viewer.grants.0.id").text())).succeeded()
			return nil
		}},
		{"UNAUTHENTICATED", "owner", func(t *testing.T, owner client, _, _ string) func() {
			owner.server.admin(t).mutate("tokenRevoke", vars{"name": owner.name}).succeeded()
			return nil
		}},
	} {
		t.Run(test.mentions, func(t *testing.T) {
			queue, target := filled(t, 20), newQueue(t)
			f, proxy := behindProxy(t, "")
			c, owner := f.admin(t), f.with(t, vars{"role": "operator"})
			release := proxy.Inject("moveMessages", faultproxy.HangAfter)
			started := owner.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 5}))
			awaitDepth(t, target, 1)
			mend := test.spoil(t, owner, queue, target)
			release()

			cause := c.awaitAction(started, "PAUSED").wantCounts(1, 0).at("error")
			cause.at("code").want("%s", test.code)
			wantContains(t, cause.at("message").text(), test.mentions)
			if mend != nil {
				c.bulk("bulkActionResume", id(started)).refused(test.code)
				mend()
			}
			c.bulk("bulkActionResume", id(started)).succeeded()
			c.awaitAction(started, "SUCCEEDED").wantCounts(20, 0).at("error").want(`null`)
			wantDepth(t, target, 20)
		})
	}
}

func TestAPacedActionWarnsOfConsumersOnItsSource(t *testing.T) {
	needsPacing(t)
	queue := filled(t, 3)
	admin(t).bulk("bulkDelete", admin(t).all(queue), paced, dryRun).wantNoNotice("SOURCE_HAS_CONSUMERS")
	hold(t, queue, 1)
	admin(t).bulk("bulkDelete", admin(t).all(queue), paced, dryRun).wantNotice("SOURCE_HAS_CONSUMERS", "1 consumer")
	admin(t).finish("bulkDelete", admin(t).all(queue), paced).wantCounts(2, 0)
}

// It is not parallel: it tampers with the one discard queue.
func TestAPacedDeleteUsesAHiddenDisabledQueueThatItChecksBeforeEachBatch(t *testing.T) {
	if !canPace() {
		t.Skip("this broker cannot be paced")
	}
	const discard = "fletch.discard"
	queue := filled(t, 10)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("moveMessages", faultproxy.HangAfter)
	started := c.start("bulkDelete", c.all(queue), pace(vars{"batchSize": 5}))
	awaitDepth(t, queue, 5)
	onQueue(t, discard, "enable()", nil)
	release()
	// Without `pace` it needs no such queue, even where batches would be safer.
	c.bulk("bulkDelete", c.all(pagingQueue(t, 20)), dryRun).wantOutcome("PREVIEWED").wantNoNotice("IN_BATCHES")

	wantContains(t, c.awaitAction(started, "PAUSED").at("error.message").text(), discard)
	onQueue(t, discard, "disable()", nil)
	c.bulk("bulkActionResume", id(started)).succeeded()
	c.awaitAction(started, "SUCCEEDED").wantCounts(10, 0)
	if added := attribute(t, discard, "MessagesAdded"); added != "0" {
		t.Errorf("the discard queue has kept %s messages", added)
	}
	c.awaitListed(map[string]int{discard: 0})
	c.query(listQueues, vars{"filter": vars{"names": discard}}).at("queues.totalCount").want(`0`)
}

func TestABatchWithNoAnswerPausesTheActionAndCountsAgainstItsLimit(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target := filled(t, 50), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("moveMessages", faultproxy.HangAfter)
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 10}, vars{"limit": 30}))
	awaitDepth(t, target, 1)
	remove := proxy.Inject("moveMessages", faultproxy.ResetAfter)
	release()

	paused := c.awaitAction(started, "PAUSED")
	paused.at("error.code").want(`"NO_ANSWER"`)
	paused.at("done.exact").want(`false`)
	paused.at("done").wantNotice("BATCH_IN_DOUBT", "9 messages")
	remove()
	c.bulk("bulkActionResume", id(started)).succeeded()
	c.awaitAction(started, "SUCCEEDED").at("done.value").want(`21`)
	wantDepth(t, target, 30)
}

func TestAShutdownParksAPacedActionWithAnExactCount(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target := filled(t, 1000), newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"perSecond": 20}))
	c.awaitProgress(started, 1)

	check(t, f.stop())
	check(t, f.start(nil))
	c.awaitAction(started, "PAUSED").wantCounts(depth(t, target), 0).wantNotice("INTERRUPTED", "resume")
	c.awaitState("ACTIVE")
	c.bulk("bulkActionResume", id(started), vars{"pace": vars{}}).succeeded()
	c.awaitAction(started, "SUCCEEDED").wantCounts(1000, 0).wantNoNotice("INTERRUPTED")
}

func TestKillingTheServerAtRandomPointsLosesNothingAndNeverPassesTheLimit(t *testing.T) {
	needsPacing(t)
	const total, limit, batch = 1000, 900, 5
	messages := make([]message, total)
	for i := range messages {
		messages[i].Text = fmt.Sprint(i)
	}
	queue, target := newQueue(t, messages...), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": batch, "perSecond": 25}, vars{"limit": limit}))

	random := rand.New(rand.NewPCG(4, 4))
	const kills = 6
	for round := range kills {
		// With a batch certainly out and not sent on, out and done, or wherever the kill happens to land.
		calls := proxy.Count("moveMessages") + 1 + random.IntN(5)
		eventually(t, "some batches have been sent", func() bool { return proxy.Count("moveMessages") >= calls })
		release := func() {}
		if round%3 < 2 {
			release = proxy.Inject("moveMessages", []faultproxy.Fault{hang, faultproxy.HangAfter}[round%3])
			calls = proxy.Count("moveMessages")
			eventually(t, "a batch is held", func() bool { return proxy.Count("moveMessages") >= calls && proxy.Held("moveMessages") == 1 })
		}
		check(t, f.kill())
		eventually(t, "the proxy has seen the server go", func() bool { return proxy.InFlight("moveMessages") == 0 })
		release()

		check(t, f.start(nil))
		paused := c.awaitAction(started, "PAUSED")
		if done := int(paused.at("done.value").number()); done > depth(t, target) || paused.at("done.exact").is("true") && done != depth(t, target) {
			t.Fatalf("%d are in the target, and the action is %s", depth(t, target), paused)
		}
		c.awaitState("ACTIVE")
		var faster vars
		if round == kills-1 {
			faster = vars{"pace": vars{}}
		}
		c.bulk("bulkActionResume", id(started), faster).succeeded()
	}

	c.awaitAction(started, "SUCCEEDED")
	if moved := depth(t, target); moved > limit || moved < limit-kills*batch {
		t.Errorf("%d were moved, with a limit of %d", moved, limit)
	}
	everywhere := append(c.bodies(target).texts(), c.bodies(queue).texts()...)
	slices.Sort(everywhere)
	if len(everywhere) != total || len(slices.Compact(everywhere)) != total {
		t.Errorf("the two queues do not hold each of the %d messages once", total)
	}
}
