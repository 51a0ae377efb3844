package e2e

import (
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

const (
	divertFields = "name routingName sourceAddress forwardingAddress effect filter routingType transformer internal"
	addHeaders   = "org.apache.activemq.artemis.core.server.transformer.AddHeadersTransformer"
)

func (c client) createDivert(input vars, more ...vars) value {
	c.t.Helper()
	return c.mutate("divertCreate", merged(append(more, vars{"broker": c.broker, "input": input})...), "divert { summary "+divertFields+" }")
}

func (c client) divertNamed(name string) vars { return vars{"broker": c.broker, "name": name} }

func (c client) updateDivert(name string, input vars) value {
	c.t.Helper()
	return c.mutate("divertUpdate", merged(c.divertNamed(name), vars{"input": input}), "divert { "+divertFields+" }")
}

func (c client) ofBroker(fields string) value {
	c.t.Helper()
	return c.query("{ broker(name: " + asJSON(c.broker) + ") { " + fields + " } }").at("broker")
}

func (c client) divert(name string) value {
	c.t.Helper()
	return c.ofBroker("divert(name: " + asJSON(name) + ") { " + divertFields + " }").at("divert")
}

func between(from, to, effect string) vars {
	return vars{"name": unique(`it's "d"`), "sourceAddress": from, "forwardingAddress": to, "effect": effect}
}

func TestADivertThatMovesSaysThatItsSourceGoesWithout(t *testing.T) {
	t.Parallel()
	c, from, to := admin(t), newQueue(t), newQueue(t)
	input := merged(between(from, to, "MOVES"), vars{"filter": "JMSPriority > 5", "routingName": " "})
	name := input["name"].(string)

	c.createDivert(input, dryRun).wantOutcome("PREVIEWED").wantNotice("SOURCE_GOES_WITHOUT", from).at("level").want(`"WARNING"`)
	c.divert(name).want(`null`)
	created := c.createDivert(input).succeeded()
	created.wantNotice("SOURCE_GOES_WITHOUT", from)
	wantContains(t, created.at("divert.summary").text(), from, to, "only")
	c.divert(name).want(`{"name": %s, "routingName": %s, "sourceAddress": %s, "forwardingAddress": %s, "effect": "MOVES",
		"filter": "AMQPriority > 5", "routingType": "STRIP", "transformer": null, "internal": false}`, name, name, from, to)
	c.queue(from, "address { diverts { name } }").at("address.diverts.*.name").want("[%s]", name)
	c.queue(to, "address { diverts { name } }").at("address.diverts").want(`[]`)
	send(t, from, message{Text: "low"}, message{Text: "high", Priority: new(9)})
	c.bodies(from).want(`["low"]`)
	c.bodies(to).want(`["high"]`)

	c.mutate("divertDelete", c.divertNamed(name)).refused("REASON_REQUIRED")
	c.mutate("divertDelete", merged(c.divertNamed(name), because)).succeeded().wantNotice("TRAFFIC_RETURNS", from, "long quiet")
	send(t, from, message{Priority: new(9)})
	wantDepth(t, from, 2)
	c.mutate("divertDelete", merged(c.divertNamed(name), because)).refused("NOT_FOUND")
}

func TestADivertThatCopiesLeavesItsSourceAloneAndPassKeepsTheRoutingType(t *testing.T) {
	t.Parallel()
	c, from, address := admin(t), newQueue(t), unique("both")
	anycast, multicast := createQueue(t, localbroker.Queue{Address: address}), createQueue(t, localbroker.Queue{Address: address, Multicast: true})
	input := merged(between(from, address, "COPIES"), vars{"routingType": "PASS"})

	created := c.createDivert(input).succeeded()
	created.at("notices").want(`[]`)
	wantContains(t, created.at("divert.summary").text(), from, address, "both")
	c.publish(from, vars{"text": "a", "routingType": "ANYCAST"}).succeeded()
	awaitDepth(t, anycast, 1)
	awaitDepth(t, from, 1)
	wantDepth(t, multicast, 0)

	c.mutate("divertDelete", merged(c.divertNamed(input["name"].(string)), because)).succeeded().wantNotice("COPY_ENDS", "unaffected")
}

func TestADivertWarnsOfAForwardingAddressWithNoQueueAndOfALoop(t *testing.T) {
	t.Parallel()
	c, a, b, last := admin(t), newQueue(t), newQueue(t), newQueue(t)
	createDivert(t, a, b, false, "")
	createDivert(t, b, unique("aside")+", "+last, false, "")
	nowhere := unique("nowhere")

	c.createDivert(between(last, a+","+nowhere, "COPIES"), dryRun).wantNotice("NO_RECIPIENT", nowhere)
	c.createDivert(between(last, a, "COPIES"), dryRun).wantNotice("DIVERT_LOOP")
	c.createDivert(merged(between(a, last, "MOVES"), vars{"routingType": "MULTICAST"}), dryRun).wantNotice("NO_RECIPIENT", last)
	c.createDivert(between(a, createQueue(t, localbroker.Queue{Disabled: true}), "MOVES"), dryRun).wantNotice("NO_RECIPIENT")
	c.createDivert(between(a+".#", a+".audit", "COPIES"), dryRun).wantNotice("DIVERT_LOOP")
	c.createDivert(between(a, a, "COPIES"), dryRun).wantNotice("DIVERT_LOOP")
	c.createDivert(between(a, last, "COPIES"), dryRun).at("notices").want(`[]`)
}

func TestADivertIsNotCreatedWithATakenNameOrBadInput(t *testing.T) {
	t.Parallel()
	from, to := newQueue(t), newQueue(t)
	for _, test := range []struct {
		input       vars
		code, field string
	}{
		{vars{"name": to}, "CONFLICT", "name"},
		{vars{"name": createDivert(t, to, unique("aside"), false, "")}, "CONFLICT", "name"},
		{vars{"name": "[null]"}, "INVALID_INPUT", "name"},
		{vars{"sourceAddress": ""}, "INVALID_INPUT", "sourceAddress"},
		{vars{"forwardingAddress": to + ","}, "INVALID_INPUT", "forwardingAddress"},
		{vars{"forwardingAddress": to + ", " + to}, "INVALID_INPUT", "forwardingAddress"},
		{vars{"effect": "COPIES", "routingName": from}, "WOULD_LOSE_MESSAGES", "routingName"},
		{vars{"filter": "[null]"}, "INVALID_INPUT", "filter"},
		{vars{"filter": "a ="}, "INVALID_SELECTOR", "filter"},
	} {
		admin(t).createDivert(merged(between(from, to, "MOVES"), test.input)).refused(test.code).at("error.field").want("%s", test.field)
	}
}

func TestTheBrokersSuccessInCreatingADivertIsNotBelieved(t *testing.T) {
	t.Parallel()
	from, to := newQueue(t), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	for outcome, takeName := range map[string]func(name string){
		"REFUSED": func(name string) { createQueue(t, localbroker.Queue{Name: name}) },
		"FAILED": func(name string) {
			check(t, artemis.CreateDivert(t.Context(), localbroker.Divert{Name: name, From: from, To: to, Filter: "other"}))
		},
	} {
		args := vars{"broker": open, "input": between(from, to, "COPIES")}
		release := proxy.Inject("createDivert", hang)
		result := c.begin(mutation("divertCreate", args), args)
		eventually(t, "the call has passed its checks", func() bool { return proxy.InFlight("createDivert") == 1 })
		takeName(args["input"].(vars)["name"].(string))
		release()

		refusal := result().at("data.result").wantOutcome(outcome).at("error")
		refusal.at("code").want(`"BROKER_REFUSED"`)
		wantContains(t, refusal.at("message").text(), "broker's log")
	}
}

func TestAnUpdateKeepsWhatIsLeftOutAndTheBrokerStillRestarts(t *testing.T) {
	t.Parallel()
	own := ownBroker(t, localbroker.Options{})
	c := startFletch(t, oneEnvironment(configOf(open, own))).admin(t)
	c.awaitState("ACTIVE")
	c.ofBroker("diverts { totalCount nodes { name } }").at("diverts").want(`{"totalCount": 0, "nodes": []}`)
	check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "d", From: "a", To: "DLQ", Exclusive: true, Filter: "keep", Transformer: addHeaders}))
	check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "c", From: "b", To: "DLQ", Filter: "keep"}))
	check(t, own.CreateDivert(t.Context(), localbroker.Divert{Name: "$.artemis.internal.z.divert.retro", From: "z", To: "DLQ"}))

	// All are sorted before the page is cut.
	c.ofBroker("diverts(orderBy: SOURCE_ADDRESS, descending: true, first: 2) { totalCount nodes { sourceAddress internal } }").at("diverts").
		want(`{"totalCount": 3, "nodes": [{"sourceAddress": "z", "internal": true}, {"sourceAddress": "b", "internal": false}]}`)
	c.ofBroker("diverts(orderBy: EFFECT, offset: 2) { nodes { name } }").at("diverts.nodes.*.name").want(`["d"]`)
	c.mutate("divertDelete", merged(c.divertNamed("$.artemis.internal.z.divert.retro"), because)).refused("CONFLICT", "retroactive")

	if !own.AtLeast("2.38.0") {
		c.updateDivert("d", vars{"routingType": "PASS"}).refused("UNSUPPORTED", "unable to start", "create it again")
		return
	}
	c.updateDivert("d", vars{}).refused("INVALID_INPUT")
	c.updateDivert("missing", vars{"filter": nil}).refused("NOT_FOUND")
	c.updateDivert("d", vars{"routingType": "PASS"}).succeeded()
	updated := c.updateDivert("d", vars{"forwardingAddress": "ExpiryQueue"}).succeeded().at("divert")
	updated.want(`{"name": "d", "routingName": "d", "sourceAddress": "a", "forwardingAddress": "ExpiryQueue", "effect": "MOVES",
		"filter": "keep", "routingType": "PASS", "transformer": %s, "internal": false}`, addHeaders)
	c.updateDivert("c", vars{"filter": nil}).succeeded().at("divert.filter").want(`null`)

	own.Stop()
	c.awaitState("UNREACHABLE")
	check(t, own.Restart(t.Context()))
	c.awaitState("ACTIVE")
	c.divert("d").want(updated.String())
	c.divert("c").at("filter").want(`null`)
	c.updateDivert("d", vars{"filter": ""}).succeeded().wantNotice("SOURCE_GOES_WITHOUT", "any message")
}

func TestAnUpdateDoesNotUndoOneThatCameBetween(t *testing.T) {
	t.Parallel()
	if !artemis.AtLeast("2.38.0") {
		t.Skip("this broker's diverts cannot be updated")
	}
	name := createDivert(t, newQueue(t), newQueue(t), true, "old")
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	update := func(input vars) func() value {
		args := merged(c.divertNamed(name), vars{"input": input})
		return c.begin(mutation("divertUpdate", args), args)
	}

	release := proxy.Inject("updateDivert", hang)
	first := update(vars{"filter": "new"})
	eventually(t, "the first update is on its way", func() bool { return proxy.InFlight("updateDivert") == 1 })
	configReads := proxy.Count("RingSize")
	second := update(vars{"routingType": "ANYCAST"})
	eventually(t, "the second has read the divert, and checks its target", func() bool { return proxy.Count("RingSize") > configReads })
	release()

	first().at("data.result").succeeded()
	second().at("data.result").refused("CONFLICT", "try again")
	c.divert(name).at("filter").want(`"new"`)
}

func TestDivertsNeedAGrantOnAllQueuesAndBringNothingIntoView(t *testing.T) {
	anyVersion(t)
	secret, readable := newQueue(t), newQueue(t)
	name := createDivert(t, secret, unique("aside"), true, "")
	scoped := shared.with(t, vars{"role": "operator", "queue": "t*"})
	scoped.send(`{ broker(name: "open-1") { diverts { totalCount } } }`).wantError("FORBIDDEN", "all queues")
	scoped.createDivert(between(secret, readable, "COPIES")).refused("FORBIDDEN", "diverts.write")
	if said := scoped.queue(secret, "findings { message }").String(); strings.Contains(said, name) || !strings.Contains(said, "may not view") {
		t.Errorf("the findings are %s", said)
	}

	c := shared.with(t, vars{"role": "diverts.write"}, vars{"role": "reader", "queue": readable})
	c.createDivert(between(secret, readable, "COPIES")).refused("FORBIDDEN", "may not read")
	future := unique("future")
	shared.with(t, vars{"role": "diverts.write"}, vars{"role": "reader", "queue": future}).createDivert(between(secret, future, "COPIES")).refused("FORBIDDEN", "may not read")
	c.createDivert(merged(between(secret, unique("aside"), "COPIES"), vars{"filter": "XPATH '/a'"})).refused("FORBIDDEN", "messages.read")
}
