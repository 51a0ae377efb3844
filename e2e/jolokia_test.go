package e2e

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// withoutQuery returns the URL of a proxy that drops the query, so that Jolokia's own limits hold.
func withoutQuery(t *testing.T, jolokia string) string {
	t.Helper()
	target, err := url.Parse(jolokia)
	check(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = new(*target) }})
	t.Cleanup(proxy.Close)
	return proxy.URL + target.Path
}

func TestJolokiasLimitsCutNoListOrElseTheBrokerIsNotUsed(t *testing.T) {
	t.Parallel()
	const many = 30 // of everything, which is past each limit
	own := ownBroker(t, localbroker.Options{Agent: "maxCollectionSize=20,maxObjects=25,maxDepth=3"})
	properties := vars{}
	for i := range many {
		name := fmt.Sprint("q", i)
		properties[name] = name
		check(t, own.CreateQueue(t.Context(), localbroker.Queue{Name: name}))
		check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "d" + name, From: "unused", To: name}))
		check(t, own.Prepare(t.Context(), localbroker.Branch{GlobalID: []byte(name), Qualifier: []byte("b"), Address: "DLQ", Sends: texts("a")}))
	}
	body := strings.Repeat("b", 200)
	check(t, own.SendMany(t.Context(), "q0", 250, message{Bytes: []byte(body), Properties: properties}))

	cut := fmt.Sprintf("{name: cut, url: %q, username: %s, password: %q}", withoutQuery(t, own.URL), own.User, own.Password)
	const limits = "maxCollectionSize=20, maxObjects=25, maxDepth=3"
	f := wantProblems(t, configOf("good", own), problemCase{"cut", cut, "MISCONFIGURED", []string{limits}})
	wantContains(t, command(t, f.dir, "check").stdout, `WARN  Broker "good" has a Jolokia that is set to cut replies short (`+limits)
	f.admin(t).on("cut").sendQueue("q0", "name").wantError("BROKER_REFUSED", "maxCollectionSize")

	c := f.admin(t).on("good")
	c.awaitListed(map[string]int{"q0": 250})
	c.query(`{ queues(filter: {names: ["q*"]}) { totalCount } }`).at("queues.totalCount").want(`%s`, many)
	lists := c.ofBroker(`addresses(name: "q*") { name } diverts { totalCount } transactions { inDoubtCount inDoubt { xid } }`)
	page := c.queue("q0", `count(selector: "q1 = 'q1'") { value exact }
		messages(pageSize: 100) { hasNextPage nodes { body { text complete } properties { name } } }`)
	for what, list := range map[string]value{
		"addresses": lists.at("addresses"), "transactions": lists.at("transactions.inDoubt"), "properties": page.at("messages.nodes.99.properties"),
	} {
		if n := len(list.items()); n != many {
			t.Errorf("got %d %s, want %d", n, what, many)
		}
	}
	lists.at("diverts.totalCount").want(`%s`, many)
	lists.at("transactions.inDoubtCount").want(`%s`, many)
	page.at("count").want(`{"value": 250, "exact": true}`)
	page.at("messages.hasNextPage").want(`true`)
	page.at("messages.nodes.99.body").want(`{"text": %s, "complete": true}`, body)
	c.finish("bulkDeadLetter", c.all("q0"), ifAble(paced)).wantCounts(250, 0)
	c.finish("bulkRetry", c.all("DLQ"), ifAble(paced)).wantCounts(250, 0)
	if n, err := own.Depth(t.Context(), "q0"); err != nil || n != 250 {
		t.Errorf("%d of 250 came back: %v", n, err)
	}
}

// brokerThatDenies starts a broker that lets nobody read the queue "secret" or the divert "tap": by
// management.xml on a distribution, and otherwise by the agent's jolokia-access.xml.
func brokerThatDenies(t *testing.T, queues ...localbroker.Queue) *localbroker.Broker {
	t.Helper()
	dir := t.TempDir()
	options := localbroker.Options{Dir: dir}
	if !hasConsole() {
		writeFile(t, dir, "access.xml", `<restrict><deny><mbean>
			<name>org.apache.activemq.artemis:queue="secret",*</name><attribute>*</attribute></mbean><mbean>
			<name>org.apache.activemq.artemis:divert="tap",*</name><attribute>*</attribute></mbean></deny></restrict>`)
		options.Agent = "policyLocation=file:access.xml"
	}
	b, err := localbroker.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(b.Stop)
	for _, q := range queues {
		check(t, b.CreateQueue(t.Context(), q))
	}
	if hasConsole() {
		rules, err := os.ReadFile(filepath.Join(dir, "etc", "management.xml"))
		check(t, err)
		writeFile(t, filepath.Join(dir, "etc"), "management.xml", strings.Replace(string(rules), "<role-access>", `<role-access>
			<match domain="org.apache.activemq.artemis" key="queue=secret"><access method="*" roles="nobody"/></match>
			<match domain="org.apache.activemq.artemis" key="divert=tap"><access method="*" roles="nobody"/></match>`, 1))
		check(t, b.Restart(t.Context()))
	}
	return b
}

func TestAQueueThatTheBrokerDeniesHidesNoOtherAndNeverPassesForAbsent(t *testing.T) {
	t.Parallel()
	own := brokerThatDenies(t,
		localbroker.Queue{Name: "secret", Address: "events", Multicast: true, RingSize: 1},
		localbroker.Queue{Name: "audit", Address: "events", Multicast: true},
		localbroker.Queue{Name: "orders"})
	check(t, own.SetAddressSettings(t.Context(), "orders", vars{"deadLetterAddress": "events"}))
	check(t, own.Send(t.Context(), "orders", texts("a", "b")...))
	f := startFletch(t, oneEnvironment(configOf(open, own)))
	c := f.admin(t)
	c.awaitListed(map[string]int{"orders": 2})

	const list = `query($names: [String!]) { queues(filter: {names: $names}, orderBy: NAME) { nodes { name } ` + notices + ` } }`
	all := c.query(list).at("queues")
	all.at("nodes.*.name").want(`["DLQ", "ExpiryQueue", "audit", "orders"]`)
	all.wantNotice("QUEUES_DENIED", `"secret"`, "management.xml")
	all.wantNoNotice("BROKER_SILENT")
	wantContains(t, succeed(t, f.dir, "check"), "WARN ", `"secret"`)
	c.query(list, vars{"names": "orders"}).at("queues").wantNoNotice("QUEUES_DENIED")
	c.sendQueue("secret", "name").wantError("BROKER_REFUSED", "management.xml")

	outsider := f.with(t, vars{"role": "viewer", "queue": "orders"})
	outsider.query(list).at("queues").wantNoNotice("QUEUES_DENIED")
	outsider.sendQueue("secret", "name").want(`{"data": {"queue": null}}`)

	// The second of these would push the first out of the ring that fletch cannot see.
	c.bulk("bulkDeadLetter", c.all("orders")).refused("BROKER_REFUSED", "one of the queues", "management.xml")
	c.mutate("messageMove", merged(c.first("orders"), to("secret"))).refused("BROKER_REFUSED", "management.xml")
	c.bodies("orders").want(`["a", "b"]`)
	c.finish("bulkMove", c.all("orders"), to("DLQ")).wantCounts(2, 0)

	check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "tap", From: "ExpiryQueue", To: "nowhere", Exclusive: true}))
	check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "plain", From: "unused", To: "DLQ"}))
	diverts := c.ofBroker("diverts { totalCount nodes { name } " + notices + " }").at("diverts")
	diverts.wantNotice("DIVERTS_DENIED", `"tap"`, "management.xml")
	diverts.at("nodes.*.name").want(`["plain"]`)
	wantContains(t, succeed(t, f.dir, "check"), `"tap"`)
	c.send(fmt.Sprintf(`{ broker(name: %q) { divert(name: "tap") { name } } }`, c.broker)).wantError("BROKER_REFUSED", "management.xml")
	c.mutate("divertDelete", vars{"broker": c.broker, "name": "tap"}).refused("BROKER_REFUSED", "management.xml")
	c.publish("ExpiryQueue", vars{"text": "a"}).refused("BROKER_REFUSED", "one of the diverts")
	c.publish("orders", vars{"text": "a"}).succeeded()
	c.mutate("divertDelete", vars{"broker": c.broker, "name": "plain", "reason": "unused"}).succeeded()

	c.rule("cards", "secret", inProperty("card")).wantNoNotice("BROKER_SILENT")
}
