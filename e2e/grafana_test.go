package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"fletch/devtools/faultproxy"
)

// dashboard reads an example, and returns the way to fill in its variables and
// Grafana's own, as for the last hour. Times are epoch milliseconds.
func dashboard(t *testing.T, name string) (_ value, interpolate func(value) string) {
	t.Helper()
	text, err := os.ReadFile("../examples/grafana/" + name)
	check(t, err)
	board, now := parse(t, text), time.Now()
	values := vars{"__timeFrom": now.Add(-time.Hour).UnixMilli(), "__timeTo": now.UnixMilli(), "__interval_ms": 30_000, "__rate_interval": "1m"}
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

func TestEachPanelOfTheGraphQLDashboardGetsItsColumns(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue := filled(t, 3)
	f := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("down", startDownProxy(t))))
	f.admin(t).awaitHistory(queue, 3, 3)
	f.admin(t).finish("bulkDelete", f.admin(t).all(queue), options(vars{"limit": 1}))
	grafana := f.with(t, viewerOf(queue))

	board, interpolate := dashboard(t, "graphql.json")
	for _, panel := range board.at("panels").items() {
		for _, target := range panel.at("targets").items() {
			// As Infinity does: the variables pass through floating point.
			var variables vars
			check(t, json.Unmarshal([]byte(interpolate(target.at("url_options.body_graphql_variables"))), &variables))
			body := requestBody(interpolate(target.at("url_options.body_graphql_query")), []vars{variables})
			answer := grafana.http(target.at("url_options.method").text(), target.at("url").text(), body, "Accept", "application/json;q=0.9,text/plain")
			response := parse(t, answer.body)
			if answer.status != http.StatusOK || response.has("errors") {
				t.Fatalf("%s: %d %s", panel.at("title"), answer.status, response)
			}
			for _, column := range target.at("columns").items() {
				wantColumn(t, response.at(target.at("root_selector").text()), column.at("selector").text(), column.at("type").text())
			}
		}
	}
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
