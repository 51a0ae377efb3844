//go:build interop

package e2e

// These tests need other people's programs: `make test-interop` runs them.

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func program(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Fatalf("%v; .ci/run shows how to install it", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	process := exec.CommandContext(ctx, name, args...)
	dieWithTests(process)
	return process
}

func wantSuccess(t *testing.T, process *exec.Cmd) (output string) {
	t.Helper()
	printed, err := process.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", process, err, printed)
	}
	return string(printed)
}

func TestInteropWithTheClientsFromNpmAndTheHTTPAudit(t *testing.T) {
	anyVersion(t)
	// The clients meet keep-alives, too.
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"subscriptions: {keepAlive: 10ms, dropAfter: 10m}").admin(t)
	c.awaitState("ACTIVE")
	for file, passes := range map[string]string{"clients.test.js": "pass 7", "frameworks.test.js": "pass 10"} {
		node := program(t, "node", "../.ci/"+file)
		node.Env = append(os.Environ(), "FLETCH_URL="+c.server.url+"/graphql", "FLETCH_TOKEN="+c.secret, "FLETCH_BROKER="+open, "FLETCH_PREFIX="+unique("clients"))
		wantContains(t, wantSuccess(t, node), passes)
	}
}

func TestInteropPromtoolFindsNoFaultInTheMetrics(t *testing.T) {
	anyVersion(t)
	c, _ := busyServer(t)
	promtool := program(t, "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(c.metricsText())
	wantSuccess(t, promtool)
}

func TestInteropEachPanelAndAlertFindsItsSeriesInARealPrometheus(t *testing.T) {
	anyVersion(t)
	c, queue := busyServer(t)
	onQueue(t, queue, "pause()", nil) // which is a finding
	prometheus := startPrometheus(t, c.server.with(t, vars{"role": "viewer"}))
	await := func(path string, query url.Values, list string) value {
		t.Helper()
		var answer reply
		if !holds(func() bool {
			now := float64(time.Now().UnixMilli()) / 1000
			answer, _ = prometheus.try(http.MethodGet, fmt.Sprintf("/api/v1/%s?%s&start=%.3f&end=%.3f&step=15", path, query.Encode(), now-3600, now), "")
			return answer.status == http.StatusOK && len(parse(t, answer.body).at(list).items()) > 0
		}) {
			t.Fatalf("%v gives %d: %s", query, answer.status, answer.body)
		}
		return parse(t, answer.body).at(list)
	}

	board, interpolate := dashboard(t, "prometheus.json")
	for _, panel := range board.at("panels").items() {
		for _, expression := range panel.at("targets.*.expr").items() {
			query := url.Values{"query": {interpolate(expression)}}
			if !regexp.MustCompile(clusterMetric).MatchString(expression.text()) {
				await("query_range", query, "data.result")
			} else if answer := prometheus.http(http.MethodGet, "/api/v1/query?"+query.Encode(), ""); answer.status != http.StatusOK {
				t.Errorf("%v gives %d: %s", query, answer.status, answer.body)
			}
		}
	}
	for _, variable := range board.at("templating.list").items()[1:] {
		call := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(interpolate(variable.at("query")))
		await("label/"+call[2]+"/values", url.Values{"match[]": {call[1]}}, "data")
	}
	// promtool tests the rules on series that are made up, so here they are held to the real names.
	for _, name := range findAll(t, `(fletch_\w+)`, "examples/prometheus/alerts.yml", "examples/grafana/prometheus.json") {
		if !regexp.MustCompile(clusterMetric).MatchString(name) { // the test of a replicated pair holds those
			await("query", url.Values{"query": {name}}, "data.result")
		}
	}
	await("query", url.Values{"query": {fmt.Sprintf("fletch_queue_depth{queue=%q}", queue)}}, "data.result").at("*.value.1").want(`["3"]`)
}

// startPrometheus runs the example's configuration, at a quicker pace, against the client's server.
func startPrometheus(t *testing.T, scraper client) client {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../examples/prometheus")))
	file := filepath.Join(dir, "prometheus.yml")
	example, err := os.ReadFile(file)
	check(t, err)
	adapted := strings.NewReplacer("localhost:8080", strings.TrimPrefix(scraper.server.url, "http://"), "15s", "2s").Replace(string(example))
	check(t, os.WriteFile(file, []byte(adapted), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "fletch.token"), []byte(scraper.secret+"\n"), 0o600))

	process, log := program(t, "prometheus", "--config.file="+file, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0"), &syncBuffer{}
	process.Stderr = log
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() }) // it is killed with the test's context
	listening := regexp.MustCompile(`msg="Listening on".* address=(\S+)`)
	if !holds(func() bool { return listening.MatchString(log.String()) }) {
		t.Fatalf("Prometheus did not start:\n%s", log)
	}
	return client{t: t, server: &fletch{url: "http://" + listening.FindStringSubmatch(log.String())[1]}}
}
