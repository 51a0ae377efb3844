package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

// search gives what a search finds, with the arguments after the text.
func (c client) search(queue, text string, more ...string) value {
	c.t.Helper()
	return c.queue(queue, fmt.Sprintf("search(text: %s %s) { scanned complete %s nodes { messageId timestamp body { text } } }", asJSON(text), strings.Join(more, " "), notices)).at("search")
}

func (v value) wantFound(found, scanned int, complete bool) value {
	v.t.Helper()
	if len(v.at("nodes").items()) != found || !v.at("scanned").is("%s", scanned) || !v.at("complete").is("%s", complete) {
		v.t.Errorf("want %d found among %d, complete: %v, got %.2000s", found, scanned, complete, v)
	}
	return v
}

func TestSearchFindsTextInWholeBodiesAndPropertiesAndGivesIDsThatWork(t *testing.T) {
	t.Parallel()
	queue := filled(t, 2500, message{Text: "hay", Properties: vars{"region": "us"}})
	send(t, queue, message{Text: long("needle"), Properties: vars{"region": "eu"}}, message{Text: "p", Properties: vars{"trace": long("a needle")}}, message{Text: "Needle"},
		message{Text: strings.Repeat("x", 200_000) + "needle"}, message{Bytes: []byte("\xffneedle")}, message{Text: "needle", Type: localbroker.TypeMap}, message{Text: "n", Properties: vars{"n": 9876543}})
	sendAMQP(t, queue, identified("a", long("needle")))
	c := withAMQP(t)

	found := c.search(queue, "needle").wantFound(6, 2508, true)
	found.at("nodes.0.body.text").want("%s", long("needle"))
	c.search(queue, "9876543").wantFound(1, 2508, true)
	c.search(queue, "needle", `selector: "region = 'eu'"`).wantFound(1, 1, true)
	c.search(queue, "hay", "first: 3").wantFound(3, 3, false).wantNotice("SEARCH_INCOMPLETE", "`first`")
	c.search(newQueue(t), "needle").wantFound(0, 0, true)
	c.sendQueue(queue, `search(text: "") { scanned }`).wantError("INVALID_INPUT")

	for _, m := range found.at("nodes").items() {
		ref := merged(c.named(queue), vars{"messageId": m.at("messageId").raw, "timestamp": m.at("timestamp").raw})
		c.mutate("messageDelete", merged(because, vars{"message": ref})).succeeded()
	}
	c.search(queue, "needle").wantFound(0, 2502, true)
}

func TestSearchGivesNoIDForAFindThatCouldBeAnother(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	sendAMQP(t, queue, identified("dup", long("hay")), identified("dup", long("needle")), identified("twin", "hay"), identified("twin", "needle"))

	found := withAMQP(t).search(queue, "needle").wantFound(1, 4, false)
	found.wantNotice("SEARCH_INCOMPLETE", "1 message more")
	found.at("nodes.0.body.text").want(`"needle"`)
}

func TestSearchKeepsToItsBudgetAndSaysSo(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 100, message{Text: strings.Repeat("x", 1000)})
	withAMQP(t, "limits: {searchMessages: 30}").search(queue, "y").wantFound(0, 30, false).wantNotice("SEARCH_INCOMPLETE", "limits.searchMessages")
	withAMQP(t, "limits: {searchBytes: 9500}").search(queue, "y").wantFound(0, 10, false).wantNotice("SEARCH_INCOMPLETE", "limits.searchBytes")

	f, proxy := behindProxy(t, "limits: {searchTime: 200ms}", overAMQP())
	defer proxy.Inject("countMessages", faultproxy.Hang)()
	f.admin(t).search(queue, "y", `selector: "a IS NULL"`).wantFound(0, 0, false).wantNotice("SEARCH_INCOMPLETE", "limits.searchTime")
}

func TestSearchStopsWhenItsCallerLeaves(t *testing.T) {
	anyVersion(t)
	queue := filled(t, 10)
	f, proxy := behindProxy(t, "limits: {searchTime: 1h}", overAMQP())
	c := f.admin(t)
	defer proxy.Inject("countMessages", faultproxy.Hang)()
	browsers := func() string {
		var listed string
		if err := artemis.Exec(t.Context(), artemis.BrokerMBean(), "listConsumers(java.lang.String,int,int)", &listed, asJSON(vars{"field": "queue", "operation": "EQUALS", "value": queue}), 1, 10); err != nil {
			return "" // it throws while a session closes
		}
		return parse(t, []byte(listed)).at("count").text()
	}

	ctx, leave := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url+"/graphql", strings.NewReader(requestBody(c.queueDocument(queue, `search(text: "y", selector: "a IS NULL") { scanned }`), nil)))
	check(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.secret}}
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	eventually(t, "the search has attached", func() bool { return browsers() == "1" })
	leave()
	eventually(t, "the search has left the queue", func() bool { return browsers() == "0" })
}

func TestSearchSeesOnlyTheMaskedView(t *testing.T) {
	t.Parallel()
	secret := message{Text: `{"card":"4111","note":"visible"}`, Properties: vars{"card": "4111"}}
	dead := newQueue(t)
	queue := queueWith(t, vars{"deadLetterAddress": dead}, secret)
	twin := identified("a", secret.Text)
	twin.ApplicationProperties = secret.Properties
	sendAMQP(t, queue, twin)
	deadLetterAll(t, queue)
	awaitDepth(t, dead, 2)

	for _, c := range []client{withAMQP(t), ownServer(t)} {
		c.maskCards(queue)
		if right, wrong := c.search(dead, "4111").wantFound(0, 2, true), c.search(dead, "5500"); right.String() != wrong.String() {
			t.Errorf("a right guess gives %s, and a wrong one %s", right, wrong)
		}
		c.search(dead, "visible").wantFound(2, 2, true).at("nodes.1.body.text").want("%s", `{"card":"••••","note":"visible"}`)
		desk := c.seeing(queue)
		desk.search(dead, "4111", "keepMasked: true").wantFound(0, 2, true)
		c.unmaskedReads(dead).want(`[]`)
		desk.search(dead, "4111").wantFound(2, 2, true)
		desk.search(dead, "5500").wantFound(0, 2, true)
		c.unmaskedReads(dead).at("*.rules").want(`[["cards"], ["cards"]]`)
		c.server.wantNoTrace(t, `"4111`)
	}
}

func TestWithoutAMQPSearchReadsWhatManagementShows(t *testing.T) {
	t.Parallel()
	queue := filled(t, 1500, message{Text: "hay"})
	send(t, queue, message{Text: "needle", Properties: vars{"mode": "PERSISTENT"}})

	admin(t).search(queue, "needle").wantFound(1, 1501, true)
	withAMQP(t).search(queue, "needle", `selector: "mode = 'PERSISTENT'"`).wantFound(1, 1, true).wantNotice("AMQP_NOT_USED", "rewrite")
	send(t, queue, texts(long(""))...)
	admin(t).search(queue, "needle").wantFound(1, 1502, false)
}

func TestSearchFindsAValueAsABrowseShowsIt(t *testing.T) {
	t.Parallel()
	c, queue := withAMQP(t), newQueue(t, message{Text: "a", Properties: vars{"whole": 5.0, "big": 12345678.5, "huge": 1e30, "small": float32(0.1)}})
	m := identified("a", "b")
	m.Properties.ContentType, m.Properties.ReplyToGroupID = new("application/needle"), new("a-group")
	m.Annotations = amqp.Annotations{"x-opt-order": int64(777123)}
	sendAMQP(t, queue, m)
	shown := c.messages(queue, "properties { value }").String()
	for _, text := range []string{"5.0", "12345678.5", "1e+30", "0.1", "application/needle", "a-group", "777123"} {
		wantContains(t, shown, asJSON(text))
		c.search(queue, text).wantFound(1, 2, true)
	}
}

func TestSearchDoesNotFindAHiddenValueUnderItsAMQPName(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	for i, name := range []string{"JMS_AMQP_ContentType", "JMS_AMQP_ContentEncoding", "JMS_AMQP_ReplyToGroupID", "_AMQ_GROUP_SEQUENCE", "JMS_AMQP_MA_card"} {
		queue := newQueue(t, message{Text: "a", Properties: vars{name: []any{"4111", 4111}[i/3]}})
		c.rule(fmt.Sprint("r", i), queue, inProperty(name))
		c.search(queue, "4111").wantFound(0, 1, true)
	}
}
