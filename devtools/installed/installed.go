// Package installed finds the programs that some tests run beside fletch.
package installed

import (
	"os"
	"os/exec"
	"testing"
)

// required is the variable that turns a skip for want of a program into a failure.
const required = "FLETCH_SKIP_NOTHING"

// Program returns its path, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, name)
	}
	return path
}

// Lacks skips the test for want of a program.
func Lacks(t testing.TB, name string) {
	t.Helper()
	if os.Getenv(required) != "" {
		t.Fatalf("%s is not installed, and %s is set", name, required)
	}
	t.Skipf("%s is not installed: install it, or put it on the PATH", name)
}
