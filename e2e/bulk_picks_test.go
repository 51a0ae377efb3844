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

// picks returns the messages at these places in a queue, as a frontend would give the ticked rows.
func (c client) picks(queue string, places ...int) (picks []vars) {
	c.t.Helper()
	rows := c.messages(queue, "messageId timestamp").items()
	for _, place := range places {
		picks = append(picks, vars{"messageId": rows[place].at("messageId").raw, "timestamp": rows[place].at("timestamp").raw})
	}
	return picks
}

func (c client) picked(queue string, picks ...vars) vars {
	return c.matching(queue, vars{"messages": picks})
}

func everyNth(n, below int) (places []int) {
	for i := 0; i < below; i += n {
		places = append(places, i)
	}
	return places
}

func TestEveryKindOfBulkActionTakesExactlyThePickedMessages(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bulkMove", "bulkRetry", "bulkDeadLetter", "bulkExpire", "bulkDelete"} {
		t.Run(name, func(t *testing.T) {
			c, target := admin(t), newQueue(t)
			var messages []message
			for i := range 60 {
				// Nothing but their ids tells these apart.
				m := failedIn(target)
				m.Text, m.NoUserID, m.Timestamp = fmt.Sprint(i%2), true, time.UnixMilli(1000)
				messages = append(messages, m)
			}
			queue := queueWith(t, vars{"deadLetterAddress": target, "expiryAddress": target}, messages...)
			picks, args := c.picks(queue, everyNth(2, 60)...), vars{}
			if name == "bulkMove" {
				args = to(target)
			}

			c.bulk(name, c.picked(queue, picks...), args, dryRun).at("matches").want(`{"value": 30, "exact": true}`)
			c.finish(name, c.picked(queue, picks...), args).wantCounts(30, 0).at("missed").want(`[]`)
			c.bodies(queue).want("%s", slices.Repeat([]string{"1"}, 30))
			if name != "bulkDelete" {
				awaitDepth(t, target, 30)
				c.bodies(target).want("%s", slices.Repeat([]string{"0"}, 30))
			}
			var ids []any
			for _, pick := range picks {
				ids = append(ids, pick["messageId"])
			}
			c.trail(vars{"queue": queue, "outcome": "STARTED"}, "detail").at("*.detail.messageIds").want("[%s]", ids)
		})
	}
}

func TestPickedMessagesAreReorderedOrMadeDue(t *testing.T) {
	t.Parallel()
	c, queue := admin(t), newQueue(t, texts("a", "b", "c")...)
	c.finish("bulkChangePriority", c.picked(queue, c.picks(queue, 2)...), vars{"priority": 9, "requeue": true}).wantCounts(1, 0)
	awaitDepth(t, queue, 3)
	if got := deliveredTexts(t, queue, 3); !slices.Equal(got, []string{"c", "a", "b"}) {
		t.Errorf("a consumer got %v", got)
	}

	send(t, queue, scheduled(tagged("due")))
	due := scheduledID(t, queue)
	send(t, queue, scheduled(tagged("later")))
	c.finish("bulkDeliverNow", c.picked(queue, vars{"messageId": due})).wantCounts(1, 0)
	if got := deliveredTexts(t, queue, 2); !slices.Equal(got, []string{"due"}) {
		t.Errorf("a consumer got %v", got)
	}
}

func TestAPickThatFailsInMidRunKeepsItsSchedule(t *testing.T) {
	t.Parallel()
	if !artemis.AtLeast("2.53.0") {
		t.Skip("a change of priority does not reach it")
	}
	queue := queueWith(t, vars{"redeliveryDelay": 3_600_000}, texts("a", "b", "c")...)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("changeMessagePriority", faultproxy.HangAfter)
	started := c.start("bulkChangePriority", c.picked(queue, c.picks(queue, 0, 1, 2)...), vars{"priority": 9}, pace(vars{"batchSize": 1}))
	eventually(t, "a batch is out", func() bool { return proxy.Held("changeMessagePriority") == 1 })
	stop, err := artemis.Reject(t.Context(), queue)
	check(t, err)
	awaitScheduled(t, queue, "3")
	stop()
	release()

	c.awaitAction(started, "SUCCEEDED").wantCounts(1, 2).at("missed.*.error.code").want(`["UNSUPPORTED", "UNSUPPORTED"]`)
	awaitScheduled(t, queue, "3")
}

func TestEachPickThatIsLeftIsGivenWithItsCause(t *testing.T) {
	t.Parallel()
	c := ownServer(t)
	home, secret := newQueue(t), newQueue(t)
	dead := newQueue(t, failedIn(home), failedIn(home), message{Text: "no origin"}, failedIn(unique("gone")), from(carded("4111"), secret, secret), scheduled(failedIn(home)))
	c.maskCards(secret)
	picks := append(c.picks(dead, 0, 1, 1, 2, 3, 4), vars{"messageId": scheduledID(t, dead)}, vars{"messageId": "999999999999"})
	hold(t, dead, 1)
	operator := c.server.with(t, vars{"role": "operator"})
	causes := `["CONFLICT", "NOT_RETRYABLE", "NOT_RETRYABLE", "MASKED", "UNSUPPORTED", "NOT_FOUND"]`

	operator.bulk("bulkRetry", c.picked(dead, picks...), dryRun).at("missed.*.error.code").want(causes)
	done := operator.finish("bulkRetry", c.picked(dead, picks...)).wantCounts(1, 6)
	done.at("missed.*.error.code").want(causes)
	done.at("missed.0.messageId").want("%s", picks[0]["messageId"])
	awaitDepth(t, home, 1)
	wantDepth(t, secret, 0)
	wantDepth(t, dead, 5)
}

func TestPicksThatCannotGoAsAWholeDoNothing(t *testing.T) {
	t.Parallel()
	c, home, disabled := admin(t), newQueue(t), createQueue(t, localbroker.Queue{Disabled: true})
	dead := newQueue(t, failedIn(home), failedIn(disabled))
	picks := c.picks(dead, 0, 1)

	c.bulk("bulkRetry", c.picked(dead, picks...)).refused("WOULD_LOSE_MESSAGES", disabled)
	c.bulk("bulkDelete", c.picked(dead, picks...), options(vars{"expectAtMost": 1})).refused("TOO_MANY_MATCHES")
	c.bulk("bulkDelete", c.picked(dead, picks...), options(vars{"limit": 1})).refused("INVALID_INPUT", "`limit`")
	c.bulk("bulkDelete", c.picked(dead, picks[0], vars{"messageId": "1 OR 1"})).refused("INVALID_INPUT", "digits")
	c.bulk("bulkDelete", c.matching(dead, vars{"messages": []vars{}})).refused("INVALID_INPUT", "empty")
	c.bulk("bulkDelete", c.matching(dead, vars{"messages": picks, "all": true})).refused("INVALID_INPUT", "`all`")
	c.bulk("bulkDelete", c.picked(dead, slices.Repeat(picks[:1], 1001)...)).refused("LIMIT_EXCEEDED", "1000")
	wantDepth(t, dead, 2)
}

func TestPicksInPageFilesLeaveTheirLookAlikesAndDuplicateNothing(t *testing.T) {
	t.Parallel()
	if !artemis.AtLeast("2.38.0") {
		t.Skip("no call reaches them")
	}
	c, target, queue := admin(t), newQueue(t), queueWith(t, merged(paging, vars{"maxReadPageMessages": 30}))
	var places []int
	var taken, left []string
	for i := range 400 {
		m := &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Value: fmt.Sprintf("%04d", i)}
		sent := time.UnixMilli(int64(1000 + i))
		m.Properties = &amqp.MessageProperties{MessageID: fmt.Sprint("id-", i), CreationTime: &sent}
		switch {
		case i%50 == 7:
			m.Properties.MessageID = nil
		case i%50 < 2 && artemis.AtLeast("2.53.0"):
			m.Properties.MessageID = fmt.Sprint("twin-", i/50)
		}
		sendAMQP(t, queue, m)
		// A run that empties whole files, and some beyond it.
		if i%50 != 1 && (i < 250 || i%7 == 0) {
			places, taken = append(places, i), append(taken, m.Value.(string))
		} else {
			left = append(left, m.Value.(string))
		}
	}
	awaitDepth(t, queue, 400)

	c.finish("bulkMove", c.picked(queue, c.picks(queue, places...)...), to(target)).wantCounts(len(taken), 0)
	wantDelivers(t, queue, left)
	wantDelivers(t, target, taken)
}

func TestPicksBehindLookAlikesThatFillTheMemoryAreEachTakenOnce(t *testing.T) {
	t.Parallel()
	if !artemis.AtLeast("2.53.0") {
		t.Skip("no call reaches them")
	}
	const from, below = 40, 300
	c, target := admin(t), newQueue(t)
	queue, bodies := numbered(t, 340, func(i int) string { return fmt.Sprint(from <= i && i < below) },
		func(_ int, m *message) { m.NoUserID, m.Timestamp = true, time.UnixMilli(1000) })

	picks := c.picks(queue, everyNth(1, below)[from:]...)
	c.finish("bulkMove", c.picked(queue, picks...), to(target)).wantCounts(len(picks), 0)
	wantDelivers(t, queue, bodies["false"])
	wantDelivers(t, target, bodies["true"])
}

func TestAfterABatchWithNoAnswerTheRestOfThePicksAreFoundAgain(t *testing.T) {
	t.Parallel()
	queue, target := filled(t, 10), newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	release := proxy.Inject("moveMessage(", faultproxy.HangAfter)
	started := c.start("bulkMove", c.picked(queue, c.picks(queue, 0, 2, 4, 6)...), to(target))
	awaitDepth(t, target, 1)
	check(t, f.kill())
	release()
	check(t, f.start(nil))
	c.awaitAction(started, "PAUSED")
	c.awaitState("ACTIVE")

	c.bulk("bulkActionResume", id(started)).succeeded()
	c.awaitAction(started, "SUCCEEDED").at("missed.*.error.code").want(`["NO_ANSWER"]`)
	wantDepth(t, target, 4)
	wantDepth(t, queue, 6)
}
