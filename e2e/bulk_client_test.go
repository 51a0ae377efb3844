package e2e

import (
	"testing"
	"time"
)

const actionFields = "id kind state actor paced rateLimit matches { value exact } done { value exact " + notices + " } skipped missed { messageId error { code message } } estimatedEnd unaccounted error { code message } " + notices

// The arguments of bulk actions.

func (c client) all(queue string) vars { return c.matching(queue, vars{"all": true}) }

func (c client) where(queue, selector string) vars {
	return c.matching(queue, vars{"selector": selector})
}

func (c client) matching(queue string, match vars) vars {
	return vars{"match": merged(c.named(queue), match)}
}

func options(o vars) vars { return vars{"options": o} }

// pace is the options of a paced action.
func pace(p vars, more ...vars) vars {
	return options(merged(append(more, vars{"pace": merged(p)})...))
}

var (
	paced = pace(nil)
	// crawling sends one message at once and one a second, so a test finds it running.
	crawling = pace(vars{"perSecond": 1})
)

// bulk sends a bulk mutation, with a reason.
func (c client) bulk(name string, args ...vars) value {
	c.t.Helper()
	return c.mutate(name, merged(because, merged(args...)), "matches { value exact } missed { messageId error { code } } action { "+actionFields+" }")
}

// start returns the id of an action that must start.
func (c client) start(name string, args ...vars) string {
	c.t.Helper()
	return c.bulk(name, args...).wantOutcome("STARTED").at("action.id").text()
}

// finish starts an action, and returns it once it has succeeded.
func (c client) finish(name string, args ...vars) value {
	c.t.Helper()
	return c.awaitAction(c.start(name, args...), "SUCCEEDED")
}

func (c client) action(id string) value {
	c.t.Helper()
	return c.query(`query($id: ID!) { bulkAction(id: $id) { `+actionFields+` } }`, vars{"id": id}).at("bulkAction")
}

// awaitAction waits until an action is in a state, and fails early if it settles in another.
func (c client) awaitAction(id, state string) value {
	c.t.Helper()
	var a value
	holds(func() bool {
		a = c.action(id)
		now := a.at("state").text()
		return now == state || now != "QUEUED" && now != "RUNNING" && now != "UNKNOWN"
	})
	if a.at("state").text() != state {
		c.t.Fatalf("want the action %s, got %s", state, a)
	}
	return a
}

func (c client) awaitProgress(id string, least int) {
	c.t.Helper()
	eventually(c.t, "the action has made progress", func() bool { return c.action(id).at("done.value").number() >= float64(least) })
}

// wantCounts checks an action's exact done, and its skipped.
func (v value) wantCounts(done, skipped int) value {
	v.t.Helper()
	if !v.at("done.value").is("%s", done) || !v.at("done.exact").is("true") || !v.at("skipped").is("%s", skipped) {
		v.t.Errorf("want exactly %d done and %d skipped, got %s", done, skipped, v)
	}
	return v
}

func id(of string) vars { return vars{"id": of} }

// needsPacing starts a test of paced actions.
func canPace() bool { return artemis.AtLeast("2.37.0") }

func skipWithoutPacing(t *testing.T) {
	t.Helper()
	if !canPace() {
		t.Skip("this broker cannot be paced")
	}
}

func needsPacing(t *testing.T) {
	t.Helper()
	skipWithoutPacing(t)
	t.Parallel()
}

// ifAble returns the options of a pace, or none where the broker cannot be paced.
func ifAble(pace vars) vars {
	if !canPace() {
		return nil
	}
	return pace
}

// inBothForms runs a test in one go and, where the broker can, paced.
func inBothForms(t *testing.T, test func(t *testing.T, form vars)) {
	t.Parallel()
	t.Run("in one go", func(t *testing.T) { test(t, nil) })
	if canPace() {
		t.Run("paced", func(t *testing.T) { test(t, pace(vars{"batchSize": 40})) })
	}
}

// tagged is a message with the property t.
func tagged(tag string) message { return message{Text: tag, Properties: vars{"t": tag}} }

// failedIn is a message as the broker leaves it after dead-lettering it from a queue.
func failedIn(queue string) message {
	return message{Text: queue, Properties: vars{"_AMQ_ORIG_ADDRESS": queue, "_AMQ_ORIG_QUEUE": queue, "_AMQ_ORIG_MESSAGE_ID": int64(1)}}
}

func scheduled(m message) message {
	m.DeliverAt = time.Now().Add(time.Hour)
	return m
}

// filled makes a queue with n messages that repeat the cycle.
func filled(t *testing.T, n int, cycle ...message) string {
	t.Helper()
	queue := newQueue(t)
	sendMany(t, queue, n, cycle...)
	return queue
}
