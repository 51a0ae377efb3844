package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// otherName is the shared broker once more, which will do as the far end wherever neither is stopped.
const otherName = "other-1"

func underTwoNames(t *testing.T) client {
	t.Helper()
	return startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, overAMQP()), brokerAt(otherName, artemis.URL, overAMQP()))).admin(t)
}

func TestATransferKeepsOriginsAndLeavesWhatItCannotCarryInItsQueue(t *testing.T) {
	needsUserIDs(t)
	c, target := underTwoNames(t), newQueue(t)
	first, second, dead := twoOrigins(t)
	send(t, dead, compressedBytes())
	awaitDepth(t, dead, 5)
	args := merged(c.all(dead), toQueueOn(otherName, target))
	c.bulk("bulkTransfer", args, dryRun).wantNotice("SENT_ANEW")

	done := c.finish("bulkTransfer", args).wantCounts(4, 1)
	done.wantNotice("NOT_CARRIED", "in their queue")
	done.wantNoNotice("FEWER_THAN_MATCHED")
	c.wantBinGone(artemis, done.at("id").text())
	wantDepth(t, dead, 1)
	origins := map[string]any{}
	for _, m := range c.messages(target, originFields).items() {
		origins[m.at("body.text").text()] = m.at("origin").raw
	}
	at := func(queue string) vars { return vars{"address": queue, "queue": queue} }
	if want := (vars{"a": at(first), "b": at(first), "c": at(second), "d": nil}); asJSON(origins) != asJSON(want) {
		t.Errorf("the origins are %s", asJSON(origins))
	}
	c.trail(vars{"action": "bulkTransfer", "outcome": "SUCCEEDED"}, "detail").at("0.detail.targetBroker").want("%s", otherName)
}

func TestATransferPassesTheGatesOfBothEnds(t *testing.T) {
	needsPacing(t)
	f := startFletch(t, fourBrokers(overAMQP()))
	c, target := f.admin(t), newQueue(t)
	origin, dead := deadLetters(t, carded("4111"))
	toward := func(broker string) vars { return merged(c.all(dead), toQueueOn(broker, target)) }
	here := vars{"role": "operator", "broker": open}

	c.bulk("bulkTransfer", toward(open)).refused("INVALID_INPUT", "bulkMove")
	c.bulk("bulkTransfer", toward("nowhere")).refused("NOT_FOUND").at("error.field").want(`"targetBroker"`)
	c.bulk("bulkTransfer", toward(frozen)).refused("READ_ONLY", "archive")
	c.mutate("bulkTransfer", toward(guarded)).refused("REASON_REQUIRED", "production")
	c.bulk("bulkTransfer", c.all(dead), toQueueOn(guarded, unique("missing"))).refused("NOT_FOUND")
	c.bulk("bulkTransfer", c.all(dead), toQueueOn(guarded, createQueue(t, localbroker.Queue{Disabled: true}))).refused("WOULD_LOSE_MESSAGES", "disabled")
	admin(t).bulk("bulkTransfer", toward(guarded)).refused("UNSUPPORTED", "amqp")
	f.with(t, here).bulk("bulkTransfer", toward(guarded)).refused("NOT_FOUND")
	f.with(t, here, vars{"role": "reader"}).bulk("bulkTransfer", toward(guarded)).refused("FORBIDDEN", target)
	f.with(t, here, vars{"role": "operator", "broker": guarded, "queue": target}).bulk("bulkTransfer", toward(guarded)).refused("FORBIDDEN", origin)
	blind := f.with(t, vars{"role": "viewer"}, vars{"role": "messages.write"}, vars{"role": "reader", "broker": guarded})
	blind.bulk("bulkTransfer", toward(guarded)).refused("FORBIDDEN", "may not read")

	c.mutate("maskingRulePut", vars{"input": vars{"name": "cards", "broker": open, "queue": origin, "fields": []vars{inBody("card")}}}).succeeded()
	c.bulk("bulkTransfer", toward(guarded)).refused("MASKED", "cards")
	c.seeing("*").bulk("bulkTransfer", toward(guarded), dryRun).wantNotice("COVER_ENDS", "cards")
	whole := newQueue(t, carded("4111"))
	c.mutate("maskingRulePut", vars{"input": vars{"name": "whole", "queue": whole, "fields": []vars{inBody("card")}}}).succeeded()
	c.bulk("bulkTransfer", c.all(whole), toQueueOn(guarded, target)).refused("MASKED", "whole")
	c.seeing("*").bulk("bulkTransfer", c.all(whole), toQueueOn(guarded, target), dryRun).wantNotice("COVER_ENDS", "whole")
	wantDepth(t, target, 0)
}

func TestCancellingATransferLeavesWhatWasStagedInABinThatCanBeRestored(t *testing.T) {
	needsPacing(t)
	c, origin, target := underTwoNames(t), newQueue(t), newQueue(t)
	dead := filled(t, 100, failedIn(origin))
	action := c.start("bulkTransfer", c.all(dead), toQueueOn(otherName, target), pace(vars{"maxTargetDepth": 10}))
	eventually(t, "it waits with some staged", func() bool {
		return c.action(action).at("done.value").is(`10`) && !c.bin(action, "count { value }").at("count.value").is(`0`)
	})
	c.bulk("binRestore", id(action)).refused("CONFLICT", action)

	c.bulk("bulkActionCancel", id(action)).succeeded().at("action").wantCounts(10, 0)
	c.query(`query($id: ID!) { bulkAction(id: $id) { targetBroker bin { id } } }`, id(action)).at("bulkAction").want(`{"targetBroker": %s, "bin": {"id": %s}}`, otherName, action)
	c.finish("binRestore", id(action))
	wantDepth(t, target, 10)
	c.finish("bulkRetry", c.all(dead), paced).wantCounts(90, 0)
}

func TestCancellingATransferThatWasCutOffSettlesItsBatchFirst(t *testing.T) {
	needsPacing(t)
	c, source := underTwoNames(t), filled(t, 1500, message{Text: long(""), NoUserID: true})
	target := queueWith(t, vars{"addressFullMessagePolicy": "BLOCK", "maxSizeBytes": 20_000, "pageSizeBytes": 10_000})
	action := c.start("bulkTransfer", c.all(source), toQueueOn(otherName, target), pace(vars{"batchSize": 900}))
	dropBinAfter(t, action)
	// The broker gives credit for about a thousand, and then no more while the address is full.
	eventually(t, "a batch is half sent", func() bool { return depth(t, target) > 950 })
	check(t, c.server.kill())
	check(t, artemis.SetAddressSettings(t.Context(), target, vars{"addressFullMessagePolicy": "PAGE", "idCacheSize": 2000}))
	check(t, c.server.start(nil))
	c = c.server.admin(t)
	c.awaitState("ACTIVE")
	c.on(otherName).awaitState("ACTIVE")
	c.awaitAction(action, "PAUSED").at("done").wantNotice("BATCH_IN_DOUBT", "both")
	c.bulk("bulkActionResume", id(action), dryRun).wantOutcome("PREVIEWED").wantNoNotice("MAY_ARRIVE_TWICE")
	const others = 2001
	sendMany(t, target, others)
	eventually(t, "the target may have forgotten the batch", func() bool {
		return strings.Contains(c.bulk("bulkActionResume", id(action), dryRun).String(), "MAY_ARRIVE_TWICE")
	})

	c.bulk("bulkActionCancel", id(action)).succeeded()
	done := c.awaitAction(action, "CANCELLED").wantCounts(depth(t, target)-others, 0)
	done.wantNotice("MAY_ARRIVE_TWICE", "id-cache-size")
	done.wantNotice("SENT_AGAIN")
	if c.bin(action, "id").raw != nil {
		c.finish("binRestore", id(action))
	}
	wantDepth(t, source, 1500-int(done.at("done.value").number()))
}

// twoNodes starts two brokers, and a server that knows them as open and otherName.
func twoNodes(t *testing.T) (from, to node, c client) {
	t.Helper()
	from = node{Broker: ownBroker(t, localbroker.Options{}), name: open}
	to = node{Broker: ownBroker(t, localbroker.Options{}), name: otherName}
	c = startFletch(t, oneEnvironment(from.config(), to.config())).admin(t)
	c.awaitState("ACTIVE")
	c.on(otherName).awaitState("ACTIVE")
	return from, to, c
}

func TestEachMessageOfATransferEndsInOnePlaceWhateverIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("it restarts two brokers")
	}
	needsPacing(t)
	from, to, c := twoNodes(t)
	const each = 600
	same := message{Text: "same", NoUserID: true}
	homes := []string{unique("home"), unique("home")}
	source := from.queueWith(t, nil, 3*each, same, fromHome(same, homes[0]), fromHome(same, homes[1]))
	target := to.queueWith(t, nil, 0)
	action := c.start("bulkTransfer", c.all(source), toQueueOn(otherName, target), pace(vars{"perSecond": 400}))

	killFletch := func() {
		check(t, c.server.kill())
		check(t, c.server.start(nil))
		c = c.server.admin(t)
	}
	killBroker := func(n node) func() {
		return func() {
			n.Kill()
			check(t, n.Restart(t.Context()))
		}
	}
	random := rand.New(rand.NewPCG(19, 1))
	for _, kill := range []func(){killFletch, killBroker(from), killFletch, killBroker(to), killFletch} {
		point := min(to.depth(t, target)+1+random.IntN(150), 3*each)
		eventually(t, "it has gone on", func() bool { return to.depth(t, target) >= point })
		kill()
		eventually(t, "it runs again", func() bool {
			return c.action(action).at("state").is(`"SUCCEEDED"`) || c.bulk("bulkActionResume", id(action)).at("outcome").is(`"SUCCEEDED"`)
		})
	}

	c.awaitAction(action, "SUCCEEDED").wantCounts(3*each, 0)
	from.awaitDepth(t, source, 0)
	c.wantBinGone(from.Broker, action)
	c.on(otherName).queue(target, "countByOriginalAddress { buckets { count } }").at("countByOriginalAddress.buckets.*.count").want(fmt.Sprintf("[%d, %[1]d, %[1]d]", each))
}

func fromHome(m message, home string) message { return from(m, home, home) }

func TestATransferToATargetThatDropsLosesNothingAndGoesOnOnceThatIsMended(t *testing.T) {
	needsPacing(t)
	far := node{Broker: ownBroker(t, localbroker.Options{XML: "<global-max-messages>50</global-max-messages>"}), name: otherName}
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, overAMQP()), far.config())).admin(t)
	c.on(otherName).awaitState("ACTIVE")
	far.queueWith(t, nil, 100) // keeps the broker over it
	source, target := filled(t, 20), far.queueWith(t, vars{"addressFullMessagePolicy": "DROP"}, 0)

	action := c.start("bulkTransfer", c.all(source), toQueueOn(otherName, target))
	paused := c.awaitAction(action, "PAUSED").wantCounts(0, 0)
	paused.at("error.code").want(`"MESSAGES_UNACCOUNTED"`)
	wantContains(t, paused.at("error.message").text(), "Nothing is lost")

	check(t, far.SetAddressSettings(t.Context(), target, vars{"addressFullMessagePolicy": "PAGE"}))
	c.bulk("bulkActionResume", id(action)).succeeded()
	c.awaitAction(action, "SUCCEEDED").wantCounts(20, 0)
	far.awaitDepth(t, target, 20)
}
