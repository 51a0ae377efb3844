package main

import (
	"os/exec"
	"syscall"
)

// dieWithDemo keeps the server from outliving a demo that was killed.
func dieWithDemo(server *exec.Cmd) {
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
