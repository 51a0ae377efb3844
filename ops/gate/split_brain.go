package gate

import (
	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// SplitBrain returns the problem of a broker whose node id another active process
// has too, or nil. It names that one only to a caller who may view it.
func (g *Gate) SplitBrain(rights *policy.Rights, b *Broker) *report.Error {
	own, _ := b.activeNodes()
	var problem *report.Error
	for _, other := range g.estate().brokers {
		inUse, spare := other.activeNodes()
		for _, rival := range [...]broker.ActiveNode{inUse, spare} {
			switch {
			case !own.Rivals(rival.Run):
			case other == b:
				return broker.SplitBrain(own, rival.String())
			case other.Viewable(rights).Any():
				problem = broker.SplitBrain(own, rival.String())
			case problem == nil:
				problem = broker.SplitBrain(own, "another")
			}
		}
	}
	return problem
}

// activeNodes returns the node that calls go to, and the other of a primary and its backup.
func (b *Broker) activeNodes() (inUse, other broker.ActiveNode) {
	health := b.Poller.Health()
	return broker.ActiveNode{Broker: b.Name, URL: b.conn.Reader.Node(), Run: health.Run}, health.OtherNode
}

func (w *Write) checkOneNodeActive() error {
	if w.Broker == nil || w.Action.OnlyStops {
		return nil
	}
	if problem := w.gate.SplitBrain(w.Rights, w.Broker); problem != nil {
		return problem
	}
	return nil
}
