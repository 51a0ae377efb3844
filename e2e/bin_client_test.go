package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// park returns the id of a bin that has been filled on the shared broker.
func (c client) park(args ...vars) string {
	c.t.Helper()
	bin := c.finish("bulkPark", args...).at("id").text()
	dropBinAfter(c.t, bin)
	return bin
}

// dropBinAfter keeps a bin from being an unknown one to the servers of later tests.
func dropBinAfter(t *testing.T, bin string) {
	t.Cleanup(func() {
		const evenWithQueues = true
		for _, name := range binAddresses(t, artemis, bin) {
			_ = artemis.Exec(context.Background(), artemis.BrokerMBean(), "deleteAddress(java.lang.String,boolean)", nil, name, evenWithQueues) // its server may be quicker
		}
	})
}

// binAddresses lists what a broker has of a bin. Each has a queue of the same name.
func binAddresses(t *testing.T, b *localbroker.Broker, bin string) []string {
	t.Helper()
	var names []string
	check(t, b.Read(context.Background(), b.BrokerMBean(), "AddressNames", &names))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, bin) })
}

func (c client) bin(bin, fields string) value {
	c.t.Helper()
	return c.query(`query($id: ID!) { bin(id: $id) { `+fields+` } }`, id(bin)).at("bin")
}

// wantBinGone checks that neither fletch nor the broker has anything left of a bin.
func (c client) wantBinGone(b *localbroker.Broker, bin string) {
	c.t.Helper()
	c.bin(bin, "id").want(`null`)
	if left := binAddresses(c.t, b, bin); len(left) > 0 {
		c.t.Errorf("the broker still has %v", left)
	}
	var settings string
	check(c.t, b.Exec(c.t.Context(), b.BrokerMBean(), "getAddressSettingsAsJSON(java.lang.String)", &settings, "fletch.bin."+bin+"-1"))
	if strings.Contains(settings, `"maxDeliveryAttempts":-1`) {
		c.t.Errorf("the broker still has the settings %s", settings)
	}
}

// twoOrigins makes a dead-letter queue with a and b from the first origin, c from the second, and d with none.
func twoOrigins(t *testing.T) (first, second, dead string) {
	t.Helper()
	first, dead = deadLetters(t, texts("a", "b")...)
	second = queueWith(t, vars{"deadLetterAddress": dead}, texts("c")...)
	deadLetterAll(t, second)
	awaitDepth(t, dead, 3)
	send(t, dead, texts("d")...)
	awaitDepth(t, dead, 4)
	return first, second, dead
}

func toQueueOn(broker, queue string) vars { return vars{"targetBroker": broker, "target": queue} }

// transferCase goes to the same broker under another name.
func transferCase(t *testing.T, _ client) gateCase {
	queue, target := newQueue(t, texts("a")...), newQueue(t)
	args := func(c client) vars {
		if c.broker == open {
			return merged(c.all(queue), toQueueOn(guarded, target))
		}
		return merged(c.all(queue), toQueueOn(open, target))
	}
	return gateCase{args: args, queue: queue, address: queue, state: queueState(t, queue, target), outcome: "STARTED", since: "2.37.0"}
}

// binCase has one bin of a dead letter, which each of the four brokers knows under an id of its own.
func binCase(t *testing.T, c client) gateCase {
	if !canPace() {
		return gateCase{since: "2.37.0"}
	}
	origin, dead := deadLetters(t, texts("a")...)
	ids := map[string]string{guarded: c.park(c.on(guarded).all(dead))}
	for _, broker := range []string{open, frozen, lockedOne} {
		ids[broker] = unique("bin")
		c.server.sql(t, fmt.Sprintf(`INSERT INTO bins (id, broker, queue, record)
			SELECT '%[1]s', '%[2]s', queue, json_set(record, '$.id', '%[1]s', '$.broker', '%[2]s') FROM bins WHERE id = '%[3]s'`, ids[broker], broker, ids[guarded]))
	}
	return gateCase{
		args: func(c client) vars { return id(ids[c.broker]) }, queue: dead, address: dead, outcome: "STARTED",
		state: func() string { return queueState(t, origin, dead)() + c.bin(ids[guarded], "count { value }").String() },
	}
}
