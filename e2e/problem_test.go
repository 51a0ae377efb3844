package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// problemCase is a broker that cannot be used, and what should be said of it.
type problemCase struct {
	name, configuration, state string
	mentions                   []string
}

// wantProblems holds Broker.problem and `fletch check` to the same words.
func wantProblems(t *testing.T, good string, cases ...problemCase) *fletch {
	t.Helper()
	brokers := []string{good}
	for _, c := range cases {
		brokers = append(brokers, c.configuration)
	}
	f := startFletch(t, oneEnvironment(brokers...))
	checked := command(t, f.dir, "check")
	wantFailure(t, checked, fmt.Sprintf("%d fault", len(cases)), `ok    Broker "good" is active`, "ok    The database")

	f.admin(t).on("good").awaitState("ACTIVE")
	for _, c := range cases {
		said := f.admin(t).on(c.name).awaitState(c.state).at("message").text()
		wantContains(t, said, c.mentions...)
		wantContains(t, checked.stdout, "FAULT "+said)
	}
	return f
}

func withPath(t *testing.T, address, path string) string {
	t.Helper()
	u, err := url.Parse(address)
	check(t, err)
	u.Path = path
	return u.String()
}

func TestEachWayOfMissingABrokerIsToldApartWithItsFix(t *testing.T) {
	t.Parallel()
	down, loginPage := startProxy(t, artemis.URL), startProxy(t, artemis.URL)
	down.Down()
	loginPage.Inject("", faultproxy.HTML)
	secure, err := faultproxy.StartTLS(artemis.URL)
	check(t, err)
	t.Cleanup(secure.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, secure.CAPEM(), 0o600))

	cases := []problemCase{
		{"down", brokerAt("down", down.URL), "UNREACHABLE", []string{"nothing is listening", "Start the broker"}},
		{"path", brokerAt("path", withPath(t, artemis.URL, "/wrong")), "MISCONFIGURED", []string{"/console/jolokia"}},
		{"login", brokerAt("login", loginPage.URL), "MISCONFIGURED", []string{"login page", "/console/jolokia"}},
		{"untrusted", brokerAt("untrusted", secure.URL), "MISCONFIGURED", []string{"TLS", "tls.caFile"}},
		{"plain", brokerAt("plain", strings.Replace(loginPage.URL, "http:", "https:", 1)), "MISCONFIGURED", []string{"does not speak TLS", "http://"}},
	}
	if hasConsole() {
		cases = append(cases,
			problemCase{"origin", brokerAt("origin", artemis.URL, "origin: http://elsewhere.example"), "MISCONFIGURED", []string{"Origin http://elsewhere.example", "jolokia-access.xml"}},
			problemCase{"console", brokerAt("console", withPath(t, artemis.URL, "/console/index.html")), "MISCONFIGURED", []string{"login page", "/console/jolokia"}})
	}
	if artemis.AtLeast("2.40.0") { // the Jolokia of an older console does not mind
		cases = append(cases, problemCase{"scheme", brokerAt("scheme", artemis.URL, "origin: https://localhost"), "MISCONFIGURED",
			[]string{"Origin https://localhost", "scheme is https", "Write http://"}})
	}
	wantProblems(t, brokerAt("good", secure.URL, fmt.Sprintf("tls: {caFile: %q}", authority)), cases...)
}

// hasConsole reports whether the broker is a distribution, with the console's login and Origin check.
func hasConsole() bool { return strings.Contains(artemis.URL, "/console/") }

func TestAWrongPasswordIsSentOnlyOnce(t *testing.T) {
	t.Parallel()
	own := ownBroker(t, localbroker.Options{})
	counted, polled := startProxy(t, own.URL), startProxy(t, own.URL)
	const wrong = "not-the-password"
	f := wantProblems(t, fmt.Sprintf("{name: good, url: %q, username: %s, password: %q}", polled.URL, own.User, own.Password), problemCase{
		"wrong", fmt.Sprintf("{name: wrong, url: %q, username: %s, password: %s}", counted.URL, own.User, wrong),
		"MISCONFIGURED", []string{"refused the password", own.User},
	})

	c := f.admin(t).on("wrong")
	c.sendQueue("DLQ", "name").wantError("BROKER_REFUSED", "password")
	c.publish("DLQ", vars{"text": "a"}).refused("BROKER_REFUSED", "password")
	polls := polled.Count("DiskStoreUsage")
	eventually(t, "ten polls have passed", func() bool { return polled.Count("DiskStoreUsage") > polls+10 })
	if n := counted.Count(""); n != 2 {
		t.Errorf("the password was sent %d times, want once by the server and once by the check", n)
	}
	if strings.Contains(f.stderr.String(), wrong) {
		t.Error("the password is in the log")
	}
}

func TestCheckPassesWhenAllIsWellAndLeavesNoDatabase(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "fletch.yaml", oneEnvironment(brokerAt(open, artemis.URL)))

	wantContains(t, succeed(t, dir, "check"), artemis.Version)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v (%v)", left, err)
	}
	writeFile(t, dir, "fletch.db", strings.Repeat("not a database ", 100))
	wantFailure(t, command(t, dir, "check"), "FAULT The database")
}

// The tests of silence are not parallel: a broker that is merely busy with others must not pass for silent.

func TestASilentBrokerBlanksNothingAndKeepsItsLastDepth(t *testing.T) {
	queue := newQueue(t, texts("a", "b")...)
	flaky, dead := startProxy(t, artemis.URL), startProxy(t, artemis.URL)
	dead.Inject("", hang)
	c := startFletch(t, impatient(oneEnvironment(brokerAt("dead", dead.URL), brokerAt("flaky", flaky.URL), brokerAt(open, artemis.URL)))).admin(t)
	c.awaitListed(map[string]int{queue: 2})
	c.on("flaky").awaitListed(map[string]int{queue: 2})
	watching := c.on("flaky").watchDepth(queue, "depth stale")
	watching.until(`{"depth": 2, "stale": false}`)

	wake := flaky.Inject("", hang)
	watching.until(`{"depth": 2, "stale": true}`)
	send(t, queue, texts("c")...)
	c.awaitListed(map[string]int{queue: 3})

	// Both proxies still hang, so this answer waits for neither.
	response := c.send(`query($names: [String!]) { queues(filter: {names: $names}) { notices { code message } nodes { broker { name state } paused stats { depth stale } } } }`, vars{"names": queue})
	response.at("data.queues.nodes").want(`[
		{"broker": {"name": "flaky", "state": "UNREACHABLE"}, "paused": null, "stats": {"depth": 2, "stale": true}},
		{"broker": {"name": "open-1", "state": "ACTIVE"}, "paused": false, "stats": {"depth": 3, "stale": false}}]`)
	response.wantError("NO_ANSWER", "flaky")
	response.at("data.queues.notices.*.code").want(`["BROKER_SILENT", "BROKER_SILENT"]`)
	wantContains(t, response.at("data.queues.notices").String(), `\"dead\"`, `\"flaky\"`)
	c.on("flaky").queue(queue, "stats { depth stale }").at("stats").want(`{"depth": 2, "stale": true}`)
	c.on("dead").sendQueue(queue, "stats { depth }").wantError("NO_ANSWER", "dead")

	wake()
	watching.until(`{"depth": 3, "stale": false}`)
}

func TestAReadThatIsOutWhenItsBrokerFallsSilentEndsWithTheLastSample(t *testing.T) {
	queue := newQueue(t, texts("a")...)
	proxy := startProxy(t, artemis.URL)
	c := startFletch(t, impatient(oneEnvironment(brokerAt(open, proxy.URL, "timeout: 10m")))).admin(t)
	c.awaitListed(map[string]int{queue: 1})

	proxy.Inject("", hang)
	c.queue(queue, "stats { depth stale }").at("stats").want(`{"depth": 1, "stale": true}`)
}

func TestSamplesTurnStaleWhileASweepIsOverdueAndRecoverAtOnce(t *testing.T) {
	queue := newQueue(t)
	proxy := startProxy(t, artemis.URL)
	c := startFletch(t, impatient(oneEnvironment(brokerAt(open, proxy.URL)))).admin(t)
	c.awaitListed(map[string]int{queue: 0})
	list := func() value { return c.query(listQueues, vars{"filter": vars{"names": queue}}).at("queues") }

	release := proxy.Inject("routing-type=*,queue=*", faultproxy.HangAfter)
	eventually(t, "the sample is stale", func() bool { return list().at("nodes.0.stats.stale").is("true") })
	list().wantNotice("BROKER_SILENT", "slow")
	send(t, queue, texts("a")...)
	release()
	c.awaitListed(map[string]int{queue: 1})
}

func TestARestartOfTheBrokerIsFollowedAndAPauseOutlastsIt(t *testing.T) {
	t.Parallel()
	own := ownBroker(t, localbroker.Options{})
	c := startFletch(t, oneEnvironment(configOf(open, own))).admin(t)
	c.awaitState("ACTIVE")
	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": "orders"}}).succeeded()
	c.mutate("queuePause", c.named("orders")).succeeded()
	c.publish("orders", vars{"text": "kept"}).succeeded()
	c.publish("orders", vars{"text": "lost", "durable": false}).succeeded()
	watching := c.watchDepth("orders", "depth stale inRate")
	watching.until(`{"depth": 2, "stale": false, "inRate": 0}`)

	own.Stop()
	c.awaitState("UNREACHABLE")
	check(t, own.Restart(t.Context()))
	watching.untilState(func(state value) bool {
		if state.at("depth").is("0") || state.has("inRate") && state.at("inRate").number() < 0 {
			t.Errorf("during the restart the state was %s", state)
		}
		return state.is(`{"depth": 1, "stale": false, "inRate": 0}`)
	})
	c.queue("orders", "paused messages { nodes { body { text } } }").want(`{"paused": true, "messages": {"nodes": [{"body": {"text": "kept"}}]}}`)
}
