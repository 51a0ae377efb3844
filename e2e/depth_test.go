package e2e

import (
	"testing"

	"fletch/localbroker"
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
	asked, polls := proxy.Count(queue), proxy.Count("DiskStoreUsage")
	send(t, queue, texts("a")...)
	for _, s := range sockets {
		s.until(`{"depth": 1}`)
	}
	if asked, polls = proxy.Count(queue)-asked, proxy.Count("DiskStoreUsage")-polls; asked > polls+1 {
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
