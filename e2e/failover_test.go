package e2e

import (
	"fmt"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func TestQueriesAndSubscriptionsFollowTheBackupAndNoWriteIsRepeatedThere(t *testing.T) {
	if anyVersion(t); !artemis.AtLeast("2.32.0") {
		t.Skip("this broker has other words for primary and backup")
	}
	const queue = "orders"
	store := t.TempDir()
	primary := ownBroker(t, localbroker.Options{Store: store})
	backup := ownBroker(t, localbroker.Options{Store: store, Backup: true, Password: primary.Password})
	check(t, primary.CreateQueue(t.Context(), localbroker.Queue{Name: queue}))
	check(t, primary.Send(t.Context(), queue, texts(long("a"), long("b"), long("c"))...))
	first, second := startProxy(t, primary.URL), startProxy(t, backup.URL)
	f := startFletch(t, oneEnvironment(fmt.Sprintf("{name: %s, url: %q, backupUrl: %q, amqp: %q, backupAmqp: %q, username: %s, password: %q}",
		open, first.URL, second.URL, primary.AMQPURL, backup.AMQPURL, primary.User, primary.Password)))
	c := f.admin(t)
	c.awaitState("ACTIVE")
	c.bodies(queue).at("0").want("%s", long("a"))
	watching, listing := c.watchDepth(queue, "depth stale"), c.watch(`queueDepths(filter: {names: ["orders"]}) { depth stale }`)
	watching.until(`{"depth": 3, "stale": false}`)

	first.Inject("removeMessage", faultproxy.ResetBefore)
	c.mutate("messageDelete", merged(c.first(queue), because)).wantOutcome("UNKNOWN")
	primary.Stop()
	eventually(t, "the backup has the queue", func() bool { n, _ := backup.Depth(t.Context(), queue); return n == 3 })
	check(t, backup.Send(t.Context(), queue, texts(long("d"))...))

	for stream, row := range map[*socket]string{watching: "", listing: "0"} {
		stale := false
		for state := stream.next().at(row); !state.is(`{"depth": 4, "stale": false}`); state = stream.next().at(row) {
			if stale = stale || state.at("stale").is("true"); state.at("depth").number() < 3 {
				t.Fatalf("on the way a sample was %s", state)
			}
		}
		if !stale {
			t.Error("no sample on the way was stale")
		}
	}
	c.bodies(queue).want("%s", []string{long("a"), long("b"), long("c"), long("d")})
	if second.Count("removeMessage") > 0 {
		t.Error("the delete was sent to the backup")
	}
	c.mutate("messageDelete", merged(c.first(queue), because)).succeeded()
	wantContains(t, succeed(t, f.dir, "check"), "is active at "+second.URL)
}
