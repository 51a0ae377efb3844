package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// lookingForCopy is in the request by which a resend looks for its copy.
const lookingForCopy = "AMQUserID = 'ID:fletch-"

// withProxyToB starts a server that reaches b through a proxy, and waits until it knows both nodes.
func (k *cluster) withProxyToB(t *testing.T) (client, *faultproxy.Proxy) {
	t.Helper()
	proxy := startProxy(t, k.b.URL)
	c := startFletch(t, oneEnvironment(k.a.config(), brokerAt(nodeB, proxy.URL))).admin(t).on(nodeA)
	eventually(t, "it knows both nodes", func() bool {
		return strings.Contains(c.query("{ brokers { peers { broker { name } } } }").String(), nodeB)
	})
	return c, proxy
}

func (v value) wantSilenceOn(t *testing.T, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(v.String(), secret) {
			t.Errorf("someone who may not view %s is told %s", secret, v)
		}
	}
}

func TestAPeersDivertsAndErrorsAreNamedOnlyToThoseWhoMayViewIt(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, proxy := k.withProxyToB(t)
	local := c.server.with(t, vars{"role": "operator", "broker": nodeA}).on(nodeA)
	for outcome, target := range map[string]string{
		"PREVIEWED": k.b.create(t, localbroker.Queue{Name: unique("secret")}), "REFUSED": unique("nowhere"),
	} {
		home, divert := k.consumedOnB(t, localbroker.Queue{Name: onDemand("q")}), unique("divert")
		check(t, k.b.CreateDivert(t.Context(), localbroker.Divert{Name: divert, From: home, To: target, Exclusive: true}))
		retry := merged(c.first(k.a.queueWith(t, nil, 1, failedIn(home))), dryRun)
		wantContains(t, c.mutate("messageRetry", retry).wantOutcome(outcome).String(), divert, target, nodeB)
		local.mutate("messageRetry", retry).wantOutcome(outcome).wantSilenceOn(t, divert, target, nodeB)
	}

	dead := k.a.queueWith(t, nil, 3, failedIn(k.consumedOnB(t, localbroker.Queue{Name: onDemand("q")})))
	for request, notice := range map[string]string{"diverts": "PEER_NOT_CHECKED", lookingForCopy: "BOTH_MAY_EXIST"} {
		mend := proxy.Inject(request, faultproxy.Busy)
		resent := local.resend(dead, nil).succeeded()
		mend()
		resent.wantNotice(notice)
		resent.wantSilenceOn(t, nodeB)
	}
}

func TestAPeerThatHasNeverAnsweredIsNoWayAroundRights(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	queue := k.a.queueWith(t, vars{"deadLetterAddress": k.b.create(t, localbroker.Queue{Name: onDemand("dlq")})}, 1)
	k.awaitAgreement(t)
	proxy := startProxy(t, k.b.URL)
	defer proxy.Inject("", faultproxy.ResetBefore)()
	f := startFletch(t, oneEnvironment(k.a.config(), brokerAt(nodeB, proxy.URL)))
	f.admin(t).on(nodeA).awaitListed(map[string]int{queue: 1})

	spy := f.with(t, vars{"role": "viewer"}, vars{"role": "messages.write", "broker": nodeA}, vars{"role": "reader", "broker": nodeB}).on(nodeA)
	spy.bulk("bulkDeadLetter", spy.all(queue)).refused("FORBIDDEN", nodeB)
}

func TestARuleForOneNodeIsSaidToEndWhereMessagesAreRedistributed(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, _ := k.withProxyToB(t)
	source, target := k.a.queueWith(t, nil, 1, carded("4111")), onDemand("q")
	check(t, k.a.SetAddressSettings(t.Context(), target, vars{"redistributionDelay": 0}))
	k.consumedOnB(t, localbroker.Queue{Name: target})
	c.mutate("maskingRulePut", vars{"input": vars{"name": "cards", "broker": nodeA, "queue": source, "fields": []vars{inProperty("card")}}}).succeeded()

	c.seeing(source).on(nodeA).bulk("bulkMove", c.all(source), to(target), dryRun).wantNotice("COVER_ENDS", "cards", nodeB)
}

func TestAnAddressThatIsOnlyOnAPeerIsRefusedSayingWhereItIs(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, far, dead := k.admin(t), k.b.create(t, localbroker.Queue{Name: onDemand("q")}), k.a.queueWith(t, nil, 1)
	k.awaitAgreement(t)
	c.publish(far, vars{"text": "a"}).refused("NOT_FOUND", nodeB, "queueCreate")
	c.resend(dead, vars{"address": far}).refused("NOT_FOUND", nodeB, "queueCreate")
	local := k.server.with(t, vars{"role": "operator", "broker": nodeA}).on(nodeA)
	local.publish(far, vars{"text": "a"}).refused("NOT_FOUND").wantSilenceOn(t, nodeB, "another node")
}

func TestAFarQueueWithTheSameFilterAndNoConsumerGetsNothingAndRefusesNothing(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	sink := localbroker.Queue{Name: unique("dlq"), Address: onDemand("dla"), Multicast: true, Filter: "t = 'x'"}
	k.a.create(t, sink)
	sink.RingSize = 1
	k.b.create(t, sink)
	k.awaitAgreement(t)
	c := k.admin(t)
	c.finish("bulkDeadLetter", c.all(k.a.queueWith(t, vars{"deadLetterAddress": sink.Address}, 4, tagged("x")))).wantCounts(4, 0)
	k.a.awaitDepth(t, sink.Name, 4)
}

func TestAResendRemovesTheOriginalOnceAPeerHasTheCopy(t *testing.T) {
	t.Parallel()
	k := wholeCluster(t) // other tests' messages would cross the same link
	link := k.a.link(t, onDemandConnection)
	c, proxy := k.withProxyToB(t)
	home := k.consumedOnB(t, localbroker.Queue{Name: onDemand("q")})
	dead := k.a.queueWith(t, nil, 3, failedIn(home))
	resend := func(meanwhile func()) value {
		args := merged(c.first(dead), because, vars{"edit": vars{}})
		resending := c.begin(mutation("messageResend", args), args)
		meanwhile()
		return resending().at("data.result").succeeded()
	}
	takenAtOnce := func(others ...message) value {
		release := proxy.Inject(lookingForCopy, faultproxy.Hang)
		return resend(func() {
			defer release()
			k.b.awaitDepth(t, home, 1)
			if len(others) > 0 {
				k.b.send(t, home, others...)
			}
			_, err := k.b.Receive(t.Context(), home, 1+len(others))
			check(t, err)
			k.b.awaitDepth(t, home, 0)
		})
	}

	takenAtOnce().wantNoNotice("BOTH_MAY_EXIST")
	k.a.awaitDepth(t, dead, 2)
	takenAtOnce(tagged("another producer's")).wantNotice("BOTH_MAY_EXIST")
	k.a.awaitDepth(t, dead, 2)

	// Another producer balances the receipt while the copy is still in the link.
	k.a.onQueue(t, link, "pause()", nil)
	resend(func() {
		defer k.a.onQueue(t, link, "resume()", nil)
		k.a.awaitDepth(t, link, 1)
		k.b.send(t, home, tagged("another producer's"))
		k.b.awaitDepth(t, home, 1)
	}).wantNoNotice("BOTH_MAY_EXIST")
	k.a.awaitDepth(t, dead, 1)
}

func TestAResendToOneOfSeveralSubscribersReachesItsConsumerOrWarns(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	home := localbroker.Queue{Name: unique("sub"), Address: onDemand("topic"), Multicast: true}
	k.a.create(t, home)
	k.b.create(t, home)
	k.a.create(t, localbroker.Queue{Name: unique("other"), Address: home.Address, Multicast: true})
	k.b.hold(t, home.Address+"::"+home.Name, 0)
	k.awaitAgreement(t)

	resent := k.admin(t).resend(k.a.queueWith(t, nil, 1, from(tagged("x"), home.Address, home.Name)), nil).succeeded()
	if k.a.AtLeast("2.43.0") {
		k.b.awaitDepth(t, home.Name, 1)
		return
	}
	resent.wantNotice("MESSAGES_STRANDED", nodeB)
	resent.wantNoNotice("OTHER_NODE")
	k.a.awaitDepth(t, home.Name, 1)
}
