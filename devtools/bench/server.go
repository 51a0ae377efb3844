package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"fletch/devtools/localbroker"
)

// server is a fletch process, and the admin's way to it.
type server struct {
	process     *exec.Cmd
	url, secret string
	log         serverLog
}

const patient = "limits: {lockWait: 1h, lockWaiters: 10000}"

var firstLink = regexp.MustCompile(`(http://\S+)/#token=(\S+)`)

// startServer runs fletch on a new database. Its callers wait for the lock for as long as it takes, so that waits can be measured.
func startServer(ctx context.Context, binary, dir string, artemis *localbroker.Broker, brokerKeys ...string) (*server, error) {
	return startServerWith(ctx, binary, dir, patient, artemis, brokerKeys...)
}

// startServerWith is startServer with these keys of the configuration, and the defaults for the rest.
func startServerWith(ctx context.Context, binary, dir, keys string, artemis *localbroker.Broker, brokerKeys ...string) (*server, error) {
	return startServerOn(ctx, binary, dir, keys, brokerEntry("bench", artemis, brokerKeys...))
}

func brokerEntry(name string, artemis *localbroker.Broker, keys ...string) string {
	return fmt.Sprintf("{name: %s, url: %q, username: %q, password: %q, %s}", name, artemis.URL, artemis.User, artemis.Password, strings.Join(keys, ", "))
}

func startServerOn(ctx context.Context, binary, dir, keys string, brokerEntries ...string) (*server, error) {
	dir, err := os.MkdirTemp(dir, "fletch")
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "fletch.yaml")
	if !strings.Contains(keys, "log:") {
		keys = "log: {level: error}, " + keys
	}
	configuration := fmt.Sprintf(`{listen: "127.0.0.1:0", %s, environments: [{name: bench, brokers: [%s]}]}`, keys, strings.Join(brokerEntries, ", "))
	if err := os.WriteFile(file, []byte(configuration), 0o600); err != nil {
		return nil, err
	}
	s := &server{process: exec.CommandContext(ctx, binary, "serve", "--config", file)}
	s.process.Stderr = &s.log
	printed, err := s.process.StdoutPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if link := firstLink.FindStringSubmatch(lines.Text()); link != nil {
			s.url, s.secret = link[1]+"/graphql", link[2]
			return s, nil
		}
	}
	return nil, errors.Join(errors.New("fletch did not start"), s.process.Wait())
}

func (s *server) stop() {
	_ = s.process.Process.Kill() // its database is thrown away
	_ = s.process.Wait()
}

func (s *server) peakMemory() string {
	return cmp.Or(peakMemoryOf(s.process.Process.Pid), "not known on this system")
}

// peakMemoryOf is the most that a running process has had resident, as Linux words it, or else empty.
func peakMemoryOf(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if peak := regexp.MustCompile(`VmHWM:\s*(.*)`).FindSubmatch(status); peak != nil {
		return string(peak[1])
	}
	return ""
}

// shell runs a shell command as the admin, and returns about its peak memory.
func (s *server) shell(ctx context.Context, args ...string) (peak string, _ error) {
	var printed bytes.Buffer
	command := exec.CommandContext(ctx, s.process.Path, args...)
	command.Env = append(os.Environ(), "FLETCH_URL="+strings.TrimSuffix(s.url, "/graphql"), "FLETCH_TOKEN="+s.secret)
	command.Stdout, command.Stderr = &printed, &printed
	if err := command.Start(); err != nil {
		return "", err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for looks := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-looks:
			peak = cmp.Or(peakMemoryOf(command.Process.Pid), peak)
		case err := <-ended:
			if err != nil {
				return "", fmt.Errorf("fletch %s: %w\n%s", args[0], err, &printed)
			}
			return peak, nil
		}
	}
}

// cpu is the processor time that the process has used, or 0 on another system than Linux.
func (s *server) cpu() time.Duration { return cpuOf(s.process.Process.Pid) }

func cpuOf(pid int) (used time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		var onCPU time.Duration
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &onCPU) // a thread that has just ended counts as 0
		used += onCPU
	}
	return used
}

// ask decodes the data of a response that has no error.
func (s *server) ask(ctx context.Context, document string, into any) error {
	body, err := json.Marshal(map[string]string{"query": document})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + s.secret}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	answer := struct {
		Data   any
		Errors json.RawMessage
	}{Data: into}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Errors == nil {
		return err
	}
	return fmt.Errorf("%s: %s", strings.TrimSpace(document), answer.Errors)
}

// mutate sends a bulk mutation that must go ahead, and returns its action's id.
func (s *server) mutate(ctx context.Context, name, arguments string) (string, error) {
	var data struct {
		Result struct {
			Error  *struct{ Message string }
			Action struct{ ID string }
		}
	}
	err := s.ask(ctx, fmt.Sprintf(`mutation { result: %s(%s, reason: "benchmark") { error { message } action { id } } }`, name, arguments), &data)
	if err == nil && data.Result.Error != nil {
		err = fmt.Errorf("%s: %s", name, data.Result.Error.Message)
	}
	return data.Result.Action.ID, err
}
