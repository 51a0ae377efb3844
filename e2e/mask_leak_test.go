package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/devtools/localbroker"
	"fletch/graph"
)

// marker is planted in every hidden place. Its Base64 is searched for too.
const marker = "MARKER4111ab"

func markedCore() message {
	return message{Text: `{"card":{"n":"` + marker + `"},"deep":[{"pin":"` + marker + `"}]}`, Properties: vars{
		"card": marker, "raw": []byte(marker), "_AMQ_GROUP_ID": marker, "JMSCorrelationID": marker, "JMSType": marker,
		"NATIVE_MESSAGE_ID": marker, "_AMQ_VALIDATED_USER": marker, "mqtt.ordered.user.property.0.card": marker,
	}}
}

func markedAMQP() *amqp.Message {
	return &amqp.Message{
		Data:                  [][]byte{[]byte(markedCore().Text)},
		Header:                &amqp.MessageHeader{Durable: true, Priority: 4},
		Properties:            &amqp.MessageProperties{MessageID: marker, UserID: []byte(marker), CorrelationID: marker, Subject: new(marker), GroupID: new(marker), ReplyTo: new(marker)},
		Annotations:           amqp.Annotations{"x-opt-secret": marker, "x-opt-SECRET-TOO": marker},
		ApplicationProperties: vars{"card": marker, "raw": []byte(marker)},
	}
}

// plantMarkers leaves marked messages of both protocols at every stage, and returns the queues and a transaction.
func plantMarkers(t *testing.T) (prefix string, queues []string, xid string) {
	prefix, dead := unique("leak"), newQueue(t)
	check(t, artemis.SetAddressSettings(t.Context(), prefix+".#", vars{"deadLetterAddress": dead}))
	plant := func(stage string) string {
		queue := createQueue(t, localbroker.Queue{Name: prefix + "." + stage, Filter: "card = '" + marker + "'"})
		core, other := markedCore(), markedAMQP()
		if stage == "scheduled" {
			core, other.Annotations["x-opt-delivery-time"] = scheduled(core), time.Now().Add(time.Hour).UnixMilli()
		}
		send(t, queue, core)
		check(t, artemis.SendAMQP(t.Context(), queue, other))
		awaitDepth(t, queue, 2)
		queues = append(queues, queue)
		return queue
	}

	waiting := plant("waiting")
	for _, body := range []message{{Text: marker}, {Bytes: []byte("\xff\xff\xff" + marker)}, {Text: `{"card":"` + strings.Repeat(marker, 30)}, {Text: marker, Type: localbroker.TypeMap}} {
		body.Properties = markedCore().Properties
		send(t, waiting, body)
	}
	plant("scheduled")
	flight := plant("flight")
	hold(t, flight, 2)
	connectAMQP(t, artemis).hold(flight, 0, "card = '"+marker+"'")
	deadLetterAll(t, plant("failed"))
	awaitDepth(t, dead, 2)
	held := plant("held")
	return prefix, append(queues, dead), prepare(t, localbroker.Branch{Queue: held, Receives: 2, Address: held, Sends: []message{markedCore()}})
}

// walk writes documents that together select every field of every type that a
// query can reach. It fails on a field whose arguments it cannot fill in.
type walk struct {
	t *testing.T
	// arguments holds the alternatives to pass to a field, by Type.field.
	arguments map[string][]string
}

// hubs lead to each other, so each is selected from only by its own entrances.
var hubs = []string{"Broker", "Queue", "Address", "Environment"}

func (w *walk) documents() (all []string) {
	types := graph.Schema().Types
	entrances := map[string][]string{"Query": {"{ %s }"}, "Environment": {"{ environments { %s } }"}, "Broker": {"{ brokers { %s } }"}}
	for _, arguments := range w.arguments["Query.queue"] {
		entrances["Queue"] = append(entrances["Queue"], "{ queue"+arguments+" { %s } }")
		entrances["Address"] = append(entrances["Address"], "{ queue"+arguments+" { address { %s } } }")
	}
	for name, ways := range entrances {
		for _, selection := range w.selections(types[name]) {
			for _, way := range ways {
				all = append(all, fmt.Sprintf(way, selection))
			}
		}
	}
	return all
}

// selections has one for each field and each alternative of its arguments, with all that lies below it.
func (w *walk) selections(of *ast.Definition) (all []string) {
	for _, f := range of.Fields {
		if strings.HasPrefix(f.Name, "__") {
			continue
		}
		var below string
		if result := graph.Schema().Types[f.Type.Name()]; slices.Contains(hubs, result.Name) {
			below = " { name }"
		} else if !result.IsLeafType() {
			below = " { " + strings.Join(w.selections(result), " ") + " }"
		}
		alternatives := w.arguments[of.Name+"."+f.Name]
		if needs := slices.ContainsFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool { return a.Type.NonNull && a.DefaultValue == nil }); alternatives == nil && needs {
			w.t.Fatalf("give the leak test arguments for %s.%s", of.Name, f.Name)
		} else if alternatives == nil {
			alternatives = []string{""}
		}
		for _, arguments := range alternatives {
			all = append(all, f.Name+arguments+below)
		}
	}
	return all
}

// markedFields is what a rule must hide of markedCore and markedAMQP.
func markedFields() []vars {
	fields := []vars{inBody("card"), inBody("$..pin"), inBody("text")}
	for _, name := range []string{"card", "raw", "userID", "JMSXGroupID", "correlationId", "JMSType", "JMSXUserID", "JMSReplyTo", "x-opt-secret", "_AMQ_SECRET_TOO"} {
		fields = append(fields, inProperty(name))
	}
	return fields
}

// leakHunt is what the documents of a leak test ask for.
type leakHunt struct {
	queues, messageIDs          []string
	addresses, action, xid, bin string
}

func (h leakHunt) documents(t *testing.T) []string {
	filter := "(filter: {includeInternal: true, names: " + asJSON(h.queues) + "}"
	w := &walk{t: t, arguments: map[string][]string{
		"Query.broker": {`(name: "open-1")`}, "Query.queues": {filter + ")"}, "Query.queueDepths": {filter + ")"}, "Query.queueHistory": {filter + ", from: 0)"},
		"Query.bulkAction": {"(id: " + asJSON(h.action) + ")"}, "Query.bin": {"(id: " + asJSON(h.bin) + ")"}, "Query.auditEntry": {"(id: 1)"},
		"Broker.addresses": {"(name: " + asJSON(h.addresses) + ")"}, "Broker.divert": {`(name: "none")`}, "Broker.transaction": {"(xid: " + asJSON(h.xid) + ")"},
		"Queue.countByProperty": {`(property: "card")`, `(property: "_AMQ_GROUP_ID")`, `(property: "NATIVE_MESSAGE_ID")`},
		"Queue.messages":        {"", `(selector: "card LIKE 'MARK%'")`, "(fromEnd: true)"},
		"Queue.search":          {`(text: "MARK")`, `(text: "card")`},
	}}
	for _, queue := range h.queues {
		w.arguments["Query.queue"] = append(w.arguments["Query.queue"], fmt.Sprintf(`(broker: "open-1", name: %q)`, queue))
	}
	w.arguments["Query.queueDepth"] = []string{fmt.Sprintf(`(broker: "open-1", queue: %q)`, h.queues[0])}
	for _, id := range h.messageIDs {
		w.arguments["Queue.message"] = append(w.arguments["Queue.message"], "(messageId: "+id+")")
	}
	return w.documents()
}

func leaks(text string) bool {
	return strings.Contains(text, marker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker)))
}

func (c client) wantNoLeak(documents []string) {
	c.t.Helper()
	for _, document := range documents {
		if answer := c.send(document); leaks(answer.String()) || !answer.has("data") {
			c.t.Errorf("%s\ngave %s", document, answer)
		}
	}
	if metrics := c.http("GET", "/metrics", ""); leaks(string(metrics.body)) {
		c.t.Errorf("the metrics are:\n%s", metrics.body)
	}
}

// wantMarkerThrough keeps a leak test from passing for want of reaching the markers.
func (c client) wantMarkerThrough(documents []string, fields ...string) {
	c.t.Helper()
	for _, field := range fields {
		if !slices.ContainsFunc(documents, func(document string) bool {
			return strings.Contains(document, field) && leaks(c.send(document).String())
		}) {
			c.t.Errorf("even an unmasked caller finds no marker through %s", field)
		}
	}
}

func TestNothingThatTheSchemaReachesShowsAMaskedCallerAHiddenValue(t *testing.T) {
	t.Parallel()
	prefix, queues, xid := plantMarkers(t)
	c := withAMQP(t)
	c.rule("cards", prefix+".#", markedFields()...)
	desk := c.seeing("*")
	action := desk.finish("bulkChangePriority", desk.where(queues[0], "card = '"+marker+"'"), vars{"priority": 5}).at("id")
	c.awaitListed(map[string]int{queues[0]: 6})
	bin, dead := "", queues[len(queues)-1]
	if canPace() {
		// One pair is left in a bin, and one restored to the dead-letter queue, which no rule names.
		failAgain := func() {
			queue := createQueue(t, localbroker.Queue{Name: prefix + "." + unique("parked")})
			send(t, queue, markedCore())
			sendAMQP(t, queue, markedAMQP())
			before := depth(t, dead)
			deadLetterAll(t, queue)
			awaitDepth(t, dead, before+2)
		}
		bin = c.park(c.all(dead))
		failAgain()
		c.finish("binRestore", id(c.park(c.all(dead)))).wantCounts(2, 0)
		failAgain()
		queues = append(queues, binAddresses(t, artemis, bin)...)
		if masked := c.exportAt(binExportPath(bin)).text; leaks(masked) || !leaks(desk.exportAt(binExportPath(bin)).text) {
			t.Errorf("the bin's export is:\n%s", masked)
		}
		defer desk.wantMarkerThrough([]string{fmt.Sprintf("{ bin(id: %q) { messages { nodes { body { text } } } } }", bin)}, "bin(")
	}

	documents := leakHunt{queues: queues, addresses: prefix + ".*", action: action.text(), xid: xid, bin: bin, messageIDs: []string{
		c.messages(queues[0], "messageId").at("1.messageId").text(),
		scheduledID(t, queues[1]),
		listedID(t, queues[2], "listDeliveringMessagesAsJSON()"),
	}}.documents(t)
	c.wantNoLeak(documents)
	desk.wantMarkerThrough(documents,
		"messages { nodes", "scheduled { nodes", "inFlight { nodes", "message(", "groups", "consumers", "inDoubt", "transaction(", "countByProperty", "search(")
	c.wantNoLeakInExports(desk, queues[0], dead)
	c.server.wantNoTrace(t, marker)
}

// wantNoLeakInExports also imports what an unmasked caller exports of the dead letters, whose origin then has another form.
func (c client) wantNoLeakInExports(desk client, waiting, dead string) {
	c.t.Helper()
	imported := newQueue(c.t)
	desk.importLines(imported, desk.export(dead).text, keyed(unique("key"))).succeeded()
	for _, queue := range []string{waiting, dead, imported} {
		if masked := c.export(queue); leaks(masked.text) || len(masked.messages.items()) < 2 || !leaks(desk.export(queue).text) {
			c.t.Errorf("the export of %s is:\n%s", queue, masked.text)
		}
		guessed := c.http("GET", c.exportPath(queue, "selector", "card = '"+marker+"'"), "")
		if bytes.Contains(guessed.body, []byte(`"body"`)) {
			c.t.Errorf("a right guess in %s gives:\n%s", queue, guessed.body)
		}
	}
	c.wantNoLeak([]string{c.queueDocument(imported, "messages { nodes { userId body { text base64 } properties { name value } } }")})
}
