package audit_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fletch/audit"
	"fletch/report"
	"fletch/store"
)

// pruner is a trail in a database with all its guards, and a folder for archives.
type pruner struct {
	*audit.Trail
	t   *testing.T
	db  *store.DB
	dir string
}

func newPruner(t *testing.T, where string) pruner {
	db := open(t, where)
	return pruner{audit.New(db, db.NewLease(time.Minute), nil), t, db, t.TempDir()}
}

// withPruner runs a test on SQLite and synctest's clock.
func withPruner(t *testing.T, test func(*testing.T, pruner)) {
	synctest.Test(t, func(t *testing.T) { test(t, newPruner(t, databases["SQLite"](t))) })
}

// add writes n entries with awkward texts, and returns a time after them and before any other.
func (p pruner) add(n int) time.Time {
	e := unmaskedRead
	e.Reason, e.Queue, e.Detail = "<a>\u2028\"\x00\xff\r\n", strings.Repeat("€", 700), json.RawMessage(`{"n":9007199254740993,"s":"\u003c\u0000é"}`)
	check(p.t, p.db.Write(p.t.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < n && err == nil; i++ {
			_, err = p.Add(tx, e)
			e.Queue = "pay"
		}
		return err
	}))
	time.Sleep(2 * time.Millisecond)
	return time.Now()
}

func (p pruner) path(name string) string { return filepath.Join(p.dir, name) }

func (p pruner) try(before time.Time, name string) (audit.Pruned, error) {
	return p.Prune(p.t.Context(), audit.Pruning{Actor: "local:test", Before: before, Archive: p.path(name)})
}

func (p pruner) prune(before time.Time, name string, first, last int64) audit.Pruned {
	p.t.Helper()
	done, err := p.try(before, name)
	if err != nil || done.FirstID != first || done.LastID != last {
		p.t.Fatalf("got %+v and %v, want the entries %d to %d", done, err, first, last)
	}
	return done
}

// wantStored also wants the trail, and each of the archives, to be whole.
func (p pruner) wantStored(entries int, archives ...string) {
	p.t.Helper()
	for i, name := range archives {
		archives[i] = p.path(name)
	}
	var stored, strays int
	check(p.t, p.db.Get(p.t.Context(), &stored, "SELECT count(*) FROM audit_entries"))
	check(p.t, p.db.Get(p.t.Context(), &strays, "SELECT count(*) FROM audit_entry_rules WHERE entry_id NOT IN (SELECT id FROM audit_entries)"))
	if v, err := p.Verify(p.t.Context(), "", archives...); err != nil || v.Fault != "" || stored != entries || strays != 0 {
		p.t.Errorf("%d entries and %d stray rules are stored, want %d; the verdict is %q and %v", stored, strays, entries, v.Fault, err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestEachOfRepeatedPrunesLeavesAnArchiveThatTheTrailProves(t *testing.T) {
	for name, newDatabase := range databases {
		t.Run(name, func(t *testing.T) {
			p := newPruner(t, newDatabase(t))
			first := p.add(3)
			p.add(2)
			p.prune(first, "1", 1, 3)
			p.wantStored(3, "1")
			p.prune(first, "nothing", 0, 0)
			// These take out the entries of the prunes before them too.
			p.prune(p.add(1), "2", 4, 7)
			p.prune(time.Now().Add(time.Hour), "3", 8, 8)
			p.add(1)
			for _, archive := range []string{"1", "2", "3"} {
				p.wantStored(2, archive)
			}
			if files, _ := os.ReadDir(p.dir); len(files) != 3 {
				t.Errorf("the files are %v", files)
			}

			for _, statement := range []string{
				"DELETE FROM audit_entries WHERE id = 9",
				"INSERT INTO audit_pruning VALUES (9, 8, ''); DELETE FROM audit_entries",
				"INSERT INTO audit_pruning VALUES (9, 8, ''); UPDATE audit_entries SET actor = ''",
			} {
				wantError(t, p.db.Write(t.Context(), func(tx *store.Tx) error {
					_, err := tx.Exec(statement)
					return err
				}), "append-only")
			}
		})
	}
}

func TestAPruneStopsShortOfAnIntentWithNoOutcome(t *testing.T) {
	withPruner(t, func(t *testing.T, p pruner) {
		p.add(2)
		intent, err := p.Record(t.Context(), audit.Entry{Outcome: report.Started, Detail: json.RawMessage("{}")})
		check(t, err)
		before := p.add(2)
		if done := p.prune(before, "1", 1, 2); done.OpenIntent != intent {
			t.Errorf("got %+v", done)
		}
		p.prune(before, "2", 0, 0)
		check(t, p.Close(t.Context(), entry(t, p.Trail, intent), true))
		p.prune(before, "2", 3, 5)
	})
}

func TestAPruneThatIsCutShortLeavesAWholeTrailAndIsFinishedByTheSameCommand(t *testing.T) {
	for name, c := range map[string]struct {
		failsAt string
		stored  int
	}{
		"before it is recorded":    {"INSERT ON audit_entries", 2010},
		"before the first removal": {"DELETE ON audit_entries", 2011},
		"between two removals":     {"DELETE ON audit_entries WHEN old.id > 2000", 11},
	} {
		t.Run(name, func(t *testing.T) {
			withPruner(t, func(t *testing.T, p pruner) {
				before := p.add(2005)
				p.add(5)
				execute(t, p.db, "CREATE TRIGGER crash BEFORE "+c.failsAt+" BEGIN SELECT RAISE(ABORT, 'crash'); END")
				_, err := p.try(before, "1")
				wantError(t, err, "run the same command again")
				p.wantStored(c.stored)
				execute(t, p.db, "DROP TRIGGER crash")
				p.prune(before, "1", 1, 2005)
				p.wantStored(6, "1")
			})
		})
	}
}

func TestAPruneOverwritesNoFileAndHidesNoTampering(t *testing.T) {
	withPruner(t, func(t *testing.T, p pruner) {
		p.prune(p.add(2), "archive", 1, 2)
		check(t, os.WriteFile(p.path("notes"), []byte("mine"), 0o600))
		before := p.add(2)
		for name, want := range map[string]string{"archive": "never overwritten", "notes": "never overwritten", ".": "never overwritten", "no/folder": "folder that exists"} {
			_, err := p.try(before, name)
			wantError(t, err, want)
		}
		p.wantStored(3, "archive")
		if notes, _ := os.ReadFile(p.path("notes")); string(notes) != "mine" {
			t.Errorf("the file now holds %q", notes)
		}
		execute(t, p.db, "DROP TRIGGER audit_entries_not_changed; UPDATE audit_entries SET actor = 'other' WHERE id = 4")
		_, err := p.try(before, "new")
		wantError(t, err, "Entry 4 was changed")
	})
}

func TestTamperingWithAPrunedTrailIsFound(t *testing.T) {
	for tampering, fault := range map[string]string{
		"DELETE FROM audit_entries WHERE id = 4":                                                                      "Entry 4 was removed",
		"DELETE FROM audit_entries WHERE action = 'auditPrune'":                                                       "Entry 1 was removed",
		"INSERT INTO audit_entries SELECT * FROM kept WHERE id = 3":                                                   "Entry 3 was inserted",
		"INSERT INTO audit_pruning SELECT 3, id, hash FROM kept WHERE id = 4; DELETE FROM audit_entries WHERE id = 4": "Entry 4 was removed",
		`UPDATE audit_entries SET detail = replace(detail, '"firstId":1', '"firstId":2') WHERE action = 'auditPrune'`: "Entry 6 was changed",
	} {
		withPruner(t, func(t *testing.T, p pruner) {
			before := p.add(3)
			p.add(2)
			execute(t, p.db, "CREATE TABLE kept AS SELECT * FROM audit_entries")
			p.prune(before, "1", 1, 3)
			execute(t, p.db, "DROP TRIGGER audit_entries_not_changed; DROP TRIGGER audit_entries_not_removed; "+tampering)
			if v, err := p.Verify(t.Context(), ""); !strings.Contains(v.Fault, fault) {
				t.Errorf("after %s the fault is %q: %v", tampering, v.Fault, err)
			}
		})
	}
}

func TestAnArchivePassesOnlyAsItWasWritten(t *testing.T) {
	withPruner(t, func(t *testing.T, p pruner) {
		before := p.add(3)
		head := entry(t, p.Trail, 2).Hash
		p.prune(before, "1", 1, 3)
		stored, err := os.ReadFile(p.path("1"))
		check(t, err)
		text := string(stored)
		lines := strings.SplitAfter(text, "\n")
		verify := func(text string) (audit.Verdict, error) {
			check(t, os.WriteFile(p.path("copy"), []byte(text), 0o600))
			return p.Verify(t.Context(), head, p.path("copy"))
		}

		if v, err := verify("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")); err != nil || v.Fault != "" {
			t.Errorf("as an editor saves it, it gives %q and %v", v.Fault, err)
		}
		wantVerdict(t, p.Trail, head, 4, "--archive")
		for changed, want := range map[string]string{
			"":                                     "empty",
			lines[0] + lines[1]:                    "ends with entry 2",
			lines[1] + lines[2]:                    "starts with entry 2",
			lines[0] + lines[2]:                    "Entry 2 was removed",
			text + lines[2]:                        "Entry 3 was inserted",
			text[:len(text)-10]:                    "line 3",
			strings.Replace(text, "zoë", "zoe", 1): "Entry 1 was changed",
			strings.Replace(text, `{"id"`, `{"x":1,"id"`, 1): "line 1",
		} {
			_, err := verify(changed)
			wantError(t, err, want)
		}

		other := newPruner(t, databases["SQLite"](t))
		other.prune(other.add(3), "1", 1, 3)
		_, err = p.Verify(t.Context(), "", other.path("1"))
		wantError(t, err, "another trail's")
	})
}
