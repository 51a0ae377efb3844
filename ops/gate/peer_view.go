package gate

import (
	"context"
	"fmt"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
)

func (v *brokerView) Broker() string { return v.broker.Name }

func (v *brokerView) ClusterConnections() []broker.ClusterConnection {
	return v.broker.Poller.Health().ClusterConnections
}

// Remotes asks nothing of a broker that is known to be in no cluster.
func (v *brokerView) Remotes(ctx context.Context, address string) ([]route.Remote, error) {
	if health := v.broker.Poller.Health(); len(health.ClusterConnections) == 0 && health.TopologyUnread == nil {
		return nil, nil
	}
	return v.remotes.get(address, func() (remotes []route.Remote, _ error) {
		known, err := v.reader.RemoteQueues(ctx, address)
		for _, q := range known {
			remotes = append(remotes, v.remote(ctx, q))
		}
		return remotes, err
	})
}

// remote reads a peer's queue on its own node, the only one that knows whether it keeps messages.
func (v *brokerView) remote(ctx context.Context, q broker.RemoteQueue) route.Remote {
	connection, nodeID, _ := q.Link.ClusterLink()
	r := route.Remote{Link: q.Link, Balancing: broker.Strict} // of all ways, the one that crosses most
	r.Queue.Name, r.Queue.Address = q.Address, q.Address
	for _, c := range v.ClusterConnections() {
		if c.Name == connection {
			r.Balancing = c.Balancing
		}
	}
	peer := v.gate.Peer(v.broker, nodeID)
	if peer == nil {
		r.Unread = "a node that fletch is not configured with, or has not yet heard from"
		return r
	}
	r.Broker = peer.Name
	for _, sample := range peer.Poller.Samples() {
		if sample.Incarnation == q.Incarnation {
			r.Queue.QueueRef = sample.QueueRef
		}
	}
	node := v.peer(peer)
	queues, err := node.readAhead(ctx, q.Address)
	at := slices.IndexFunc(queues, func(far broker.QueueConfig) bool { return far.Incarnation == q.Incarnation })
	switch {
	case err != nil:
		r.Unread = node.name() + ", which is silent or cannot be read"
	case at < 0:
		r.Unread = "a queue that " + node.name() + " does not show, which is further on or has just been deleted"
	default:
		r.Node, r.Queue = farView{node}, queues[at]
		r.Viewable = node.mayView(r.Queue.QueueRef)
	}
	return r
}

// peer returns the view of another node, whose queues it describes as that node's.
func (v *brokerView) peer(b *Broker) *brokerView {
	view, _ := v.peers.get(b.Name, func() (*brokerView, error) {
		view := v.gate.newView(b, b.conn.Reader, v.rights)
		view.far = true
		return view, nil
	})
	return view
}

// readAhead returns an address's queues once it has all else that a route asks of
// their node, so that a node which answers only in part counts as not checked.
func (v *brokerView) readAhead(ctx context.Context, address string) ([]broker.QueueConfig, error) {
	if _, err := v.broker.reader(); err != nil {
		return nil, err
	}
	if problem := v.gate.SplitBrain(v.rights, v.broker); problem != nil {
		return nil, problem
	}
	if _, err := v.Diverts(ctx); err != nil {
		return nil, err
	}
	if _, err := v.Address(ctx, address); err != nil && !report.Is(err, report.NotFound) {
		return nil, err
	}
	return v.QueuesOn(ctx, address)
}

func (v *brokerView) name() string {
	if v.broker.Viewable(v.rights).Any() {
		return fmt.Sprintf("broker %q", v.broker.Name)
	}
	return "another node"
}

// ReaderOn returns the reader of a broker that a route has named.
func (w *Write) ReaderOn(brokerName string) *broker.Reader {
	if brokerName == w.Broker.Name {
		return w.Reader
	}
	return w.gate.Broker(brokerName).conn.Reader
}

// CheckNoneOnTheWay refuses while another node holds messages for the write's queue. It warns of a node that it cannot ask.
func (w *Write) CheckNoneOnTheWay(ctx context.Context) error {
	health := w.Broker.Poller.Health()
	for _, link := range health.Links {
		covers := func(c broker.ClusterConnection) bool { return c.Name == link.Name && c.Covers(w.Queue.Address) }
		if link.Kind != broker.LinkCluster || !slices.ContainsFunc(health.ClusterConnections, covers) {
			continue
		}
		peer := w.gate.Peer(w.Broker, link.PeerID)
		if peer == nil {
			w.Notify(linkNotChecked("a node that fletch is not configured with"))
			continue
		}
		view := w.gate.newView(peer, peer.conn.Reader, w.Rights)
		holds, err := view.holdsFor(ctx, health.NodeID, w.Queue)
		switch {
		case holds:
			return report.Errorf(report.WouldLoseMessages,
				"Messages for the address %q are still on their way from %s, and this broker drops those whose queue is gone. Wait until that node's link has drained, and then empty the queue.", w.Queue.Address, view.name())
		case report.Is(err, report.BrokerBusy):
			return conceal(peer, w.Rights, err)
		case err != nil:
			w.Notify(linkNotChecked(view.name()))
		}
	}
	return nil
}

func linkNotChecked(node string) report.Notice {
	return report.Warnf("PEER_NOT_CHECKED",
		"fletch cannot check whether %s still holds messages for this queue. Any that it does are dropped when they arrive.", node)
}

// holdsFor reports whether this node's links to another have messages for one of that node's queues.
func (v *brokerView) holdsFor(ctx context.Context, nodeID string, far broker.Queue) (bool, error) {
	reader, err := v.broker.reader()
	if err != nil {
		return false, err
	}
	remotes, err := reader.RemoteQueues(ctx, far.Address)
	if err != nil {
		return false, err
	}
	for _, r := range remotes {
		if peerID, _ := r.Link.LinkPeer(); peerID == nodeID && r.Incarnation == far.Incarnation {
			return reader.LinkHolds(ctx, r.Link, far.QueueRef)
		}
	}
	return false, nil
}
