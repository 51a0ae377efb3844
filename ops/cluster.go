package ops

import (
	"cmp"
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// Peer is another node of a broker's cluster.
type Peer struct {
	NodeID string
	// Broker is nil if it is not configured, or the caller may not view it.
	Broker *Broker
}

// Link is a link that the caller may view.
type Link struct {
	ID, Broker string
	broker.Link
	// Peer is nil for a bridge or a mirror, whose far end the broker knows only as a host and port.
	Peer *Peer
}

// KnownNodeID is the node id that the broker last reported.
func (b *Broker) KnownNodeID() (string, bool) { return b.NodeID, b.NodeID != "" }

// KnownReplicaInSync is nil without replication, and while the broker does not say.
func (b *Broker) KnownReplicaInSync() *bool { return replicaInSync(b.Health) }

func replicaInSync(h watch.Health) *bool {
	if h.TopologyUnread != nil {
		return nil
	}
	return h.ReplicaInSync
}

// neighbourhood is what one caller may know of a broker's ties to others. It
// comes from the shared samples, and asks no broker.
type neighbourhood struct {
	gate   *gate.Gate
	rights *policy.Rights
	at     *gate.Broker
	health watch.Health
}

func (s *Service) neighbourhood(c policy.Caller, at *gate.Broker) (neighbourhood, error) {
	rights, err := s.policy.Rights(c)
	return neighbourhood{s.gate, rights, at, at.Poller.Health()}, err
}

// unknown says why the links and peers are not known now, or is nil.
func (n neighbourhood) unknown() *report.Error {
	return cmp.Or(n.health.Unlisted, n.health.TopologyUnread)
}

// links has those whose queue the caller may view. One with no queue to show needs a grant on all of them.
func (n neighbourhood) links() []broker.Link {
	return slices.DeleteFunc(slices.Clone(n.health.Links), func(link broker.Link) bool {
		return !n.rights.Allows(policy.BrokerView, n.at.Place(link.Source.Name, link.Source.Address))
	})
}

// peerIDs has every other node, sorted. A crashed one is known only by its link.
func (n neighbourhood) peerIDs() []string {
	ids := slices.Clone(n.health.Nodes)
	for _, link := range n.health.Links {
		ids = append(ids, link.PeerID)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" || id == n.health.NodeID })
}

func (n neighbourhood) peer(nodeID string) *Peer {
	peer := &Peer{NodeID: nodeID}
	if at := n.at.PeerAmong(n.gate.VisibleBrokers(n.rights), nodeID); at != nil {
		peer.Broker = newBroker(at)
	}
	return peer
}

// peers has those of which the caller may view the broker or a link, and all for one who may view all of this broker.
func (n neighbourhood) peers() []*Peer {
	viewsAll, links := n.rights.Allows(policy.BrokerView, n.at.Place("", "")), n.links()
	peers := []*Peer{}
	for _, id := range n.peerIDs() {
		peer := n.peer(id)
		leadsThere := func(link broker.Link) bool { return link.PeerID == id }
		if viewsAll || peer.Broker != nil || slices.ContainsFunc(links, leadsThere) {
			peers = append(peers, peer)
		}
	}
	return peers
}

// namesakes has the queues of a name on the other nodes, as far as the caller may view them.
func (n neighbourhood) namesakes(name string) []*Queue {
	queues := []*Queue{}
	for _, id := range n.peerIDs() {
		// One node can be configured under several names, with other grants on each.
		showing := slices.DeleteFunc(n.gate.Brokers(), func(at *gate.Broker) bool {
			sample := at.Poller.Sample(name)
			return sample == nil || !n.rights.Allows(policy.BrokerView, at.Place(sample.Name, sample.Address))
		})
		at := n.at.PeerAmong(showing, id)
		if at == nil {
			continue
		}
		if sample := at.Poller.Sample(name); sample != nil && at.Viewable(n.rights).Has(sample.Name, sample.Address) {
			queues = append(queues, &Queue{Stats: sample, broker: at, list: &broker.List{}})
		}
	}
	return queues
}

// Peers lists the other nodes of the broker's cluster. While the broker is silent they are the last that it knew.
func (s *Service) Peers(ctx context.Context, c policy.Caller, b *Broker) ([]*Peer, error) {
	n, err := s.neighbourhood(c, b.broker)
	if err != nil {
		return nil, err
	}
	if why := n.unknown(); why != nil && len(n.peerIDs()) == 0 {
		return nil, why
	}
	return counted(ctx, n.peers())
}

// Links lists the ways by which messages leave the broker for another. It fails while their state is not known.
func (s *Service) Links(ctx context.Context, c policy.Caller, b *Broker) ([]*Link, error) {
	n, err := s.neighbourhood(c, b.broker)
	if err != nil {
		return nil, err
	}
	if why := n.unknown(); why != nil {
		return nil, why
	}
	return counted(ctx, n.shownLinks())
}

// AllLinks lists the links of every broker that the caller may view, where their state is known.
func (s *Service) AllLinks(ctx context.Context, c policy.Caller) ([]*Link, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	var links []*Link
	for _, at := range s.gate.VisibleBrokers(rights) {
		n, err := s.neighbourhood(c, at)
		if err != nil {
			return nil, err
		}
		if n.unknown() == nil {
			links = append(links, n.shownLinks()...)
		}
	}
	return counted(ctx, links)
}

func (n neighbourhood) shownLinks() []*Link {
	links := []*Link{}
	for _, link := range n.links() {
		shown := &Link{ID: globalID("link", n.at.Name, string(link.Kind), link.Name), Broker: n.at.Name, Link: link}
		if link.PeerID != "" {
			shown.ID, shown.Peer = globalID(shown.ID, link.PeerID), n.peer(link.PeerID)
		}
		links = append(links, shown)
	}
	return links
}

// QueuePeers lists the queues of the same name on the cluster's other nodes.
func (s *Service) QueuePeers(ctx context.Context, c policy.Caller, q *Queue) ([]*Queue, error) {
	n, err := s.neighbourhood(c, q.broker)
	if err != nil {
		return nil, err
	}
	return counted(ctx, n.namesakes(q.Name()))
}
