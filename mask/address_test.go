package mask

import (
	"strings"
	"testing"

	"fletch/broker"
)

func on(name, address string) broker.QueueRef { return broker.QueueRef{Name: name, Address: address} }

var (
	mirror = broker.Queue{QueueRef: on("$ACTIVEMQ_ARTEMIS_MIRROR_dr", "$ACTIVEMQ_ARTEMIS_MIRROR_dr")}
	// renamedLink is a store-and-forward queue under another internal-naming-prefix.
	renamedLink = broker.Queue{QueueRef: on("own.sf.c", "own.sf.c"), Internal: true, Durable: true}
	till        = broker.Queue{QueueRef: on("till", "shop/+/pay")}
	directory   = broker.Directory{
		Queues:    []broker.QueueRef{on("worker", "pay"), on("other", "orders"), till.QueueRef, on("ledger", "shop/#")},
		Addresses: []string{"pay", "orders", "queueless"},
	}
)

func TestAWildcardIsKnownInAnySyntax(t *testing.T) {
	for address, want := range map[string]string{
		"#": "*", "shop/+/pay": "shop*pay", "shop.*.pay": "shop*pay", "a.>": "a*", "+/a/#": "*", "a_%_b": "a*b", "é/+/é": "é*é",
		"orders": "", "a.b-c_d/e": "", "queue://a": "", "/queue/a": "", "a@b": "", "EU - orders": "", "a--b": "", "a#": "", "": "",
	} {
		if got, wild := fedBy(address); got.String() != want || wild != (want != "") {
			t.Errorf("%q is fed by %q, want %q", address, got, want)
		}
	}
}

func TestARuleCoversAMessageByItsOwnAddressOrAQueueOnThat(t *testing.T) {
	for _, c := range []struct {
		name, rule, unmasked string
		in                   broker.Queue
		address, want        string
		// selects is in the selector that leaves such messages out.
		selects string
	}{
		{"the address", "pay", "", mirror, "pay", "bound", "LIKE 'pay'"},
		{"a link of any name", "pay", "", renamedLink, "pay", "bound", "LIKE 'pay'"},
		{"another wildcard syntax", "shop/eu/*", "", till, "shop/eu/pay", "bound", "LIKE 'shop/eu/%'"},
		{"a queue on the address", "worker", "", mirror, "pay", "bound", "IN ('pay')"},
		{"the queue of address::queue", "worker", "", mirror, "pay::worker", "bound", "LIKE '%::worker'"},
		{"another queue of address::queue", "worker", "", mirror, "pay::audit", "", ""},
		{"another address", "worker", "", mirror, "orders", "", ""},
		{"a subscription that it is bound for", "till", "", mirror, "shop/eu/pay", "bound", "LIKE 'shop%pay'"},
		{"another subscription here", "ledger", "", till, "shop/eu/pay", "", ""},
		{"a queue that nothing knows", "far", "", mirror, "orders", "bound", "LIKE '%'"},
		{"that queue, in a subscription", "far", "", till, "shop/eu/pay", "", ""},
		{"that queue, for the link's own message", "far", "", mirror, mirror.Address, "", ""},
		{"an address with no queue", "queueless", "", mirror, "orders", "", ""},
		{"a grant on the queue", "worker", "worker", mirror, "pay", "lifted", ""},
		{"a grant on the address", "worker", "pay", mirror, "pay", "lifted", ""},
		{"a grant on the unknown queue", "far.#", "far.#", mirror, "orders", "lifted", ""},
		{"a grant on a part of those", "far.#", "far", mirror, "orders", "bound", "LIKE '%'"},
		{"a grant only where it lies", "worker", "$*", mirror, "pay", "bound", "IN ('pay')"},
	} {
		v := viewOf(cardRule(c.rule, false), "*", c.unmasked)
		if !v.Needs(c.in) {
			t.Errorf("%s: the directory is not asked for", c.name)
		}
		v = v.In(c.in, directory)
		if got := standing(v.Message(c.in.QueueRef, broker.Message{Address: c.address})); got != c.want {
			t.Errorf("%s: the rule is %q, want %q", c.name, got, c.want)
		}
		if got := v.Masked(c.in.QueueRef, v.Following(c.in.QueueRef).Bound).Filter(); !strings.Contains(got, c.selects) {
			t.Errorf("%s: the selector is %s", c.name, got)
		}
	}
}

func TestAnOrdinaryQueueIsAskedNothingAboutAddresses(t *testing.T) {
	temporary := broker.Queue{QueueRef: on("reply", "reply"), Internal: true}
	for _, q := range []broker.Queue{{QueueRef: on("audit", "pay"), Durable: true}, temporary} {
		direct, following := viewOf(cardRule("worker", false), "*", ""), viewOf(cardRule("worker", true), "*", "")
		if direct.Needs(q) || len(direct.Following(q.QueueRef).All()) > 0 {
			t.Errorf("%s is taken to hold the messages of other addresses", q.Name)
		}
		if got := following.Masked(q.QueueRef, following.Rules).Filter(); strings.Contains(got, broker.AddressHeader) {
			t.Errorf("in %s the selector is %s", q.Name, got)
		}
	}
}

func TestGroupsAreHiddenInASubscriptionThatACoveredAddressCanFeed(t *testing.T) {
	for rule, want := range map[string]bool{"shop/eu/pay": true, "shop/eu/*": true, "*/pay": true, "pay.#": false, "shop/*/refund": false} {
		v := viewOf(cardRule(rule, false), "*", "").In(till, directory)
		if got := v.MayHaveHeld(till.QueueRef, v.Rules[0]); got != want {
			t.Errorf("under %s it is %t", rule, got)
		}
	}
}

func TestAMessageInATransactionIsCoveredByAPeersQueueAndByASubscription(t *testing.T) {
	const onPeer = "far0d5c9a5e-1b2c-11f1-8a3d-0242ac110002"
	for rule, want := range map[string]string{"far": "bound", "till": "bound", "shop/+/pay": "bound", "worker": ""} {
		v := viewOf(cardRule(rule, false), "*", "").Among(directory.Queues)
		if got := standing(v.Held([]string{onPeer}, broker.Message{Address: "shop/eu/pay"})); got != want {
			t.Errorf("%s is %q, want %q", rule, got, want)
		}
	}
}
