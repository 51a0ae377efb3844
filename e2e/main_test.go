// Package e2e drives the real fletch binary as a client does, against a real
// Artemis. ARTEMIS_VERSION picks the version, and -short leaves out the tests
// that do not depend on it. FLETCH_BINARY names a binary to test in place of a new one.
//
// The tests share one broker and one server, and each has queues of its own.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"fletch/devtools/localbroker"
)

var (
	binary  string
	artemis *localbroker.Broker
	shared  *fletch
)

// The shared server knows the one broker under four names.
const (
	open      = "open-1"
	guarded   = "guarded-1"
	frozen    = "frozen-1" // its environment is read-only
	lockedOne = "locked-1" // it is read-only itself
)

var environmentOf = map[string]string{open: "test", lockedOne: "test", guarded: "production", frozen: "archive"}

func fourBrokers(more ...string) string {
	return fmt.Sprintf(`
environments:
  - {name: test, brokers: [%s, %s]}
  - {name: production, guarded: true, brokers: [%s]}
  - {name: archive, readOnly: true, brokers: [%s]}
`, brokerAt(open, artemis.URL, more...), brokerAt(lockedOne, artemis.URL, "readOnly: true"), brokerAt(guarded, artemis.URL, more...), brokerAt(frozen, artemis.URL)) + quickPolls
}

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "fletch-e2e")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // only a temporary folder
	if binary = os.Getenv("FLETCH_BINARY"); binary == "" {
		binary = filepath.Join(dir, "fletch")
		if err := build(ctx); err != nil {
			return 0, err
		}
	}
	if artemis, err = localbroker.Start(ctx, localbroker.Options{Dir: filepath.Join(dir, "artemis")}); err != nil {
		return 0, err
	}
	defer artemis.Stop()
	// Such a broker takes address settings by a reload, during which every other test's diverts are gone.
	if !artemis.AtLeast("2.32.0") {
		flag.Parse()
		if err := flag.Set("test.parallel", "1"); err != nil {
			return 0, err
		}
	}

	if shared, err = launch(dir, fourBrokers()); err != nil {
		return 0, err
	}
	clusterDir = filepath.Join(dir, "cluster")
	code = m.Run()
	return code, errors.Join(shared.stop(), stopCluster())
}

// build compiles the server with the race detector if the tests have it.
func build(ctx context.Context) error {
	args := []string{"build", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.CommandContext(ctx, "go", append(args, "fletch/cmd/fletch")...).CombinedOutput(); err != nil {
		return fmt.Errorf("build fletch: %w\n%s", err, output)
	}
	return nil
}

// anyVersion starts a test whose result cannot depend on the broker's version.
func anyVersion(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("does not depend on the broker's version")
	}
	t.Parallel()
}
