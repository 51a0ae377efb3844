package localbroker

import "syscall"

// childAttributes keeps Ctrl-C from the child, so that the parent can shut
// down in order, and has the kernel kill the child if the parent dies first.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
