package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	check(t, err)
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names
}

func TestTheShellExportsAndImportsByFileAndByPipe(t *testing.T) {
	anyVersion(t)
	c, dir := withAMQP(t), t.TempDir()
	file := filepath.Join(dir, "dead.jsonl")
	origin, dead := deadLetters(t, texts("a\u009b", long("b"), "c")...)
	wantContains(t, c.shell(0, "export", dead, "--output", file).stdout, "3 messages")
	wantContains(t, c.shell(2, "export", dead, "--limit", "1", "--output", file).stderr, "--overwrite")
	wantDepth(t, dead, 3)

	target := newQueue(t)
	wantContains(t, c.shell(2, "import", target, file).stderr, "Import 3 messages", "--yes")
	c.shell(0, "import", target, file, "--dry-run", "--json").json(t).wantOutcome("PREVIEWED").at("imported.value").want("3")
	wantDepth(t, target, 0)
	person := c.atTerminal("import", target, file)
	person.prints(`\[y/N\] `)
	person.types("y\n").exits(0)
	c.bodies(target).want("[%s, %s, %s]", "a\u009b", long("b"), "c")

	piped := c.shell(0, "export", dead).stdout
	if strings.Contains(piped, "\u009b") {
		t.Errorf("a control character was printed: %q", piped)
	}
	resaved := "\ufeff" + strings.ReplaceAll(piped, "\n", "\r\n\r\n")
	wantContains(t, c.piped(resaved, 0, "import", target, "-", "--yes").stderr, "--again")
	wantDepth(t, target, 3)
	c.piped(c.shell(0, "export", dead, "--origin", origin, "--limit", "2").stdout, 0, "import", target, "-", "--yes", "--again", "once")
	c.shell(0, "retry", target, "--origin", origin, "--yes")
	wantDepth(t, origin, 5)

	bin := c.park(c.all(dead))
	c.shell(0, "export", "--bin", bin, "--output", file, "--overwrite", "--json").json(t).at("count").want("3")
	fromBin := newQueue(t)
	c.piped(c.shell(0, "export", "--bin", bin, "--output", "/dev/stdout").stdout, 0, "import", fromBin, "-", "--yes")
	c.bodies(fromBin).want("[%s, %s, %s]", "a\u009b", long("b"), "c")
	c.shell(0, "count", fromBin, "--by-origin", "--json").json(t).at("buckets.*.value").want("[%s]", origin)
	c.shell(3, "export", "--bin", "none")
}

func TestAnImportFromAPipeAsksAtTheTerminalAndEndsOnCtrlC(t *testing.T) {
	anyVersion(t)
	c := withAMQP(t)
	source, target := newQueue(t, texts("a", "b")...), newQueue(t)
	const pipe = `"$0" export "$1" | "$0" import "$2" -`
	person := c.lineAtTerminal(pipe, source, target)
	person.prints(`Import 2 messages .*\[y/N\] `)
	person.types("y\n").exits(0)
	wantDepth(t, target, 2)
	wantContains(t, c.lineAtTerminal(pipe, source+".none", target).exits(3).stdout, "The file is empty")
	wantContains(t, c.piped("<messages/>", 3, "import", target+".none", "-").stderr, "NOT_FOUND")

	input, feed, err := os.Pipe()
	check(t, err)
	defer input.Close() //nolint:errcheck // a pipe
	defer feed.Close()  //nolint:errcheck // a pipe
	waiting := c.launchShell(input, "import", target, "-", "--yes")
	_, err = feed.WriteString(strings.Repeat("\n", 1<<20)) // more than a pipe holds, so it is being read
	check(t, err)
	wantContains(t, waiting.interrupted().exits(1).stderr, "Interrupted")
}

func TestAnImportSaysWhatToDoAboutAProxysLimit(t *testing.T) {
	anyVersion(t)
	c, between := withAMQP(t).behindRelay()
	between.largest.Store(4000)
	queue, lines := newQueue(t), strings.Repeat(textLine(strings.Repeat("x", 1000)), 5)
	wantContains(t, c.piped(lines, 3, "import", queue, "-", "--yes").stderr, "proxy", "lines 1 to 5", "--part-bytes")
	between.lose(once(`"dryRun":true`))
	c.piped(lines, 0, "import", queue, "-", "--yes", "--part-bytes", "2500")
	wantDepth(t, queue, 5)
}

func TestAFailedExportLeavesNoFileThatLooksWhole(t *testing.T) {
	anyVersion(t)
	c, dir := withAMQP(t), t.TempDir()
	file := filepath.Join(dir, "out.jsonl")
	queue := newQueue(t, tagged("a"), scheduled(tagged("b")))
	c.shell(3, "export", queue, "--selector", "t =", "--output", file)
	c.server.with(t, vars{"role": "viewer"}).shell(3, "export", queue, "--output", file)
	wantContains(t, c.shell(1, "export", queue, "--output", filepath.Join(dir, "no", "out")).stderr, "cannot be written")

	lines := strings.SplitAfter(c.shell(4, "export", queue).stdout, "\n")
	cut := lines[0] + lines[1]
	hangUp := make(chan struct{})
	dying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/jsonl")
		_, _ = w.Write([]byte(cut))
		if _ = http.NewResponseController(w).Flush(); r.URL.Query().Has("limit") {
			<-hangUp
		}
	}))
	defer dying.Close()
	defer close(hangUp)
	args := []string{"export", queue, "--broker", open, "--url", dying.URL, "--output", file}
	wantContains(t, c.shell(1, args...).stderr, "cut off after 1 message")
	waiting := c.launchShell(nil, append(args, "--limit", "5")...)
	eventually(t, "the export has begun", func() bool { return len(filesIn(t, dir)) > 0 })
	waiting.interrupted().exits(1)
	if left := filesIn(t, dir); left != nil {
		t.Errorf("it has left %q", left)
	}

	incomplete := c.shell(4, "export", queue, "--output", file)
	wantContains(t, incomplete.stderr, "scheduled")
	left := filesIn(t, dir)
	if len(left) != 1 || !strings.HasPrefix(left[0], "out.jsonl.incomplete") || !strings.Contains(incomplete.stdout, left[0]) {
		t.Fatalf("it has left %q, and says %s", left, incomplete.stdout)
	}

	target := newQueue(t)
	wantContains(t, c.shell(3, "import", target, filepath.Join(dir, left[0]), "--yes").stderr, "Line 3", "--partial")
	wantContains(t, c.piped(cut, 3, "import", target, "-", "--yes").stderr, "cut", "--partial")
	wantDepth(t, target, 0)
	c.piped(cut, 0, "import", target, "-", "--yes", "--partial")
	wantDepth(t, target, 1)
}

func TestAnImportChecksAllItsPartsFirstAndAddsNothingTwiceAfterAnInterruption(t *testing.T) {
	anyVersion(t)
	direct, dir := withAMQP(t), t.TempDir()
	direct.awaitState("ACTIVE")
	c, between := direct.behindRelay()
	queue := newQueue(t)
	// All parts are alike, as only their place tells them apart.
	lines := strings.Repeat(textLine("same")+"\n", 12)
	args := []string{"import", queue, filepath.Join(dir, "in"), "--yes", "--part-bytes", fmt.Sprint(3 * len(textLine("same")))}

	writeFile(t, dir, "in", lines+`{"body": {"type": "TEXTT"}}`)
	wantContains(t, c.shell(3, args...).stderr, fmt.Sprintf("Line %d:", strings.Count(lines, "\n")+1))
	writeFile(t, dir, "in", lines+"{\"body\": {\"type\": \"TEXT\", \"text\": \"caf\xe9\"}}")
	wantContains(t, c.shell(3, args...).stderr, "UTF-8")
	wantDepth(t, queue, 0)

	// Each run is stopped while its next part is on the way, and that part's answer is lost.
	writeFile(t, dir, "in", lines)
	for part, stop := range []os.Signal{os.Interrupt, os.Kill} {
		sent, running := 0, make(chan *shellRun, 1)
		between.lose(func(body string) bool {
			if !strings.Contains(body, `"dryRun":false`) {
				return false
			}
			if sent++; sent == part+2 {
				_ = (<-running).process.Process.Signal(stop)
			}
			return sent >= part+2
		})
		r := c.launchShell(nil, args...)
		running <- r
		if stop == os.Kill {
			r.exits(-1)
		} else {
			wantContains(t, r.exits(4).stderr, "Run the same command again")
		}
	}
	between.lose(once(`"dryRun":false`))
	wantContains(t, c.shell(0, args...).stdout, "12 of 12", "earlier run")
	wantDepth(t, queue, 12)
}

func TestWhatTheArtemisCommandWroteIsImportedAsItWasSent(t *testing.T) {
	anyVersion(t)
	c := withAMQP(t)
	const fixtures = "../record/testdata/artemis/"
	queue := newQueue(t)
	wantContains(t, c.shell(3, "import", queue, fixtures+"damaged.xml", "--yes").stderr, "Line 18:", "]]>")
	wantContains(t, c.shell(2, "import", queue, fixtures+"journal.xml", "--yes").stderr, "kinds, other", "--from-queue")
	wantContains(t, c.shell(2, "import", queue, fixtures+"journal.xml", "--yes", "--from-queue", "kidns").stderr, "kidns", "kinds")
	refusal := c.server.with(t, vars{"role": "operator", "queue": queue}).shell(3, "import", queue, fixtures+"consumer.xml", "--yes").stderr
	text, err := os.ReadFile(fixtures + "consumer.xml")
	check(t, err)
	before := regexp.MustCompile(`(?s)^.*<message `).Find(text[:strings.Index(string(text), "_AMQ_ORIG")])
	wantContains(t, refusal, "FORBIDDEN", fmt.Sprintf("Line %d ", strings.Count(string(before), "\n")+1))
	wantDepth(t, queue, 0)

	for n, args := range map[int][]string{16: {fixtures + "consumer.xml"}, 18: {fixtures + "journal.xml", "--from-queue", "kinds"}} {
		queue := newQueue(t)
		c.shell(0, append([]string{"import", queue, "--yes"}, args...)...)
		c.shell(0, "count", queue, "--by-origin", "--json").json(t).at("buckets").where("value", "orders").at("count").want("3")
		got := map[any]string{}
		for _, m := range receive(t, queue, n) {
			got[m.Properties["kind"]] = fmt.Sprintf("%s %d %q %.5x %v", m.Type, m.Priority, m.Text, m.Bytes, m.Properties["long"])
		}
		for kind, want := range map[string]string{
			"text": `text 4 "Grüße 東京 🚀 <a & b>"  <nil>`, "spaces": `text 4 "  one\r\n\ttwo \n"  <nil>`, "headers": `text 7 "h"  9007199254740993`,
			"bytes": `bytes 4 "" 0001fbfffe <nil>`, "map": `map 4 "" 0100000001 <nil>`, "short stream": `stream 4 "" 0a01000000 <nil>`, "object": `object 4 "" 00000008ac <nil>`,
		} {
			if got[kind] != want {
				t.Errorf("from %s a consumer got %s as %s, want %s", args[0], kind, got[kind], want)
			}
		}
	}
}
