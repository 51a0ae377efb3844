package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fletch/audit"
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

func open(t testing.TB, where string) *store.DB {
	db, err := store.Open(t.Context(), config.DatabaseAt(where))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func all(audit.Entry) bool { return true }

func TestASearchWithNoIndexGivesUpWithACursorThatMissesNothing(t *testing.T) {
	trail := yearOfEntries(t, databases["SQLite"](t), 30_000)
	var ids []int64
	pages := 0
	for before := int64(0); pages == 0 || before != 0; pages++ {
		found, resume, err := trail.Search(t.Context(), audit.Filter{Queue: "queue29*"}, func(e audit.Entry) bool { return e.Queue == "queue299" }, before, 1000)
		check(t, err)
		for _, e := range found {
			ids = append(ids, e.ID)
		}
		before = resume
	}
	if pages != 3 || len(ids) != 100 || ids[0] != 29_999 || ids[99] != 299 {
		t.Errorf("%d pages have %v", pages, ids)
	}
	if found, resume, err := trail.Search(t.Context(), audit.Filter{Queue: "queue299"}, all, 0, 1000); len(found) != 100 || resume != 0 {
		t.Errorf("by its index it finds %d, and stops at %d: %v", len(found), resume, err)
	}
}

func TestASearchFindsAQueueByItsNameOrAddressWithAllOfItsDetail(t *testing.T) {
	trail, _ := trailOf(t, 0)
	long := json.RawMessage(`{"a":"` + strings.Repeat("x", 100_000) + `"}`)
	for _, place := range [][2]string{{"a", "a"}, {"b", "a"}, {"b", "b"}, {"a", "b"}} {
		_, err := trail.Record(t.Context(), audit.Entry{Queue: place[0], Address: place[1], Detail: long})
		check(t, err)
	}
	found, _, err := trail.Search(t.Context(), audit.Filter{Queue: "a"}, all, 0, 10)
	if len(found) != 3 || found[0].ID != 4 || found[1].ID != 2 || !bytes.Equal(found[2].Detail, long) {
		t.Errorf("it finds %d: %v", len(found), err)
	}
}

// BenchmarkSearch asks for the first page of each search, in turn of a trail and of one ten times as long.
func BenchmarkSearch(b *testing.B) {
	for name, newDatabase := range databases {
		b.Run(name, func(b *testing.B) {
			trails := []*audit.Trail{yearOfEntries(b, newDatabase(b), 100_000), yearOfEntries(b, newDatabase(b), 1_000_000)}
			for _, c := range []struct {
				name   string
				filter audit.Filter
				finds  int
			}{
				{"rule", audit.Filter{Rule: "cards", Action: "messagesReadUnmasked", From: time.UnixMilli(year / 2), To: time.UnixMilli(year / 4 * 3)}, 50},
				{"queue", audit.Filter{Queue: "queue7"}, 50},
				{"absent queue", audit.Filter{Queue: "absent"}, 0},
				{"absent action", audit.Filter{Action: "bulkDelete"}, 0},
				{"absent pattern", audit.Filter{Queue: "absent.#"}, 0},
				{"absent pair", audit.Filter{Broker: "orders-1", Environment: "absent"}, 0},
			} {
				b.Run(c.name, func(b *testing.B) { compareSearches(b, trails, c.filter, c.finds) })
			}
		})
	}
}

func compareSearches(b *testing.B, trails []*audit.Trail, filter audit.Filter, finds int) {
	var took [2]time.Duration
	for b.Loop() {
		for i, trail := range trails {
			started := time.Now()
			found, _, err := trail.Search(b.Context(), filter, all, 0, 50)
			if took[i] += time.Since(started); err != nil || len(found) != finds {
				b.Fatalf("found %d: %v", len(found), err)
			}
		}
	}
	b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "ms/short")
	b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/long")
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}

const year = 365 * 24 * 60 * 60 * 1000

// yearOfEntries spreads n reads evenly over 1970. However many they are, 1,000
// are under the rule cards, so a search that scans gets slower with n.
func yearOfEntries(b testing.TB, where string, n int64) *audit.Trail {
	db := open(b, where)
	rule := fmt.Sprintf("CASE WHEN id %% %d = 0 THEN 'cards' ELSE 'rule' || (id %% 7) END", n/1000)
	write := func(statement string) {
		if err := db.Write(b.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec(statement)
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
	const step = 10_000
	for last := int64(0); last < n; last += step {
		ids := fmt.Sprintf("WITH RECURSIVE ids (id) AS (SELECT CAST(%d AS BIGINT) UNION ALL SELECT id + 1 FROM ids WHERE id < %d) ", last+1, last+step)
		write(ids + fmt.Sprintf(`INSERT INTO audit_entries SELECT id, id * %d, 0, 'user:' || (id %% 50), 'messagesReadUnmasked', 'production', 'orders-1',
			'queue' || (id %% 300), 'queue' || (id %% 300), '', '["' || %s || '"]', '', 'SUCCEEDED', '', '{}', '10.0.0.1', '', '' FROM ids`, year/n, rule))
		write(ids + "INSERT INTO audit_entry_rules SELECT " + rule + ", id FROM ids")
	}
	if config.DatabaseAt(where).IsPostgres() {
		write("ANALYZE") // as its autovacuum would have
	}
	return audit.New(db, nil, nil)
}
