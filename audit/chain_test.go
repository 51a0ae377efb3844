package audit_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fletch/audit"
	"fletch/config"
	"fletch/report"
	"fletch/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t *testing.T, db *store.DB, statement string) {
	t.Helper()
	check(t, db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec(statement)
		return err
	}))
}

var unmaskedRead = audit.Entry{
	Actor: "user:zoë", Action: "messagesReadUnmasked", Queue: "pay", Rules: []string{"cards"},
	Outcome: report.Succeeded, Detail: json.RawMessage("{}"),
}

// trailOf returns a trail of n entries, in a database that lets them be tampered with.
func trailOf(t *testing.T, n int) (*audit.Trail, *store.DB) {
	t.Helper()
	db, err := store.Open(t.Context(), config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	execute(t, db, "DROP TRIGGER audit_entries_not_changed; DROP TRIGGER audit_entries_not_removed")
	trail := audit.New(db, nil, nil)
	check(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for range n {
			if _, err := trail.Add(tx, unmaskedRead); err != nil {
				return err
			}
		}
		return nil
	}))
	return trail, db
}

func entry(t *testing.T, trail *audit.Trail, id int64) audit.Entry {
	t.Helper()
	e, err := trail.Entry(t.Context(), id)
	if err != nil || e == nil {
		t.Fatalf("entry %d is missing: %v", id, err)
	}
	return *e
}

func wantVerdict(t *testing.T, trail *audit.Trail, head string, whole int64, fault string) {
	t.Helper()
	v, err := trail.Verify(t.Context(), head)
	check(t, err)
	if v.Entries != whole || !strings.Contains(v.Fault, fault) || (v.Fault == "") != (fault == "") {
		t.Errorf("got %+v, want %d whole entries and the fault %q", v, whole, fault)
	}
}

func TestVerifyNamesTheFirstFault(t *testing.T) {
	for _, c := range []struct {
		name, tampering string
		whole           int64
		fault           string
	}{
		{"nothing", "SELECT 1", 5, ""},
		{"two changes", "UPDATE audit_entries SET reason = 'x' WHERE id IN (2, 4)", 1, "Entry 2 was changed"},
		{"text moved to the next column", "UPDATE audit_entries SET queue = 'pa', address = 'y' WHERE id = 3", 2, "Entry 3 was changed"},
		{"the first removed", "DELETE FROM audit_entries WHERE id = 1", 0, "Entry 1 was removed"},
		{"one removed", "DELETE FROM audit_entries WHERE id = 3", 2, "Entry 3 was removed"},
		{"the gap closed", "DELETE FROM audit_entries WHERE id = 4; UPDATE audit_entries SET id = 4 WHERE id = 5", 3, "Entry 4 was changed"},
		{"the end cut off", "DELETE FROM audit_entries WHERE id > 3", 3, "Entries after 3 were removed"},
		{"all removed", "DELETE FROM audit_entries", 0, "Entries after 0 were removed"},
		{"one put first", "UPDATE audit_entries SET id = -1 WHERE id = 5", 0, "Entry -1 was inserted"},
		{"hidden from searches", "DELETE FROM audit_entry_rules WHERE entry_id = 2", 1, `index of the rule "cards"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			trail, db := trailOf(t, 5)
			head := entry(t, trail, 5).Hash
			execute(t, db, c.tampering)
			wantVerdict(t, trail, head, c.whole, c.fault)
		})
	}
}

func TestTheHashCoversEveryColumn(t *testing.T) {
	trail, db := trailOf(t, 1)
	var columns []string
	check(t, db.Select(t.Context(), &columns, "SELECT name FROM pragma_table_info('audit_entries') WHERE name <> 'id'"))
	if len(columns) == 0 {
		t.Fatal("found no column")
	}
	execute(t, db, "CREATE TABLE kept AS SELECT * FROM audit_entries")
	for _, column := range columns {
		t.Run(column, func(t *testing.T) {
			execute(t, db, fmt.Sprintf("UPDATE audit_entries SET %s = %[1]s || '1'", column))
			wantVerdict(t, trail, "", 0, "Entry 1 was changed")
			execute(t, db, "DELETE FROM audit_entries; INSERT INTO audit_entries SELECT * FROM kept")
			wantVerdict(t, trail, "", 1, "")
		})
	}
}

func TestAHeadFromBeforeTheTrailGrewStillVerifies(t *testing.T) {
	trail, _ := trailOf(t, 5)
	wantVerdict(t, trail, entry(t, trail, 2).Hash, 5, "")
}

// Stored trails hold these hashes, so the format can never change.
func TestTheHashHasItsDocumentedFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trail, _ := trailOf(t, 2)
		const rest = `12:9466848000001:09:user:zoë20:messagesReadUnmasked0:0:3:pay0:0:9:["cards"]0:9:SUCCEEDED0:2:{}0:0:`
		first := fmt.Sprintf("%x", sha256.Sum256([]byte("0:1:1"+rest)))
		second := fmt.Sprintf("%x", sha256.Sum256([]byte("64:"+first+"1:2"+rest)))
		if got := entry(t, trail, 1).Hash + entry(t, trail, 2).Hash; got != first+second {
			t.Errorf("the hashes are %s, want %s", got, first+second)
		}
	})
}

func TestTimesNeverFallBehindThoseOfAServerWhoseClockIsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trail, db := trailOf(t, 1)
		ahead := time.Now().Add(time.Minute)
		execute(t, db, fmt.Sprint("UPDATE audit_entries SET time = ", ahead.UnixMilli()))
		for _, want := range []time.Time{ahead, ahead.Add(time.Minute)} {
			id, err := trail.Record(t.Context(), unmaskedRead)
			check(t, err)
			if got := entry(t, trail, id).Time; !got.Equal(want) {
				t.Errorf("entry %d has the time %s, want %s", id, got, want)
			}
			time.Sleep(2 * time.Minute)
		}
	})
}
