//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localpostgres"
)

// shortLease has a dead server found out within seconds.
const shortLease = "bulk: {lease: 5s}\n"

// replicas starts a server for each broker URL, all at once, on one new PostgreSQL.
func replicas(t *testing.T, more string, urls ...string) (admins []client, postgres *localpostgres.Server) {
	t.Helper()
	postgres = localpostgres.Start(t)
	servers, failures := make([]*fletch, len(urls)), make([]error, len(urls))
	var starting sync.WaitGroup
	for i, url := range urls {
		// Only one of them prints the first token, so none is waited for.
		f := &fletch{dir: t.TempDir(), postgres: postgres, adminSecret: "unknown"}
		configuration := fmt.Sprintf("database: %q\n", postgres.URL()) + oneEnvironment(brokerAt(open, url)) + more
		check(t, os.WriteFile(filepath.Join(f.dir, "fletch.yaml"), []byte(configuration), 0o600))
		servers[i] = f
		starting.Go(func() { failures[i] = f.start(nil) })
	}
	starting.Wait()
	var printed [][]string
	for i, f := range servers {
		check(t, failures[i])
		t.Cleanup(func() { check(t, f.stop()) })
	}
	eventually(t, "one has printed the first token", func() bool {
		for _, f := range servers {
			printed = append(printed, secretLine.FindAllStringSubmatch(f.stdout.String(), -1)...)
		}
		return len(printed) > 0
	})
	if len(printed) > 1 {
		t.Fatalf("%d first tokens were made", len(printed))
	}
	for _, f := range servers {
		f.adminSecret = printed[0][1]
		admins = append(admins, f.admin(t))
		f.admin(t).awaitState("ACTIVE")
	}
	return admins, postgres
}

// via returns the same caller on another's server.
func (c client) via(other client) client {
	c.server = other.server
	return c
}

func TestAGrantTokenOrRuleChangedOnOneServerHoldsOnTheOther(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, carded("4111"))
	both, _ := replicas(t, "", artemis.URL, artemis.URL)
	a, b := both[0], both[1]
	reader := a.reader().via(b)
	sees := func(part string) func() bool {
		return func() bool {
			return strings.Contains(reader.sendQueue(queue, "messages { nodes { body { text } } }").String(), part)
		}
	}

	eventually(t, "the grant holds", sees("4111"))
	a.rule("cards", queue, inBody("card", "HASH"))
	eventually(t, "the rule holds", sees("#"))
	reader.via(a).bodies(queue).want(reader.bodies(queue).String())
	watching := reader.watchDepth(queue, "depth")
	watching.until(`{"depth": 1}`)
	a.mutate("tokenRevoke", vars{"name": reader.name}).succeeded()
	watching.wantEnd("UNAUTHENTICATED")
}

func TestABulkActionIsWatchedAndSteeredFromAnotherServerAndRunByOne(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target := filled(t, 1000), newQueue(t)
	first, second := startProxy(t, artemis.URL), startProxy(t, artemis.URL)
	both, _ := replicas(t, "", first.URL, second.URL)
	a, b := both[0], both[1]

	// After its first batch it waits for minutes, from which only a request wakes it.
	started := a.start("bulkMove", a.all(queue), to(target), pace(vars{"perSecond": 1, "batchSize": 300}, vars{"idempotencyKey": "k"}))
	watching := b.watch("bulkAction(id: " + asJSON(started) + ") { state done { value } }")
	watching.until(`{"state": "RUNNING", "done": {"value": 300}}`)
	b.bulk("bulkDelete", b.all(queue)).refused("CONFLICT", started)
	b.bulk("bulkActionPause", id(started)).succeeded()
	watching.until(`{"state": "PAUSED", "done": {"value": 300}}`)
	b.bulk("bulkActionResume", id(started)).succeeded()
	watching.until(`{"state": "RUNNING", "done": {"value": 600}}`)
	a.bulk("bulkActionCancel", id(started)).succeeded()
	watching.until(`{"state": "CANCELLED", "done": {"value": 600}}`)

	if wantDepth(t, target, 600); first.Count("moveMessages") != 2 || second.Count("moveMessages") != 2 {
		t.Errorf("the servers sent %d and %d batches, want a trial and one more each", first.Count("moveMessages"), second.Count("moveMessages"))
	}
	eventually(t, "the trail has its outcome, once", func() bool {
		return a.trail(vars{"action": "bulkMove"}, "outcome").at("*.outcome").is(`["SUCCEEDED", "STARTED"]`)
	})
}

func TestWhatAKilledServerLeftIsRecoveredByTheOther(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target, paused := filled(t, 100), newQueue(t), newQueue(t)
	proxy := startProxy(t, artemis.URL)
	both, _ := replicas(t, shortLease, proxy.URL, artemis.URL)
	a, b := both[0], both[1]
	defer proxy.Inject("moveMessages", faultproxy.HangAfter)()
	defer proxy.Inject("pause(", hang)()
	started := a.start("bulkMove", a.all(queue), to(target), pace(vars{"batchSize": 10}, vars{"limit": 50}))
	awaitDepth(t, target, 1)
	a.connect().subscribe("1", mutation("queuePause", a.named(paused)), a.named(paused))
	eventually(t, "a write is out", func() bool { return proxy.InFlight("pause(") == 1 })
	check(t, a.server.kill())

	b.awaitAction(started, "PAUSED").wantNotice("INTERRUPTED")
	eventually(t, "the open intent is unknown", func() bool {
		return b.trail(vars{"queue": paused}, "outcome").at("*.outcome").is(`["UNKNOWN", "STARTED"]`)
	})
	b.bulk("bulkActionResume", id(started)).succeeded()
	b.awaitAction(started, "SUCCEEDED")
	wantDepth(t, target, 50)
	eventually(t, "the action has only its real outcome", func() bool {
		return b.trail(vars{"action": "bulkMove"}, "outcome").at("*.outcome").is(`["SUCCEEDED", "STARTED"]`)
	})
}

// reserveABatch starts a move, and returns once a batch is checked and reserved, and only waits for its turn behind a browse of other.
func (c client) reserveABatch(proxy *faultproxy.Proxy, postgres *localpostgres.Server, queue, target, other string) (started string, release func()) {
	started = c.start("bulkMove", c.all(queue), to(target), crawling)
	c.awaitProgress(started, 1)
	release = proxy.Inject("browse(", hang)
	c.connect().subscribe("1", c.queueDocument(other, "messages { hasNextPage }"), nil)
	eventually(c.t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })
	eventually(c.t, "a batch is reserved", func() bool {
		waiting := fmt.Sprintf(`plan LIKE '%%"reserved":1%%' AND record LIKE '%%"done":{"value":%d,%%'`, proxy.Count("moveMessages"))
		return postgres.Exec(c.t.Context(), "SELECT 1 / count(*) FROM bulk_actions WHERE "+waiting) == nil
	})
	return started, release
}

func TestAServerThatHasLostItsLeaseSendsNothingMore(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target, other := filled(t, 100), newQueue(t), newQueue(t)
	proxy := startProxy(t, artemis.URL)
	both, postgres := replicas(t, shortLease, proxy.URL, artemis.URL)
	a, b := both[0], both[1]
	a.server.mayLogErrors, b.server.mayLogErrors = true, true

	started, release := a.reserveABatch(proxy, postgres, queue, target, other)
	sent := proxy.Count("moveMessages")
	check(t, a.server.process.Process.Signal(syscall.SIGSTOP))
	wake := sync.OnceFunc(func() { check(t, a.server.process.Process.Signal(syscall.SIGCONT)) })
	defer wake()

	b.awaitAction(started, "PAUSED")
	b.bulk("bulkActionResume", id(started), vars{"pace": vars{"perSecond": 1, "batchSize": 50}}).succeeded()
	b.awaitProgress(started, 50)
	release()
	wake()
	eventually(t, "it serves again", func() bool { return !a.sendQueue(other, "messages { hasNextPage }").has("errors") })
	check(t, a.server.stop())
	if b.action(started).at("state").want(`"RUNNING"`); proxy.Count("moveMessages") > sent {
		t.Error("it has sent its batch")
	}
}

func TestTheTrailOfSeveralServersIsOneChain(t *testing.T) {
	anyVersion(t)
	both, postgres := replicas(t, "", artemis.URL, artemis.URL)
	check(t, postgres.Exec(t.Context(), "ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'repeatable read'"))
	for _, c := range both {
		check(t, errors.Join(c.server.stop(), c.server.start(nil)))
	}
	var answers []func() value
	for i := range 40 {
		args := vars{"input": vars{"subject": fmt.Sprint("user:", i), "role": "viewer"}, "reason": "a\x00b"}
		answers = append(answers, both[i%2].begin(mutation("grantCreate", args), args))
	}
	for _, answer := range answers {
		answer().at("data.result").succeeded()
	}
	wantContains(t, succeed(t, both[0].server.dir, "audit", "verify"), "whole up to entry 8")
	if n := len(both[1].trail(vars{"action": "grantCreate", "from": 1, "actor": "token:admin"}, "id").items()); n != 80 {
		t.Errorf("the trail has %d entries of grants, want 80", n)
	}
}

func TestTwoManagersCannotRemoveEachOtherAtOnce(t *testing.T) {
	anyVersion(t)
	both, _ := replicas(t, "", artemis.URL, artemis.URL)
	a := both[0]
	b := a.server.with(t, vars{"role": "access.manage"}).via(both[1])
	eventually(t, "the grant holds", func() bool { return !b.send("{ grants { id } }").has("errors") })

	revoke := func(by, whom client) func() value {
		return by.begin(mutation("tokenRevoke", vars{"name": ""}), vars{"name": whom.name})
	}
	answers := []func() value{revoke(a, b), revoke(b, a)}
	if outcomes := answers[0]().String() + answers[1]().String(); strings.Count(outcomes, "SUCCEEDED") != 1 {
		t.Errorf("want exactly one to succeed: %s", outcomes)
	}
}

// wantRefusalsUntilMended has a server whose database is broken refuse what needs a record, serve the rest, and recover.
func wantRefusalsUntilMended(t *testing.T, c client, spoil, mend func()) {
	queue := newQueue(t, carded("4111"))
	c.maskCards(queue)
	desk, browse := c.seeing(queue), "messages { nodes { body { text } } }"
	c.server.mayLogErrors = true

	spoil()
	c.mutate("queuePause", c.named(queue)).refused("INTERNAL", "trail")
	desk.sendQueue(queue, browse).wantError("INTERNAL", "trail").at("data.queue.messages").want(`null`)
	c.bodies(queue).want(`[%s]`, `{"card":"••••"}`)
	if attribute(t, queue, "Paused") != "false" {
		t.Error("the queue was paused with no record")
	}

	mend()
	eventually(t, "it is ready, and records again", func() bool {
		return c.http(http.MethodGet, "/readyz", "").status == http.StatusOK && !desk.sendQueue(queue, browse).has("errors")
	})
	eventually(t, "it runs bulk actions again", func() bool {
		started := c.bulk("bulkDelete", c.all(queue))
		return started.has("action") && holds(func() bool {
			return !slices.Contains([]string{"QUEUED", "RUNNING"}, c.action(started.at("action.id").text()).at("state").text())
		}) && depth(t, queue) == 0
	})
	wantContains(t, succeed(t, c.server.dir, "audit", "verify"), "whole")
}

func TestWhileTheDatabaseIsAwayWritesAndUnmaskedReadsAreRefused(t *testing.T) {
	anyVersion(t)
	one, postgres := replicas(t, "", artemis.URL)
	wantRefusalsUntilMended(t, one[0], func() {
		postgres.Stop()
		if status := one[0].http(http.MethodGet, "/readyz", "").status; status != http.StatusServiceUnavailable {
			t.Errorf("/readyz gives %d", status)
		}
	}, func() { check(t, postgres.Resume(t.Context())) })
}

func TestADatabaseThatIsAwayIsNamedAsTheCause(t *testing.T) {
	needsPacing(t)
	one, postgres := replicas(t, "", artemis.URL)
	c, queue, target := one[0], filled(t, 1000), newQueue(t)
	c.server.mayLogErrors = true
	action := c.start("bulkMove", c.all(queue), to(target), pace(vars{"perSecond": 1, "batchSize": 4}))
	c.awaitProgress(action, 1) // and so it is between two batches
	watching := c.watch("bulkAction(id: " + asJSON(action) + ") { state }")
	watching.next()

	postgres.Stop()
	for _, query := range []string{"{ bulkActions { nodes { id } } }", "{ auditEntries { nodes { id } } }", "{ tokens { name } }"} {
		c.send(query).wantError("INTERNAL", "database was away")
	}
	c.mutate("queuePause", c.named(target)).refused("INTERNAL", "database is away")
	c.mutate("tokenCreate", vars{"name": "new"}).refused("INTERNAL", "database was away")
	c.bulk("bulkActionCancel", id(action)).refused("INTERNAL", "database was away")
	last := watching.read()
	for last.at("type").text() == "next" {
		last = watching.read()
	}
	wantContains(t, last.String(), "database was away")
	eventually(t, "the action has met the outage", func() bool { return strings.Contains(c.server.stderr.String(), "waits for the database") })

	check(t, postgres.Resume(t.Context()))
	eventually(t, "it is ready", func() bool { return !c.send("{ bulkActions { nodes { id } } }").has("errors") })
	wantContains(t, c.awaitAction(action, "PAUSED").at("error.message").text(), "database was away")
}
