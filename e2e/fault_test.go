package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fletch/devtools/faultproxy"
)

const hang = faultproxy.Hang

func TestAWriteIsRefusedOnlyIfItCertainlyDidNotHappenAndIsNeverRepeated(t *testing.T) {
	anyVersion(t)
	f, proxy := behindProxy(t, "limits: {replyBytes: 1MiB}", "timeout: 8s")
	c := f.admin(t)
	for _, test := range []struct {
		fault         faultproxy.Fault
		outcome, code string
		left          int
	}{
		{faultproxy.Busy, "REFUSED", "BROKER_BUSY", 1},
		{faultproxy.ResetBefore, "UNKNOWN", "NO_ANSWER", 1},
		{faultproxy.ResetAfter, "UNKNOWN", "NO_ANSWER", 0},
		{faultproxy.HangAfter, "UNKNOWN", "NO_ANSWER", 0},
		{faultproxy.HalfReply, "UNKNOWN", "NO_ANSWER", 0},
		{faultproxy.HTML, "UNKNOWN", "NO_ANSWER", 1},
		{faultproxy.Padded, "UNKNOWN", "NO_ANSWER", 0},
	} {
		queue := newQueue(t, texts("a")...)
		args, before := merged(c.first(queue), because), proxy.Count("removeMessage")
		remove := proxy.Inject("removeMessage", test.fault)
		result := c.mutate("messageDelete", args).wantOutcome(test.outcome)
		remove()

		result.at("error.code").want("%s", test.code)
		c.trail(vars{"queue": queue}, "outcome errorCode").want(`[{"outcome": %s, "errorCode": %s}, {"outcome": "STARTED", "errorCode": null}]`, test.outcome, test.code)
		if sent := proxy.Count("removeMessage") - before; sent != 1 {
			t.Errorf("%v: the delete was sent %d times", test, sent)
		}
		wantDepth(t, queue, test.left)
	}
}

func TestEachFaultGivesAReadItsCode(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f, proxy := behindProxy(t, "limits: {replyBytes: 1MiB}", "timeout: 8s")
	c := f.admin(t)
	for fault, code := range map[faultproxy.Fault]string{
		faultproxy.ResetBefore: "NO_ANSWER", faultproxy.ResetAfter: "NO_ANSWER", hang: "NO_ANSWER", faultproxy.HalfReply: "NO_ANSWER",
		faultproxy.HTML: "BROKER_UNREACHABLE", faultproxy.Padded: "LIMIT_EXCEEDED", faultproxy.Busy: "BROKER_BUSY",
	} {
		c.awaitState("ACTIVE")
		remove := proxy.Inject("browse(", fault)
		c.sendQueue(queue, "messages { hasNextPage }").wantError(code)
		remove()
	}
}

func TestAQueueThatGoesWhileItIsReadIsMissingAndNoFault(t *testing.T) {
	anyVersion(t)
	f, proxy := behindProxy(t, "")
	c, gone := f.admin(t), unique("gone")
	c.awaitState("ACTIVE")
	read := gone + `\"","attribute"`
	defer proxy.Inject(read, faultproxy.Vanished)()
	if c.query(c.queueDocument(gone, "name")).at("queue").want("null"); proxy.Count(read) == 0 {
		t.Error("no read met the fault")
	}
}

func TestAWriteWhoseChecksGetNoAnswerIsRefusedAndNeverSent(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a")...)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := merged(c.first(queue), because)

	proxy.Inject("browse(", faultproxy.ResetAfter)
	c.mutate("messageDelete", args).refused("BROKER_UNREACHABLE", "Nothing was changed")
	proxy.Down()
	c.awaitState("UNREACHABLE")
	c.mutate("messageDelete", args).refused("BROKER_UNREACHABLE")
	if proxy.Count("removeMessage") != 0 {
		t.Error("the delete was sent")
	}
}

func TestAWriteIsFinishedAndRecordedThoughItsCallerAndTheServerLeave(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a")...)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := merged(c.first(queue), because)
	release := proxy.Inject("removeMessage", hang)
	socket := c.connect()
	socket.subscribe("1", mutation("messageDelete", args), args)
	eventually(t, "the delete is out", func() bool { return proxy.InFlight("removeMessage") == 1 })

	stopped := make(chan error)
	go func() { stopped <- f.stop() }()
	socket.wantClose(1001)
	release()
	check(t, <-stopped)

	wantDepth(t, queue, 0)
	check(t, f.start(nil))
	c.trail(vars{"queue": queue}, "outcome").at("*.outcome").want(`["SUCCEEDED", "STARTED"]`)
}

func TestCallsWaitForTheLockInFletchBoundedInNumberWhileDepthFlows(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a")...)
	f, proxy := behindProxy(t, "limits: {lockWaiters: 2, lockWait: 5m}")
	c := f.admin(t)
	browse := c.queueDocument(queue, "messages { nodes { body { text } } }")
	release := proxy.Inject("browse(", hang)
	holder := c.begin(browse)
	eventually(t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })

	// Two of these may wait. The first to be answered is the one too many.
	socket := c.connect()
	for id := range 3 {
		socket.subscribe(fmt.Sprint(id), browse, nil)
	}
	socket.read().at("payload").wantError("BROKER_BUSY", "limits.lockWaiters")
	socket.read().at("type").want(`"complete"`)

	watching := c.watchDepth(queue, "depth")
	send(t, queue, texts("c")...)
	watching.until(`{"depth": 2}`)
	if n := proxy.Count("browse("); n != 1 {
		t.Errorf("%d browses were sent, want only the one that has the lock", n)
	}

	release()
	holder().at("data.queue.messages.nodes.*.body.text").want(`["a", "c"]`)
	for range 4 {
		if m := socket.read(); m.has("payload") {
			m.at("payload.data.queue.messages.nodes.*.body.text").want(`["a", "c"]`)
		}
	}
}

func TestACallWaitsForTheLockOnlySoLongEvenIfItsHolderHasLeft(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f, proxy := behindProxy(t, "limits: {lockWait: 300ms}")
	c := f.admin(t)
	release := proxy.Inject("browse(", hang)
	socket := c.connect()
	socket.subscribe("1", c.queueDocument(queue, "messages { hasNextPage }"), nil)
	eventually(t, "a browse has the lock", func() bool { return proxy.InFlight("browse(") == 1 })
	check(t, socket.conn.Close())

	c.sendQueue(queue, `count(selector: "a") { value }`).wantError("BROKER_BUSY", "limits.lockWait")
	release()
	eventually(t, "the lock is free", func() bool { return !c.sendQueue(queue, `count(selector: "a") { value }`).has("errors") })
}

func TestAReplyOverTheLimitIsRefusedByName(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	sendMany(t, queue, 1000, message{Text: strings.Repeat("x", 250)})
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"limits: {replyBytes: 600KiB}").admin(t)

	c.sendQueue(queue, "messages(pageSize: 1000) { hasNextPage }").wantError("LIMIT_EXCEEDED", "limits.replyBytes")
	c.queue(queue, "messages(pageSize: 10) { hasNextPage }").at("messages.hasNextPage").want(`true`)
}

func TestABusyQueueHoldsUpNoOtherRead(t *testing.T) {
	anyVersion(t)
	busy, other := newQueue(t), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	proxy.Inject(`"Paused","Name"`, hang)
	var asking []func() value
	for range 10 {
		asking = append(asking, c.begin(c.queueDocument(busy, "paused")))
	}
	eventually(t, "the reads are stuck", func() bool { return proxy.InFlight(`"Paused","Name"`) == 4 })

	c.queue(other, "stats { stale } consumers { user }").at("stats.stale").want(`false`)
	for _, answer := range asking {
		answer().wantError("BROKER_BUSY")
	}
}
