// Package localpostgres runs the installed PostgreSQL on loopback, for tests.
package localpostgres

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/lib/pq" // the driver

	"fletch/devtools/installed"
)

// Server is a running PostgreSQL.
type Server struct {
	Password string

	dir  string
	port int
	// serve returns the command that answers on the port.
	serve   func() *exec.Cmd
	process *exec.Cmd
	exited  chan error
}

// binaries returns the folder that holds initdb and postgres, or "". The Makefile looks in the same places.
var binaries = sync.OnceValue(func() string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		onPath, _ = filepath.EvalSymlinks(onPath) // a link may be there without the other programs
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return ""
	}
	return filepath.Dir(found[len(found)-1])
})

// Start makes a cluster and runs it until the test ends. With no PostgreSQL installed it skips the test.
func Start(t testing.TB) *Server {
	t.Helper()
	if binaries() == "" {
		installed.Lacks(t, "PostgreSQL's initdb")
	}
	s := newServer(t, rand.Text())
	if err := s.create(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

// newServer returns one that has an empty folder, and is not running.
func newServer(t testing.TB, password string) *Server {
	t.Helper()
	// Not the test's own folder, which the user that PostgreSQL runs as may be unable to enter.
	dir, err := os.MkdirTemp("", "fletch-postgres")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Password: password, dir: dir}
	s.serve = func() *exec.Cmd {
		return s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", "", "-c", "fsync=off", "-c", "shared_buffers=16MB")
	}
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(dir)
	})
	if err := handOver(dir); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *Server) create(ctx context.Context) error {
	password := filepath.Join(s.dir, "password")
	initdb := s.command("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--username=fletch", "--pwfile", password, "data")
	if err := os.WriteFile(password, []byte(s.Password), 0o644); err != nil {
		return err
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s.listen(ctx)
}

// listen starts it on a free port.
func (s *Server) listen(ctx context.Context) (err error) {
	// Another program can take a free port before PostgreSQL gets to it.
	for range 5 {
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
		s.port = listener.Addr().(*net.TCPAddr).Port
		if err = errors.Join(listener.Close(), s.Resume(ctx)); err == nil {
			break
		}
	}
	return err
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	return s.commandAt(filepath.Join(binaries(), name), args...)
}

func (s *Server) commandAt(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.SysProcAttr = s.dir, unprivileged()
	return command
}

// Resume starts a stopped server on its port and data, and waits until it answers.
func (s *Server) Resume(ctx context.Context) error {
	var log strings.Builder
	process := s.serve()
	process.Stderr = &log
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	s.process, s.exited = process, exited
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for s.Exec(ctx, "SELECT 1") != nil {
		select {
		case <-poll.C:
		case err := <-exited:
			s.process = nil
			return fmt.Errorf("PostgreSQL ended while starting: %w\n%s", err, &log)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Stop cuts off every client, and waits until the server is gone.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(os.Interrupt)
		<-s.exited //nolint:errcheck // it was told to end
		s.process = nil
	}
}

// URL leads to its one database, here or else on these standbys.
func (s *Server) URL(standbys ...*Server) string {
	hosts := fmt.Sprint("127.0.0.1:", s.port)
	for _, standby := range standbys {
		hosts += fmt.Sprint(",127.0.0.1:", standby.port)
	}
	return fmt.Sprintf("postgres://fletch:%s@%s/postgres?sslmode=disable&connect_timeout=10", s.Password, hosts)
}

// Exec runs statements on a connection of their own.
func (s *Server) Exec(ctx context.Context, statements string) error {
	db, err := sql.Open("postgres", s.URL())
	if err == nil {
		_, err = db.ExecContext(ctx, statements)
		err = errors.Join(err, db.Close())
	}
	return err
}
