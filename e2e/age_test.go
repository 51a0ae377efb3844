package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func sentAgo(age time.Duration) message {
	return message{Timestamp: time.Now().Add(-age).Truncate(time.Millisecond)}
}

// awaitStats waits until the shared sample of a queue has these values.
func (c client) awaitStats(queue, fields, format string, args ...any) {
	c.t.Helper()
	document := strings.Replace(c.depthDocument(queue, fields), "subscription", "query", 1)
	stats := func() value { return c.query(document).at("state") }
	holds(func() bool { return stats().is(format, args...) })
	stats().want(format, args...)
}

func (c client) awaitHead(queue string, m message) {
	c.t.Helper()
	c.awaitStats(queue, "oldestSentAt", `{"oldestSentAt": %s}`, m.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func TestTheAgeOfTheHeadIsInStatsHistorySortingAndMetricsForAViewer(t *testing.T) {
	t.Parallel()
	start, day, hour, minute := time.Now(), sentAgo(24*time.Hour), sentAgo(time.Hour), sentAgo(time.Minute)
	empty, younger, older := newQueue(t), newQueue(t, hour), newQueue(t, day, minute)
	c := shared.with(t, vars{"role": "viewer"})
	filter := vars{"f": vars{"brokers": open, "names": []string{empty, younger, older}}}
	const byAge = `query($f: QueueFilter) { queueDepths(filter: $f, orderBy: AGE) { queue oldestAgeSeconds } }`

	c.awaitHead(older, day)
	c.awaitHead(younger, hour)
	rows := c.query(byAge, filter).at("queueDepths")
	rows.at("*.queue").want("[%s, %s, %s]", older, younger, empty)
	rows.at("2.oldestAgeSeconds").want("null")
	for _, age := range []float64{rows.at("1.oldestAgeSeconds").number(), c.scrape()[ofQueue("oldest_age_seconds", younger)]} {
		if age < 3599 || age > time.Since(hour.Timestamp).Seconds() {
			t.Errorf("a message of an hour is %v seconds old", age)
		}
	}
	c.wantNoMetric(ofQueue("oldest_age_seconds", empty))

	receive(t, older, 1)
	c.awaitHead(older, minute)
	receive(t, older, 1)
	c.awaitStats(older, "oldestSentAt oldestAgeSeconds", `{"oldestSentAt": null, "oldestAgeSeconds": null}`)

	past := c.query(fmt.Sprintf(`{ queueHistory(filter: {brokers: %q, names: %q}, from: %d) { id oldestAgeSeconds } }`, open, older, start.UnixMilli()))
	ids, oldest := map[string]bool{}, 0.0
	for _, row := range past.at("queueHistory").items() {
		ids[row.at("id").text()] = true
		if age := row.at("oldestAgeSeconds"); age.raw != nil {
			oldest = max(oldest, age.number())
		}
	}
	if len(ids) != len(past.at("queueHistory").items()) || oldest < 86399 {
		t.Errorf("the history lacks the day-old head, or repeats an id: %s", past)
	}
}

func TestAHeadWithNoTimeOrOnlyInAPageFileHasNoAge(t *testing.T) {
	t.Parallel()
	timeless, paged := newQueue(t), pagingQueue(t, 200)
	check(t, artemis.SendAMQP(t.Context(), timeless, amqp.NewMessage([]byte("a"))))
	hold(t, paged, 10)

	// A server that starts now has read both heads when it knows whether they are paused.
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t)
	c.awaitStats(timeless, "depth paused oldestSentAt oldestAgeSeconds", `{"depth": 1, "paused": false, "oldestSentAt": null, "oldestAgeSeconds": null}`)
	c.awaitStats(paged, "depth paused oldestAgeSeconds", `{"depth": 200, "paused": false, "oldestAgeSeconds": null}`)
}

func TestAQueueThatABulkActionHoldsLosesOnlyItsOwnAge(t *testing.T) {
	anyVersion(t)
	old, newer := sentAgo(time.Hour), sentAgo(time.Minute)
	busy, other := newQueue(t, old), newQueue(t, old, newer)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	c.awaitHead(busy, old)

	ofItsState := busy + `\"","attribute":["Enabled"`
	proxy.Inject(ofItsState, hang)
	send(t, busy, message{})
	c.awaitStats(busy, "depth stale paused oldestAgeSeconds", `{"depth": 2, "stale": false, "paused": null, "oldestAgeSeconds": null}`)
	receive(t, other, 1)
	c.awaitHead(other, newer)
	if n := proxy.InFlight(ofItsState); n > 2 {
		t.Errorf("%d requests wait for the busy queue", n)
	}
}

func TestAPauseIsInTheSharedSampleAtOnceIfFletchMadeIt(t *testing.T) {
	t.Parallel()
	queue, c := newQueue(t), admin(t)
	onQueue(t, queue, "pause()", nil)
	c.awaitMetric(ofQueue("paused", queue), 1)

	c.mutate("queueResume", c.named(queue)).succeeded()
	c.queue(queue, "stats { paused }").want(`{"stats": {"paused": false}}`)
	c.wantMetric(ofQueue("paused", queue), 0)
}

func TestPurposeComesFromTheSettingsAndAFilterPicksByItAndByAddress(t *testing.T) {
	t.Parallel()
	graves := unique("graves")
	dead := createQueue(t, localbroker.Queue{Name: unique("orders"), Address: graves})
	expired, misnamed := newQueue(t), createQueue(t, localbroker.Queue{Name: unique("DLQ")})
	source := queueWith(t, vars{"deadLetterAddress": graves, "expiryAddress": expired})
	c := admin(t)
	for queue, purpose := range map[string]string{dead: "DEAD_LETTER", expired: "EXPIRY", misnamed: "WORK", source: "WORK"} {
		c.awaitStats(queue, "purpose", `{"purpose": %s}`, purpose)
	}

	const lists = `query($f: QueueFilter!) {
		queueDepths(filter: $f, orderBy: NAME) { queue } queueHistory(filter: $f, from: 0, step: "876000h") { queue } }`
	for _, test := range []struct {
		filter vars
		want   []string
	}{
		{vars{"purposes": []string{"DEAD_LETTER", "EXPIRY"}}, []string{dead, expired}},
		{vars{"purposes": "WORK", "addresses": []string{misnamed, graves}}, []string{misnamed}},
		{vars{"addresses": "*.graves"}, []string{dead}},
		{vars{"purposes": []string{}}, []string{}},
	} {
		picked := c.query(lists, vars{"f": merged(test.filter, vars{"brokers": open, "names": []string{dead, expired, misnamed, source}})})
		picked.at("queueDepths.*.queue").want("%s", test.want)
		if n := len(picked.at("queueHistory").items()); n != len(test.want) {
			t.Errorf("%v picks the history of %d queues", test.filter, n)
		}
	}

	destroyQueue(t, source)
	later := newQueue(t)
	c.awaitStats(later, "paused", `{"paused": false}`)
	c.awaitStats(dead, "purpose", `{"purpose": "DEAD_LETTER"}`)
}
