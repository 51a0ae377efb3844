package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
)

func needsUserIDs(t *testing.T) {
	t.Helper()
	if !artemis.AtLeast("2.38.0") {
		t.Skip("this broker cannot leave scheduled messages out")
	}
	t.Parallel()
}

func awaitScheduled(t *testing.T, queue, n string) {
	t.Helper()
	eventually(t, n+" are scheduled", func() bool { return attribute(t, queue, "ScheduledCount") == n })
}

// redelivering makes a queue of messages whose first five have failed, and wait for an hour's redelivery delay.
func redelivering(t *testing.T, settings vars, n int, m message) string {
	t.Helper()
	queue := queueWith(t, merged(settings, vars{"redeliveryDelay": 3_600_000}))
	sendSingly(t, queue, slices.Repeat([]message{m}, 5)...)
	stop, err := artemis.Reject(t.Context(), queue)
	check(t, err)
	awaitScheduled(t, queue, "5")
	stop()
	sendSingly(t, queue, slices.Repeat([]message{m}, 10)...)
	sendMany(t, queue, n-10, m)
	awaitDepth(t, queue, n+5)
	return queue
}

func TestScheduledMessagesAreLeftOutAndStayScheduled(t *testing.T) {
	needsUserIDs(t)
	nameless := func(m message) message {
		m.NoUserID = true
		return m
	}
	misleading := func(m message) message {
		m.NoUserID, m.Properties["userID"] = true, "alice"
		return m
	}
	same := func(m message) message { return m }
	for name, with := range map[string]struct {
		mutation string
		options  vars
		settings vars
		vary     func(message) message
	}{
		"a limit that is not reached": {"bulkMove", options(vars{"limit": 42}), nil, same},
		"a paced delete":              {"bulkDelete", pace(vars{"batchSize": 7}), nil, same},
		"a retry of everything":       {"bulkRetry", nil, nil, same},
		"a paced retry":               {"bulkRetry", paced, nil, same},
		"a paging queue":              {"bulkMove", paced, paging, same},
		"a limit, with no user ids":   {"bulkMove", options(vars{"limit": 42}), nil, nameless},
		"a retry, with no user ids":   {"bulkRetry", nil, nil, nameless},
		"a property named userID":     {"bulkMove", options(vars{"limit": 42}), nil, misleading},
	} {
		t.Run(name, func(t *testing.T) {
			c, target := admin(t), newQueue(t)
			queue := redelivering(t, with.settings, 40, with.vary(failedIn(target)))
			args := merged(c.all(queue), with.options)
			if with.mutation == "bulkMove" {
				args = merged(args, to(target))
			}

			c.bulk(with.mutation, args, dryRun).wantNotice("SCHEDULED_LEFT_OUT", "5 scheduled")
			c.finish(with.mutation, args).wantCounts(40, 0).wantNotice("SCHEDULED_LEFT_OUT", "5 scheduled")
			awaitDepth(t, queue, 5)
			awaitScheduled(t, queue, "5")
		})
	}
}

func TestMessagesInFlightThatAFailureWouldScheduleNeedAHoldIfTheyHaveNoUserID(t *testing.T) {
	needsUserIDs(t)
	c, target := admin(t), newQueue(t)
	queue := queueWith(t, vars{"redeliveryDelay": 3_600_000}, slices.Repeat([]message{{Text: "a", NoUserID: true}}, 10)...)
	hold(t, queue, 2)

	c.bulk("bulkMove", c.all(queue), to(target), paced, dryRun).refused("WOULD_LOSE_MESSAGES", "redelivery delay", "holdDeliveries")
	c.finish("bulkMove", c.all(queue), to(target), options(vars{"pace": vars{}, "holdDeliveries": true})).wantCounts(8, 0)
	awaitDepth(t, target, 8)
	awaitDepth(t, queue, 2)
}

func TestAMessageThatIsScheduledInMidRunStays(t *testing.T) {
	needsUserIDs(t)
	queue, target := queueWith(t, paging), newQueue(t)
	sendSingly(t, queue, slices.Repeat([]message{tagged("old")}, 40)...)
	c, action, release := startHeld(t, "bulkMove", func(c client) vars { return merged(c.all(queue), to(target), pace(vars{"batchSize": 5})) })
	sendSingly(t, queue, scheduled(tagged("new")), scheduled(tagged("new")))
	release()

	c.awaitAction(action, "SUCCEEDED").wantCounts(40, 0)
	awaitScheduled(t, queue, "2")
	wantDepth(t, queue, 2)
}

func TestScheduledMessagesWithAMQPIDsOfEveryTypeStay(t *testing.T) {
	needsUserIDs(t)
	c, queue := admin(t), filled(t, 2)
	for _, id := range []any{"plain", "ID:prefixed", "it's", long("é"), uint64(7), amqp.UUID{1, 2}, []byte{0, '\\', 0xff}} {
		m := identified(id, "later")
		m.Annotations = amqp.Annotations{"x-opt-delivery-time": time.Now().Add(time.Hour).UnixMilli()}
		sendAMQP(t, queue, m)
	}

	c.finish("bulkMove", c.all(queue), to(newQueue(t)), options(vars{"limit": 3})).wantCounts(2, 0)
	awaitScheduled(t, queue, "7")
}

func TestTheLastCallForScheduledMessagesGoesOnAfterAChangeOfRules(t *testing.T) {
	needsUserIDs(t)
	queue := newQueue(t, tagged("a"), scheduled(tagged("b")))
	bounded := queueWith(t, vars{"addressFullMessagePolicy": "FAIL", "maxSizeMessages": 1000})
	c, action, release := startHeld(t, "bulkMove", func(c client) vars { return merged(c.all(queue), to(bounded)) })
	c.maskCards(newQueue(t))
	release()

	c.awaitAction(action, "SUCCEEDED").wantCounts(2, 0)
	awaitScheduled(t, bounded, "1")
}

func TestMessagesWhoseDelayStartsAsTheyAreReadFromPageFilesAreNotDropped(t *testing.T) {
	needsUserIDs(t)
	c, queue, target := admin(t), queueWith(t, paging), newQueue(t)
	for i := range 60 {
		m := &amqp.Message{Properties: &amqp.MessageProperties{MessageID: fmt.Sprint(i)}, Value: "text"}
		if i%3 == 2 {
			m.Annotations = amqp.Annotations{"x-opt-delivery-delay": int64(3_600_000)}
		}
		sendAMQP(t, queue, m)
	}
	awaitDepth(t, queue, 60)

	moved := int(c.finish("bulkMove", c.all(queue), to(target), paced).at("done.value").number())
	awaitDepth(t, target, moved)
	awaitDepth(t, queue, 60-moved)
	awaitScheduled(t, queue, fmt.Sprint(60-moved))
}

var holding = vars{"holdDeliveries": true}

func wantPaused(t *testing.T, queue, want string) {
	t.Helper()
	if got := attribute(t, queue, "Paused"); got != want {
		t.Errorf("that %s is paused is %s, want %s", queue, got, want)
	}
}

func TestDeliveriesAreHeldOnlyWhileTheActionWorks(t *testing.T) {
	needsPacing(t)
	c, target := admin(t), newQueue(t)
	queue, bodies := numbered(t, 300, func(int) string { return "a" })
	release := hold(t, queue, 0)
	args := merged(c.all(queue), to(target), pace(vars{"perSecond": 1}, holding))

	shared.with(t, vars{"role": "messages.write"}).bulk("bulkMove", args).refused("FORBIDDEN", "queues.write", "holdDeliveries")
	c.bulk("bulkMove", args, dryRun).wantNotice("HOLDS_DELIVERIES")
	wantPaused(t, queue, "false")

	started := c.start("bulkMove", args)
	c.awaitProgress(started, 1)
	wantPaused(t, queue, "true")
	c.queue(queue, "notices: findings { code level message }").wantNotice("QUEUE_PAUSED", started).at("level").want(`"INFO"`)
	c.bulk("bulkActionPause", id(started)).succeeded()
	wantPaused(t, queue, "false")

	c.bulk("bulkActionResume", id(started), vars{"pace": vars{}}).succeeded()
	c.awaitAction(started, "SUCCEEDED").wantCounts(300, 0)
	wantPaused(t, queue, "false")
	release()
	wantDelivers(t, queue, nil)
	wantDelivers(t, target, bodies["a"])
}

func TestAQueueThatAPersonHasPausedStaysPaused(t *testing.T) {
	needsPacing(t)
	c, queue := admin(t), filled(t, 50)
	onQueue(t, queue, "pause()", nil)
	c.finish("bulkDelete", c.all(queue), options(merged(holding, vars{"limit": 5})))
	wantPaused(t, queue, "true")

	onQueue(t, queue, "resume()", nil)
	started := c.start("bulkMove", c.all(queue), to(newQueue(t)), pace(vars{"perSecond": 1}, holding))
	c.awaitProgress(started, 1)
	c.mutate("queuePause", merged(c.named(queue), because)).succeeded()
	c.bulk("bulkActionCancel", id(started)).succeeded()
	wantPaused(t, queue, "true")
}

func TestAHoldEndsAfterACrashAndAfterAnOutage(t *testing.T) {
	needsPacing(t)
	queue := filled(t, 50)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	started := c.start("bulkMove", c.all(queue), to(newQueue(t)), pace(vars{"perSecond": 1}, holding))
	c.awaitProgress(started, 1)
	check(t, f.kill())
	wantPaused(t, queue, "true")
	check(t, f.start(nil))
	c.awaitAction(started, "PAUSED").wantNotice("INTERRUPTED")
	wantPaused(t, queue, "false")

	c.awaitState("ACTIVE")
	c.bulk("bulkActionResume", id(started)).succeeded()
	eventually(t, "it holds the queue again", func() bool { return attribute(t, queue, "Paused") == "true" })
	mend := proxy.Inject("resume()", faultproxy.Hang)
	c.bulk("bulkActionCancel", id(started)).succeeded()
	cancelled := c.awaitAction(started, "CANCELLED")
	cancelled.wantNotice("STILL_HELD")
	cancelled.wantNoNotice("INTERRUPTED")
	mend()
	eventually(t, "the hold has ended", func() bool { return c.action(started).at("notices").is("[]") })
	wantPaused(t, queue, "false")
}

func TestAnActionWhoseBrokerHasLeftTheConfigurationCanBeCancelled(t *testing.T) {
	needsPacing(t)
	c := ownServer(t)
	started := c.start("bulkMove", c.all(filled(t, 50)), to(newQueue(t)), crawling)
	c.awaitProgress(started, 1)
	check(t, c.server.stop())
	c.server.configure(t, oneEnvironment(brokerAt("another", artemis.URL)))
	check(t, c.server.start(nil))

	c.bulk("bulkActionResume", id(started)).refused("NOT_FOUND", "configuration", "cancel")
	c.reader().bulk("bulkActionCancel", id(started)).refused("FORBIDDEN")
	c.bulk("bulkActionCancel", id(started)).succeeded()
	c.awaitAction(started, "CANCELLED").wantNoNotice("INTERRUPTED")
}
