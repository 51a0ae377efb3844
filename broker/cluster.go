package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"fletch/report"
)

// Balancing is a cluster connection's message-load-balancing.
type Balancing string

// The ways in which a cluster connection shares an address's messages among the nodes.
const (
	// OnDemand prefers the nodes whose queue has a consumer.
	OnDemand Balancing = "ON_DEMAND"
	// Strict takes turns, with or without consumers.
	Strict Balancing = "STRICT"
	// Off and OffWithRedistribution keep a new message on the node that it was sent to.
	Off                   Balancing = "OFF"
	OffWithRedistribution Balancing = "OFF_WITH_REDISTRIBUTION"
)

// Redistributes reports whether waiting messages can follow a consumer to another node.
func (b Balancing) Redistributes() bool { return b == OnDemand || b == OffWithRedistribution }

// ClusterConnection is one way in which a broker takes part in a cluster.
type ClusterConnection struct {
	Name string
	// Address is a list of prefixes with commas between, in which ! excludes one. Empty means every address.
	Address   string
	Balancing Balancing
	// MaxHops is 0 where no message is forwarded.
	MaxHops int
	// peers is the nodes that it has had a link to. It is read only where their queues are hidden.
	peers []string
}

// Covers reports whether the connection is for an address.
func (c ClusterConnection) Covers(address string) bool {
	included, includesSome := false, false
	for prefix := range strings.SplitSeq(c.Address, ",") {
		prefix, excludes := strings.CutPrefix(strings.TrimSpace(prefix), "!")
		matches := strings.HasPrefix(address, prefix)
		if excludes && matches {
			return false
		}
		if !excludes {
			included, includesSome = included || matches, true
		}
	}
	return included || !includesSome
}

// Bridge is a core bridge.
type Bridge struct {
	Name string
	// Queue is the one that it takes from.
	Queue string
	// ForwardingAddress is empty where each message keeps its own.
	ForwardingAddress string
	Started           bool
	// Disconnected is never set before 2.41, which does not say.
	Disconnected bool
}

// Topology is how a broker is joined to others. Its slices are sorted, and shared.
type Topology struct {
	// ClusterConnections is empty for a broker in no cluster.
	ClusterConnections []ClusterConnection
	Bridges            []Bridge
	// Nodes has the id of each live node of its cluster, its own too.
	Nodes []string
	// ReplicaInSync is nil without replication.
	ReplicaInSync *bool
}

// componentAttributes has those of several kinds of MBean. Jolokia leaves out what one lacks.
type componentAttributes struct {
	Address                      string
	MessageLoadBalancingType     Balancing
	MaxHops                      int
	QueueName, ForwardingAddress string
	Started                      bool
	Connected                    *bool
	Nodes                        map[string]string
}

// Topology takes no lock, and makes one read of a broker in no cluster.
func (r *Reader) Topology(ctx context.Context) (Topology, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Topology{}, err
	}
	// The acceptors match too, so the read finds something on every broker.
	components := mbean{id.server.name + ",component=*,name=*", errNoMBean}
	names := []string{"Address", "MessageLoadBalancingType", "MaxHops", "QueueName", "ForwardingAddress", "Started", "Connected"}
	if id.version.Before(SinceLinkQueues) {
		names = append(names, "Nodes")
	}
	read, denied, err := readAllowed[componentAttributes](ctx, r.c.poll, components, names)
	if err != nil {
		return Topology{}, err
	}
	for _, name := range denied {
		if kind := objectKeys(name)["component"]; kind == "cluster-connections" || kind == "bridges" {
			return Topology{}, report.Errorf(report.BrokerRefused, "Broker %q does not let fletch read its %s. %s", id.broker, kind, allowIt)
		}
	}
	t := topologyOf(read)
	if len(t.ClusterConnections) > 0 {
		err = r.readCluster(ctx, id, &t)
	}
	return t, err
}

func topologyOf(components map[string]componentAttributes) Topology {
	var t Topology
	for _, objectName := range slices.Sorted(maps.Keys(components)) {
		a, keys := components[objectName], objectKeys(objectName)
		switch keys["component"] {
		case "cluster-connections":
			t.ClusterConnections = append(t.ClusterConnections, ClusterConnection{
				Name: keys["name"], Address: a.Address, Balancing: a.MessageLoadBalancingType, MaxHops: a.MaxHops,
				peers: slices.Collect(maps.Keys(a.Nodes)),
			})
		case "bridges":
			t.Bridges = append(t.Bridges, Bridge{
				Name: keys["name"], Queue: a.QueueName, ForwardingAddress: a.ForwardingAddress,
				Started: a.Started, Disconnected: !*cmp.Or(a.Connected, new(true)),
			})
		}
	}
	return t
}

// readCluster adds the nodes, and the state of replication, which needs a cluster connection too.
func (r *Reader) readCluster(ctx context.Context, id *identity, t *Topology) error {
	var nodes []struct{ NodeID string }
	var ha struct {
		HAPolicy                 string
		SharedStore, ReplicaSync bool
	}
	// Old brokers throw when they have no HA policy.
	readHA := id.server.attributes(&ha, "HAPolicy", "SharedStore", "ReplicaSync").mayFail()
	err := r.c.poll(ctx, id.server.operation("listNetworkTopology()", &jsonText{&nodes}), readHA)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		t.Nodes = append(t.Nodes, node.NodeID)
	}
	slices.Sort(t.Nodes)
	t.Nodes = slices.Compact(t.Nodes) // each connection lists them
	standsAlone := ha.HAPolicy == "" || strings.HasSuffix(ha.HAPolicy, " Only")
	if !standsAlone && !ha.SharedStore {
		t.ReplicaInSync = &ha.ReplicaSync
	}
	return nil
}
