package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const anyBody = "body { text base64 complete " + notices + " }"

func overAMQP() string { return fmt.Sprintf("amqp: %q", artemis.AMQPURL) }

// withAMQP returns the admin of a new server whose broker has an AMQP address.
func withAMQP(t *testing.T, moreConfiguration ...string) client {
	t.Helper()
	return startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, overAMQP()))+strings.Join(moreConfiguration, "\n")).admin(t)
}

// long is a text that management cuts before its end.
func long(end string) string { return strings.Repeat("x", 300) + end }

func sendAMQP(t *testing.T, queue string, messages ...*amqp.Message) {
	t.Helper()
	before := depth(t, queue)
	check(t, artemis.SendAMQP(t.Context(), queue, messages...))
	awaitDepth(t, queue, before+len(messages))
}

func identified(id any, body string) *amqp.Message {
	return &amqp.Message{Value: body, Header: &amqp.MessageHeader{Priority: 4}, Properties: &amqp.MessageProperties{MessageID: id, CreationTime: new(time.UnixMilli(1000))}}
}

func TestEveryKindOfBodyIsFetchedWholeAndReadingChangesNothing(t *testing.T) {
	t.Parallel()
	text, huge, binary := long("é😀"), strings.Repeat("0123456789", 50_000), bytes.Repeat([]byte{0xff, 0, 1}, 200)
	queue := newQueue(t, message{Text: text}, message{Bytes: []byte(text)}, message{Text: huge}, message{Bytes: []byte(huge)}, message{Text: huge, Compressed: true},
		message{Text: "<a>", Type: localbroker.TypeMap}, message{Text: "b", Type: localbroker.TypeStream}, message{Text: text, NoUserID: true},
		message{Text: text, NoUserID: true, Properties: vars{"NATIVE_MESSAGE_ID": "native"}}, message{Bytes: binary}, message{Text: text, Type: localbroker.TypeObject})
	data, entries := identified(uint64(7), ""), identified([]byte{1, '\\', 'a'}, "")
	data.Value, data.Data, entries.Value = nil, [][]byte{[]byte(text)}, map[string]any{"n": int64(9007199254740993), "l": []any{true, 1.5}}
	sendAMQP(t, queue, identified("a", text), identified(amqp.UUID{1}, huge), data, entries, &amqp.Message{Value: text})
	state := func() string {
		return queueState(t, queue)() + attribute(t, queue, "MessagesAcknowledged") + attribute(t, queue, "DeliveringCount")
	}
	c, before := withAMQP(t), state()

	bodies := c.messages(queue, anyBody).at("*.body").items()
	want := []string{text, text, huge, huge, huge, `{"text":"<a>"}`, `["b"]`, text, text, "", "", text, huge, text, `{"l":[true,1.5],"n":9007199254740993}`, text}
	for i, body := range bodies {
		if noUserID := i == 7 || i == 15; noUserID && !artemis.AtLeast("2.38.0") {
			body.wantNotice("NOT_FETCHED", "2.38")
		} else if !body.at("complete").is("true") || want[i] != "" && body.at("text").text() != want[i] {
			t.Errorf("body %d is %.100s… with %s", i, body.at("text"), body.at("notices"))
		}
	}
	bodies[9].at("base64").want("%s", base64.StdEncoding.EncodeToString(binary))
	if object, _ := base64.StdEncoding.DecodeString(bodies[10].at("base64").text()); !bytes.HasPrefix(object, []byte{0xac, 0xed}) {
		t.Errorf("the Java object is %s", bodies[10])
	}
	second := c.queue(queue, "messages(page: 2, pageSize: 1) { nodes { messageId body { text } } }").at("messages.nodes.0")
	second.at("body.text").want("%s", text)
	c.queue(queue, "message(messageId: "+second.at("messageId").String()+") { ...on Message { body { text } } }").at("message.body.text").want("%s", text)

	if after := state(); after != before {
		t.Errorf("reading changed\n%s\nto\n%s", before, after)
	}
	if first := receive(t, queue, 1)[0]; first.DeliveryCount != 1 || first.Text != text {
		t.Errorf("a consumer then got %+v", first)
	}
}

func TestALongCoreStreamStaysCutSinceReadingOneWithBytesWouldDeadLetterIt(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Type: localbroker.TypeStream, Bytes: coreStream(t, []any{long(""), []byte{1}})})
	withAMQP(t).messages(queue, anyBody).at("0.body").wantNotice("NOT_FETCHED", "dead-letter", "management-message-attribute-size-limit")
	wantDepth(t, queue, 1)
}

func TestCutPropertiesAreFetchedWholeOnlyWhenTheyAreSelected(t *testing.T) {
	t.Parallel()
	_, dead := deadLetters(t, message{Text: long(""), Properties: vars{"trace": long("end"), "raw": []byte{1, 2}, "n": int16(3), "f": float32(0.1), "none": nil}})
	f, proxy := behindProxy(t, "", overAMQP())
	c := f.admin(t)

	c.messages(dead, "messageId origin { queue }")
	if proxy.Count("listConnections") > 0 {
		t.Error("it has connected over AMQP for nothing")
	}
	shown := c.messages(dead, "properties { name type value complete }").at("0.properties")
	shown.where("name", "trace").want(`{"name": "trace", "type": "STRING", "value": %s, "complete": true}`, long("end"))
	shown.where("name", "raw").want(`{"name": "raw", "type": "BYTES", "value": "AQI=", "complete": true}`)
	shown.where("name", "n").at("type").want(`"SHORT"`)
}

func TestMaskingAppliesToTheWholeBody(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, message{Text: `{"pad":"` + long("") + `","card":"4111"}`, Properties: vars{"card": long("1234")}}, message{Text: "4111", Type: localbroker.TypeMap})
	c := withAMQP(t)
	c.rule("cards", queue, inBody("card"), inBody("text"), inProperty("card", "LAST_FOUR"))

	c.bodies(queue).want(`[%s, %s]`, `{"pad":"`+long("")+`","card":"••••"}`, `{"text":"••••"}`)
	c.messages(queue, "properties { name value }").at("0.properties").where("name", "card").at("value").want(`"••••1234"`)
}

// wantUnfetched checks that a body stays cut, and why.
func (v value) wantUnfetched(mentions ...string) {
	v.t.Helper()
	v.at("complete").want(`false`)
	v.wantNotice("NOT_FETCHED", mentions...)
}

func TestMessagesThatCannotBeToldApartKeepTheirCutBodies(t *testing.T) {
	t.Parallel()
	c, queue := withAMQP(t), newQueue(t)
	sendAMQP(t, queue, identified("dup", long("0")), identified("ID:dup", long("1")), identified("alone", long("2")))

	bodies := c.messages(queue, anyBody).at("*.body").items()
	for _, twin := range bodies[:2] {
		twin.wantUnfetched("same user id")
	}
	bodies[2].at("text").want("%s", long("2"))
	for i, id := range c.messages(queue, "messageId").at("*.messageId").texts() {
		for _, fields := range []string{"message(messageId: " + id + ") { %s }", fmt.Sprintf("messages(pageSize: 1, page: %d)", i+1) + " { nodes { %s } }"} {
			if answer := c.queue(queue, fmt.Sprintf(fields, "body { text complete }")).String(); strings.Contains(answer, "true") && !strings.Contains(answer, long(fmt.Sprint(i))) {
				t.Errorf("message %d is shown as %s", i, answer)
			}
		}
	}
}

func TestMulticastCopiesInOneDeadLetterQueueAreToldApartByTheirOrigin(t *testing.T) {
	t.Parallel()
	dead, topic := newQueue(t), unique("topic")
	check(t, artemis.SetAddressSettings(t.Context(), topic, vars{"deadLetterAddress": dead}))
	subscribers := []string{createQueue(t, localbroker.Queue{Address: topic, Multicast: true}), createQueue(t, localbroker.Queue{Address: topic, Multicast: true})}
	send(t, topic, message{Text: long("a")})
	c := withAMQP(t)
	c.bodies(subscribers[1]).want(`[%s]`, long("a"))
	for _, queue := range subscribers {
		deadLetterAll(t, queue)
	}
	awaitDepth(t, dead, 2)
	hold(t, dead, 0)

	c.bodies(dead).want(`[%s, %s]`, long("a"), long("a"))
	c.queue(dead, "messages(page: 2, pageSize: 1) { nodes { body { text } } }").at("messages.nodes.0.body.text").want("%s", long("a"))
}

func TestAMessageThatIsConsumedMeanwhileNeverGetsItsTwinsBody(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendAMQP(t, queue, identified("dup", long("first")), identified("dup", long("second")))
	f, proxy := behindProxy(t, "", overAMQP())
	c := f.admin(t)
	release := proxy.Inject("listConnections", faultproxy.Hang)

	browsing := c.begin(c.queueDocument(queue, "messages(pageSize: 1) { nodes { "+anyBody+" } }"))
	eventually(t, "the page has been read", func() bool { return proxy.InFlight("listConnections") == 1 })
	receive(t, queue, 1)
	awaitDepth(t, queue, 1)
	release()
	browsing().at("data.queue.messages.nodes.0.body").wantUnfetched("left the queue")
}

func TestWhatTheBrokerCutsOverAMQPOrIsTooLargeIsNotPassedOffAsWhole(t *testing.T) {
	t.Parallel()
	sized := func(kilobytes int) message { return message{Bytes: bytes.Repeat([]byte("a"), kilobytes<<10)} }
	compressed := sized(120)
	compressed.Compressed = true
	queue := newQueue(t, compressed, sized(250), sized(150), sized(150), sized(1))

	bodies := withAMQP(t, "limits: {wholeMessageBytes: 200KiB, wholeRequestBytes: 400KiB}").messages(queue, anyBody).at("*.body").items()
	if bodies[0].at("text").text() != string(compressed.Bytes) {
		bodies[0].wantUnfetched("compressed")
	}
	bodies[1].wantUnfetched("limits.wholeMessageBytes")
	bodies[2].at("complete").want(`true`)
	bodies[3].wantUnfetched("limits.wholeRequestBytes")
	bodies[4].at("complete").want(`true`)
}

func TestNothingAttachesWhereThatWouldEmptyOrCreateAQueue(t *testing.T) {
	t.Parallel()
	prefix := unique("asks")
	odd, purging := createQueue(t, localbroker.Queue{Name: prefix + "?x=1", Address: unique("address")}), newQueue(t, texts(long(""))...)
	onBroker(t, "updateQueue(java.lang.String)", nil, asJSON(vars{"name": purging, "purge-on-no-consumers": true}))
	c := withAMQP(t)
	c.mutate("messageMove", merged(c.first(newQueue(t, texts(long(""))...)), to(odd))).succeeded()

	for queue, why := range map[string]string{purging: "purge-on-no-consumers", odd: "misreads the name"} {
		c.messages(queue, anyBody).at("0.body").wantUnfetched(why)
		c.queue(queue, `search(text: "x") { `+notices+" }").at("search").wantNotice("AMQP_NOT_USED", why)
		c.mutate("messageResend", merged(c.first(queue), because, vars{"edit": vars{"address": "DLQ"}})).refused("UNSUPPORTED", why)
		wantDepth(t, queue, 1)
	}
	if exists(t, prefix) {
		t.Errorf("a queue %s has been made", prefix)
	}
}

func TestWithAMQPDownOrLeadingElsewhereBrowsingAndPlainPublishingStillWork(t *testing.T) {
	anyVersion(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, silent.Close()) })
	other := ownBroker(t, localbroker.Options{})

	for address, why := range map[string]string{silent.Addr().String(): "cannot be reached over AMQP", other.AMQPURL: "is not what answers"} {
		queue := newQueue(t, texts(long(""))...)
		c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, "amqp: '"+address+"'"))).admin(t)
		page := c.queue(queue, "messages { "+notices+" nodes { "+anyBody+" } }").at("messages")
		page.wantNotice("NOT_FETCHED", why)
		page.at("nodes.0.body.text").want("%s", strings.Repeat("x", 256))
		c.publish(queue, vars{"text": "a"}).succeeded().wantNotice("AMQP_NOT_USED", why)
		c.publish(queue, vars{"text": "a", "priority": 9}).refused("BROKER_UNREACHABLE", why)
		awaitDepth(t, queue, 2)
		if _, err := other.QueueMBean(t.Context(), queue); err == nil {
			t.Errorf("%s has been made on the other broker", queue)
		}
		if checked := command(t, c.server.dir, "check"); checked.code != 1 || !strings.Contains(checked.stdout, why) {
			t.Errorf("fletch check gives %+v", checked)
		}
	}
}

func TestWithoutAMQPEachOfTheseNamesBothRemedies(t *testing.T) {
	anyVersion(t)
	c, queue := admin(t), newQueue(t, texts(long("needle"))...)
	const limit = "management-message-attribute-size-limit"

	c.messages(queue, anyBody).at("0.body").wantNotice("BODY_CUT", "`amqp`", limit)
	found := c.queue(queue, `search(text: "needle") { complete nodes { messageId } `+notices+" }").at("search")
	found.wantNotice("SEARCH_INCOMPLETE", "`amqp`", limit)
	found.at("nodes").want(`[]`)
	c.mutate("messageResend", merged(c.first(queue), because, vars{"edit": vars{}})).refused("UNSUPPORTED", "`amqp`", limit)
	for _, input := range []vars{{"priority": 4}, {"timeToLive": "1s"}, {"deliverAt": 1}, {"properties": []vars{{"name": "a", "value": "1", "type": "INT"}}}} {
		c.publish(queue, merged(input, vars{"text": "a"})).refused("UNSUPPORTED", "`amqp`")
	}
}
