package route_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
)

// routeCase is some cargo on one way through a table, and what must become of it.
type routeCase struct {
	queues   []queue
	diverts  []broker.Divert
	settings map[string]broker.Settings
	// peer, if set, is another node of a cluster, named b.
	peer      *table
	balancing broker.Balancing
	cargo     route.Cargo
	way       route.Way

	// Either it loses nothing and arrives in these queues, with these notices, in order and set apart by spaces,
	arrives, notices string
	// or its first loss is of this kind, and the refusal has these words.
	kind  route.LossKind
	loses string
}

func follow(t *testing.T, cases map[string]routeCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			view := table{queues: c.queues, diverts: c.diverts, settings: c.settings, peer: c.peer, balancing: cmp.Or(c.balancing, broker.OnDemand)}
			found, err := route.Follow(t.Context(), view, c.cargo, c.way)
			if err != nil {
				t.Fatal(err)
			}
			loss, loses := found.First()
			if loses != (c.loses != "") {
				t.Fatalf("the losses are %v, want %q", found.Losses, c.loses)
			}
			if loses {
				if loss.Kind != c.kind || loss.Refusal.Code != report.WouldLoseMessages || !strings.Contains(loss.Refusal.Message, c.loses) {
					t.Errorf("the loss is %v, want the kind %d and %q", loss, c.kind, c.loses)
				}
				return
			}
			var arrives, notices []string
			for _, arrival := range found.Arrivals {
				arrives = append(arrives, strings.TrimSuffix(arrival.Name+"@"+arrival.Broker, "@"))
			}
			for _, notice := range found.Notices {
				notices = append(notices, notice.Code)
			}
			if !slices.Equal(slices.Compact(arrives), strings.Fields(c.arrives)) || !slices.Equal(notices, strings.Fields(c.notices)) {
				t.Errorf("it arrives in %v with %v, want [%s] with [%s]", arrives, notices, c.arrives, c.notices)
			}
		})
	}
}

var (
	plain  = message()
	eu, us = message("region", "eu"), message("region", "us")
	one    = []broker.Message{plain}
)

func moveCase(q queue, cargo route.Cargo, want routeCase) routeCase {
	q.name = "q"
	want.queues, want.cargo, want.way = []queue{q}, cargo, route.Move(q.config())
	return want
}

func TestAMoveIsLostOnlyToItsTargetsOwnRules(t *testing.T) {
	goes := routeCase{arrives: "q"}
	pushesOut := func(words string) routeCase { return routeCase{kind: route.PushesOut, loses: words} }
	lastValue := queue{lastValueKey: "region", holds: []broker.Message{eu}}
	follow(t, map[string]routeCase{
		"past a filter":               moveCase(queue{filter: "region = 'eu'"}, waiting(us), goes),
		"past a divert":               moveCase(queue{}, waiting(us), routeCase{diverts: []broker.Divert{moves("q", "nowhere", "")}, arrives: "q"}),
		"scheduled":                   moveCase(queue{}, scheduled(), goes),
		"not durable":                 moveCase(queue{transient: true}, waiting(us), routeCase{arrives: "q", notices: "TARGET_NOT_DURABLE"}),
		"disabled":                    moveCase(queue{disabled: true}, waiting(us), routeCase{loses: "disabled"}),
		"purging, with no consumer":   moveCase(queue{purges: true}, waiting(us), routeCase{loses: "purge-on-no-consumers"}),
		"purging, with a consumer":    moveCase(queue{purges: true, consumers: 1}, waiting(us), goes),
		"a ring that it just fills":   moveCase(queue{ringSize: 3, holds: one}, waiting(eu, us), goes),
		"a ring that it overfills":    moveCase(queue{ringSize: 2, holds: one}, waiting(eu, us), pushesOut("ring")),
		"a last value that is taken":  moveCase(lastValue, waiting(eu), pushesOut("last-value")),
		"a last value that is new":    moveCase(lastValue, waiting(us), goes),
		"many with no last-value key": moveCase(lastValue, waiting(plain, plain), goes),
		"many, one with a key":        moveCase(lastValue, waiting(plain, us), pushesOut("last-value")),
		"an address that it fills":    moveCase(queue{holds: one}, waiting(eu, us), routeCase{settings: limited("q", "DROP", 3), arrives: "q"}),
		"an address that pages":       moveCase(queue{holds: one}, waiting(us), routeCase{settings: limited("q", "PAGE", 1), arrives: "q"}),
		"an address that drops": moveCase(queue{holds: one}, waiting(eu, us),
			routeCase{settings: limited("q", "DROP", 2), kind: route.FullAndDrops, loses: "DROP"}),
		"an address that fails": moveCase(queue{holds: one}, waiting(us),
			routeCase{settings: limited("q", "FAIL", 1), kind: route.FullAndFails, loses: "FAIL"}),
	})
}

func subscriber(name, filter string) queue {
	return queue{name: name, address: "a", multicast: true, filter: filter}
}

func fullRing(address, filter string) queue {
	return queue{name: "ring", address: address, multicast: true, filter: filter, ringSize: 1, holds: one}
}

// Each case is sent to the address "a", as a new message and as a dead letter.
func TestANewMessageAndADeadLetterMeetTheSameLossesAtAnAddress(t *testing.T) {
	var many []queue
	for i := range 30 {
		many = append(many, subscriber(fmt.Sprint(i), ""))
	}
	a, b := queue{name: "a"}, queue{name: "b"}
	cases := map[string]routeCase{
		"no queue":               {loses: "has no queue"},
		"a filter that passes":   {queues: []queue{subscriber("s", "region = 'eu'")}, arrives: "s"},
		"a filter that rejects":  {queues: []queue{subscriber("s", "region = 'us'")}, loses: "filter"},
		"a filter on no value":   {queues: []queue{subscriber("s", "size > 1")}, loses: "filter"},
		"an unreadable filter":   {queues: []queue{subscriber("s", "((")}, kind: route.Unknown, loses: "cannot test"},
		"a full ring after many": {queues: append(many, fullRing("a", "")), kind: route.PushesOut, loses: `"ring"`},
		"a full ring it misses":  {queues: []queue{subscriber("s", ""), fullRing("a", "region = 'us'")}, arrives: "s"},
		"a wildcard queue":       {queues: []queue{{name: "all", address: "#", multicast: true}}, arrives: "all"},
		"a full wildcard ring":   {queues: []queue{subscriber("s", ""), fullRing("*", "")}, kind: route.PushesOut, loses: "ring"},
		"a disabled subscriber beside another": {
			queues: []queue{subscriber("s", ""), {name: "off", address: "a", multicast: true, disabled: true}}, arrives: "s",
		},
		"a disabled anycast queue takes its turn": {
			queues: []queue{a, {name: "off", address: "a", disabled: true}}, loses: "disabled",
		},
		"a divert that moves": {
			queues: []queue{a, b}, diverts: []broker.Divert{moves("a", "b", "")}, arrives: "b", notices: "DIVERTED",
		},
		"a divert to nowhere":          {queues: []queue{a}, diverts: []broker.Divert{moves("a", "b", "")}, loses: `divert "a-to-b"`},
		"a wildcard divert to nowhere": {queues: []queue{a}, diverts: []broker.Divert{moves("#", "b", "AMQAddress = 'a'")}, loses: "divert"},
		"a divert that does not match": {
			queues: []queue{a, fullRing("b", "")}, diverts: []broker.Divert{moves("a", "b", "region = 'us'")}, arrives: "a",
		},
		"a divert to a full ring": {
			queues: []queue{a, fullRing("b", "")}, diverts: []broker.Divert{moves("a", "b", "")}, kind: route.PushesOut, loses: "ring",
		},
		"a divert writes the origin": {
			queues:  []queue{{name: "b", filter: "_AMQ_ORIG_QUEUE = 'a-to-b' AND _AMQ_ORIG_ADDRESS = 'a'"}},
			diverts: []broker.Divert{moves("a", "b", "")}, arrives: "b", notices: "DIVERTED",
		},
		"diverts in a circle": {queues: []queue{a, b}, diverts: []broker.Divert{moves("a", "b", ""), moves("b", "a", "")}, loses: "circle"},
		"a copy keeps it":     {queues: []queue{b}, diverts: []broker.Divert{copies("a", "b", "")}, arrives: "b"},
		"a copy of others":    {queues: []queue{b}, diverts: []broker.Divert{copies("a", "b", "region = 'us'")}, loses: "has no queue"},
	}
	both := map[string]routeCase{}
	for name, c := range cases {
		c.cargo, c.way = fresh("region", "eu"), route.Publish("a")
		both["new/"+name] = c
		c.cargo, c.way, c.notices = waiting(eu), deadLetterTo("a", false), "DESTINATION "+c.notices
		both["dead letter/"+name] = c
	}
	follow(t, both)
}

func deadLetterTo(address string, autoCreate bool) route.Way {
	settings := broker.Settings{DeadLetterAddress: address, AutoCreateDeadLetterResources: autoCreate, DeadLetterQueuePrefix: "DLQ."}
	return route.ToSink(route.DeadLetterSink(broker.Address{Name: source.Address, Settings: settings}))
}

func TestDeadLettersAreFollowedAsTheBrokerWillHaveRewrittenThem(t *testing.T) {
	way, regions := deadLetterTo("a", false), []queue{subscriber("eu", "region = 'eu'"), subscriber("us", "region = 'us'")}
	follow(t, map[string]routeCase{
		"no address":                {cargo: waiting(eu), way: deadLetterTo("", false), loses: "no dead-letter address"},
		"a queue made on first use": {cargo: waiting(eu), way: deadLetterTo("a", true), arrives: "DLQ.source", notices: "DESTINATION"},
		"each has a queue":          {queues: regions, cargo: waiting(eu, us), way: way, arrives: "eu us", notices: "DESTINATION"},
		"one of many has none":      {queues: regions, cargo: waiting(eu, plain, us), way: way, loses: "filter"},
		"scheduled, into filters":   {queues: regions, cargo: scheduled(), way: way, kind: route.Unknown, loses: "cannot test"},
		"a filter on the new origin": {
			queues: []queue{subscriber("s", "_AMQ_ORIG_QUEUE = 'source'")}, cargo: scheduled(), way: way, arrives: "s", notices: "DESTINATION",
		},
		"a filter on the old origin": {
			queues: []queue{subscriber("s", "_AMQ_ORIG_QUEUE = 'old'")}, cargo: waiting(failed("old", "old")), way: way, loses: "filter",
		},
	})
	_, err := route.Follow(t.Context(), table{}, waiting(eu), deadLetterTo(source.Address, false))
	if !report.Is(err, report.Conflict) {
		t.Errorf("a queue on its own dead-letter address gives %v", err)
	}
}

func TestANewMessageIsJudgedWithoutTheBroker(t *testing.T) {
	way, lastValue := route.Publish("a"), queue{name: "a", lastValueKey: "region", holds: []broker.Message{eu}}
	replacing := fresh("region", "eu")
	replacing.Replaces, replacing.ReplacesIn = &eu, lastValue.config().QueueRef
	follow(t, map[string]routeCase{
		"to one queue": {queues: []queue{subscriber("s", ""), fullRing("a", "")}, cargo: fresh(), way: route.Publish("a::s"), arrives: "s"},
		"of one routing type": {
			queues: []queue{{name: "a"}, fullRing("a", "")}, cargo: route.NewMessage(plain, broker.Anycast), way: way, arrives: "a",
		},
		"another's last value":      {queues: []queue{lastValue}, cargo: fresh("region", "eu"), way: way, kind: route.PushesOut, loses: "last-value"},
		"its original's last value": {queues: []queue{lastValue}, cargo: replacing, way: way, arrives: "a"},
		"an untestable filter":      {queues: []queue{subscriber("s", "AMQSize > 9")}, cargo: fresh(), way: way, kind: route.Unknown, loses: "cannot test"},
		"a full ring behind an untestable filter": {
			queues: []queue{fullRing("a", "AMQSize > 9")}, cargo: fresh(), way: way, kind: route.PushesOut, loses: "ring",
		},
	})
}

// failed is a message that records an origin.
func failed(address, queue string) broker.Message {
	m := message(broker.OriginalAddressProperty, address, broker.OriginalQueueProperty, queue)
	m.Origin = &broker.Origin{Address: address, Queue: queue}
	return m
}

func TestARetryGoesThroughItsOriginalAddressUnlessItIsPaced(t *testing.T) {
	queues := []queue{subscriber("home", ""), subscriber("sibling", "")}
	home := route.Home{QueueConfig: queues[0].config()}
	m, astray, amqp := failed("a", "home"), failed("elsewhere", "home"), failed("a", "home")
	amqp.Protocol = "AMQP"
	away := []broker.Divert{moves("a", "nowhere", "")}
	ring := route.Home{QueueConfig: queue{name: "ring", ringSize: 1}.config(), Count: 1}
	follow(t, map[string]routeCase{
		"a core message":       {queues: queues, cargo: waiting(m), way: route.Retry(home), arrives: "home"},
		"an AMQP message":      {queues: queues, cargo: waiting(amqp), way: route.Retry(home), arrives: "home sibling", notices: "RETRY_FANS_OUT"},
		"many":                 {queues: queues, cargo: waiting(m, m), way: route.Retry(home), arrives: "home sibling", notices: "RETRY_FANS_OUT"},
		"one astray":           {queues: queues, cargo: waiting(astray), way: route.Retry(home), loses: "messageMove"},
		"one of many astray":   {queues: queues, cargo: waiting(m, astray), way: route.Retry(home), loses: "`pace`"},
		"into a divert":        {queues: queues, diverts: away, cargo: waiting(m), way: route.Retry(home), loses: "divert"},
		"paced, past all that": {queues: queues, diverts: away, cargo: waiting(m, astray), way: route.MoveHome(home), arrives: "home"},
		"a ring takes its share": {
			queues: queues, cargo: waiting(m, m, failed("ring", "ring")), way: route.MoveHome(home, ring), arrives: "home ring",
		},
	})
}

func TestAnOriginIsAHomeOnlyIfItIsAnotherQueue(t *testing.T) {
	view := table{queues: []queue{{name: "home"}, {name: "source"}}, diverts: []broker.Divert{moves("a", "b", "")}}
	for origin, want := range map[string]error{"home": nil, "gone": route.ErrNoHome, "source": route.ErrCircular, "a-to-b": route.ErrCircular} {
		if _, err := route.FindHome(t.Context(), view, source, origin); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", origin, err, want)
		}
	}
}

func TestReachAndLoopsFollowEveryDivertWhateverItsFilter(t *testing.T) {
	view := table{
		queues:  []queue{subscriber("s", "FALSE"), {name: "wild", address: "b.#"}, {name: "apart"}},
		diverts: []broker.Divert{copies("a", "b.1", "FALSE"), moves("b.*", "a", "FALSE")},
	}
	reached, err := route.Reach(t.Context(), view, "a")
	var names []string
	for _, q := range reached {
		names = append(names, q.Name)
	}
	if got := strings.Join(names, " "); err != nil || got != "s a wild b.1" {
		t.Errorf("it reaches %q (%v)", got, err)
	}
	for from, want := range map[string]bool{"b.1": true, "a": true, "apart": false} {
		if loops, err := route.Loops(t.Context(), view, copies(from, "a", ""), "a"); err != nil || loops != want {
			t.Errorf("a divert from %s: it loops is %v (%v)", from, loops, err)
		}
	}
}
