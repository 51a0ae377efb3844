package e2e

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func typed(name, kind, value string) vars { return vars{"name": name, "type": kind, "value": value} }

// sendersOwn leaves out the properties that the broker adds.
func sendersOwn(properties vars) vars {
	own := vars{}
	for name, value := range properties {
		if !strings.HasPrefix(name, "JMS_AMQP") && name != "NATIVE_MESSAGE_ID" && name != "_AMQ_VALIDATED_USER" && name != "_AMQ_ROUTING_TYPE" {
			own[name] = value
		}
	}
	return own
}

func TestAJavaConsumerGetsAPublishedTextWithItsTypesAndPriority(t *testing.T) {
	t.Parallel()
	c, queue := withAMQP(t), newQueue(t)
	result := c.publish(queue, vars{"text": "[null]", "priority": 9, "group": "g", "correlationId": "c", "properties": []vars{
		typed("amount", "INT", "9"), typed("s", "STRING", "text"), typed("b", "BOOLEAN", "TRUE"), typed("y", "BYTE", "-128"), typed("h", "SHORT", "300"),
		typed("l", "LONG", "9007199254740993"), typed("f", "FLOAT", "1.5"), typed("d", "DOUBLE", "0.1"), typed("raw", "BYTES", "AQI="),
	}}).succeeded()
	result.wantNoNotice("PROPERTIES_ARE_STRINGS")
	result.wantNoNotice("PRIORITY_IS_ZERO")

	c.queue(queue, `messages(selector: "amount > 5") { nodes { userId } }`).at("messages.nodes.*.userId").want(`[%s]`, result.at("userId").text())
	got := receive(t, queue, 1)[0]
	want := vars{
		"amount": int32(9), "s": "text", "b": true, "y": int8(-128), "h": int16(300), "l": int64(9007199254740993), "f": float32(1.5), "d": 0.1, "raw": []byte{1, 2},
		"_AMQ_GROUP_ID": "g", "JMSCorrelationID": "c",
	}
	if got.Type != localbroker.TypeText || got.Text != "[null]" || got.Priority != 9 || !got.Durable || !reflect.DeepEqual(sendersOwn(got.Properties), want) {
		t.Errorf("a consumer got %+v", got)
	}

	c.publish(queue, merged(vars{"base64": "AP8="}, properties("amount", "9"))).succeeded().wantNotice("PROPERTIES_ARE_STRINGS", `"amount"`)
	if got := receive(t, queue, 1)[0]; got.Type != localbroker.TypeBytes || !bytes.Equal(got.Bytes, []byte{0, 0xff}) || got.Priority != 4 {
		t.Errorf("a consumer got %+v", got)
	}
	for _, input := range []vars{
		{"priority": 10}, {"timeToLive": 0}, {"timeToLive": "1s", "deliverAt": time.Now().Add(time.Hour).UnixMilli()}, {"properties": []vars{typed("a", "BYTE", "128")}},
		{"properties": []vars{typed("a", "INT", "1.5")}}, {"properties": []vars{typed("a", "BOOLEAN", "1")}}, {"properties": []vars{typed("a", "UNKNOWN", "")}},
	} {
		c.publish(queue, merged(input, vars{"text": "a"})).refused("INVALID_INPUT")
	}
	due := time.Now().Add(time.Hour).Truncate(time.Second).UTC()
	c.publish(queue, vars{"text": "a", "deliverAt": due, "timeToLive": "2400h"}).succeeded()
	later := c.queue(queue, "scheduled { nodes { scheduledFor expiresAt } }").at("scheduled.nodes.0")
	if days := time.Until(later.at("expiresAt").time()).Hours() / 24; !later.at("scheduledFor").time().Equal(due) || days < 99 || days > 101 {
		t.Errorf("the scheduled message is %s", later)
	}
}

func TestAMessageThatLivesOneSecondEndsInTheExpiryQueue(t *testing.T) {
	t.Parallel()
	c, expired := withAMQP(t), newQueue(t)
	queue, published := queueWith(t, vars{"expiryAddress": expired}), time.Now()
	c.publish(queue, vars{"text": long("short-lived"), "timeToLive": "1s"}).succeeded()

	eventually(t, "it has left its queue for the other", func() bool {
		return c.queue(queue, "stats { depth }").at("stats.depth").is("0") && c.queue(expired, "stats { depth }").at("stats.depth").is("1")
	})
	m := c.messages(expired, "expiresAt body { text } origin { address queue expiredAt }").at("0")
	m.at("body.text").want("%s", long("short-lived"))
	m.at("expiresAt").want(`null`)
	if at := m.at("origin.expiredAt").time(); m.at("origin.address").text() != queue || m.at("origin.queue").text() != queue || at.Before(published.Add(990*time.Millisecond)) || at.After(time.Now()) {
		t.Errorf("its origin is %s", m.at("origin"))
	}
}

func TestPublishingOverAMQPCreatesNoAddressQueueOrRoutingType(t *testing.T) {
	t.Parallel()
	c, urgent := withAMQP(t), vars{"text": "a", "priority": 9}
	anycast, bare, topic, both, missing := newQueue(t), newQueue(t), unique("topic"), unique("both"), unique("missing")
	destroyQueue(t, bare)
	subscriber := createQueue(t, localbroker.Queue{Address: topic, Multicast: true})
	worker, listener := createQueue(t, localbroker.Queue{Address: both}), createQueue(t, localbroker.Queue{Address: both, Multicast: true})
	addresses := func() string {
		var state string
		for _, name := range []string{anycast, bare, topic, both, missing} {
			state += c.ofBroker("addresses(name: "+asJSON(name)+") { routingTypes }").String() + map[bool]string{true: "queue"}[exists(t, name)]
		}
		return state
	}
	before := addresses()

	c.publish(missing, urgent).refused("NOT_FOUND")
	c.publish(bare, urgent).refused("UNSUPPORTED", "create")
	c.publish(bare, vars{"text": "a"}).succeeded().wantNotice("NO_RECIPIENT")
	c.publish(anycast, merged(urgent, vars{"routingType": "MULTICAST"})).refused("INVALID_INPUT")
	c.publish(topic, merged(urgent, vars{"routingType": "ANYCAST"})).refused("INVALID_INPUT")
	c.publish(both, urgent).refused("INVALID_INPUT", "routingType")
	c.publish(topic, urgent).succeeded()
	c.publish(both, merged(urgent, vars{"routingType": "MULTICAST"})).succeeded()
	c.publish(both, merged(urgent, vars{"routingType": "ANYCAST"})).succeeded()
	c.publish(both, vars{"text": "a"}).succeeded()
	for queue, want := range map[string]int{subscriber: 1, worker: 2, listener: 2} {
		awaitDepth(t, queue, want)
	}
	if after := addresses(); after != before {
		t.Errorf("publishing changed\n%s\nto\n%s", before, after)
	}
}

func (c client) resend(queue string, edit vars, more ...vars) value {
	c.t.Helper()
	return c.mutate("messageResend", merged(c.first(queue), because, vars{"edit": merged(edit)}, merged(more...)), "userId")
}

func TestAResentCopyGoesHomeCorrectedWithAllElseKept(t *testing.T) {
	t.Parallel()
	kept := vars{"trace": long("end"), "n": int16(3), "raw": []byte{1}, "_AMQ_GROUP_ID": "g", "JMSCorrelationID": "c", "JMSType": "order"}
	origin, dead := deadLetters(t, message{Text: long("wrong"), Priority: new(7), DeliverAt: time.UnixMilli(1000), Properties: merged(kept, vars{"_AMQ_DUPL_ID": "once", "drop": "a", "fix": "b"})})
	c := withAMQP(t)
	original := c.messages(dead, "messageId").at("0.messageId").text()

	result := c.resend(dead, vars{"text": "right", "setProperties": []vars{typed("fix", "INT", "5")}, "removeProperties": []string{"drop"}}).succeeded()
	result.wantNoNotice("BOTH_MAY_EXIST")
	wantDepth(t, dead, 0)
	c.messages(origin, "userId origin { queue } scheduledFor address").want(`[{"userId": %s, "origin": null, "scheduledFor": null, "address": %s}]`, result.at("userId").text(), origin)
	got := receive(t, origin, 1)[0]
	if got.Type != localbroker.TypeText || got.Text != "right" || got.Priority != 7 || !got.Durable ||
		!reflect.DeepEqual(sendersOwn(got.Properties), merged(kept, vars{"fix": int32(5), "fletchResentFrom": original})) {
		t.Errorf("a consumer got %+v", got)
	}
	c.trail(vars{"action": "messageResend"}, "detail").at("0.detail").want(`{"messageId": %s, "target": %s, "keepOriginal": false, "originalRemoved": true,
		"bodyChanged": true, "setProperties": ["fix"], "removeProperties": ["drop"]}`, original, origin)
}

func TestAResentCopyKeepsItsTypeAndItsWholeBody(t *testing.T) {
	t.Parallel()
	c, target, huge := withAMQP(t), newQueue(t), strings.Repeat("0123456789", 30_000)
	there := vars{"address": target}
	for _, test := range []struct {
		original message
		edit     vars
		want     string
	}{
		{message{Text: huge, Type: localbroker.TypeText, NonDurable: true}, nil, huge},
		{message{Text: huge, Type: localbroker.TypeText, Compressed: true}, nil, huge},
		{message{Bytes: []byte("a"), Type: localbroker.TypeBytes}, vars{"text": "é"}, "é"},
		{message{Text: "a", Type: localbroker.TypeMap}, nil, ""},
		{message{Text: "a", Type: localbroker.TypeStream}, nil, ""},
		{message{Text: "a", Type: localbroker.TypeObject}, nil, ""},
	} {
		c.resend(newQueue(t, test.original), merged(there, test.edit)).succeeded()
		got := receive(t, target, 1)[0]
		if got.Type != test.original.Type || got.Durable == test.original.NonDurable || test.want != "" && got.Text+string(got.Bytes) != test.want {
			t.Errorf("of a %s a consumer got %.300s", test.original.Type, asJSON(got))
		}
	}
	c.resend(newQueue(t, message{Type: localbroker.TypeMap}), vars{"text": "{}"}).refused("UNSUPPORTED", "MAP")
	c.resend(newQueue(t, message{Text: "a"}), vars{"base64": "/w=="}).refused("INVALID_INPUT", "UTF-8")

	twins := newQueue(t)
	sendAMQP(t, twins, identified("dup", long("1")), identified("dup", long("2")))
	second := c.ref(twins, c.messages(twins, "messageId").at("1.messageId").text())
	c.resend(twins, there, second).refused("CONFLICT", "never resent")
	wantDepth(t, target, 0)
}

func TestAResentAMQPDeadLetterReachesOnlyItsOwnSubscriber(t *testing.T) {
	t.Parallel()
	dead, address := newQueue(t), unique("address")
	check(t, artemis.SetAddressSettings(t.Context(), address, vars{"deadLetterAddress": dead}))
	home := createQueue(t, localbroker.Queue{Address: address})
	original := identified("a", "body")
	original.Annotations = amqp.Annotations{"x-opt-mine": "kept"}
	check(t, artemis.SendAMQP(t.Context(), address, original))
	awaitDepth(t, home, 1)
	deadLetterAll(t, home)
	others := []string{createQueue(t, localbroker.Queue{Address: address}), createQueue(t, localbroker.Queue{Address: address, Multicast: true})}
	c := withAMQP(t)

	for range 2 {
		c.resend(dead, vars{"keepOriginal": true}).succeeded()
	}
	for queue, want := range map[string]int{home: 2, dead: 1, others[0]: 0, others[1]: 0} {
		wantDepth(t, queue, want)
	}
	c.messages(home, "origin { queue }").at("*.origin").want(`[null, null]`)
	c.messages(home, "properties { name value }").at("0.properties").where("name", "x-opt-mine").at("value").want(`"kept"`)
}

func TestTheOriginalStaysUnlessTheCopyHasBeenFound(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("a")...)
	f, proxy := behindProxy(t, "", overAMQP())
	c := f.admin(t)

	// No route can test this filter on a message that the broker does not have yet.
	c.resend(dead, vars{"address": createQueue(t, localbroker.Queue{Filter: "AMQSize = 1"})}).
		wantUnaccounted().wantNotice("ORIGINAL_KEPT")
	args := merged(c.first(dead), because, vars{"edit": vars{}})
	release := proxy.Inject("AMQUserID = 'ID:fletch-", faultproxy.Hang)
	resending := c.begin(mutation("messageResend", args), args)
	awaitDepth(t, origin, 1)
	receive(t, origin, 1)
	awaitDepth(t, origin, 0)
	release()
	resending().at("data.result").succeeded().wantNotice("BOTH_MAY_EXIST")
	wantDepth(t, dead, 1)
}

func TestAResendNeedsTheRightsOfAllThatItDoes(t *testing.T) {
	anyVersion(t)
	origin, dead := deadLetters(t, carded("4111"))
	c := withAMQP(t)
	writer, local := c.server.with(t, vars{"role": "reader"}, vars{"role": "messages.write"}), c.server.with(t, vars{"role": "reader"}, vars{"role": "operator", "queue": dead})
	noReason, keep := vars{"reason": nil}, vars{"keepOriginal": true}

	writer.resend(dead, nil).refused("FORBIDDEN", "messages.delete", "keepOriginal")
	local.resend(dead, nil).refused("FORBIDDEN", origin)
	local.resend(dead, vars{"address": "DLQ"}).refused("FORBIDDEN", "DLQ")
	c.resend(dead, nil, noReason).refused("REASON_REQUIRED")
	writer.resend(dead, keep, noReason).succeeded()
	c.maskCards(origin)
	c.resend(dead, keep).refused("MASKED", `"cards"`)
	c.seeing(origin).resend(dead, vars{"address": "DLQ"}, dryRun).wantNotice("COVER_ENDS", `"cards"`)
	wantDepth(t, dead, 1)
}

func TestAResendReplacesNoOtherMessageInALastValueQueue(t *testing.T) {
	t.Parallel()
	c, queue := withAMQP(t), createQueue(t, localbroker.Queue{LastValueKey: "k"})
	old := newQueue(t, message{Text: "old", Properties: vars{"k": "a"}})
	send(t, queue, message{Text: "new", Properties: vars{"k": "a"}})
	awaitDepth(t, queue, 1)

	c.resend(old, vars{"address": queue}).refused("WOULD_LOSE_MESSAGES", "last-value")
	c.resend(queue, vars{"keepOriginal": true}).refused("WOULD_LOSE_MESSAGES", "last-value")
	c.resend(queue, vars{"text": "newer"}).succeeded()
	c.resend(old, vars{"address": queue, "setProperties": []vars{typed("k", "STRING", "b")}}).succeeded()
	eventually(t, "it has both", func() bool { return c.bodies(queue).is(`["newer", "old"]`) })
}

func TestTwoResendsOfOneMessageAtOnceMakeOneCopy(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("a")...)
	c := withAMQP(t)
	args := merged(c.first(dead), because, vars{"edit": vars{}})
	first, second := c.begin(mutation("messageResend", args), args), c.begin(mutation("messageResend", args), args)
	wantContains(t, first().String()+second().String(), "SUCCEEDED", "NOT_FOUND")
	wantDepth(t, origin, 1)
}

func TestAResentCopyIsFoundWhereADivertTakesIt(t *testing.T) {
	t.Parallel()
	origin, dead := deadLetters(t, texts("a")...)
	other := newQueue(t)
	divert := createDivert(t, origin, other, true, "")
	withAMQP(t).resend(dead, nil).succeeded().wantNotice("DIVERTED", divert)
	wantDepth(t, other, 1)
	wantDepth(t, dead, 0)
}
