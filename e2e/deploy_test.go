//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"fletch/devtools/installed"
	"fletch/devtools/localpostgres"
)

// example returns a file of examples/deploy, with each of these pairs of texts replaced.
func example(t *testing.T, name string, replacements ...string) string {
	text := findAll(t, "(?s)(.+)", "examples/deploy/"+name)[0]
	for i := 0; i < len(replacements); i += 2 {
		wantContains(t, text, replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// behindNginx returns the same caller, at the example's prefix of an nginx. That has only the example's addresses changed, and no TLS.
func (c client) behindNginx() (proxied client, origin string) {
	t, dir := c.t, c.t.TempDir()
	program := installed.Program(t, "nginx")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	site := example(t, "nginx.conf", "443 ssl", address, "ssl_certificate", "# ssl_certificate", "http://127.0.0.1:8080", c.server.url)
	settings := "daemon off; master_process off; pid pid; events {}\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		settings += kind + "_temp_path temp;\n"
	}
	check(t, errors.Join(os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(settings+site+"}"), 0o600), free.Close()))
	nginx := exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = t.Output()
	dieWithTests(nginx)
	check(t, nginx.Start())
	t.Cleanup(func() { check(t, errors.Join(nginx.Process.Signal(syscall.SIGTERM), nginx.Wait())) })

	c.server = &fletch{url: "http://" + address + "/fletch"}
	eventually(t, "nginx answers", func() bool {
		_, err := c.try(http.MethodGet, "/healthz", "")
		return err == nil
	})
	return c, "http://" + address
}

func TestTheNginxExampleCarriesThePageQueriesAndSubscriptionsUnderItsPrefix(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t)
	direct := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"trustedProxies: [127.0.0.1]").admin(t)
	direct.awaitState("ACTIVE")
	c, origin := direct.behindNginx()

	// Without its slash too, from where the page's own links would leave the prefix.
	wantContains(t, string(c.http(http.MethodGet, "", "").body), `src="graphiql/page.js"`)
	wantContains(t, string(c.http(http.MethodGet, "/graphiql/page.js", "").body), "location.href")
	socket := c.dial(http.Header{"Origin": {origin}})
	socket.write(vars{"type": "connection_init", "payload": vars{"Authorization": "Bearer " + c.secret}})
	socket.read().want(`{"type": "connection_ack"}`)
	socket.subscribe("watch", c.depthDocument(queue, "depth"), nil)
	events := c.listen(c.depthDocument(queue, "depth"))
	events.next().want(`{"depth": 0}`)
	c.publish(queue, vars{"text": strings.Repeat("x", 1100<<10)}).succeeded() // past nginx's default limit
	socket.until(`{"depth": 1}`)
	events.next().want(`{"depth": 1}`)
	if status := c.http(http.MethodGet, "/healthz", "", "Authorization", "Bearer "+strings.Repeat("x", 12<<10)).status; status != http.StatusOK {
		t.Errorf("a header as long as a JWT with 200 groups gets %d", status)
	}
	if _, status := c.tryDial(http.Header{"Origin": {"http://other.example.com"}, "X-Forwarded-Host": {"other.example.com"}}); status != http.StatusForbidden {
		t.Errorf("another site's page gets %d", status)
	}

	untrusting, origin := admin(t).behindNginx()
	if _, status := untrusting.tryDial(http.Header{"Origin": {origin}}); status != http.StatusForbidden {
		t.Errorf("through a proxy that is not trusted, the page gets %d", status)
	}
}

func TestAForwardedHostMayHaveItsSchemesPortOrBeOneOfAList(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "trustedProxies: [127.0.0.1]").admin(t)
	for host, allowed := range map[string]bool{"Ops.example.com:443": true, "ops.example.com, inner:8080": true, "ops.example.com:80": false, "example.com": false, "": false} {
		if _, status := c.tryDial(http.Header{"Origin": {"https://ops.example.com"}, "X-Forwarded-Host": {host}}); (status == http.StatusSwitchingProtocols) != allowed {
			t.Errorf("%q gets %d", host, status)
		}
	}
}

func TestSystemdTakesEveryLineOfTheUnit(t *testing.T) {
	anyVersion(t)
	analyze, unit := installed.Program(t, "systemd-analyze"), filepath.Join(t.TempDir(), "fletch.service")
	check(t, os.WriteFile(unit, []byte(example(t, "fletch.service", "/usr/local/bin/fletch", binary)), 0o644))
	// It warns of a line that it ignores, and succeeds all the same.
	if said, err := exec.CommandContext(t.Context(), analyze, "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(said), "fletch.service") {
		t.Errorf("%v: %s", err, said)
	}
}

func TestAfterAFailoverOfPostgreSQLWritesGoToTheNewPrimary(t *testing.T) {
	anyVersion(t)
	queue, primary := newQueue(t), localpostgres.Start(t)
	standby := primary.StartStandby(t)
	f := startFletch(t, fmt.Sprintf("database: %q\n", primary.URL(standby))+oneEnvironment(brokerAt(open, artemis.URL)))
	f.postgres, f.mayLogErrors = primary, true
	c := f.admin(t)
	c.awaitState("ACTIVE")
	c.mutate("queuePause", c.named(queue)).succeeded()
	readiness := func() int { return c.http(http.MethodGet, "/readyz", "").status }

	check(t, primary.Demote(t.Context()))
	c.mutate("queueResume", c.named(queue)).refused("INTERNAL", "database is away")
	if status := readiness(); status != http.StatusServiceUnavailable {
		t.Errorf("with two standbys /readyz gives %d", status)
	}
	wantContains(t, command(t, f.dir, "check").stdout, "FAULT The database", "standby")

	check(t, standby.Promote(t.Context()))
	eventually(t, "it is ready", func() bool { return readiness() == http.StatusOK })
	c.mutate("queueResume", c.named(queue)).succeeded()
	c.trail(vars{"queue": queue, "outcome": "SUCCEEDED"}, "action").at("*.action").want(`["queueResume", "queuePause"]`)
	wantContains(t, succeed(t, f.dir, "audit", "verify"), "whole")
}

func TestAServerWorksBehindPgBouncer(t *testing.T) {
	anyVersion(t)
	queue, target := filled(t, 20), newQueue(t)
	f := startFletch(t, fmt.Sprintf("database: %q\n", localpostgres.Start(t).StartBouncer(t))+oneEnvironment(brokerAt(open, artemis.URL)))
	c := f.admin(t)
	c.awaitState("ACTIVE")
	var answers []func() value
	for range 50 {
		answers = append(answers, c.begin(`{ auditEntries(filter: {action: "tokenCreate", outcome: SUCCEEDED}) { nodes { action } } bulkActions { nodes { id } } }`))
	}
	c.finish("bulkMove", c.all(queue), to(target)).wantCounts(20, 0)
	for _, answer := range answers {
		answer().at("data.auditEntries.nodes.*.action").want(`["tokenCreate"]`)
	}
	wantContains(t, succeed(t, f.dir, "audit", "verify"), "whole")
}

func TestPolicyApplyWarnsOfAPlaceThatTheConfigurationLacks(t *testing.T) {
	anyVersion(t)
	f := &fletch{dir: t.TempDir()}
	f.configure(t, `environments: [{name: production, brokers: [{name: orders, url: "${UNSET_URL}", username: a, password: "${UNSET_PASSWORD}"}]}]`)
	apply := func(environment string) string {
		file := fmt.Sprintf("grants: [{subject: 'group:ops', role: viewer, environment: %q}]\n", environment) +
			fmt.Sprintf("maskingRules: [{name: cards, environment: %q, queue: '*', fields: [{kind: PROPERTY, path: card}]}]", environment)
		check(t, os.WriteFile(filepath.Join(f.dir, "policy.yaml"), []byte(file), 0o600))
		result := command(t, f.dir, "policy", "apply", "policy.yaml")
		wantContains(t, result.stdout, "Applied.")
		return result.stderr
	}
	wantContains(t, apply("prod"), `No broker matches the environment "prod"`, "viewer to group:ops", `rule "cards" hides nothing`)
	if said := apply("prod*"); said != "" {
		t.Errorf("a pattern that matches gives: %s", said)
	}
}
