package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func (c client) findings(queue string) value {
	c.t.Helper()
	return c.queue(queue, "notices: findings { code level message }")
}

func TestAHealthyQueueHasNoFindings(t *testing.T) {
	t.Parallel()
	idle, working := newQueue(t), newQueue(t, texts("a", "b")...)
	createDivert(t, working, idle, false, "never")
	hold(t, working, 1)

	admin(t).findings(idle).at("notices").want(`[]`)
	admin(t).findings(working).at("notices").want(`[]`)
}

func TestFindingsSayWhyAQueueIsNotMovingOrNotReceiving(t *testing.T) {
	t.Parallel()
	paused, diverted, held, awaited := newQueue(t), newQueue(t), newQueue(t, texts("a")...), newQueue(t)
	onQueue(t, paused, "pause()", nil)
	divert := createDivert(t, diverted, unique("aside"), true, "")
	prepare(t, localbroker.Branch{Queue: held, Receives: 1, Address: awaited, Sends: texts("a", "b")})
	paged := pagingQueue(t, 30)
	hold(t, paged, 0)

	for _, test := range []struct{ queue, code, mentions string }{
		{paused, "QUEUE_PAUSED", "queueResume"},
		{newQueue(t, texts("a", "b")...), "NO_CONSUMER", "2 messages"},
		{newQueue(t, scheduled(message{})), "ALL_SCHEDULED", "bulkDeliverNow"},
		{held, "HELD_BY_TRANSACTION", "1 message"},
		{awaited, "SENT_BY_TRANSACTION", "2 messages"},
		{diverted, "DIVERTED", divert},
		{createQueue(t, localbroker.Queue{Disabled: true}), "DROPS_ARRIVALS", "disabled"},
		{paged, "PAGING", paged},
		{queueWith(t, vars{"deadLetterAddress": ""}), "NO_DEAD_LETTER_ADDRESS", "dead-letter-address"},
		{queueWith(t, vars{"expiryAddress": unique("missing")}), "NO_EXPIRY_ADDRESS", "expiry-address"},
	} {
		found := admin(t).findings(test.queue)
		found.at("notices.*.code").want("[%s]", test.code)
		found.wantNotice(test.code, test.mentions)
	}
}

func TestConsumersThatAcknowledgeNothingAreAFinding(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a", "b", "c")...)
	c := startFletch(t, strings.Replace(oneEnvironment(brokerAt(open, artemis.URL)), "poll: {", "poll: {stalledAfter: 1s, ", 1)).admin(t)
	hold(t, queue, 1)

	eventually(t, "the consumer has stalled", func() bool { return c.findings(queue).at("notices.*.code").is(`["CONSUMERS_STALLED"]`) })
	c.findings(queue).wantNotice("CONSUMERS_STALLED", "1 consumer", "1 in flight", "2 waiting")
}

func TestADivertOnAWildcardIsAFindingOfTheQueuesThatItStarves(t *testing.T) {
	t.Parallel()
	prefix, aside := unique("family"), newQueue(t)
	starved, other := createQueue(t, localbroker.Queue{Name: prefix + ".eu.orders"}), createQueue(t, localbroker.Queue{Name: prefix + ".eu.bills"})
	divert := createDivert(t, prefix+".#.orders", aside, true, "")

	send(t, starved, message{})
	awaitDepth(t, aside, 1)
	wantDepth(t, starved, 0)
	admin(t).findings(starved).wantNotice("DIVERTED", divert)
	admin(t).findings(other).at("notices").want(`[]`)
}
