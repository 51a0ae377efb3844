package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// The release of format 5 wrote testdata/paused-format-5.sqlite, and it is never changed. It has two paced
// actions, each paused after 100 of its 200 matches: a move of t = 'a', and a retry of all to two origins.
func TestAMoveAndARetryThatAReleasePausedResumeAndFinish(t *testing.T) {
	needsPacing(t)
	named := func(name string) string { return createQueue(t, localbroker.Queue{Name: "release." + name}) }
	source, target, dead, orders, refunds := named("source"), named("target"), named("dead"), named("orders"), named("refunds")
	sendMany(t, source, 100, tagged("b"))
	sendMany(t, source, 200, tagged("a"), tagged("b"))
	sendMany(t, dead, 100, failedIn(orders), failedIn(refunds))

	stored, err := os.ReadFile("testdata/paused-format-5.sqlite")
	check(t, err)
	f := &fletch{dir: t.TempDir(), adminSecret: "fletch_" + strings.Repeat("A", 26)}
	check(t, os.WriteFile(filepath.Join(f.dir, "fletch.db"), stored, 0o600))
	check(t, os.WriteFile(filepath.Join(f.dir, "fletch.yaml"), []byte(oneEnvironment(brokerAt(open, artemis.URL))), 0o600))
	for _, queue := range []string{source, dead} {
		f.sql(t, fmt.Sprintf("UPDATE bulk_actions SET plan = json_set(plan, '$.incarnation', CAST(%s AS INTEGER), '$.added', %s) WHERE queue = '%s'",
			attribute(t, queue, "ID"), attribute(t, queue, "MessagesAdded"), queue))
	}
	// These come after the pause. The one is past the stored ceiling, and the other has failed since the stored mark.
	send(t, source, message{Text: "late", Properties: vars{"t": "a"}})
	failedAgain := failedIn(orders)
	failedAgain.Text, failedAgain.Priority, failedAgain.Properties["_AMQ_ORIG_MESSAGE_ID"] = "again", new(9), int64(1)<<40
	send(t, dead, failedAgain)

	check(t, f.start(nil))
	t.Cleanup(func() { check(t, f.stop()) })
	c := f.admin(t)
	c.awaitState("ACTIVE")
	paused := c.query("{ bulkActions { nodes { id kind state done { value } } } }").at("bulkActions.nodes")
	paused.at("*.kind").want(`["RETRY", "MOVE"]`)
	paused.at("*.done.value").want(`[100, 100]`)
	for _, action := range paused.at("*.id").texts() {
		c.bulk("bulkActionResume", id(action), vars{"pace": vars{"batchSize": 40}}).succeeded()
		c.awaitAction(action, "SUCCEEDED").wantCounts(200, 0)
	}

	wantBodies := func(queue string, want []string) {
		t.Helper()
		if got := c.bodies(queue).texts(); !slices.Equal(got, want) {
			t.Errorf("%s holds %v", queue, got)
		}
	}
	wantBodies(target, slices.Repeat([]string{"a"}, 100))
	wantBodies(source, append(slices.Repeat([]string{"b"}, 200), "late"))
	wantBodies(orders, slices.Repeat([]string{orders}, 50))
	wantBodies(refunds, slices.Repeat([]string{refunds}, 50))
	wantBodies(dead, []string{"again"})
	eventually(t, "the trail has both outcomes", func() bool {
		return len(c.trail(vars{"action": "bulkMove"}, "id").items()) == 2 && len(c.trail(vars{"action": "bulkRetry"}, "id").items()) == 2
	})
	wantContains(t, succeed(t, f.dir, "audit", "verify"), "whole")
}
