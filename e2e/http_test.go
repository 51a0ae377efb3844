package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"
)

func TestHealthNeedsNoTokenAndGraphQLDoes(t *testing.T) {
	anyVersion(t)
	nobody := client{t: t, server: shared}
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/graphql?query=%7B__typename%7D": 401} {
		if got := nobody.http(http.MethodGet, path, "").status; got != want {
			t.Errorf("%s gives %d, want %d", path, got, want)
		}
	}
	nobody.secret = "fletch_" + strings.Repeat("A", 26)
	nobody.send(introspection.Query).wantError("UNAUTHENTICATED", "fletch token create")
	admin(t).query(introspection.Query).at("__schema.queryType.name").want(`"Query"`)
}

func TestARequestThatCannotRunGetsAStatusAndACode(t *testing.T) {
	anyVersion(t)
	const strict = "application/graphql-response+json"
	get := func(document string) string { return "/graphql?query=" + url.QueryEscape(document) }
	for _, test := range []struct {
		method, path, body string
		headers            []string
		status             int
		code               string
	}{
		{"GET", get("{ viewer { subject } }"), "", nil, 200, ""},
		{"GET", get(`mutation { tokenCreate(name: "by-get") { outcome } }`), "", nil, 405, "INVALID_INPUT"},
		{"PUT", "/graphql", "", nil, 405, "INVALID_INPUT"},
		{"POST", "/graphql", "query={viewer{subject}}", []string{"Content-Type", "application/x-www-form-urlencoded"}, 415, "INVALID_INPUT"},
		{"POST", "/graphql", "{", nil, 400, "INVALID_INPUT"},
		{"POST", "/graphql", "{}", nil, 400, "INVALID_INPUT"},
		{"POST", "/graphql", `[{"query": "{ __typename }"}]`, nil, 400, "INVALID_INPUT"},
		{"POST", "/graphql", `{"extensions": {"persistedQuery": {"version": 1, "sha256Hash": "ab"}}}`, nil, 200, "UNSUPPORTED"},
		{"POST", "/graphql", `{"query": "{"}`, nil, 200, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "{ nothing }"}`, []string{"Accept", strict}, 400, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "{ ... @defer { viewer { subject } } }"}`, nil, 200, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "{ queues(first: 3000000000) { totalCount } }"}`, nil, 200, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "{ auditEntries(filter: {from: \"yesterday\"}) { nodes { id } } }"}`, nil, 200, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "query($n: Int!) { queues(first: $n) { totalCount } }", "variables": {"n": "many"}}`, nil, 200, "INVALID_INPUT"},
		{"POST", "/graphql", `{"query": "` + strings.Repeat(" ", 64<<10) + `{ __typename }"}`, nil, 200, "LIMIT_EXCEEDED"},
		{"POST", "/graphql", `{"query": "` + strings.Repeat(" ", 16<<20) + `"}`, nil, 413, "LIMIT_EXCEEDED"},
	} {
		answer := admin(t).http(test.method, test.path, test.body, test.headers...)
		if answer.status != test.status {
			t.Errorf("%s %s %.80s gives %d, want %d", test.method, test.path, test.body, answer.status, test.status)
		}
		if test.code != "" {
			parse(t, answer.body).wantError(test.code)
		}
	}
}

func TestJSONOfTheWrongShapeIsExplainedInItsOwnTerms(t *testing.T) {
	anyVersion(t)
	for body, want := range map[string]string{
		`[{"query": "{ __typename }"}]`:                  "Turn batching off",
		`{"query": ["{ __typename }"]}`:                  "query cannot be a JSON array",
		`{"query": "{ __typename }", "variables": "{}"}`: "variables cannot be a JSON string",
		`"{ __typename }"`:                               "cannot be a JSON string",
	} {
		parse(t, admin(t).http(http.MethodPost, "/graphql", body).body).wantError("INVALID_INPUT", want)
	}
}

func TestAliasesCannotMakeAnAnswerWithoutBound(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"limits: {answerBytes: 1000}").admin(t)
	c.awaitListed(map[string]int{queue: 0})
	filter, wide := `(filter: {names: "`+queue+`"}`, ""
	for i := range 3 {
		wide += fmt.Sprintf(" x%0199d: depth", i)
	}
	one := "queueDepths" + filter + ") {" + wide + "}"
	c.query("{" + one + "}")
	c.send("{ a: "+one+" b: "+one+"}").wantError("LIMIT_EXCEEDED", "limits.answerBytes")
	c.send("{ queues"+filter+") { nodes { a: stats { ...f } b: stats { ...f } } } } fragment f on QueueStats {"+wide+"}").wantError("LIMIT_EXCEEDED", "limits.answerBytes")
	c.watch("queueDepths" + filter + ", first: 1) {" + wide + "}").next()
	c.watch("queueDepths" + filter + ", first: 2) {" + wide + "}").wantEnd("LIMIT_EXCEEDED")
}

func TestANullVariableIsRefusedWhereAValueIsNeeded(t *testing.T) {
	anyVersion(t)
	for _, document := range []string{
		"query($v: QueueOrder = DEPTH) { queueDepths(orderBy: $v) { depth } }",
		"query($v: Int) { ...f } fragment f on Query { queues(first: $v) { totalCount } }",
		"query($v: Boolean = true) { viewer { subject @include(if: $v) } }",
		`mutation($v: Boolean) { bulkRetry(match: {broker: "a", queue: "b", all: $v}) { outcome } }`,
		`mutation($v: Boolean) { queuePause(broker: "a", queue: "b", dryRun: $v) { outcome } }`,
	} {
		admin(t).send(document, vars{"v": nil}).wantError("INVALID_INPUT", "$v")
	}
	admin(t).query("query($v: Int) { queueDepths(first: $v) { depth } }", vars{"v": nil})
}

func TestACostlyDocumentIsRefusedBeforeItIsValidated(t *testing.T) {
	anyVersion(t)
	doubling := "fragment f40 on Query { __typename }"
	var conflicting, aliases string
	for i := range 40 {
		doubling += fmt.Sprintf(" fragment f%d on Query { ...f%d ...f%[2]d }", i, i+1)
	}
	for i := range 500 {
		conflicting += fmt.Sprintf(" a: broker(name: \"%d\") { name }", i)
		aliases += fmt.Sprintf(" a%d: __schema { types { name } }", i)
	}
	var fanning string
	for _, level := range [][2]string{{"s on __Schema", "types { ...t }"}, {"t on __Type", "fields { ...f }"}, {"f on __Field", "name"}} {
		fanning += " fragment " + level[0] + " {"
		for i := range 30 {
			fanning += fmt.Sprintf(" a%d: %s", i, level[1])
		}
		fanning += " }"
	}
	for _, document := range []string{"{ ...f0 } " + doubling, "{ __typename } " + doubling, "{" + conflicting + "}", "{" + aliases + "}", "{" + strings.Repeat(" __typename", 3000) + "}", "{" + strings.Repeat("a", 201) + ": __typename }"} {
		admin(t).send(document).wantError("LIMIT_EXCEEDED")
	}
	var operations string
	for i := range 100 {
		operations += fmt.Sprintf("query q%d { ...f } ", i)
	}
	admin(t).send(operations+"fragment f on Query { queues(filter: {names: ["+strings.Repeat("$a ", 1000)+"]}) { totalCount } }").wantError("LIMIT_EXCEEDED", "values")
	admin(t).send("{ __typename"+strings.Repeat(" @a", 6000)+" }").wantError("LIMIT_EXCEEDED", "directives")
	admin(t).send("{ __schema { ...s } }"+fanning).wantError("LIMIT_EXCEEDED", "limits.selections")
	admin(t).send("{"+strings.Repeat(" viewer { subject } viewer: brokers { name }", 100)+"}").wantError("LIMIT_EXCEEDED", "viewer")
	admin(t).watch("queueDepths { depth } } fragment f on Query {" + aliases).wantEnd("LIMIT_EXCEEDED")
	admin(t).send("{ __typename }"+strings.Repeat(" ", 64<<10)).wantError("LIMIT_EXCEEDED", "limits.documentBytes")
	admin(t).send("{ ...a } fragment a on Query { ...a }").wantError("INVALID_INPUT", "within itself")
}
