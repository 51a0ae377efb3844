package localpostgres

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

// StartStandby runs a copy that follows the server until it is promoted. The server's commits wait for it.
func (s *Server) StartStandby(t testing.TB) *Server {
	t.Helper()
	standby := newServer(t, s.Password)
	backup := standby.command("pg_basebackup", "--dbname", s.URL(), "--pgdata", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if output, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	if err := standby.listen(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := s.Set(t.Context(), "synchronous_standby_names", "*"); err != nil {
		t.Fatal(err)
	}
	return standby
}

// Set changes a setting of the running server, also for its open sessions.
func (s *Server) Set(ctx context.Context, name, value string) error {
	if err := s.Exec(ctx, "ALTER SYSTEM SET "+name+" = '"+value+"'"); err != nil {
		return err
	}
	return s.Exec(ctx, "SELECT pg_reload_conf()")
}

// Promote makes a standby the primary, and waits until it is.
func (s *Server) Promote(ctx context.Context) error { return s.Exec(ctx, "SELECT pg_promote()") }

// Demote restarts a primary as a standby, as a switchover does.
func (s *Server) Demote(ctx context.Context) error {
	s.Stop()
	if err := os.WriteFile(filepath.Join(s.dir, "data", "standby.signal"), nil, 0o644); err != nil {
		return err
	}
	return s.Resume(ctx)
}
