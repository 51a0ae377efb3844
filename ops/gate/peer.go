package gate

import "fletch/broker"

// Peer returns the configured broker that last had a node id, or nil.
func (g *Gate) Peer(of *Broker, nodeID string) *Broker {
	return of.PeerAmong(g.estate().brokers, nodeID)
}

// PeerAmong returns the one of these brokers that last had a node id, or nil. Of
// several it prefers an active one, and then one in b's environment.
func (b *Broker) PeerAmong(brokers []*Broker, nodeID string) *Broker {
	var best *Broker
	bestRank := 0
	for _, other := range brokers {
		health := other.Poller.Health()
		if nodeID == "" || health.NodeID != nodeID {
			continue
		}
		rank := 1
		if health.State == broker.Active {
			rank += 2
		}
		if other.Environment == b.Environment {
			rank++
		}
		if rank > bestRank {
			best, bestRank = other, rank
		}
	}
	return best
}
