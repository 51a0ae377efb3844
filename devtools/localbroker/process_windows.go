package localbroker

import "syscall"

// childAttributes keeps Ctrl-C from the child, so that the parent can shut
// down in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
