package e2e

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit of 0 on the size of the server's files fails its every write to one, as a full disk does.
func TestWhileTheDiskIsFullWritesAndUnmaskedReadsAreRefused(t *testing.T) {
	anyVersion(t)
	c := ownServer(t)
	limit := func(bytes uint64) func() {
		return func() {
			check(t, unix.Prlimit(c.server.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
	}
	wantRefusalsUntilMended(t, c, limit(0), limit(unix.RLIM_INFINITY))
}
