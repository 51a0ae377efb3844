package e2e

import (
	"os/exec"
	"syscall"
)

// dieWithTests keeps a server from outliving tests that were killed or timed out.
func dieWithTests(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
