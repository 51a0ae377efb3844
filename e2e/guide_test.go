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
	// At the guide's first pace these take over a minute, so the pause finds it running.
	const failed, stale = 15_000, 30
	dead := newQueue(t)
	orders := queueWith(t, vars{"deadLetterAddress": dead})
	newsletter := newQueue(t)
	sendMany(t, dead, stale, failedIn(newsletter))
	sendMany(t, dead, failed, failedIn(orders))

	c := shared.with(t, vars{"role": "operator"}, vars{"role": "auditor"}).on(guarded)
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
	follower := c.connect()
	follower.subscribe("follow", strings.Replace(g.step("Follow"), "bulkAction(", "state: bulkAction(", 1), id(action))
	until := func(state string) value {
		return follower.untilState(func(a value) bool { return a.at("state").text() == state })
	}

	c.query(g.step("Pause"), id(action)).at("bulkActionPause").succeeded()
	until("PAUSED")
	c.query(g.step("Resume"), id(action)).at("bulkActionResume.error").want("null")
	until("SUCCEEDED").wantCounts(failed-10, 0)
	awaitDepth(t, orders, failed)

	discard := g.step("Discard")
	c.query(discard).at("bulkDelete").wantOutcome("PREVIEWED").at("matches.value").want("%s", stale)
	wantDepth(t, dead, stale)
	deleting := c.query(strings.Replace(discard, "dryRun: true", "", 1)).at("bulkDelete").wantOutcome("STARTED")
	c.awaitAction(deleting.at("action.id").text(), "SUCCEEDED")
	awaitDepth(t, dead, 0)
	wantDepth(t, newsletter, 0)

	handover := g.step("Handover")
	eventually(t, "the trail has every step", func() bool {
		return c.query(handover).at("auditEntries.nodes.*.action").is(`["bulkDelete", "bulkRetry", "bulkActionResume", "bulkActionPause", "bulkRetry"]`)
	})
	if len(g.steps) > 0 {
		t.Errorf("these steps were not run: %q", g.steps)
	}
}
