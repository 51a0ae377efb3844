package e2e

import (
	"fmt"
	"testing"

	"fletch/devtools/localbroker"
)

// wantKept checks that an action on a queue's one message is refused, in a dry run too, and that the message stays.
func wantKept(t *testing.T, action, queue string, args vars, cause ...string) {
	t.Helper()
	c := admin(t)
	ref := c.first(queue)
	c.mutate(action, merged(ref, args, dryRun)).refused("WOULD_LOSE_MESSAGES", cause...)
	c.mutate(action, merged(ref, args)).refused("WOULD_LOSE_MESSAGES", cause...)
	c.messages(queue, "messageId").at("*.messageId").want("[%s]", ref["message"].(vars)["messageId"])
}

// forEachSink runs a test for dead-lettering and for expiry. The setting names the address of that kind.
func forEachSink(t *testing.T, test func(t *testing.T, action, setting string)) {
	t.Parallel()
	for action, setting := range map[string]string{"messageDeadLetter": "deadLetterAddress", "messageExpire": "expiryAddress"} {
		t.Run(action, func(t *testing.T) { test(t, action, setting) })
	}
}

func TestAMessageIsNotSentToADeadLetterOrExpiryAddressThatWouldDropIt(t *testing.T) {
	forEachSink(t, func(t *testing.T, action, setting string) {
		addressWith := func(queues ...localbroker.Queue) string {
			address := unique("sink")
			check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: address}))
			for _, q := range queues {
				q.Address = address
				createQueue(t, q)
			}
			return address
		}
		diverted := newQueue(t)
		createDivert(t, diverted, unique("nowhere"), true, "")

		for _, test := range []struct{ cause, address string }{
			{"address-settings", ""},
			{"has no queue", unique("missing")},
			{"has no queue", addressWith()},
			{"filter that rejects", addressWith(localbroker.Queue{Filter: "region = 'us'"}, localbroker.Queue{Filter: "_AMQ_ORIG_ADDRESS = 'other'", Multicast: true})},
			{"filter that rejects", addressWith(localbroker.Queue{Filter: "JMSPriority = 4"})},
			{"disabled", addressWith(localbroker.Queue{Disabled: true})},
			{"disabled", addressWith(localbroker.Queue{}, localbroker.Queue{Disabled: true})},
			{"purge-on-no-consumers", addressWith(localbroker.Queue{PurgeOnNoConsumers: true})},
			{"divert", diverted},
		} {
			wantKept(t, action, queueWith(t, vars{setting: test.address}, message{Properties: vars{"region": "eu"}}), nil, test.cause)
		}
	})
}

func TestAFilterThatWillPassTheMessageIsNoCauseToRefuse(t *testing.T) {
	forEachSink(t, func(t *testing.T, action, setting string) {
		address := unique("sink")
		queue := queueWith(t, vars{setting: address}, message{Properties: vars{"region": "eu"}})
		// More filters than one request may make calls.
		for i := range 30 {
			createQueue(t, localbroker.Queue{Address: address, Multicast: true, Filter: fmt.Sprintf("region = 'r%d'", i)})
		}
		createQueue(t, localbroker.Queue{Address: address, Multicast: true, Disabled: true})
		// Only once the broker has rewritten the message does it match.
		keeper := createQueue(t, localbroker.Queue{Address: address, Multicast: true, Filter: "region = 'eu' AND _AMQ_ORIG_ADDRESS LIKE 't%' AND _AMQ_ORIG_QUEUE IN ('" + queue + "')"})

		admin(t).mutate(action, admin(t).first(queue)).succeeded()
		wantDepth(t, keeper, 1)
	})
}

func TestAQueueThatTheBrokerWillCreateIsNoCauseToRefuse(t *testing.T) {
	forEachSink(t, func(t *testing.T, action, setting string) {
		queue := queueWith(t, vars{setting: unique("sink"), "autoCreateDeadLetterResources": true, "autoCreateExpiryResources": true}, texts("a")...)

		admin(t).mutate(action, admin(t).first(queue)).succeeded()
		wantDepth(t, map[string]string{"messageDeadLetter": "DLQ.", "messageExpire": "EXP."}[action]+queue, 1)
	})
}

func TestADivertThatTakesTheMessageElsewhereIsNamed(t *testing.T) {
	forEachSink(t, func(t *testing.T, action, setting string) {
		sink, elsewhere := newQueue(t), newQueue(t)
		createDivert(t, sink, unique("nowhere"), true, "region = 'us'")
		divert := createDivert(t, sink, elsewhere, true, "region = 'eu'")
		queue := queueWith(t, vars{setting: sink}, message{Properties: vars{"region": "eu"}})

		admin(t).mutate(action, admin(t).first(queue)).succeeded().wantNotice("DIVERTED", divert, elsewhere)
		wantDepth(t, elsewhere, 1)
	})
}

func TestAMessageIsNotSentToItsQueuesOwnAddress(t *testing.T) {
	forEachSink(t, func(t *testing.T, action, setting string) {
		queue := unique("own")
		check(t, artemis.SetAddressSettings(t.Context(), queue, vars{setting: queue}))
		send(t, createQueue(t, localbroker.Queue{Name: queue}), texts("a")...)

		admin(t).mutate(action, admin(t).first(queue)).refused("CONFLICT", "its own")
		admin(t).messages(queue, "origin { queue }").want(`[{"origin": null}]`)
	})
}

func TestExpiryFollowsTheSettingsThatThisVersionUses(t *testing.T) {
	t.Parallel()
	expired, prefix := newQueue(t), unique("wild")
	check(t, artemis.SetAddressSettings(t.Context(), prefix+".#", vars{"expiryAddress": expired}))
	check(t, artemis.SetAddressSettings(t.Context(), prefix+".own", vars{"expiryAddress": unique("missing")}))
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: prefix + ".own", Multicast: true}))
	queue := createQueue(t, localbroker.Queue{Address: prefix + ".#", Multicast: true})
	send(t, prefix+".own", texts("a")...)

	if artemis.AtLeast("2.40.0") {
		wantKept(t, "messageExpire", queue, nil, "has no queue")
		return
	}
	admin(t).mutate("messageExpire", admin(t).first(queue)).succeeded()
	wantDepth(t, expired, 1)
}

func TestAMessageIsNotMovedOrCopiedToAQueueThatWouldDropOne(t *testing.T) {
	t.Parallel()
	keyed := message{Properties: vars{"key": "k"}}
	fullRing, lastValue := createQueue(t, localbroker.Queue{RingSize: 2}), createQueue(t, localbroker.Queue{LastValueKey: "key"})
	send(t, fullRing, texts("a", "b")...)
	send(t, lastValue, keyed)
	dropping := queueWith(t, vars{"addressFullMessagePolicy": "DROP", "maxSizeBytes": 500, "pageSizeBytes": 100}, message{Bytes: make([]byte, 600)})
	besideAFullQueue := createQueue(t, localbroker.Queue{Address: queueWith(t, vars{"addressFullMessagePolicy": "DROP", "maxSizeMessages": 2}, texts("a", "b")...)})
	pagedOut := dropping
	if artemis.AtLeast("2.32.0") {
		pagedOut = pagingQueue(t, 15, vars{"pageLimitMessages": 15, "pageFullMessagePolicy": "DROP"})
	}
	queue := newQueue(t, keyed)

	for cause, target := range map[string]string{
		"disabled":              createQueue(t, localbroker.Queue{Disabled: true}),
		"purge-on-no-consumers": createQueue(t, localbroker.Queue{PurgeOnNoConsumers: true}),
		"ring":                  fullRing,
		"last-value":            lastValue,
		"DROP":                  dropping,
		"is DROP":               besideAFullQueue,
		"full is DROP":          pagedOut,
		"FAIL":                  queueWith(t, vars{"addressFullMessagePolicy": "FAIL", "maxSizeMessages": 2}, texts("a", "b")...),
	} {
		if (cause == "is DROP" || cause == "FAIL") && !reportsMessageLimits() {
			continue
		}
		wantKept(t, "messageMove", queue, to(target), cause, target)
		if artemis.AtLeast("2.39.0") {
			wantKept(t, "messageCopy", queue, to(target), cause, target)
		}
	}
	admin(t).bodies(fullRing).want(`["a", "b"]`)
}

func TestSuchAQueueIsATargetWhenItWillKeepTheMessage(t *testing.T) {
	t.Parallel()
	purging, lastValue := createQueue(t, localbroker.Queue{PurgeOnNoConsumers: true}), createQueue(t, localbroker.Queue{LastValueKey: "key"})
	hold(t, purging, 0)
	send(t, lastValue, message{Properties: vars{"key": "other"}})
	filtered, volatile := createQueue(t, localbroker.Queue{Filter: "key = 'other'"}), createQueue(t, localbroker.Queue{NonDurable: true})

	for target, notice := range map[string]string{
		purging: "", lastValue: "", createQueue(t, localbroker.Queue{RingSize: 1}): "", filtered: "TARGET_FILTER_SKIPPED", volatile: "TARGET_NOT_DURABLE",
	} {
		queue, before := newQueue(t, message{Properties: vars{"key": "k"}}), depth(t, target)
		result := admin(t).mutate("messageMove", merged(admin(t).first(queue), to(target))).succeeded()
		if awaitDepth(t, target, before+1); notice != "" {
			result.wantNotice(notice, target)
		}
	}
}

func TestAMessageIsNotRetriedToAQueueThatWouldDropIt(t *testing.T) {
	t.Parallel()
	for cause, now := range map[string]localbroker.Queue{
		"disabled":              {Disabled: true},
		"purge-on-no-consumers": {PurgeOnNoConsumers: true},
		"filter that rejects":   {Filter: "region = 'us'"},
		"is on another":         {Address: unique("elsewhere")},
	} {
		origin, dead := deadLetters(t, message{Properties: vars{"region": "eu"}})
		destroyQueue(t, origin)
		now.Name = origin
		createQueue(t, now)
		wantKept(t, "messageRetry", dead, nil, cause)
	}

	origin, dead := deadLetters(t, texts("a")...)
	wantKept(t, "messageRetry", dead, nil, createDivert(t, origin, unique("nowhere"), true, ""))
}

func reportsMessageLimits() bool { return artemis.AtLeast("2.32.0") }
