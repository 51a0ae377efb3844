package ops

import (
	"context"
	"slices"

	"fletch/audit"
	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// CloseConnection closes a client's connection, with all its consumers and producers.
func (s *Service) CloseConnection(ctx context.Context, c policy.Caller, brokerName, id string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: connectionClose, Options: o, Target: gate.OnBroker(brokerName),
		Detail: gate.Detail{"connectionId": id},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			connection, err := findConnection(ctx, w, id)
			if err != nil {
				return nil, err
			}
			noteClient(w, connection.ClientID, connection.User, connection.RemoteAddress)
			leaving, err := checkConnectionCloses(ctx, w, w.Reader, id)
			if err != nil {
				return nil, err
			}
			warnOfTemporaryQueues(w)
			if w.DryRun {
				leaving.announce(w)
			}
			return inTurn(func(ctx context.Context, turn *broker.Turn) error {
				// The turn can have been long in coming.
				leaving, err := checkConnectionCloses(ctx, w, turn.Reader, id)
				if err != nil {
					return broker.NotSent(err)
				}
				leaving.announce(w)
				return turn.CloseConnection(ctx, id)
			}), nil
		},
	})
}

func findConnection(ctx context.Context, w *gate.Write, id string) (broker.ClientConnection, error) {
	all, err := w.Reader.ClientConnections(ctx)
	if err != nil {
		return broker.ClientConnection{}, err
	}
	at := slices.IndexFunc(all, func(c broker.ClientConnection) bool { return c.ID == id })
	if at < 0 {
		return broker.ClientConnection{}, report.Errorf(report.NotFound,
			"Broker %q has no connection %q. It may have closed, and a client that connects again has a new `connectionId`. `connections` lists them.",
			w.Broker.Name, audit.Clip(id)).On("connectionId")
	}
	if !all[at].MayBeClusterControl() {
		return all[at], nil
	}
	topology, err := w.Reader.Topology(ctx)
	if len(topology.ClusterConnections) > 0 {
		err = report.Errorf(report.Conflict,
			"This core connection has no session, like those over which a cluster's nodes watch each other and replicate, so fletch does not close it. "+
				"It holds no message.")
	}
	return all[at], err
}

func checkConnectionCloses(ctx context.Context, w *gate.Write, reader *broker.Reader, id string) (departure, error) {
	consumers, err := reader.AllConsumers(ctx)
	if err != nil {
		return departure{}, err
	}
	consumers = slices.DeleteFunc(consumers, func(c broker.Consumer) bool { return c.ConnectionID != id })
	if slices.ContainsFunc(consumers, broker.Consumer.IsBrokersOwn) {
		return departure{}, errBrokersOwn
	}
	leaving := departure{consumers: consumers, withConnection: true}
	return leaving, leaving.check(ctx, w, reader)
}

// warnOfTemporaryQueues is for those with no consumer to show whose they are.
func warnOfTemporaryQueues(w *gate.Write) {
	for _, q := range w.Broker.Poller.Samples() {
		if q.Internal && !q.Durable && q.Consumers == 0 && q.Depth > 0 {
			w.Notify(report.Warnf("TEMPORARY_QUEUES",
				"The broker has temporary queues with messages and no consumer, and does not tell whose they are. Any that this connection made are deleted with it."))
			return
		}
	}
}
