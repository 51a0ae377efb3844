package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
)

// shellRun is a shell command that has been started. On a terminal, stdout has all that the screen got.
type shellRun struct {
	t              *testing.T
	process        *exec.Cmd
	stdout, stderr *syncBuffer
	terminal       *os.File
	// ended is closed once the process has ended and all its output is in.
	ended chan struct{}
}

func (c client) prepare(args ...string) *shellRun {
	r := &shellRun{t: c.t, process: exec.CommandContext(c.t.Context(), binary, args...), stdout: &syncBuffer{}, stderr: &syncBuffer{}, ended: make(chan struct{})}
	r.process.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "TERM=xterm", "FLETCH_URL="+c.server.url, "FLETCH_TOKEN="+c.secret)
	dieWithTests(r.process)
	return r
}

// launchShell starts a command with no terminal, as a script does.
func (c client) launchShell(input io.Reader, args ...string) *shellRun {
	c.t.Helper()
	r := c.prepare(args...)
	r.process.Stdin, r.process.Stdout, r.process.Stderr = input, r.stdout, r.stderr
	check(c.t, r.process.Start())
	go func() {
		_ = r.process.Wait() // exits reads how it ended
		close(r.ended)
	}()
	return r
}

// atTerminal starts a command in a pseudo-terminal, as a person does.
func (c client) atTerminal(args ...string) *shellRun {
	c.t.Helper()
	return c.prepare(args...).startAtTerminal()
}

// lineAtTerminal has bash run a line there, in which $0 is the binary and the arguments follow it.
func (c client) lineAtTerminal(line string, args ...string) *shellRun {
	c.t.Helper()
	r := c.prepare()
	bash, err := exec.LookPath("bash")
	check(c.t, err)
	r.process.Path, r.process.Args = bash, append([]string{"bash", "-c", line, binary}, args...)
	return r.startAtTerminal()
}

func (r *shellRun) startAtTerminal() *shellRun {
	r.t.Helper()
	terminal, err := pty.StartWithSize(r.process, &pty.Winsize{Rows: 24, Cols: 120})
	check(r.t, err)
	r.terminal = terminal
	go func() {
		_, _ = io.Copy(r.stdout, terminal) // it fails when the process ends
		_, _ = r.process.Wait(), terminal.Close()
		close(r.ended)
	}()
	return r
}

// shell runs a command that must end with a status.
func (c client) shell(status int, args ...string) exit {
	c.t.Helper()
	return c.launchShell(nil, args...).exits(status)
}

func (c client) piped(input string, status int, args ...string) exit {
	c.t.Helper()
	return c.launchShell(strings.NewReader(input), args...).exits(status)
}

func (r *shellRun) exits(status int) exit {
	r.t.Helper()
	if !holds(r.hasEnded) {
		r.t.Fatalf("%q has not ended:\n%s%s", r.process.Args[1:], r.stdout, r.stderr)
	}
	result := exit{r.process.ProcessState.ExitCode(), r.stdout.String(), r.stderr.String()}
	if result.code != status {
		r.t.Fatalf("%q ended with %d, want %d:\n%s%s", r.process.Args[1:], result.code, status, result.stdout, result.stderr)
	}
	return result
}

func (r *shellRun) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// prints waits for output that matches, and returns the expression's last group.
func (r *shellRun) prints(expression string) string {
	r.t.Helper()
	var found []string
	holds(func() bool {
		ended := r.hasEnded()
		found = regexp.MustCompile(expression).FindStringSubmatch(r.stdout.String() + r.stderr.String())
		return found != nil || ended
	})
	if found == nil {
		r.t.Fatalf("%q has printed nothing like %s:\n%s%s", r.process.Args[1:], expression, r.stdout, r.stderr)
	}
	return found[len(found)-1]
}

const ctrlC = "\x03"

func (r *shellRun) types(keys string) *shellRun {
	r.t.Helper()
	_, err := r.terminal.WriteString(keys)
	check(r.t, err)
	return r
}

func (r *shellRun) interrupted() *shellRun {
	r.t.Helper()
	check(r.t, r.process.Process.Signal(os.Interrupt))
	return r
}

func (e exit) json(t *testing.T) value {
	t.Helper()
	return parse(t, []byte(e.stdout))
}

// relay stands between the commands and a server.
type relay struct {
	*httptest.Server
	// largest, if it is set, bounds a request as nginx does.
	largest atomic.Int64
	mu      sync.Mutex
	// intercept sees each request's body. If it returns true, the server gets the request and its answer is lost.
	intercept func(body string) (lose bool)
}

// behindRelay is the same caller by way of a new relay.
func (c client) behindRelay() (client, *relay) {
	target, err := url.Parse(c.server.url)
	check(c.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	r := &relay{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // the server refuses what is cut
		if most := r.largest.Load(); most > 0 && int64(len(body)) > most {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		lose := r.intercept != nil && r.intercept(string(body))
		r.mu.Unlock()
		if lose {
			proxy.ServeHTTP(httptest.NewRecorder(), request)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, request)
	}))
	c.t.Cleanup(r.Close)
	c.server = &fletch{url: r.URL}
	return c, r
}

func (r *relay) lose(which func(body string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = which
}

// once picks the first body that has all the parts.
func once(parts ...string) func(string) bool {
	spent := false
	return func(body string) bool {
		for _, part := range parts {
			if spent || !strings.Contains(body, part) {
				return false
			}
		}
		spent = true
		return true
	}
}

// user has one role on the broker named open alone, so that commands need no --broker.
func user(t *testing.T, role string) client {
	t.Helper()
	return shared.with(t, vars{"role": role, "broker": open})
}
