package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestAScriptRetriesMovesAndDeletesOnlyWithYes(t *testing.T) {
	needsPacing(t)
	c := user(t, "operator")
	orders, mail, other := newQueue(t), newQueue(t), newQueue(t)
	dead := filled(t, 20, failedIn(orders), failedIn(mail))

	unconfirmed := c.piped("y\n", 2, "retry", dead, "--all")
	wantContains(t, unconfirmed.stderr, "entire queue", "Retry 20 messages", "--yes")
	wantContains(t, c.shell(0, "retry", dead, "--origin", orders, "--dry-run", "--yes").stdout, "Retry 10 messages")
	c.shell(0, "retry", dead, "--all", "--dry-run", "--json").json(t).wantOutcome("PREVIEWED").at("matches.value").want("20")
	wantDepth(t, dead, 20)

	wantContains(t, c.shell(0, "retry", dead, "--origin", orders, "--limit", "3", "--yes").stdout, "RETRY SUCCEEDED: 3 done")
	c.shell(0, "retry", dead, "--origin", orders, "--yes", "--max-target-depth", "500", "--pause-after-arrivals", "50", "--rate", "1000", "--hold", "--json").
		json(t).at("action").wantCounts(7, 0)
	wantDepth(t, orders, 10)
	started := admin(t).trail(vars{"queue": dead, "action": "bulkRetry", "outcome": "STARTED"}, "actor detail").at("0")
	wantContains(t, started.String(), c.name, `"expectAtMost":7`, `"idempotencyKey":"`, `"paced":true`, `"perSecond":1000`, `"maxTargetDepth":500`, `"pauseAfterArrivals":50`, `"holdDeliveries":true`)
	wantContains(t, c.shell(0, "retry", dead, "--origin", orders, "--yes").stdout, "nothing to do")

	rows := c.shell(0, "browse", dead, "--json").json(t)
	ids := rows.at("0.messageId").text() + "," + rows.at("1.messageId").text() + "@" + rows.at("1.timestamp").text()
	partly := c.shell(4, "move", dead, other, "--id", ids, "--id", "999999999", "--yes")
	wantContains(t, partly.stderr, "999999999")
	wantDepth(t, other, 2)

	wantContains(t, c.shell(3, "delete", dead, "--all", "--yes").stderr, "--reason")
	c.shell(3, "delete", dead, "--selector", " ", "--yes", "--reason", "a test", "--json").json(t).refused("INVALID_INPUT")
	user(t, "reader").shell(3, "delete", dead, "--all", "--yes", "--reason", "a test")
	wantContains(t, admin(t).shell(3, "delete", dead, "--broker", frozen, "--all", "--yes", "--reason", "a test").stderr, "READ_ONLY")
	wantDepth(t, dead, 8)
	c.shell(0, "delete", dead, "--all", "--yes", "--reason", "a test")
	wantDepth(t, dead, 0)
}

func TestInOneGoTheScheduledMessagesAreConfirmedToo(t *testing.T) {
	anyVersion(t)
	source, target := newQueue(t, tagged("a"), scheduled(tagged("b"))), newQueue(t)
	moved := user(t, "operator").shell(0, "move", source, target, "--all", "--one-go", "--yes")
	wantContains(t, moved.stderr, "1 message and up to 1 scheduled")
	wantDepth(t, target, 2)
}

func TestAPersonIsAskedAndNoMoreThanTheyConfirmedIsTouched(t *testing.T) {
	anyVersion(t)
	c := user(t, "operator")
	source, target := filled(t, 3, tagged("a")), newQueue(t)
	ask := func(amount string, more ...string) *shellRun {
		r := c.atTerminal(append([]string{"move", source, target, "--all"}, more...)...)
		r.prints(`(?s)entire queue.*Move ` + amount + ` from "` + source + `" on ` + open + ` to "` + target + `"\? \[y/N\] `)
		return r
	}
	for _, answer := range []string{"n\n", "\n", ctrlC, "\x04"} {
		ask("3 messages").types(answer).exits(2)
	}
	late := ask("3 messages")
	send(t, source, tagged("late"))
	wantContains(t, late.types("y\n").exits(3).stdout, "TOO_MANY_MATCHES", "--limit")
	wantDepth(t, target, 0)

	limited := ask("2 of 4 messages", "--limit", "2")
	send(t, source, tagged("later"))
	limited.types("yes\n").exits(0)
	wantDepth(t, target, 2)
}

func TestCtrlCPausesAndTheLineThatItPrintsResumes(t *testing.T) {
	anyVersion(t)
	c := shared.with(t, vars{"role": "operator", "broker": guarded}).on(guarded)
	source, target := filled(t, 500, tagged("a")), newQueue(t)
	r := c.atTerminal("move", source, target, "--all", "--rate", "10", "--max-target-depth", "900", "--reason", "it's late", "--yes")
	id := r.prints(`Following the action (\w+)`)
	r.prints(`\[[=>]*-+\] \d+ of 500, [\d.]+/s, \w+ left`)
	resume := r.types(ctrlC).prints(`To resume it: fletch (.*)\r\n`)
	r.exits(4)
	paused := c.action(id)
	paused.at("state").want(`"PAUSED"`)
	wantDepth(t, target, int(paused.at("done.value").number()))

	again := c.prepare()
	again.process.Path, again.process.Args = "/bin/sh", []string{"sh", "-c", binary + " " + resume + " --rate 100000 --json"}
	printed, err := again.process.Output()
	check(t, err)
	parse(t, printed).at("action").wantCounts(500, 0).at("maxTargetDepth").want("900")
	wantDepth(t, target, 500)
}

func TestAWriteOutlivesWhatReadsItsOutput(t *testing.T) {
	anyVersion(t)
	c := user(t, "operator")
	source, target := filled(t, 500, tagged("a")), newQueue(t)
	r := c.lineAtTerminal(`trap : INT; "$0" move "$1" "$2" --all --rate 1 --yes 2>&1 | cat; exit ${PIPESTATUS[0]}`, source, target)
	id := r.prints(`Following the action (\w+)\.`)
	r.types(ctrlC).exits(4)
	c.action(id).at("state").want(`"PAUSED"`)

	c.lineAtTerminal(`"$0" action resume "$1" --rate 100000 --yes 2>&1 | true; exit ${PIPESTATUS[0]}`, id).exits(0)
	wantDepth(t, target, 500)
}

func TestAPersonIsNotAskedAboutWhatLacksItsReason(t *testing.T) {
	anyVersion(t)
	queue := newQueue(t, tagged("a"))
	for _, args := range [][]string{{"delete", queue, "--broker", open}, {"move", queue, newQueue(t), "--broker", guarded}} {
		wantContains(t, admin(t).atTerminal(append(args, "--all")...).exits(3).stdout, "--reason")
	}
	wantDepth(t, queue, 1)
}

func TestADetachedActionIsListedFollowedPausedResumedAndCancelled(t *testing.T) {
	anyVersion(t)
	c := user(t, "operator")
	source, target := filled(t, 500, tagged("a")), newQueue(t)
	id := strings.TrimSpace(c.shell(0, "move", source, target, "--all", "--rate", "1", "--yes", "--detach").stdout)
	c.awaitProgress(id, 1)
	wantContains(t, c.shell(0, "action", "list", "--queue", source, "--state", "running").stdout, id, "MOVE", "RUNNING", "500")

	for _, r := range []*shellRun{c.launchShell(nil, "action", "follow", id, "--no-pause"), user(t, "viewer").launchShell(nil, "action", "follow", id)} {
		r.prints(`(?m)^\d+ of 500, [\d.]+/s`)
		if left := r.interrupted().exits(4); strings.ContainsAny(left.stderr, "\x1b\r") {
			t.Errorf("without a terminal it printed %q", left.stderr)
		}
		c.action(id).at("state").want(`"RUNNING"`)
	}

	follower := c.launchShell(nil, "action", "follow", id, "--url", shared.url+"/#token="+c.secret)
	wantContains(t, c.shell(0, "action", "pause", id).stdout, "PAUSED")
	wantContains(t, follower.exits(4).stderr, "fletch action resume "+id+" --url "+shared.url+"\n")
	c.shell(2, "action", "resume", id)
	c.shell(2, "action", "cancel", id)
	c.shell(0, "action", "resume", id, "--yes", "--detach")
	wantContains(t, c.shell(0, "action", "cancel", id, "--yes").stdout, "CANCELLED")
	c.shell(4, "action", "follow", id, "--json").json(t).at("state").want(`"CANCELLED"`)
	c.shell(3, "action", "resume", id, "--yes")
	c.shell(3, "action", "follow", "none")
}

func TestALostAnswerStartsNothingTwiceAndALostStreamIsTakenUpAgain(t *testing.T) {
	anyVersion(t)
	direct := user(t, "operator")
	c, between := direct.behindRelay()
	source, target := filled(t, 10, tagged("a")), newQueue(t)
	between.lose(once("bulkMove", `"dryRun":false`))

	r := c.launchShell(nil, "move", source, target, "--all", "--limit", "6", "--max-target-depth", "3", "--yes")
	r.prints(`(?s)Trying again.*Connected again.*Following`)
	r.prints(`(?m)^(note|warning): .*--max-target-depth|^3 of 6`)
	between.CloseClientConnections()
	r.prints(`(?s)Following.*Trying again.*Connected again`)
	receive(t, target, 3)
	wantContains(t, r.exits(0).stdout, "6 done")
	wantDepth(t, source, 4)
	direct.shell(0, "action", "list", "--queue", source, "--json").json(t).at("*.state").want(`["SUCCEEDED"]`)
}

func TestQuerySendsAnyOperationAndARefusalIsNeverASuccess(t *testing.T) {
	anyVersion(t)
	c := user(t, "admin")
	queue := newQueue(t, texts("a", "b")...)
	where := []string{"query", "--var", "b=" + open, "--var", "q=" + queue}
	run := func(status int, document string, more ...string) exit {
		t.Helper()
		return c.piped(document, status, slices.Concat(where, more)...)
	}

	dir := t.TempDir()
	writeFile(t, dir, "q.graphql", "\ufeffquery A($b: String!, $q: String!, $n: Int!, $s: String) {\r\n queue(broker: $b, name: $q) { name messages(pageSize: $n, selector: $s) { nodes { body { text } } } } }\r\nquery B { viewer { subject } }")
	run(0, "", dir+"/q.graphql", "--operation", "A", "--var", "n=1", "--var", "s=true").json(t).at("queue.messages.nodes.*.body.text").want(`["a"]`)
	wantContains(t, run(2, "", dir+"/q.graphql").stderr, "A, B")
	wantContains(t, run(2, "{ viewer { subject } }").stderr, "$b")
	wantContains(t, c.piped("{\n viewer {", 2, "query").stderr, ":2:")
	c.piped("{ nothing }", 3, "query")
	wantContains(t, c.piped("{ broker(name: \"caf\xe9\") { name } }", 2, "query").stderr, "UTF-8")

	const write = `mutation($b: String!, $q: String!) { ...F } fragment F on Mutation { %s }`
	with := func(fields string) string { return strings.Replace(write, "%s", fields, 1) }
	refusal := run(3, with(`queueDelete(broker: $b, queue: $q, reason: "a \"test\"") { __typename }`))
	refusal.json(t).want(`{"queueDelete": {"__typename": "Result"}}`)
	wantContains(t, refusal.stderr, "WOULD_LOSE_MESSAGES")
	run(4, with(`queuePause(broker: $b, queue: $q) { outcome } queueDelete(broker: $b, queue: $q) { outcome }`)).
		json(t).want(`{"queuePause": {"outcome": "SUCCEEDED"}, "queueDelete": {"outcome": "REFUSED"}}`)

	live := c.launchShell(strings.NewReader(`subscription($b: String!, $q: String!) { queueDepth(broker: $b, queue: $q) { depth } }`), where...)
	live.prints(`\{"queueDepth":\{"depth":2\}\}\n`)
	live.interrupted().exits(0)

	c, between := c.behindRelay()
	between.lose(once("queueResume"))
	wantContains(t, run(4, with(`queueResume(broker: $b, queue: $q) { outcome }`)).stderr, "may have happened")
}

func TestTheShellParksEmptiesBinsAndMovesToAnotherBroker(t *testing.T) {
	anyVersion(t)
	c := underTwoNames(t)
	first, second, dead := twoOrigins(t)
	park := func(match ...string) string {
		parked := c.shell(0, append([]string{"park", dead, "--broker", open, "--yes", "--json"}, match...)...)
		bin := parked.json(t).at("action.bin.id").text()
		dropBinAfter(t, bin)
		wantContains(t, parked.stderr, "fletch bin restore "+bin)
		return bin
	}
	wantContains(t, c.shell(0, "delete", dead, "--broker", open, "--all", "--dry-run").stderr, "`fletch park`")

	bin := park("--all")
	wantDepth(t, dead, 0)
	c.shell(0, "bin", "list", "--queue", dead, "--json").json(t).at("*.count.value").want("[4]")
	wantContains(t, c.shell(0, "bin", "list").stdout, bin, dead)
	wantContains(t, c.shell(2, "bin", "restore", bin).stderr, "Restore 4 messages", dead)
	c.shell(0, "bin", "restore", bin, "--yes")
	wantDepth(t, dead, 4)
	c.shell(3, "bin", "restore", bin, "--yes")

	c.shell(0, "bin", "retry", park("--origin", first), "--yes")
	wantDepth(t, first, 2)
	c.shell(0, "bin", "delete", park("--origin", second), "--yes", "--reason", "a test")
	c.shell(0, "bin", "list", "--json").json(t).want("[]")

	target := newQueue(t)
	wantContains(t, c.shell(0, "move", dead, target, "--broker", open, "--to-broker", otherName, "--all", "--yes").stdout, "TRANSFER SUCCEEDED: 1 done")
	c.bodies(target).want(`["d"]`)
	wantDepth(t, dead, 0)
}
