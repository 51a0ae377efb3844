package e2e

import (
	"fmt"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

// pair is a primary and its replicating backup, with a wire to the shared broker and a mirror over it.
type pair struct {
	primary, backup node
	wire            *wire
	// server knows them as the one broker open, and also each under its own name.
	server *fletch
	// mirrored is the only address that is mirrored.
	mirrored string
}

// The steps share one pair, and each leaves it as the next needs it.
func TestAReplicatedPairWithABridgeAndAMirror(t *testing.T) {
	if !artemis.AtLeast("2.32.0") {
		t.Skip("this broker has other words for primary and backup")
	}
	t.Parallel()
	p := &pair{wire: newWire(t), mirrored: createQueue(t, localbroker.Queue{})}
	primary, backup, err := localbroker.StartReplicated(t.Context(), localbroker.Options{
		Dir: t.TempDir(), Password: artemis.Password, XML: fmt.Sprintf(`
		<broker-connections>
		  <amqp-connection uri="tcp://%s" name="dr" retry-interval="200"><mirror address-filter=%q/></amqp-connection>
		</broker-connections>`, p.wire.Addr(), p.mirrored),
	})
	check(t, err)
	t.Cleanup(primary.Stop)
	t.Cleanup(backup.Stop)
	p.primary, p.backup = node{Broker: primary, name: "primary"}, node{Broker: backup, name: "backup"}
	check(t, primary.Read(t.Context(), primary.BrokerMBean(), "NodeID", &p.primary.id))
	p.server = startFletch(t, oneEnvironment(
		configOf(open, primary, fmt.Sprintf("backupUrl: %q", backup.URL)), p.primary.config(), p.backup.config())+quickFindings)

	_ = t.Run("a replica in step is no finding, and no second active node", p.inStep) &&
		t.Run("a bridge and a mirror are down with their backlogs, until the wire is mended", p.linksDown) &&
		t.Run("after a failover the replica is out of step, and writes go ahead", p.failedOver) &&
		t.Run("two active nodes are a problem that names both, and no write is made", p.bothActive)
}

const (
	replicaInSync = `fletch_broker_replica_in_sync{broker="open-1",environment="test"}`
	// clusterMetric matches the names that have no series for a broker that stands alone.
	clusterMetric = `fletch_(?:link|broker_replica)_\w+`
)

func (p *pair) inStep(t *testing.T) {
	c := p.server.admin(t)
	c.awaitBroker("state nodeId replicaInSync peers { nodeId }", `{"state": "ACTIVE", "nodeId": %s, "replicaInSync": true, "peers": []}`, p.primary.id)
	c.on("backup").awaitBroker("state nodeId", `{"state": "BACKUP", "nodeId": %s}`, p.primary.id)
	c.wantMetric(replicaInSync, 1)
	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": "orders"}}).succeeded()
	c.awaitFindings("orders")
}

func (p *pair) linksDown(t *testing.T) {
	const outbox, mirrorQueue = "outbox", "$ACTIVEMQ_ARTEMIS_MIRROR_dr"
	c, target := p.server.admin(t), newQueue(t)
	p.primary.create(t, localbroker.Queue{Name: outbox})
	check(t, p.primary.CreateQueue(t.Context(), localbroker.Queue{Name: p.mirrored}))
	call := func(signature string, args ...any) {
		check(t, p.primary.Exec(t.Context(), p.primary.BrokerMBean(), signature, nil, args...))
	}
	call("addConnector(java.lang.String,java.lang.String)", "wire", "tcp://"+p.wire.Addr().String())
	call("createBridge(java.lang.String)", asJSON(vars{
		"name": "out", "queue-name": outbox, "forwarding-address": target, "static-connectors": []string{"wire"}, "retry-interval": 200,
	}))
	awaitLinks := func(connected bool, bridged, mirrored int) {
		t.Helper()
		c.awaitBroker("links { kind name connected backlog peer { nodeId } }", `{"links": [
			{"kind": "BRIDGE", "name": "out", "connected": %s, "backlog": %s, "peer": null},
			{"kind": "MIRROR", "name": "dr", "connected": %s, "backlog": %s, "peer": null}]}`, connected, bridged, connected, mirrored)
	}
	awaitLinks(true, 0, 0)
	c.mutate("connectionClose", c.disconnecting(mirrorQueue, 0)).refused("CONFLICT", "mirror")

	p.wire.cut()
	awaitLinks(false, 0, 0)
	p.primary.send(t, outbox, texts("1", "2", "3")...)
	p.primary.send(t, p.mirrored, texts("1", "2")...)
	awaitLinks(false, 3, 2)
	c.awaitFindings(outbox, "LINK_DOWN").wantNotice("LINK_DOWN", `bridge "out"`, "3 messages")
	c.awaitFindings(mirrorQueue, "LINK_DOWN").wantNotice("LINK_DOWN", `mirror "dr"`, "2 messages")
	c.wantMetric(ofLink("connected", open, "BRIDGE", "out", "", outbox), 0)
	c.wantMetric(ofLink("backlog", open, "MIRROR", "dr", "", mirrorQueue), 2)
	for _, name := range findAll(t, "("+clusterMetric+")", "examples/prometheus/alerts.yml", "examples/grafana/prometheus.json") {
		wantContains(t, c.metricsText(), "\n"+name+"{")
	}
	ofOutbox := p.server.with(t, viewer(open, outbox))
	ofOutbox.awaitBroker("links { name }", `{"links": [{"name": "out"}]}`)
	ofOutbox.query("{ links { broker name connected backlog } }").at("links").want(`[{"broker": %s, "name": "out", "connected": false, "backlog": 3}]`, open)
	c.wantPanel("Links", "peer")
	c.awaitFinding(mirrorQueue, "CRITICAL", "LINK_DOWN", `mirror "dr"`)
	ofOutbox.awaitFinding(outbox, "CRITICAL", "LINK_DOWN", `bridge "out"`)
	ofOutbox.wantNoMetric("MIRROR")

	p.wire.mend()
	awaitLinks(true, 0, 0)
	awaitDepth(t, target, 3)
	awaitDepth(t, p.mirrored, 2)
	call("destroyBridge(java.lang.String)", "out")
}

func (p *pair) failedOver(t *testing.T) {
	c := p.server.admin(t)
	p.primary.Kill()
	c.awaitBroker("state nodeId replicaInSync", `{"state": "ACTIVE", "nodeId": %s, "replicaInSync": false}`, p.primary.id)
	c.awaitMetric(replicaInSync, 0)
	c.awaitFindings("orders", "REPLICA_OUT_OF_SYNC")
	c.awaitFinding("", "WARNING", "REPLICA_OUT_OF_SYNC")
	c.mutate("messagePublish", vars{"input": vars{"broker": open, "address": "orders", "text": "1"}}).succeeded()
}

func (p *pair) bothActive(t *testing.T) {
	c := p.server.admin(t)
	publish := func(c client) value {
		return c.mutate("messagePublish", vars{"input": vars{"broker": c.broker, "address": "orders", "text": "2"}})
	}
	check(t, p.primary.Restart(t.Context()))

	for _, name := range []string{open, "primary", "backup"} {
		wantContains(t, c.on(name).awaitState("MISCONFIGURED").at("message").text(), p.primary.URL, p.backup.URL, p.primary.id)
		publish(c.on(name)).refused("CONFLICT", p.primary.URL, p.backup.URL)
	}
	p.primary.awaitDepth(t, "orders", 0)
	p.backup.awaitDepth(t, "orders", 1)
	c.bodies("orders").want(`["1"]`)
	c.queue("orders", "notices: findings { code message }").wantNotice("SPLIT_BRAIN")
	c.wantMetric(brokerUp, 0)
	if checked := command(t, p.server.dir, "check"); checked.code != 1 || strings.Count(checked.stdout, "FAULT Two nodes are active") != 3 {
		t.Errorf("fletch check gave %+v", checked)
	}
	ofOne := p.server.with(t, vars{"role": "viewer", "broker": "primary"}).on("primary")
	if problem := ofOne.awaitState("MISCONFIGURED").String(); strings.Contains(problem, p.backup.URL) || strings.Contains(problem, open) {
		t.Errorf("the problem names a broker that may not be viewed: %s", problem)
	}
	c.awaitFinding("", "CRITICAL", "SPLIT_BRAIN", p.primary.URL, p.backup.URL)
	if split := ofOne.awaitFinding("", "CRITICAL", "SPLIT_BRAIN").String(); strings.Contains(split, p.backup.URL) || strings.Contains(split, open) {
		t.Errorf("the finding names a broker that may not be viewed: %s", split)
	}
	onlyPair := startFletch(t, oneEnvironment(configOf(open, p.primary.Broker, fmt.Sprintf("backupUrl: %q", p.backup.URL)))).admin(t)
	wantContains(t, onlyPair.awaitState("MISCONFIGURED").at("message").text(), p.primary.URL, p.backup.URL)

	p.primary.Kill()
	c.awaitState("ACTIVE")
	publish(c).succeeded()
	p.backup.awaitDepth(t, "orders", 2)
}
