package e2e

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func TestTheShellListsCountsAndBrowses(t *testing.T) {
	anyVersion(t)
	c := user(t, "reader")
	dead := newQueue(t, failedIn("orders"), failedIn("orders"), failedIn("mail"), tagged("x"))
	c.awaitListed(map[string]int{dead: 4})

	wantContains(t, c.shell(0, "queues", dead+"*").stdout, "DEPTH", open+"  "+dead+"  4 ")
	c.shell(0, "queues", dead, "--json").json(t).at("*.depth").want("[4]")
	c.shell(0, "queues", dead+".none", "--json").json(t).want("[]")
	wantContains(t, c.shell(3, "findings", "--broker", "opne-1").stderr, "opne-1", open)
	c.shell(3, "action", "list", "--broker", "opne-1")
	c.shell(3, "bin", "list", "--broker", "opne-1")
	shared.with(t).shell(3, "findings")

	if counted := c.shell(0, "count", dead, "--selector", "t IS NULL").stdout; counted != "3\n" {
		t.Errorf("count printed %q", counted)
	}
	wantContains(t, c.shell(0, "count", dead, "--by-origin").stdout, "orders  2", "mail    1")
	c.shell(0, "count", dead, "--by-origin", "--json").json(t).at("buckets.*.count").want("[2, 1, 1]")

	page := c.shell(0, "browse", dead, "--limit", "3")
	if strings.Count(page.stdout, "\n") != 4 {
		t.Errorf("want a heading and three rows, and no notice among them:\n%s", page.stdout)
	}
	wantContains(t, page.stderr, "note: ", "--page 2")
	wantContains(t, c.shell(0, "browse", dead, "--selector", "t = 'x'", "--full").stdout, "t (STRING) = x")
	c.shell(0, "browse", dead, "--from-end", "--limit", "2", "--json").json(t).at("*.body.text").want(`["x", "mail"]`)
	wantContains(t, c.shell(3, "browse", dead, "--selector", "t = ").stderr, "INVALID_SELECTOR")
	wantContains(t, c.shell(3, "browse", dead, "--limit", "100000").stderr, "--limit is 100000")
	wantContains(t, c.shell(3, "count", dead+".none").stderr, "NOT_FOUND")
	wantContains(t, user(t, "viewer").shell(3, "browse", dead).stderr, "FORBIDDEN")
}

func TestTheShellShowsAFindingAndWhatMasksAllow(t *testing.T) {
	anyVersion(t)
	c := ownServer(t)
	queue := newQueue(t, carded("4111111111111111"))
	c.maskCards(queue)
	for _, form := range []string{"--full", "--json"} {
		if shown := c.shell(0, "browse", queue, "--broker", open, form).stdout; strings.Contains(shown, "4111") || !strings.Contains(shown, "••••") {
			t.Errorf("the card is not masked in:\n%s", shown)
		}
	}

	live := c.launchShell(nil, "findings", queue, "--broker", open, "--min-severity", "info", "--watch", "--json")
	live.prints(`\[.*\]\n`)
	c.mutate("queuePause", c.named(queue)).succeeded()
	live.prints(`"code":"QUEUE_PAUSED"`)
	live.interrupted().exits(0)
	wantContains(t, c.shell(0, "findings", queue, "--min-severity", "info").stdout, "SEVERITY", queue, "QUEUE_PAUSED")
}

func TestTheBrokerMayBeLeftOutOnlyWhereOneHasTheQueue(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, texts("a")...)
	wantContains(t, admin(t).shell(2, "count", queue).stderr, "--broker", open, guarded)
	admin(t).shell(0, "count", queue, "--broker", guarded)
	admin(t).shell(3, "count", queue+".none")
	shared.with(t, vars{"role": "viewer", "broker": open}, vars{"role": "viewer", "broker": guarded, "queue": "other"}).shell(0, "count", queue)

	gone := httptest.NewServer(nil)
	gone.Close()
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL), brokerAt("down", gone.URL))).admin(t)
	c.awaitState("ACTIVE")
	wantContains(t, c.shell(0, "count", queue).stderr, "down could not be asked")
	wantContains(t, c.shell(2, "delete", queue, "--all", "--yes", "--reason", "a test").stderr, "down", "--broker")
	c.shell(1, "count", queue, "--broker", "down")
	c.shell(1, "delete", queue, "--all", "--yes", "--reason", "a test", "--broker", "down")
	wantDepth(t, queue, 1)
}

func TestNoTextFromABrokerSteersTheTerminal(t *testing.T) {
	anyVersion(t)
	const hostile = "\x1b]0;owned\a\u009b2J\u202e\r\x7f"
	c := user(t, "operator")
	// Jolokia garbles such a name, and other tests list the addresses.
	address := unique("address")
	queue := createQueue(t, localbroker.Queue{Name: unique("queue" + "\x1b[2J\u009b"), Address: address})
	m := from(message{Text: "a" + hostile, Properties: vars{"p" + hostile: hostile}}, hostile, hostile)
	send(t, address, m)
	c.awaitListed(map[string]int{queue: 1})

	for status, commands := range map[int][][]string{
		0: {
			{"queues", queue}, {"queues", queue, "--json"}, {"browse", queue}, {"browse", queue, "--full"}, {"browse", queue, "--json"},
			{"count", queue, "--by-origin"}, {"delete", queue, "--origin", hostile, "--dry-run"},
		},
		2: {{"count", queue, "--" + hostile}},
		3: {{"retry", queue, "--all", "--yes"}},
	} {
		for _, args := range commands {
			shown := strings.ReplaceAll(c.atTerminal(args...).exits(status).stdout, "\r\n", "\n")
			if strings.ContainsAny(shown, "\x1b\a\u009b\u202e\r\x7f") {
				t.Errorf("%q printed %q", args, shown)
			}
		}
	}
	c.shell(0, "browse", queue, "--json").json(t).at("0.body.text").want("%s", m.Text)
}

func TestWatchRedrawsATerminalAndOutlastsALostConnection(t *testing.T) {
	anyVersion(t)
	c, between := user(t, "viewer").behindRelay()
	queue := newQueue(t, texts("a")...)
	live := c.atTerminal("queues", queue, "--watch")
	live.prints(queue + ` +1 `)
	between.CloseClientConnections()
	live.prints("Trying again")
	send(t, queue, texts("b")...)
	live.prints(`\x1b\[H[^\x1b]*\x1b\[J[^\x1b]*` + queue + ` +2 `)
	live.types(ctrlC).exits(0)
}

func TestTheShellSaysWhyItCannotSignIn(t *testing.T) {
	anyVersion(t)
	c, dir := user(t, "viewer"), t.TempDir()
	nobody := client{t: t, server: shared}
	wantContains(t, nobody.shell(3, "queues").stderr, "FLETCH_TOKEN")
	writeFile(t, dir, "token", "\ufeff"+c.secret+"\r\n")
	writeFile(t, dir, "two", c.secret+"\nanother\n")
	nobody.shell(0, "findings", "--token-file", filepath.Join(dir, "token"), "--url", shared.url+"/graphql/")
	if told := nobody.shell(2, "findings", "--token-file", filepath.Join(dir, "two")).stderr; strings.Contains(told, c.secret) {
		t.Errorf("it printed the token: %s", told)
	}
	wantContains(t, c.shell(2, "findings", "--url", strings.TrimPrefix(shared.url, "http://")).stderr, "http://HOST")

	certFile, _, settings := certificate(t)
	settings.ClientAuth = tls.NoClientCert
	secure := behindTLS(t, shared.url, settings)
	wantContains(t, c.shell(1, "findings", "--url", secure).stderr, "--ca-file")
	c.shell(0, "findings", "--url", secure, "--ca-file", certFile)
	wantContains(t, c.shell(2, "findings", "--url", secure, "--ca-file", filepath.Join(dir, "token")).stderr, "PEM")

	other := httptest.NewServer(http.RedirectHandler("/login", http.StatusFound))
	wantContains(t, c.shell(1, "findings", "--url", other.URL).stderr, "redirects", "/login")
	other.Close()
	wantContains(t, c.shell(1, "findings", "--watch", "--url", other.URL).stderr, "cannot be reached", "FLETCH_URL")
}

func TestWrongUsageIsTwoForTheShellsCommandsAndAsBeforeForTheOthers(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	for _, args := range [][]string{
		{"browse"}, {"action"}, {"--json", "queues"}, {"retry", "q"}, {"retry", "q", "--all", "--selector", ""}, {"retry", "q", "--id", "1", "--origin", "a"},
		{"move", "q", "--all"}, {"retry", "q", "--all", "--rate", "fast"}, {"retry", "q", "--all", "--broker", open, "--one-go", "--rate", "1"},
		{"findings", "--limit", "0"}, {"findings", "--url", ""}, {"count", "q", "--broker", ""}, {"export", "q", "--selector", ""}, {"import", "q", "."},
	} {
		if result := c.shell(2, args...); result.stdout != "" {
			t.Errorf("%q printed %q as data", args, result.stdout)
		}
	}
	c.shell(80, "token", "create")
	c.shell(80, "token", "revoke", "retry", "--json")
	c.shell(80, "bogus")
	wantContains(t, c.shell(0, "queues", "--help").stdout, "$FLETCH_URL", "http://127.0.0.1:8080")
}

func TestBashCompletesCommandsFlagsAndQueues(t *testing.T) {
	anyVersion(t)
	c := user(t, "viewer")
	queue := newQueue(t)
	unsafe := createQueue(t, localbroker.Queue{Name: queue + ";exit"})
	c.awaitListed(map[string]int{queue: 0, unsafe: 0})

	r := c.prepare()
	bash := exec.CommandContext(t.Context(), "bash", "--norc", "-i")
	bash.Env = append(r.process.Env, "HISTFILE=", "PATH="+filepath.Dir(binary), "INPUTRC=/dev/null")
	r.process = bash
	r.startAtTerminal().types(`eval "$(fletch completion bash)"` + "\n")
	r.types("fletch cou\t--by-or\t" + queue[:len(queue)-1] + "\t--json\n")
	r.prints(`"buckets": \[\]`)
	r.types("exit\n").exits(0)
}
