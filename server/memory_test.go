package server

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"fletch/config"
	"fletch/memory"
	"fletch/ops"
	"fletch/policy"
	"fletch/store"
)

const (
	viewerQuery = `{"query": "{ viewer { subject } }"}`
	testBudget  = 64 << 20
)

// served is a server with no broker, and an admin's way to it.
type served struct {
	*Server
	t               *testing.T
	address, secret string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve also holds every test to giving back all the memory that it has taken.
func serve(t *testing.T, adjust ...func(*config.Config)) served {
	t.Parallel()
	cfg, log := config.Default(), slog.New(slog.DiscardHandler)
	cfg.Limits.MemoryBytes = testBudget
	for _, change := range adjust {
		change(&cfg)
	}
	db, err := store.Open(t.Context(), config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
	check(t, err)
	service, err := ops.New(t.Context(), cfg, db, log)
	check(t, err)
	secret, err := service.CreateFirstToken(t.Context(), policy.Local("test"))
	check(t, err)
	s := served{Server: New(service, cfg, log), t: t, secret: secret}
	web := httptest.NewUnstartedServer(s.Server)
	web.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.(*net.TCPConn).SetWriteBuffer(sendBuffer) }
	web.Start()
	s.address = web.Listener.Addr().String()
	t.Cleanup(func() {
		s.CloseStreams()
		web.Close()
		s.await("all memory has been given back", func() bool { return s.budget.Held() == 0 })
		check(t, db.Close())
	})
	return s
}

func (s served) await(what string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("it is still not so that %s, with %d bytes held", what, s.budget.Held())
		}
	}
}

// occupy takes memory as other requests would.
func (s served) occupy(bytes int) *memory.Account {
	others := s.budget.Open(memory.Request)
	others.Force(bytes)
	s.t.Cleanup(others.Close)
	return others
}

// begin sends a request on a connection of its own, and reads nothing.
func (s served) begin(method, target, accept, body string) net.Conn {
	conn, err := net.Dial("tcp", s.address)
	check(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: fletch\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nAccept: %s\r\nContent-Length: %d\r\n\r\n%s",
		method, target, s.secret, accept, len(body), body)
	check(s.t, err)
	return conn
}

// answerOn returns the status and the body.
func (s served) answerOn(conn net.Conn) string {
	s.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(s.t, err)
	defer response.Body.Close() //nolint:errcheck // only read from
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (s served) post(body string) string {
	s.t.Helper()
	return s.answerOn(s.begin(http.MethodPost, "/graphql", jsonType, body))
}

func (s served) connect() *websocket.Conn {
	dialer := websocket.Dialer{Subprotocols: []string{current.name}}
	conn, response, err := dialer.Dial("ws://"+s.address+"/graphql", http.Header{"Authorization": {"Bearer " + s.secret}})
	check(s.t, err)
	check(s.t, response.Body.Close())
	s.t.Cleanup(func() { _ = conn.Close() })
	check(s.t, conn.WriteJSON(map[string]string{"type": "connection_init"}))
	s.want(s.read(conn), "connection_ack")
	return conn
}

// start puts the id last, where it is found only by reading the whole message.
func (s served) start(conn *websocket.Conn, id, payload string) {
	check(s.t, conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"payload": %s, "type": "subscribe", "id": %q}`, payload, id)))
}

func (s served) read(conn *websocket.Conn) string {
	s.t.Helper()
	check(s.t, conn.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, text, err := conn.ReadMessage()
	check(s.t, err)
	return string(text)
}

func (s served) want(got string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.t.Errorf("got %.400s, want %s in it", got, part)
		}
	}
}

func withVariable(value string) string {
	return `{"query": "{ viewer { subject } }", "variables": {"v": ` + value + `}}`
}

func repeated(n int, field string) (fields string) {
	for i := range n {
		fields += fmt.Sprintf(" a%d: %s", i, field)
	}
	return fields
}

// largeAnswer is a request whose answer has about 4 MB, of few values.
func (s served) largeAnswer() string {
	s.want(s.post(`{"query": "mutation { tokenCreate(name: \"x\", reason: \"`+strings.Repeat("r", 4000)+`\") { outcome } }"}`), "SUCCEEDED")
	return `{"query": "{ auditEntries(first: 2) { ` + repeated(3, "nodes { ...f }") + ` } } fragment f on AuditEntry {` + repeated(160, "reason") + `}"}`
}

func TestVariablesAreBoundedBeforeTheyAreDecoded(t *testing.T) {
	s := serve(t)
	many := "[" + strings.Repeat("1,", mostValues) + "1]"
	s.want(s.post(withVariable(many)), "413", "LIMIT_EXCEEDED", "values")
	s.want(s.answerOn(s.begin(http.MethodGet, "/graphql?query=x&variables="+url.QueryEscape(`{"v":`+many+"}"), jsonType, "")), "413", "values")
	s.want(s.post(withVariable(`"\"`+many+`\\"`)), "200", "token:admin")

	socket := s.connect()
	s.start(socket, "many", withVariable(many))
	s.want(s.read(socket), `"id":"many"`, `"type":"error"`, "LIMIT_EXCEEDED")
	s.start(socket, "few", viewerQuery)
	s.want(s.read(socket), "token:admin")
}

func TestEachUseOfAVariableIsCounted(t *testing.T) {
	s := serve(t)
	using := func(n int) string {
		return `{"query": "query($v: [String!]) {` + repeated(n, "queueDepths(filter: {names: $v}) { depth }") + `}", "variables": {"v": [` + strings.Repeat(`"a",`, 10_000) + `"a"]}}`
	}
	s.want(s.post(using(2)), `{"data":{"a0":[]`)
	s.want(s.post(using(100)), "LIMIT_EXCEEDED", "limits.memoryBytes")
}

func TestAnAnswerIsBoundedByItsRealBytes(t *testing.T) {
	s := serve(t, func(c *config.Config) { c.Limits.AnswerBytes = 100_000 })
	s.want(s.post(s.largeAnswer()), "LIMIT_EXCEEDED", "limits.answerBytes", `"data":null`)
	s.want(s.post(`{"query": "{`+repeated(100, "__schema { types { description } }")+`}"}`), "limits.answerBytes")
}

func TestErrorsAreBoundedInNumberAndLength(t *testing.T) {
	s := serve(t)
	got := s.post(`{"query": "query($v: Int = 0) {` + repeated(150, "auditEntries(first: $v) { __typename }") + `}"}`)
	if n := strings.Count(got, `"message"`); n != mostErrors {
		t.Errorf("there are %d errors", n)
	}
	got = s.post(`{"query": "query($v: QueueOrder!) { queueDepths(orderBy: $v) { depth } }", "variables": {"v": "` + strings.Repeat("x", 1<<20) + `"}}`)
	if s.want(got, "INVALID_INPUT", "QueueOrder"); len(got) > 2*longestError {
		t.Errorf("the error has %d bytes", len(got))
	}
}

func TestWhileMemoryIsShortLargeWorkIsToldToTryAgainAndSmallIsAnswered(t *testing.T) {
	s := serve(t)
	large, socket := s.largeAnswer(), s.connect()
	others := s.occupy(testBudget - testBudget/16)
	upload := withVariable(`"` + strings.Repeat("x", 300<<10) + `"`)
	overHTTP, overEvents := s.begin(http.MethodPost, "/graphql", jsonType, large), s.begin(http.MethodPost, "/graphql", eventStreamType, large)
	uploading := s.begin(http.MethodPost, "/graphql", jsonType, upload)
	s.start(socket, "upload", upload)

	s.want(s.post(viewerQuery), "token:admin")
	s.want(s.answerOn(overHTTP), "200", "SERVER_BUSY", "Try again")
	s.want(s.answerOn(overEvents), "event: next", "SERVER_BUSY")
	s.want(s.answerOn(uploading), "503", "SERVER_BUSY")
	s.want(s.read(socket), `"id":"upload"`, "SERVER_BUSY")

	others.Close()
	s.start(socket, "large", large)
	if got := s.read(socket); strings.Count(got, strings.Repeat("r", 4000)) != 2*3*160 {
		t.Errorf("got %d bytes: %.200s", len(got), got)
	}
}

func TestASubscriptionThatDoesNotFitIsToldToTryAgain(t *testing.T) {
	s := serve(t)
	socket, lasting := s.connect(), s.budget.Open(memory.Update)
	defer lasting.Close()
	const subscription = `{"query": "subscription { queueDepths { depth } }"}`
	s.start(socket, "first", subscription)
	s.want(s.read(socket), `"id":"first"`, `"queueDepths":[]`)
	lasting.Force(testBudget / 2)
	events := s.begin(http.MethodPost, "/graphql", eventStreamType, subscription)
	s.start(socket, "second", subscription)
	s.want(s.read(socket), `"id":"second"`, "SERVER_BUSY")
	s.want(s.answerOn(events), "SERVER_BUSY", "event: complete")
}

func TestAMutationThatHasActedKeepsItsAnswer(t *testing.T) {
	s := serve(t, func(c *config.Config) { c.Limits.AnswerBytes = 10 })
	account := s.budget.Open(memory.Request)
	defer account.Close()
	ctx := memory.With(t.Context(), account)
	operation, faults := s.engine.prepare(ctx, request{Query: `mutation { tokenCreate(name: "kept") { outcome secret notices { code } } }`})
	if faults != nil {
		t.Fatal(faults)
	}
	s.occupy(testBudget)
	s.want(string(s.engine.answer(ctx, policy.Local("test"), operation).encode()), `{"data":{"tokenCreate":{"outcome":"SUCCEEDED","secret":"fletch_`)
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	stallers := map[string]func(s served){
		"HTTP":      func(s served) { s.begin(http.MethodPost, "/graphql", jsonType, s.largeAnswer()) },
		"events":    func(s served) { s.begin(http.MethodPost, "/graphql", eventStreamType, s.largeAnswer()) },
		"WebSocket": func(s served) { s.start(s.connect(), "1", s.largeAnswer()) },
		"half a request": func(s served) {
			conn := s.begin(http.MethodGet, "/healthz", jsonType, "")
			_, err := fmt.Fprintf(conn, "POST /graphql HTTP/1.1\r\nHost: fletch\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: 9000000\r\n\r\n%s",
				s.secret, strings.Repeat(" ", 4<<20))
			check(s.t, err)
		},
	}
	for name, stall := range stallers {
		holds := func(s served) {
			stall(s)
			s.await("the client holds memory", func() bool { return s.budget.Held() > 3<<20 })
		}
		t.Run(name+" after dropAfter", func(t *testing.T) {
			s := serve(t, func(c *config.Config) { c.Subscriptions.DropAfter = 500 * time.Millisecond })
			holds(s)
			s.await("it has been dropped", func() bool { return s.budget.Held() == 0 })
		})
		t.Run(name+" sooner for one who waits", func(t *testing.T) {
			s := serve(t, func(c *config.Config) { c.Subscriptions.DropAfter = time.Hour })
			holds(s)
			s.await("another has been given its memory", func() bool {
				other := s.budget.Open(memory.Request)
				defer other.Close()
				return other.Take(t.Context(), testBudget-testBudget/8) == nil
			})
		})
	}
}
