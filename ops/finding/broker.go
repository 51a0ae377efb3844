package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/report"
	"fletch/watch"
)

// Broker is what is known of a broker.
type Broker struct {
	Environment, Name string
	watch.Health
	Wildcards broker.Wildcards
	// IsSplit is set while another node is active with its id.
	IsSplit bool
	// Peers looks up a queue's sample on each other node of its cluster.
	Peers []func(queue string) *watch.Sample
	// Holder, if set, gives the bulk action that holds a queue's deliveries, or "".
	Holder func(queue string) string

	// stopsWhenFull is set if it has an address that does not page.
	stopsWhenFull bool
}

func (b *Broker) place() Place { return Place{Environment: b.Environment, Broker: b.Name} }

func (b *Broker) namesakes(queue string) (samples []*watch.Sample) {
	for _, sampleOf := range b.Peers {
		if s := sampleOf(queue); s != nil {
			samples = append(samples, s)
		}
	}
	return samples
}

// Silence looks only at whether the broker answers.
func (b *Broker) Silence(now time.Time) Look {
	const text = "%s Meanwhile nothing new is known of its queues."
	var findings []Finding
	switch {
	case b.State == broker.Backup:
		findings = append(findings, found("BROKER_SILENT", Warning, text, b.Problem.Message))
	case b.Problem != nil:
		findings = append(findings, found("BROKER_SILENT", Critical, text, b.Problem.Message))
	case b.Unlisted != nil:
		findings = append(findings, found("BROKER_SILENT", Warning, text, b.Unlisted.Message).timed(patient))
	}
	return Look{At: now, Found: at(b.place(), findings)}
}

// findings has those that concern every queue of a broker that answers.
func (b *Broker) findings(limits config.Findings) []Finding {
	return at(b.place(), slices.Concat(b.splitBrain(), b.disk(limits), b.memory(limits)))
}

func (b *Broker) splitBrain() []Finding {
	if !b.IsSplit {
		return nil
	}
	name := b.Name
	return []Finding{told(func(v Viewer) Finding {
		return found("SPLIT_BRAIN", Critical, "%s", cmp.Or(v.SplitBrain(name), "Another node was active with this broker's node id."))
	})}
}

func (b *Broker) replica() []Finding {
	if b.TopologyUnread != nil || b.ReplicaInSync == nil || *b.ReplicaInSync {
		return nil
	}
	return at(b.place(), []Finding{found("REPLICA_OUT_OF_SYNC", Warning,
		"Broker %q is set to replicate, but has no backup that is in step, so nothing can take over its messages if it fails. "+
			"Start its other node, or wait for that to finish copying.", b.Name).timed(patient)})
}

func (b *Broker) disk(limits config.Findings) []Finding {
	const topic = "disk"
	switch {
	case b.DiskLimitUsed >= 1:
		return []Finding{found("DISK_FULL", Critical,
			"The broker's disk is over max-disk-usage, so producers are blocked or refused, and an address whose policy is DROP loses what is moved or dead-lettered there. "+
				"Free some space, or let the queues drain.").about(topic)}
	case isNearlyFull(b.DiskLimitUsed, limits):
		return []Finding{found("DISK_NEARLY_FULL", Warning,
			"The broker's disk is at %d%% of what max-disk-usage allows, beyond which producers are blocked or refused. Free some space, or let the queues drain.",
			percent(b.DiskLimitUsed)).about(topic)}
	}
	return nil
}

// memory does no harm where every address pages.
func (b *Broker) memory(limits config.Findings) []Finding {
	if b.AddressMemoryUsage == nil || !isNearlyFull(*b.AddressMemoryUsage, limits) {
		return nil
	}
	used := *b.AddressMemoryUsage
	severity, effect := Info, "every address pages"
	if b.stopsWhenFull {
		severity, effect = Warning, "the addresses that do not page block, refuse or drop new messages"
	}
	const topic, remedy = "memory", "Get the deepest queues consumed, or raise that setting."
	if used < 1 {
		return []Finding{found("MEMORY_NEARLY_FULL", severity,
			"Messages take %d%% of the broker's global-max-size, beyond which %s. %s", percent(used), effect, remedy).about(topic).timed(patient)}
	}
	if b.stopsWhenFull {
		severity = Critical
	}
	return []Finding{found("MEMORY_FULL", severity, "Messages take all of the broker's global-max-size, so %s. %s", effect, remedy).about(topic)}
}

// hiddenLinks has the links that are down, and whose queue the broker does not show.
func (b *Broker) hiddenLinks() (findings []Finding) {
	for _, link := range b.Links {
		if !link.Connected && link.Backlog == nil {
			findings = append(findings, linkDown(b.Name, link))
		}
	}
	place := b.place()
	place.NeedsAll = true
	return at(place, findings)
}

func linkDown(from string, link broker.Link) Finding {
	severity, backlog := Warning, ""
	if link.Backlog != nil {
		backlog = fmt.Sprintf(", with a backlog of %s in this queue", messages(*link.Backlog))
	}
	if link.Backlog == nil || *link.Backlog > 0 {
		severity = Critical
	}
	return told(func(v Viewer) Finding {
		name, remedy := describeLink(link, v.PeerName(from, link.PeerID))
		return found("LINK_DOWN", severity, "%s is down%s. %s", name, backlog, remedy)
	}).about(fmt.Sprintf("%s %s %s", link.Kind, link.Name, link.PeerID)).timed(patient)
}

func describeLink(link broker.Link, peerName string) (name, remedy string) {
	switch link.Kind {
	case broker.LinkBridge:
		return fmt.Sprintf("The bridge %q", link.Name),
			"Check that it is started, that its target can be reached, and that the target has a queue on the forwarding address."
	case broker.LinkMirror:
		return fmt.Sprintf("The mirror %q", link.Name),
			"Its target falls behind meanwhile. Check that the broker connection is started, and that the target can be reached."
	default:
		far := "the node " + link.PeerID
		if peerName != "" {
			far = "broker " + strconv.Quote(peerName)
		}
		return fmt.Sprintf("The link of the cluster connection %q to %s", link.Name, far),
			"Bring that node back, or mend the network to it, and the messages go on by themselves. Do not move them."
	}
}

// unchecked keeps a list that could not be made whole from passing for a healthy one.
func (b *Broker) unchecked(inspection *watch.Inspection) (findings []Finding) {
	for _, q := range b.Denied {
		notice := broker.DeniedNotice(b.Name, []broker.QueueRef{q})
		f := found(notice.Code, Info, "%s", notice.Message).timed(settled)
		denied := &watch.Sample{Queue: broker.Queue{QueueRef: q, Internal: broker.InternalName(q.Name)}}
		f.Place = Place{Environment: b.Environment, Broker: b.Name, Address: q.Address, Queue: q.Name, Queues: []*watch.Sample{denied}}
		findings = append(findings, f)
	}
	if problem := cmp.Or(b.TopologyUnread, inspection.Problem); problem != nil {
		findings = append(findings, at(b.place(), []Finding{notChecked(b.Name, problem)})...)
	}
	return findings
}

// notChecked gives the cause only to those who may view all, since the broker's words can name any queue.
func notChecked(brokerName string, problem *report.Error) Finding {
	return told(func(v Viewer) Finding {
		cause := "Someone who may view all of its queues is told why."
		if v.MayView(brokerName, broker.QueueRef{}) {
			cause = problem.Message
		}
		return found("NOT_CHECKED", Warning, "fletch cannot make some of its checks of this broker, so findings may be missing. %s", cause).timed(patient)
	})
}
