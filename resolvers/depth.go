package resolvers

import (
	"context"

	"fletch/ops"
	"fletch/watch"
)

func (r query) QueueDepth(ctx context.Context, brokerName, queue string) (*watch.Sample, error) {
	return r.ops.Depth(ctx, Caller(ctx), brokerName, queue)
}

func (r query) QueueDepths(ctx context.Context, filter *ops.QueueFilter, order ops.QueueOrder, first *int) ([]*watch.Sample, error) {
	return r.ops.Depths(ctx, Caller(ctx), orZero(filter), order, first)
}

func (r subscription) QueueDepth(ctx context.Context, brokerName, queue string) (<-chan *watch.Sample, error) {
	return stream(ctx, r.ops.WatchDepth(ctx, Caller(ctx), brokerName, queue)), nil
}

func (r subscription) QueueDepths(ctx context.Context, filter *ops.QueueFilter, order ops.QueueOrder, first int) (<-chan []*watch.Sample, error) {
	return stream(ctx, r.ops.WatchDepths(ctx, Caller(ctx), orZero(filter), order, first)), nil
}
