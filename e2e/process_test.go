package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localpostgres"
)

// quickPolls is patient with a broker that shares two cores with many servers.
const quickPolls = "poll: {watched: 200ms, inventory: 1s, silentAfter: 1m}\n"

// impatient makes a configuration count a broker as silent after a few seconds.
func impatient(configuration string) string {
	return strings.Replace(configuration, "silentAfter: 1m", "silentAfter: 4s", 1)
}

var (
	servingLine = regexp.MustCompile(`msg=serving url=(\S+)/`)
	secretLine  = regexp.MustCompile(`#token=(\S+)`)
)

// fletch is a server process, with its configuration and database in dir.
type fletch struct {
	dir, url string
	// adminSecret is the token that its first start printed.
	adminSecret    string
	process        *exec.Cmd
	stdout, stderr *syncBuffer
	exited         chan error
	// mayLogErrors is for a test that breaks something on purpose.
	mayLogErrors bool
	// postgres is its database, if that is not SQLite.
	postgres *localpostgres.Server
}

// brokerAt is the configuration of a broker with the shared one's login.
func brokerAt(name, url string, more ...string) string {
	return fmt.Sprintf("{%s}", strings.Join(append([]string{
		"name: " + name, fmt.Sprintf("url: %q", url), "username: " + artemis.User, fmt.Sprintf("password: %q", artemis.Password),
	}, more...), ", "))
}

// oneEnvironment is a configuration with these brokers and quick polls.
func oneEnvironment(brokers ...string) string {
	return fmt.Sprintf("environments: [{name: test, brokers: [%s]}]\n", strings.Join(brokers, ", ")) + quickPolls
}

// startFletch runs a server of the test's own. An error in its log fails the test.
func startFletch(t *testing.T, configuration string) *fletch {
	t.Helper()
	f, err := launch(t.TempDir(), configuration)
	check(t, err)
	t.Cleanup(func() { check(t, f.stop()) })
	return f
}

// behindProxy runs a server whose broker, named open, is the shared one behind a fault proxy.
func behindProxy(t *testing.T, moreConfiguration string, brokerSettings ...string) (*fletch, *faultproxy.Proxy) {
	t.Helper()
	proxy := startProxy(t, artemis.URL)
	return startFletch(t, oneEnvironment(brokerAt(open, proxy.URL, brokerSettings...))+moreConfiguration), proxy
}

func startProxy(t *testing.T, target string) *faultproxy.Proxy {
	t.Helper()
	proxy, err := faultproxy.Start(target)
	check(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

func launch(dir, configuration string) (*fletch, error) {
	if err := os.WriteFile(filepath.Join(dir, "fletch.yaml"), []byte("log: {level: debug}\n"+configuration), 0o600); err != nil {
		return nil, err
	}
	f := &fletch{dir: dir}
	return f, f.start(nil)
}

// start runs `fletch serve` with more arguments and variables, and waits until it serves.
func (f *fletch) start(variables []string, args ...string) error {
	f.stdout, f.stderr, f.exited = &syncBuffer{}, &syncBuffer{}, make(chan error, 1)
	f.process = exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	f.process.Dir, f.process.Env = f.dir, append(os.Environ(), variables...)
	f.process.Stdout, f.process.Stderr = f.stdout, f.stderr
	dieWithTests(f.process)
	if err := f.process.Start(); err != nil {
		return err
	}
	go func(process *exec.Cmd, exited chan<- error) { exited <- process.Wait() }(f.process, f.exited)

	serving := holds(func() bool {
		return len(f.exited) > 0 || servingLine.MatchString(f.stderr.String()) && (f.adminSecret != "" || secretLine.MatchString(f.stdout.String()))
	})
	if !serving || len(f.exited) > 0 {
		_ = f.process.Process.Kill()
		return fmt.Errorf("fletch did not start:\n%s", f.stderr)
	}
	f.url = servingLine.FindStringSubmatch(f.stderr.String())[1]
	if match := secretLine.FindStringSubmatch(f.stdout.String()); match != nil {
		f.adminSecret = match[1]
	}
	return nil
}

// configure replaces the configuration, for the next start.
func (f *fletch) configure(t *testing.T, configuration string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(f.dir, "fletch.yaml"), []byte(configuration), 0o600))
}

// stop ends the server as a service manager would, and holds it to a clean exit and a clean log.
func (f *fletch) stop() error {
	if f.process == nil {
		return nil
	}
	process := f.process.Process
	f.process = nil
	err := process.Signal(syscall.SIGTERM)
	select {
	case exit := <-f.exited:
		err = errors.Join(err, exit)
	case <-time.After(patience):
		err = errors.Join(errors.New("it did not stop"), process.Kill())
	}
	log := f.stderr.String()
	if !f.mayLogErrors && strings.Contains(log, "level=ERROR") {
		err = errors.Join(err, errors.New("it logged an error"))
	}
	if strings.Contains(log, artemis.Password) || secretShape.MatchString(log) || f.postgres != nil && strings.Contains(log, f.postgres.Password) {
		err = errors.Join(err, errors.New("it logged a password or a token"))
	}
	if err != nil {
		return fmt.Errorf("fletch: %w\n%s", err, log)
	}
	return nil
}

// kill ends the server as a crash would.
func (f *fletch) kill() error {
	err := f.process.Process.Kill()
	if exit := <-f.exited; exit == nil {
		err = errors.New("it had already stopped")
	}
	f.process = nil
	return err
}

var secretShape = regexp.MustCompile(`fletch_[A-Z2-7]{26}`)

// exit is how a command ended.
type exit struct {
	code           int
	stdout, stderr string
}

// command runs fletch in a folder.
func command(t *testing.T, dir string, args ...string) exit {
	t.Helper()
	var stdout, stderr bytes.Buffer
	process := exec.CommandContext(t.Context(), binary, args...)
	process.Dir, process.Stdout, process.Stderr = dir, &stdout, &stderr
	// The race detector otherwise lingers for a second at exit.
	process.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if err := process.Run(); process.ProcessState == nil {
		t.Fatal(err)
	}
	return exit{process.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeed runs a command that must work, and returns its standard output.
func succeed(t *testing.T, dir string, args ...string) string {
	t.Helper()
	result := command(t, dir, args...)
	if result.code != 0 {
		t.Fatalf("fletch %v: %+v", args, result)
	}
	return result.stdout
}

// sql runs a statement on the server's database, from outside.
func (f *fletch) sql(t *testing.T, statement string) {
	t.Helper()
	if f.postgres != nil {
		check(t, f.postgres.Exec(t.Context(), statement))
		return
	}
	db, err := sqlx.Open("sqlite", filepath.Join(f.dir, "fletch.db")+"?_pragma=busy_timeout(10000)")
	check(t, err)
	_, err = db.ExecContext(t.Context(), statement)
	check(t, errors.Join(err, db.Close()))
}

// breakTrail makes the database refuse those new entries of the trail for which the condition holds.
func (f *fletch) breakTrail(t *testing.T, condition string) (mend func()) {
	t.Helper()
	f.mayLogErrors = true
	f.sql(t, "CREATE TRIGGER broken BEFORE INSERT ON audit_entries WHEN "+condition+" BEGIN SELECT RAISE(FAIL, 'disk I/O error'); END")
	return func() { f.sql(t, "DROP TRIGGER broken") }
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
