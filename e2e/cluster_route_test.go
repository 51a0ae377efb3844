package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func underBothBalancings(t *testing.T, test func(t *testing.T, k *cluster, name func(string) string)) {
	t.Parallel()
	k := sharedCluster(t)
	t.Run("ON_DEMAND", func(t *testing.T) { test(t, k, onDemand) })
	t.Run("STRICT", func(t *testing.T) { test(t, k, strict) })
}

// consumedOnB makes a queue on both nodes, with a consumer on b that takes nothing. Only b's has the settings.
func (k *cluster) consumedOnB(t *testing.T, far localbroker.Queue) string {
	t.Helper()
	k.a.create(t, localbroker.Queue{Name: far.Name})
	k.b.create(t, far)
	k.b.hold(t, far.Name, 0)
	k.awaitAgreement(t)
	return far.Name
}

// awaitTotal waits until a queue holds so many on both nodes together.
func (k *cluster) awaitTotal(t *testing.T, queue string, want int) {
	t.Helper()
	if !holds(func() bool { return k.a.depth(t, queue)+k.b.depth(t, queue) == want }) {
		t.Fatalf("%s holds %d on a and %d on b, want %d", queue, k.a.depth(t, queue), k.b.depth(t, queue), want)
	}
}

func TestWhatAPeersQueueWouldLoseIsRefusedNamingThatNode(t *testing.T) {
	underBothBalancings(t, func(t *testing.T, k *cluster, name func(string) string) {
		c := k.admin(t)
		for cause, far := range map[string]localbroker.Queue{
			"disabled": {Name: name("q"), Disabled: true}, "ring": {Name: name("q"), RingSize: 2},
		} {
			home := k.consumedOnB(t, far)
			dead := k.a.queueWith(t, vars{"deadLetterAddress": home, "expiryAddress": home}, 5, failedIn(home))
			for _, action := range []string{"bulkRetry", "bulkDeadLetter", "bulkExpire"} {
				c.bulk(action, c.all(dead)).refused("WOULD_LOSE_MESSAGES", nodeB, cause)
			}
			if far.Disabled {
				c.mutate("messageRetry", c.first(dead)).refused("WOULD_LOSE_MESSAGES", nodeB)
				c.resend(dead, nil).refused("WOULD_LOSE_MESSAGES", nodeB)
				c.publish(home, vars{"text": "a"}, dryRun).wantNotice("NO_RECIPIENT", nodeB)

				local := k.server.with(t, vars{"role": "operator", "broker": nodeA}).on(nodeA)
				if told := local.bulk("bulkRetry", local.all(dead)).refused("WOULD_LOSE_MESSAGES", "another node").String(); strings.Contains(told, nodeB) {
					t.Errorf("someone who may not view b is told %s", told)
				}
			}
			k.a.awaitDepth(t, dead, 5)
		}
	})
}

func TestAReceiptCountsWhatArrivesOnEitherNode(t *testing.T) {
	underBothBalancings(t, func(t *testing.T, k *cluster, name func(string) string) {
		c, home := k.admin(t), k.consumedOnB(t, localbroker.Queue{Name: name("q")})
		dead := k.a.queueWith(t, vars{"deadLetterAddress": home}, 24, failedIn(home))
		for range 2 {
			c.mutate("messageDeadLetter", merged(c.first(dead), dryRun)).wantNotice("OTHER_NODE", home, nodeB)
			c.mutate("messageRetry", c.first(dead)).succeeded().wantNoNotice("NO_RECEIPT")
			c.resend(dead, nil).succeeded().wantNoNotice("BOTH_MAY_EXIST")
		}
		c.finish("bulkRetry", c.all(dead)).wantCounts(20, 0).wantNoNotice("NO_RECEIPT")
		k.awaitTotal(t, home, 24)
		k.a.awaitDepth(t, dead, 0)
		if k.b.depth(t, home) < 12 {
			t.Errorf("only %d went to b", k.b.depth(t, home))
		}
	})
}

func TestAPacedRetryReachesAConsumerOnAnotherNodeOrIsRefused(t *testing.T) {
	skipWithoutPacing(t)
	underBothBalancings(t, func(t *testing.T, k *cluster, name func(string) string) {
		c, home, local := k.admin(t), k.consumedOnB(t, localbroker.Queue{Name: name("q")}), k.a.queueWith(t, nil, 0)
		dead := k.a.queueWith(t, nil, 60, failedIn(home), failedIn(home), failedIn(local))
		c.bulk("bulkMove", c.all(dead), to(home), dryRun).wantNotice("MESSAGES_STRANDED", nodeB, "redistribution-delay")
		c.mutate("messageMove", merged(c.first(dead), to(home), dryRun)).wantNotice("MESSAGES_STRANDED", nodeB)
		switch {
		case strings.HasPrefix(home, strictConnection):
			c.bulk("bulkRetry", c.all(dead), paced).refused("WOULD_LOSE_MESSAGES", nodeB, "Attach a consumer")
			return
		case !k.a.AtLeast("2.50.0"):
			c.bulk("bulkRetry", c.all(dead), paced).refused("WOULD_LOSE_MESSAGES", nodeB, "in one go")
			return
		}
		c.bulk("bulkRetry", c.all(dead), paced, dryRun).wantNotice("PACED_AS_RETRY", nodeB)
		c.finish("bulkRetry", c.where(dead, "_AMQ_ORIG_QUEUE = '"+home+"'"), pace(vars{"batchSize": 4}, vars{"limit": 10})).wantCounts(10, 0)
		k.b.awaitDepth(t, home, 10)
		c.finish("bulkRetry", c.all(dead), pace(vars{"batchSize": 12})).wantCounts(50, 0).wantNoNotice("NO_RECEIPT")
		k.b.awaitDepth(t, home, 40)
		for queue, want := range map[string]int{home: 0, dead: 0, local: 20} {
			k.a.awaitDepth(t, queue, want)
		}
	})
}

func TestAMoveIsFollowedWhereTheClusterRedistributesIt(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, source := k.admin(t), k.a.queueWith(t, nil, 5)
	kept, dropped := onDemand("q"), onDemand("q")
	for _, far := range []localbroker.Queue{{Name: kept}, {Name: dropped, Disabled: true}} {
		check(t, k.a.SetAddressSettings(t.Context(), far.Name, vars{"redistributionDelay": 0}))
		k.consumedOnB(t, far)
	}
	c.bulk("bulkMove", c.all(source), to(dropped)).refused("WOULD_LOSE_MESSAGES", nodeB, "disabled")
	c.bulk("bulkMove", c.all(source), to(kept), dryRun).wantNoNotice("MESSAGES_STRANDED")
	spy := k.server.with(t, vars{"role": "viewer"}, vars{"role": "messages.write", "broker": nodeA}, vars{"role": "reader", "broker": nodeB}).on(nodeA)
	spy.bulk("bulkMove", spy.all(source), to(kept)).refused("FORBIDDEN", nodeB)
	c.finish("bulkMove", c.all(source), to(kept)).wantCounts(5, 0)
	k.b.awaitDepth(t, kept, 5)
}

func TestADeadLetterQueueThatIsOnlyOnAPeerIsUsedAndIsNoFinding(t *testing.T) {
	underBothBalancings(t, func(t *testing.T, k *cluster, name func(string) string) {
		c, far := k.admin(t), k.b.create(t, localbroker.Queue{Name: name("dlq")})
		queue := k.a.queueWith(t, vars{"deadLetterAddress": far}, 4, carded("4111"))
		k.awaitAgreement(t)
		c.findings(queue).wantNoNotice("NO_DEAD_LETTER_ADDRESS")

		spy := k.server.with(t, vars{"role": "viewer"}, vars{"role": "messages.write", "broker": nodeA}, vars{"role": "reader", "broker": nodeB}).on(nodeA)
		spy.bulk("bulkDeadLetter", spy.all(queue)).refused("FORBIDDEN", far, nodeB)
		if canPace() {
			c.bulk("bulkDeadLetter", c.all(queue), paced).refused("UNSUPPORTED", "another node")
		}
		c.mutate("messageDeadLetter", c.first(queue)).succeeded().wantNotice("OTHER_NODE", nodeB)
		c.finish("bulkDeadLetter", c.all(queue)).wantCounts(3, 0)
		k.b.awaitDepth(t, far, 4)
	})
}

func TestARuleForOneNodeIsSaidToEndWhereMessagesCrossToAnother(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, _ := k.withProxyToB(t)
	far := k.b.create(t, localbroker.Queue{Name: onDemand("dlq")})
	queue := k.a.queueWith(t, vars{"deadLetterAddress": far}, 1, carded("4111"))
	k.awaitAgreement(t)
	c.mutate("maskingRulePut", vars{"input": vars{"name": "cards", "broker": nodeA, "queue": queue, "fields": []vars{inProperty("card")}}}).succeeded()

	c.bulk("bulkDeadLetter", c.all(queue)).refused("MASKED")
	lifted := c.seeing(queue)
	lifted.on(nodeA).bulk("bulkDeadLetter", c.all(queue), dryRun).wantNotice("COVER_ENDS", "cards", nodeB)
}

func TestAPeerThatCannotBeCheckedIsAWarningAndTheReceiptCountsItsLink(t *testing.T) {
	underBothBalancings(t, func(t *testing.T, k *cluster, name func(string) string) {
		home := k.consumedOnB(t, localbroker.Queue{Name: name("q")})
		dead := k.a.queueWith(t, nil, 10, failedIn(home))
		proxy := startProxy(t, k.b.URL)
		silenced := startFletch(t, impatient(oneEnvironment(k.a.config(), brokerAt(nodeB, proxy.URL)))).admin(t).on(nodeA)
		eventually(t, "it knows both nodes", func() bool {
			return strings.Contains(silenced.query("{ brokers { peers { broker { name } } } }").String(), nodeB)
		})
		defer proxy.Inject("", faultproxy.ResetBefore)()
		alone := startFletch(t, oneEnvironment(k.a.config())).admin(t).on(nodeA)
		alone.awaitListed(map[string]int{dead: 10})

		for mention, c := range map[string]client{"not configured": alone, "silent": silenced} {
			for range 2 {
				retried := c.mutate("messageRetry", c.first(dead)).succeeded()
				retried.wantNotice("PEER_NOT_CHECKED", mention)
				if k.a.showsLinkQueues() {
					retried.wantNoNotice("NO_RECEIPT")
				}
			}
			c.publish(home, vars{"text": "a"}, dryRun).wantNotice("PEER_NOT_CHECKED")
			c.mutate("queueDelete", merged(c.named(k.a.create(t, localbroker.Queue{Name: name("empty")})), because, dryRun)).wantNotice("PEER_NOT_CHECKED")
		}
		alone.finish("bulkRetry", alone.all(dead)).wantCounts(6, 0)
		k.awaitTotal(t, home, 10)
	})
}

func TestAQueueIsNotDeletedWhileAPeerHoldsMessagesForIt(t *testing.T) {
	t.Parallel()
	k := wholeCluster(t)
	if !k.a.showsLinkQueues() {
		t.Skip("this version's links cannot be paused")
	}
	c := k.admin(t)
	queue, other := k.b.create(t, localbroker.Queue{Name: onDemand("q")}), k.b.create(t, localbroker.Queue{Name: onDemand("q")})
	dead, link := k.a.queueWith(t, vars{"deadLetterAddress": queue}, 3), k.a.link(t, onDemandConnection)
	k.awaitAgreement(t)
	k.a.onQueue(t, link, "pause()", nil)
	defer k.a.onQueue(t, link, "resume()", nil)
	c.finish("bulkDeadLetter", c.all(dead)).wantCounts(3, 0).wantNotice("NO_RECEIPT", "still holds 3")

	onB := c.on(nodeB)
	onB.mutate("queueDelete", merged(onB.named(queue), because)).refused("WOULD_LOSE_MESSAGES", nodeA)
	onB.mutate("queueDelete", merged(onB.named(other), because)).succeeded()
	k.a.onQueue(t, link, "resume()", nil)
	k.b.awaitDepth(t, queue, 3)
}
