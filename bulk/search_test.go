package bulk

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/devtools/localpostgres"
	"fletch/store"
)

var databases = map[string]func(testing.TB) string{
	"SQLite": func(t testing.TB) string { return filepath.Join(t.TempDir(), "fletch.db") },
	"PostgreSQL": func(t testing.TB) string {
		if testing.Short() {
			t.Skip("it needs a database server")
		}
		return localpostgres.Start(t).URL()
	},
}

// withStored returns a manager of n actions on 100 queues. The oldest is running, and the rest have succeeded.
func withStored(t testing.TB, where string, n int) *Manager {
	db, err := store.Open(t.Context(), config.DatabaseAt(where))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	execute := func(statement string) {
		if err := db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec(statement)
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	const step = 1000
	for last := 0; last < n; last += step {
		execute(fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d),
			actions AS (SELECT n, 'q' || (n %% 100) AS queue, CASE n WHEN 1 THEN 'RUNNING' ELSE 'SUCCEEDED' END AS state FROM numbers)
			INSERT INTO bulk_actions (id, revision, broker, queue, state, unreported, record)
			SELECT 'a' || n, n, 'b', queue, state, FALSE, '{"id":"a' || n || '","kind":"MOVE","state":"' || state ||
				'","environment":"e","broker":"b","source":{"name":"' || queue || '","address":"' || queue || '"}}' FROM actions`, last+1, min(last+step, n)))
	}
	if config.DatabaseAt(where).IsPostgres() {
		vacuum(t, where)
	}
	return &Manager{db: db, hooks: Hooks{Changed: func() {}}}
}

// vacuum does what autovacuum would have, over the years in which the actions came.
func vacuum(t testing.TB, url string) {
	db, err := sql.Open("postgres", url)
	if err == nil {
		_, err = db.ExecContext(t.Context(), "VACUUM ANALYZE")
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func anyAction(*Action) bool { return true }

func TestASearchFollowsAnIndexOrGivesUpWithACursor(t *testing.T) {
	m := withStored(t, databases["SQLite"](t), mostPassed+100)
	for _, c := range []struct {
		filter Filter
		finds  int
	}{
		{Filter{States: []State{Running, Paused, Running}}, 1},
		{Filter{States: []State{Running}, Queue: new("q2")}, 0},
		{Filter{States: []State{Succeeded}, Queue: new("q1")}, 50},
		{Filter{States: []State{}}, 0},
		{Filter{Broker: new("absent")}, 0},
	} {
		if found, resume, err := m.Search(t.Context(), c.filter, anyAction, 0, 1000); err != nil || len(found) != c.finds || resume != 0 {
			t.Errorf("%+v finds %d and stops at %d, want %d: %v", c.filter, len(found), resume, c.finds, err)
		}
	}

	justPast := func(a *Action) bool { return a.Position == 100 }
	none, resume, err := m.Search(t.Context(), Filter{}, justPast, 0, 10)
	if err != nil || len(none) != 0 || resume == 0 {
		t.Fatalf("it finds %d and stops at %d: %v", len(none), resume, err)
	}
	if found, resume, err := m.Search(t.Context(), Filter{}, justPast, resume, 10); len(found) != 1 || resume != 0 {
		t.Errorf("going on, it finds %d and stops at %d: %v", len(found), resume, err)
	}
}

func TestTheCountsFollowEachChangeOfState(t *testing.T) {
	for name, newDatabase := range databases {
		t.Run(name, func(t *testing.T) {
			m := withStored(t, newDatabase(t), 2)
			a := &Action{ID: "x", Kind: Move, State: Running, Environment: "e", Broker: "b",
				Source: broker.QueueRef{Name: "q", Address: `"<é>\`}, Reason: new("\x00\u2028\\u0000")}
			err := m.insert(t.Context(), a)
			for _, state := range []State{Running, Paused, Succeeded} {
				if err == nil {
					_, err = m.update(t.Context(), a.ID, func(a *Action) error { a.State = state; return nil })
				}
			}
			if err != nil {
				t.Fatal(err)
			}

			want := func(counts []Count, err error) func(queue, address string, state State, n int) {
				return func(queue, address string, state State, n int) {
					if !slices.Contains(counts, Count{"e", "b", queue, address, Move, state, n}) {
						t.Errorf("%d %s on %q are not in %v: %v", n, state, queue, counts, err)
					}
				}
			}
			ofBrokers, ofQueues := want(m.BrokerCounts(t.Context())), want(m.QueueCounts(t.Context(), "e", "b"))
			ofBrokers("", "", Running, 1)
			ofBrokers("", "", Paused, 0)
			ofBrokers("", "", Succeeded, 2)
			ofQueues("q", a.Source.Address, Running, 0)
			ofQueues("q", a.Source.Address, Succeeded, 1)
		})
	}
}

// BenchmarkStoredActions does each read in turn among 10,000 stored actions and among ten times as many.
func BenchmarkStoredActions(b *testing.B) {
	searching := func(f Filter, keep func(*Action) bool) func(*Manager) error {
		return func(m *Manager) error {
			_, _, err := m.Search(b.Context(), f, keep, 0, 50)
			return err
		}
	}
	reads := map[string]func(*Manager) error{
		"running":      searching(Filter{States: []State{Queued, Running, Paused}}, anyAction),
		"ended":        searching(Filter{States: []State{Succeeded, Failed}}, anyAction),
		"absent queue": searching(Filter{Queue: new("absent")}, anyAction),
		"none visible": searching(Filter{}, func(*Action) bool { return false }),
		"metrics": func(m *Manager) (err error) {
			if _, err = m.BrokerCounts(b.Context()); err == nil {
				_, err = m.QueueCounts(b.Context(), "e", "b")
			}
			if err == nil {
				_, _, err = m.Current(b.Context())
			}
			return err
		},
	}
	for name, newDatabase := range databases {
		b.Run(name, func(b *testing.B) {
			managers := []*Manager{withStored(b, newDatabase(b), 10_000), withStored(b, newDatabase(b), 100_000)}
			for name, read := range reads {
				b.Run(name, func(b *testing.B) {
					var took [2]time.Duration
					for b.Loop() {
						for i, m := range managers {
							started := time.Now()
							if err := read(m); err != nil {
								b.Fatal(err)
							}
							took[i] += time.Since(started)
						}
					}
					b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "ms/few")
					b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/many")
					b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
				})
			}
		})
	}
}
