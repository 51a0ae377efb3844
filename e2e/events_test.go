package e2e

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// eventStream is a client of Server-Sent Events.
type eventStream struct {
	t     *testing.T
	lines *bufio.Reader
	close func()
}

func (c client) listen(document string) *eventStream {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 3*patience)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.url+"/graphql", strings.NewReader(requestBody(document, nil)))
	check(c.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + c.secret}, "Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // ending the context closes it
	check(c.t, err)
	if kind := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || !strings.HasPrefix(kind, "text/event-stream") {
		c.t.Fatalf("got %s of the type %s", response.Status, kind)
	}
	return &eventStream{c.t, bufio.NewReader(response.Body), cancel}
}

// line returns the next line that is not empty.
func (e *eventStream) line() string {
	e.t.Helper()
	for {
		line, err := e.lines.ReadString('\n')
		check(e.t, err)
		if line != "\n" {
			return strings.TrimSuffix(line, "\n")
		}
	}
}

// event returns the data of the next event, which must have this name.
func (e *eventStream) event(name string) string {
	e.t.Helper()
	line := e.line()
	for line == ":" {
		line = e.line()
	}
	if line != "event: "+name {
		e.t.Fatalf("got %q, want the event %s", line, name)
	}
	return strings.TrimPrefix(e.line(), "data:")
}

func (e *eventStream) response() value {
	e.t.Helper()
	return parse(e.t, []byte(e.event("next")))
}

func (e *eventStream) next() value {
	e.t.Helper()
	return e.response().at("data.state")
}

// wantNoMore reads to the end, which must come with no further event.
func (e *eventStream) wantNoMore() {
	e.t.Helper()
	if rest, err := io.ReadAll(e.lines); err != nil || strings.Trim(string(rest), ":\n") != "" {
		e.t.Errorf("got %q and %v, want the end of the stream", rest, err)
	}
}

func TestAnEventStreamSendsEachStateAndEndsWithItsError(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t)
	c.awaitListed(map[string]int{queue: 0})
	events := c.listen(c.depthDocument(queue, "depth"))
	events.next().want(`{"depth": 0}`)
	c.publish(queue, vars{"text": "a"}).succeeded()
	events.next().want(`{"depth": 1}`)

	destroyQueue(t, queue)
	events.response().wantError("NOT_FOUND", queue)
	events.event("complete")
	events.wantNoMore()
}

func TestTheAcceptHeaderChoosesBetweenEventsAndJSON(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	const either = "application/graphql-response+json, application/json, text/event-stream"
	get := func(document, accept string) reply {
		return c.http(http.MethodGet, "/graphql?query="+url.QueryEscape(document), "", "Accept", accept)
	}
	if got := string(get("{ __typename }", "text/event-stream").body); got != "event: next\ndata: {\"data\":{\"__typename\":\"Query\"}}\n\nevent: complete\ndata:\n\n" {
		t.Errorf("a query as events gave %q", got)
	}
	parse(t, get("{ __typename }", either).body).want(`{"data": {"__typename": "Query"}}`)
	missing := c.depthDocument(unique("missing"), "depth")
	wantContains(t, string(get(missing, either).body), "event: next", "NOT_FOUND", "event: complete")
	parse(t, get(missing, "application/json").body).wantError("INVALID_INPUT", "text/event-stream")

	invalid := c.listen("subscription { nothing }")
	invalid.response().wantError("INVALID_INPUT", "nothing")
	invalid.event("complete")
	c.secret = ""
	if status := get(missing, "text/event-stream").status; status != http.StatusUnauthorized {
		t.Errorf("with no token the status is %d", status)
	}
}

func TestAnEventStreamIsLetGoWhenItsClientOrTheServerLeaves(t *testing.T) {
	anyVersion(t)
	f := startFletch(t, "subscriptions: {keepAlive: 1h}")
	c := f.admin(t)
	leaving, staying := c.listen("subscription { state: queueDepths { depth } }"), c.listen("subscription { state: queueDepths { queue } }")
	leaving.next().want(`[]`)
	staying.next().want(`[]`)

	leaving.close()
	c.awaitMetric(`fletch_connections{transport="sse"}`, 1)
	c.awaitMetric("fletch_subscription_executions", 1)
	check(t, f.stop())
	staying.wantNoMore() // and so no `complete`, after which a client would not come back
}
