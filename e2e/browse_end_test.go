package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func (c client) fromEnd(queue, arguments string) value {
	c.t.Helper()
	const fields = "hasNextPage total { value } notices { code message } nodes { body { text } }"
	return c.queue(queue, fmt.Sprintf("messages(fromEnd: true, %s) { %s }", arguments, fields)).at("messages")
}

func TestTheEndOfAQueueIsShownLastFirst(t *testing.T) {
	t.Parallel()
	messages := make([]message, 307)
	for i := range messages {
		messages[i] = message{Text: fmt.Sprint(i), Properties: vars{"n": i}}
	}
	c, queue := admin(t), newQueue(t, messages...)
	hold(t, queue, 2)
	for arguments, want := range map[string]struct {
		bodies string
		more   bool
		total  int
	}{
		`pageSize: 3`:                               {`["306", "305", "304"]`, true, 305},
		`pageSize: 3, page: 2`:                      {`["303", "302", "301"]`, true, 305},
		`pageSize: 3, page: 102`:                    {`["3", "2"]`, false, 305},
		`pageSize: 3, page: 103`:                    {`[]`, false, 305},
		`pageSize: 2, selector: "n < 250"`:          {`["249", "248"]`, true, 248},
		`pageSize: 2, selector: "n > 302", page: 2`: {`["304", "303"]`, false, 4},
		`selector: "n < 0"`:                         {`[]`, false, 0},
	} {
		page := c.fromEnd(queue, arguments)
		page.at("nodes.*.body.text").want(want.bodies)
		page.at("hasNextPage").want("%s", want.more)
		page.at("total.value").want("%s", want.total)
		page.wantNoNotice("READS_ALL_PAGES")
	}
	c.fromEnd(newQueue(t), "page: 1").at("nodes").want("[]")
}

func TestTheEndOfAPagingQueueComesWithAWarningOfItsCost(t *testing.T) {
	t.Parallel()
	c, queue := admin(t), pagingQueue(t, 900, vars{"maxReadPageMessages": 1000, "maxReadPageBytes": -1})
	c.fromEnd(queue, "pageSize: 2").at("nodes.*.body.text").want(`["899", "898"]`)
	consumer := connectAMQP(t, artemis).hold(queue, 0)
	// What is in flight from page files still shows in a browse, and once all is read ahead it comes last.
	for _, more := range []int{30, 600} {
		consumer.take(more)
		page := c.fromEnd(queue, "pageSize: 2")
		page.at("nodes.*.body.text").want(`["899", "898"]`)
		page.wantNotice("READS_ALL_PAGES", "page files", "short of the very end")
		c.fromEnd(queue, "pageSize: 2, page: 2").at("nodes.*.body.text").want(`["897", "896"]`)
	}
}

func TestTheEndOfALastValueQueueIsFoundBehindMessagesInFlight(t *testing.T) {
	t.Parallel()
	queue := createQueue(t, localbroker.Queue{LastValueKey: "k"})
	send(t, queue, texts("a", "b", "c", "d", "e")...)
	hold(t, queue, 2)
	admin(t).fromEnd(queue, "pageSize: 1").at("nodes.*.body.text").want(`["e"]`)
}

func TestTheEndOfAQueueIsFoundWhileItDrains(t *testing.T) {
	anyVersion(t)
	c, dead := admin(t), newQueue(t)
	queue := queueWith(t, vars{"maxDeliveryAttempts": 1, "deadLetterAddress": dead})
	sendMany(t, queue, 5000, message{Text: "old"})
	send(t, queue, texts("a", "b")...)
	stop, err := artemis.Reject(t.Context(), queue)
	check(t, err)
	defer stop()
	for range 10 {
		if got := c.fromEnd(queue, "pageSize: 3").at("nodes.*.body.text"); depth(t, queue) > 3 {
			got.want(`["b", "a", "old"]`)
		}
	}
}

func TestMessagesFromTheEndAreWholeOverAMQP(t *testing.T) {
	t.Parallel()
	long := func(letter string) string { return strings.Repeat(letter, 400) }
	queue := newQueue(t, texts(long("a"), long("b"), long("c"))...)
	withAMQP(t).fromEnd(queue, "pageSize: 2").at("nodes.*.body.text").want("[%s, %s]", long("c"), long("b"))
}
