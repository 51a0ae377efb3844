package gate

import (
	"context"
	"fmt"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// BridgeTo names, for a sentence, a core bridge with this forwarding address on any broker
// of the write's environment. It warns of a broker that it cannot ask.
func (w *Write) BridgeTo(ctx context.Context, address string) (description string, found bool) {
	for _, b := range w.gate.estate().brokers {
		if b.Environment != w.Broker.Environment {
			continue
		}
		bridges, err := b.bridges(ctx)
		if err != nil {
			w.Notify(report.Warnf("NOT_CHECKED", "fletch could not check whether a bridge of %s leads to this address.", w.gate.newView(b, nil, w.Rights).name()))
		}
		for _, bridge := range bridges {
			if broker.BareAddress(bridge.ForwardingAddress) != address {
				continue
			}
			if !w.Rights.Allows(policy.BrokerView, b.Place("", "")) {
				return "a bridge that you may not view", true
			}
			return fmt.Sprintf("the bridge %q of broker %q", bridge.Name, b.Name), true
		}
	}
	return "", false
}

func (b *Broker) bridges(ctx context.Context) ([]broker.Bridge, error) {
	reader, err := b.reader()
	if err != nil {
		return nil, err
	}
	topology, err := reader.Topology(ctx)
	return topology.Bridges, err
}
