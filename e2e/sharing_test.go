package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
)

const executions = "fletch_subscription_executions"

func viewerOf(queue string) vars { return vars{"role": "viewer", "queue": queue} }

func TestSubscribersShareAnExecutionOnlyWithTheSameRights(t *testing.T) {
	anyVersion(t)
	common, extra := newQueue(t), newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	c.awaitListed(map[string]int{common: 0, extra: 0})
	const field = "queueDepths(orderBy: NAME) { queue depth }"
	const one, both = `[{"queue": %s, "depth": %s}]`, `[{"queue": %s, "depth": %s}, {"queue": %s, "depth": %s}]`
	founder, twin, narrow := f.with(t, viewerOf(common), viewerOf(extra)), f.with(t, viewerOf(extra), viewerOf(common)), f.with(t, viewerOf(common))

	ofFounder := founder.watch(field)
	ofFounder.next().want(both, common, 0, extra, 0)
	ofTwin, ofNarrow := twin.listen("subscription { state: "+field+" }"), narrow.watch(field)
	ofTwin.next().want(both, common, 0, extra, 0)
	ofNarrow.next().want(one, common, 0)
	c.wantMetric(executions, 2)

	c.publish(extra, vars{"text": "a"}).succeeded()
	ofFounder.next().want(both, common, 0, extra, 1)
	ofTwin.next().want(both, common, 0, extra, 1)

	// The execution belongs to the rights, and outlasts whoever started it.
	c.mutate("tokenRevoke", vars{"name": founder.name}).succeeded()
	c.publish(common, vars{"text": "b"}).succeeded()
	ofFounder.read().at("payload.0.extensions.code").want(`"UNAUTHENTICATED"`)
	ofTwin.next().want(both, common, 1, extra, 1)
	ofNarrow.next().want(one, common, 1)

	c.mutate("grantDelete", id(twin.query("{ viewer { grants { id queue } } }").at("viewer.grants").where("queue", extra).at("id").text())).succeeded()
	c.publish(extra, vars{"text": "c"}).succeeded()
	ofTwin.next().want(one, common, 1)
	c.awaitMetric(executions, 1)
}

func TestASharedSubscriptionFollowsAGrantAndATokenThatExpire(t *testing.T) {
	anyVersion(t)
	kept, lost := newQueue(t), newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	f.admin(t).awaitListed(map[string]int{kept: 0, lost: 0})
	const field = "queueDepths(orderBy: NAME) { queue }"
	f.with(t, viewerOf(kept), viewerOf(lost)).watch(field).next().want(`[{"queue": %s}, {"queue": %s}]`, kept, lost)
	losing, ending := f.with(t, viewerOf(kept), viewerOf(lost)), f.with(t, viewerOf(kept), viewerOf(lost))
	ofLosing, ofEnding := losing.watch(field), ending.watch(field)
	ofLosing.next()
	ofEnding.next()

	// The server most likely loads this before either time comes, and has no further change to go by.
	soon := time.Now().Add(2 * time.Second).UnixMilli()
	f.sql(t, fmt.Sprintf(`UPDATE grants SET expires_at = %d WHERE subject = 'token:%s' AND queue = '%s';
		UPDATE tokens SET expires_at = %d WHERE name = '%s'; UPDATE policy_revision SET revision = revision + 1`, soon, losing.name, lost, soon+1000, ending.name))
	ofLosing.next().want(`[{"queue": %s}]`, kept)
	ofEnding.wantEnd("UNAUTHENTICATED")
}

func TestSubscribersWithOtherVariablesOrOperationsDoNotShare(t *testing.T) {
	anyVersion(t)
	a, b := newQueue(t), newQueue(t)
	const document = `subscription Name($q: String!) { state: queueDepth(broker: "open-1", queue: $q) { queue } }
		subscription Depth($q: String!) { state: queueDepth(broker: "open-1", queue: $q) { depth } }`
	s := admin(t).connect()
	for i, test := range []struct{ operation, queue, want string }{
		{"Name", a, asJSON(vars{"queue": a})}, {"Name", b, asJSON(vars{"queue": b})}, {"Depth", b, `{"depth": 0}`}, {"Name", a, asJSON(vars{"queue": a})},
	} {
		s.write(vars{"id": fmt.Sprint(i), "type": "subscribe", "payload": vars{"query": document, "operationName": test.operation, "variables": vars{"q": test.queue}}})
		s.read().want(`{"id": %s, "type": "next", "payload": {"data": {"state": `+test.want+`}}}`, fmt.Sprint(i))
	}
}

func TestALatecomerToSharedBulkActionsHearsOfThoseUnderWayAndNoOthers(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	c.awaitState("ACTIVE")
	const field = "bulkActions(filter: {states: [PAUSED, CANCELLED]}) { id state }"
	early := c.watch(field)
	paused := func() string {
		action := c.start("bulkDelete", c.all(filled(t, 200)), crawling)
		c.mutate("bulkActionPause", id(action)).succeeded()
		early.until(`{"id": %s, "state": "PAUSED"}`, action)
		return action
	}
	resumed, cancelled := paused(), paused()
	c.mutate("bulkActionResume", merged(id(resumed), because)).succeeded()
	c.mutate("bulkActionCancel", id(cancelled)).succeeded()
	waiting := []string{paused(), paused()}

	late := c.watch(field)
	heard := []string{late.next().at("id").text(), late.next().at("id").text()}
	if !slices.Contains(heard, waiting[0]) || !slices.Contains(heard, waiting[1]) {
		t.Errorf("a latecomer heard first of %v, want %v", heard, waiting)
	}
	c.wantMetric(executions, 1)
	c.mutate("bulkActionCancel", id(resumed)).succeeded()
	late.until(`{"id": %s, "state": "CANCELLED"}`, resumed)
}

// bulky makes each state of a queue far larger than what the kernel holds for a connection.
func bulky(t *testing.T, configuration string) (c client, queue, field string) {
	t.Helper()
	prefix := unique("bulky")
	depths := map[string]int{}
	for i := range 10 {
		depths[createQueue(t, localbroker.Queue{Name: fmt.Sprint(prefix, ".", i)})] = 0
	}
	c = startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+configuration).admin(t)
	c.awaitListed(depths)
	var columns strings.Builder
	for i := range 230 {
		fmt.Fprintf(&columns, "x%0199d: queue ", i)
	}
	return c, prefix + ".0", fmt.Sprintf(`queueDepths(filter: {names: ["%s.*"]}, orderBy: NAME) { depth %s}`, prefix, &columns)
}

func TestASlowReaderGetsTheNewestStateAndDelaysNobody(t *testing.T) {
	anyVersion(t)
	c, queue, field := bulky(t, "subscriptions: {dropAfter: 10m}")
	var slow []func() value
	for range 4 {
		slow = append(slow, c.watch(field).next, c.listen("subscription { state: "+field+" }").next)
	}
	quick := c.watch(field)
	const changes = 20
	for n := 1; n <= changes; n++ {
		c.publish(queue, vars{"text": "a"}).succeeded()
		quick.untilState(func(state value) bool { return state.at("0.depth").is("%s", n) })
	}

	for _, next := range slow {
		skipped := changes
		for !next().at("0.depth").is("%s", changes) {
			skipped--
		}
		if skipped < changes/2 {
			t.Errorf("a reader that took nothing skipped only %d of %d states", skipped, changes)
		}
	}
}

func TestAReaderThatTakesNothingIsDropped(t *testing.T) {
	anyVersion(t)
	c, queue, field := bulky(t, "subscriptions: {keepAlive: 100ms, dropAfter: 3s}")
	talking := c.watch(field)
	c.listen("subscription { state: " + field + " }")

	eventually(t, "both are dropped", func() bool {
		_ = talking.conn.WriteJSON(vars{"type": "pong"}) // which shows it alive, and fails once it is dropped
		c.publish(queue, vars{"text": "a"}).succeeded()
		m := c.scrape()
		return m[`fletch_connections{transport="sse"}`] == 0 && m[`fletch_connections{transport="graphql-transport-ws"}`] == 0
	})
}

func TestALatecomerIsNotSentWhatARuleHasHiddenSince(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c, queue := ownServer(t), filled(t, 100, carded("4111"))
	action := c.start("bulkDelete", c.where(queue, "card = '4111'"), crawling)
	c.mutate("bulkActionPause", id(action)).succeeded()
	c.awaitAction(action, "PAUSED")
	const field = "bulkActions { selector }"
	early := c.watch(field)
	early.next().want(`{"selector": "card = '4111'"}`)

	c.maskCards(queue)
	c.watch(field).next().want(`{"selector": "card = '••••'"}`)
	early.until(`{"selector": "card = '••••'"}`)
}

func TestASubscriberWhoseGrantsChangeStillHearsHowAnActionEnds(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c := ownServer(t)
	for _, newRightsHaveAFeed := range []bool{false, true} {
		queue := filled(t, 100)
		action := c.start("bulkDelete", c.all(queue), crawling)
		viewer := c.server.with(t, viewerOf(queue))
		s := viewer.watch("bulkActions { state }")
		if s.next(); newRightsHaveAFeed {
			c.server.with(t, viewerOf(queue), viewerOf("other")).watch("bulkActions { state }").next()
		}
		c.mutate("bulkActionPause", id(action)).succeeded()
		s.until(`{"state": "PAUSED"}`)

		c.mutate("grantCreate", vars{"input": vars{"subject": "token:" + viewer.name, "role": "viewer", "queue": "other"}}).succeeded()
		c.mutate("bulkActionCancel", id(action)).succeeded()
		s.until(`{"state": "CANCELLED"}`)
	}
}
