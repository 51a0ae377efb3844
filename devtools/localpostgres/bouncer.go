package localpostgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"fletch/devtools/installed"
)

const bouncerSettings = `[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 3
`

// StartBouncer runs PgBouncer in front of the server, in transaction mode and with few connections, and returns its URL.
func (s *Server) StartBouncer(t testing.TB) string {
	t.Helper()
	front := newServer(t, s.Password)
	// A copy, since the user that it runs as may be unable to reach the original.
	program := filepath.Join(front.dir, "pgbouncer")
	if output, err := exec.Command("cp", installed.Program(t, "pgbouncer"), program).CombinedOutput(); err != nil {
		t.Fatalf("cp: %v\n%s", err, output)
	}
	front.serve = func() *exec.Cmd {
		settings := fmt.Appendf(nil, bouncerSettings, s.port, front.port)
		users := fmt.Appendf(nil, "\"fletch\" %q\n", s.Password)
		if err := errors.Join(os.WriteFile(filepath.Join(front.dir, "pgbouncer.ini"), settings, 0o644), os.WriteFile(filepath.Join(front.dir, "users.txt"), users, 0o644)); err != nil {
			t.Fatal(err)
		}
		return front.commandAt(program, "pgbouncer.ini")
	}
	if err := front.listen(t.Context()); err != nil {
		t.Fatal(err)
	}
	return front.URL()
}
