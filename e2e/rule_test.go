package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func TestARuleThatWouldSilentlyDoNothingIsRefusedOrWarnedOf(t *testing.T) {
	anyVersion(t)
	prefix := unique("pay")
	createQueue(t, localbroker.Queue{Name: prefix + ".eu"})
	createQueue(t, localbroker.Queue{Address: prefix + ".us"})
	c := ownServer(t)
	put := func(change vars, more ...vars) value {
		return c.mutate("maskingRulePut", merged(vars{"input": merged(vars{"name": "cards", "queue": prefix + ".#", "fields": []vars{inBody("card")}}, change)}, merged(more...)))
	}

	for _, path := range []string{"", "$.", "$..", "card.", "$card", "$.card*", "$.a[-1]", "$.a[1:2]", "$.a[0,1]", "$.a[?(@.b)]", "$['a", "/card/number", " card", "$.a b "} {
		put(vars{"fields": []vars{inBody("a"), inBody(path)}}).refused("INVALID_INPUT", "path").at("error.field").want(`"fields[1].path"`)
	}
	for _, name := range []string{"", "$.card", "card*", " card", `"card"`, "JMSPriority"} {
		put(vars{"fields": []vars{inProperty(name)}}).refused("INVALID_INPUT")
	}
	for key, bad := range map[string]any{"queue": "pay ", "broker": "", "name": "*", "fields": []vars{}} {
		put(vars{key: bad}).refused("INVALID_INPUT").at("error.field").want("%s", key)
	}
	put(nil, dryRun).wantNotice("RULE_MATCHES", "2 queues")
	put(vars{"queue": strings.ToUpper(prefix) + ".#"}, dryRun).wantNotice("RULE_IDLE").at("level").want(`"WARNING"`)
	put(vars{"environment": "other"}, dryRun).wantNotice("RULE_IDLE")
	put(vars{"fields": []vars{inProperty("userId")}}, dryRun).wantNotice("NOT_THE_USER_ID", "userID")
	c.query("{ maskingRules { name } }").at("maskingRules").want(`[]`)

	put(nil).succeeded().wantNotice("RULE_MATCHES", "2 queues")
	c.query("{ maskingRules { name environment broker queue followOrigin fields { kind path method } } }").at("maskingRules").want(
		`[{"name": "cards", "environment": "*", "broker": "*", "queue": %s, "followOrigin": true, "fields": [{"kind": "BODY", "path": "card", "method": "REDACT"}]}]`, prefix+".#")
	c.reader().send("{ maskingRules { name } }").wantError("FORBIDDEN")
	c.mutate("maskingRuleDelete", vars{"name": "cards"}).succeeded().wantNotice("COVER_ENDS")
	c.mutate("maskingRuleDelete", vars{"name": "cards"}).refused("NOT_FOUND")
}

func TestAPolicyFileHoldsMaskingRules(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, carded("4111111111111234"))
	dir := t.TempDir()
	apply := func(text string, flags ...string) exit {
		check(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(text), 0o600))
		return command(t, dir, append([]string{"policy", "apply", "policy.yaml"}, flags...)...)
	}
	file := "maskingRules:\n  - name: cards\n    queue: " + queue + "\n    fields:\n      - {kind: body, path: $.card, method: last_four}\n      - {kind: PROPERTY, path: 'it''s \"x\" é'}\n"

	wantContains(t, apply(file+"      - {kind: BODY, path: 'a[-1]'}\n").stderr, "policy.yaml:7:", "a[-1]")
	wantContains(t, apply(file+"    followOrigins: false\n").stderr, "policy.yaml:7:", "followOrigin")
	wantContains(t, apply(file+strings.TrimPrefix(file, "maskingRules:\n")).stderr, "policy.yaml:7:", "Line 2")
	wantContains(t, apply(file).stdout, `+ masking rule "cards"`, "Applied")
	wantContains(t, apply(succeed(t, dir, "policy", "export"), "--prune").stdout, "Nothing to change")

	// Rules alone do not keep the first start from making its admin.
	f, err := launch(dir, oneEnvironment(brokerAt(open, artemis.URL)))
	check(t, err)
	t.Cleanup(func() { check(t, f.stop()) })
	c := f.admin(t)
	c.bodies(queue).want(`[%s]`, `{"card":"••••1234"}`)

	const onlyAdmin = "grants: [{subject: 'token:admin', role: admin}]\n"
	wantContains(t, apply(onlyAdmin).stdout, "kept without --prune: masking rule")
	wantContains(t, apply(onlyAdmin, "--prune").stdout, `- masking rule "cards"`)
	eventually(t, "the rule is gone", func() bool { return c.bodies(queue).is(`[%s]`, `{"card":"4111111111111234"}`) })
	c.trail(vars{"rule": "cards", "outcome": "SUCCEEDED"}, "action").at("*.action").want(`["policyApply", "policyApply"]`)
}
