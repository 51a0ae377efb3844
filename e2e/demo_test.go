package e2e

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var (
	demoLink        = regexp.MustCompile(`(http://\S+)/#token=([^&\s]+)`)
	loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)
)

// buildDemo compiles the demo once, into the folder of the server's binary.
var buildDemo = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binary+"-demo", "fletch/devtools/demo").CombinedOutput()
})

// demoRun is a demo process, with its temporary files in dir.
type demoRun struct {
	dir     string
	process *exec.Cmd
	output  *syncBuffer
	exited  chan struct{}
}

func startDemo(t *testing.T, port int, variables ...string) *demoRun {
	t.Helper()
	if output, err := buildDemo(); err != nil {
		t.Fatalf("build the demo: %v\n%s", err, output)
	}
	d := &demoRun{dir: t.TempDir(), output: &syncBuffer{}, exited: make(chan struct{})}
	d.process = exec.CommandContext(t.Context(), binary+"-demo", "-fletch", binary, "-dashboard", "../examples/dashboard", "-port", strconv.Itoa(port))
	d.process.Env = append(append(os.Environ(), "TMPDIR="+d.dir), variables...)
	d.process.Stdout, d.process.Stderr = d.output, d.output
	d.process.Cancel = func() error { return d.process.Process.Signal(os.Interrupt) }
	d.process.WaitDelay = patience
	dieWithTests(d.process)
	check(t, d.process.Start())
	go func() {
		_ = d.process.Wait() // wantExit reads how it ended
		close(d.exited)
	}()
	t.Cleanup(func() { <-d.exited })
	return d
}

func (d *demoRun) ended() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// wantExit waits for the end, and checks that no file and no process is left.
func (d *demoRun) wantExit(t *testing.T, code int) {
	t.Helper()
	eventually(t, "the demo ends", d.ended)
	if d.process.ProcessState.ExitCode() != code {
		t.Errorf("the demo ended with %s, want %d:\n%s", d.process.ProcessState, code, d.output)
	}
	files, err := os.ReadDir(d.dir)
	check(t, err)
	// Artemis 2.31.2 starts a cleaner as it stops, which ends by itself.
	processes := slices.DeleteFunc(d.processes(t), func(command string) bool { return strings.Contains(command, "WebTmpCleaner") })
	if len(files) > 0 || len(processes) > 0 {
		t.Errorf("the demo left the files %v and the processes %q", files, processes)
	}
}

// processes finds the demo and all that it started, by the variable that they
// inherit. It finds none but on Linux.
func (d *demoRun) processes(t *testing.T) (found []string) {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/environ")
	check(t, err)
	for _, file := range files {
		if variables, err := os.ReadFile(file); err == nil && bytes.Contains(variables, []byte("TMPDIR="+d.dir+"\x00")) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline")) // it may have ended by now
			found = append(found, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return found
}

// addresses returns where fletch, the dashboard, Jolokia and the broker's messaging listen.
func (d *demoRun) addresses(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(d.dir, "*", "fletch.yaml"))
	check(t, err)
	if len(files) != 1 {
		t.Fatalf("the demo's configuration files are %v", files)
	}
	configuration, err := os.ReadFile(files[0])
	check(t, err)
	_, brokers, _ := strings.Cut(string(configuration), "brokers:")
	return slices.Compact(slices.Sorted(slices.Values(loopbackAddress.FindAllString(d.output.String()+brokers, -1))))
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func TestTheDemoServesALiveShopAndLeavesNothingBehind(t *testing.T) {
	anyVersion(t)
	d := startDemo(t, 0)
	holds(func() bool { return d.ended() || strings.Contains(d.output.String(), "Ctrl-C") })
	links := demoLink.FindAllStringSubmatch(d.output.String(), -1)
	if len(links) != 4 || strings.Count(d.output.String(), "://") != 5 {
		t.Fatalf("want exactly four links and the shell's URL in:\n%s", d.output)
	}
	visitor := client{t: t, server: &fletch{url: links[0][1]}, secret: links[0][2], broker: "shop"}
	cardDesk := client{t: t, server: &fletch{url: links[1][1]}, secret: links[1][2], broker: "shop"}

	dashboard := client{t: t, server: &fletch{url: links[2][1]}}
	wantContains(t, string(dashboard.http(http.MethodGet, "/", "").body), "<title>fletch dashboard</title>")
	wantContains(t, string(dashboard.http(http.MethodGet, "/config.js", "").body), strconv.Quote(visitor.server.url+"/graphql"))
	fromDashboard := visitor.http(http.MethodPost, "/graphql", requestBody("{ viewer { subject } }", nil), "Origin", dashboard.server.url)
	if allowed := fromDashboard.header.Get("Access-Control-Allow-Origin"); allowed != dashboard.server.url || links[2][2] != visitor.secret {
		t.Errorf("the dashboard cannot sign in: fletch allows the origin %q, and the links are %v", allowed, links)
	}

	wantContains(t, d.output.String(), dashboard.server.url+"/#token="+cardDesk.secret+"&broker=shop&queue=payments.review")

	visitor.awaitState("ACTIVE")
	visitor.queue("DLQ", "countByOriginalAddress { buckets { value } }").at("countByOriginalAddress.buckets.*.value").want(`["notifications", "payments", "orders", "shipping"]`)
	card := func(c client) string {
		return parse(t, []byte(c.bodies("payments.review").at("0").text())).at("card.number").text()
	}
	if number := card(cardDesk); len(number) < 15 || card(visitor) != "••••"+number[len(number)-4:] {
		t.Errorf("one link sees the card %s, and the other %s", card(visitor), number)
	}
	orders := func() value { return visitor.queue("orders", "stats { added acknowledged }").at("stats") }
	before := orders()
	eventually(t, "orders come and go", func() bool {
		now := orders()
		return now.at("added").number() > before.at("added").number() && now.at("acknowledged").number() > before.at("acknowledged").number()
	})

	pasted := regexp.MustCompile(`export FLETCH_URL=.*\n.*`).FindString(d.output.String())
	eventually(t, "the lines for a shell show the hung consumer", func() bool {
		printed, err := exec.CommandContext(t.Context(), "sh", "-c", pasted).Output()
		check(t, err)
		return strings.Contains(string(printed), "CONSUMERS_STALLED")
	})
	closeTheHungConsumer(visitor)

	addresses := d.addresses(t)
	if processes := d.processes(t); len(addresses) != 4 || runtime.GOOS == "linux" && len(processes) < 3 {
		t.Fatalf("found only the addresses %v and the processes %v", addresses, processes)
	}
	check(t, d.process.Process.Signal(os.Interrupt))
	d.wantExit(t, 0)
	for _, address := range addresses {
		if listens(address) {
			t.Errorf("%s is still open", address)
		}
	}
}

// closeTheHungConsumer follows GraphiQL's tab, after which the demo's consumer comes back and works.
func closeTheHungConsumer(c client) {
	tab := string(graphiQLSources(c.t, "examples/hung-consumer.graphql")["examples/hung-consumer.graphql"])
	finding, closing, _ := strings.Cut(tab, "# Then close it.")
	_, closing, _ = strings.Cut(closing, "\n")
	where := vars{"broker": "shop", "stuckQueue": "invoices"}
	var found value
	eventually(c.t, "the consumer is a finding", func() bool {
		found = c.query(finding, where)
		return strings.Contains(found.at("findings").String(), found.at("queue.consumers.0.id").text())
	})
	found.at("queue.consumers.*.stalled").want("[true]")
	forReal := strings.Replace(closing, "dryRun: true", "dryRun: false", 1)
	closed := c.query(forReal, where, vars{"consumerId": found.at("queue.consumers.0.id").text()}).at("consumerClose").succeeded()
	wantContains(c.t, closed.String(), "5 messages")
	eventually(c.t, "invoices are worked on", func() bool {
		return c.queue("invoices", "stats { acknowledged }").at("stats.acknowledged").number() > 0
	})
}

func TestTheDemoSaysWhatToDoAboutAPortInUse(t *testing.T) {
	anyVersion(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, taken.Close()) })
	port := taken.Addr().(*net.TCPAddr).Port

	for user, asked := range map[string]int{"fletch": port, "the dashboard": port - 1} {
		d := startDemo(t, asked)
		d.wantExit(t, 1)
		wantContains(t, d.output.String(), "port "+strconv.Itoa(port)+" is in use, and "+user+" needs it", "make demo PORT=9090")
		if strings.Contains(d.output.String(), "Starting") {
			t.Errorf("it started a broker first:\n%s", d.output)
		}
	}
}

func TestTheDemoNamesEveryMissingTool(t *testing.T) {
	anyVersion(t)
	d := startDemo(t, 0, "PATH="+t.TempDir())
	d.wantExit(t, 1)
	wantContains(t, d.output.String(), "java is not", "javac is not", "install a JDK", "mvn is not", "install Maven")
}
