package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func (c client) addressNamed(name string) vars {
	return merged(vars{"broker": c.broker, "name": name}, because)
}

func (c client) address(name, fields string) value {
	c.t.Helper()
	return c.ofBroker(fmt.Sprintf("addresses(name: %q) { %s }", name, fields)).at("addresses")
}

// newAddress makes an address with no queue.
func newAddress(t *testing.T) string {
	t.Helper()
	name := unique("address")
	onBroker(t, "createAddress(java.lang.String,java.lang.String)", nil, name, "ANYCAST,MULTICAST")
	return name
}

func TestAnAddressShowsItsSettingsAndWhatItHasRouted(t *testing.T) {
	t.Parallel()
	c := admin(t)
	const settings = "settings { maxDeliveryAttempts redeliveryDelay fullPolicy maxSizeBytes }"
	c.address(newQueue(t), settings).at("0.settings").want(`{"maxDeliveryAttempts": 10, "redeliveryDelay": "0s", "fullPolicy": "PAGE", "maxSizeBytes": -1}`)
	set := queueWith(t, vars{"maxDeliveryAttempts": 3, "redeliveryDelay": 1500, "addressFullMessagePolicy": "BLOCK", "maxSizeBytes": 50_000_000, "pageSizeBytes": 10_000})
	c.address(set, settings).at("0.settings").want(`{"maxDeliveryAttempts": 3, "redeliveryDelay": "1.5s", "fullPolicy": "BLOCK", "maxSizeBytes": 50000000}`)
	c.address(set, "settings { all }").at("0.settings.all.pageSizeBytes").want("10000")

	late := newAddress(t)
	send(t, late, texts("a", "b")...)
	send(t, createQueue(t, localbroker.Queue{Name: late}), texts("c")...)
	c.address(late, "stats { routed unrouted }").at("0.stats").want(`{"routed": 1, "unrouted": 2}`)
	paged := c.address(pagingQueue(t, 30), "stats { memoryBytes pages blocked }").at("0.stats")
	if paged.at("memoryBytes").number() == 0 || paged.at("pages").number() == 0 || paged.at("blocked").is("true") {
		t.Errorf("a paging address has %s", paged)
	}
}

func TestAnAddressIsBlockedWhenItIsFullOrByHand(t *testing.T) {
	t.Parallel()
	blocked := func(name string) value { return admin(t).address(name, "stats { blocked }").at("0.stats.blocked") }
	byCount := queueWith(t, vars{"addressFullMessagePolicy": "BLOCK", "maxSizeMessages": 2})
	bySize := queueWith(t, vars{"addressFullMessagePolicy": "FAIL", "maxSizeBytes": 2000, "pageSizeBytes": 1000})
	sendSingly(t, byCount, texts("a", "b")...)
	send(t, bySize, message{Bytes: make([]byte, 3000)})
	if artemis.AtLeast("2.32.0") { // before, the broker does not tell that limit
		blocked(byCount).want("true")
	}
	blocked(bySize).want("true")

	byHand := newQueue(t)
	if !artemis.AtLeast("2.50.0") {
		blocked(byHand).want("null")
		return
	}
	blocked(byHand).want("false")
	check(t, artemis.Exec(t.Context(), fmt.Sprintf("%s,component=addresses,address=%q", artemis.BrokerMBean(), byHand), "block()", nil))
	blocked(byHand).want("true")
}

func TestAnAddressIsCreatedAndDeleted(t *testing.T) {
	t.Parallel()
	name := unique(`it's "ours", é`)
	c := shared.with(t, vars{"role": "viewer"}, vars{"role": "queues.write", "queue": name})
	both := vars{"routingTypes": []string{"MULTICAST", "ANYCAST", "ANYCAST"}}

	c.mutate("addressCreate", merged(c.addressNamed(unique("other")), both)).refused("FORBIDDEN")
	c.mutate("addressCreate", merged(c.addressNamed(name), vars{"routingTypes": []string{}})).refused("INVALID_INPUT", "routing type")
	admin(t).mutate("addressCreate", merged(c.addressNamed("a::b"), both)).refused("INVALID_INPUT", "::")
	c.mutate("addressCreate", merged(c.addressNamed(name), both)).succeeded().wantNotice("NO_RECIPIENT", "queueCreate")
	c.address(name, "routingTypes queues { name }").want(`[{"routingTypes": ["ANYCAST", "MULTICAST"], "queues": []}]`)
	c.mutate("addressCreate", merged(c.addressNamed(name), both)).refused("CONFLICT", "already")

	c.mutate("addressDelete", vars{"broker": open, "name": name}).refused("REASON_REQUIRED")
	c.mutate("addressDelete", c.addressNamed(name)).succeeded()
	c.address(name, "name").want("[]")
	c.mutate("addressDelete", c.addressNamed(name)).refused("NOT_FOUND")
}

func TestAnAddressInUseIsNotDeleted(t *testing.T) {
	t.Parallel()
	c := admin(t)
	forwarded, tapped, dead, expired := newAddress(t), newAddress(t), newAddress(t), newAddress(t)
	leading, taking := createDivert(t, newQueue(t), "DLQ, "+forwarded, false, ""), createDivert(t, tapped, "DLQ", true, "")
	failing, queueless := queueWith(t, vars{"deadLetterAddress": dead}), newAddress(t)
	check(t, artemis.SetAddressSettings(t.Context(), queueless, vars{"expiryAddress": expired}))

	for name, mentions := range map[string][]string{
		newQueue(t): {"1 queue", "queueDelete"},
		forwarded:   {leading, "leads to"},
		tapped:      {taking, "takes from"},
		dead:        {"dead-letter-address", failing},
		expired:     {"expiry-address", queueless},
	} {
		c.mutate("addressDelete", c.addressNamed(name)).refused("CONFLICT", mentions...)
		c.address(name, "name").want(`[{"name": %s}]`, name)
	}
	c.mutate("addressDelete", c.addressNamed("activemq.notifications")).refused("INVALID_INPUT", "own use")
	narrow := shared.with(t, vars{"role": "queues.write", "queue": forwarded}, vars{"role": "queues.write", "queue": dead})
	narrow.mutate("addressDelete", c.addressNamed(forwarded)).refused("CONFLICT", "A divert that you may not view")
	narrow.mutate("addressDelete", c.addressNamed(dead)).refused("CONFLICT", "an address that you may not view")

	sentTo := newQueue(t)
	connectAMQP(t, artemis).send(sentTo, 0)
	destroyQueue(t, sentTo)
	c.mutate("addressDelete", merged(c.addressNamed(sentTo), dryRun)).wantOutcome("PREVIEWED").wantNotice("HAS_PRODUCERS", "1 producer")
}

func TestAnAddressThatAPeerOrABridgeUsesIsNotDeleted(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c, balanced, bridged, bridge := k.admin(t), onDemand("address"), unique("address"), unique("bridge")
	for _, name := range []string{balanced, bridged} {
		c.mutate("addressCreate", merged(c.addressNamed(name), vars{"routingTypes": []string{"ANYCAST"}})).succeeded()
	}
	k.b.create(t, localbroker.Queue{Name: balanced})
	k.awaitAgreement(t)
	c.mutate("addressDelete", c.addressNamed(balanced)).refused("CONFLICT", "other nodes")

	onB := func(signature string, args ...any) {
		check(t, k.b.Exec(t.Context(), k.b.BrokerMBean(), signature, nil, args...))
	}
	onB("addConnector(java.lang.String,java.lang.String)", bridge, strings.Replace(k.a.AMQPURL, "amqp:", "tcp:", 1))
	onB("createBridge(java.lang.String)", asJSON(vars{
		"name": bridge, "queue-name": k.b.create(t, localbroker.Queue{Name: unique("outbox")}), "forwarding-address": bridged, "static-connectors": []string{bridge},
	}))
	refusal := c.mutate("addressDelete", c.addressNamed(bridged))
	onB("destroyBridge(java.lang.String)", bridge)
	refusal.refused("CONFLICT", bridge, nodeB)
	c.mutate("addressDelete", c.addressNamed(bridged)).succeeded()
}
