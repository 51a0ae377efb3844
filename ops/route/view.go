package route

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// View is one broker's queues, diverts and settings. Queue and Address answer
// NotFound for a name that is not there. A route changes nothing that it is given.
type View interface {
	// Broker is its name in the configuration.
	Broker() string
	Version() broker.Version
	Wildcards() broker.Wildcards
	Queue(ctx context.Context, name string) (broker.QueueConfig, error)
	QueuesOn(ctx context.Context, address string) ([]broker.QueueConfig, error)
	Address(ctx context.Context, name string) (broker.Address, error)
	Settings(ctx context.Context, address string) (broker.Settings, error)
	Diverts(ctx context.Context) ([]broker.Divert, error)
	ClusterConnections() []broker.ClusterConnection
	// Remotes lists the queues that an address has on the cluster's other nodes.
	Remotes(ctx context.Context, address string) ([]Remote, error)
	// Holds reports whether any waiting message of the queue matches.
	Holds(ctx context.Context, q broker.QueueRef, match selector.Selector) (bool, error)
	// Describe names a queue for a sentence, as in `the queue "orders"`.
	Describe(q broker.QueueRef) string
	// Mention does so for a "divert" or an "address".
	Mention(kind, name string) string
}

// DivertsFrom lists the diverts that take from an address.
func DivertsFrom(ctx context.Context, view View, address string) ([]broker.Divert, error) {
	all, err := view.Diverts(ctx)
	if err != nil {
		return nil, err
	}
	return broker.DivertsOf(all, address, view.Wildcards())
}

// boundQueues lists the queues of an address, and those of the wildcard addresses that cover it.
func boundQueues(ctx context.Context, view View, name string) ([]broker.QueueConfig, error) {
	own, err := view.QueuesOn(ctx, name)
	if err != nil {
		return nil, err
	}
	address, err := view.Address(ctx, name)
	if err != nil && !report.Is(err, report.NotFound) {
		return nil, err
	}
	queues := slices.Clone(own)
	for _, other := range address.Queues {
		if slices.ContainsFunc(own, func(q broker.QueueConfig) bool { return q.Name == other }) {
			continue
		}
		q, err := view.Queue(ctx, other)
		if report.Is(err, report.NotFound) {
			continue // it is on another node, or has just gone
		}
		if err != nil {
			return nil, err
		}
		queues = append(queues, q)
	}
	return queues, nil
}
