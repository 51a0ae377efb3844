//go:build unix

package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"fletch/devtools/faultproxy"
)

// hangUp sends SIGHUP, and returns what is logged until the reload has ended.
func (f *fletch) hangUp(t *testing.T) (log string) {
	t.Helper()
	before := len(f.stderr.String())
	check(t, f.process.Process.Signal(syscall.SIGHUP))
	eventually(t, "the reload has ended", func() bool {
		log = f.stderr.String()[before:]
		return strings.Contains(log, "the configuration was")
	})
	return log
}

func (f *fletch) reload(t *testing.T, configuration string) (log string) {
	t.Helper()
	f.configure(t, "log: {level: debug}\n"+configuration)
	return f.hangUp(t)
}

const brokerNames = "{ brokers { name } }"

func TestAReloadChangesTheBrokersAndLeavesTheOthersAtWork(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target, left := filled(t, 1000), newQueue(t), filled(t, 1000)
	proxy := startProxy(t, artemis.URL)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("old", proxy.URL)))
	c := f.admin(t)
	old := c.on("old")
	c.awaitState("ACTIVE")
	old.awaitState("ACTIVE")
	going, stopped := c.start("bulkMove", c.all(queue), to(target), crawling), old.start("bulkMove", old.all(left), to(target), pace(vars{"perSecond": 1}, holding))
	old.awaitProgress(stopped, 1)
	watched := newQueue(t)
	one, gone := c.watchDepth(watched, "depth"), old.watchDepth(watched, "depth")
	all := c.watch("queueDepths(filter: {names: " + asJSON(watched) + "}) { broker depth }")
	all.until(`[{"broker": "old", "depth": 0}, {"broker": %s, "depth": 0}]`, open)
	gone.next()
	ofOpen := merged(pastOf(watched), vars{"filter": vars{"names": watched, "brokers": open}})
	eventually(t, "the first row of history is complete", func() bool { return len(c.history(ofOpen).items()) > 1 })
	first := c.history(ofOpen).at("0.time").text()

	wantContains(t, f.reload(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("new", artemis.URL))), "added=[new] replaced=[] removed=[old]")

	c.query(brokerNames).at("brokers.*.name").want(`[%s, "new"]`, open)
	send(t, watched, texts("a")...)
	one.until(`{"depth": 1}`)
	all.until(`[{"broker": "new", "depth": 1}, {"broker": %s, "depth": 1}]`, open)
	gone.wantEnd("NOT_FOUND")
	c.history(ofOpen).at("0.time").want("%s", first)
	c.awaitProgress(going, int(c.action(going).at("done.value").number())+1)
	c.action(going).at("state").want(`"RUNNING"`)
	c.awaitAction(stopped, "PAUSED").wantNotice("INTERRUPTED", "reconfigured")
	if attribute(t, left, "Paused") != "false" {
		t.Error("the action on the removed broker has kept its hold")
	}
	c.bulk("bulkActionCancel", id(stopped)).succeeded()
	c.on("new").mutate("queuePause", c.on("new").named(watched)).succeeded()
	eventually(t, "the new broker has findings", func() bool {
		return strings.Contains(c.query(`{ findings(filter: {brokers: "new", names: `+asJSON(watched)+`}, minSeverity: INFO) { code } }`).String(), "PAUSED")
	})
}

func TestABrokerAtANewAddressKeepsItsHistoryAndSubscriptionsAndPausesItsActions(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target, watched := filled(t, 1000), newQueue(t), newQueue(t)
	f, before := behindProxy(t, "")
	c, after := f.admin(t), startProxy(t, artemis.URL)
	c.awaitState("ACTIVE")
	watching := c.watchDepth(watched, "depth stale")
	watching.until(`{"depth": 0, "stale": false}`)
	c.awaitHistory(watched, 2, 0) // the first row is then complete
	first := c.history(pastOf(watched)).at("0.time").text()
	action := c.start("bulkMove", c.all(queue), to(target), crawling)
	c.awaitProgress(action, 1)
	release := before.Inject("pause(", faultproxy.Hang)
	pausing := c.begin(mutation("queuePause", c.named(watched)), c.named(watched))
	eventually(t, "a write is out", func() bool { return before.InFlight("pause(") == 1 })

	wantContains(t, f.reload(t, oneEnvironment(brokerAt(open, after.URL))), "replaced=["+open+"]")

	release()
	pausing().at("data.result").succeeded()
	before.Down()
	send(t, watched, texts("a")...)
	watching.until(`{"depth": 1, "stale": false}`)
	c.history(pastOf(watched)).at("0.time").want("%s", first)
	c.awaitAction(action, "PAUSED").wantNotice("INTERRUPTED")
	c.bulk("bulkActionResume", id(action), vars{"pace": vars{"batchSize": 1000}}).succeeded()
	c.awaitAction(action, "SUCCEEDED")
	wantDepth(t, target, 1000)
}

func TestAReloadTakesANewPasswordAndNewGuardsAtOnce(t *testing.T) {
	anyVersion(t)
	queue, password := newQueue(t), filepath.Join(t.TempDir(), "password")
	configuration := func(ofEnvironment, ofBroker string) string {
		return fmt.Sprintf("environments: [{name: test%s, brokers: [{name: %s, url: %q, username: %s, passwordFile: %q%s}]}]\n",
			ofEnvironment, open, artemis.URL, artemis.User, password, ofBroker) + quickPolls
	}
	check(t, os.WriteFile(password, []byte("outdated"), 0o600))
	f := startFletch(t, configuration("", ""))
	c := f.admin(t)
	c.awaitState("MISCONFIGURED")

	check(t, os.WriteFile(password, []byte(artemis.Password), 0o600))
	wantContains(t, f.hangUp(t), "replaced=[]")
	c.awaitState("ACTIVE")

	f.reload(t, configuration(", guarded: true", ""))
	c.query("{ environments { guarded } }").at("environments.0.guarded").want(`true`)
	c.mutate("queuePause", c.named(queue)).refused("REASON_REQUIRED")
	f.reload(t, configuration(", readOnly: true", ""))
	c.mutate("queuePause", c.named(queue)).refused("READ_ONLY", "environment")
	f.reload(t, configuration("", ", readOnly: true"))
	c.mutate("queuePause", c.named(queue)).refused("READ_ONLY", "Broker")
	f.reload(t, configuration("", ""))
	c.mutate("queuePause", c.named(queue)).succeeded()
}

func TestAReloadRenewsTheCertificatesOfTheListenerAndOfABroker(t *testing.T) {
	anyVersion(t)
	cert, key, _ := certificate(t)
	newCert, newKey, renewed := certificate(t)
	renew := func() { check(t, errors.Join(os.Rename(newCert, cert), os.Rename(newKey, key))) }
	files := fmt.Sprintf("certFile: %q, keyFile: %q", cert, key)
	listening := startFletch(t, "tls: {"+files+"}")
	calling := startFletch(t, oneEnvironment(brokerAt(open, behindTLS(t, artemis.URL, renewed), fmt.Sprintf("tls: {caFile: %q, %s}", cert, files))))
	handshake := func() error {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(listening.url, "https://"), renewed)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if calling.admin(t).awaitState("MISCONFIGURED"); handshake() == nil {
		t.Fatal("the new certificate is served before there is one")
	}

	renew()
	listening.hangUp(t)
	calling.hangUp(t)
	check(t, handshake())
	calling.admin(t).awaitState("ACTIVE")
}

func TestABadFileChangesNothingAndAKeyThatNeedsARestartIsNamed(t *testing.T) {
	anyVersion(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	f.mayLogErrors = true
	c, other := f.admin(t), brokerAt("other", artemis.URL)
	for file, cause := range map[string]string{
		oneEnvironment(other) + "lisen: x":                                               "fletch.yaml:4: unknown key",
		oneEnvironment(other, brokerAt("third", artemis.URL, "tls: {caFile: none.pem}")): "caFile",
		"": "has no broker",
	} {
		wantContains(t, f.reload(t, file), "level=ERROR", "nothing has changed", cause)
		c.query(brokerNames).at("brokers.*.name").want(`[%s]`, open)
	}

	wantContains(t, f.reload(t, oneEnvironment(other)+"limits: {queues: 1}\ndatabase: other.db"), "level=WARN", `keys="[database limits.queues]"`)
	c.query(brokerNames).at("brokers.*.name").want(`["other"]`)
	c.query("{ queueDepths(first: 2) { depth } }")
}

func TestRequestsThatMeetReloadsAreAnswered(t *testing.T) {
	anyVersion(t)
	queue, proxy := newQueue(t, texts("a")...), startProxy(t, artemis.URL)
	kept := brokerAt("kept", artemis.URL)
	f := startFletch(t, oneEnvironment(kept))
	c, done := f.admin(t), make(chan struct{})
	c.watch("queueDepths(filter: {names: " + asJSON(queue) + "}) { depth }").next()
	var asking sync.WaitGroup
	defer asking.Wait()
	defer close(done)
	for _, body := range []string{
		requestBody("{ findings { message } queues(filter: {names: "+asJSON(queue)+"}) { nodes { broker { state } findings { code } } } }", nil),
		requestBody(mutation("queueResume", c.named(queue)), []vars{c.named(queue)}),
	} {
		asking.Go(func() {
			for range 2000 {
				select {
				case <-done:
					return
				default:
				}
				if r, err := c.try("POST", "/graphql", body); err != nil || strings.Contains(string(r.body), "INTERNAL") {
					t.Errorf("got %s, %v", r.body, err)
				}
			}
		})
	}
	for range 2 {
		for _, url := range []string{artemis.URL, proxy.URL} {
			f.reload(t, oneEnvironment(kept, brokerAt(open, url)))
			c.awaitState("ACTIVE")
		}
		f.reload(t, oneEnvironment(kept))
	}
}
