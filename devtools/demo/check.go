package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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

// checkPorts checks fletch's port and the dashboard's. The broker takes free ones.
func checkPorts(port int) error {
	another := 9090
	if port >= another-1 && port <= another+1 {
		another += 100
	}
	return errors.Join(checkPort("fletch", port, another), checkPort("the dashboard", dashboardPort(port), another))
}

func checkPort(user string, port, another int) error {
	listener, err := net.Listen("tcp", listenAddress(port))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("port %d is in use, and %s needs it: stop the program that listens on it, or run `make demo PORT=%d`", port, user, another)
	case err != nil:
		return fmt.Errorf("%w: choose another port, as in `make demo PORT=%d`", err, another)
	}
	return listener.Close()
}

func checkDashboard(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "index.html")); err != nil {
		return fmt.Errorf("%w: run the demo from the top of the repository, or give -dashboard", err)
	}
	return nil
}

func listenAddress(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
