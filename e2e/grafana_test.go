package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"fletch/devtools/faultproxy"
)

// dashboard reads an example, and returns the way in which Grafana fills in the
// dashboard's variables and its own. It knows nothing of Infinity's macros.
func dashboard(t *testing.T, name string) (_ value, interpolate func(value) string) {
	t.Helper()
	text, err := os.ReadFile("../examples/grafana/" + name)
	check(t, err)
	board := parse(t, text)
	values := vars{"__interval_ms": 30_000, "__rate_interval": "1m"}
	for _, variable := range board.at("templating.list").items() {
		if name := variable.at("name").text(); variable.has("allValue") {
			values[name] = variable.at("allValue").raw
		} else if variable.has("current") {
			values[name] = variable.at("current.value").raw
		}
	}
	// Grafana leaves alone what is not one of its variables, such as those of GraphQL.
	return board, func(v value) string {
		text := v.text()
		for name, filled := range values {
			text = strings.NewReplacer("${"+name+"}", fmt.Sprint(filled), "$"+name, fmt.Sprint(filled)).Replace(text)
		}
		return text
	}
}

// infinityBody is what Infinity sends for the last hour. It expands its macros in
// the query's text alone (ApplyMacros, in its pkg/models/macros.go). The variables
// pass through floating point, and are dropped unless they are JSON (pkg/infinity/client.go).
func infinityBody(query, variables string) string {
	now := time.Now()
	macros := strings.NewReplacer("${__timeFrom}", fmt.Sprint(now.Add(-time.Hour).UnixMilli()), "${__timeTo}", fmt.Sprint(now.UnixMilli()))
	var decoded vars
	_ = json.Unmarshal([]byte(variables), &decoded)
	return asJSON(vars{"query": macros.Replace(query), "variables": decoded})
}

// panelRows sends the query of one panel of the Infinity dashboard, and returns its rows and its columns.
func (c client) panelRows(title string) (rows, columns value) {
	c.t.Helper()
	board, interpolate := dashboard(c.t, "graphql.json")
	target := board.at("panels").where("title", title).at("targets.0")
	body := infinityBody(interpolate(target.at("url_options.body_graphql_query")), interpolate(target.at("url_options.body_graphql_variables")))
	answer := c.http(target.at("url_options.method").text(), target.at("url").text(), body, "Accept", "application/json;q=0.9,text/plain")
	response := parse(c.t, answer.body)
	if answer.status != http.StatusOK || response.has("errors") {
		c.t.Fatalf("%s: %d %s", title, answer.status, response)
	}
	return response.at(target.at("root_selector").text()), target.at("columns")
}

// wantPanel checks that the panel has a value for each of its columns, but for those that are named.
func (c client) wantPanel(title string, but ...string) {
	c.t.Helper()
	rows, columns := c.panelRows(title)
	for _, column := range columns.items() {
		if !slices.Contains(but, column.at("text").text()) {
			wantColumn(c.t, rows, column.at("selector").text(), column.at("type").text())
		}
	}
}

func TestEachPanelOfTheGraphQLDashboardGetsItsColumns(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue := filled(t, 3)
	onQueue(t, queue, "pause()", nil) // which is a finding
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("down", startDownProxy(t))))
	f.admin(t).awaitHistory(queue, 3, 3)
	f.admin(t).finish("bulkDelete", f.admin(t).all(queue), options(vars{"limit": 1}))
	grafana := f.with(t, viewerOf(queue))
	grafana.awaitFinding(queue, "WARNING", "QUEUE_PAUSED")
	eventually(t, "the age is known", func() bool {
		return grafana.queue(queue, "stats { oldestAgeSeconds }").at("stats").has("oldestAgeSeconds")
	})

	board, _ := dashboard(t, "graphql.json")
	for _, title := range board.at("panels.*.title").texts() {
		if title != "Links" { // the tests of a cluster have some
			grafana.wantPanel(title)
		}
	}
	links, _ := grafana.panelRows("Links")
	links.want("[]")
}

func startDownProxy(t *testing.T) (url string) {
	t.Helper()
	proxy := startProxy(t, artemis.URL)
	proxy.Inject("", faultproxy.ResetBefore)
	return proxy.URL
}

// wantColumn checks that some row has a value at the selector, and that all values are of Infinity's type.
func wantColumn(t *testing.T, rows value, selector, kind string) {
	t.Helper()
	found := false
	for _, row := range rows.items() {
		if outer, _, _ := strings.Cut(selector, "."); !row.has(outer) {
			continue
		}
		cell := row.at(selector)
		got := map[string]string{"json.Number": "number", "bool": "boolean", "string": "string"}[fmt.Sprintf("%T", cell.raw)]
		if kind == "timestamp" && !cell.time().IsZero() {
			got = kind
		}
		if found = true; got != kind {
			t.Errorf("%s is %s, want a %s", selector, cell, kind)
		}
	}
	if !found {
		t.Errorf("no row has %s in %s", selector, rows)
	}
}
