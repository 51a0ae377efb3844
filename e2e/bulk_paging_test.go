package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fletch/devtools/faultproxy"
)

// numbered fills a paging queue with n messages whose bodies count from 0, tagged as tagOf says.
func numbered(t *testing.T, n int, tagOf func(i int) string, vary ...func(i int, m *message)) (queue string, bodies map[string][]string) {
	t.Helper()
	messages, bodies := make([]message, n), map[string][]string{}
	for i := range messages {
		tag := tagOf(i)
		messages[i] = failedIn(tag)
		messages[i].Text, messages[i].Properties["t"] = fmt.Sprintf("%04d", i), tag
		for _, change := range vary {
			change(i, &messages[i])
		}
		bodies[tag] = append(bodies[tag], messages[i].Text)
	}
	queue = queueWith(t, merged(paging, vars{"maxReadPageMessages": 30}))
	sendSingly(t, queue, messages[:35]...)
	send(t, queue, messages[35:]...)
	awaitDepth(t, queue, n)
	return queue, bodies
}

// wantDelivers drains a queue, which brings out any message that the broker would deliver again.
func wantDelivers(t *testing.T, queue string, want []string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(deliveredTexts(t, queue, len(want)+1))); !slices.Equal(got, want) {
		t.Errorf("%s delivered %d messages, want %d, each once: %v", queue, len(got), len(want), got)
	}
	wantDepth(t, queue, 0)
}

func TestBatchesOverPageFilesTakeEachMessageExactlyOnce(t *testing.T) {
	needsPacing(t)
	for name, matches := range map[string]func(i int) bool{
		"everything":           func(int) bool { return true },
		"one in three":         func(i int) bool { return i%3 == 0 },
		"a run after others":   func(i int) bool { return i >= 60 && i < 500 },
		"runs between others":  func(i int) bool { return i%200 >= 45 },
		"the start and an end": func(i int) bool { return i < 150 || i > 450 },
	} {
		t.Run(name, func(t *testing.T) {
			c, target := admin(t), newQueue(t)
			queue, bodies := numbered(t, 600, func(i int) string { return fmt.Sprint(matches(i)) })

			c.finish("bulkMove", c.where(queue, "t = 'true'"), to(target), pace(vars{"batchSize": 90})).wantCounts(len(bodies["true"]), 0)
			wantDelivers(t, queue, bodies["false"])
			wantDelivers(t, target, bodies["true"])
		})
	}
}

func TestMixedPrioritiesAndMissingIDsDoNotUpsetBatchesOverPageFiles(t *testing.T) {
	needsPacing(t)
	for name, vary := range map[string]func(int, *message){
		"priorities": func(i int, m *message) { m.Priority = new(i * 7 % 10) },
		"no ids":     func(_ int, m *message) { m.NoUserID, m.Timestamp = true, time.UnixMilli(1000) },
	} {
		t.Run(name, func(t *testing.T) {
			c, target := admin(t), newQueue(t)
			queue, bodies := numbered(t, 300, func(i int) string { return fmt.Sprint(i >= 40) }, vary)

			c.finish("bulkMove", c.where(queue, "t = 'true'"), to(target), pace(vars{"batchSize": 90})).wantCounts(260, 0)
			wantDelivers(t, queue, bodies["false"])
			wantDelivers(t, target, bodies["true"])
		})
	}
}

func TestARetryOverPageFilesTakesEachMessageExactlyOnce(t *testing.T) {
	needsPacing(t)
	c, origins := admin(t), []string{newQueue(t), newQueue(t), newQueue(t)}
	dead, bodies := numbered(t, 600, func(i int) string { return origins[min(i%5, 2)] })

	c.finish("bulkRetry", c.all(dead), pace(vars{"batchSize": 90})).wantCounts(600, 0)
	wantDelivers(t, dead, nil)
	for _, origin := range origins {
		wantDelivers(t, origin, bodies[origin])
	}
}

func TestTheFirstNOfAPagingQueueAreExactlyThose(t *testing.T) {
	needsPacing(t)
	c, target := admin(t), newQueue(t)
	queue, bodies := numbered(t, 600, func(i int) string { return fmt.Sprint(i >= 60) })

	c.finish("bulkMove", c.where(queue, "t = 'true'"), to(target), options(vars{"limit": 300})).wantCounts(300, 0)
	wantDelivers(t, target, bodies["true"][:300])
	wantDelivers(t, queue, append(bodies["false"], bodies["true"][300:]...))
}

// Batches that commit several times, and so outlast the deletion of a page file, are what brings duplicates out.
func TestLongBatchesOverPageFilesDuplicateNothing(t *testing.T) {
	needsPacing(t)
	const n = 12_000
	c := admin(t)
	for _, others := range []int{0, 200} {
		queue, target := queueWith(t, vars{"maxSizeMessages": 200, "maxReadPageMessages": 201, "pageSizeBytes": 200_000}), newQueue(t)
		sendSingly(t, queue, append(slices.Repeat([]message{tagged("other")}, others), slices.Repeat([]message{tagged("match")}, 205-others)...)...)
		sendMany(t, queue, n-205, tagged("match"))
		awaitDepth(t, queue, n)

		c.finish("bulkMove", c.where(queue, "t = 'match'"), to(target), pace(vars{"batchSize": 4000})).wantCounts(n-others, 0)
		if got := deliveredTexts(t, queue, others+1); len(got) != others || slices.Contains(got, "match") {
			t.Errorf("the source still delivers %d messages, want the %d others", len(got), others)
		}
		wantDepth(t, target, n-others)
	}
}

func skipWithoutPageGuard(t *testing.T) {
	t.Helper()
	if !artemis.AtLeast("2.53.0") {
		t.Skip("older brokers read page files with the queue's own cursor, and need no guard")
	}
}

func TestWithoutPaceAPagingQueueGoesInBatchesWhereTheyDoTheSame(t *testing.T) {
	t.Parallel()
	skipWithoutPageGuard(t)
	t.Run("a move, with its scheduled matches", func(t *testing.T) {
		c, target := admin(t), newQueue(t)
		queue, bodies := numbered(t, 300, func(int) string { return "a" }, func(i int, m *message) {
			if i < 2 {
				*m = scheduled(*m)
			}
		})
		done := c.finish("bulkMove", c.all(queue), to(target)).wantCounts(300, 0)
		done.wantNotice("IN_BATCHES", "duplicate")
		done.wantNoNotice("MAY_DUPLICATE")
		wantDelivers(t, queue, nil)
		awaitDepth(t, target, 300)
		if got := deliveredTexts(t, target, 300); !slices.Equal(got, bodies["a"][2:]) {
			t.Errorf("the target delivers %v", got)
		}
	})
	t.Run("a retry", func(t *testing.T) {
		c, origin := admin(t), newQueue(t)
		dead, bodies := numbered(t, 300, func(int) string { return origin })
		c.finish("bulkRetry", c.all(dead)).wantCounts(300, 0).wantNotice("IN_BATCHES")
		wantDelivers(t, dead, nil)
		wantDelivers(t, origin, bodies[origin])
	})
	t.Run("but not a retry that a divert copies", func(t *testing.T) {
		c, origin, copies := admin(t), newQueue(t), newQueue(t)
		createDivert(t, origin, copies, false, "")
		dead, _ := numbered(t, 100, func(int) string { return origin })
		done := c.finish("bulkRetry", c.all(dead))
		done.wantNotice("MAY_DUPLICATE", "diverts", "`pace`")
		done.at("done").at("exact").want("false")
		awaitDepth(t, copies, 100)
		eventually(t, "the intent and the outcome have the warning", func() bool {
			return admin(t).trail(vars{"queue": dead}, "detail").at("*.detail.warning").is(`["MAY_DUPLICATE", "MAY_DUPLICATE"]`)
		})
	})
}

func TestAQueueThatBeginsToPageInMidRunLosesNoArrivalAndDeliversNoneTwice(t *testing.T) {
	needsPacing(t)
	queue, target := queueWith(t, vars{"maxSizeMessages": 100, "maxReadPageMessages": 30, "pageSizeBytes": 10_000}), newQueue(t)
	senders["no id or time"](t, queue, 90, "old", 4)
	c, action, release := startHeld(t, "bulkMove", func(c client) vars { return merged(c.all(queue), to(target), pace(vars{"batchSize": 200})) })
	receive(t, queue, 9)
	senders["no id or time"](t, queue, 300, "new", 4)
	awaitDepth(t, queue, 380)
	release()

	c.awaitAction(action, "SUCCEEDED").wantCounts(81, 0)
	wantDelivers(t, target, slices.Repeat([]string{"old"}, 81))
	wantDelivers(t, queue, slices.Repeat([]string{"new"}, 300))
}

func TestAPagingQueueThatDeliversIsPacedOnlyOnceItIsPaused(t *testing.T) {
	t.Parallel()
	skipWithoutPageGuard(t)
	c, target := admin(t), newQueue(t)
	queue, bodies := numbered(t, 300, func(int) string { return "a" })
	release := hold(t, queue, 0)

	c.bulk("bulkMove", c.all(queue), to(target), pace(vars{})).refused("WOULD_LOSE_MESSAGES", "1 consumer", "holdDeliveries", "queuePause")
	c.bulk("bulkChangePriority", c.all(queue), vars{"priority": 9}).refused("WOULD_LOSE_MESSAGES", "queuePause")

	onQueue(t, queue, "pause()", nil)
	c.finish("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 50})).wantCounts(300, 0)
	release()
	onQueue(t, queue, "resume()", nil)
	wantDelivers(t, queue, nil)
	wantDelivers(t, target, bodies["a"])
}

func TestARetryOfADeepQueueMakesNoPassOverItAndStillFindsEveryOriginOnce(t *testing.T) {
	if anyVersion(t); !artemis.AtLeast("2.53.0") {
		t.Skip("an older broker's heap needs the count")
	}
	const n = 125_000
	f, proxy := behindProxy(t, "")
	c, deep := f.admin(t), vars{"maxSizeBytes": 1 << 20, "pageSizeBytes": 1 << 19}
	dead, most, late := queueWith(t, deep), queueWith(t, deep), newQueue(t)
	failing := queueWith(t, vars{"deadLetterAddress": dead, "maxDeliveryAttempts": 1})
	stop, err := artemis.Reject(t.Context(), failing)
	check(t, err)
	t.Cleanup(stop)
	// Once it has failed again it overtakes the others, as soon as it is read from its page file.
	urgent := failedIn(failing)
	urgent.Priority = new(9)
	send(t, dead, urgent)
	sendSingly(t, dead, slices.Repeat([]message{{Text: strings.Repeat("x", 200_000), Properties: failedIn(most).Properties}}, 4)...)
	sendMany(t, dead, 5000, failedIn(most))
	send(t, dead, failedIn(late))
	sendMany(t, dead, n-5004, failedIn(most))
	send(t, dead, message{Text: "no origin"}, failedIn(most))
	awaitDepth(t, dead, n+4)

	onQueue(t, late, "disable()", nil)
	release := proxy.Inject("moveMessages", faultproxy.HangAfter)
	started := c.bulk("bulkRetry", c.all(dead), paced).wantOutcome("STARTED")
	started.wantNotice("ORIGINS_SAMPLED")
	eventually(t, "a batch is out", func() bool { return proxy.Held("moveMessages") == 1 })
	if proxy.Count("countMessages") > 0 {
		t.Error("it has counted the queue")
	}
	release()
	action := started.at("action.id").text()
	wantContains(t, c.awaitAction(action, "PAUSED").at("error.message").text(), late, "disabled")
	onQueue(t, late, "enable()", nil)
	sendMany(t, dead, 50, message{Text: "a late one with no origin"})
	c.bulk("bulkActionResume", id(action)).succeeded()

	c.awaitAction(action, "SUCCEEDED").wantCounts(n+3, 1).wantNoNotice("FEWER_THAN_MATCHED")
	for queue, want := range map[string]int{most: n + 1, late: 1, dead: 52} {
		wantDepth(t, queue, want)
	}
	if added := attribute(t, failing, "MessagesAdded"); added != "1" {
		t.Errorf("the message that fails again was retried %s times", added)
	}
}
