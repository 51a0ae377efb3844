package audit_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"fletch/audit"
	"fletch/config"
	"fletch/devtools/localpostgres"
	"fletch/store"
)

// BenchmarkWhoSawARule asks for the first page of one quarter's reads under a
// rule, in turn of a short trail and of one a hundred times as long.
func BenchmarkWhoSawARule(b *testing.B) {
	for name, newDatabase := range map[string]func(*testing.B) string{
		"SQLite":     func(b *testing.B) string { return filepath.Join(b.TempDir(), "fletch.db") },
		"PostgreSQL": func(b *testing.B) string { return localpostgres.Start(b).URL() },
	} {
		b.Run(name, func(b *testing.B) {
			trails := []*audit.Trail{yearOfEntries(b, newDatabase(b), 10_000), yearOfEntries(b, newDatabase(b), 1_000_000)}
			filter := audit.Filter{Rule: "cards", Action: "messagesReadUnmasked", From: time.UnixMilli(year / 2), To: time.UnixMilli(year / 4 * 3)}
			var took [2]time.Duration
			for b.Loop() {
				for i, trail := range trails {
					started := time.Now()
					found, err := trail.Search(b.Context(), filter, func(audit.Entry) bool { return true }, 0, 50)
					if took[i] += time.Since(started); err != nil || len(found) != 50 {
						b.Fatalf("found %d: %v", len(found), err)
					}
				}
			}
			b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "ms/short")
			b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/long")
			b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
		})
	}
}

const year = 365 * 24 * 60 * 60 * 1000

// yearOfEntries spreads n reads evenly over 1970. However many they are, 1,000
// are under the rule cards, so a search that scans gets slower with n.
func yearOfEntries(b *testing.B, where string, n int64) *audit.Trail {
	db, err := store.Open(b.Context(), config.DatabaseAt(where))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = db.Close() })
	rule := fmt.Sprintf("CASE WHEN id %% %d = 0 THEN 'cards' ELSE 'rule' || id %% 7 END", n/1000)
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
		write(ids + fmt.Sprintf(`INSERT INTO audit_entries SELECT id, id * %d, 0, 'user:' || id %% 50, 'messagesReadUnmasked', 'production', 'orders-1',
			'queue' || id %% 300, 'queue' || id %% 300, '', '["' || %s || '"]', '', 'SUCCEEDED', '', '{}', '10.0.0.1', '', '' FROM ids`, year/n, rule))
		write(ids + "INSERT INTO audit_entry_rules SELECT " + rule + ", id FROM ids")
	}
	if config.DatabaseAt(where).IsPostgres() {
		write("ANALYZE") // as its autovacuum would have
	}
	return audit.New(db, nil, nil)
}
