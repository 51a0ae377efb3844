package resolvers

import (
	"context"

	"fletch/ops"
	"fletch/ops/gate"
)

func (r queueFields) Consumers(ctx context.Context, q *ops.Queue) ([]*ops.Consumer, error) {
	return pointers(r.ops.Consumers(ctx, Caller(ctx), q))
}

func (r addressFields) Producers(ctx context.Context, a *ops.Address) ([]*ops.Producer, error) {
	return pointers(r.ops.Producers(ctx, Caller(ctx), a))
}

func (r brokerFields) Connections(ctx context.Context, b *ops.Broker, user, clientID *string, first, offset int) (*ops.ClientConnectionList, error) {
	return r.ops.Connections(ctx, Caller(ctx), b, orZero(user), orZero(clientID), first, offset)
}

func (r mutation) ConsumerClose(ctx context.Context, brokerName, queue, consumerID string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.CloseConsumer(ctx, Caller(ctx), brokerName, queue, consumerID, options(reason, dryRun))), nil
}

func (r mutation) ConnectionClose(ctx context.Context, brokerName, connectionID string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.CloseConnection(ctx, Caller(ctx), brokerName, connectionID, options(reason, dryRun))), nil
}
