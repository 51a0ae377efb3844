//go:build unix && !linux

package localbroker

import "syscall"

// childAttributes keeps Ctrl-C from the child, so that the parent can shut
// down in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
