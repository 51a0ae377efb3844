package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
)

// anonymous makes n messages with no id and no time, which differ only past the cut, and returns their bodies too.
func anonymous(n int) (messages []*amqp.Message, bodies []string) {
	for i := range n {
		bodies = append(bodies, long(fmt.Sprintf("<%d>", i)))
		messages = append(messages, &amqp.Message{Value: bodies[i]})
	}
	return messages, bodies
}

func TestOnAQueueThatStandsStillMessagesWithNoIDAreShownByPosition(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	messages, bodies := anonymous(60)
	inMemory, paged, core := newQueue(t), queueWith(t, paging), newQueue(t)
	sendAMQP(t, inMemory, messages...)
	sendAMQP(t, paged, messages...)
	for _, body := range bodies {
		send(t, core, message{Text: body, NoUserID: true, Timestamp: time.UnixMilli(5000)})
	}
	if !artemis.AtLeast("2.38.0") {
		t.Skip("this broker cannot select a message with no user id")
	}

	for _, queue := range []string{inMemory, paged, core} {
		c.bodies(queue).want("%s", bodies)
		page := c.queue(queue, "messages(page: 11, pageSize: 5) { nodes { messageId body { text } } }").at("messages.nodes")
		page.at("*.body.text").want("%s", bodies[50:55])
		id := page.at("3.messageId").text()
		c.queue(queue, "message(messageId: "+id+") { body { text } }").at("message.body.text").want("%s", bodies[53])
		c.search(queue, "<53>").wantFound(1, 60, true).at("nodes.0.messageId").want("%s", id)
	}
	shallow := withAMQP(t, "limits: {lookupMessages: 20}")
	shallow.queue(inMemory, "messages(page: 30, pageSize: 1) { nodes { "+anyBody+" } }").
		at("messages.nodes.0.body").wantUnfetched("too many like it come first")
}

func TestAPositionIsNotTrustedOnceTheQueueHasMoved(t *testing.T) {
	t.Parallel()
	messages, _ := anonymous(3)
	queue := newQueue(t)
	sendAMQP(t, queue, messages...)
	f, proxy := behindProxy(t, "", overAMQP())
	c := f.admin(t)
	head := listedID(t, queue, "listMessagesAsJSON(java.lang.String)", "")
	release := proxy.Inject("AMQUserID IS NULL", faultproxy.HangAfter)

	browsing := c.begin(c.queueDocument(queue, "messages(pageSize: 2) { nodes { "+anyBody+" } }"))
	eventually(t, "the positions have been read", func() bool { return proxy.Held("AMQUserID IS NULL") == 1 })
	onQueue(t, queue, "removeMessage(long)", nil, head)
	release()
	for _, body := range browsing().at("data.queue.messages.nodes.*.body").items() {
		body.wantUnfetched("the queue is moving")
	}
}

func TestWhileAQueueHasAConsumerAMessageWithAnIDOfItsOwnIsShown(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, message{Text: "held"}, message{Text: long("core")})
	timeless := &amqp.Message{Value: long("timeless"), Properties: &amqp.MessageProperties{MessageID: "timeless"}}
	sendAMQP(t, queue, identified("chosen", long("amqp")), timeless, &amqp.Message{Value: long("no id")},
		identified("dup", long("a")), identified("dup", long("b")))
	hold(t, queue, 1)
	c := withAMQP(t)

	bodies := c.messages(queue, anyBody).at("*.body").items()
	for i, end := range []string{"core", "amqp", "timeless"} {
		bodies[i].at("text").want("%s", long(end))
	}
	bodies[3].wantUnfetched("no user id")
	c.queue(queue, "messages(page: 5, pageSize: 1) { nodes { "+anyBody+" } }").
		at("messages.nodes.0.body").wantUnfetched("same user id")
}

func TestATwinThatIsInTheQueueOnlyBetweenTheTwoBrowsesLendsNoBody(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendAMQP(t, queue, identified("dup", long("twin")), identified("dup", long("wanted")))
	giveBack := hold(t, queue, 1)
	f, proxy := behindProxy(t, "", overAMQP())
	c := f.admin(t)
	const byKey = "AMQUserID IN"
	connect := proxy.Inject("listConnections", faultproxy.Hang)

	browsing := c.begin(c.queueDocument(queue, "messages { nodes { "+anyBody+" } }"))
	eventually(t, "the first browse is over", func() bool { return proxy.InFlight("listConnections") == 1 })
	giveBack()
	eventually(t, "the twin is back", func() bool { return attribute(t, queue, "DeliveringCount") == "0" })
	browseAgain := proxy.Inject(byKey, faultproxy.Hang)
	connect()
	eventually(t, "the twin has been fetched", func() bool { return proxy.InFlight(byKey) == 1 })
	hold(t, queue, 1)
	browseAgain()
	browsing().at("data.queue.messages.nodes.0.body").wantUnfetched("same user id")
}

// slowAMQP relays AMQP to the shared broker. From the first reply with "xxxx" in it, the broker seems silent for so long.
func slowAMQP(t *testing.T, silence time.Duration) (setting string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	relay := func(client net.Conn) {
		defer client.Close() //nolint:errcheck // the test is over with it
		server, err := net.Dial("tcp", strings.TrimPrefix(artemis.AMQPURL, "amqp://"))
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(&stallingWriter{Writer: client, silence: silence, over: t.Context().Done()}, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return fmt.Sprintf("amqp: %q", listener.Addr())
}

type stallingWriter struct {
	io.Writer
	silence time.Duration
	over    <-chan struct{}
	stalled bool
}

func (w *stallingWriter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "xxxx") && !w.stalled {
		w.stalled = true
		select {
		case <-time.After(w.silence):
		case <-w.over:
		}
	}
	return w.Writer.Write(p)
}

func TestLargeBodiesAreWaitedForLonger(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 20, message{Bytes: []byte(strings.Repeat("x", 1<<20))})
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, slowAMQP(t, 4*time.Second)))).admin(t)

	for _, complete := range c.messages(queue, "body { complete }").at("*.body.complete").items() {
		complete.want(`true`)
	}
}

func TestAMessageThatDoesNotComeInTimeIsNotSaidToHaveLeft(t *testing.T) {
	anyVersion(t)
	idle, consumed := newQueue(t, texts(long(""))...), newQueue(t, texts(long(""))...)
	hold(t, consumed, 0)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL, slowAMQP(t, time.Hour)))).admin(t)

	const browse = "messages { nodes { " + anyBody + " } }"
	first, second := c.begin(c.queueDocument(idle, browse)), c.begin(c.queueDocument(consumed, browse))
	c.search(idle, "x").wantFound(0, 0, false).wantNotice("SEARCH_INCOMPLETE", "was slow")
	first().at("data.queue.messages.nodes.0.body").wantUnfetched("was slow")
	second().at("data.queue.messages.nodes.0.body").wantUnfetched("was slow")
}
