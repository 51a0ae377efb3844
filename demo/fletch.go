package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"fletch/localbroker"
)

// stopWait is how long fletch gets to stop before it is killed.
const stopWait = 5 * time.Second

// The database is fletch.db, beside this file.
const configuration = `listen: %q
log: {level: warn}
environments:
  - name: demo
    brokers:
      - {name: shop, url: %q, username: %q, password: %q}
`

// runFletch runs the server in dir until it ends, which is always an error.
// Once it serves, ready gets the link that it printed for its first token.
func runFletch(ctx context.Context, binary, dir string, port int, artemis *localbroker.Broker, ready func(link string)) error {
	file := filepath.Join(dir, "fletch.yaml")
	text := fmt.Appendf(nil, configuration, listenAddress(port), artemis.URL, artemis.User, artemis.Password)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}

	server := exec.CommandContext(ctx, binary, "serve", "--config", file)
	server.Stderr = os.Stderr
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	server.WaitDelay = stopWait
	dieWithDemo(server)
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return fmt.Errorf("start fletch, which `make build` makes: %w", err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "#token=") {
			ready(strings.TrimSpace(lines.Text()))
		}
	}
	_ = server.Wait() // ProcessState tells how it ended, be it with an error or not
	return fmt.Errorf("fletch has stopped (%s)", server.ProcessState)
}
