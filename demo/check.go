package main

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"syscall"
)

const installJDK = "a JDK, version 17 or later (apt install default-jdk-headless, or brew install openjdk)"

// checkTools names every missing tool at once, before anyone has waited for a build.
func checkTools() (err error) {
	for _, tool := range []struct{ name, install string }{
		{"java", installJDK},
		{"javac", installJDK},
		{"mvn", "Maven (apt install maven, or brew install maven)"},
	} {
		if _, missing := exec.LookPath(tool.name); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s is not on the PATH: install %s", tool.name, tool.install))
		}
	}
	return err
}

// checkPort checks the one port that is fixed. The broker takes free ones.
func checkPort(port int) error {
	another := 9090
	if port == another {
		another++
	}
	listener, err := net.Listen("tcp", listenAddress(port))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("port %d is in use: stop the program that listens on it, or run `make demo PORT=%d`", port, another)
	case err != nil:
		return fmt.Errorf("%w: choose another port, as in `make demo PORT=%d`", err, another)
	}
	return listener.Close()
}

func listenAddress(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
