package e2e

import (
	"fmt"
	"slices"
	"testing"

	"fletch/devtools/localbroker"
)

func TestANameThatBeginsWithAnAcceptorsPrefixIsReachedAndNothingIsCreated(t *testing.T) {
	t.Parallel()
	b := ownBroker(t, localbroker.Options{Acceptor: "anycastPrefix=q/,jms.queue.;multicastPrefix=jms.topic."})
	c := startFletch(t, oneEnvironment(configOf(open, b, fmt.Sprintf("amqp: %q", b.AMQPURL)))).admin(t)
	readable := []localbroker.Queue{
		{Name: "jms.queue.orders", Address: "jms.queue.orders"},
		{Name: "plain", Address: "plain"},
		{Name: "sport-fan", Address: "jms.topic.sport", Multicast: true}, // there is an address sport too
	}
	if b.AtLeast("2.54.0") {
		readable = append(readable, localbroker.Queue{Name: "jms.queue.inner", Address: "outer"})
	}
	subscription := localbroker.Queue{Name: "reader", Address: "jms.topic.news", Multicast: true}
	oneOfTwo := localbroker.Queue{Name: "jms.queue.shared", Address: "outer2", Multicast: true}
	sibling := localbroker.Queue{Name: "sibling", Address: "outer2", Multicast: true}
	twin := localbroker.Queue{Name: "jms.queue.plain", Address: "outer3", Multicast: true} // there is a queue plain too
	besideTwin := localbroker.Queue{Name: "beside", Address: "outer3", Multicast: true}
	staging := localbroker.Queue{Name: "staging", Address: "staging"}
	otherKind := localbroker.Queue{Name: "audit", Address: "q/audit", Multicast: true}
	for _, q := range append(readable, subscription, oneOfTwo, sibling, twin, besideTwin, staging, otherKind) {
		check(t, b.CreateQueue(t.Context(), q))
	}
	check(t, b.CreateAddress(t.Context(), localbroker.Address{Name: "sport"}))
	names := func() (all []string) {
		for _, attribute := range []string{"AddressNames", "QueueNames"} {
			var some []string
			check(t, b.Read(t.Context(), b.BrokerMBean(), attribute, &some))
			all = append(all, slices.Sorted(slices.Values(some))...)
		}
		return all
	}
	before := names()
	publish := func(q localbroker.Queue) {
		c.publish(q.Address, vars{"text": long(q.Name), "priority": 5}).succeeded()
		eventually(t, q.Name+" has the message", func() bool { n, _ := b.Depth(t.Context(), q.Name); return n == 1 })
	}

	for _, q := range readable {
		publish(q)
		c.bodies(q.Name).want("[%s]", long(q.Name))
		c.search(q.Name, "x"+q.Name).wantFound(1, 1, true)
		c.mutate("messageResend", merged(c.first(q.Name), because, vars{"edit": vars{"text": long("again")}})).succeeded()
		c.bodies(q.Name).want("[%s]", long("again"))
		c.messages(q.Name, "address").at("0.address").want("%s", q.Address)
	}

	publish(otherKind)
	resendTo := func(q localbroker.Queue, more ...vars) value {
		letter := from(message{Text: "dead"}, q.Address, q.Name)
		check(t, b.Send(t.Context(), staging.Address, letter))
		return c.mutate("messageResend", merged(append(more, c.first(staging.Name), because, vars{"edit": vars{"text": "mended"}})...))
	}
	resendTo(twin).succeeded()
	c.bodies(twin.Name).want(`["mended"]`)
	c.bodies(besideTwin.Name).want(`[]`)

	// For these the broker has no name over this acceptor by which it would create nothing. Each remedy is tried.
	for _, options := range []vars{dryRun, {}} {
		resendTo(oneOfTwo, options).refused("UNSUPPORTED", "anycastPrefix=jms.queue.", "messageMove")
	}
	c.mutate("messageResend", merged(c.first(staging.Name), because, vars{"edit": vars{"text": "mended", "address": staging.Address}})).succeeded()
	last := c.messages(staging.Name, "messageId").at("1.messageId").text()
	c.mutate("messageMove", merged(c.ref(staging.Name, last), because, to(oneOfTwo.Name))).succeeded()
	c.bodies(oneOfTwo.Name).want(`["mended"]`)
	c.bodies(sibling.Name).want(`[]`)

	publish(subscription)
	c.messages(subscription.Name, anyBody).at("0.body").wantUnfetched(`Create the address "news"`)

	if after := names(); !slices.Equal(after, before) {
		t.Errorf("the broker had %q, and now has %q", before, after)
	}
	check(t, b.CreateAddress(t.Context(), localbroker.Address{Name: "news"}))
	c.bodies(subscription.Name).want("[%s]", long(subscription.Name))
}
