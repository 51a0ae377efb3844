package store_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"fletch/config"
	"fletch/devtools/localpostgres"
	"fletch/report"
	"fletch/store"
)

func startPostgres(t *testing.T) *localpostgres.Server {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a database server")
	}
	t.Parallel()
	return localpostgres.Start(t)
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	tick, deadline := time.NewTicker(20*time.Millisecond), time.Now().Add(time.Minute)
	defer tick.Stop()
	for err := attempt(); err != nil; err = attempt() {
		if (<-tick.C).After(deadline) {
			t.Fatal(err)
		}
	}
}

func putSecret(t *testing.T, db *store.DB, name string) error {
	return db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec("INSERT INTO secrets (name, value) VALUES (?, ?)", name, "of "+name)
		return err
	})
}

func findSecret(t *testing.T, db *store.DB, name string) error {
	var value string
	err := db.Get(t.Context(), &value, "SELECT value FROM secrets WHERE name = ?", name)
	if err == nil && value != "of "+name {
		return fmt.Errorf("%s is %q", name, value)
	}
	return err
}

func TestBehindPgBouncerEveryStatementGetsItsOwnArguments(t *testing.T) {
	where := config.DatabaseAt(startPostgres(t).StartBouncer(t))
	databases := []*store.DB{open(t, where), open(t, where)}
	var users errgroup.Group
	for n := range 300 {
		users.Go(func() error {
			db, name := databases[n%2], fmt.Sprint("name-", n)
			var sum int
			if err := db.Get(t.Context(), &sum, "SELECT CAST(? AS INTEGER) + ?", n, 1000); err != nil || sum != n+1000 {
				return fmt.Errorf("%d + 1000 gave %d: %w", n, sum, err)
			}
			return errors.Join(putSecret(t, db, name), findSecret(t, db, name))
		})
	}
	check(t, users.Wait())
}

func TestBehindPgBouncerAStandbyIsUsedOnceItIsPromoted(t *testing.T) {
	standby := startPostgres(t).StartStandby(t)
	where := config.DatabaseAt(standby.StartBouncer(t))
	if err := store.Check(t.Context(), where); err == nil || !strings.Contains(err.Error(), "standby") {
		t.Fatalf("a standby gave %v", err)
	}
	check(t, standby.Promote(t.Context()))
	check(t, putSecret(t, open(t, where), "a"))
}

func TestAPrimaryThatTurnsReadOnlyIsLeftByReadsAndWritesAlike(t *testing.T) {
	primary := startPostgres(t)
	standby := primary.StartStandby(t)
	db := open(t, config.DatabaseAt(primary.URL(standby)))
	check(t, errors.Join(putSecret(t, db, "before"), findSecret(t, db, "before"), db.Ping(t.Context())))

	// Its connections stay open, as when it is fenced off.
	check(t, primary.Set(t.Context(), "default_transaction_read_only", "on"))
	eventually(t, func() error {
		if db.Ping(t.Context()) == nil {
			return errors.New("it is still ready")
		}
		return nil
	})
	check(t, standby.Promote(t.Context()))
	if err := putSecret(t, db, "refused"); !errors.Is(err, report.ErrDatabaseAway) {
		t.Errorf("the write that met it gave %v", err)
	}
	check(t, errors.Join(putSecret(t, db, "after"), findSecret(t, db, "before"), findSecret(t, db, "after"), db.Ping(t.Context())))
}

func TestAHostThatHasFailedIsNotWaitedForAgainWhileAnotherTakesWrites(t *testing.T) {
	primary := startPostgres(t)
	dead, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, dead.Close()) })
	var tries atomic.Int64
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			tries.Add(1)
			_ = conn.Close()
		}
	}()
	db := open(t, config.DatabaseAt(strings.Replace(primary.URL(), "@", "@"+dead.Addr().String()+",", 1)))
	check(t, putSecret(t, db, "a"))
	before := tries.Load()
	check(t, findSecret(t, db, "a")) // on a connection of its own
	if after := tries.Load(); before == 0 || after != before {
		t.Errorf("it was tried %d times until the first write, and %d times since", before, after-before)
	}
}

func TestAStandbyCanBeReadByACommand(t *testing.T) {
	primary := startPostgres(t)
	check(t, putSecret(t, open(t, config.DatabaseAt(primary.URL())), "a"))
	db, err := store.OpenToRead(t.Context(), config.DatabaseAt(primary.StartStandby(t).URL()))
	check(t, err)
	check(t, errors.Join(findSecret(t, db, "a"), db.Close()))
}

func TestNewConnectionsUseARenewedPassword(t *testing.T) {
	server := startPostgres(t)
	db := open(t, config.DatabaseAt(server.URL()))
	check(t, server.Exec(t.Context(), "ALTER ROLE fletch PASSWORD 'another'"))
	if db.Ping(t.Context()) == nil {
		t.Fatal("the old password still works")
	}
	server.Password = "another"
	db.RenewLogin(config.DatabaseAt(server.URL()))
	check(t, db.Ping(t.Context()))
}

func TestAWrongValueInTheURLIsNamedWithoutThePassword(t *testing.T) {
	err := store.Check(t.Context(), config.DatabaseAt("postgres://fletch:hunter2@127.0.0.1/fletch?sslmode=yes"))
	if err == nil || !strings.Contains(err.Error(), `"sslmode"`) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
