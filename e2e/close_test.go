package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func TestClosingAConsumerGivesItsMessagesBackAtNoCost(t *testing.T) {
	t.Parallel()
	for protocol, holder := range holders {
		t.Run(protocol, func(t *testing.T) {
			queue := queueWith(t, vars{"maxDeliveryAttempts": 1, "deadLetterAddress": ""}, texts("a", "b", "c")...)
			holder(t, queue, 2)
			hold(t, queue, 0)
			c := shared.with(t, vars{"role": "queues.write", "queue": queue})
			args, other := c.closing(queue, 0), c.closing(queue, 1)

			c.mutate("consumerClose", merged(args, dryRun)).wantOutcome("PREVIEWED").wantNotice("MESSAGES_RETURN", "2 messages")
			c.mutate("connectionClose", c.disconnecting(queue, 0)).refused("FORBIDDEN", "queues.write")
			c.mutate("consumerClose", merged(args, vars{"reason": ""})).refused("REASON_REQUIRED")
			closed := admin(t).mutate("consumerClose", args).succeeded()
			closed.at("notices.*.code").want(`["MESSAGES_RETURN"]`)
			closed.wantNotice("MESSAGES_RETURN", fmt.Sprintf("2 messages to the queue %q", queue))
			admin(t).queue(queue, "stats { inFlight } consumers { id }").want(`{"stats": {"inFlight": 0}, "consumers": [{"id": %s}]}`, other["consumerId"])
			admin(t).trail(vars{"queue": queue, "outcome": "SUCCEEDED"}, "detail").at("0.detail.returned").want("2")
			c.mutate("consumerClose", args).refused("NOT_FOUND", "has no consumer")
			wantDeliveries(t, queue, 1, 1, 1)
		})
	}
}

func TestAConsumerThatHangsInItsListenerIsNotSaidToBeClosedButItsConnectionIs(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a", "b", "c", "d")...)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t) // the wait keeps its turn at the lock
	release, err := artemis.Hang(t.Context(), queue, 2)
	check(t, err)
	t.Cleanup(release)

	result := c.mutate("consumerClose", c.closing(queue, 0)).wantOutcome("UNKNOWN")
	wantContains(t, result.at("error.message").text(), "connectionClose")
	result.wantNotice("MESSAGES_RETURN", "1 message ")
	result.wantNotice("STAYS_IN_TRANSACTION", "2 messages")
	c.mutate("connectionClose", c.disconnecting(queue, 0)).succeeded().wantNotice("MESSAGES_RETURN", "3 messages")
	wantDeliveries(t, queue, 2, 2, 2, 1)
}

func TestAConsumerIsClosedOnlyThroughItsOwnQueue(t *testing.T) {
	anyVersion(t)
	own, other := newQueue(t), newQueue(t)
	hold(t, other, 0)
	c := shared.with(t, vars{"role": "queues.write", "queue": own})
	c.mutate("consumerClose", merged(c.closing(other, 0), c.named(own))).refused("NOT_FOUND")
	c.mutate("consumerClose", merged(c.closing(other, 0), c.named(own), vars{"consumerId": "all"})).refused("INVALID_INPUT", "`id`")

	number := admin(t).consumers(other, "consumerId").at("0.consumerId").text()
	admin(t).mutate("consumerClose", merged(c.named(other), because, vars{"consumerId": number})).succeeded().
		wantNotice("MESSAGES_RETURN", "No message")
}

func TestClosingAnAMQPSubscriberLeavesItsDurableSubscription(t *testing.T) {
	t.Parallel()
	topic, app := unique("topic"), connectAMQP(t, artemis)
	_, err := app.session.NewReceiver(t.Context(), topic, &amqp.ReceiverOptions{
		Name: "sub", SourceCapabilities: []string{"topic"}, SourceDurability: amqp.DurabilityUnsettledState, SourceExpiryPolicy: amqp.ExpiryPolicyNever,
	})
	check(t, err)
	var queues []string
	check(t, artemis.Read(t.Context(), fmt.Sprintf("%s,component=addresses,address=%q", artemis.BrokerMBean(), topic), "QueueNames", &queues))
	queue := queues[0]
	send(t, topic, texts("a")...)

	result := admin(t).mutate("consumerClose", admin(t).closing(queue, 0))
	if !artemis.AtLeast("2.32.0") {
		result.refused("WOULD_LOSE_MESSAGES", "connectionClose")
		admin(t).mutate("connectionClose", admin(t).disconnecting(queue, 0)).succeeded()
		wantDepth(t, queue, 1)
		return
	}
	result.succeeded()
	check(t, app.conn.Close())
	wantDeliveries(t, queue, 1)
	destroyQueue(t, queue)
}

func TestClosingAConnectionCostsADeliveryAttemptAndSaysSo(t *testing.T) {
	t.Parallel()
	c, dead := admin(t), newQueue(t)
	queue, last := newQueue(t, texts("a", "b", "c")...), queueWith(t, vars{"maxDeliveryAttempts": 1, "deadLetterAddress": dead}, texts("a")...)
	hold(t, queue, 2)
	hold(t, last, 1)

	c.mutate("connectionClose", merged(c.disconnecting(queue, 0), dryRun)).wantOutcome("PREVIEWED").
		wantNotice("COSTS_DELIVERY_ATTEMPT", "2 messages", "consumerClose")
	args := c.disconnecting(queue, 0)
	c.mutate("connectionClose", args).succeeded().wantNotice("MESSAGES_RETURN", "2 messages", queue)
	c.mutate("connectionClose", args).refused("NOT_FOUND", "has no connection")
	wantDeliveries(t, queue, 2, 2, 1)

	c.mutate("connectionClose", c.disconnecting(last, 0)).succeeded()
	awaitDepth(t, dead, 1)
	wantDepth(t, last, 0)
}

func TestAConnectionsMessagesGoBackToEachOfItsQueues(t *testing.T) {
	t.Parallel()
	c, app := admin(t), connectAMQP(t, artemis)
	first, second := newQueue(t, texts("a", "b", "c")...), newQueue(t, texts("a")...)
	app.hold(first, 1)
	app.hold(first, 2)
	app.hold(second, 1)
	args := c.disconnecting(first, 0)
	replies := createQueue(t, localbroker.Queue{Temporary: true})
	send(t, replies, texts("a")...)
	c.awaitListed(map[string]int{replies: 1})

	c.mutate("connectionClose", merged(args, dryRun)).wantNotice("TEMPORARY_QUEUES")
	c.mutate("connectionClose", merged(args, dryRun)).
		wantNotice("MESSAGES_RETURN", fmt.Sprintf("3 messages to the queue %q, 1 message to the queue %q", first, second))
	c.mutate("connectionClose", args).succeeded()
	for queue, depth := range map[string]int{first: 3, second: 1} {
		c.queue(queue, "stats { depth inFlight consumers }").at("stats").want(`{"depth": %s, "inFlight": 0, "consumers": 0}`, depth)
	}
}

func TestAConnectionIsNotClosedWhereALastAttemptWouldBeDropped(t *testing.T) {
	t.Parallel()
	c := admin(t)
	disabled, filtered := createQueue(t, localbroker.Queue{Disabled: true}), createQueue(t, localbroker.Queue{Filter: "a = 1"})
	for cause, sink := range map[string]string{"no dead-letter address": "", "has no queue": unique("missing"), "disabled": disabled, "filter": filtered} {
		queue := queueWith(t, vars{"deadLetterAddress": sink}, texts("a")...)
		hold(t, queue, 1)
		c.mutate("connectionClose", c.disconnecting(queue, 0)).refused("WOULD_LOSE_MESSAGES", cause, "consumerClose")
		c.queue(queue, "stats { depth inFlight }").at("stats").want(`{"depth": 1, "inFlight": 1}`)
	}

	endless := queueWith(t, vars{"deadLetterAddress": "", "maxDeliveryAttempts": -1}, texts("a")...)
	hold(t, endless, 1)
	c.mutate("connectionClose", c.disconnecting(endless, 0)).succeeded()
	wantDeliveries(t, endless, 2)

	made := queueWith(t, vars{"deadLetterAddress": unique("made"), "autoCreateDeadLetterResources": true, "maxDeliveryAttempts": 1}, texts("a")...)
	hold(t, made, 1)
	c.mutate("connectionClose", c.disconnecting(made, 0)).succeeded()
	eventually(t, "the dead-letter queue is made", func() bool { return exists(t, "DLQ."+made) })
	awaitDepth(t, "DLQ."+made, 1)
	destroyQueue(t, "DLQ."+made)
}

func TestNoClientIsClosedWhereItsQueueWouldDropMessages(t *testing.T) {
	t.Parallel()
	keyed := func(key string) message { return message{Properties: vars{"k": key}} }
	deleted := unique("deleted")
	check(t, artemis.SetAddressSettings(t.Context(), deleted, vars{"autoDeleteQueuesMessageCount": -1}))
	for cause, q := range map[string]localbroker.Queue{
		"purge-on-no-consumers": {PurgeOnNoConsumers: true},
		"temporary":             {Temporary: true},
		"auto-delete":           {Name: deleted, AutoDelete: true},
		"ring queue":            {RingSize: 1},
		"last-value":            {LastValueKey: "k"},
	} {
		t.Run(cause, func(t *testing.T) {
			c, queue := admin(t), createQueue(t, q)
			consumer := connectAMQP(t, artemis).hold(queue, 0)
			send(t, queue, keyed("a"))
			consumer.take(1)
			send(t, queue, keyed("a"))
			before := depth(t, queue) // a last-value queue does not count the one in flight

			c.mutate("consumerClose", merged(c.closing(queue, 0), dryRun)).refused("WOULD_LOSE_MESSAGES", cause)
			c.mutate("consumerClose", c.closing(queue, 0)).refused("WOULD_LOSE_MESSAGES", cause)
			c.mutate("connectionClose", c.disconnecting(queue, 0)).refused("WOULD_LOSE_MESSAGES", cause)
			wantDepth(t, queue, before)

			// Another consumer, which takes the newer message, mends each of them.
			other := connectAMQP(t, artemis).hold(queue, 1)
			other.acknowledge()
			eventually(t, "it is acknowledged", func() bool { return attribute(t, queue, "MessagesAcknowledged") == "1" })
			c.mutate("consumerClose", c.closing(queue, 0)).succeeded()
			other.take(1)
		})
	}
}

func TestOfTwoClosesAtOnceOneIsRefusedIfBothWouldPurgeTheQueue(t *testing.T) {
	anyVersion(t)
	c, queue := admin(t), createQueue(t, localbroker.Queue{PurgeOnNoConsumers: true})
	hold(t, queue, 0)
	hold(t, queue, 0)
	send(t, queue, texts("a")...)
	first, second := c.closing(queue, 0), c.closing(queue, 1)

	one, other := c.begin(mutation("consumerClose", first), first), c.begin(mutation("consumerClose", second), second)
	wantContains(t, one().String()+other().String(), "SUCCEEDED", "WOULD_LOSE_MESSAGES")
	wantDepth(t, queue, 1)
}

func TestAnIDFromBeforeABrokerLostItsJournalClosesNobody(t *testing.T) {
	anyVersion(t)
	dir := t.TempDir()
	b, err := localbroker.Start(t.Context(), localbroker.Options{Dir: dir})
	check(t, err)
	t.Cleanup(b.Stop)
	c := startFletch(t, oneEnvironment(configOf(open, b))).admin(t)
	// The broker's ids start from about the same number, so some of several are given out again.
	attach := func() []value {
		eventually(t, "the broker is read", func() bool {
			return c.query(`{ broker(name: "open-1") { state } }`).at("broker.state").is(`"ACTIVE"`) && !c.sendQueue("DLQ", "consumers { id }").has("errors")
		})
		connection := connectAMQP(t, b)
		for range 20 {
			connection.hold("DLQ", 0)
		}
		return c.consumers("DLQ", "id consumerId connectionId").items()
	}
	before := attach()
	b.Stop()
	c.awaitState("UNREACHABLE")
	check(t, os.RemoveAll(filepath.Join(dir, "data")))
	check(t, b.Restart(t.Context()))
	var old, current value
	reused := slices.ContainsFunc(attach(), func(now value) bool {
		return slices.ContainsFunc(before, func(then value) bool {
			old, current = then, now
			return now.at("consumerId").text() == then.at("consumerId").text()
		})
	})
	if !reused {
		t.Fatal("the broker has used no id again")
	}

	closing := func(id value) vars { return merged(c.named("DLQ"), because, vars{"consumerId": id.text()}) }
	c.mutate("consumerClose", closing(old.at("id"))).refused("NOT_FOUND")
	c.mutate("consumerClose", closing(old.at("consumerId"))).refused("CONFLICT", "without its journal", "`id`")
	c.mutate("connectionClose", merged(because, vars{"broker": open, "connectionId": old.at("connectionId").text()})).refused("NOT_FOUND")
	c.mutate("consumerClose", closing(current.at("id"))).succeeded()
}

func TestAClustersOwnConnectionsAreNeverClosed(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, queue := k.admin(t), k.onBoth(t, onDemand("queue"))
	connectAMQP(t, k.a.Broker).hold(queue, 0)

	news := c.query(`{ queues(filter: {brokers: ["node-a"], names: ["notif.*"], includeInternal: true}) { nodes { name } } }`).at("queues.nodes.*.name").texts()
	for _, name := range news {
		c.mutate("consumerClose", c.closing(name, 0)).refused("CONFLICT", "cluster peer")
	}
	var sessionless, linked int
	for _, row := range c.ofBroker("connections { nodes { connectionId user } }").at("connections.nodes").items() {
		args := merged(because, vars{"broker": nodeA, "connectionId": row.at("connectionId").text()})
		if strings.Contains(row.at("user").text(), "CLUSTER") {
			c.mutate("connectionClose", args).refused("CONFLICT", "cluster peer")
			linked++
		} else if strings.Contains(c.mutate("connectionClose", merged(args, dryRun)).String(), "no session") {
			sessionless++
		}
	}
	if linked < 2 || sessionless == 0 || len(news) == 0 && k.a.showsLinkQueues() {
		t.Errorf("%d links, %d of their consumers and %d connections with no session were refused", linked, len(news), sessionless)
	}
	c.mutate("connectionClose", c.disconnecting(queue, 0)).succeeded()
}
