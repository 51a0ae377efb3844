package broker

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// mirrorPrefix and the name of a broker connection name the queue of that connection's mirror.
const mirrorPrefix = "$ACTIVEMQ_ARTEMIS_MIRROR_"

// storeAndForward matches the end of $.artemis.internal.sf.CONNECTION.NODE_ID,
// whose beginning is the broker's internal-naming-prefix.
var storeAndForward = regexp.MustCompile(`\bsf\.(.+)\.([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

// LinkPeer returns the node for which a store-and-forward queue holds messages.
func (q QueueRef) LinkPeer() (nodeID string, ok bool) {
	_, nodeID, ok = q.ClusterLink()
	return nodeID, ok
}

// ClusterLink returns the cluster connection that a store-and-forward queue belongs to, and the node that it leads to.
func (q QueueRef) ClusterLink() (connection, nodeID string, ok bool) {
	if q.Name != q.Address || !strings.Contains(q.Name, "sf.") {
		return "", "", false
	}
	parts := storeAndForward.FindStringSubmatch(q.Name)
	if parts == nil {
		return "", "", false
	}
	return parts[1], parts[2], true
}

// Mirror returns the broker connection that a mirror's queue belongs to.
func (q QueueRef) Mirror() (connection string, ok bool) {
	return strings.CutPrefix(q.Name, mirrorPrefix)
}

// IsLink reports whether this is the broker's own queue for a cluster peer or a
// mirror. A core bridge has none: it takes from an ordinary queue.
func (q QueueRef) IsLink() bool {
	_, toPeer := q.LinkPeer()
	_, toMirror := q.Mirror()
	return toPeer || toMirror
}

// LinkGlobs take in every name for which IsLink holds, with * for any run of characters.
var LinkGlobs = []string{mirrorPrefix + "*", "*sf.*-*-*"}

// MayBeLink widens IsLink, for where a miss would leak, to every queue that the broker keeps for itself.
func (q Queue) MayBeLink() bool { return q.IsLink() || InternalName(q.Name) || q.Internal && q.Durable }

// LinkKind is what carries a link's messages.
type LinkKind string

// The kinds of link.
const (
	LinkCluster LinkKind = "CLUSTER"
	LinkBridge  LinkKind = "BRIDGE"
	LinkMirror  LinkKind = "MIRROR"
)

// Link is a way by which messages leave for another broker.
type Link struct {
	Kind LinkKind
	// Name is that of the cluster connection, the bridge or the broker connection.
	Name string
	// PeerID is the node that a cluster link leads to.
	PeerID    string
	Connected bool
	// Source is the queue that it takes from, and Backlog that queue's depth.
	// Both are unset where the broker does not show the queue.
	Source  QueueRef
	Backlog *int64
}

// LinksFrom lists the links that take from a queue. A link consumes from it only
// while it is connected, which is surer than what the link says of itself.
func (t Topology) LinksFrom(q *Queue) []Link {
	var links []Link
	add := func(link Link) {
		link.Connected = link.Connected && q.Consumers > 0
		link.Source, link.Backlog = q.QueueRef, new(q.Depth)
		links = append(links, link)
	}
	if connection, nodeID, ok := q.ClusterLink(); ok {
		add(Link{Kind: LinkCluster, Name: connection, PeerID: nodeID, Connected: true})
	}
	if connection, ok := q.Mirror(); ok {
		add(Link{Kind: LinkMirror, Name: connection, Connected: true})
	}
	for _, b := range t.Bridges {
		if b.Queue == q.Name {
			add(b.link())
		}
	}
	return links
}

func (b Bridge) link() Link {
	return Link{Kind: LinkBridge, Name: b.Name, Connected: b.Started && !b.Disconnected}
}

// Links lists all those of a broker with these queues, by kind, name and peer.
func (t Topology) Links(queues []Queue) []Link {
	var links []Link
	for i := range queues {
		links = append(links, t.LinksFrom(&queues[i])...)
	}
	for _, b := range t.Bridges {
		links = append(links, b.link())
	}
	for _, c := range t.ClusterConnections {
		for _, id := range c.peers {
			links = append(links, Link{Kind: LinkCluster, Name: c.Name, PeerID: id, Connected: slices.Contains(t.Nodes, id)})
		}
	}
	// Of two entries for one link, the one with its queue is the first, and stays.
	slices.SortStableFunc(links, compareLinks)
	return slices.CompactFunc(links, func(a, b Link) bool { return compareLinks(a, b) == 0 })
}

func compareLinks(a, b Link) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PeerID, b.PeerID))
}
