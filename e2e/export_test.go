package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func TestAnExportHasWholeMessagesConsumesNothingAndIsInTheTrail(t *testing.T) {
	t.Parallel()
	c := withAMQP(t, `cors: {allowedOrigins: ["https://desk.example"]}`)
	origin, dead := deadLetters(t,
		message{Text: long("<é>"), Priority: new(7), Properties: vars{"tenant": "acme", "total": int64(1<<53 + 1)}},
		message{Bytes: []byte{0xff, 0}, Properties: vars{"tenant": "other"}})
	send(t, dead, message{Text: "stray", Properties: vars{"tenant": "acme"}})
	before := queueState(t, dead)()

	e := c.export(dead).wantComplete()
	e.first.at("version").want("1")
	e.first.at("queue").want("%s", dead)
	m := e.messages.at("0")
	m.at("body").want(`{"type": "TEXT", "text": %s}`, long("<é>"))
	m.at("properties").want(`{"tenant": {"type": "STRING", "value": "acme"}, "total": {"type": "LONG", "value": "9007199254740993"}}`)
	m.at("priority").want("7")
	m.at("origin.address").want("%s", origin)
	e.messages.at("*.userId").want(c.messages(dead, "userId").at("*.userId").String())
	e.messages.at("1.body").want(`{"type": "BYTES", "base64": "/wA="}`)
	if after := queueState(t, dead)(); after != before {
		t.Errorf("the queue went from\n%s\nto\n%s", before, after)
	}
	entries := c.trail(vars{"action": "messagesExport"}, "outcome queue detail")
	entries.at("*.outcome").want(`["SUCCEEDED", "STARTED"]`)
	entries.at("0.detail").want(`{"count": 3, "masked": 0, "skipped": 0, "complete": true}`)

	c.export(dead, "selector", "tenant LIKE 'ac%'").wantComplete().messages.at("*.body.text").want("%s", []string{long("<é>"), "stray"})
	c.export(dead, "selector", "tenant = 'acme'", "originalAddress", origin).wantComplete().ending.at("count").want("1")
	c.export(dead, "selector", "tenant = 'nobody'").wantComplete().ending.at("count").want("0")
	c.export(dead, "limit", "2").ending.want(`{"count": 2, "skipped": 0, "complete": true, "limited": true}`)
	c.export(dead, "limit", "3", "selector", "").ending.want(`{"count": 3, "skipped": 0, "complete": true}`)
	wantContains(t, c.http(http.MethodGet, c.exportPath(dead), "", "Origin", "https://desk.example").header.Get("Access-Control-Allow-Origin"), "desk.example")

	client{t: t, server: c.server}.wantExportRefused(c.exportPath(dead), http.StatusUnauthorized, "UNAUTHENTICATED")
	c.server.with(t, vars{"role": "viewer"}).wantExportRefused(c.exportPath(dead), http.StatusForbidden, "FORBIDDEN", "messages.read")
	c.trail(vars{"action": "messagesExport", "outcome": "REFUSED"}, "errorCode").want(`[{"errorCode": "FORBIDDEN"}]`)
	c.server.with(t, vars{"role": "reader", "queue": origin}).wantExportRefused(c.exportPath(dead), http.StatusNotFound, "NOT_FOUND")
	missing := unique("missing")
	if c.wantExportRefused(c.exportPath(missing), http.StatusNotFound, "NOT_FOUND"); exists(t, missing) {
		t.Error("the export has made its queue")
	}
	c.wantExportRefused(c.exportPath(dead, "selector", "a ="), http.StatusBadRequest, "INVALID_SELECTOR")
	for _, more := range []string{"&selecter=a", "&selector=a%20LIKE%20'%'", "&limit=0", "&queue=other"} {
		c.wantExportRefused(c.exportPath(dead)+more, http.StatusBadRequest, "INVALID_INPUT")
	}
	admin(t).wantExportRefused(c.exportPath(dead), http.StatusUnprocessableEntity, "UNSUPPORTED", "`amqp`")
}

func TestABinIsExportedWithTheOriginsAndTheMasksThatItsMessagesHad(t *testing.T) {
	needsPacing(t)
	c := withAMQP(t)
	first, second, dead := twoOrigins(t)
	send(t, second, carded("4111"))
	deadLetterAll(t, second)
	awaitDepth(t, dead, 5)
	c.maskCards(second)
	bin := c.park(c.all(dead))
	path, desk := binExportPath(bin), c.seeing("*")

	whole := desk.exportAt(path).wantComplete()
	whole.first.at("bin").want("%s", bin)
	whole.first.at("queue").want("%s", dead)
	whole.messages.at("*.body.text").want("%s", []string{"a", "b", "c", `{"card":"4111"}`, "d"})
	c.unmaskedReads(dead).at("*.detail.bin").want("[%s]", bin)
	c.trail(vars{"action": "messagesExport", "outcome": "SUCCEEDED", "queue": dead}, "detail").at("*.detail.bin").want("[%s]", bin)
	if masked := c.exportAt(path).wantComplete(); strings.Contains(masked.text, "4111") || strings.Count(masked.text, `"masked":true`) != 2 {
		t.Errorf("a masked caller gets:\n%s", masked.text)
	}
	c.exportAt(path + "&limit=2").ending.want(`{"count": 2, "skipped": 0, "complete": true, "limited": true}`)
	c.bin(bin, "count { value }").at("count.value").want("5")

	copied := newQueue(t)
	desk.importLines(copied, whole.text).wantImported(5)
	c.finish("bulkRetry", c.matching(copied, vars{"originalAddress": first}), paced).wantCounts(2, 0)
	c.bodies(first).want(`["a", "b"]`)

	c.wantExportRefused(path+"&selector=a%3D1", http.StatusBadRequest, "INVALID_INPUT", "whole")
	c.wantExportRefused(c.exportPath(binAddresses(t, artemis, bin)[0]), http.StatusForbidden, "FORBIDDEN", "bin")
	c.server.with(t, vars{"role": "viewer"}).wantExportRefused(path, http.StatusForbidden, "FORBIDDEN", "messages.read")
	c.server.with(t, vars{"role": "reader", "queue": first}).wantExportRefused(path, http.StatusNotFound, "NOT_FOUND")
	c.trail(vars{"action": "messagesExport", "outcome": "REFUSED"}, "errorCode").at("*.errorCode").want(`["NOT_FOUND", "FORBIDDEN", "FORBIDDEN"]`)
}

func TestAnExportSaysWhatItLeavesOutAndGoesOnPastIt(t *testing.T) {
	t.Parallel()
	c := withAMQP(t, "limits: {wholeMessageBytes: 1MiB}")
	q := newQueue(t,
		message{Text: "first"},
		message{Type: localbroker.TypeMap, Bytes: coreMap(t, vars{"initial": coreChar('x')})},
		message{Type: localbroker.TypeGeneric, Bytes: []byte("raw")},
		message{Type: localbroker.TypeGeneric, Bytes: []byte{0, 1}, NoUserID: true},
		message{Type: localbroker.TypeGeneric},
		message{Bytes: make([]byte, 300_000), Compressed: true},
		message{Bytes: make([]byte, 2<<20)})
	sendAMQP(t, q, &amqp.Message{Value: amqp.Symbol("s")}, &amqp.Message{Value: []int32{1}}, &amqp.Message{Value: map[any]any{int32(1): "a"}},
		&amqp.Message{Data: [][]byte{{1}, {2}}}, &amqp.Message{Value: "last"})
	awaitDepth(t, q, 12)

	e := c.export(q)
	e.messages.at("*.body.type").want(`["TEXT", "GENERIC", "TEXT"]`)
	e.ending.at("skipped").want("9")
	e.ending.at("complete").want("false")
	wantContains(t, e.ending.String(), "a char", "2 messages. It is a core message of no type", "compressed", "wholeMessageBytes", "symbol", "array", "key", "several")
	wantDepth(t, q, 12)

	busy := newQueue(t, message{Text: "held"}, message{Text: "waits"}, scheduled(message{}))
	hold(t, busy, 1)
	c.export(busy).wantIncomplete("SCHEDULED_LEFT_OUT", "IN_FLIGHT_LEFT_OUT").messages.at("*.body.text").want(`["waits"]`)

	paged := c.export(pagingQueue(t, 60)).wantComplete()
	paged.messages.at("59.body.text").want(`"59"`)
}

// tooLongForBuffers makes a queue whose export cannot end while its client does not read.
func tooLongForBuffers(t *testing.T) (queue string, n int) {
	t.Helper()
	return filled(t, 400, message{Bytes: []byte(`{"card":"4111","pad":"` + strings.Repeat("x", 60_000) + `"}`)}), 400
}

func TestAnExportFollowsWhatChangesWhileItStreams(t *testing.T) {
	anyVersion(t)
	c := withAMQP(t)
	q, n := tooLongForBuffers(t)
	wantCutShort := func(e exported, code string) {
		t.Helper()
		if e.wantIncomplete(code); len(e.messages.items()) >= n {
			t.Errorf("it went on to its end after %s", code)
		}
	}

	finish := c.beginExport(q)
	send(t, q, message{Text: "behind"})
	finish().wantComplete().ending.at("count").want("%s", n)

	reader := c.reader()
	finish = reader.beginExport(q)
	c.mutate("tokenRevoke", vars{"name": reader.name}).succeeded()
	wantCutShort(finish(), "UNAUTHENTICATED")

	reader = c.server.with(t, vars{"role": "viewer"})
	grant := c.mutate("grantCreate", vars{"input": vars{"subject": "token:" + reader.name, "role": "reader"}}, "grant { id }").at("grant.id").text()
	finish = reader.beginExport(q)
	c.mutate("grantDelete", id(grant)).succeeded()
	wantCutShort(finish(), "FORBIDDEN")
	c.trail(vars{"action": "messagesExport", "outcome": "FAILED"}, "errorCode").at("*.errorCode").want(`["FORBIDDEN", "UNAUTHENTICATED"]`)

	finish = c.beginExport(q)
	c.maskCards(q)
	if e := finish(); e.messages.at("0").has("masked") || strings.Contains(e.messages.items()[n-1].String(), "4111") {
		t.Error("a new rule has not masked the rest")
	}

	c.beginExport(q)
	check(t, c.server.stop())
	check(t, c.server.start(nil))
	c.trail(vars{"action": "messagesExport"}, "errorCode").at("0.errorCode").want(`"SERVER_BUSY"`)
}

func TestAnExportWhoseClientStopsReadingIsDropped(t *testing.T) {
	anyVersion(t)
	c := withAMQP(t, "subscriptions: {dropAfter: 1s}")
	q, _ := tooLongForBuffers(t)
	c.beginExport(q)
	eventually(t, "it has ended", func() bool {
		return len(c.trail(vars{"action": "messagesExport", "outcome": "FAILED"}, "id").items()) == 1
	})
}

func TestAMaskedCallerExportsMaskedLinesWhichCannotBeImported(t *testing.T) {
	t.Parallel()
	c := withAMQP(t)
	origin, dead := deadLetters(t, carded("4111"))
	send(t, dead, carded("5500"))
	c.maskCards(origin)

	e := c.export(dead).wantComplete()
	m := e.messages.at("0")
	m.at("masked").want("true")
	m.at("body.text").want("%s", `{"card":"`+hidden+`"}`)
	m.at("properties").want(`{"card": {"type": "STRING", "value": %s}, "region": {"type": "STRING", "value": "eu"}}`, hidden)
	e.messages.at("1.body.text").want("%s", carded("5500").Text)
	c.importLines(dead, e.text).refused("INVALID_INPUT", "Line 2", "masked")
	c.export(dead, "selector", "card = '4111'").wantIncomplete("MASKED_LEFT_OUT").ending.at("count").want("0")
	c.wantExportRefused(c.exportPath(origin, "selector", "card = '4111'"), http.StatusForbidden, "MASKED")
	c.unmaskedReads(dead).want("[]")

	desk := c.seeing("*")
	desk.export(dead, "keepMasked", "true").messages.at("0.masked").want("true")
	c.unmaskedReads(dead).want("[]")
	whole := desk.export(dead).wantComplete()
	c.unmaskedReads(dead).at("*.rules").want(`[["cards"]]`)

	// An imported dead letter is masked by its origin like any other.
	other := newQueue(t)
	c.importLines(other, whole.text).wantImported(2)
	c.bodies(other).want("%s", []string{`{"card":"` + hidden + `"}`, carded("5500").Text})
	c.export(other).messages.at("0.masked").want("true")
	c.export(other, "selector", "card = '4111'").ending.at("count").want("0")
	c.queue(other, `messages(selector: "card LIKE '4%'") { nodes { messageId } }`).at("messages.nodes").want("[]")
	c.server.wantNoTrace(t, "'4111'")
}

// The broker dead-letters a core stream with bytes if it is sent over AMQP, even to a browser.
func TestAStreamThatTheBrokerCannotConvertIsNeverReadOverAMQP(t *testing.T) {
	t.Parallel()
	c, dead := withAMQP(t), newQueue(t)
	stream := func(items ...any) message { return message{Type: localbroker.TypeStream, Bytes: coreStream(t, items)} }
	anonymous := stream(int32(1), []byte{1})
	anonymous.NoUserID, anonymous.Timestamp = true, time.UnixMilli(1)
	q := queueWith(t, vars{"deadLetterAddress": dead},
		message{Text: long("first")}, stream("a", []byte{1}), anonymous, message{Type: localbroker.TypeStream, Text: "longer than nine"}, message{Text: long("last")})

	e := c.export(q).wantIncomplete("SKIPPED")
	e.ending.at("skipped").want("2")
	e.messages.at("*.body.type").want(`["TEXT", "STREAM", "TEXT"]`)
	c.messages(q, "body { complete notices { code message } }").at("1.body").wantNotice("NOT_FETCHED", "stream")
	c.queue(q, `search(text: "last") { complete scanned }`).at("search").want(`{"complete": false, "scanned": 3}`)

	taker, err := connectDirectly(t, patience).Writer.OpenTaker(t.Context(), anycast(q))
	check(t, err)
	taken, err := taker.Take(t.Context(), 5)
	check(t, err)
	rest, err := taker.Take(t.Context(), 3)
	if _, passedOver := taker.Left(); err != nil || len(taken) != 2 || passedOver != 2 || len(rest) != 3 {
		t.Errorf("a taker refused %d, passed over %d, and then got %d, %v", len(taken), passedOver, len(rest), err)
	}
	taker.Close()
	wantDepth(t, q, 5)
	wantDepth(t, dead, 0)

	// The other way it works.
	c.importLines(dead, `{"body":{"type":"STREAM","items":[{"type":"BYTES","value":"AQ=="}]}}`).wantImported(1)
	if got := receive(t, dead, 1); len(got) != 1 || !bytes.Equal(got[0].Bytes, stream([]byte{1}).Bytes) {
		t.Errorf("a core consumer got %v", got)
	}
}

func TestAStreamThatTheBrokerCannotConvertIsFoundHoweverDeepItLies(t *testing.T) {
	t.Parallel()
	c, dead := withAMQP(t), newQueue(t)
	q := queueWith(t, vars{"deadLetterAddress": dead})
	// The look's pages double: these are the first of its third page, and one in the second half of that.
	for _, before := range []int{8000, 6000} {
		sendMany(t, q, before, message{Text: "plain"})
		send(t, q, message{Type: localbroker.TypeStream, Bytes: coreStream(t, []any{[]byte{1}})})
	}
	sendMany(t, q, 2500, message{Text: "plain"})

	ending := c.export(q).wantIncomplete("SKIPPED").ending
	ending.at("count").want("16500")
	ending.at("skipped").want("2")
	c.queue(q, `search(text: "absent") { complete scanned }`).at("search").want(`{"complete": false, "scanned": 8000}`)
	wantDepth(t, q, 16502)
	wantDepth(t, dead, 0)
}
