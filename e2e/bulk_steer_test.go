package e2e

import (
	"strings"
	"testing"
	"time"
)

func (c client) awaitWaiting(action string) (a value) {
	c.t.Helper()
	eventually(c.t, "the action waits for its target", func() bool {
		a = c.action(action)
		return strings.Contains(a.at("notices").String(), "WAITING_FOR_TARGET")
	})
	return a
}

func TestNoTargetIsFilledPastItsMaxTargetDepth(t *testing.T) {
	needsPacing(t)
	c, orders, refunds := admin(t), filled(t, 10), newQueue(t)
	dead := filled(t, 120, failedIn(orders), failedIn(refunds))
	c.bulk("bulkDelete", c.all(dead), pace(vars{"maxTargetDepth": 30})).refused("INVALID_INPUT", "maxTargetDepth")

	started := c.start("bulkRetry", c.all(dead), pace(vars{"maxTargetDepth": 30}))
	c.awaitProgress(started, 40)
	waiting := c.awaitWaiting(started)
	waiting.at("state").want(`"RUNNING"`)
	eventually(t, "its end cannot be told", func() bool { return c.action(started).at("estimatedEnd").is("null") })
	for taken := 0; taken < 130; {
		for _, target := range []string{orders, refunds} {
			if n := depth(t, target); n > 30 {
				t.Fatalf("%s holds %d", target, n)
			} else if n > 0 {
				taken += len(receive(t, target, min(n, 12)))
			}
		}
	}
	done := c.awaitAction(started, "SUCCEEDED").wantCounts(120, 0)
	done.wantNoNotice("WAITING_FOR_TARGET")
	done.at("estimatedEnd").want("null")
}

func TestARetryWhoseMessagesFailAgainPausesBeforeTheRestFollow(t *testing.T) {
	needsPacing(t)
	c, dead := admin(t), newQueue(t)
	orders := queueWith(t, vars{"deadLetterAddress": dead, "maxDeliveryAttempts": 1})
	sendMany(t, dead, 3000, failedIn(orders))
	stop, err := artemis.Reject(t.Context(), orders)
	check(t, err)
	t.Cleanup(stop)

	started := c.start("bulkRetry", c.all(dead), pace(vars{"pauseAfterArrivals": 20}))
	paused := c.awaitAction(started, "PAUSED")
	wantContains(t, paused.at("error.message").text(), "pauseAfterArrivals", "failing again")
	failed := int(paused.at("done.value").number())
	if failed < 20 || failed > 500 {
		t.Errorf("it paused after %d", failed)
	}
	awaitDepth(t, dead, 3000)
	stop()

	c.bulk("bulkActionResume", id(started)).succeeded()
	c.awaitAction(started, "SUCCEEDED").wantCounts(3000, 0)
	wantDepth(t, dead, failed)
	wantDepth(t, orders, 3000-failed)
}

func TestTheEndIsEstimatedFromThePace(t *testing.T) {
	needsPacing(t)
	c := admin(t)
	started := c.start("bulkMove", c.all(filled(t, 6000)), to(newQueue(t)), pace(vars{"perSecond": 10}))
	var end value
	eventually(t, "it has an estimate", func() bool {
		end = c.action(started).at("estimatedEnd")
		return !end.is("null")
	})
	if left := time.Until(end.time()); left < 9*time.Minute {
		t.Errorf("6,000 at 10 a second are to take %s", left)
	}
	c.bulk("bulkActionPause", id(started)).at("action.estimatedEnd").want("null")
	c.bulk("bulkActionCancel", id(started)).succeeded()
}
