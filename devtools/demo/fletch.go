package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"fletch/devtools/localbroker"
)

// stopWait is how long fletch gets to stop before it is killed.
const stopWait = 5 * time.Second

// The database is fletch.db, beside this file.
const configuration = `listen: %q
log: {level: warn}
findings: {stalledAfter: 3s}
cors: {allowedOrigins: [%q]}
environments:
  - name: demo
    brokers:
      - {name: shop, url: %q, amqp: %q, username: %q, password: %q}
`

const maskCards = `maskingRules:
  - name: cards
    queue: "payments.#"
    fields:
      - {kind: BODY, path: $.card.number, method: LAST_FOUR}
      - {kind: BODY, path: $.card.expiry}
      - {kind: PROPERTY, path: risk}
`

// runFletch runs the server in dir until it ends, which is always an error. Pages
// from origin may use it. Once it serves, ready gets its URL, a secret that sees
// card data masked, and one that does not.
func runFletch(ctx context.Context, binary, dir string, port int, origin string, artemis *localbroker.Broker, ready func(url, masked, unmasked string)) error {
	file, policy := filepath.Join(dir, "fletch.yaml"), filepath.Join(dir, "policy.yaml")
	command := func(args ...string) (string, error) {
		process := exec.CommandContext(ctx, binary, append(args, "--config", file)...)
		printed, err := process.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return "", fmt.Errorf("fletch %s: %s", args[0], exit.Stderr)
		} else if err != nil {
			return "", fmt.Errorf("start fletch, which `make build` makes: %w", err)
		}
		return strings.TrimSpace(string(printed)), nil
	}
	text := fmt.Appendf(nil, configuration, listenAddress(port), origin, artemis.URL, artemis.AMQPURL, artemis.User, artemis.Password)
	if err := errors.Join(os.WriteFile(file, text, 0o600), os.WriteFile(policy, []byte(maskCards), 0o600)); err != nil {
		return err
	}
	if _, err := command("policy", "apply", policy); err != nil {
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
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if url, masked, found := strings.Cut(strings.TrimSpace(lines.Text()), "#token="); found {
			unmasked, err := command("token", "create", "card-desk", "--role", "admin", "--role", "messages.read.unmasked")
			if err != nil {
				return errors.Join(err, server.Cancel(), server.Wait())
			}
			ready(url, masked, unmasked)
		}
	}
	_ = server.Wait() // ProcessState tells how it ended, be it with an error or not
	return fmt.Errorf("fletch has stopped (%s)", server.ProcessState)
}
