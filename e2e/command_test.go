package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func wantFailure(t *testing.T, result exit, mentions ...string) {
	t.Helper()
	if result.code != 1 {
		t.Errorf("the exit code is %d, want 1: %+v", result.code, result)
	}
	wantContains(t, result.stdout+result.stderr, mentions...)
}

func TestServeNeedsOnlyABrokersURLAndPrintsItsFirstTokenOnce(t *testing.T) {
	t.Parallel()
	f := &fletch{dir: t.TempDir()}
	login := []string{"ARTEMIS_USER=" + artemis.User, "ARTEMIS_PASSWORD=" + artemis.Password}
	check(t, f.start(login, "--broker", artemis.URL+"/"))
	t.Cleanup(func() { check(t, f.stop()) })

	wantContains(t, f.stdout.String(), f.url+"/#token="+f.adminSecret)
	queue := newQueue(t, texts("a")...)
	c := f.admin(t).on("default")
	c.awaitState("ACTIVE")
	c.bodies(queue).want(`["a"]`)
	c.query("{ environments { name brokers { name } } }").want(`{"environments": [{"name": "default", "brokers": [{"name": "default"}]}]}`)

	check(t, f.stop())
	check(t, f.start(login, "--broker", artemis.URL))
	c.query("{ viewer { subject } }").at("viewer.subject").want(`"token:admin"`)
	if printed := f.stdout.String(); printed != "" {
		t.Errorf("a second start printed %s", printed)
	}
}

func TestServeSaysWhatToDoWhenItCannotStart(t *testing.T) {
	anyVersion(t)
	dir := t.TempDir()
	wantFailure(t, command(t, dir, "serve"), "fletch.yaml", "--broker")
	wantFailure(t, command(t, dir, "serve", "--config", "other.yaml"), "other.yaml")
	wantFailure(t, command(t, dir, "serve", "--broker", artemis.URL, "--listen", strings.TrimPrefix(shared.url, "http://")), "in use", "--listen")
	writeFile(t, dir, "fletch.yaml", "environments:\n  - name: a\n    readonly: true\n")
	wantFailure(t, command(t, dir, "serve"), "fletch.yaml:3", "readOnly")
	writeFile(t, dir, "fletch.yaml", "database: missing/fletch.db\nlisten: 127.0.0.1:0\n")
	wantFailure(t, command(t, dir, "serve"), "missing/fletch.db", "folder")
}

func TestTokenCommandsWorkBesideARunningServerAndAreAudited(t *testing.T) {
	anyVersion(t)
	f := startFletch(t, "")
	printed := succeed(t, f.dir, "token", "create", "panel", "--role", "viewer", "--role", "messages.read")
	c := client{t: t, server: f, secret: strings.TrimSuffix(printed, "\n")}
	if secretShape.FindString(printed) != c.secret {
		t.Fatalf("want the secret alone, got %q", printed)
	}

	c.query("{ viewer { subject grants { role } } }").want(`{"viewer": {"subject": "token:panel", "grants": [{"role": "viewer"}, {"role": "messages.read"}]}}`)
	wantContains(t, succeed(t, f.dir, "token", "list"), "admin", "panel")
	wantFailure(t, command(t, f.dir, "token", "create", "other", "--role", "boss"), "boss", "operator")

	succeed(t, t.TempDir(), "token", "revoke", "panel", "--config", filepath.Join(f.dir, "fletch.yaml"))
	eventually(t, "the server knows", func() bool { return c.send("{ viewer { subject } }").has("errors") })
	wantFailure(t, command(t, f.dir, "token", "create", "panel"), "never used twice")
	f.admin(t).trail(vars{"actor": "cli:*", "outcome": "SUCCEEDED"}, "action detail").want(`[
		{"action": "tokenRevoke", "detail": {"name": "panel"}},
		{"action": "tokenCreate", "detail": {"name": "panel", "roles": ["viewer", "messages.read"]}},
		{"action": "tokenCreate", "detail": {"name": "admin", "roles": ["admin"]}}]`)
}

func TestAPolicyFileIsAppliedWholeOrNotAtAllAndExportsBackTheSame(t *testing.T) {
	anyVersion(t)
	dir := t.TempDir()
	succeed(t, dir, "token", "create", "old", "--role", "viewer")
	before := succeed(t, dir, "policy", "export")
	writeFile(t, dir, "good.yaml", "\ufeffgrants:\r\n"+
		`  - {subject: "group:oncall", role: Operator, environment: production}`+"\r\n"+
		`  - {subject: "user:o'neil: \"x\"", role: messages.read.unmasked, queue: "заказы\\.#", expiresAt: 2100-01-01T00:00:00Z}`+"\r\n")
	writeFile(t, dir, "bad.yaml", "grants:\n  - {subject: \"user:a\", role: viewer}\n  - {subject: \"user:b\", role: veiwer}\n  - {subject: \"user:c\", role: viewer, queue: \"\"}\n")
	writeFile(t, dir, "mistyped.yaml", "grants:\n  - subject: user:a\n    role: viewer\n    queues: a\n")

	wantFailure(t, command(t, dir, "policy", "apply", "bad.yaml"), "bad.yaml:3", "veiwer", "bad.yaml:4")
	wantFailure(t, command(t, dir, "policy", "apply", "mistyped.yaml"), "mistyped.yaml:4", "queue")
	wantContains(t, succeed(t, dir, "policy", "apply", "good.yaml", "--prune", "--dry-run"), "+ grant operator to group:oncall", "- grant viewer to token:old", "dry run")
	if now := succeed(t, dir, "policy", "export"); now != before {
		t.Fatalf("the policy changed to %s", now)
	}

	succeed(t, dir, "policy", "apply", "good.yaml")
	exported := succeed(t, dir, "policy", "export")
	wantContains(t, exported, "token:old", "group:oncall", "2100-01-01T00:00:00Z")
	writeFile(t, dir, "exported.yaml", exported)
	wantContains(t, succeed(t, dir, "policy", "apply", "exported.yaml", "--prune"), "Nothing to change")

	succeed(t, dir, "policy", "apply", "good.yaml", "--prune")
	if now := succeed(t, dir, "policy", "export"); strings.Contains(now, "token:old") || !strings.Contains(now, "group:oncall") {
		t.Errorf("after pruning the policy is %s", now)
	}
}

func TestACommandInTheWrongFolderDoesNotPassForOneOnTheServersDatabase(t *testing.T) {
	anyVersion(t)
	dir := t.TempDir()
	for _, args := range [][]string{{"token", "list"}, {"token", "revoke", "a"}, {"policy", "export"}} {
		wantFailure(t, command(t, dir, args...), "no database at fletch.db", "--config")
	}
	wantContains(t, command(t, dir, "token", "create", "a").stderr, "new database at fletch.db")
	wantContains(t, succeed(t, dir, "token", "list"), "never")
}

func TestAnEmptyPolicyFilePrunesNothingUnlessItSaysThatItIsEmpty(t *testing.T) {
	anyVersion(t)
	dir := t.TempDir()
	succeed(t, dir, "token", "create", "old", "--role", "viewer")
	for _, text := range []string{"", "\ufeff\r\n", "# grants:\n", "---\n", "{}"} {
		writeFile(t, dir, "empty.yaml", text)
		wantFailure(t, command(t, dir, "policy", "apply", "empty.yaml", "--prune"), "empty.yaml:1", "grants: []")
	}
	wantContains(t, succeed(t, dir, "policy", "export"), "token:old")

	writeFile(t, dir, "none.yaml", "grants: []\n")
	wantContains(t, succeed(t, dir, "policy", "apply", "none.yaml", "--prune"), "- grant viewer to token:old")
}

func TestARunningServerHonoursAnAppliedPolicy(t *testing.T) {
	anyVersion(t)
	f := startFletch(t, "")
	c := f.with(t)
	writeFile(t, f.dir, "policy.json", `{"grants": [{"subject": "token:`+c.name+`", "role": "auditor"}]}`)

	succeed(t, f.dir, "policy", "apply", "policy.json")
	eventually(t, "the grant holds", func() bool { return !c.send("{ auditEntries { nodes { id } } }").has("errors") })
	wantContains(t, c.trail(vars{"action": "policyApply"}, "detail").at("0.detail.put").String(), "auditor to token:"+c.name)
}

func TestSchemaAndVersionNeedNoFile(t *testing.T) {
	anyVersion(t)
	written, err := os.ReadFile("../schema.graphqls")
	check(t, err)
	if succeed(t, t.TempDir(), "schema") != string(written) {
		t.Error("fletch schema does not print schema.graphqls; run make generate")
	}
	wantContains(t, succeed(t, t.TempDir(), "version"), "fletch ")
}
