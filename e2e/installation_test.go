package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func TestWhileTheDiskIsFullWhatWouldBeDroppedIsRefused(t *testing.T) {
	t.Parallel()
	n, c := ownNode(t, "")
	source, pages := n.queueWith(t, nil, 10), n.queueWith(t, vars{"addressFullMessagePolicy": "PAGE"}, 0)
	dropping := []string{n.queueWith(t, vars{"addressFullMessagePolicy": "DROP"}, 0)}
	c.findings(source).wantNoNotice("DISK_FULL")
	if n.AtLeast("2.50.0") {
		dropping = append(dropping, n.queueWith(t, vars{"diskFullMessagePolicy": "DROP"}, 0))
	}
	check(t, n.RestartWith(t.Context(), "<max-disk-usage>1</max-disk-usage>"))
	eventually(t, "the disk is seen to be full", func() bool {
		return strings.Contains(c.sendQueue(source, "findings { code }").String(), "DISK_FULL")
	})
	c.awaitState("ACTIVE")
	c.awaitFinding("", "CRITICAL", "DISK_FULL")

	for _, target := range dropping {
		c.mutate("messageMove", merged(c.first(source), to(target))).refused("WOULD_LOSE_MESSAGES", "max-disk-usage", "DROP")
		for _, form := range []vars{nil, ifAble(paced)} {
			c.bulk("bulkMove", c.all(source), to(target), form).refused("WOULD_LOSE_MESSAGES", "max-disk-usage")
		}
	}
	c.publish(pages, vars{"text": "a"}).refused("BROKER_REFUSED", "max-disk-usage")
	c.resend(source, vars{"address": pages}).wantOutcome("REFUSED")
	n.awaitDepth(t, source, 10)
	c.finish("bulkMove", c.all(source), to(pages)).wantCounts(10, 0)
	n.awaitDepth(t, pages, 10)
}

func TestAnotherWildcardSyntaxIsFollowedOnceItIsConfiguredAndSuspectedBefore(t *testing.T) {
	anyVersion(t)
	n, c := ownNode(t,
		"<wildcard-addresses><delimiter>/</delimiter><any-words>#</any-words><single-word>+</single-word></wildcard-addresses>",
		`wildcards: {delimiter: "/", anyWords: "#", singleWord: "+"}`)
	home := n.create(t, localbroker.Queue{Name: "plant/7/data"})
	dead := n.queueWith(t, nil, 3, failedIn(home))
	check(t, n.CreateDivert(t.Context(), localbroker.Divert{Name: "away", From: "plant/+/data", To: "nowhere", Exclusive: true}))

	c.mutate("messageRetry", c.first(dead)).refused("WOULD_LOSE_MESSAGES", `"away"`, `"nowhere"`)
	c.bulk("bulkRetry", c.all(dead)).refused("WOULD_LOSE_MESSAGES", `"away"`)
	c.findings(home).wantNotice("DIVERTED")
	local := c.server.with(t, vars{"role": "admin", "queue": "plant/*"})
	local.mutate("queueCreate", vars{"input": vars{"broker": open, "name": "plant/spy", "address": "plant/+/data", "routingType": "MULTICAST"}}).refused("FORBIDDEN", "wildcard")
	if told := succeed(t, c.server.dir, "check"); strings.Contains(told, "WARN") {
		t.Errorf("with the syntax configured, fletch check says:\n%s", told)
	}

	unaware := startFletch(t, oneEnvironment(n.config())).admin(t)
	wantContains(t, succeed(t, unaware.server.dir, "check"), "WARN", "plant/+/data", "`wildcards`")
	unaware.mutate("messageRetry", unaware.first(dead)).wantUnaccounted()
	n.awaitDepth(t, dead, 2)
}

func TestWhatIsTakenOutOfANonDestructiveQueueStaysOut(t *testing.T) {
	t.Parallel()
	n, c := ownNode(t, "")
	other := n.queueWith(t, nil, 0)
	queue := unique("queue")
	check(t, n.SetAddressSettings(t.Context(), queue, vars{"deadLetterAddress": other, "expiryAddress": other}))
	n.create(t, localbroker.Queue{Name: queue, NonDestructive: true, Filter: "t IS NOT NULL"})
	for _, tag := range []string{"deleted", "resent", "dead", "expired", "all deleted", "all dead", "all expired", "kept"} {
		m := failedIn(other)
		m.Text, m.Properties["t"] = tag, tag
		n.send(t, queue, m)
	}
	n.awaitDepth(t, queue, 8)

	c.mutate("messageMove", merged(c.first(queue), to(other))).refused("UNSUPPORTED", "non-destructive", "messageDeadLetter")
	c.mutate("messageRetry", c.first(queue)).refused("UNSUPPORTED", "non-destructive")
	c.bulk("bulkMove", c.all(queue), to(other)).refused("UNSUPPORTED", "non-destructive")
	c.bulk("bulkRetry", c.all(queue)).refused("UNSUPPORTED", "non-destructive")
	c.bulk("bulkChangePriority", c.all(queue), vars{"priority": 9, "requeue": true}).refused("UNSUPPORTED", "non-destructive")
	if canPace() {
		for _, action := range []string{"bulkDelete", "bulkDeadLetter"} {
			c.bulk(action, c.all(queue), paced).refused("UNSUPPORTED", "non-destructive", "in one go")
		}
	}
	c.mutate("messageDelete", merged(c.first(queue), because)).succeeded()
	c.resend(queue, nil).succeeded().wantNoNotice("BOTH_MAY_EXIST")
	c.mutate("messageDeadLetter", c.first(queue)).succeeded()
	c.mutate("messageExpire", c.first(queue)).succeeded()
	for action, tag := range map[string]string{"bulkDelete": "all deleted", "bulkDeadLetter": "all dead", "bulkExpire": "all expired"} {
		c.finish(action, c.where(queue, "t = '"+tag+"'")).wantCounts(1, 0)
	}

	check(t, n.Restart(t.Context()))
	n.awaitDepth(t, other, 5)
	n.awaitDepth(t, queue, 1)
	var filter string
	mbean, err := n.QueueMBean(t.Context(), queue)
	check(t, err)
	check(t, n.Read(t.Context(), mbean, "Filter", &filter))
	if filter != "t IS NOT NULL" {
		t.Errorf("the queue's filter has become %q", filter)
	}
}

// wantLinksLeftAlone checks the writes on a link's queue that holds messages. The plain queue does too.
func (c client) wantLinksLeftAlone(link, plain string) {
	c.t.Helper()
	c.mutate("messageMove", merged(c.first(link), to(plain))).refused("WOULD_LOSE_MESSAGES", "link")
	c.mutate("messageMove", merged(c.first(plain), to(link))).refused("WOULD_LOSE_MESSAGES", "link")
	c.bulk("bulkMove", c.all(link), to(plain)).refused("WOULD_LOSE_MESSAGES", "link")
	c.bulk("bulkMove", c.all(plain), to(link)).refused("WOULD_LOSE_MESSAGES", "link")
	for _, action := range []string{"bulkRetry", "bulkExpire", "bulkDeadLetter"} {
		c.bulk(action, c.all(link)).refused("WOULD_LOSE_MESSAGES", "link")
	}
	c.publish(link, vars{"text": "a"}).refused("WOULD_LOSE_MESSAGES", "link")
	c.bulk("bulkDelete", c.all(link), dryRun).wantNotice("LINK_QUEUE", "never arrives")
	c.mutate("messageDelete", merged(c.first(link), because, dryRun)).wantNotice("LINK_QUEUE")
	c.mutate("queuePause", merged(c.named(link), dryRun)).wantNotice("LINK_QUEUE", "nothing passes")
	c.bulk("bulkDelete", c.all(plain), dryRun).wantNoNotice("LINK_QUEUE")
}

func TestNothingIsMovedIntoOrOutOfALinksQueue(t *testing.T) {
	anyVersion(t)
	e := startEstate(t)
	c := startFletch(t, oneEnvironment(configOf(open, e.node))).admin(t)
	c.awaitState("ACTIVE")
	for _, link := range e.queues[:2] {
		c.wantLinksLeftAlone(link, "plain")
	}
}
