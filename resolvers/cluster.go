package resolvers

import (
	"context"

	"fletch/ops"
)

func (r brokerFields) Peers(ctx context.Context, b *ops.Broker) ([]*ops.Peer, error) {
	return r.ops.Peers(ctx, Caller(ctx), b)
}

func (r brokerFields) Links(ctx context.Context, b *ops.Broker) ([]*ops.Link, error) {
	return r.ops.Links(ctx, Caller(ctx), b)
}

func (r query) Links(ctx context.Context) ([]*ops.Link, error) {
	return r.ops.AllLinks(ctx, Caller(ctx))
}

func (r queueFields) Peers(ctx context.Context, q *ops.Queue) ([]*ops.Queue, error) {
	return r.ops.QueuePeers(ctx, Caller(ctx), q)
}
