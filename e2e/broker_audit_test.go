package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func TestTheManualsFilterKeepsPollsOutOfABrokersAuditLogAndWritesIn(t *testing.T) {
	if !hasConsole() {
		t.Skip("only a distribution has log4j2.properties")
	}
	t.Parallel()
	dir := t.TempDir()
	b, err := localbroker.Start(t.Context(), localbroker.Options{Dir: dir})
	check(t, err)
	t.Cleanup(b.Stop)
	settingsFile, logFile := filepath.Join(dir, "etc", "log4j2.properties"), filepath.Join(dir, "log", "audit.log")
	settings, err := os.ReadFile(settingsFile)
	check(t, err)
	filter := strings.Replace(findAll(t, "(?s)```properties\n(.*?)```", "docs/production.md")[0], "User fletch", "User "+b.User, 1)
	// The broker's output gets the same lines, unfiltered.
	const control = "\nlogger.audit_base.appenderRef.console.ref = console\n"
	check(t, os.WriteFile(settingsFile, []byte(strings.ReplaceAll(string(settings), "level = OFF", "level = INFO")+control+filter), 0o600))
	check(t, b.Restart(t.Context()))
	read := func(file string) string {
		text, err := os.ReadFile(file)
		check(t, err)
		return string(text)
	}
	check(t, b.CreateQueue(t.Context(), localbroker.Queue{Name: "a"}))
	check(t, b.Send(t.Context(), "a", texts("waiting")...))

	before := len(read(logFile))
	c := startFletch(t, oneEnvironment(configOf(open, b))).admin(t)
	c.awaitState("ACTIVE")
	c.watchDepth("a", "depth")
	c.awaitHistory("a", 4, 1)
	for line := range strings.Lines(read(logFile)[before:]) {
		if !strings.Contains(line, "CORE connection") { // the sender's, whose end can be logged late
			t.Fatalf("polling has logged: %s", line)
		}
	}
	wantContains(t, read(filepath.Join(dir, "broker.log")), "is getting message count")
	c.mutate("queuePause", c.named("a")).succeeded()
	c.bodies("a")
	wantContains(t, read(logFile)[before:], "is pausing", "is browsing")
}
