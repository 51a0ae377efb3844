package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"fletch/devtools/localbroker"
)

const historyDocument = `query($filter: QueueFilter!, $from: DateTime!, $to: DateTime, $step: Duration) {
	queueHistory(filter: $filter, from: $from, to: $to, step: $step) { time queue depth stale inRate } }`

func pastOf(queues ...string) vars {
	return vars{"filter": vars{"names": queues}, "from": time.Now().Add(-time.Hour).UnixMilli()}
}

func (c client) history(args ...vars) value {
	c.t.Helper()
	return c.query(historyDocument, args...).at("queueHistory")
}

// awaitHistory waits until the last rows of a queue's history have this depth.
func (c client) awaitHistory(queue string, rows, depth int) value {
	c.t.Helper()
	var past value
	eventually(c.t, "the history has the depth", func() bool {
		past = c.history(pastOf(queue))
		all := past.items()
		return len(all) >= rows && !slices.ContainsFunc(all[len(all)-rows:], func(row value) bool { return !row.at("depth").is("%s", depth) })
	})
	return past
}

func TestHistoryKeepsAPeakHoweverItIsThinned(t *testing.T) {
	anyVersion(t)
	queue, idle := newQueue(t), newQueue(t)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	c.watchDepth(queue, "depth")
	c.awaitHistory(queue, 2, 0)
	sendMany(t, queue, 50)
	c.awaitHistory(queue, 1, 50)
	receive(t, queue, 50)
	all := c.awaitHistory(queue, 2, 0).items()

	if !slices.IsSortedFunc(all, func(a, b value) int { return a.at("time").time().Compare(b.at("time").time()) }) {
		t.Errorf("the rows are not oldest first: %v", all)
	}
	// Steps are counted from the epoch, so this one has no end nearby.
	const century = "876000h"
	thinned := c.history(pastOf(queue), vars{"step": century})
	if thinned.at("*.depth").want(`[50]`); thinned.at("0.inRate").number() <= 0 {
		t.Errorf("the peak of the rate is lost: %s", thinned)
	}
	second := all[1].at("time")
	c.history(pastOf(queue), vars{"from": second.raw, "to": second.time().UnixMilli(), "step": 1000}).want("[%s]", all[1].raw)

	c.awaitHistory(idle, 3, 0)
	c.history(pastOf(), vars{"filter": vars{"names": []string{queue, idle}, "minDepth": 50}, "step": century}).at("*.queue").want("[%s]", queue)
	f.with(t, viewerOf(idle)).history(pastOf(queue, idle), vars{"step": century}).at("*.queue").want("[%s]", idle)
	c.mutate("queueDelete", merged(c.named(queue), because)).succeeded()
	c.history(pastOf(queue), vars{"step": century}).at("*.depth").want(`[50]`)
}

func TestHistoryHasAGapAndNoZeroWhileItsBrokerIsSilent(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a", "b")...)
	proxy := startProxy(t, artemis.URL)
	c := startFletch(t, oneEnvironment(brokerAt(open, proxy.URL), brokerAt("witness", artemis.URL))).admin(t)
	of := func(broker string) vars { return vars{"filter": vars{"names": queue, "brokers": broker}} }
	rowsSince := func(broker string, from time.Time) []value {
		return c.history(of(broker), vars{"from": from.UnixMilli()}).items()
	}
	eventually(t, "there is history", func() bool { return len(rowsSince(open, time.Time{})) > 0 })

	proxy.Down()
	c.awaitState("UNREACHABLE")
	down := time.Now()
	eventually(t, "seconds have passed", func() bool { return len(rowsSince("witness", down)) >= 2 })
	between := rowsSince("witness", down)[0].at("time").time()
	check(t, proxy.Up())
	eventually(t, "the history goes on", func() bool { return len(rowsSince(open, down)) >= 2 })

	after := rowsSince(open, down)
	if after[0].at("inRate").want(`null`); !after[0].at("time").time().After(between) {
		t.Errorf("the silence has the row %s", after[0])
	}
	for _, row := range rowsSince(open, time.Time{}) {
		row.at("depth").want(`2`)
	}
}

func TestHistoryRefusesBadSpansAndTooManyRowsByName(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"limits: {historyRows: 2}").admin(t)
	past, thin := pastOf(queue), vars{"step": "876000h"}
	c.send(historyDocument, past, vars{"to": "2020-01-01T00:00:00Z"}).wantError("INVALID_INPUT", "before `from`")
	c.send(historyDocument, past, vars{"step": "-5s"}).wantError("INVALID_INPUT", "`step`")
	c.send(historyDocument, past, vars{"step": "often"}).wantError("INVALID_INPUT", "Duration", "30s")

	eventually(t, "there are too many rows", func() bool { return c.send(historyDocument, past).has("errors") })
	c.send(historyDocument, past).wantError("LIMIT_EXCEEDED", "limits.historyRows", "`step`")
	c.history(past, thin).at("*.depth").want(`[0]`)
	field := ` queueHistory(filter: {names: ` + asJSON(queue) + `}, from: 0, step: "876000h") { depth }`
	c.send(strings.Join([]string{"{ a:", " b:", " c:", "}"}, field)).wantError("LIMIT_EXCEEDED", "limits.historyRows")
}

func TestAQueueThatWasMadeAgainHasOneHistory(t *testing.T) {
	anyVersion(t)
	c, queue := ownServer(t), newQueue(t, texts("a", "b")...)
	c.awaitHistory(queue, 2, 2)
	destroyQueue(t, queue)
	c.query(c.queueDocument(queue, "name")).at("queue").want("null")
	createQueue(t, localbroker.Queue{Name: queue})
	c.awaitHistory(queue, 2, 0)

	c.history(pastOf(queue), vars{"step": "876000h"}).at("*.depth").want("[2]")
	rows := c.history(pastOf(queue), vars{"filter": vars{"names": queue, "minDepth": 1}}).items()
	rows[len(rows)-1].at("depth").want("0")
}
