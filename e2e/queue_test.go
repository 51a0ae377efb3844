package e2e

import (
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
)

const listQueues = `query($filter: QueueFilter, $order: QueueOrder! = NAME, $first: Int! = 100, $offset: Int! = 0) {
	queues(filter: $filter, orderBy: $order, first: $first, offset: $offset) { totalCount nodes { name broker { name } stats { depth stale } } ` + notices + ` } }`

func TestEnvironmentsAndBrokersAreListedWithTheirState(t *testing.T) {
	t.Parallel()
	data := admin(t).query(`{
		environments { name readOnly guarded brokers { name readOnly } }
		brokers(environment: "production") { id name state problem { code } version environment { name } }
		broker(name: "open-1") { addressMemoryUsage diskUsage }
		missing: broker(name: "nobody") { name } }`)
	data.at("environments").want(`[
		{"name": "test", "readOnly": false, "guarded": false, "brokers": [{"name": "open-1", "readOnly": false}, {"name": "locked-1", "readOnly": true}]},
		{"name": "production", "readOnly": false, "guarded": true, "brokers": [{"name": "guarded-1", "readOnly": false}]},
		{"name": "archive", "readOnly": true, "guarded": false, "brokers": [{"name": "frozen-1", "readOnly": true}]}]`)
	data.at("brokers").want(`[{"id": "broker/guarded-1", "name": "guarded-1", "state": "ACTIVE", "problem": null, "version": %s, "environment": {"name": "production"}}]`, artemis.Version)
	data.at("missing").want(`null`)
	if used := data.at("broker.addressMemoryUsage").number(); used < 0 || used > 1 {
		t.Errorf("the memory used is %v, want a fraction", used)
	}
}

func TestQueuesAreFilteredOrderedAndCutAcrossBrokers(t *testing.T) {
	t.Parallel()
	prefix := unique("list")
	a, b, c, temporary := prefix+".a", prefix+".b", prefix+".c", prefix+".temporary"
	for _, q := range []localbroker.Queue{{Name: a}, {Name: b}, {Name: c}, {Name: temporary, Temporary: true}} {
		createQueue(t, q)
	}
	hold(t, c, 0)
	send(t, a, texts("1")...)
	send(t, b, texts("1", "2")...)
	for _, broker := range []string{open, guarded} {
		admin(t).on(broker).awaitListed(map[string]int{a: 1, b: 2, c: 0, temporary: 0})
	}
	list := func(filter, more vars) value {
		return admin(t).query(listQueues, vars{"filter": merged(vars{"names": []string{prefix + ".*"}, "brokers": []string{open}}, filter)}, more).at("queues")
	}

	list(nil, nil).at("nodes.*.name").want("%s", []string{a, b, c})
	list(nil, vars{"order": "DEPTH"}).at("nodes.*.name").want("%s", []string{b, a, c})
	list(nil, vars{"order": "consumers"}).at("nodes.*.name").want("%s", []string{c, a, b})
	list(vars{"minDepth": "2"}, nil).at("nodes.*.name").want("%s", []string{b})
	list(vars{"includeInternal": true}, nil).at("nodes.*.name").want("%s", []string{a, b, c, temporary})
	list(vars{"names": []string{}}, nil).want(`{"totalCount": 0, "nodes": [], "notices": []}`)
	list(vars{"brokers": nil, "environments": []string{"production"}}, nil).at("nodes.*.broker.name").want("%s", []string{guarded, guarded, guarded})

	page := list(vars{"brokers": []string{open, guarded}}, vars{"order": "DEPTH", "first": 2, "offset": 1})
	page.at("totalCount").want(`6`)
	page.at("nodes.*.name").want("%s", []string{b, a})
	page.at("nodes.*.broker.name").want("%s", []string{open, guarded})

	admin(t).send(listQueues, vars{"first": 10001}).wantError("LIMIT_EXCEEDED", "limits.queues")
	admin(t).send(listQueues, vars{"offset": -1}).wantError("INVALID_INPUT", "offset")
}

func TestAQueueShowsItsAddressStatsAndConsumers(t *testing.T) {
	t.Parallel()
	address := unique("address")
	check(t, artemis.SetAddressSettings(t.Context(), address, vars{"deadLetterAddress": "graves", "expiryAddress": ""}))
	queue := createQueue(t, localbroker.Queue{Address: address, Multicast: true, Filter: "keep"})
	kept := message{Properties: vars{"keep": true}}
	send(t, address, kept, kept, kept, kept)
	receive(t, queue, 1)
	hold(t, queue, 2)

	admin(t).queue(queue, `id name routingType durable filter paused
		address { id name routingTypes deadLetterAddress expiryAddress paging queues { name } }
		stats { stale environment broker address queue depth scheduled inFlight consumers added acknowledged expired killed }
		consumers { protocol inFlight }`).want(`{
		"id": %s, "name": %s, "routingType": "MULTICAST", "durable": true, "filter": "keep", "paused": false,
		"address": {"id": %s, "name": %s, "routingTypes": ["MULTICAST"], "deadLetterAddress": "graves", "expiryAddress": null, "paging": false, "queues": [{"name": %s}]},
		"stats": {"stale": false, "environment": "test", "broker": "open-1", "address": %s, "queue": %s,
			"depth": 3, "scheduled": 0, "inFlight": 2, "consumers": 1, "added": 4, "acknowledged": 1, "expired": 0, "killed": 0},
		"consumers": [{"protocol": "CORE", "inFlight": 2}]}`,
		"queue/open-1/"+queue, queue, "address/open-1/"+address, address, queue, address, queue)

	q := admin(t).queue(queue, "stats { time bytes } consumers { consumerId remoteAddress createdAt }")
	wantContains(t, q.at("consumers.0.remoteAddress").text(), "127.0.0.1")
	if time.Since(q.at("consumers.0.createdAt").time()).Abs() > time.Hour || time.Since(q.at("stats.time").time()).Abs() > time.Hour || q.at("stats.bytes").number() <= 0 {
		t.Errorf("got %s, want times of just now and a size", q)
	}
	admin(t).queue(newQueue(t), "filter consumers { user }").want(`{"filter": null, "consumers": []}`)
	admin(t).queue(pagingQueue(t, 30), "address { paging }").at("address.paging").want(`true`)
	admin(t).queue(unique("missing"), "name").want(`null`)
}

func TestAddressesAreListedWithOrWithoutQueues(t *testing.T) {
	t.Parallel()
	prefix := unique("addresses")
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: prefix + ".bare", Multicast: true}))
	queue := createQueue(t, localbroker.Queue{Address: prefix + ".used"})
	admin(t).awaitListed(map[string]int{queue: 0})
	const document = `query($name: String, $offset: Int! = 0) { broker(name: "open-1") { addresses(name: $name, offset: $offset) { name routingTypes queues { name } } } }`

	admin(t).query(document, vars{"name": prefix + ".#"}).at("broker.addresses").want(`[
		{"name": %s, "routingTypes": ["MULTICAST"], "queues": []}, {"name": %s, "routingTypes": ["ANYCAST"], "queues": [{"name": %s}]}]`, prefix+".bare", prefix+".used", queue)
	admin(t).query(document, vars{"name": prefix + ".#", "offset": 2}).at("broker.addresses").want(`[]`)
	shared.with(t, vars{"role": "viewer", "queue": queue}).query(document).at("broker.addresses.*.name").want("[%s]", prefix+".used")
}

func TestAwkwardNamesReachExactlyTheirQueue(t *testing.T) {
	t.Parallel()
	c := admin(t)
	prefix, dead := unique("names"), newQueue(t)
	check(t, artemis.SetAddressSettings(t.Context(), prefix+".#", vars{"deadLetterAddress": dead}))
	names := []string{"it's", "a/b", "a:b,c=d", `q"x`, `a\b`, "заказы", "a?b", "a!b", "a b", "a%b", "a_b", "axb", `a\"`}
	listed := map[string]int{}
	for i, name := range names {
		names[i] = prefix + "." + name
		listed[names[i]] = 1
		c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": names[i]}}).succeeded()
	}
	star := createQueue(t, localbroker.Queue{Name: prefix + ".a*b", Address: unique("plain")})

	for _, name := range names {
		c.mutate("messagePublish", vars{"input": vars{"broker": open, "address": name, "text": name}}).succeeded()
		awaitDepth(t, name, 1)
		c.queue(name, "name address { name routingTypes } consumers { user } messages { nodes { body { text } } }").
			want(`{"name": %s, "address": {"name": %s, "routingTypes": ["ANYCAST"]}, "consumers": [], "messages": {"nodes": [{"body": {"text": %s}}]}}`, name, name, name)
	}
	c.awaitListed(listed)
	c.queue(star, "name stats { depth }").want(`{"name": %s, "stats": {"depth": 0}}`, star)
	c.queue(prefix+".a*", "name").want(`null`)

	for _, name := range names {
		c.mutate("messageDeadLetter", c.first(name)).succeeded()
	}
	for _, bucket := range c.queue(dead, "countByOriginalAddress { buckets { value selector } }").at("countByOriginalAddress.buckets").items() {
		picked := c.queue(dead, "messages(selector: "+bucket.at("selector").String()+") { nodes { messageId body { text } } }").at("messages.nodes")
		picked.at("*.body.text").want("[%s]", bucket.at("value").text())
		c.mutate("messageRetry", c.ref(dead, picked.at("0.messageId").text())).succeeded()
	}
	for _, name := range names {
		c.bodies(name).want("[%s]", name)
		c.mutate("messageMove", merged(c.first(name), to(star))).succeeded()
		c.mutate("queueDelete", merged(c.named(name), because)).succeeded()
	}
	wantDepth(t, star, len(names))
}

func TestACreatedQueueIsAsAskedAndListedAtOnce(t *testing.T) {
	t.Parallel()
	c := admin(t)
	name, address := unique("made"), unique("address")
	input := vars{"broker": open, "name": name, "address": address, "routingType": "MULTICAST", "filter": "JMSPriority > 5"}

	c.mutate("queueCreate", vars{"input": input}).succeeded().wantNotice("SELECTOR_TRANSLATED")
	c.query(`query($name: String!) { queues(filter: {names: [$name], brokers: ["open-1"]}) { nodes { address { name } routingType durable filter } } }`, vars{"name": name}).
		at("queues.nodes").want(`[{"address": {"name": %s}, "routingType": "MULTICAST", "durable": true, "filter": "AMQPriority > 5"}]`, address)
	send(t, address, message{Text: "low"}, message{Text: "high", Priority: new(9)})
	c.bodies(name).want(`["high"]`)

	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": unique("second"), "address": newQueue(t)}}).succeeded().wantNotice("SHARES_TRAFFIC")
}

func TestAQueueIsNotCreatedWithATakenOrUnusableName(t *testing.T) {
	t.Parallel()
	taken := newQueue(t)
	for _, test := range []struct {
		input       vars
		code, field string
	}{
		{vars{"name": taken}, "CONFLICT", "name"},
		{vars{"name": createDivert(t, taken, taken+".copy", false, "")}, "CONFLICT", "name"},
		{vars{"name": " "}, "INVALID_INPUT", "name"},
		{vars{"name": "a::b"}, "INVALID_INPUT", "name"},
		{vars{"name": "a\nb"}, "INVALID_INPUT", "name"},
		{vars{"name": "[null]"}, "INVALID_INPUT", "name"},
		{vars{"name": strings.Repeat("n", 1001)}, "INVALID_INPUT", "name"},
		{vars{"name": unique("q"), "address": "orders "}, "INVALID_INPUT", "address"},
		{vars{"name": unique("q"), "filter": "a ="}, "INVALID_SELECTOR", "filter"},
	} {
		admin(t).mutate("queueCreate", vars{"input": merged(vars{"broker": open}, test.input)}).refused(test.code).at("error.field").want("%s", test.field)
	}
}

func TestOnlyAnEmptyQueueWithNoConsumerIsDeleted(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, texts("a")...)
	args := merged(c.named(queue), because)

	c.mutate("queueDelete", args).refused("WOULD_LOSE_MESSAGES", "1 message")
	c.mutate("queueDelete", merged(c.named(newQueue(t, message{DeliverAt: time.Now().Add(time.Hour)})), because)).refused("WOULD_LOSE_MESSAGES")
	receive(t, queue, 1)
	release := hold(t, queue, 0)
	c.mutate("queueDelete", args).refused("CONFLICT", "1 consumer")
	release()
	c.mutate("queueDelete", c.named(queue)).refused("REASON_REQUIRED")

	c.mutate("queueDelete", args).succeeded().wantNotice("LAST_QUEUE")
	if exists(t, queue) {
		t.Error("the queue is still there")
	}
	c.query(listQueues, vars{"filter": vars{"names": queue, "brokers": open}}).at("queues.totalCount").want(`0`)
	c.mutate("queueDelete", args).refused("NOT_FOUND")
}

func TestAMessageThatArrivesWhileADeleteWaitsItsTurnIsKept(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("browse(", hang)
	browsing := c.begin(c.queueDocument(queue, "messages { hasNextPage }"))
	eventually(t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })
	args := merged(c.named(queue), because)
	deleting := c.begin(mutation("queueDelete", args), args)
	eventually(t, "the delete has passed its checks", func() bool { return len(c.trail(vars{"action": "queueDelete"}, "id").items()) == 1 })

	send(t, queue, texts("just in time")...)
	release()
	browsing()
	deleting().at("data.result").refused("WOULD_LOSE_MESSAGES")
	wantDepth(t, queue, 1)
}

func TestAPausedQueueDeliversNothingUntilItIsResumed(t *testing.T) {
	t.Parallel()
	c := admin(t)
	queue := newQueue(t, texts("a")...)

	c.mutate("queuePause", c.named(queue)).succeeded()
	c.queue(queue, "paused").want(`{"paused": true}`)
	if got := receive(t, queue, 1); len(got) != 0 {
		t.Errorf("a paused queue delivered %v", got)
	}
	c.mutate("queueResume", c.named(queue)).succeeded()
	c.queue(queue, "paused").want(`{"paused": false}`)
	if got := receive(t, queue, 1); len(got) != 1 {
		t.Error("a resumed queue delivered nothing")
	}

	check(t, artemis.Exec(t.Context(), artemis.AddressMBean(queue), "pause()", nil))
	c.mutate("queueResume", c.named(queue)).refused("CONFLICT", "address")
}

func TestNestingListsCannotMakeAnAnswerWithoutBound(t *testing.T) {
	anyVersion(t)
	nested := func(lists int) string {
		return `{ broker(name: "open-1") { ` + strings.Repeat("environment { brokers { ", lists) + "name" + strings.Repeat(" } }", lists) + ` } }`
	}
	c := startFletch(t, fourBrokers()+"limits: {objects: 100}").admin(t)
	c.query(nested(5))
	c.send(nested(9)).wantError("LIMIT_EXCEEDED", "limits.objects")
	c.send(nested(10)).wantError("LIMIT_EXCEEDED", "20 deep")
}
