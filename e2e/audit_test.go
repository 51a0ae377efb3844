package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAWriteLeavesItsIntentAndItsOutcomeInTheTrail(t *testing.T) {
	anyVersion(t)
	queue, target := newQueue(t, texts("a")...), newQueue(t)
	c := admin(t)
	args := merged(c.first(queue), to(target), vars{"reason": "it's \"late\"; -- DROP\x00"})
	answer := c.http(http.MethodPost, "/graphql", requestBody(mutation("messageMove", args), []vars{args}))
	result := parse(t, answer.body).at("data.result").succeeded()

	entries := c.trail(vars{"queue": queue}, "id intentId time outcome reason detail requestId")
	entries.at("*.outcome").want(`["SUCCEEDED", "STARTED"]`)
	entries.at("*.intentId").want(`[%s, null]`, entries.at("1.id").text())
	entries.at("0.id").want(result.at("auditId").String())
	entries.at("0.reason").want("%s", "it's \"late\"; -- DROP\uFFFD")
	entries.at("0.detail").want(`{"messageId": %s, "target": %s}`, args["message"].(vars)["messageId"], target)
	entries.at("0.requestId").want("%s", answer.header.Get("X-Request-Id"))
	if time.Since(entries.at("0.time").time()).Abs() > time.Hour {
		t.Errorf("got %s, want a time of just now", entries)
	}
}

func TestTheTrailIsFilteredAndPagedNewestFirst(t *testing.T) {
	anyVersion(t)
	c := shared.with(t, vars{"role": "viewer"})
	prefix := unique("trail")
	for i := range 5 {
		c.mutate("queuePause", c.named(fmt.Sprintf("%s.%d", prefix, i))).refused("FORBIDDEN")
	}
	c.mutate("queueResume", c.on(guarded).named(prefix+"_%"))
	queues := func(filter vars) value {
		return admin(t).trail(merged(vars{"actor": "token:" + c.name}, filter), "queue").at("*.queue")
	}

	queues(vars{"action": "queueRe*"}).want("[%s]", prefix+"_%")
	queues(vars{"environment": "production", "outcome": "REFUSED"}).want("[%s]", prefix+"_%")
	queues(vars{"broker": open, "queue": "*.3"}).want("[%s]", prefix+".3")
	queues(vars{"queue": strings.ToUpper(prefix) + "*"}).want(`[]`)
	queues(vars{"outcome": "SUCCEEDED"}).want(`[]`)
	queues(vars{"from": time.Now().Add(time.Hour).UnixMilli()}).want(`[]`)
	queues(vars{"to": "2000-01-01T00:00:00Z"}).want(`[]`)

	var seen []string
	var after any
	for more := true; more; {
		page := admin(t).query(`query($queue: String, $after: String) { auditEntries(filter: {queue: $queue}, first: 2, after: $after) { nodes { queue } pageInfo { hasNextPage endCursor } } }`,
			vars{"queue": prefix + ".#", "after": after}).at("auditEntries")
		seen = append(seen, strings.ReplaceAll(strings.Join(page.at("nodes.*.queue").texts(), ""), prefix, ""))
		more, after = page.at("pageInfo.hasNextPage").is("true"), page.at("pageInfo.endCursor").raw
	}
	if got := strings.Join(seen, " "); got != ".4.3 .2.1 .0" {
		t.Errorf("the pages are %s", got)
	}
}

func TestAnAuditorSeesOnlyTheEntriesWithinTheirGrant(t *testing.T) {
	anyVersion(t)
	within, outside := newQueue(t), newQueue(t)
	c := admin(t)
	c.mutate("queuePause", c.named(within)).succeeded()
	hidden := c.mutate("queuePause", c.named(outside)).succeeded().at("auditId")
	c.mutate("queuePause", c.on(frozen).named(within)).refused("READ_ONLY")
	auditor := shared.with(t, vars{"role": "auditor", "environment": "test", "queue": within})

	auditor.trail(nil, "queue environment").want(`[{"queue": %s, "environment": "test"}, {"queue": %s, "environment": "test"}]`, within, within)
	auditor.query("{ auditEntry(id: " + hidden.String() + ") { id } }").at("auditEntry").want(`null`)
}

func TestNoSecretOrMessageContentReachesAnErrorTheLogOrTheDatabase(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c, other := f.admin(t), f.with(t)
	const content = "4111111111111111"

	said := fmt.Sprint(
		c.publish(queue, merged(properties("card", content), vars{"text": content, "correlationId": content, "group": content})).succeeded(),
		c.mutate("tokenRevoke", vars{"name": other.secret, "reason": "leaked: " + other.secret}).refused("NOT_FOUND"),
		c.mutate("tokenCreate", vars{"name": other.secret}).refused("INVALID_INPUT"),
		c.mutate("grantCreate", vars{"input": vars{"subject": "token:" + other.secret, "role": "viewer"}}).refused("INVALID_INPUT"),
		c.mutate("queuePause", c.named(other.secret)).refused("NOT_FOUND"),
		c.send("{ "+other.secret+" }").wantError("INVALID_INPUT"),
		c.trail(nil, "reason detail queue"))
	c.trail(vars{"queue": queue, "outcome": "SUCCEEDED"}, "action").want(`[{"action": "messagePublish"}]`)
	check(t, f.stop())

	files, err := filepath.Glob(filepath.Join(f.dir, "fletch.db*"))
	check(t, err)
	said += f.stderr.String()
	for _, file := range files {
		stored, err := os.ReadFile(file)
		check(t, err)
		said += string(stored)
	}
	wantContains(t, said, "messagePublish", "audit_entries")
	for _, secret := range []string{content, other.secret, c.secret, artemis.Password} {
		if strings.Contains(said, secret) {
			t.Errorf("%s got out", secret)
		}
	}
}
