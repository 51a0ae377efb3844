package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

const mirrorQueue = "$ACTIVEMQ_ARTEMIS_MIRROR_dr"

// estate is a node with MQTT's wildcards, whose mirror and whose peer in a cluster are both down. Messages
// were sent to shop/eu/pay, with markers, and to shop/us/pay, without. Each is in all three of its queues.
type estate struct {
	node *localbroker.Broker
	// queues is the mirror's, the store-and-forward queue, and a subscription to shop/+/pay.
	queues []string
}

// siteThatIsDown returns an address at which every connection is dropped.
func siteThatIsDown(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func startEstate(t *testing.T) estate {
	ctx := t.Context()
	cluster, err := localbroker.StartCluster(ctx, localbroker.Options{Dir: t.TempDir(), XML: fmt.Sprintf(`
		<wildcard-addresses><delimiter>/</delimiter><any-words>#</any-words><single-word>+</single-word></wildcard-addresses>
		<broker-connections>
		  <amqp-connection uri="tcp://%s" name="dr" retry-interval="600000"><mirror/></amqp-connection>
		</broker-connections>`, siteThatIsDown(t))}, localbroker.ClusterConnection{Name: "c", Balancing: "STRICT"})
	check(t, err)
	t.Cleanup(cluster.Stop)
	node, peer := cluster.Nodes[0], cluster.Nodes[1]
	forward, err := node.StoreAndForwardQueue(ctx, "c")
	check(t, err)

	check(t, node.CreateQueue(ctx, localbroker.Queue{Name: "till", Address: "shop/+/pay", Multicast: true}))
	check(t, node.CreateQueue(ctx, localbroker.Queue{Name: "plain"}))
	for address, name := range map[string]string{"shop/eu/pay": "eu", "shop/us/pay": "us"} {
		check(t, node.CreateQueue(ctx, localbroker.Queue{Name: name + "-here", Address: address, Multicast: true}))
		check(t, peer.CreateQueue(ctx, localbroker.Queue{Name: name + "-on-peer", Address: address, Multicast: true}))
		check(t, node.AwaitRemoteQueue(ctx, address, name+"-on-peer"))
	}
	check(t, node.CreateQueue(ctx, localbroker.Queue{Name: "f", Filter: "card = '" + marker + "'"}))
	peer.Kill()

	check(t, node.Send(ctx, "shop/eu/pay", markedCore(), scheduled(markedCore()), markedCore()))
	check(t, node.Send(ctx, "shop/us/pay", carded("visible")))
	check(t, node.Send(ctx, "plain", carded("plain")))
	return estate{node, []string{mirrorQueue, forward, "till"}}
}

// ruleWithoutOrigins puts the rule "cards", which hides the markers and does not follow origins.
func (c client) ruleWithoutOrigins(queues string) {
	c.t.Helper()
	input := vars{"name": "cards", "queue": queues, "fields": markedFields(), "followOrigin": false}
	c.mutate("maskingRulePut", vars{"input": input}).succeeded()
}

func (c client) countOf(queue, selector string) value {
	c.t.Helper()
	return c.queue(queue, "count(selector: "+asJSON(selector)+") { value "+notices+" }").at("count")
}

// markedRow returns the id of a queue's first waiting message that was sent to shop/eu/pay.
func (c client) markedRow(queue string) string {
	c.t.Helper()
	return c.queue(queue, `messages(selector: "AMQAddress = 'shop/eu/pay'") { nodes { messageId } }`).at("messages.nodes.0.messageId").text()
}

// wantDeadLettersCovered has the broker dead-letter a marked message out of each queue of the
// estate, and one without markers out of a sibling of the rule's queue, which is not covered.
func (c client) wantDeadLettersCovered(e estate) {
	t, ctx := c.t, c.t.Context()
	check(t, e.node.CreateQueue(ctx, localbroker.Queue{Name: "dead"}))
	check(t, e.node.CreateQueue(ctx, localbroker.Queue{Name: "sibling", Address: "shop/eu/pay", Multicast: true}))
	check(t, e.node.Send(ctx, "shop/eu/pay", message{Text: "beside", Properties: vars{"card": "beside"}}))
	deadLetter := func(queue, selector string) {
		mbean, err := e.node.QueueMBean(ctx, queue)
		check(t, err)
		var id []struct{ MessageID any }
		check(t, e.node.Exec(ctx, mbean, "browse(int,int,java.lang.String)", &id, 1, 1, selector))
		check(t, e.node.Exec(ctx, mbean, "moveMessage(long,java.lang.String)", nil, id[0].MessageID, "dead"))
	}
	const guess = "card = '" + marker + "'"
	for _, queue := range e.queues {
		deadLetter(queue, guess)
		deadLetter(queue, "card = 'visible'")
	}
	deadLetter("sibling", "")
	check(t, e.node.Send(ctx, "shop/us/pay", carded("visible")))
	hunt := leakHunt{queues: []string{"dead"}, addresses: "dead", action: "1", xid: "none"}
	hunt.messageIDs = c.messages("dead", "messageId").at("*.messageId").texts()[:1]
	documents := hunt.documents(t)

	for _, named := range []string{"eu-here", "eu-on-peer"} {
		c.rule("cards", named, markedFields()...)
		c.wantNoLeak(documents)
		c.countOf("dead", guess).at("value").want(`0`)
		c.countOf("dead", "card IN ('visible', 'beside')").at("value").want(`4`)
		wantContains(t, c.bodies("dead").String(), "visible", "beside")
		c.seeing("till").countOf("dead", guess).at("value").want(`0`)
		c.mutate("messageMove", merged(c.first("dead"), to("plain"))).refused("MASKED")
		c.mutate("bulkMove", merged(c.all("dead"), to("plain"), dryRun)).wantNotice("WITHHELD", "3 messages")

		granted, recorded := c.seeing(named), len(c.unmaskedReads("dead").items())
		granted.countOf("dead", guess).at("value").want(`3`)
		wantContains(t, granted.bodies("dead").String(), marker)
		if len(c.unmaskedReads("dead").items()) != recorded+2 {
			t.Errorf("under a rule for %s, the trail has %s", named, c.unmaskedReads("dead"))
		}
	}
	c.seeing("*").wantMarkerThrough(documents, "messages { nodes", "message(", "countByProperty", "search(")
}

func TestAMessageIsCoveredByItsOwnAddressWhereverItLies(t *testing.T) {
	t.Parallel()
	e := startEstate(t)
	c := startFletch(t, oneEnvironment(configOf(open, e.node, fmt.Sprintf("amqp: %q", e.node.AMQPURL)))).admin(t)
	c.awaitState("ACTIVE")
	desk := c.seeing("*")
	const guess = "card = '" + marker + "'"
	hunt := leakHunt{queues: e.queues, addresses: "shop*", action: "1", xid: "none"}
	for _, queue := range e.queues {
		hunt.messageIDs = append(hunt.messageIDs, c.markedRow(queue))
	}
	release, err := e.node.Hold(t.Context(), "till", 1)
	check(t, err)
	t.Cleanup(release)
	documents := hunt.documents(t)

	for _, named := range []string{"shop/eu/*", "eu-here", "eu-on-peer"} {
		c.ruleWithoutOrigins(named)
		c.wantNoLeak(documents)
		for _, queue := range e.queues {
			c.countOf(queue, guess).at("value").want(`0`)
			c.countOf(queue, "card = 'visible'").at("value").want(`1`)
			wantContains(t, c.bodies(queue).String(), "visible")
			c.search(queue, marker).at("nodes").want(`[]`)
			c.mutate("bulkDelete", merged(c.where(queue, guess), dryRun)).refused("MASKED")

			granted, recorded := c.seeing(named), len(c.unmaskedReads(queue).items())
			wantContains(t, granted.bodies(queue).String(), marker)
			if granted.countOf(queue, guess).at("value").number() == 0 || len(c.unmaskedReads(queue).items()) != recorded+2 {
				t.Errorf("under a rule for %s, the trail of %s has %s", named, queue, c.unmaskedReads(queue))
			}
		}
		c.mutate("messageMove", merged(c.ref("till", c.markedRow("till")), to("plain"))).refused("MASKED")
		c.mutate("bulkMove", merged(c.all("till"), to("plain"), dryRun)).wantNotice("WITHHELD", "cards")

		ordinary := c.countOf("plain", "card = 'plain'")
		ordinary.want(`{"value": 1, "notices": []}`)
	}
	for _, queue := range e.queues {
		only := slices.DeleteFunc(slices.Clone(documents), func(document string) bool { return !strings.Contains(document, asJSON(queue)) })
		desk.wantMarkerThrough(only, "messages { nodes", "message(", "countByProperty", "search(")
	}
	desk.wantMarkerThrough(documents, "scheduled { nodes", "inFlight { nodes", "groups")

	// Nothing here knows of this queue, so it could be on any address of the other site.
	c.ruleWithoutOrigins("behind-the-mirror")
	c.wantNoLeak(leakHunt{queues: e.queues[:2], addresses: "shop*", action: "1", xid: "none", messageIDs: hunt.messageIDs}.documents(t))
	wantContains(t, c.bodies("till").String(), marker)

	c.wantDeadLettersCovered(e)

	c.ruleWithoutOrigins("eu-on-peer")
	onTill, err := e.node.QueueMBean(t.Context(), "till")
	check(t, err)
	check(t, e.node.Exec(t.Context(), onTill, "deliverScheduledMessages(java.lang.String)", nil, ""))
	c.finish("bulkMove", c.all("till"), to("plain"), ifAble(paced)).wantCounts(1, 0)
	c.bodies("plain").want(`[%s, %s]`, carded("plain").Text, carded("visible").Text)
	c.server.wantNoTrace(t, marker)
}
