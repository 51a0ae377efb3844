package broker

import (
	"regexp"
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
	if q.RoutingType != Multicast || q.Name != q.Address || !strings.Contains(q.Name, "sf.") {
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
