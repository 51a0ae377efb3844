package e2e

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func (c client) publish(address string, input vars, more ...vars) value {
	c.t.Helper()
	return c.mutate("messagePublish", merged(append(more, vars{"input": merged(vars{"broker": c.broker, "address": address}, input)})...), "messageId userId")
}

func properties(pairs ...string) vars {
	var list []vars
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, vars{"name": pairs[i], "value": pairs[i+1]})
	}
	return vars{"properties": list}
}

func TestAPublishedTextReachesAConsumerWithItsProperties(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	text := "заказ \"1\" \\ \x1b 😀"

	result := admin(t).publish(queue, merged(properties("amount", "9", "odd", "[null]", "none", ""), vars{"text": text, "correlationId": "c-1", "group": "g-1"})).succeeded()
	result.wantNotice("DELIVERY_NOT_CONFIRMED", "not that a queue did", "filters", "routing type")
	result.wantNotice("PROPERTIES_ARE_STRINGS", "number")
	result.wantNoNotice("NO_RECIPIENT")

	awaitDepth(t, queue, 1)
	admin(t).messages(queue, "messageId").at("*.messageId").want("[%s]", result.at("messageId").text())
	admin(t).queue(queue, `count(selector: "amount > 5") { value }`).at("count.value").want(`0`)
	got := receive(t, queue, 1)[0]
	want := vars{"amount": "9", "odd": "[null]", "none": "", "JMSCorrelationID": "c-1", "_AMQ_GROUP_ID": "g-1"}
	delete(got.Properties, "_AMQ_VALIDATED_USER")
	if got.Type != localbroker.TypeText || got.Text != text || !got.Durable || got.UserID == "" || !maps.Equal(got.Properties, want) {
		t.Errorf("a consumer got %+v", got)
	}
}

func TestPublishedBytesArriveExactlyHoweverTheirBase64IsWritten(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	for encoded, want := range map[string][]byte{"+/8A": {0xfb, 0xff, 0}, "-_8": {0xfb, 0xff}, "+/8=\n": {0xfb, 0xff}, "": {}} {
		admin(t).publish(queue, vars{"base64": encoded, "durable": false}).succeeded().wantNoNotice("PROPERTIES_ARE_STRINGS")
		awaitDepth(t, queue, 1)
		if got := receive(t, queue, 1)[0]; got.Type != localbroker.TypeBytes || !bytes.Equal(got.Bytes, want) || got.Durable {
			t.Errorf("for %q a consumer got %+v", encoded, got)
		}
	}
}

func TestALargeBodyIsPublishedWhole(t *testing.T) {
	t.Parallel()
	queue, text := newQueue(t), strings.Repeat("0123456789", 200_000)

	admin(t).publish(queue, vars{"text": text}).succeeded()
	awaitDepth(t, queue, 1)
	if got := receive(t, queue, 1)[0].Text; got != text {
		t.Errorf("a consumer got %d bytes, want %d", len(got), len(text))
	}
}

func TestPublishingWarnsWhenNoQueueCanTakeTheMessageAndCreatesNothing(t *testing.T) {
	t.Parallel()
	c := admin(t)
	bare, missing := unique("bare"), unique("missing")
	check(t, artemis.CreateAddress(t.Context(), localbroker.Address{Name: bare}))

	for _, routingType := range []any{nil, "ANYCAST"} {
		c.publish(bare, vars{"text": "a", "routingType": routingType}).succeeded().wantNotice("NO_RECIPIENT", bare).at("level").want(`"WARNING"`)
	}
	c.publish(createQueue(t, localbroker.Queue{Disabled: true}), vars{"text": "a"}, dryRun).wantNotice("NO_RECIPIENT")
	c.publish(bare, vars{"text": "a", "routingType": "MULTICAST"}).refused("INVALID_INPUT", "MULTICAST")
	c.publish(missing, vars{"text": "a"}).refused("NOT_FOUND", missing).at("error.field").want(`"address"`)

	c.query(`query($name: String) { broker(name: "open-1") { addresses(name: $name) { routingTypes } } }`, vars{"name": bare}).at("broker.addresses").want(`[{"routingTypes": ["ANYCAST"]}]`)
	if exists(t, bare) || exists(t, missing) {
		t.Error("publishing created a queue")
	}
}

func TestARoutingTypeChoosesAmongAnAddresssQueues(t *testing.T) {
	t.Parallel()
	address := unique("both")
	anycast, multicast := createQueue(t, localbroker.Queue{Address: address}), createQueue(t, localbroker.Queue{Address: address, Multicast: true})

	for _, routingType := range []string{"ANYCAST", "MULTICAST"} {
		admin(t).publish(address, vars{"text": routingType, "routingType": routingType}).succeeded()
	}
	awaitDepth(t, multicast, 1)
	admin(t).bodies(anycast).want(`["ANYCAST"]`)
	admin(t).bodies(multicast).want(`["MULTICAST"]`)
}

func TestAPublishCannotForgeAnOriginOrBeMalformed(t *testing.T) {
	anyVersion(t)
	queue, text := newQueue(t), vars{"text": "a"}
	for _, test := range []struct {
		input       vars
		code, field string
	}{
		{merged(text, properties("_AMQ_ORIG_ADDRESS", "payments")), "INVALID_INPUT", "properties"},
		{merged(text, properties("_AMQ_ORIG_QUEUE", "payments")), "INVALID_INPUT", "properties"},
		{merged(text, properties("_AMQ_VALIDATED_USER", "root")), "INVALID_INPUT", "properties"},
		{merged(text, properties("JMSXGroupID", "g")), "INVALID_INPUT", "properties"},
		{merged(text, properties("a", "1", "a", "2")), "INVALID_INPUT", "properties"},
		{merged(text, properties("", "1")), "INVALID_INPUT", "properties"},
		{merged(text, properties("[null]", "1")), "INVALID_INPUT", "properties"},
		{merged(text, vars{"properties": vars{"name": "n", "value": "5", "type": "INT"}}), "UNSUPPORTED", "properties"},
		{merged(text, vars{"address": queue + "::" + queue}), "INVALID_INPUT", "address"},
		{vars{}, "INVALID_INPUT", "text"},
		{vars{"text": "a", "base64": "YQ=="}, "INVALID_INPUT", "text"},
		{vars{"text": "[null]"}, "INVALID_INPUT", "text"},
		{vars{"text": `""`}, "INVALID_INPUT", "text"},
		{vars{"base64": "not base64!"}, "INVALID_INPUT", "base64"},
	} {
		admin(t).publish(queue, test.input).refused(test.code).at("error.field").want("%s", test.field)
	}
	admin(t).publish(queue, vars{"text": strings.Repeat("x", 10<<20+1)}).refused("LIMIT_EXCEEDED", "limits.publishBytes")
	admin(t).publish(queue, merged(text, properties("huge", strings.Repeat("x", 1<<20)))).refused("BROKER_REFUSED", "body")
	wantDepth(t, queue, 0)

	admin(t).publish(queue, merged(text, properties("_AMQ_DUPL_ID", "once"))).succeeded().wantNotice("DUPLICATE_ID")
}
