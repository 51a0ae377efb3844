package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// wantUnaccounted checks a write whose one message the counters did not show.
func (v value) wantUnaccounted() value {
	v.t.Helper()
	v.wantOutcome("FAILED").at("error.code").want(`"MESSAGES_UNACCOUNTED"`)
	return v
}

// ownNode starts a broker for one test, and a server that knows it.
func ownNode(t *testing.T, xml string, settings ...string) (node, client) {
	t.Helper()
	n := node{Broker: ownBroker(t, localbroker.Options{XML: xml}), name: open}
	c := startFletch(t, oneEnvironment(n.config(settings...))).admin(t)
	c.awaitState("ACTIVE")
	return n, c
}

// queueWith makes a queue on the node whose address has these settings, with so many messages.
func (n node) queueWith(t *testing.T, settings vars, count int, cycle ...message) string {
	t.Helper()
	name := unique("queue")
	if settings != nil {
		check(t, n.SetAddressSettings(t.Context(), name, settings))
	}
	n.create(t, localbroker.Queue{Name: name})
	if count > 0 {
		check(t, n.SendMany(t.Context(), name, count, cycle...))
	}
	n.awaitDepth(t, name, count)
	return name
}

// No attribute tells of global-max-messages, so no route can foresee what it does to an address that drops.
func TestALossThatNoRouteCanForeseeCostsOneMessageAndIsReported(t *testing.T) {
	needsPacing(t)
	n, c := ownNode(t, "<global-max-messages>50</global-max-messages>")
	n.queueWith(t, nil, 100) // keeps the broker over it
	dropping := n.queueWith(t, vars{"addressFullMessagePolicy": "DROP"}, 0)
	sinks := vars{"addressFullMessagePolicy": "PAGE", "deadLetterAddress": dropping, "expiryAddress": dropping}
	source := n.queueWith(t, sinks, 400, failedIn(dropping))
	left := 400
	wantLost := func(t *testing.T, count int) {
		t.Helper()
		left -= count
		n.awaitDepth(t, source, left)
		n.awaitDepth(t, dropping, 0)
	}
	wantInTrail := func(t *testing.T, action string) {
		t.Helper()
		eventually(t, "the trail has the failure", func() bool {
			return c.trail(vars{"action": action}, "outcome errorCode").at("0").is(`{"outcome": "FAILED", "errorCode": "MESSAGES_UNACCOUNTED"}`)
		})
	}

	for action, args := range map[string]vars{"messageMove": to(dropping), "messageRetry": nil, "messageExpire": nil, "messageDeadLetter": nil} {
		t.Run(action, func(t *testing.T) {
			if action == "messageDeadLetter" && !n.AtLeast("2.53.0") {
				t.Skip("it is refused in a paging queue")
			}
			c.in(t).mutate(action, merged(c.first(source), args)).wantUnaccounted()
			wantLost(t, 1)
			wantInTrail(t, action)
		})
	}
	t.Run("a copy and a resend, which leave the original", func(t *testing.T) {
		c.in(t).resend(source, nil).wantUnaccounted()
		if n.AtLeast("2.39.0") {
			c.in(t).mutate("messageCopy", merged(c.first(source), to(dropping))).wantUnaccounted()
		}
		wantLost(t, 0)
	})
	for action, args := range map[string]vars{
		"bulkMove": merged(to(dropping), options(vars{"limit": 300})), "bulkRetry": paced, "bulkDeadLetter": nil,
	} {
		t.Run(action, func(t *testing.T) {
			c := c.in(t)
			started := c.start(action, c.all(source), args)
			paused := c.awaitAction(started, "PAUSED")
			paused.at("error.code").want(`"MESSAGES_UNACCOUNTED"`)
			paused.at("unaccounted").want(`1`)
			wantLost(t, 1)

			c.bulk("bulkActionResume", id(started)).succeeded()
			c.awaitAction(started, "PAUSED").at("unaccounted").want(`2`)
			wantLost(t, 1)
			c.bulk("bulkActionCancel", id(started)).succeeded()
			wantInTrail(t, action)
		})
	}
	t.Run("in one go", func(t *testing.T) {
		c := c.in(t)
		failed := c.awaitAction(c.start("bulkExpire", c.all(source)), "FAILED")
		failed.at("error.code").want(`"MESSAGES_UNACCOUNTED"`)
		lost := int(failed.at("unaccounted").number())
		if lost < 2 {
			t.Errorf("want all that it reached unaccounted, got %s", failed)
		}
		wantLost(t, lost)
	})
}

func TestAMessageThatPushesAnotherOutAfterTheChecksIsUnaccounted(t *testing.T) {
	t.Parallel()
	queue, ring := newQueue(t, texts("a")...), createQueue(t, localbroker.Queue{RingSize: 2})
	send(t, ring, texts("1", "2")...)
	receive(t, ring, 1)
	awaitDepth(t, ring, 1)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := merged(c.first(queue), to(ring))
	release := proxy.Inject("moveMessage(", faultproxy.Hang)
	moving := c.begin(mutation("messageMove", args), args)
	eventually(t, "the move is out", func() bool { return proxy.InFlight("moveMessage(") == 1 })
	onBroker(t, "updateQueue(java.lang.String)", nil, fmt.Sprintf(`{"name": %q, "ring-size": 1}`, ring))
	release()

	moving().at("data.result").wantUnaccounted()
	c.bodies(ring).want(`["a"]`)
}

func TestAMoveToATargetThatCanTurnMessagesAwayGoesInBatchesWhereThoseAreSafe(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	queue, bounded := filled(t, 100), queueWith(t, vars{"addressFullMessagePolicy": "DROP", "maxSizeMessages": 1000})
	c.bulk("bulkMove", c.all(queue), to(newQueue(t)), dryRun).wantNoNotice("TARGET_IS_BOUNDED")
	c.bulk("bulkMove", c.all(queue), to(bounded), dryRun).wantNotice("TARGET_IS_BOUNDED", "goes in batches")
	c.finish("bulkMove", c.all(queue), to(bounded)).wantCounts(100, 0).at("paced").want(`true`)

	send(t, queue, scheduled(message{}), message{})
	awaitDepth(t, queue, 2)
	c.finish("bulkMove", c.all(queue), to(bounded)).wantCounts(2, 0).at("paced").want(`true`)

	send(t, queue, scheduled(message{NoUserID: true}), message{})
	awaitDepth(t, queue, 2)
	c.bulk("bulkMove", c.all(queue), to(bounded), dryRun).wantNotice("TARGET_IS_BOUNDED", "one call", "scheduled")
	c.finish("bulkMove", c.all(queue), to(bounded)).wantCounts(2, 0).at("paced").want(`false`)
	wantDepth(t, bounded, 104)
}

// keepBusy has a producer and a consumer work on a queue until the test ends.
func keepBusy(t *testing.T, queue string) {
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	for _, work := range []func() error{
		func() error { return artemis.SendMany(context.Background(), queue, 20) },
		func() error { _, err := artemis.Receive(context.Background(), queue, 200); return err },
	} {
		working.Go(func() {
			for round := 0; round < 2000 && ctx.Err() == nil; round++ {
				if err := work(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	t.Cleanup(func() { stop(); working.Wait() })
}

func TestReceiptsRaiseNoFalseAlarm(t *testing.T) {
	needsPacing(t)
	for name, target := range map[string]func(t *testing.T) string{
		"busy":   func(t *testing.T) string { queue := newQueue(t); keepBusy(t, queue); return queue },
		"paging": func(t *testing.T) string { return queueWith(t, paging) },
		"busy and paging": func(t *testing.T) string {
			queue := pagingQueue(t, 200)
			keepBusy(t, queue)
			return queue
		},
		"a busy ring with room": func(t *testing.T) string {
			queue := createQueue(t, localbroker.Queue{RingSize: 1_000_000})
			keepBusy(t, queue)
			return queue
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, queue, target := admin(t), filled(t, 405), target(t)
			for range 5 {
				c.mutate("messageMove", merged(c.first(queue), to(target))).succeeded().wantNoNotice("NO_RECEIPT")
			}
			c.finish("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 20}, vars{"limit": 300})).wantNoNotice("NO_RECEIPT")
			c.finish("bulkMove", c.all(queue), to(target)).wantCounts(100, 0).wantNoNotice("NO_RECEIPT")
		})
	}
}

func TestARestartBeforeTheReceiptIsANoticeAndNoAlarm(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	n := node{Broker: ownBroker(t, localbroker.Options{}), name: open}
	queue, target := n.queueWith(t, nil, 30), n.queueWith(t, nil, 50)
	_, err := n.Receive(t.Context(), target, 50)
	check(t, err)
	proxy := startProxy(t, n.URL)
	c := startFletch(t, oneEnvironment(fmt.Sprintf("{name: %s, url: %q, username: %s, password: %q, timeout: 2m}", open, proxy.URL, n.User, n.Password))).admin(t)
	c.awaitState("ACTIVE")
	release := proxy.Inject("moveMessages", faultproxy.HangAfter)
	started := c.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 10}))
	n.awaitDepth(t, target, 1)
	check(t, n.Restart(t.Context()))
	c.awaitState("ACTIVE")
	release()

	done := c.awaitAction(started, "SUCCEEDED").wantCounts(30, 0)
	done.at("unaccounted").want(`0`)
	done.wantNotice("NO_RECEIPT", "restarted")
	n.awaitDepth(t, target, 30)
}
