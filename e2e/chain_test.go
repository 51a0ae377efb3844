//go:build unix

package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
	"fletch/devtools/localpostgres"
)

// onBothDatabases runs a test with the admin of a new server on each kind of database.
func onBothDatabases(t *testing.T, test func(t *testing.T, c client)) {
	anyVersion(t)
	t.Run("SQLite", func(t *testing.T) { test(t, ownServer(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		one, _ := replicas(t, "", artemis.URL)
		test(t, one[0])
	})
}

// The job that fletch is for. CI also runs it on the binaries that are shipped.
func TestTheMainJobOfClearingDeadLettersIsDoneAndRecorded(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c client) {
		origin, dead := deadLetters(t, slices.Repeat([]message{carded("4111")}, 30)...)
		c.rule("cards", origin, inBody("card"))
		desk := c.seeing(origin)

		wantContains(t, string(c.http("GET", "/", "").body), "fletch")
		c.queue(dead, "countByOriginalAddress { buckets { value count } }").at("countByOriginalAddress.buckets").want(`[{"value": %s, "count": 30}]`, origin)
		desk.bodies(dead).at("0").want("%s", `{"card":"4111"}`)
		desk.bulk("bulkRetry", c.all(dead), ifAble(paced), dryRun).at("matches.value").want(`30`)
		desk.finish("bulkRetry", c.all(dead), ifAble(pace(vars{"batchSize": 7}))).wantCounts(30, 0)
		wantDepth(t, origin, 30)
		c.trail(vars{"rule": "cards", "action": "messagesReadUnmasked"}, "actor queue").want(`[{"actor": %s, "queue": %s}]`, "token:"+desk.name, dead)
		c.query("{ bulkActions { nodes { state } } }").at("bulkActions.nodes").want(`[{"state": "SUCCEEDED"}]`)
		wantContains(t, succeed(t, c.server.dir, "check")+succeed(t, c.server.dir, "audit", "verify"), "can be read and written", "whole")
	})
}

func TestVerifyNamesTheFirstEntryThatWasChangedRemovedOrInserted(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c client) {
		for i := range 3 {
			c.rule(fmt.Sprint("r", i), "none", inProperty("a"))
		}
		f := c.server
		check(t, f.stop())
		printed := strings.Fields(succeed(t, f.dir, "audit", "verify"))
		head := printed[len(printed)-1]
		if f.postgres == nil {
			f.sql(t, "DROP TRIGGER audit_entries_not_changed; DROP TRIGGER audit_entries_not_removed")
		} else if f.postgres.Exec(t.Context(), "DELETE FROM audit_entries") == nil {
			t.Fatal("the table is not append-only")
		} else {
			f.sql(t, "DROP TRIGGER audit_entries_append_only ON audit_entries")
		}
		f.sql(t, "CREATE TABLE kept AS SELECT * FROM audit_entries; CREATE TABLE kept_rules AS SELECT * FROM audit_entry_rules")
		const forged = "CREATE TABLE forged AS SELECT * FROM kept WHERE id = 8; UPDATE forged SET id = %d; INSERT INTO audit_entries SELECT * FROM forged; DROP TABLE forged"

		for tampering, want := range map[string]string{
			"UPDATE audit_entries SET actor = 'token:other' WHERE id IN (4, 6)": "Entry 4 was changed",
			"UPDATE audit_entries SET time = time - 1 WHERE id = 8":             "Entry 8 was changed",
			"DELETE FROM audit_entries WHERE id = 1":                            "Entry 1 was removed",
			"DELETE FROM audit_entries WHERE id = 5":                            "Entry 5 was removed",
			"DELETE FROM audit_entries WHERE id > 6":                            "Entries after 6 were removed",
			"DELETE FROM audit_entry_rules WHERE entry_id = 5":                  "Entry 5 was removed from the index",
			fmt.Sprintf(forged, 9):                                              "Entry 9 was changed or inserted",
			fmt.Sprintf(forged, 0):                                              "Entry 0 was inserted",
		} {
			f.sql(t, tampering)
			if result := command(t, f.dir, "audit", "verify", "--head", head); result.code != 1 || !strings.Contains(result.stderr, want) {
				t.Errorf("after %s it gives %+v, want %q", tampering, result, want)
			}
			f.sql(t, "DELETE FROM audit_entries; INSERT INTO audit_entries SELECT * FROM kept; DELETE FROM audit_entry_rules; INSERT INTO audit_entry_rules SELECT * FROM kept_rules")
		}
		succeed(t, f.dir, "token", "create", "later")
		wantContains(t, succeed(t, f.dir, "audit", "verify", "--head", head), "whole up to entry 10")
		wantContains(t, command(t, f.dir, "audit", "verify", "--head", "").stderr+command(t, t.TempDir(), "audit", "verify").stderr, "64 hexadecimal", "--config")
	})
}

func TestTheTrailIsExportedByItsFiltersAndShippedToTheLog(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f := &fletch{dir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(f.dir, "fletch.yaml"), []byte("log: {audit: true}\n"+oneEnvironment(brokerAt(open, artemis.URL))), 0o600))
	check(t, f.start(nil))
	t.Cleanup(func() { check(t, f.stop()) })
	c, reasons := f.admin(t), []string{`=HYPERLINK("x")`, " +1", "-1", "@a", "\tb", "plain, \"quoted\"\nline"}
	for _, reason := range reasons {
		c.mutate("queuePause", merged(c.named(queue), vars{"reason": reason})).succeeded()
	}
	export := func(flags ...string) string {
		return succeed(t, f.dir, append([]string{"audit", "export"}, flags...)...)
	}

	records, err := csv.NewReader(strings.NewReader(export("--format", "csv", "--queue", queue, "--outcome", "succeeded"))).ReadAll()
	check(t, err)
	var got []string
	for _, record := range records[1:] {
		got = append(got, record[slices.Index(records[0], "reason")])
	}
	if want := []string{`'=HYPERLINK("x")`, "' +1", "'-1", "'@a", "'\tb", reasons[5]}; !slices.Equal(got, want) {
		t.Errorf("the reasons are %q", got)
	}
	lines := strings.Split(strings.TrimSpace(export("--action", "queue*", "--actor", "token:admin", "--broker", open, "--environment", "test", "--from", "2020-01-01")), "\n")
	if parse(t, []byte(lines[0])).at("reason").want("%s", reasons[0]); len(lines) != 12 || export("--to", "2020-01-01")+export("--rule", "none") != "" {
		t.Errorf("the export is %q", lines)
	}
	eventually(t, "the log has each entry", func() bool {
		return !slices.ContainsFunc(lines, func(line string) bool {
			return !strings.Contains(f.stderr.String(), `"msg":"audit","entry":`+line+"}\n")
		})
	})
}

func TestAnIntentLeftOpenByACrashBecomesUnknownAtTheNextStart(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	defer proxy.Inject("pause(", hang)()
	c.connect().subscribe("1", mutation("queuePause", c.named(queue)), c.named(queue))
	eventually(t, "the write is out", func() bool { return proxy.InFlight("pause(") == 1 })

	for range 2 {
		check(t, f.kill())
		check(t, f.start(nil))
		entries := c.trail(vars{"queue": queue}, "id intentId outcome actor")
		entries.at("*.outcome").want(`["UNKNOWN", "STARTED"]`)
		entries.at("0.intentId").want(entries.at("1.id").String())
	}
}

// Each file under testdata is a database as a release left it, and is never changed. All hold the same,
// except that from format 6 on the oldest entries have been pruned into an archive, and from format 8 on
// two messages have been imported with a key, and parked.
func TestADatabaseOfEachReleaseOpensWhole(t *testing.T) {
	anyVersion(t)
	files, _ := filepath.Glob("testdata/format-*")
	if len(files) < 8 {
		t.Fatalf("the databases are %v", files)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			stored, err := os.ReadFile(file)
			check(t, err)
			f, configuration := &fletch{dir: t.TempDir()}, oneEnvironment(brokerAt(open, artemis.URL, overAMQP()))
			if strings.HasSuffix(file, ".sql") {
				f.postgres = localpostgres.Start(t)
				f.sql(t, string(stored))
				configuration += fmt.Sprintf("database: %q", f.postgres.URL())
			} else {
				check(t, os.WriteFile(filepath.Join(f.dir, "fletch.db"), stored, 0o600))
			}
			check(t, os.WriteFile(filepath.Join(f.dir, "fletch.yaml"), []byte(configuration), 0o600))
			f.adminSecret = "fletch_" + strings.Repeat("A", 26)
			check(t, f.start(nil))
			t.Cleanup(func() { check(t, f.stop()) })
			c := f.admin(t)

			c.query(`{ tokens { name } grants { subject role queue } maskingRules { name fields { path method } }
				auditEntries(filter: {rule: "cards"}) { nodes { action } } }`).want(`{
				"tokens": [{"name": "admin"}],
				"grants": [{"subject": "token:admin", "role": "admin", "queue": "*"}, {"subject": "group:oncall", "role": "operator", "queue": "orders.#"}],
				"maskingRules": [{"name": "cards", "fields": [{"path": "$.card", "method": "HASH"}]}],
				"auditEntries": {"nodes": [{"action": "maskingRulePut"}, {"action": "maskingRulePut"}]}}`)
			actions := c.query("{ bulkActions { nodes { kind state selector done { value } } } }").at("bulkActions.nodes")
			actions.where("kind", "MOVE").want(`{"kind": "MOVE", "state": "PAUSED", "selector": "t = 'a'", "done": {"value": 200}}`)
			actions.where("kind", "DELETE").want(`{"kind": "DELETE", "state": "SUCCEEDED", "selector": null, "done": {"value": 1}}`)
			c.bulk("bulkActionCancel", id(c.query("{ bulkActions { nodes { id kind } } }").at("bulkActions.nodes").where("kind", "MOVE").at("id").text())).succeeded()
			if filepath.Base(file) >= "format-8" && canPace() {
				c.wantStoredBinAndImport()
			}
			c.mutate("tokenCreate", vars{"name": "revoked"}).refused("CONFLICT")
			c.mutate("grantCreate", vars{"input": vars{"subject": "user:new", "role": "viewer"}}).succeeded()
			c.wantMetric(`fletch_bulk_actions{broker="open-1",environment="test",kind="DELETE",state="SUCCEEDED"}`, 1)
			c.wantMetric(`fletch_bulk_actions{broker="open-1",environment="test",kind="MOVE",state="PAUSED"}`, 0)
			wantContains(t, succeed(t, f.dir, "audit", "verify"), "whole")
			if name := filepath.Base(file); !strings.HasPrefix(name, "format-5") {
				archive, err := filepath.Abs("testdata/archive-of-" + name + ".jsonl")
				check(t, err)
				wantContains(t, succeed(t, f.dir, "audit", "verify", "--archive", archive), "entries 1 to 10")
			}
		})
	}
}

// wantStoredBinAndImport restores the bin of a released database, and repeats its import.
func (c client) wantStoredBinAndImport() {
	c.t.Helper()
	dead, origin := createQueue(c.t, localbroker.Queue{Name: "kept.dead"}), createQueue(c.t, localbroker.Queue{Name: "kept.origin"})
	c.importLines(dead, textLine("a", withOrigin(origin, origin))+textLine("b"), keyed("kept")).wantImported(2).wantNotice("REPEATED")

	bin := c.query("{ bulkActions { nodes { id kind } } }").at("bulkActions.nodes").where("kind", "PARK").at("id").text()
	for i, text := range []string{"a", "b"} {
		part := createQueue(c.t, localbroker.Queue{Name: fmt.Sprintf("fletch.bin.%s-%d", bin, i+1)})
		send(c.t, dead, texts(text)...)
		onQueue(c.t, dead, "moveMessages(java.lang.String,java.lang.String)", nil, "", part)
	}
	c.finish("binRestore", id(bin)).wantCounts(2, 0)
	c.messages(dead, "origin { queue }").at("0.origin.queue").want("%s", origin)
	c.bodies(dead).want(`["a", "b"]`)
}
