package e2e

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

const (
	notices   = "notices { code level message }"
	wholeBody = "body { text base64 complete " + notices + " }"
)

func TestBrowsingLeavesDepthAcknowledgementsOrderAndRedeliveryAlone(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Text: "first"}, message{Text: "urgent", Priority: new(9)}, message{Text: "last"})
	counters := func() string {
		return fmt.Sprint(attribute(t, queue, "MessageCount"), attribute(t, queue, "MessagesAcknowledged"), attribute(t, queue, "DeliveringCount"), attribute(t, queue, "MessagesAdded"))
	}
	before := counters()

	for range 3 {
		page := admin(t).queue(queue, `messages { nodes { redelivered body { text } } `+notices+` } count(selector: "AMQPriority > 4") { value }`).at("messages")
		page.at("nodes.*.body.text").want(`["urgent", "first", "last"]`)
		page.at("nodes.*.redelivered").want(`[false, false, false]`)
		page.wantNotice("BROWSE_IS_SAFE")
	}

	if after := counters(); after != before {
		t.Errorf("the counters went from %s to %s", before, after)
	}
	var delivered []string
	for _, m := range receive(t, queue, 3) {
		delivered = append(delivered, fmt.Sprint(m.Text, m.DeliveryCount))
	}
	if want := []string{"urgent1", "first1", "last1"}; !slices.Equal(delivered, want) {
		t.Errorf("a consumer got %v, want %v", delivered, want)
	}
}

func TestAPageSaysHowManyScheduledAndInFlightMessagesItCannotShow(t *testing.T) {
	t.Parallel()
	later := time.Now().Add(time.Hour)
	queue := newQueue(t, message{Text: "held"}, message{Text: "waiting"}, message{DeliverAt: later}, message{DeliverAt: later})
	hold(t, queue, 1)

	q := admin(t).queue(queue, `messages { nodes { body { text } } total { value exact } `+notices+` } count { value } stats { depth scheduled inFlight }`)
	q.at("messages.nodes.*.body.text").want(`["waiting"]`)
	q.at("messages.total").want(`{"value": 1, "exact": true}`)
	q.at("count.value").want(`1`)
	q.at("stats").want(`{"depth": 4, "scheduled": 2, "inFlight": 1}`)
	q.at("messages").wantNotice("SCHEDULED_NOT_SHOWN", "2 scheduled messages")
	q.at("messages").wantNotice("IN_FLIGHT_NOT_SHOWN", "1 message")
}

func TestPagesFollowOneAnotherAndKnowTheLast(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a", "b", "c", "d")...)
	for arguments, want := range map[string]string{
		"page: 1, pageSize: 2":                              `{"nodes": [{"body": {"text": "a"}}, {"body": {"text": "b"}}], "hasNextPage": true, "total": {"value": 4}}`,
		"page: 2, pageSize: 2":                              `{"nodes": [{"body": {"text": "c"}}, {"body": {"text": "d"}}], "hasNextPage": false, "total": {"value": 4}}`,
		"page: 2, pageSize: 3":                              `{"nodes": [{"body": {"text": "d"}}], "hasNextPage": false, "total": {"value": 4}}`,
		`page: 9, pageSize: 3, selector: "AMQPriority = 4"`: `{"nodes": [], "hasNextPage": false, "total": {"value": 4}}`,
	} {
		admin(t).queue(queue, "messages("+arguments+") { nodes { body { text } } hasNextPage total { value } }").at("messages").want(want)
	}
	admin(t).sendQueue(queue, "messages(page: 0) { hasNextPage }").wantError("INVALID_INPUT", "start at 1")
	admin(t).sendQueue(queue, "messages(pageSize: 0) { hasNextPage }").wantError("INVALID_INPUT", "pageSize")
	admin(t).sendQueue(queue, "messages(pageSize: 1001) { hasNextPage }").wantError("LIMIT_EXCEEDED", "limits.pageSize")
}

func TestASelectorIsTestedOnEveryMessageAndSaysWhenNoneMatches(t *testing.T) {
	t.Parallel()
	queue := pagingQueue(t, 400)

	admin(t).queue(queue, `messages(selector: "n >= 398") { nodes { body { text } } }`).at("messages.nodes.*.body.text").want(`["398", "399"]`)

	none := admin(t).queue(queue, `messages(selector: "n = 400") { nodes { messageId } `+notices+` }`).at("messages")
	none.at("nodes").want(`[]`)
	none.wantNotice("NO_MATCHES", "every waiting message", "400")
}

func TestJMSNamesAreTranslatedAndNumbersAreNotStrings(t *testing.T) {
	t.Parallel()
	queue := newQueue(t,
		message{Text: "string", Priority: new(7), Properties: vars{"amount": "9"}},
		message{Text: "int", Properties: vars{"amount": 9}})
	browse := func(selector string) value {
		return admin(t).queue(queue, "messages(selector: "+asJSON(selector)+") { nodes { body { text } } "+notices+" }").at("messages")
	}

	byPriority := browse("JMSPriority > 5")
	byPriority.at("nodes.*.body.text").want(`["string"]`)
	byPriority.wantNotice("SELECTOR_TRANSLATED", "AMQPriority")
	byPriority.wantNoNotice("NUMERIC_COMPARISON")

	byAmount := browse("amount > 5")
	byAmount.at("nodes.*.body.text").want(`["int"]`)
	byAmount.wantNotice("NUMERIC_COMPARISON", "amount", "String")
}

func TestABadSelectorIsRefusedWithItsPosition(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a")...)
	browse := func(selector string) value {
		return admin(t).sendQueue(queue, "name messages(selector: "+asJSON(selector)+") { hasNextPage }")
	}
	response := browse("a = 1 AND AND b").wantError("INVALID_SELECTOR", "11")
	response.at("errors.0.extensions.field").want(`"selector"`)
	response.at("data.queue").want(`{"name": %s, "messages": null}`, queue)

	browse(`[null]`).wantError("INVALID_INPUT", "every message")
	browse(`""`).wantError("INVALID_INPUT", "every message")
	browse(strings.Repeat("(", 65)+"a"+strings.Repeat(")", 65)).wantError("LIMIT_EXCEEDED", "limits.selectorDepth")
	browse("a = '"+strings.Repeat("x", 17<<10)+"'").wantError("LIMIT_EXCEEDED", "limits.selectorBytes")
}

func TestAMessageHasEveryField(t *testing.T) {
	t.Parallel()
	sent, ends := time.UnixMilli(1_700_000_000_123), time.Date(2100, 1, 2, 3, 4, 5, 0, time.UTC)
	queue := newQueue(t, message{Text: "hello", Priority: new(7), Timestamp: sent, ExpiresAt: ends}, message{NoUserID: true, NonDurable: true, Type: localbroker.TypeGeneric})

	admin(t).messages(queue, "type protocol priority durable redelivered timestamp expiresAt scheduledFor address origin { address } masking { shownUnmasked } "+wholeBody).at("0").want(`{
		"type": "TEXT", "protocol": "CORE", "priority": 7, "durable": true, "redelivered": false, "address": %s,
		"timestamp": "2023-11-14T22:13:20.123Z", "expiresAt": "2100-01-02T03:04:05.000Z", "scheduledFor": null, "origin": null, "masking": null,
		"body": {"text": "hello", "base64": null, "complete": true, "notices": []}}`, queue)
	ids := admin(t).messages(queue, "userId size durable type expiresAt")
	if got, want := ids.at("0.userId").text(), receive(t, queue, 1)[0].UserID; got != want || ids.at("0.size").number() < 10 {
		t.Errorf("got %s, want the user id %s and a size", ids, want)
	}
	ids.at("1").want(`{"userId": null, "size": %s, "durable": false, "type": "GENERIC", "expiresAt": null}`, ids.at("1.size").raw)
}

func TestPropertiesKeepTheirTypesAndEveryDigit(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Properties: vars{
		"string": "5", "int": int32(5), "long": int64(math.MaxInt64), "odd": int64(9007199254740993), "short": int16(-3), "byte": int8(1),
		"bool": true, "float": float32(1.5), "double": 0.1, "null": nil, "bytes": []byte{1, 2},
	}})
	admin(t).messages(queue, "properties { name type value complete }").at("0.properties").want(`[
		{"name": "bool", "type": "BOOLEAN", "value": "true", "complete": true},
		{"name": "byte", "type": "BYTE", "value": "1", "complete": true},
		{"name": "bytes", "type": "BYTES", "value": null, "complete": false},
		{"name": "double", "type": "DOUBLE", "value": "0.1", "complete": true},
		{"name": "float", "type": "FLOAT", "value": "1.5", "complete": true},
		{"name": "int", "type": "INT", "value": "5", "complete": true},
		{"name": "long", "type": "LONG", "value": "9223372036854775807", "complete": true},
		{"name": "null", "type": "STRING", "value": "", "complete": true},
		{"name": "odd", "type": "LONG", "value": "9007199254740993", "complete": true},
		{"name": "short", "type": "SHORT", "value": "-3", "complete": true},
		{"name": "string", "type": "STRING", "value": "5", "complete": true}]`)
}

func TestValuesThatJSONCannotHoldSpoilNothingElse(t *testing.T) {
	t.Parallel()
	awkward := "\x00\x0b\x1b\x1f\x7f \u2028 \\u001; \"é\" 😀"
	queue := newQueue(t, message{Text: awkward, Properties: vars{"nan": math.NaN(), "infinite": float32(math.Inf(1)), "text": awkward}})

	m := admin(t).messages(queue, "body { text } properties { name type value }").at("0")
	m.at("body.text").want("%s", awkward)
	m.at("properties").where("name", "text").at("value").want("%s", awkward)
	m.at("properties.*.type").want(`["FLOAT", "DOUBLE", "STRING"]`)
}

func TestCutBodiesAndPropertiesSaySoAndNameTheRemedy(t *testing.T) {
	t.Parallel()
	long, exact, lookalike := strings.Repeat("x", 300), strings.Repeat("y", 256), "all of it, + 5 more"
	queue := newQueue(t,
		message{Text: long, Properties: vars{"long": long, "lookalike": lookalike}},
		message{Text: exact},
		message{Text: lookalike},
		message{Text: strings.Repeat("z", 240) + ", + 5 more"},
		message{Bytes: []byte(strings.Repeat("€", 100))},
		message{Text: strings.Repeat("😀", 200)})

	page := admin(t).queue(queue, "messages { "+notices+" nodes { "+wholeBody+" properties { name value complete } } }").at("messages")
	page.at("nodes.*.body.complete").want(`[false, true, true, true, false, false]`)
	page.at("nodes.*.body.text").want("%s", []string{long[:256], exact, lookalike, strings.Repeat("z", 240) + ", + 5 more", strings.Repeat("€", 85), strings.Repeat("😀", 128)})
	page.at("nodes.0.body").wantNotice("BODY_CUT", "management-message-attribute-size-limit")
	page.at("nodes.2.body.notices").want(`[]`)
	page.at("nodes.0.properties").want(`[{"name": "long", "value": %s, "complete": false}, {"name": "lookalike", "value": %s, "complete": true}]`, long[:256], lookalike)
	page.wantNotice("PROPERTY_CUT", "management-message-attribute-size-limit")
}

func TestTheBrokersOwnSizeLimitDecidesWhatIsCut(t *testing.T) {
	t.Parallel()
	if !artemis.AtLeast("2.32.0") {
		t.Skip("this broker's size limit cannot be set while it runs")
	}
	likeTheDefault := strings.Repeat("x", 256) + ", + 5 more"
	for limit, want := range map[int]string{
		-1: asJSON(vars{"text": likeTheDefault, "complete": true}),
		10: `{"text": "xxxxxxxxxx", "complete": false}`,
	} {
		queue := queueWith(t, vars{"managementMessageAttributeSizeLimit": limit}, message{Text: likeTheDefault}, message{Bytes: []byte(likeTheDefault)})
		admin(t).messages(queue, "body { text complete }").at("*.body").want("[" + want + "," + want + "]")
	}
}

func TestLargeAndCompressedBodiesAreNeverShownAsTheBrokersPlaceholders(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("large ", 50_000)
	queue := newQueue(t,
		message{Text: large}, message{Bytes: []byte(large)}, message{Text: large, Compressed: true}, message{Bytes: []byte(large), Compressed: true},
		message{Text: "[large message]"}, message{Text: "[compressed]"})
	check(t, artemis.SendAMQP(t.Context(), queue, &amqp.Message{Header: &amqp.MessageHeader{Priority: 1}, Value: large}))

	bodies := admin(t).messages(queue, wholeBody).at("*.body")
	bodies.at("*.text").want(`[null, null, null, null, "[large message]", "[compressed]", null]`)
	bodies.at("*.base64").want(`[null, null, null, null, null, null, null]`)
	bodies.at("*.complete").want(`[false, false, false, false, true, true, false]`)
	bodies.at("*.notices.*.code").want(`[["BODY_LARGE"], ["BODY_LARGE"], ["BODY_COMPRESSED"], ["BODY_COMPRESSED"], [], [], ["BODY_LARGE"]]`)
}

func TestBytesAreTextWhenTheyAreUTF8AndBase64Otherwise(t *testing.T) {
	t.Parallel()
	binary := []byte{0xff, 0x00, '\\', '}', 0x80}
	queue := newQueue(t, message{Bytes: []byte("заказ")}, message{Bytes: binary}, message{Type: localbroker.TypeMap, Text: "v"})
	check(t, artemis.SendAMQP(t.Context(), queue,
		&amqp.Message{Data: [][]byte{[]byte("заказ")}},
		&amqp.Message{Data: [][]byte{binary}},
		&amqp.Message{Value: binary},
		&amqp.Message{Data: [][]byte{[]byte(`{"a":1}`)}, Properties: &amqp.MessageProperties{ContentType: new("application/json")}},
		&amqp.Message{Value: "Data{not a section}"},
		&amqp.Message{Value: map[string]any{"k": "v"}},
		&amqp.Message{Data: [][]byte{[]byte(strings.Repeat("é", 100))}}))

	all := admin(t).messages(queue, "type "+wholeBody)
	encoded := base64.StdEncoding.EncodeToString(binary)
	all.at("*.type").want(`["BYTES", "BYTES", "MAP", "BYTES", "BYTES", "BYTES", "TEXT", "TEXT", "MAP", "BYTES"]`)
	all.at("*.body.text").want(`["заказ", null, null, "заказ", null, null, "{\"a\":1}", "Data{not a section}", "{k=v}", %s]`, strings.Repeat("é", 31))
	all.at("*.body.complete").want(`[true, true, true, true, true, true, true, true, false, false]`)
	for _, i := range []string{"1", "4", "5"} {
		all.at(i+".body.base64").want("%s", encoded)
	}
	all.at("2.body").wantNotice("BODY_ENCODED")
	all.at("8.body").wantNotice("BODY_RENDERED")
}

func TestAMQPMessagesReadLikeCoreOnes(t *testing.T) {
	t.Parallel()
	dead := newQueue(t)
	queue := queueWith(t, vars{"deadLetterAddress": dead})
	check(t, artemis.SendAMQP(t.Context(), queue, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true, Priority: 6},
		Properties:            &amqp.MessageProperties{MessageID: "order-1", CorrelationID: "c-1", GroupID: new("g-1"), Subject: new("order"), CreationTime: new(time.UnixMilli(1_700_000_000_000))},
		ApplicationProperties: vars{"region": "eu", "amount": int64(9007199254740993), "nothing": nil, "blob": []byte{1}},
		Value:                 "hello",
	}))
	formerID := admin(t).messages(queue, "messageId").at("0.messageId").text()
	deadLetterAll(t, queue)

	m := admin(t).messages(dead, "userId type protocol priority durable timestamp body { text complete } origin { address queue messageId }").at("0")
	m.want(`{"userId": "ID:order-1", "type": "TEXT", "protocol": "AMQP", "priority": 6, "durable": true, "timestamp": "2023-11-14T22:13:20.000Z",
		"body": {"text": "hello", "complete": true}, "origin": {"address": %s, "queue": %s, "messageId": %s}}`, queue, queue, formerID)

	properties := admin(t).messages(dead, "properties { name type value }").at("0.properties")
	for name, want := range map[string]string{
		"region": "STRING eu", "amount": "LONG 9007199254740993", "JMSCorrelationID": "STRING c-1", "_AMQ_GROUP_ID": "STRING g-1",
		"JMSType": "STRING order", "_AMQ_ORIG_ADDRESS": "STRING " + queue,
	} {
		if p := properties.where("name", name); p.at("type").text()+" "+p.at("value").text() != want {
			t.Errorf("got %s, want %s", p, want)
		}
	}
	for _, name := range properties.at("*.name").texts() {
		if strings.Contains(name, ".") || strings.HasPrefix(name, "x-opt-ORIG") {
			t.Errorf("the property %s has one of the broker's prefixes", name)
		}
	}
}

func TestOneMessageIsFoundByItsIDAtAnyStage(t *testing.T) {
	t.Parallel()
	due := time.Now().Add(time.Hour).Truncate(time.Second).UTC()
	queue := newQueue(t, message{Text: "held", Properties: vars{"stage": "held"}}, message{Text: "waiting"}, message{DeliverAt: due, Properties: vars{"Priority": "high"}})
	ids := admin(t).messages(queue, "messageId").at("*.messageId").texts()
	hold(t, queue, 1)
	find := func(id, fields string) value {
		return admin(t).queue(queue, "message(messageId: "+asJSON(id)+") { "+fields+" }").at("message")
	}

	find(ids[1], "body { text }").want(`{"body": {"text": "waiting"}}`)
	find(ids[0], "body { text } redelivered properties { name value }").want(`{"body": null, "redelivered": null, "properties": [{"name": "stage", "value": "held"}]}`)
	scheduled := find(scheduledID(t, queue), "body { text } priority scheduledFor properties { name value }")
	scheduled.at("properties").where("name", "Priority").at("value").want(`"high"`)
	if !scheduled.at("scheduledFor").time().Equal(due) || !scheduled.at("priority").is("4") {
		t.Errorf("got %s, want it due at %s", scheduled, due)
	}
	find("1", "messageId").want(`null`)
	admin(t).sendQueue(queue, `message(messageId: "ID:abc") { messageId }`).wantError("INVALID_INPUT", "digits")
}

func TestAMessagePastTheLookupLimitIsFoundByItsTimestamp(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendMany(t, queue, 400, message{Timestamp: time.UnixMilli(1000)})
	send(t, queue, message{Text: "deep", Timestamp: time.UnixMilli(2000), Properties: vars{"deep": true}})
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"limits: {lookupMessages: 300}").admin(t)
	id := c.queue(queue, `messages(selector: "deep") { nodes { messageId } }`).at("messages.nodes.0.messageId")

	admin(t).queue(queue, "message(messageId: "+id.String()+") { body { text } }").at("message.body.text").want(`"deep"`)
	c.sendQueue(queue, "message(messageId: "+id.String()+") { body { text } }").wantError("LIMIT_EXCEEDED", "limits.lookupMessages", "timestamp")
	c.queue(queue, "message(messageId: "+id.String()+", timestamp: 2000) { body { text } }").at("message.body.text").want(`"deep"`)
	c.mutate("messageDelete", merged(because, vars{"message": merged(c.named(queue), vars{"messageId": id.raw, "timestamp": "1970-01-01T00:00:02Z"})})).succeeded()
	wantDepth(t, queue, 400)
}

func TestASelectorGetsPastAMessageThatJolokiaCannotWrite(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Properties: vars{"[null]": "x"}}, message{Text: "plain"})
	admin(t).queue(queue, `messages(selector: "\"[null]\" IS NULL") { nodes { body { text } } }`).at("messages.nodes.*.body.text").want(`["plain"]`)
}
