package ops

import (
	"fmt"
	"strconv"
	"strings"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
	"fletch/watch"
)

// These findings come from samples and health, and ask no broker.

func (n neighbourhood) splitBrain() []report.Notice {
	problem := n.gate.SplitBrain(n.rights, n.at)
	if problem == nil {
		return nil
	}
	return []report.Notice{report.Warnf("SPLIT_BRAIN", "%s", problem.Message)}
}

// linksDown has a finding for each link that takes from the queue and is not connected.
func (n neighbourhood) linksDown(q *watch.Sample) []report.Notice {
	var findings []report.Notice
	for _, link := range n.health.LinksFrom(&q.Queue) {
		if !link.Connected {
			name, remedy := n.describe(link)
			findings = append(findings, report.Warnf("LINK_DOWN", "%s is down, with a backlog of %s in this queue. %s",
				name, report.Plural(q.Depth, "message"), remedy))
		}
	}
	return findings
}

func (n neighbourhood) describe(link broker.Link) (name, remedy string) {
	switch link.Kind {
	case broker.LinkBridge:
		return fmt.Sprintf("The bridge %q", link.Name),
			"Check that it is started, that its target can be reached, and that the target has a queue on the forwarding address."
	case broker.LinkMirror:
		return fmt.Sprintf("The mirror %q", link.Name),
			"Its target falls behind meanwhile. Check that the broker connection is started, and that the target can be reached."
	default:
		far := "the node " + link.PeerID
		if peer := n.peer(link.PeerID).Broker; peer != nil {
			far = "broker " + strconv.Quote(peer.Name)
		}
		return fmt.Sprintf("The link of the cluster connection %q to %s", link.Name, far),
			"Bring that node back, or mend the network to it, and the messages go on by themselves. Do not move them."
	}
}

// replicaBehind has a finding for a queue whose messages a backup should hold, and may not.
func replicaBehind(health watch.Health, q *watch.Sample) []report.Notice {
	if inSync := replicaInSync(health); inSync == nil || *inSync || !q.Durable {
		return nil
	}
	return []report.Notice{report.Warnf("REPLICA_OUT_OF_SYNC",
		"Broker %q is set to replicate, but has no backup that is in step, so nothing can take over this queue's messages if it fails. "+
			"Start its other node, or wait for that to finish copying.", q.Broker)}
}

// consumedOn names the peers on which the caller can see a consumer of the queue's namesake.
func (n neighbourhood) consumedOn(q *watch.Sample) []string {
	var brokers []string
	for _, other := range n.namesakes(q.Name) {
		if s := other.Stats; !s.Stale && s.Consumers > 0 && s.Address == q.Address {
			brokers = append(brokers, strconv.Quote(s.Broker))
		}
	}
	return brokers
}

// stranded is the finding for a backlog with no consumer, whose namesake on these brokers
// has one. There is none if the settings let the messages follow.
func stranded(q *watch.Sample, consumedOn []string, t broker.Topology, redistributionDelay int64) (report.Notice, bool) {
	remedy := route.WhyNotRedistributed(q.QueueRef, t.ClusterConnections, redistributionDelay)
	return report.Warnf("MESSAGES_STRANDED", "The queue has a backlog of %s and no consumer here, while it has consumers on %s. %s",
		report.Plural(q.Waiting(), "message"), strings.Join(consumedOn, " and "), remedy), remedy != ""
}
