package localbroker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// coreClient is the running Java program of the java directory. Go has no
// client for the core protocol, which most of Artemis's own users speak.
type coreClient struct {
	process *process
	logPath string
	drained chan struct{} // closed when the last reply has been read

	writing  sync.Mutex
	requests *json.Encoder

	mu     sync.Mutex
	lastID int
	calls  map[int]*call // nil once the client has exited
}

// coreClient returns the broker's client, and starts one if none is running.
func (b *Broker) coreClient(ctx context.Context) (*coreClient, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server == nil {
		return nil, errors.New("the broker is stopped")
	}
	if b.client != nil && b.client.process.running() {
		return b.client, nil
	}
	classes, err := b.compileClient(ctx)
	if err != nil {
		return nil, fmt.Errorf("compile the core client: %w", err)
	}
	args := jvmOptions([]string{"-Xlog:disable", "-Xlog:all=warning:stderr"}) // standard output is for replies
	args = append(args, "-classpath", classes+string(os.PathListSeparator)+b.jars(),
		"CoreClient", "tcp://"+loopback(b.ports.messaging))
	if b.client, err = startClient(exec.Command("java", args...), filepath.Join(b.dir, "client.log")); err != nil {
		return nil, fmt.Errorf("start the core client: %w", err)
	}
	return b.client, nil
}

func startClient(cmd *exec.Cmd, logPath string) (*coreClient, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // nothing is written through it; the child has its own copy
	cmd.Stderr = log
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p, err := startProcess(cmd)
	if err != nil {
		return nil, err
	}
	c := &coreClient{
		process:  p,
		logPath:  logPath,
		drained:  make(chan struct{}),
		requests: json.NewEncoder(stdin),
		calls:    map[int]*call{},
	}
	go c.readReplies(stdout)
	return c, nil
}

func (c *coreClient) stop() {
	c.process.kill()
	<-c.drained
}

func (c *coreClient) begin(req request) (*call, error) {
	c.mu.Lock()
	if c.calls == nil {
		c.mu.Unlock()
		return nil, c.exitError()
	}
	c.lastID++
	req.ID = c.lastID
	// There is room for both replies, so a call that was given up blocks nothing.
	begun := &call{client: c, id: req.ID, replies: make(chan reply, 2)}
	c.calls[req.ID] = begun
	c.mu.Unlock()

	if err := c.write(req); err != nil {
		return nil, errors.Join(err, c.exitError())
	}
	return begun, nil
}

func (c *coreClient) write(req request) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.requests.Encode(req)
}

// readReplies hands each reply to its call until the client exits or prints
// something else, and then ends the calls that are left.
func (c *coreClient) readReplies(stdout io.Reader) {
	defer close(c.drained)
	decoder := json.NewDecoder(stdout)
	for {
		var r reply
		if err := decoder.Decode(&r); err != nil {
			break
		}
		c.deliver(r)
	}
	c.process.kill()

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, open := range c.calls {
		close(open.replies)
	}
	c.calls = nil
}

func (c *coreClient) deliver(r reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.calls[r.ID].replies
	replies <- r
	if !r.Attached {
		close(replies)
		delete(c.calls, r.ID)
	}
}

func (c *coreClient) exitError() error {
	return fmt.Errorf("the core client has exited, or the broker was stopped\n%s", logTail(c.logPath))
}
