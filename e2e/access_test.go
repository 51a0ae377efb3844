package e2e

import (
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
)

func TestWhatACallerMayNotViewIsLeftOutAndSeemsNotToExist(t *testing.T) {
	anyVersion(t)
	prefix := unique("team")
	byName := createQueue(t, localbroker.Queue{Name: prefix + ".a", Address: unique("address")})
	byAddress := createQueue(t, localbroker.Queue{Address: prefix})
	hidden, missing := newQueue(t, texts("secret")...), unique("missing")
	admin(t).awaitListed(map[string]int{byName: 0, byAddress: 0, hidden: 1})
	c := shared.with(t, vars{"role": "operator", "environment": "test", "broker": "open-*", "queue": prefix + ".#"})

	c.query(`{ environments { name brokers { name } } brokers { name } broker(name: "guarded-1") { name } queues { totalCount nodes { name } } queueDepths(orderBy: NAME) { queue } }`).want(`{
		"environments": [{"name": "test", "brokers": [{"name": "open-1"}]}], "brokers": [{"name": "open-1"}], "broker": null,
		"queues": {"totalCount": 2, "nodes": [{"name": %s}, {"name": %s}]}, "queueDepths": [{"queue": %s}, {"queue": %s}]}`, byName, byAddress, byName, byAddress)

	send(t, prefix, texts("mine")...)
	answers := func(queue string) string {
		said := []string{
			c.sendQueue(queue, "name").String(),
			c.send(`query($queue: String!) { queueDepth(broker: "open-1", queue: $queue) { depth } }`, vars{"queue": queue}).String(),
			c.watchDepth(queue, "depth").read().String(),
			c.mutate("queuePause", c.named(queue)).refused("NOT_FOUND").at("error").String(),
			c.mutate("messageDelete", merged(c.ref(queue, "1"), because)).refused("NOT_FOUND").at("error").String(),
			c.mutate("messageMove", merged(c.first(byAddress), to(queue))).refused("NOT_FOUND").at("error").String(),
			c.publish(queue, vars{"text": "a"}).at("error").String(),
			c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": queue}}).at("error").String(),
		}
		return strings.ReplaceAll(strings.Join(said, "\n"), queue, "QUEUE")
	}
	if ofHidden, ofMissing := answers(hidden), answers(missing); ofHidden != ofMissing {
		t.Errorf("a hidden queue gives\n%s\nand a missing one\n%s", ofHidden, ofMissing)
	}
	for _, broker := range []string{frozen, "nobody"} {
		c.mutate("queuePause", c.on(broker).named(byName)).refused("NOT_FOUND", "no broker")
	}
}

func TestATokenWithNoGrantSeesNothing(t *testing.T) {
	anyVersion(t)
	c := shared.with(t)
	c.query(`{ viewer { subject groups grants { id } } environments { name } brokers { name } queues { totalCount notices { code } } }`).
		want(`{"viewer": {"subject": %s, "groups": [], "grants": []}, "environments": [], "brokers": [], "queues": {"totalCount": 0, "notices": []}}`, "token:"+c.name)
	for _, field := range []string{"grants { id }", "tokens { name }", "auditEntries { nodes { id } }", "auditEntry(id: 1) { id }"} {
		c.send("{ " + field + " }").wantError("FORBIDDEN")
	}
}

func TestAMoveNeedsTheRightOnItsTargetAndCannotBringAMessageIntoView(t *testing.T) {
	anyVersion(t)
	readable, onlyViewed := newQueue(t), newQueue(t)
	source, unreadable := queueWith(t, vars{"deadLetterAddress": readable}, texts("secret")...), newQueue(t)
	c := shared.with(t,
		vars{"role": "viewer"}, vars{"role": "messages.write", "queue": source}, vars{"role": "queues.write", "queue": source},
		vars{"role": "operator", "queue": readable + "*"}, vars{"role": "messages.write", "queue": unreadable})

	c.mutate("messageMove", merged(c.first(source), to(onlyViewed))).refused("FORBIDDEN", "messages.write", onlyViewed)
	c.mutate("messageMove", merged(c.first(source), to(readable))).refused("FORBIDDEN", "may not read")
	c.mutate("messageDeadLetter", c.first(source)).refused("FORBIDDEN", "may not read")
	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": readable + ".tap", "address": source}}).refused("FORBIDDEN", "may not read")
	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": readable + ".tap", "address": onlyViewed}}).refused("FORBIDDEN", "queues.write", onlyViewed)
	c.mutate("messageMove", merged(c.first(source), to(unreadable))).succeeded()
}

func TestOnePermissionIsEnoughToDoThatOneThing(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	publisher := shared.with(t, vars{"role": "messages.write", "queue": queue})

	publisher.publish(queue, vars{"text": "a"}).succeeded()
	publisher.queue(queue, "name").want(`null`)
}

func TestGrantsAndTokensEndWhenTheirTimeComes(t *testing.T) {
	anyVersion(t)
	end := time.Now().Add(5 * time.Second)
	granted := shared.with(t, vars{"role": "viewer", "expiresAt": end.UnixMilli()})
	ending := admin(t)
	ending.secret = ending.mutate("tokenCreate", vars{"name": unique("ending"), "expiresAt": end.Format(time.RFC3339Nano)}, "secret").succeeded().at("secret").text()

	eventually(t, "the grant ends", func() bool { return granted.query("{ brokers { name } }").at("brokers").is("[]") })
	eventually(t, "the token ends", func() bool { return ending.send("{ viewer { subject } }").has("errors") })
	if early := time.Until(end); early > time.Millisecond {
		t.Errorf("they ended %s early", early)
	}
	ending.send("{ viewer { subject } }").wantError("UNAUTHENTICATED", "expired")
}

func TestAGrantIsListedWithWhatItsRoleHolds(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	subject := "group:" + unique("oncall")
	const fields = "subject role permissions environment broker queue expiresAt"
	input := vars{"input": vars{"subject": subject, "role": "reader", "queue": "orders.#", "expiresAt": "2100-01-01T01:00:00+01:00"}}
	want := asJSON(vars{
		"subject": subject, "role": "reader", "permissions": []string{"broker.view", "messages.read"},
		"environment": "*", "broker": "*", "queue": "orders.#", "expiresAt": "2100-01-01T00:00:00.000Z",
	})

	c.mutate("grantCreate", input, "grant { "+fields+" }").succeeded().at("grant").want(want)
	c.query("{ grants { "+fields+" } }").at("grants").where("subject", subject).want(want)
	c.mutate("grantCreate", input).refused("CONFLICT")
	c.mutate("grantDelete", vars{"id": "999999"}).refused("NOT_FOUND")
}

func TestAGrantThatCouldNotMeanWhatWasMeantIsRefusedOrWarnedOf(t *testing.T) {
	anyVersion(t)
	create := func(input vars) value {
		return admin(t).mutate("grantCreate", merged(dryRun, vars{"input": merged(vars{"subject": "user:a", "role": "viewer"}, input)}))
	}
	for _, test := range []struct {
		field string
		input vars
	}{
		{"subject", vars{"subject": "oncall"}},
		{"subject", vars{"subject": "group:*"}},
		{"subject", vars{"subject": "user: a"}},
		{"role", vars{"role": "superuser"}},
		{"role", vars{"role": "access.manage", "environment": "test"}},
		{"queue", vars{"queue": ""}},
		{"expiresAt", vars{"expiresAt": 1_900_000_000}},
	} {
		create(test.input).refused("INVALID_INPUT").at("error.field").want("%s", test.field)
	}
	create(vars{"subject": "token:nobody"}).wantNotice("GRANT_IDLE", "nobody")
	create(vars{"environment": "prod"}).wantNotice("GRANT_IDLE", "prod")
	create(vars{"role": "admin", "environment": "test"}).wantNotice("GRANT_IDLE", "access.manage")

	shared.with(t, vars{"role": "admin", "environment": "test"}).mutate("tokenCreate", vars{"name": unique("token")}).refused("FORBIDDEN", "access.manage")
}

func TestARevokedTokenStopsAtOnceAndItsNameIsNeverReused(t *testing.T) {
	anyVersion(t)
	c := shared.with(t, vars{"role": "viewer"})
	c.query("{ viewer { subject } }")
	eventually(t, "its use is listed", func() bool {
		return admin(t).query("{ tokens { name lastUsedAt } }").at("tokens").where("name", c.name).has("lastUsedAt")
	})

	admin(t).mutate("tokenRevoke", vars{"name": c.name}).succeeded()
	c.send("{ viewer { subject } }").wantError("UNAUTHENTICATED")
	admin(t).mutate("tokenCreate", vars{"name": c.name}).refused("CONFLICT")
	admin(t).mutate("tokenRevoke", vars{"name": c.name}).refused("NOT_FOUND")
	if listed := admin(t).query("{ tokens { name } grants { subject } }").String(); strings.Contains(listed, c.name+`"`) {
		t.Errorf("%s is still in %s", c.name, listed)
	}
}

func TestNoWildcardDivertOrFilterBringsAMessageIntoView(t *testing.T) {
	anyVersion(t)
	prefix := unique("wild")
	shared.with(t, vars{"role": "operator", "queue": prefix + ".*"}).
		mutate("queueCreate", vars{"input": vars{"broker": open, "name": prefix + ".tap", "address": prefix + ".#", "routingType": "MULTICAST"}}).refused("FORBIDDEN", "wildcard")
	shared.with(t, vars{"role": "viewer"}, vars{"role": "queues.write"}).
		mutate("queueCreate", vars{"input": vars{"broker": open, "name": prefix, "filter": "XPATH '/card'"}}).refused("FORBIDDEN", "messages.read")

	dead, readable := newQueue(t), newQueue(t)
	createDivert(t, dead, readable, false, "")
	source := queueWith(t, vars{"deadLetterAddress": dead}, texts("secret")...)
	c := shared.with(t, vars{"role": "messages.write", "queue": source}, vars{"role": "reader", "queue": readable})
	c.mutate("messageDeadLetter", c.first(source)).refused("FORBIDDEN", "may not read")
	c.bulk("bulkDeadLetter", c.all(source)).refused("FORBIDDEN", "may not read")
	c.bulk("bulkDeadLetter", c.where(source, "XPATH '/card'")).refused("FORBIDDEN", "messages.read")
}
