package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func (c client) metricsText() string {
	c.t.Helper()
	answer := c.http(http.MethodGet, "/metrics", "")
	if answer.status != http.StatusOK {
		c.t.Fatalf("/metrics gives %d: %s", answer.status, answer.body)
	}
	return string(answer.body)
}

// scrape returns each series' value by its name and labels, as they were written.
func (c client) scrape() map[string]float64 {
	c.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(c.metricsText()) {
		if at := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			n, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			check(c.t, err)
			series[line[:at]] = n
		}
	}
	return series
}

func (c client) wantMetric(series string, want float64) {
	c.t.Helper()
	if got, there := c.scrape()[series]; !there || got != want {
		c.t.Errorf("%s is %v (present: %v), want %v", series, got, there, want)
	}
}

func (c client) awaitMetric(series string, want float64) {
	c.t.Helper()
	holds(func() bool {
		got, there := c.scrape()[series]
		return there && got == want
	})
	c.wantMetric(series, want)
}

func (c client) wantNoMetric(parts ...string) {
	c.t.Helper()
	for series := range c.scrape() {
		for _, part := range parts {
			if strings.Contains(series, part) {
				c.t.Errorf("there is a series %s", series)
			}
		}
	}
}

func ofQueue(name, queue string) string {
	return fmt.Sprintf(`fletch_queue_%s{address=%q,broker="open-1",environment="test",queue=%[2]q}`, name, queue)
}

const (
	brokerUp = `fletch_broker_up{broker="open-1",environment="test"}`
	inDoubt  = `fletch_broker_transactions_in_doubt{broker="open-1",environment="test"}`
)

// busyServer has something to show in every family of metrics, and a queue with an awkward name.
func busyServer(t *testing.T) (c client, queue string) {
	t.Helper()
	queue = createQueue(t, localbroker.Queue{Name: unique("a\"b\\c}\nзаказы")})
	sendMany(t, queue, 3)
	c = startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t)
	c.awaitListed(map[string]int{queue: 3})
	c.mutate("bulkActionPause", id(c.start("bulkDelete", c.all(filled(t, 200)), crawling))).succeeded()
	c.awaitMetric(`fletch_bulk_actions{broker="open-1",environment="test",kind="DELETE",state="PAUSED"}`, 1)
	eventually(t, "the transactions are counted", func() bool { return strings.Contains(c.metricsText(), inDoubt) })
	return c, queue
}

func TestMetricsShowQueuesAndTheServersOwnWork(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	c, queue := busyServer(t)
	receive(t, queue, 1)
	for name, want := range map[string]float64{"depth": 2, "added_total": 3, "acknowledged_total": 1, "killed_total": 0, "consumers": 0} {
		c.awaitMetric(ofQueue(name, queue), want)
	}

	before := c.scrape()
	c.publish(queue, vars{"text": "a"}).succeeded()
	c.send("{ nothing }")
	c.send("{ queues(first: -1) { totalCount } }")
	c.watchDepth(queue, "depth").next()
	after := c.scrape()
	for _, series := range []string{
		`fletch_requests_total{operation="mutation",result="ok",transport="http"}`,
		`fletch_requests_total{operation="query",result="error",transport="http"}`,
		`fletch_requests_total{operation="unknown",result="refused",transport="http"}`,
		`fletch_requests_total{operation="subscription",result="ok",transport="graphql-transport-ws"}`,
		`fletch_request_duration_seconds_count{operation="mutation"}`,
		`fletch_subscribers{transport="graphql-transport-ws"}`,
		`fletch_broker_calls_total{broker="open-1",environment="test",kind="write"}`,
	} {
		if after[series] != before[series]+1 {
			t.Errorf("%s went from %v to %v, want one more", series, before[series], after[series])
		}
	}
}

func TestTheManualListsEveryMetricAndNoOther(t *testing.T) {
	anyVersion(t)
	manual, err := os.ReadFile("../docs/grafana.md")
	check(t, err)
	defined := findAll(t, `"(fletch_\w+)"`, "server/*.go")
	for _, name := range defined {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/grafana.md lacks %s", name)
		}
	}
	for _, name := range findAll(t, "`(fletch_\\w+)`", "docs/*.md") {
		wantContains(t, strings.Join(defined, " ")+" ", name+" ")
	}
}

func TestMetricsNeedATokenAndShowOnlyWhatItMayView(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	shown, hidden := filled(t, 1), filled(t, 200)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("other", artemis.URL)))
	c := f.admin(t)
	c.awaitListed(map[string]int{shown: 1, hidden: 200})
	action := c.start("bulkDelete", c.all(hidden), crawling)
	matches := fmt.Sprintf(`fletch_bulk_action_matches{broker="open-1",environment="test",kind="DELETE",queue=%q}`, hidden)
	c.awaitMetric(matches, 200)
	eventually(t, "the transactions are counted", func() bool { return strings.Contains(c.metricsText(), inDoubt) })

	viewer := f.with(t, vars{"role": "viewer", "broker": open, "queue": shown})
	viewer.awaitMetric(ofQueue("depth", shown), 1)
	viewer.wantMetric(brokerUp, 1)
	viewer.wantNoMetric(hidden, `"other"`, "fletch_bulk_", "in_doubt")
	for status, caller := range map[int]client{401: {t: t, server: f}, 403: f.with(t, vars{"role": "auditor"})} {
		if answer := caller.http(http.MethodGet, "/metrics", ""); answer.status != status || strings.Contains(string(answer.body), "fletch_") {
			t.Errorf("got %d, want %d and no metrics: %s", answer.status, status, answer.body)
		}
	}

	c.mutate("bulkActionCancel", id(action)).succeeded()
	c.awaitMetric(`fletch_bulk_actions{broker="open-1",environment="test",kind="DELETE",state="CANCELLED"}`, 1)
	c.wantNoMetric("fletch_bulk_action_")
	total := 0.0
	for series, n := range c.scrape() {
		if strings.HasPrefix(series, "fletch_bulk_actions{") {
			total += n
		}
	}
	if total != 1 {
		t.Errorf("one action is counted %v times", total)
	}
}

func TestMetricsCountTransactionsInDoubtAndGiveNoOldValuesForASilentBroker(t *testing.T) {
	t.Parallel()
	own := ownBroker(t, localbroker.Options{})
	c := startFletch(t, oneEnvironment(configOf(open, own))).admin(t)
	c.awaitMetric(inDoubt, 0)
	check(t, own.Prepare(t.Context(), localbroker.Branch{GlobalID: []byte("g"), Qualifier: []byte("b"), Address: "DLQ", Sends: texts("a")}))
	c.awaitMetric(inDoubt, 1)
	c.wantMetric(brokerUp, 1)
	c.wantMetric(ofQueue("depth", "DLQ"), 0)

	own.Stop()
	c.awaitMetric(brokerUp, 0)
	c.wantMetric(`fletch_broker_stale{broker="open-1",environment="test"}`, 1)
	c.wantNoMetric("fletch_queue_", "in_doubt")
	eventually(t, "a call has failed", func() bool {
		return c.scrape()[`fletch_broker_call_failures_total{broker="open-1",environment="test",kind="read"}`] > 0
	})
}
