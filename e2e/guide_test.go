package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// guide is the examples of a page, of which a test must take each, in order.
type guide struct {
	t     *testing.T
	steps []string
	names *strings.Replacer
}

var operationName = regexp.MustCompile(`^\w+ (\w+)`)

func (g *guide) step(name string) string {
	g.t.Helper()
	if len(g.steps) == 0 || operationName.FindStringSubmatch(g.steps[0])[1] != name {
		g.t.Fatalf("the guide does not go on with %s, but with %q", name, g.steps)
	}
	text := g.steps[0]
	g.steps = g.steps[1:]
	return g.names.Replace(text)
}

func TestTheGuideEmptiesADeadLetterQueue(t *testing.T) {
	needsPacing(t)
	// That is more than an old broker may pass over in a paging queue.
	const failed, stale, maxTargetDepth = 10_500, 30, 1000
	dead := queueWith(t, vars{"maxSizeBytes": 1 << 20, "pageSizeBytes": 1 << 19})
	orders := queueWith(t, vars{"deadLetterAddress": dead, "maxDeliveryAttempts": 1})
	newsletter := newQueue(t)
	c := startFletch(t, fourBrokers(overAMQP())).with(t, vars{"role": "operator"}, vars{"role": "auditor"}).on(guarded)
	eventually(t, "fletch knows the dead-letter queue", func() bool { return c.queue(dead, "stats { purpose }").at("stats.purpose").is(`"DEAD_LETTER"`) })
	sendMany(t, dead, stale, failedIn(newsletter))
	sendMany(t, dead, failed, failedIn(orders))

	g := guide{t, findAll(t, graphQLBlock, "docs/dead-letters.md"), strings.NewReplacer(
		`"default"`, asJSON(guarded), `"DLQ"`, asJSON(dead), `"orders"`, asJSON(orders), `"newsletter"`, asJSON(newsletter),
		"orders-after-the-stock-outage", unique("key"))}

	// Other tests' trouble could fill the page.
	wrong := strings.Replace(g.step("Wrong"), "findings", "findings(filter: {names: "+asJSON(dead)+"})", 1)
	eventually(t, "the findings lead to the dead letters", func() bool {
		return strings.Contains(c.query(wrong).String(), "DEAD_LETTERS_ARRIVING")
	})
	buckets := c.query(g.step("Survey")).at("queue.countByOriginalAddress.buckets")
	buckets.at("*.value").want("[%s, %s]", orders, newsletter)
	sample := c.query(g.step("Sample"), vars{"selector": buckets.at("0.selector").text()})
	sample.at("queue.messages.nodes.*.origin.address").want("%s", []string{orders, orders, orders, orders, orders})
	c.query(g.step("Destination")).at("queue.stats.depth").want("0")

	ten := c.query(g.step("TryTen")).at("bulkRetry").wantOutcome("STARTED")
	c.awaitAction(ten.at("action.id").text(), "SUCCEEDED")
	awaitDepth(t, orders, 10)
	c.query(g.step("CheckTen"), id(ten.at("action.id").text())).at("bulkAction.done.value").want("10")

	preview := c.query(g.step("Preview")).at("bulkRetry").wantOutcome("PREVIEWED")
	wantContains(t, preview.at("notices").String(), orders)
	if matches := preview.at("matches"); matches.at("exact").is("true") {
		matches.at("value").want("%s", failed-10)
	}

	start := g.step("Start")
	action := c.query(start).at("bulkRetry").wantOutcome("STARTED").at("action.id").text()
	c.query(start).at("bulkRetry.action.id").want("%s", action)
	follow := strings.Replace(g.step("Follow"), "bulkAction(", "state: bulkAction(", 1)
	until := func(state string) value {
		follower := c.connect()
		follower.subscribe("follow", follow, id(action))
		return follower.untilState(func(a value) bool { return a.at("state").text() == state })
	}

	processed := 0
	consume := func(most int) {
		n := depth(t, orders)
		if n > maxTargetDepth {
			t.Fatalf("the target holds %d", n)
		}
		if n > 0 {
			processed += len(receive(t, orders, min(n, most)))
		}
	}

	// The consumer is slow,
	c.awaitWaiting(action)
	for processed < 600 {
		consume(100)
	}
	// then broken,
	mend, err := artemis.Reject(t.Context(), orders)
	check(t, err)
	t.Cleanup(mend)
	paused := until("PAUSED")
	wantContains(t, paused.at("error.message").text(), "pauseAfterArrivals")
	if sent := int(paused.at("done.value").number()); sent > processed+maxTargetDepth+500 {
		t.Errorf("it paused only after %d", sent)
	}
	awaitDepth(t, orders, 0)
	mend()
	awaitDepth(t, dead, stale+failed-processed)
	// and then mended.
	c.query(g.step("Resume"), id(action)).at("bulkActionResume.error").want("null")
	consumeUntilDone := func(action string) {
		for state := "RUNNING"; state == "QUEUED" || state == "RUNNING"; state = c.action(action).at("state").text() {
			consume(maxTargetDepth)
		}
		c.awaitAction(action, "SUCCEEDED")
		consume(maxTargetDepth)
	}
	consumeUntilDone(action)
	withNewKey := strings.Replace(start, `idempotencyKey: "`, `idempotencyKey: "again-`, 1)
	consumeUntilDone(c.query(withNewKey).at("bulkRetry").wantOutcome("STARTED").at("action.id").text())
	until("SUCCEEDED").wantCounts(failed-10, 0)
	if processed != failed {
		t.Errorf("%d were processed, want each of %d once", processed, failed)
	}

	bin := c.query(g.step("Park")).at("bulkPark").wantOutcome("STARTED").at("action.id").text()
	c.awaitAction(bin, "SUCCEEDED")
	wantDepth(t, dead, 0)
	c.awaitAction(c.query(g.step("Undo"), id(bin)).at("binRestore").wantOutcome("STARTED").at("action.id").text(), "SUCCEEDED")

	discard := g.step("Discard")
	c.query(discard).at("bulkDelete").wantOutcome("PREVIEWED").at("matches.value").want("%s", stale)
	wantDepth(t, dead, stale)
	deleting := c.query(strings.Replace(discard, "dryRun: true", "", 1)).at("bulkDelete").wantOutcome("STARTED")
	c.awaitAction(deleting.at("action.id").text(), "SUCCEEDED")
	awaitDepth(t, dead, 0)
	wantDepth(t, newsletter, 0)

	handover := g.step("Handover")
	eventually(t, "the trail has every step", func() bool {
		return c.query(handover).at("auditEntries.nodes.*.action").is(`["bulkDelete", "binRestore", "bulkPark", "bulkRetry", "bulkRetry", "bulkActionResume", "bulkRetry"]`)
	})
	if len(g.steps) > 0 {
		t.Errorf("these steps were not run: %q", g.steps)
	}
}
