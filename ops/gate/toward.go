package gate

import (
	"context"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// Toward takes the write through the checks of a queue on another broker, where it is to put messages.
// The result has that queue and broker, and is never itself performed or recorded.
func (w *Write) Toward(ctx context.Context, brokerName, queue string) (*Write, error) {
	far := w.gate.newWrite(w.Caller, Request{Action: w.Action.AtTarget(), Target: OnQueue(brokerName, queue, "")})
	far.grant(w.Rights)
	far.readQueue(ctx)
	if err := far.runChecks(); err != nil {
		field := "target"
		if coded := report.Coded(err); coded != nil && coded.Field == "broker" {
			field = "targetBroker"
		}
		return nil, report.Blame(broker.NotSent(err), field)
	}
	far.Reader = far.Broker.conn.Reader
	if far.Broker.Environment.Guarded() {
		w.guarded = far.Broker.Environment
	}
	return far, nil
}

// AtTarget is the action as the gate of the broker that gets its messages over AMQP must see it.
func (a Action) AtTarget() Action {
	return Action{Name: a.Name, Permission: policy.MessagesWrite, NeedsAMQP: true}
}
