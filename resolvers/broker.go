package resolvers

import (
	"context"

	"fletch/broker"
	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/report"
)

type (
	environmentFields root
	brokerFields      root
)

func (r root) Environment() graph.EnvironmentResolver { return environmentFields(r) }
func (r root) Broker() graph.BrokerResolver           { return brokerFields(r) }

func (r query) Environments(ctx context.Context) ([]*gate.Environment, error) {
	return r.ops.Environments(Caller(ctx))
}

func (r query) Brokers(ctx context.Context, environment *string) ([]*ops.Broker, error) {
	return r.ops.Brokers(ctx, Caller(ctx), environment)
}

func (r query) Broker(ctx context.Context, name string) (*ops.Broker, error) {
	return r.ops.Broker(Caller(ctx), name)
}

func (r environmentFields) Brokers(ctx context.Context, e *gate.Environment) ([]*ops.Broker, error) {
	return r.ops.Brokers(ctx, Caller(ctx), &e.Name)
}

func (r brokerFields) Abilities(ctx context.Context, b *ops.Broker) ([]*gate.Ability, error) {
	return pointers(r.ops.BrokerAbilities(Caller(ctx), b))
}

func (r brokerFields) State(ctx context.Context, b *ops.Broker) (broker.State, error) {
	standing, err := r.ops.Standing(Caller(ctx), b)
	return standing.State, err
}

func (r brokerFields) Problem(ctx context.Context, b *ops.Broker) (*report.Error, error) {
	standing, err := r.ops.Standing(Caller(ctx), b)
	return standing.Problem, err
}
