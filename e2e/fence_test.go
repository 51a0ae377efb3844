package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// sender puts n messages with the property t in a queue.
type sender func(t *testing.T, queue string, n int, tag string, priority int)

func sendCore(change func(*message)) sender {
	return func(t *testing.T, queue string, n int, tag string, priority int) {
		m := tagged(tag)
		m.Priority = &priority
		change(&m)
		sendMany(t, queue, n, m)
	}
}

// senders differ in what their messages can be told apart by.
var senders = map[string]sender{
	"core": sendCore(func(*message) {}),
	"a clock that is behind": sendCore(func(m *message) {
		m.Timestamp = time.Now().Add(map[string]time.Duration{"old": -time.Minute, "new": -time.Hour}[m.Text])
	}),
	"a clock that is ahead": sendCore(func(m *message) {
		m.Timestamp = time.Now().Add(map[string]time.Duration{"old": time.Hour}[m.Text])
	}),
	"no id or time": func(t *testing.T, queue string, n int, tag string, priority int) {
		m := &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: uint8(priority)}, ApplicationProperties: vars{"t": tag}, Value: tag}
		sendAMQP(t, queue, slices.Repeat([]*amqp.Message{m}, n)...)
	},
}

// wantTagged asks the broker how many of a queue's messages have each tag. Before 2.50 it counts no further than 200.
func wantTagged(t *testing.T, queue string, want map[string]int) {
	t.Helper()
	for tag, n := range want {
		var got int
		onQueue(t, queue, "countMessages(java.lang.String)", &got, "t = '"+tag+"'")
		if got != n {
			t.Errorf("%s holds %d %s messages, want %d", queue, got, tag, n)
		}
	}
}

// startHeld starts a paced action whose first batch has been done, and which goes on at release.
func startHeld(t *testing.T, name string, args func(client) vars) (c client, action string, release func()) {
	t.Helper()
	f, proxy := behindProxy(t, "")
	c = f.admin(t)
	release = proxy.Inject("moveMessages", faultproxy.HangAfter)
	action = c.start(name, args(c))
	eventually(t, "a batch is out", func() bool { return proxy.Held("moveMessages") == 1 })
	return c, action, release
}

func startHeldDelete(t *testing.T, queue string, batch int) (c client, action string, release func()) {
	t.Helper()
	left := depth(t, queue) - batch
	c, action, release = startHeld(t, "bulkDelete", func(c client) vars { return merged(c.all(queue), pace(vars{"batchSize": batch})) })
	awaitDepth(t, queue, left)
	return c, action, release
}

func TestAPacedDeleteTakesOnlyWhatWasInTheQueueAtItsStart(t *testing.T) {
	needsPacing(t)
	for name, send := range senders {
		for what, meanwhile := range map[string]struct{ consumed, priority int }{
			"a consumer takes some and new ones come": {consumed: 25, priority: 4},
			"urgent ones come":                        {priority: 9},
			"new ones queue up behind":                {priority: 4},
		} {
			t.Run(name+"/"+what, func(t *testing.T) {
				queue := newQueue(t)
				send(t, queue, 60, "old", 4)
				awaitDepth(t, queue, 60)
				c, action, release := startHeldDelete(t, queue, 10)
				if meanwhile.consumed > 0 {
					receive(t, queue, meanwhile.consumed)
				}
				send(t, queue, 20, "new", meanwhile.priority)
				awaitDepth(t, queue, 70-meanwhile.consumed)
				release()

				done := c.awaitAction(action, "SUCCEEDED").wantCounts(60-meanwhile.consumed, 0)
				wantTagged(t, queue, map[string]int{"old": 0, "new": 20})
				if meanwhile.consumed > 0 {
					done.wantNotice("FEWER_THAN_MATCHED", "25")
				}
			})
		}
	}
}

// The broker counts none of these as taken, and the arrivals have no time to tell them by.
func TestAnArrivalNeverTakesThePlaceOfAMessageThatWasPushedOutOrAside(t *testing.T) {
	needsPacing(t)
	keyed := func(tag string, from, to int) (messages []*amqp.Message) {
		for key := from; key < to; key++ {
			messages = append(messages, &amqp.Message{ApplicationProperties: vars{"t": tag, "key": fmt.Sprint(key)}, Value: tag})
		}
		return messages
	}
	for name, with := range map[string]struct {
		queue     localbroker.Queue
		demoteOne bool
		done      int
	}{
		"a ring":               {queue: localbroker.Queue{RingSize: 60}, done: 40},
		"a last-value queue":   {queue: localbroker.Queue{LastValueKey: "key"}, done: 40},
		"a change of priority": {demoteOne: true, done: 60},
	} {
		t.Run(name, func(t *testing.T) {
			queue := createQueue(t, with.queue)
			sendAMQP(t, queue, keyed("old", 0, 60)...)
			c, action, release := startHeldDelete(t, queue, 10)
			if with.demoteOne {
				onQueue(t, queue, "changeMessagesPriority(java.lang.String,int)", nil, "key = '30'", 2)
			}
			check(t, artemis.SendAMQP(t.Context(), queue, keyed("new", 40, 70)...))
			awaitDepth(t, queue, with.done-10+30)
			release()

			c.awaitAction(action, "SUCCEEDED").wantCounts(with.done, 0)
			wantTagged(t, queue, map[string]int{"old": 0, "new": 30})
		})
	}
}

func TestMessagesThatWereSentBeforeTheStartAndCommittedAfterItAreLeft(t *testing.T) {
	needsPacing(t)
	for name, priority := range map[string]int{"behind the others": 4, "ahead of them": 9} {
		t.Run(name, func(t *testing.T) {
			queue := newQueue(t)
			late := tagged("new")
			late.Priority = &priority
			commit := sendLater(t, queue, slices.Repeat([]message{late}, 20)...)
			senders["core"](t, queue, 60, "old", 4)
			awaitDepth(t, queue, 60)
			c, action, release := startHeldDelete(t, queue, 10)
			receive(t, queue, 25)
			commit()
			awaitDepth(t, queue, 45)
			release()

			c.awaitAction(action, "SUCCEEDED").wantCounts(35, 0)
			wantTagged(t, queue, map[string]int{"old": 0, "new": 20})
		})
	}
}

func TestAnIdleQueueIsEmptiedWholeWhateverItsSendersSet(t *testing.T) {
	needsPacing(t)
	for _, settings := range []vars{{"maxSizeMessages": -1}, paging} {
		queue, total := queueWith(t, settings), 0
		for _, send := range senders {
			for priority, tag := range map[int]string{2: "old", 7: "new"} {
				send(t, queue, 15, tag, priority)
				total += 15
			}
		}
		awaitDepth(t, queue, total)
		admin(t).finish("bulkDelete", admin(t).all(queue), pace(vars{"batchSize": 25})).wantCounts(total, 0)
		awaitDepth(t, queue, 0)
	}
}

func TestAfterAConsumerHasTakenSomeOfAPagingQueueTheRestAreMovedOnceEach(t *testing.T) {
	needsPacing(t)
	queue, target := pagingQueue(t, 200), newQueue(t)
	c, action, release := startHeld(t, "bulkMove", func(c client) vars {
		return merged(c.where(queue, "n >= 50"), to(target), pace(vars{"batchSize": 20}))
	})
	awaitDepth(t, queue, 199)
	receive(t, queue, 80)
	release()

	c.awaitAction(action, "SUCCEEDED").wantCounts(120, 0)
	moved := deliveredTexts(t, target, 120)
	slices.Sort(moved)
	if len(slices.Compact(slices.Clone(moved))) != 120 {
		t.Errorf("some were moved twice: %v", moved)
	}
}

func TestTheFenceHoldsAcrossAPauseAndARestartOfTheServer(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	for name, send := range senders {
		t.Run(name, func(t *testing.T) {
			queue, target := newQueue(t), newQueue(t)
			send(t, queue, 60, "old", 4)
			awaitDepth(t, queue, 60)
			f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
			c := f.admin(t)
			action := c.start("bulkMove", c.all(queue), to(target), crawling)
			c.awaitProgress(action, 1)
			check(t, f.stop())
			receive(t, queue, 20)
			send(t, queue, 15, "new", 4)
			send(t, queue, 15, "new", 9)
			awaitDepth(t, queue, 70-depth(t, target))

			check(t, f.start(nil))
			c.awaitState("ACTIVE")
			c.bulk("bulkActionResume", id(action), vars{"pace": vars{}}).succeeded()
			c.awaitAction(action, "SUCCEEDED").wantCounts(40, 0)
			wantTagged(t, queue, map[string]int{"old": 0, "new": 30})
			wantTagged(t, target, map[string]int{"old": 40, "new": 0})
		})
	}
}

func TestUnderAConsumerADeletePausesRatherThanGuessAmongMessagesWithNoIDOrTime(t *testing.T) {
	needsPacing(t)
	queue, send := newQueue(t), senders["no id or time"]
	send(t, queue, 30, "old", 4)
	awaitDepth(t, queue, 30)
	c, action, release := startHeldDelete(t, queue, 10)
	hold(t, queue, 1)
	send(t, queue, 10, "new", 4)
	awaitDepth(t, queue, 30)
	release()

	wantContains(t, c.awaitAction(action, "PAUSED").at("error.message").text(), "no id or timestamp", "queuePause")
	c.mutate("queuePause", c.named(queue)).succeeded()
	c.bulk("bulkActionResume", id(action)).succeeded()
	c.awaitAction(action, "SUCCEEDED").wantCounts(29, 0)
	wantTagged(t, queue, map[string]int{"old": 0, "new": 10})
}

func TestADeleteBesideAWorkingProducerAndConsumerTakesNoArrival(t *testing.T) {
	needsPacing(t)
	c, queue := admin(t), filled(t, 3000, tagged("old"))
	action := c.start("bulkDelete", c.all(queue), pace(vars{"perSecond": 1000}))
	sent, consumed := 0, map[string]int{}
	eventually(t, "the delete has ended", func() bool {
		sendMany(t, queue, 200, tagged("new"))
		sent += 200
		for _, m := range receive(t, queue, 150) {
			consumed[m.Text]++
		}
		state := c.action(action).at("state").text()
		return state != "QUEUED" && state != "RUNNING"
	})
	oldLeft := 3000 - consumed["old"] - int(c.awaitAction(action, "SUCCEEDED").at("done.value").number())
	awaitDepth(t, queue, oldLeft+sent-consumed["new"])
	wantTagged(t, queue, map[string]int{"old": oldLeft})
}

func TestTheFenceHoldsAcrossARestartOfTheBroker(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	n, c := ownNode(t, "")
	queue := n.queueWith(t, nil, 60, tagged("old"))
	action := c.start("bulkDelete", c.all(queue), crawling)
	c.awaitProgress(action, 1)
	c.bulk("bulkActionPause", id(action)).succeeded()
	c.awaitAction(action, "PAUSED")
	check(t, n.Restart(t.Context()))
	_, err := n.Receive(t.Context(), queue, 25)
	check(t, err)
	check(t, n.SendMany(t.Context(), queue, 25, tagged("new")))

	eventually(t, "it is resumed", func() bool {
		return c.bulk("bulkActionResume", id(action), vars{"pace": vars{}}).at("outcome").text() == "SUCCEEDED"
	})
	c.awaitAction(action, "SUCCEEDED").wantCounts(35, 0)
	c.bodies(queue).want("%s", slices.Repeat([]string{"new"}, 25))
}
