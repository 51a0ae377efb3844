package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// rarelyPolling runs a server behind a proxy that has little to count but what the test asks for.
func rarelyPolling(t *testing.T) (client, *faultproxy.Proxy) {
	t.Helper()
	proxy := startProxy(t, artemis.URL)
	configuration := oneEnvironment(brokerAt(open, proxy.URL))
	return startFletch(t, strings.Replace(configuration, quickPolls, "poll: {watched: 1h, inventory: 1h, silentAfter: 1m}\n", 1)).admin(t), proxy
}

// manyQueues makes queues whose names the returned pattern matches.
func manyQueues(t *testing.T, n int) (names []string, pattern string) {
	t.Helper()
	prefix := unique("rows")
	for i := range n {
		names = append(names, createQueue(t, localbroker.Queue{Name: fmt.Sprintf("%s.%03d", prefix, i)}))
	}
	return names, prefix + ".*"
}

// countersOf is in each request that reads this queue's counters by its name.
func countersOf(queue string) string { return queue + `\"","attribute":["ID"` }

func requestsDuring(proxy *faultproxy.Proxy, work func()) int {
	before := proxy.Count("")
	work()
	return proxy.Count("") - before
}

func TestAListCostsAFewBrokerRequestsAndEachRowGetsItsOwnAnswer(t *testing.T) {
	names, pattern := manyQueues(t, 100)
	paused, consumed, inDoubt := names[3], names[70], names[99]
	onQueue(t, paused, "pause()", nil)
	send(t, consumed, texts("a")...)
	hold(t, consumed, 1)
	prepare(t, localbroker.Branch{Address: inDoubt, Sends: texts("a")})
	c, proxy := rarelyPolling(t)
	c.awaitListed(map[string]int{inDoubt: 0})

	const fields = "name paused consumers { id filter } findings { code } address { paging diverts { name } producers { sent } stats { routed blocked } settings { all } }"
	var rows value
	const everyAddress = `"Paging","Address"`
	requests := requestsDuring(proxy, func() {
		rows = c.query(fmt.Sprintf(`{ queues(filter: {names: [%q]}, first: 1000) { nodes { %s } } }`, pattern, fields)).at("queues.nodes")
	})
	if requests > 30 || proxy.Count(everyAddress) != 1 {
		t.Errorf("100 rows cost %d requests, of which %d read every address", requests, proxy.Count(everyAddress))
	}
	rows.where("name", paused).at("paused").want("true")
	rows.where("name", inDoubt).at("findings").where("code", "SENT_BY_TRANSACTION")
	if n := len(rows.where("name", consumed).at("consumers").items()); n != 1 {
		t.Errorf("%d consumers, want 1", n)
	}
	for _, name := range []string{names[0], paused, consumed, inDoubt} {
		rows.where("name", name).want("%s", c.queue(name, fields).raw)
	}

	requests = requestsDuring(proxy, func() {
		c.ofBroker(fmt.Sprintf(`addresses(name: %q, first: 1000) { paging diverts { name } queues { %s } }`, pattern, fields))
	})
	if requests > 30 {
		t.Errorf("100 addresses cost %d requests", requests)
	}
}

func TestTheBrokerOfEveryRowIsAskedOnce(t *testing.T) {
	names, pattern := manyQueues(t, 50)
	prepare(t, localbroker.Branch{Address: names[0], Sends: texts("a")})
	c, proxy := rarelyPolling(t)
	c.awaitListed(map[string]int{names[49]: 0})

	fields := fmt.Sprintf(`addresses(name: %q, first: 2, offset: 1) { name } diverts { totalCount } divert(name: "none") { name }
		transactions { inDoubtCount inDoubt { xid } } transaction(xid: "none") { xid } connections(first: 0) { totalCount }`, pattern)
	var rows value
	requests := requestsDuring(proxy, func() {
		rows = c.query(fmt.Sprintf(`{ queues(filter: {names: [%q]}) { nodes { broker { %s } } } }`, pattern, fields)).at("queues.nodes")
	})
	if requests > 30 || len(rows.items()) != len(names) {
		t.Errorf("%d rows cost %d requests", len(rows.items()), requests)
	}
	for _, row := range rows.items() {
		row.at("broker.addresses.*.name").want("%s", names[1:3])
	}
}

func TestABusyQueueCostsAListOnlyItsOwnRow(t *testing.T) {
	t.Parallel()
	names, pattern := manyQueues(t, 3)
	f, proxy := behindProxy(t, "limits: {brokerCalls: 2}")
	c := f.admin(t)
	c.awaitListed(map[string]int{names[2]: 0})
	busy := `queue=\"` + names[1] + `\"","attribute":["Paused"`
	release := proxy.Inject(busy, hang)

	// More often than there are slots for such reads, as a panel would.
	document := fmt.Sprintf(`{ queues(filter: {names: [%q]}, orderBy: NAME) { nodes { paused } } }`, pattern)
	for range 5 {
		c.send(document).wantError("BROKER_BUSY").at("data.queues.nodes.*.paused").want("[false, null, false]")
	}
	if n := proxy.InFlight(busy); n != 2 {
		t.Errorf("%d requests wait for the busy queue, want the first list's and the row's own", n)
	}
	release()
	eventually(t, "the queue answers again", func() bool { return !c.send(document).has("errors") })
}

func TestOneRequestMayAskBrokersOnlySoOften(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"limits: {brokerCalls: 3}").admin(t)
	c.awaitListed(map[string]int{queue: 0})
	aliases := func(n int) (document string) {
		for i := range n {
			document += fmt.Sprintf("q%d: queue(broker: %q, name: %q) { stats { stale } } ", i, c.broker, queue)
		}
		return "{" + document + "}"
	}
	c.query(aliases(3))
	c.send(aliases(4)).wantError("LIMIT_EXCEEDED", "limits.brokerCalls", "3")
}

func TestALineFullOfReadsRefusesNoWriteAndItsRepeatsShareACall(t *testing.T) {
	anyVersion(t)
	queue, target := newQueue(t, texts("a")...), newQueue(t)
	f, proxy := behindProxy(t, "limits: {lockWaiters: 2, lockWait: 5m}")
	c := f.admin(t)
	move := merged(c.first(queue), vars{"target": target}, because)
	count := func(selector string) string { return fmt.Sprintf(`count(selector: %q) { value }`, selector) }
	release := proxy.Inject("holder", hang)
	holder := c.begin(c.queueDocument(queue, count("holder = 1")))
	eventually(t, "a count has the lock", func() bool { return proxy.InFlight("holder") == 1 })

	// Two of these may wait. The first to be answered is the one too many.
	socket := c.connect()
	for id := range 3 {
		socket.subscribe(fmt.Sprint(id), c.queueDocument(queue, count("waiter IS NULL")), nil)
	}
	socket.read().at("payload").wantError("BROKER_BUSY", "limits.lockWaiters")
	socket.read().at("type").want(`"complete"`)
	reads := proxy.Count(countersOf(queue))
	moved := c.begin(mutation("messageMove", move), move)
	eventually(t, "the write has begun", func() bool { return proxy.Count(countersOf(queue)) > reads })
	release()

	holder()
	moved().at("data.result").succeeded()
	for range 4 {
		if m := socket.read(); m.has("payload") && m.at("payload").has("errors") {
			t.Errorf("a count that waited failed: %s", m)
		}
	}
	if n := proxy.Count("waiter"); n != 1 {
		t.Errorf("two identical counts that waited together cost %d calls", n)
	}
}

func TestTheDepthOfAMissingQueueIsNotAskedForEachTimeAndANewQueueIsFound(t *testing.T) {
	anyVersion(t)
	c, proxy := rarelyPolling(t)
	missing := unique("missing")
	c.awaitState("ACTIVE")
	depthOf := func(queue string) value {
		return c.query(fmt.Sprintf(`{ queueDepth(broker: %q, queue: %q) { depth } }`, c.broker, queue)).at("queueDepth")
	}
	requests := requestsDuring(proxy, func() {
		for range 50 {
			depthOf(missing).want("null")
		}
	})
	if requests > 15 {
		t.Errorf("50 questions cost %d requests", requests)
	}
	depthOf(newQueue(t, texts("a")...)).want(`{"depth": 1}`)
	createQueue(t, localbroker.Queue{Name: missing})
	eventually(t, "the queue is found", func() bool { return !depthOf(missing).is("null") })
}
