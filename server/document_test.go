package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"

	"fletch/config"
	"fletch/graph"
	"fletch/report"
)

// colocated is a query for a queue with n fragments, each of which selects the same.
func colocated(n int, selections string) string {
	var spreads, fragments string
	for i := range n {
		spreads += fmt.Sprintf(" ...f%d", i)
		fragments += fmt.Sprintf(" fragment f%d on Queue { %s }", i, selections)
	}
	return `{ queue(broker: "a", name: "b") { id` + spreads + " } }" + fragments
}

func TestRepeatsThatAreCheapToValidateAreTaken(t *testing.T) {
	for name, document := range map[string]string{
		"an id":                   colocated(11, "id"),
		"as many as fit":          colocated(160, "id __typename"),
		"an object":               colocated(60, "id __typename stats { id depth __typename }"),
		"arguments":               colocated(50, "messages(page: 2, pageSize: 10) { nodes { messageId } }"),
		"an inline fragment":      colocated(100, "... on Queue { id __typename }"),
		"arguments in two orders": "{" + strings.Repeat(` queue(broker: "a", name: "b") { id } queue(name: "b", broker: "a") { id }`, 15) + "}",
		"an interface":            `mutation { queuePause(broker: "a", queue: "b") {` + strings.Repeat(" outcome ... on WriteResult { outcome }", 100) + "} }",
	} {
		if err := boundDocument(document, config.Default().Limits); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if _, faults := gqlparser.LoadQueryWithRules(graph.Schema(), document, nil); faults != nil {
			t.Errorf("%s is not valid: %v", name, faults)
		}
	}
}

func TestRepeatsThatAreCostlyToValidateAreRefused(t *testing.T) {
	var chain, arguments string
	for i := range 100 {
		chain += fmt.Sprintf(" fragment f%d on Query { ...f%d }", i, i+1)
		arguments += fmt.Sprintf(" a%d: 1", i)
	}
	typenames := strings.Repeat(" __typename", 200)
	for name, document := range map[string]string{
		"other fields":          "{ viewer {" + strings.Repeat(" a: subject a: groups", 100) + "} }",
		"other arguments":       "{" + strings.Repeat(` broker(name: "a") broker(name: "b")`, 100) + "}",
		"other types":           "{ ... on Queue {" + strings.Repeat(" broker", 100) + "} ... on QueueStats {" + strings.Repeat(" broker", 100) + "} }",
		"under a repeat":        "{ viewer {" + strings.Repeat(" a: subject", 100) + "} viewer {" + strings.Repeat(" a: groups", 100) + "} }",
		"many arguments":        "{" + strings.Repeat(" viewer("+arguments+")", 20) + "}",
		"in inline fragments":   "{" + strings.Repeat("... {", 200) + typenames + strings.Repeat("}", 201),
		"at the end of a chain": "{ ...f0 }" + chain + " fragment f100 on Query { ... {" + typenames + "} }",
	} {
		err := boundDocument(document, config.Default().Limits)
		if !report.Is(err, report.LimitExceeded) || !strings.Contains(err.Error(), "in one place") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
