package e2e

import "testing"

func TestTheClustersNodesBalanceByTheNameOfAnAddress(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c := k.admin(t)
	inTurns, toConsumer := k.onBoth(t, strict("queue")), k.onBoth(t, onDemand("queue"))
	k.b.hold(t, toConsumer, 0)
	k.awaitAgreement(t)

	k.a.send(t, inTurns, texts("1", "2", "3", "4")...)
	k.a.send(t, toConsumer, texts("1", "2", "3", "4")...)

	c.on(nodeA).awaitListed(map[string]int{inTurns: 2, toConsumer: 0, k.a.link(t, strictConnection): 0})
	c.on(nodeB).awaitListed(map[string]int{inTurns: 2, toConsumer: 4})
}
