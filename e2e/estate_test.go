package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const (
	findingFields = "id code severity message since environment broker address queue"
	quickFindings = "findings: {stalledAfter: 4s, raiseAfter: 2s, clearAfter: 1s, growingFor: 4s, growingBy: 5}\n"
)

// estate lists the findings that these arguments pick.
func (c client) estate(arguments string) value {
	c.t.Helper()
	return c.query(fmt.Sprintf("{ findings(first: 1000, %s) { %s } }", arguments, findingFields)).at("findings")
}

// awaitFinding waits for one about a queue or an address, or with "" about a broker.
func (c client) awaitFinding(about, severity, code string, mentions ...string) value {
	c.t.Helper()
	var all []value
	isIt := func(f value) bool {
		isThere := f.at("queue").text() == about || f.at("address").text() == about || about == "" && f.at("address").raw == nil
		return isThere && f.at("code").text() == code && f.at("severity").text() == severity
	}
	if !holds(func() bool {
		all = c.estate("minSeverity: INFO").items()
		return slices.ContainsFunc(all, isIt)
	}) {
		c.t.Fatalf("%q has no %s %s in %s", about, severity, code, all)
	}
	found := all[slices.IndexFunc(all, isIt)]
	wantContains(c.t, found.at("message").text(), mentions...)
	return found
}

// repeat does something ten times a second until the test ends.
func repeat(t *testing.T, do func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for beat := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-beat {
			if err := do(ctx); err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
}

// work has a producer send so many messages each time that a consumer takes one.
func (n node) work(t *testing.T, queue string, sentEach int) {
	app := connectAMQP(t, n.Broker)
	consumer := app.hold(queue, 0)
	sender, err := app.session.NewSender(t.Context(), queue, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	check(t, err)
	var last *amqp.Message
	repeat(t, func(ctx context.Context) (err error) {
		for i := 0; i < sentEach && err == nil; i++ {
			err = sender.Send(ctx, amqp.NewMessage([]byte("a")), nil)
		}
		if err == nil && last != nil {
			err = consumer.AcceptMessage(ctx, last)
		}
		if err == nil {
			err = consumer.IssueCredit(1)
		}
		if err == nil {
			last, err = consumer.Receive(ctx, nil)
		}
		return err
	})
}

// estateTest has a broker of its own, which is busy and healthy between the cases.
type estateTest struct {
	node
	server *fletch
}

func TestFindingsRankWhatNeedsAPersonAcrossTheEstate(t *testing.T) {
	t.Parallel()
	e := &estateTest{node: node{Broker: ownBroker(t, localbroker.Options{}), name: open}}
	e.send(t, "DLQ", failedIn("orders"))
	idle, paged := e.queueWith(t, nil, 5, sentAgo(48*time.Hour)), e.queueWith(t, paging, 0)
	for range 15 {
		e.send(t, paged, message{})
	}
	e.queueWith(t, nil, 1, scheduled(message{}))
	diverted := unique("diverted")
	check(t, e.CreateAddress(t.Context(), localbroker.Address{Name: diverted}))
	busy := e.queueWith(t, nil, 50)
	check(t, e.CreateDivert(t.Context(), localbroker.Divert{Name: unique("divert"), From: diverted, To: busy, Exclusive: true}))
	for _, queue := range []string{paged, busy, e.queueWith(t, vars{"addressFullMessagePolicy": "BLOCK", "maxSizeMessages": 1000}, 0)} {
		e.work(t, queue, 1)
	}
	e.server = startFletch(t, oneEnvironment(e.config())+quickFindings)

	t.Run("a healthy one has none", func(t *testing.T) {
		c := e.server.admin(t)
		e.send(t, diverted, message{})
		for until := time.Now().Add(6 * time.Second); c.depthTime(busy).Before(until); <-time.After(100 * time.Millisecond) {
			if found := c.estate(""); !found.is("[]") {
				t.Fatalf("a healthy estate has %s", found)
			}
		}
		c.awaitFinding(idle, "INFO", "NO_CONSUMER")
		c.awaitFinding("DLQ", "INFO", "NO_CONSUMER", "bulkRetry")
		c.awaitFinding(paged, "INFO", "PAGING")
		c.findings("DLQ").wantNotice("NO_CONSUMER").at("level").want(`"INFO"`)
	})
	t.Run("the one hung consumer comes first", func(t *testing.T) { e.hungConsumer(t, busy) })
	t.Run("each kind is found", e.kinds)
	t.Run("twin dead-letter queues", e.twins)
}

func (c client) depthTime(queue string) time.Time {
	c.t.Helper()
	return c.query(fmt.Sprintf(`{ queueDepth(broker: %q, queue: %q) { time } }`, c.broker, queue)).at("queueDepth.time").time()
}

// hungConsumer hangs beside one that works, so that the queue's own counters show nothing.
func (e *estateTest) hungConsumer(t *testing.T, busy string) {
	c := e.server.admin(t)
	older := e.queueWith(t, nil, 1)
	e.onQueue(t, older, "pause()", nil)
	c.awaitFinding(older, "WARNING", "QUEUE_PAUSED", "queueResume")
	watcher := e.server.with(t, vars{"role": "viewer"}).watch("findings { " + findingFields + " }")
	watcher.next().at("*.code").want(`["QUEUE_PAUSED"]`)

	app, hungAt := connectAMQP(t, e.Broker), time.Now()
	app.hold(busy, 2)
	first := watcher.untilState(func(state value) bool { return len(state.items()) == 2 }).at("0")
	consumer := c.consumers(busy, "id clientId").where("clientId", app.id).at("id").text()
	wantContains(t, first.at("message").text(), consumer, app.id, "2 messages", "consumerClose")
	c.estate("").at("*.id").want("[%s, %s]", first.at("id").text(), c.awaitFinding(older, "WARNING", "QUEUE_PAUSED").at("id").text())
	c.estate("minSeverity: CRITICAL").at("*.queue").want("[%s]", busy)
	if since := first.at("since").time(); time.Since(since) < 3*time.Second || since.Before(hungAt.Add(-10*time.Second)) {
		t.Errorf("it hung at %s, and not at %s", hungAt, since)
	}
	c.findings(busy).wantNotice("CONSUMERS_STALLED", consumer)
	series := fmt.Sprintf(`fletch_finding{address=%q,broker="open-1",code="CONSUMERS_STALLED",environment="test",queue=%[1]q,severity="CRITICAL"}`, busy)
	c.wantMetric(series, 1)

	other := e.server.with(t, viewer(open, older))
	other.estate("").at("*.queue").want("[%s]", older)
	other.wantNoMetric(busy)
	for _, filter := range []string{`names: "` + older + `"`, `addresses: "` + older + `", purposes: WORK`} {
		c.estate("filter: {"+filter+"}").at("*.queue").want("[%s]", older)
	}
	c.estate(`filter: {brokers: "another"}`).want("[]")
	c.send("{ findings(first: -1) { id } }").wantError("INVALID_INPUT", "first")

	c.mutate("consumerClose", merged(c.named(busy), vars{"consumerId": consumer}, because)).succeeded()
	c.mutate("queueResume", c.named(older)).succeeded()
	watcher.until("[]")
	c.wantNoMetric("fletch_finding")
}

func (e *estateTest) kinds(t *testing.T) {
	c := e.server.admin(t)
	limited := func(policy string, n int) string {
		return e.queueWith(t, vars{"addressFullMessagePolicy": policy, "maxSizeMessages": 10}, n)
	}
	nearlyFull, blocked, dropping := limited("FAIL", 9), limited("BLOCK", 10), limited("DROP", 10)
	growing, behind, picky := e.queueWith(t, nil, 0), e.queueWith(t, nil, 2000, sentAgo(time.Hour)), e.queueWith(t, nil, 3)
	e.work(t, growing, 3)
	e.work(t, behind, 0)
	connectAMQP(t, e.Broker).hold(picky, 0, "card = '4111'")
	unconsumed := e.queueWith(t, nil, 0)
	repeat(t, func(ctx context.Context) error { return e.Send(ctx, unconsumed, message{}) })
	queueless := unique("queueless")
	check(t, e.CreateAddress(t.Context(), localbroker.Address{Name: queueless}))
	failing, losing := e.queueWith(t, vars{"maxDeliveryAttempts": 1}, 0), e.queueWith(t, vars{"maxDeliveryAttempts": 1, "deadLetterAddress": ""}, 0)
	for _, queue := range []string{failing, losing} {
		stop, err := e.Reject(t.Context(), queue)
		check(t, err)
		t.Cleanup(stop)
	}
	for _, address := range []string{failing, losing, queueless} {
		e.send(t, address, texts("a", "b")...)
	}
	held := e.queueWith(t, nil, 1)
	check(t, e.Prepare(t.Context(), localbroker.Branch{Queue: held, Receives: 1, Address: held, Sends: texts("a", "b")}))

	c.awaitFinding(nearlyFull, "WARNING", "ADDRESS_NEARLY_FULL", "90%", "max-size-messages").at("queue").want("null")
	c.awaitFinding(blocked, "CRITICAL", "ADDRESS_BLOCKED", "producers wait")
	c.awaitFinding(dropping, "CRITICAL", "ADDRESS_FULL", "dropped")
	c.awaitFinding(queueless, "CRITICAL", "DROPS_UNROUTED", "2 messages", "queueCreate")
	c.awaitFinding(growing, "WARNING", "BACKLOG_GROWING")
	c.awaitFinding(behind, "WARNING", "OLD_MESSAGE", "60 minutes")
	c.awaitFinding(picky, "WARNING", "FILTER_SELECTS_NOTHING", "3 waiting")
	c.awaitFinding(unconsumed, "WARNING", "NO_CONSUMER", "go on arriving")
	c.awaitFinding("DLQ", "WARNING", "DEAD_LETTERS_ARRIVING", "2 so far", failing, "bulkRetry")
	c.awaitFinding(losing, "CRITICAL", "NO_DEAD_LETTER_ADDRESS", "2 messages")
	c.awaitFinding(held, "WARNING", "HELD_BY_TRANSACTION", "1 message", "transactionRollback")
	c.awaitFinding(held, "WARNING", "SENT_BY_TRANSACTION", "2 messages")
	if e.AtLeast("2.50.0") {
		check(t, e.Exec(t.Context(), e.AddressMBean(picky), "block()", nil))
		c.awaitFinding(picky, "CRITICAL", "ADDRESS_BLOCKED", "by hand")
	}

	if said := c.estate("minSeverity: INFO").String() + c.findings(picky).String(); strings.Contains(said, "card") {
		t.Errorf("a consumer's filter shows in %s", said)
	}
	ofDeadLetters := e.server.with(t, viewer(open, "DLQ"))
	ofDeadLetters.awaitFinding("DLQ", "WARNING", "DEAD_LETTERS_ARRIVING")
	if said := ofDeadLetters.estate("minSeverity: INFO").String() + ofDeadLetters.findings("DLQ").String(); strings.Contains(said, ".queue") {
		t.Errorf("a queue that may not be viewed is named in %s", said)
	}
}

func (e *estateTest) twins(t *testing.T) {
	c := e.server.admin(t)
	autoCreating := vars{"autoCreateDeadLetterResources": true}
	orders, bills := e.queueWith(t, autoCreating, 4), e.queueWith(t, autoCreating, 1)
	for _, queue := range []string{orders, bills} {
		e.onQueue(t, queue, "sendMessagesToDeadLetterAddress(java.lang.String)", nil, "")
	}
	own := "DLQ." + orders
	c.awaitStats(own, "depth purpose", `{"depth": 4, "purpose": "DEAD_LETTER"}`)
	c.awaitFinding("DLQ", "WARNING", "TWIN_QUEUE", `"DLQ"`, own, "twice")
	c.findings(own).wantNotice("TWIN_QUEUE", `"DLQ"`)
	e.server.with(t, viewer(open, own)).awaitFinding("DLQ", "WARNING", "TWIN_QUEUE", own, "may not view")

	dryRun := vars{"dryRun": true}
	ofOrders := vars{"match": merged(c.named("DLQ"), vars{"originalAddress": orders})}
	c.mutate("messageRetry", merged(c.first(own), dryRun)).wantNotice("TWIN_QUEUE", `the queue "DLQ"`)
	if e.AtLeast("2.37.0") {
		warning := c.bulk("bulkRetry", ofOrders, paced, dryRun).wantNotice("TWIN_QUEUE", own)
		if strings.Contains(warning.String(), bills) {
			t.Errorf("a queue with none of these messages is named in %s", warning)
		}
	}
	started := c.bulk("bulkRetry", c.all(own)).wantOutcome("STARTED")
	started.wantNotice("TWIN_QUEUE", `the queue "DLQ"`)
	e.awaitDepth(t, orders, 4)

	// The twin is empty now, and the danger is at its greatest.
	copied := c.queue("DLQ", fmt.Sprintf(`messages(selector: "_AMQ_ORIG_ADDRESS = '%s'") { nodes { messageId } }`, orders))
	c.mutate("messageRetry", c.ref("DLQ", copied.at("messages.nodes.0.messageId").text())).succeeded().wantNotice("TWIN_QUEUE", own)
}

func TestASilentBrokerIsAFindingAndWhatWasWrongWithItStands(t *testing.T) {
	anyVersion(t)
	paused := newQueue(t, message{})
	onQueue(t, paused, "pause()", nil)
	f, proxy := behindProxy(t, quickFindings)
	c := f.with(t, viewer(open, paused))
	before := c.awaitFinding(paused, "WARNING", "QUEUE_PAUSED")

	mend := proxy.Inject("", faultproxy.ResetBefore)
	c.awaitFinding("", "CRITICAL", "BROKER_SILENT", open)
	eventually(t, "the finding says that it is old", func() bool { return strings.Contains(c.estate("").String(), "went silent") })
	mend()
	eventually(t, "only the pause is left, as it was", func() bool { return c.estate("").is("[%s]", before.raw) })
}
