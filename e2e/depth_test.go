package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
	"fletch/graph"
)

func TestADepthSubscriptionSendsTheStateAtOnceAndThenEachChange(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a")...)
	s := admin(t).watchDepth(queue, "queue depth stale")

	s.until(`{"queue": %s, "depth": 1, "stale": false}`, queue)
	send(t, queue, texts("b", "c")...)
	s.until(`{"queue": %s, "depth": 3, "stale": false}`, queue)
	admin(t).query(`query($queue: String!) { queueDepth(broker: "open-1", queue: $queue) { depth } }`, vars{"queue": queue}).want(`{"queueDepth": {"depth": 3}}`)

	destroyQueue(t, queue)
	s.wantEnd("NOT_FOUND")
	admin(t).watchDepth(queue, "depth").wantEnd("NOT_FOUND")
	admin(t).query(`query($queue: String!) { queueDepth(broker: "open-1", queue: $queue) { depth } }`, vars{"queue": queue}).want(`{"queueDepth": null}`)
}

func TestTheDeepestQueuesAreFollowedAsTheyChangePlaces(t *testing.T) {
	anyVersion(t)
	prefix := unique("deepest")
	a, b, c := prefix+".a", prefix+".b", prefix+".c"
	for _, name := range []string{a, b, c} {
		createQueue(t, localbroker.Queue{Name: name})
	}
	send(t, b, texts("1")...)
	field := `queueDepths(filter: {names: ["` + prefix + `.*"], brokers: ["open-1"]}, first: 2) { queue depth }`
	s := admin(t).watch(field)

	s.until(`[{"queue": %s, "depth": 1}, {"queue": %s, "depth": 0}]`, b, a)
	send(t, c, texts("1", "2")...)
	s.until(`[{"queue": %s, "depth": 2}, {"queue": %s, "depth": 1}]`, c, b)
	admin(t).query("{ "+field+" }").at("queueDepths.*.queue").want("%s", []string{c, b})
	admin(t).watch("queueDepths(first: 10001) { depth }").wantEnd("LIMIT_EXCEEDED")
}

func TestRatesShowArrivalsAndDeparturesAndComeToRest(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	s := admin(t).watchDepth(queue, "depth inRate outRate")
	s.until(`{"depth": 0, "inRate": 0, "outRate": 0}`)

	sendMany(t, queue, 50)
	s.untilState(func(state value) bool { return state.at("inRate").number() > 0 }).at("outRate").want(`0`)
	s.until(`{"depth": 50, "inRate": 0, "outRate": 0}`)
	receive(t, queue, 50)
	s.untilState(func(state value) bool { return state.at("outRate").number() > 0 }).at("inRate").want(`0`)
}

func TestRatesAreNeverNegativeAcrossAResetOfTheCounters(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 50)
	s := admin(t).watchDepth(queue, "added inRate")
	s.until(`{"added": 50, "inRate": 0}`)

	onQueue(t, queue, "resetMessagesAdded()", nil)
	s.untilState(func(state value) bool {
		if state.has("inRate") && state.at("inRate").number() < 0 {
			t.Errorf("across the reset the state was %s", state)
		}
		return state.is(`{"added": 0, "inRate": 0}`)
	})
}

func TestANewTimeOrAFieldThatIsNotSelectedIsNoChange(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t)
	c.awaitListed(map[string]int{queue: 0})
	quiet, busy := c.watchDepth(queue, "time consumers"), c.watchDepth(queue, "depth inRate")
	first := quiet.next()

	send(t, queue, texts("a")...)
	busy.until(`{"depth": 1, "inRate": 0}`)
	if late := c.watchDepth(queue, "time consumers").next(); !late.at("time").time().After(first.at("time").time()) {
		t.Errorf("a latecomer got %s, which is no newer than %s", late, first)
	}
	hold(t, queue, 1)
	quiet.next().at("consumers").want(`1`)
}

func TestANewQueueIsFoundByNameAndAWriteShowsInTheNextRead(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, strings.NewReplacer("200ms", "1h", "1s", "1h").Replace(quickPolls)+
		"environments: [{name: test, brokers: ["+brokerAt(open, artemis.URL)+"]}]").admin(t)
	c.awaitState("ACTIVE")
	queue := newQueue(t)
	c.watchDepth(queue, "depth").next().want(`{"depth": 0}`)

	for n := 1; n <= 5; n++ {
		c.publish(queue, vars{"text": "a"}).succeeded()
		c.watchDepth(queue, "depth").next().want(`{"depth": %s}`, n)
		c.query(`query($names: [String!]) { queueDepths(filter: {names: $names}) { depth } }`, vars{"names": queue}).want(`{"queueDepths": [{"depth": %s}]}`, n)
	}
}

func TestEveryFieldOfASampleHasItsOwnValue(t *testing.T) {
	anyVersion(t)
	address := unique("address")
	queue := createQueue(t, localbroker.Queue{Name: unique(`"заказы"\`), Address: address})
	sendMany(t, address, 4, tagged("expired"))
	sendMany(t, address, 5, tagged("killed"))
	onQueue(t, queue, "expireMessages(java.lang.String)", nil, "t = 'expired'")
	onQueue(t, queue, "removeMessages(java.lang.String)", nil, "t = 'killed'")
	sendMany(t, address, 15)
	sendMany(t, address, 2, scheduled(message{}))
	receive(t, queue, 6)
	hold(t, queue, 3)
	var fields []string
	for _, field := range graph.Schema().Types["QueueStats"].Fields {
		fields = append(fields, field.Name)
	}

	s := admin(t).watchDepth(queue, "kind: __typename ... on QueueStats { "+strings.Join(fields, " ")+" } depth again: depth skipped: depth @skip(if: true)")
	state := s.untilState(func(state value) bool {
		isStill := state.at("inFlight").is("3") && state.at("inRate").is("0") && state.at("outRate").is("0")
		return isStill && state.at("oldestSentAt").raw != nil && state.at("oldestAgeSeconds").number() > 0
	})
	state.want(`{"kind": "QueueStats", "time": %s, "stale": false, "environment": "test", "broker": "open-1", "address": %s, "queue": %s,
		"depth": 11, "again": 11, "scheduled": 2, "inFlight": 3, "consumers": 1, "bytes": `+attribute(t, queue, "PersistentSize")+`,
		"added": 26, "acknowledged": 6, "expired": 4, "killed": 5, "inRate": 0, "outRate": 0,
		"id": %s, "purpose": "WORK", "paused": false, "oldestSentAt": %s, "oldestAgeSeconds": %s}`,
		state.at("time").time().Format("2006-01-02T15:04:05.000Z"), address, queue,
		"stats/open-1/"+url.PathEscape(queue), state.at("oldestSentAt").text(), state.at("oldestAgeSeconds").number())
}

func TestAtMost200QueuesAreWatchedAndOneWatchedAloneIsAmongThem(t *testing.T) {
	anyVersion(t)
	own := ownBroker(t, localbroker.Options{})
	for i := range 202 {
		check(t, own.CreateQueue(t.Context(), localbroker.Queue{Name: fmt.Sprintf("many.%03d", i)}))
	}
	proxy := startProxy(t, own.URL)
	c := startFletch(t, oneEnvironment(strings.Replace(configOf(open, own), own.URL, proxy.URL, 1))).admin(t)
	c.awaitListed(map[string]int{"many.201": 0})
	c.watchDepth("many.201", "depth").next()
	c.watch(`queueDepths(filter: {names: ["many.*"]}, orderBy: NAME, first: 201) { depth }`).next()

	eventually(t, "the list is polled", func() bool { return proxy.Count(countersOf("many.198")) > 0 })
	polls := proxy.Count(countersOf("many.201"))
	eventually(t, "the one is still polled", func() bool { return proxy.Count(countersOf("many.201")) > polls })
	if n := proxy.Count(countersOf("many.199")) + proxy.Count(countersOf("many.200")); n > 0 {
		t.Errorf("more than 200 queues were asked for by name, %d times", n)
	}
	// These are all the calls on a timer, and none takes the management lock.
	execs := proxy.Count(`"exec"`)
	if harmless := proxy.Count("listPreparedTransactions()") + proxy.Count("getAddressSettingsAsJSON"); execs > harmless {
		t.Errorf("of %d operations called, only %d are known to take no lock", execs, harmless)
	}
}

func TestManySubscribersShareOnePoll(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	var sockets []*socket
	for range 20 {
		sockets = append(sockets, c.watchDepth(queue, "depth"))
		sockets[len(sockets)-1].until(`{"depth": 0}`)
	}

	// Only a poll asks for the disk's usage, and there is at most one in flight.
	asked, polls := proxy.Count(countersOf(queue)), proxy.Count("DiskStoreUsage")
	send(t, queue, texts("a")...)
	for _, s := range sockets {
		s.until(`{"depth": 1}`)
	}
	if asked, polls = proxy.Count(countersOf(queue))-asked, proxy.Count("DiskStoreUsage")-polls; asked > polls+1 {
		t.Errorf("the queue was asked for %d times in %d polls", asked, polls)
	}
}

func TestASubscriptionEndsWithItsTokenAndStopsShowingAQueueWithItsGrant(t *testing.T) {
	anyVersion(t)
	kept, lost := newQueue(t), newQueue(t)
	c := shared.with(t, vars{"role": "viewer", "broker": open, "queue": kept}, vars{"role": "viewer", "broker": open, "queue": lost})
	all, one := c.watch("queueDepths(orderBy: NAME) { queue }"), c.watchDepth(lost, "depth")
	all.until(`[{"queue": %s}, {"queue": %s}]`, kept, lost)
	one.until(`{"depth": 0}`)

	grant := c.query("{ viewer { grants { id queue } } }").at("viewer.grants").where("queue", lost).at("id").text()
	admin(t).mutate("grantDelete", vars{"id": grant}).succeeded()
	all.until(`[{"queue": %s}]`, kept)
	one.wantEnd("NOT_FOUND")

	admin(t).mutate("tokenRevoke", vars{"name": c.name}).succeeded()
	all.wantEnd("UNAUTHENTICATED")
}

func TestTheQueuesOfABrokerThatStopsAreStaleAndNotGone(t *testing.T) {
	anyVersion(t)
	own := ownBroker(t, localbroker.Options{})
	check(t, own.CreateQueue(t.Context(), localbroker.Queue{Name: "orders"}))
	// No probe comes between the stop and the sweeps.
	c := startFletch(t, "poll: {watched: 1h, inventory: 50ms, silentAfter: 1m}\nenvironments: [{name: test, brokers: ["+configOf(open, own)+"]}]").admin(t)
	c.awaitListed(map[string]int{"orders": 0})
	s := c.watchDepth("orders", "stale")
	s.until(`{"stale": false}`)

	// This stops the broker, and leaves its Jolokia running.
	_ = own.Exec(t.Context(), own.BrokerMBean(), "forceFailover()", nil) // the answer may not get out
	s.until(`{"stale": true}`)
	c.queue("orders", "stats { stale }").want(`{"stats": {"stale": true}}`)
	c.query(`{ queueDepths(filter: {names: "orders"}) { stale } }`).at("queueDepths").want(`[{"stale": true}]`)
}

func TestADepthSubscriptionWaitsForABrokerThatHasNeverAnswered(t *testing.T) {
	anyVersion(t)
	queue, proxy := newQueue(t, texts("a")...), startProxy(t, artemis.URL)
	answer := proxy.Inject("", faultproxy.ResetBefore)
	c := startFletch(t, oneEnvironment(brokerAt(open, proxy.URL))).admin(t)
	s := c.watchDepth(queue, "depth")
	asked := proxy.Count("")
	eventually(t, "several polls have failed", func() bool { return proxy.Count("") > asked+3 })
	answer()
	s.next().want(`{"depth": 1}`)
}

func TestAPublishShowsAtOnceInEveryQueueOfAWideAddress(t *testing.T) {
	anyVersion(t)
	topic, depths := unique("topic"), map[string]int{}
	for i := range 25 {
		depths[createQueue(t, localbroker.Queue{Name: fmt.Sprint(topic, ".", i), Address: topic, Multicast: true})] = 0
	}
	c := startFletch(t, "poll: {inventory: 1h, silentAfter: 1m}\nenvironments: [{name: test, brokers: ["+brokerAt(open, artemis.URL)+"]}]").admin(t)
	c.awaitListed(depths)
	c.publish(topic, vars{"text": "a"}).succeeded()
	c.query(`{ queueDepths(filter: {names: "`+topic+`.*"}) { depth } }`).at("queueDepths.*.depth").want("%s", slices.Repeat([]int{1}, 25))
}
