package gate

import (
	"context"
	"fmt"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

// Conceal returns the error of a broker that a route has led to, in words that do not name it to someone who may not view it.
func (w *Write) Conceal(brokerName string, err error) error {
	if b := w.gate.Broker(brokerName); b != nil && b != w.Broker {
		return conceal(b, w.Rights, err)
	}
	return err
}

func conceal(b *Broker, rights *policy.Rights, err error) error {
	coded := report.Coded(err)
	if coded == nil || b.Viewable(rights).Any() {
		return err
	}
	return report.Errorf(coded.Code, "Another node of the cluster could not be read.")
}

// Mention gives the name of another node's divert or address only to someone who may view all of that node.
func (v *brokerView) Mention(kind, name string) string {
	switch {
	case !v.far:
		return fmt.Sprintf("the %s %q", kind, name)
	case v.rights.Allows(policy.BrokerView, v.broker.Place("", "")):
		return fmt.Sprintf("the %s %q on %s", kind, name, v.name())
	}
	return fmt.Sprintf("some %s on %s", kind, v.name())
}

// farView is a route's view of another node, whose errors it conceals.
type farView struct{ *brokerView }

func (v farView) Queue(ctx context.Context, name string) (broker.QueueConfig, error) {
	q, err := v.brokerView.Queue(ctx, name)
	return q, conceal(v.broker, v.rights, err)
}

func (v farView) QueuesOn(ctx context.Context, address string) ([]broker.QueueConfig, error) {
	queues, err := v.brokerView.QueuesOn(ctx, address)
	return queues, conceal(v.broker, v.rights, err)
}

func (v farView) Address(ctx context.Context, name string) (broker.Address, error) {
	address, err := v.brokerView.Address(ctx, name)
	return address, conceal(v.broker, v.rights, err)
}

func (v farView) Remotes(ctx context.Context, address string) ([]route.Remote, error) {
	remotes, err := v.brokerView.Remotes(ctx, address)
	return remotes, conceal(v.broker, v.rights, err)
}
