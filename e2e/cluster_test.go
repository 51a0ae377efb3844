package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"fletch/devtools/localbroker"
)

// awaitBroker waits until these fields of the client's broker are as wanted.
func (c client) awaitBroker(fields, format string, args ...any) {
	c.t.Helper()
	var got value
	holds(func() bool {
		got = c.send(fmt.Sprintf(`{ broker(name: %q) { %s } }`, c.broker, fields)).at("data.broker")
		return got.is(format, args...)
	})
	got.want(format, args...)
}

// awaitFindings waits until a queue has the findings with these codes, and no others.
func (c client) awaitFindings(queue string, codes ...string) value {
	c.t.Helper()
	var got value
	holds(func() bool {
		got = c.queue(queue, "notices: findings { code message }")
		return slices.Equal(got.at("notices.*.code").texts(), codes)
	})
	got.at("notices.*.code").want("%s", append([]string{}, codes...))
	return got
}

func ofLink(metric, broker, kind, link, peer, queue string) string {
	return fmt.Sprintf(`fletch_link_%s{broker=%q,environment="test",kind=%q,link=%q,peer=%q,queue=%q}`, metric, broker, kind, link, peer, queue)
}

func viewer(broker, queue string) vars {
	return vars{"role": "viewer", "broker": broker, "queue": queue}
}

func TestTheClustersNodesBalanceByTheNameOfAnAddress(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c := k.admin(t)
	inTurns, toConsumer := k.onBoth(t, strict("queue")), k.onBoth(t, onDemand("queue"))
	k.b.hold(t, toConsumer, 0)
	k.awaitAgreement(t)

	k.a.send(t, inTurns, texts("1", "2", "3", "4")...)
	k.a.send(t, toConsumer, texts("1", "2", "3", "4")...)

	c.on(nodeA).awaitListed(map[string]int{inTurns: 2, toConsumer: 0})
	c.on(nodeB).awaitListed(map[string]int{inTurns: 2, toConsumer: 4})
}

func TestNodesAreJoinedByTheirIDsAndAPeerThatIsNotConfiguredHasNoBroker(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c := k.admin(t)
	const fields = "state nodeId replicaInSync peers { nodeId broker { name } } links { kind name connected peer { nodeId } }"
	awaitPeer := func(c client, own, peer node, peersBroker any) {
		c.on(own.name).awaitBroker(fields, `{"state": "ACTIVE", "nodeId": %s, "replicaInSync": null, "peers": [{"nodeId": %s, "broker": %s}], "links": [
			{"kind": "CLUSTER", "name": "demand", "connected": true, "peer": {"nodeId": %s}},
			{"kind": "CLUSTER", "name": "strict", "connected": true, "peer": {"nodeId": %s}}]}`, own.id, peer.id, peersBroker, peer.id, peer.id)
	}
	awaitPeer(c, k.a, k.b, vars{"name": nodeB})
	awaitPeer(c, k.b, k.a, vars{"name": nodeA})
	awaitPeer(startFletch(t, oneEnvironment(k.a.config())).admin(t), k.a, k.b, nil)

	both, onlyHere := k.onBoth(t, unique("queue")), k.a.create(t, localbroker.Queue{Name: unique("queue")})
	k.b.send(t, both, texts("1", "2")...)
	c.on(nodeB).awaitListed(map[string]int{both: 2})
	c.queue(both, "peers { broker { name } stats { depth } }").at("peers").want(`[{"broker": {"name": "node-b"}, "stats": {"depth": 2}}]`)
	c.queue(onlyHere, "peers { name }").at("peers").want("[]")
}

func TestStrandedMessagesNameTheSettingsThatKeepThem(t *testing.T) {
	t.Parallel()
	k := sharedCluster(t)
	c := k.admin(t)
	// The messages are sent before the peer has the queue, and so stay on a.
	strand := func(q localbroker.Queue) (release func()) {
		k.a.create(t, q)
		k.a.send(t, q.Address, texts("1", "2", "3")...)
		k.b.create(t, q)
		c.awaitFindings(q.Name, "NO_CONSUMER")
		return k.b.hold(t, q.Name, 0)
	}
	named := func(name string) localbroker.Queue { return localbroker.Queue{Name: name, Address: name} }
	redistributing := func(address string) string {
		check(t, k.a.SetAddressSettings(t.Context(), address, vars{"redistributionDelay": 0}))
		return address
	}

	for q, setting := range map[localbroker.Queue]string{
		named(redistributing(strict("queue"))):                              `message-load-balancing of the cluster connection "strict"`,
		named(redistributing(unique("queue"))):                              "the address of a cluster connection",
		{Name: onDemand("other"), Address: redistributing(onDemand("any"))}: "name the queue as its address",
	} {
		strand(q)
		c.awaitFindings(q.Name, "MESSAGES_STRANDED").wantNotice("MESSAGES_STRANDED", "3 messages", `"node-b"`, setting)
		k.a.awaitDepth(t, q.Name, 3)
	}

	queue := onDemand("queue")
	release := strand(named(queue))
	c.awaitFindings(queue, "MESSAGES_STRANDED").wantNotice("MESSAGES_STRANDED", "set redistribution-delay")
	c.awaitFinding(queue, "WARNING", "MESSAGES_STRANDED", `"node-b"`)
	ofThisNode := k.server.with(t, viewer(nodeA, queue), viewer(nodeB, "DLQ")).on(nodeA)
	ofThisNode.awaitFindings(queue, "NO_CONSUMER")
	ofThisNode.awaitFinding(queue, "WARNING", "NO_CONSUMER")
	redistributing(queue)
	release()
	k.b.hold(t, queue, 3)
	k.a.awaitDepth(t, queue, 0)
	c.awaitFindings(queue)
}

func TestACrashedPeerStaysListedWithItsLinkDownAndShowsOnlyToThoseWhoMayViewIt(t *testing.T) {
	t.Parallel()
	k := wholeCluster(t)
	c := k.admin(t)
	queue := k.onBoth(t, strict("queue"))
	c.on(nodeB).awaitListed(map[string]int{queue: 0})
	if k.a.showsLinkQueues() {
		// Paused, the link keeps what is balanced to b.
		k.a.onQueue(t, k.a.link(t, strictConnection), "pause()", nil)
		k.a.send(t, queue, texts("1", "2", "3", "4")...)
	}

	k.b.Kill()
	t.Cleanup(func() {
		ctx := context.Background()
		check(t, k.b.Restart(ctx))
		check(t, k.AwaitLinks(ctx))
	})
	c.awaitBroker("peers { nodeId broker { name state } } links { connected }",
		`{"peers": [{"nodeId": %s, "broker": {"name": "node-b", "state": "UNREACHABLE"}}], "links": [{"connected": false}, {"connected": false}]}`, k.b.id)
	c.queue(queue, "peers { stats { stale } }").at("peers").want(`[{"stats": {"stale": true}}]`)
	c.send(`{ broker(name: "node-b") { links { connected } } }`).wantError("BROKER_UNREACHABLE")
	c.on(nodeB).awaitBroker("nodeId peers { nodeId }", `{"nodeId": %s, "peers": [{"nodeId": %s}]}`, k.b.id, k.a.id)
	c.wantNoMetric(`fletch_link_connected{broker="node-b"`)

	link := k.a.link(t, strictConnection)
	k.a.onQueue(t, link, "resume()", nil)
	c.awaitBroker("links { backlog }", `{"links": [{"backlog": 0}, {"backlog": 2}]}`)
	c.wantMetric(ofLink("connected", nodeA, "CLUSTER", strictConnection, k.b.id, link), 0)
	c.wantMetric(ofLink("backlog", nodeA, "CLUSTER", strictConnection, k.b.id, link), 2)
	c.awaitFindings(link, "LINK_DOWN").wantNotice("LINK_DOWN", `"node-b"`, "2 messages")

	ofQueue := k.server.with(t, viewer(nodeA, queue)).on(nodeA)
	ofQueue.awaitBroker("peers { nodeId } links { name }", `{"peers": [], "links": []}`)
	ofQueue.queue(queue, "peers { name }").at("peers").want("[]")
	ofQueue.wantNoMetric("fletch_link_", nodeB, k.b.id)
	ofNode := k.server.with(t, vars{"role": "viewer", "broker": nodeA}).on(nodeA)
	ofNode.awaitBroker("peers { broker { name } } links { peer { broker { name } } }",
		`{"peers": [{"broker": null}], "links": [{"peer": {"broker": null}}, {"peer": {"broker": null}}]}`)
	if found := ofNode.awaitFindings(link, "LINK_DOWN").String(); strings.Contains(found, nodeB) {
		t.Errorf("a finding names a broker that may not be viewed: %s", found)
	}
	ofOtherQueue := k.server.with(t, viewer(nodeA, queue), viewer(nodeB, "DLQ")).on(nodeA)
	ofOtherQueue.awaitBroker("peers { broker { name } } links { name }", `{"peers": [{"broker": {"name": "node-b"}}], "links": []}`)
	ofOtherQueue.queue(queue, "peers { name }").at("peers").want("[]")
}

func TestABrokerInNoClusterGetsOneReadASweepForItsLinksAndNoneForAsking(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var sweeps, others, probes, probeCalls int
	ofInspection := regexp.MustCompile("getAddressSettingsAsJSON|ManagementNotificationAddress|UnRoutedMessageCount|subcomponent=diverts|ConsumersAsJSON|listConsumers|Paging|SystemProperties")
	target, err := url.Parse(artemis.URL)
	check(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	counting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // one that is cut short fails at the broker
		calls := bytes.Count(body, []byte(`"type":`))
		mu.Lock()
		switch {
		case bytes.Contains(body, []byte("DiskStoreUsage")):
			probes, probeCalls = probes+1, probeCalls+calls
		case bytes.Contains(body, []byte("listPreparedTransactions")):
			sweeps++
		case !bytes.Contains(body, []byte("subcomponent=queues")) && !ofInspection.Match(body):
			others += calls
		}
		mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(counting.Close)
	c := startFletch(t, oneEnvironment(brokerAt(open, counting.URL+target.Path))).admin(t)
	afterSweeps := func(n int) (swept, made int) {
		eventually(t, "some sweeps have ended", func() bool {
			c.send(`{ brokers { nodeId replicaInSync peers { nodeId } links { name } } queues(first: 5) { nodes { peers { name } } } }`)
			mu.Lock()
			defer mu.Unlock()
			swept, made = sweeps, others
			return swept >= n
		})
		return swept, made
	}

	sweptBefore, madeBefore := afterSweeps(1)
	swept, made := afterSweeps(sweptBefore + 3)

	const underWay = 1
	if sweeps, reads := swept-sweptBefore, made-madeBefore; reads > sweeps+underWay {
		t.Errorf("%d sweeps made %d reads beside those of queues, transactions and the inspection", sweeps, reads)
	}
	mu.Lock()
	if probeCalls != 2*probes {
		t.Errorf("%d probes made %d reads, want two each", probes, probeCalls)
	}
	mu.Unlock()
	c.awaitBroker("replicaInSync peers { nodeId } links { name }", `{"replicaInSync": null, "peers": [], "links": []}`)
}
