package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"fletch/graph"
)

type vars = map[string]any

// client is someone signed in to a server.
type client struct {
	t      *testing.T
	server *fletch
	secret string
	// name is the token's, and broker the one that the shorthands use.
	name, broker string
}

// admin signs in to the shared server with its first token.
func admin(t *testing.T) client { return shared.admin(t) }

func (f *fletch) admin(t *testing.T) client {
	return client{t: t, server: f, secret: f.adminSecret, name: "admin", broker: open}
}

var tokensMade atomic.Int64

// with signs in with a new token that has these grants, each a GrantInput without its subject.
func (f *fletch) with(t *testing.T, grants ...vars) client {
	t.Helper()
	c := f.admin(t)
	name := fmt.Sprintf("tester-%d", tokensMade.Add(1))
	secret := c.mutate("tokenCreate", vars{"name": name}, "secret").succeeded().at("secret").text()
	for _, grant := range grants {
		c.mutate("grantCreate", vars{"input": merged(grant, vars{"subject": "token:" + name})}).succeeded()
	}
	c.name, c.secret = name, secret
	return c
}

func (c client) on(broker string) client {
	c.broker = broker
	return c
}

// in is the same caller within a subtest.
func (c client) in(t *testing.T) client {
	c.t = t
	return c
}

func merged(all ...vars) vars {
	result := vars{}
	for _, some := range all {
		maps.Copy(result, some)
	}
	return result
}

// reply is a whole HTTP response.
type reply struct {
	status int
	header http.Header
	body   []byte
}

// http sends a request, signed in if the client has a secret. The headers are pairs.
func (c client) http(method, path, body string, headers ...string) reply {
	c.t.Helper()
	r, err := c.try(method, path, body, headers...)
	check(c.t, err)
	return r
}

// try is http for another goroutine than the test's.
func (c client) try(method, path, body string, headers ...string) (reply, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.server.url+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.secret != "" {
		request.Header.Set("Authorization", "Bearer "+c.secret)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	text, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, text}, err
}

func requestBody(document string, variables []vars) string {
	return asJSON(vars{"query": document, "variables": merged(variables...)})
}

// send returns the whole response, errors and all.
func (c client) send(document string, variables ...vars) value {
	c.t.Helper()
	return parse(c.t, c.http(http.MethodPost, "/graphql", requestBody(document, variables)).body)
}

// begin sends in the background, and returns the way to wait for the whole response.
func (c client) begin(document string, variables ...vars) func() value {
	var r reply
	failed := make(chan error, 1)
	go func() {
		var err error
		r, err = c.try(http.MethodPost, "/graphql", requestBody(document, variables))
		failed <- err
	}()
	return func() value {
		c.t.Helper()
		check(c.t, <-failed)
		return parse(c.t, r.body)
	}
}

// query returns the data of a response that must have no error.
func (c client) query(document string, variables ...vars) value {
	c.t.Helper()
	response := c.send(document, variables...)
	if response.has("errors") {
		c.t.Fatalf("%s\ngave %s", document, response)
	}
	return response.at("data")
}

// mutation writes a document that passes each argument as a variable.
func mutation(name string, args vars, fields ...string) string {
	var declared, passed []string
	for _, arg := range slices.Sorted(maps.Keys(args)) {
		declared = append(declared, fmt.Sprintf("$%s: %s", arg, graph.Schema().Mutation.Fields.ForName(name).Arguments.ForName(arg).Type))
		passed = append(passed, fmt.Sprintf("%s: $%[1]s", arg))
	}
	return fmt.Sprintf("mutation(%s) { result: %s(%s) { outcome error { code message field } notices { code level message } auditId %s } }",
		strings.Join(declared, ", "), name, strings.Join(passed, ", "), strings.Join(fields, " "))
}

// mutate returns a mutation's result, with the fields that all have and any more.
func (c client) mutate(name string, args vars, fields ...string) value {
	c.t.Helper()
	return c.query(mutation(name, args, fields...), args).at("result")
}

func (c client) queueDocument(name, fields string) string {
	return fmt.Sprintf("{ queue(broker: %s, name: %s) { %s } }", asJSON(c.broker), asJSON(name), fields)
}

// queue selects fields of one queue.
func (c client) queue(name, fields string) value {
	c.t.Helper()
	return c.query(c.queueDocument(name, fields)).at("queue")
}

// sendQueue is queue for a request that may fail.
func (c client) sendQueue(name, fields string) value {
	c.t.Helper()
	return c.send(c.queueDocument(name, fields))
}

// messages selects fields of a queue's first messages.
func (c client) messages(queue, fields string) value {
	c.t.Helper()
	return c.queue(queue, "messages(pageSize: 1000) { nodes { "+fields+" } }").at("messages.nodes")
}

func (c client) bodies(queue string) value {
	c.t.Helper()
	return c.messages(queue, "body { text }").at("*.body.text")
}

// ref is the arguments that name a message.
func (c client) ref(queue, id string) vars {
	return vars{"message": vars{"broker": c.broker, "queue": queue, "messageId": id}}
}

// first is the arguments that name the message at the head of a queue.
func (c client) first(queue string) vars {
	c.t.Helper()
	return c.ref(queue, c.server.admin(c.t).on(c.broker).queue(queue, "messages(pageSize: 1) { nodes { messageId } }").at("messages.nodes.0.messageId").text())
}

// named is the arguments that name a queue.
func (c client) named(queue string) vars { return vars{"broker": c.broker, "queue": queue} }

// awaitListed waits until the shared sample has each queue at its depth.
func (c client) awaitListed(depths map[string]int) {
	c.t.Helper()
	filter := vars{"brokers": []string{c.broker}, "names": slices.Collect(maps.Keys(depths)), "includeInternal": true}
	eventually(c.t, "the queues are listed", func() bool {
		listed := map[string]int{}
		for _, row := range c.query(`query($filter: QueueFilter) { queueDepths(filter: $filter) { queue depth } }`, vars{"filter": filter}).at("queueDepths").items() {
			listed[row.at("queue").text()] = int(row.at("depth").number())
		}
		return maps.Equal(listed, depths)
	})
}

// awaitState waits until the broker is in a state, and returns its problem.
func (c client) awaitState(state string) value {
	c.t.Helper()
	var b value
	reached := holds(func() bool {
		b = c.query(`query($name: String!) { broker(name: $name) { state problem { code message } } }`, vars{"name": c.broker}).at("broker")
		return b.at("state").text() == state && !strings.Contains(b.String(), "not answered yet")
	})
	if !reached {
		c.t.Fatalf("%s is %s, want %s", c.broker, b, state)
	}
	return b.at("problem")
}

// trail returns the entries that a filter picks, newest first.
func (c client) trail(filter vars, fields string) value {
	c.t.Helper()
	return c.query(`query($filter: AuditFilter) { auditEntries(filter: $filter) { nodes { `+fields+` } } }`, vars{"filter": filter}).at("auditEntries.nodes")
}

var (
	dryRun  = vars{"dryRun": true}
	because = vars{"reason": "a test"}
)

func to(target string) vars { return vars{"target": target} }
