package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

// prepare leaves a branch in doubt on the shared broker until the test ends, and returns its xid.
func prepare(t *testing.T, branch localbroker.Branch) string {
	t.Helper()
	global := unique("transaction")
	branch.GlobalID, branch.Qualifier = []byte(global), []byte("branch")
	check(t, artemis.Prepare(t.Context(), branch))
	xid := admin(t).ofBroker("transactions { inDoubt { xid globalId } }").at("transactions.inDoubt").where("globalId", global).at("xid").text()
	t.Cleanup(func() {
		check(t, artemis.Exec(context.Background(), artemis.BrokerMBean(), "rollbackPreparedTransaction(java.lang.String)", nil, xid))
	})
	return xid
}

// sendLater sends messages in a transaction, which stays open until commit.
func sendLater(t *testing.T, queue string, messages ...message) (commit func()) {
	t.Helper()
	xid := prepare(t, localbroker.Branch{Address: queue, Sends: messages})
	return func() { onBroker(t, "commitPreparedTransaction(java.lang.String)", nil, xid) }
}

func (c client) transaction(xid string) vars { return vars{"broker": c.broker, "xid": xid} }

func TestATransactionInDoubtShowsItsIdsTimeAndMessagesInAnotherLocaleAndZone(t *testing.T) {
	t.Parallel()
	own := ownBroker(t, localbroker.Options{JavaOptions: []string{"-Duser.language=en", "-Duser.country=GB", "-Duser.timezone=Asia/Kathmandu"}})
	c := startFletch(t, oneEnvironment(configOf(open, own))).admin(t)
	c.awaitState("ACTIVE")
	summary := func() value {
		return c.ofBroker("transactions { inDoubtCount inDoubt { xid } heuristicallyCommitted heuristicallyRolledBack " + notices + " }").at("transactions")
	}
	none := summary()
	none.want(`{"inDoubtCount": 0, "inDoubt": [], "heuristicallyCommitted": [], "heuristicallyRolledBack": [], "notices": %s}`, none.at("notices").raw)
	none.wantNotice("NONE_IN_DOUBT", "good news")

	check(t, own.Send(t.Context(), "DLQ", message{Bytes: []byte{1}, Properties: vars{"region": "eu"}}))
	before := time.Now().Truncate(time.Second)
	check(t, own.Prepare(t.Context(), localbroker.Branch{
		GlobalID: []byte{0x00, 0xff, 0xfe, 0x80}, Qualifier: []byte("ledger"), FormatID: 0x42524B41,
		Queue: "DLQ", Receives: 1, Address: "ExpiryQueue", Sends: []message{tagged("a"), tagged("b"), tagged("c")},
	}))
	some := summary()
	some.at("inDoubtCount").want(`1`)
	some.wantNotice("MESSAGES_PINNED", "locks")
	some.wantNotice("OVERRIDES_TRANSACTION_MANAGER")
	xid := some.at("inDoubt.0.xid").text()
	fields := func(fields string) value {
		return c.ofBroker("transaction(xid: " + asJSON(xid) + ") { " + fields + " }").at("transaction")
	}

	fields("globalId branch formatId wouldAdd { value exact } wouldAcknowledge { value exact }").want(`{"globalId": "0x00fffe80", "branch": "ledger",
		"formatId": 1112689473, "wouldAdd": {"value": 3, "exact": true}, "wouldAcknowledge": {"value": 1, "exact": true}}`)
	held := fields("messages { direction message { type address body { text } properties { name value } abilities { action } } }").at("messages")
	held.at("*.direction").want(`["WOULD_ADD", "WOULD_ADD", "WOULD_ADD", "WOULD_ACKNOWLEDGE"]`)
	held.at("0.message").want(`{"type": "TEXT", "address": "ExpiryQueue", "body": null, "properties": [{"name": "t", "value": "a"}], "abilities": []}`)
	held.at("3.message").want(`{"type": "BYTES", "address": "DLQ", "body": null, "properties": [{"name": "region", "value": "eu"}], "abilities": []}`)
	timing := fields("preparedAt preparedAtText " + notices)
	timing.wantNotice("TIME_RESETS", "restart")
	if at := timing.at("preparedAt").time(); at.Before(before) || at.After(time.Now()) {
		t.Errorf("it was prepared just after %s, and the answer is %s", before.UTC(), timing)
	}

	c.mutate("transactionCommit", merged(c.transaction(xid), because)).succeeded()
	resolved := summary()
	resolved.at("heuristicallyCommitted").want("[%s]", xid)
	resolved.wantNotice("HEURISTIC_LOG", "no action")
	fields("xid").want(`null`)
}

func TestATimeInAnUnknownLocaleIsGivenOnlyAsText(t *testing.T) {
	anyVersion(t)
	own := ownBroker(t, localbroker.Options{JavaOptions: []string{"-Duser.language.format=hu", "-Duser.country.format=HU"}})
	check(t, own.Prepare(t.Context(), localbroker.Branch{GlobalID: []byte("g"), Address: "DLQ", Sends: texts("a")}))
	c := startFletch(t, oneEnvironment(configOf(open, own))).admin(t)
	c.awaitState("ACTIVE")

	found := c.ofBroker("transactions { inDoubt { globalId branch preparedAt preparedAtText "+notices+" } }").at("transactions.inDoubt").where("globalId", "g")
	found.at("preparedAt").want(`null`)
	found.at("branch").want(`""`)
	wantContains(t, found.at("preparedAtText").text(), ":")
	found.wantNotice("TIME_UNREADABLE", "hu-HU")
}

func TestCommitAndRollbackSayWhatTheyDoAndDoIt(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		mutation, says, again string
		inSource, inTarget    int
	}{
		{"transactionCommit", "3 messages and removes 1 permanently", "committed", 0, 3},
		{"transactionRollback", "3 messages and releases 1 for redelivery", "rolled it back", 1, 0},
	} {
		c, source, target := admin(t), newQueue(t, texts("received")...), newQueue(t)
		args := c.transaction(prepare(t, localbroker.Branch{Queue: source, Receives: 1, Address: target, Sends: texts("a", "b", "c")}))

		c.mutate(test.mutation, args).refused("REASON_REQUIRED")
		preview := c.mutate(test.mutation, merged(args, dryRun))
		preview.wantNotice("RESOLUTION_EFFECT", test.says)
		preview.wantNotice("OVERRIDES_TRANSACTION_MANAGER", "overrides", "opposite way", "no one will repair")
		c.mutate(test.mutation, merged(args, because)).succeeded().wantNotice("RESOLUTION_EFFECT", test.says)
		awaitDepth(t, target, test.inTarget)
		if got := len(receive(t, source, 1)); got != test.inSource {
			t.Errorf("after %s the source delivered %d", test.mutation, got)
		}
		c.mutate("transactionCommit", merged(args, because)).refused("ALREADY_RESOLVED", test.again)
	}
	admin(t).mutate("transactionCommit", merged(admin(t).transaction("[null]"), because)).refused("INVALID_INPUT")
}

func TestWhenSomeoneElseGetsThereFirstTheAnswerAndTheTrailSayRefused(t *testing.T) {
	t.Parallel()
	target := newQueue(t)
	xid := prepare(t, localbroker.Branch{Address: target, Sends: texts("a")})
	f, proxy := behindProxy(t, "")
	c := f.admin(t)
	args := merged(c.transaction(xid), because)
	release := proxy.Inject("commitPrepared", hang)
	result := c.begin(mutation("transactionCommit", args), args)
	eventually(t, "the commit has passed its checks", func() bool { return proxy.InFlight("commitPrepared") == 1 })
	onBroker(t, "rollbackPreparedTransaction(java.lang.String)", nil, xid)
	release()

	result().at("data.result").refused("ALREADY_RESOLVED", "rolled it back")
	c.trail(vars{"action": "transactionCommit"}, "outcome errorCode").at("0").want(`{"outcome": "REFUSED", "errorCode": "ALREADY_RESOLVED"}`)
	wantDepth(t, target, 0)
}

func TestSendsThatWentToPageFilesMakeTheCountALowerBound(t *testing.T) {
	t.Parallel()
	xid := prepare(t, localbroker.Branch{Address: pagingQueue(t, 30), Sends: texts("a", "b")})

	admin(t).ofBroker("transaction(xid: "+asJSON(xid)+") { wouldAdd { exact "+notices+" } }").at("transaction.wouldAdd").wantNotice("COUNT_LOWER_BOUND", "page files")
	admin(t).mutate("transactionCommit", merged(admin(t).transaction(xid), dryRun)).wantNotice("RESOLUTION_EFFECT", "at least")
}

func TestAViewerMayCountTransactionsButNotListThem(t *testing.T) {
	anyVersion(t)
	xid := prepare(t, localbroker.Branch{Address: newQueue(t), Sends: texts("a")})
	viewer := shared.with(t, vars{"role": "viewer"})

	response := viewer.send(`{ broker(name: "open-1") { transactions { inDoubtCount inDoubt { xid } } } }`).wantError("FORBIDDEN", "messages.read")
	if response.at("data.broker.transactions.inDoubtCount").number() < 1 {
		t.Errorf("got %s, want a count", response)
	}
	viewer.send(`{ broker(name: "open-1") { transaction(xid: ` + asJSON(xid) + `) { xid } } }`).wantError("FORBIDDEN")
	shared.with(t, vars{"role": "reader", "queue": "t*"}).send(`{ broker(name: "open-1") { transactions { inDoubtCount } } }`).wantError("FORBIDDEN")
}

func TestAHeldAMQPMessageKeepsItsPropertyNamedType(t *testing.T) {
	t.Parallel()
	queue := newQueue(t)
	check(t, artemis.SendAMQP(t.Context(), queue, &amqp.Message{Value: "a", ApplicationProperties: map[string]any{"type": int32(3)}}))
	xid := prepare(t, localbroker.Branch{Queue: queue, Receives: 1})

	held := admin(t).ofBroker("transaction(xid: " + asJSON(xid) + ") { messages { message { type properties { name value } } } }").at("transaction.messages.0.message")
	held.at("type").want(`null`)
	wantContains(t, held.at("properties").String(), `"type"`)
}
