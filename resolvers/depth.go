package resolvers

import (
	"context"
	"time"

	"fletch/graph"
	"fletch/ops"
	"fletch/watch"
)

func (r query) QueueDepth(ctx context.Context, brokerName, queue string) (*watch.Sample, error) {
	return r.ops.Depth(ctx, Caller(ctx), brokerName, queue)
}

func (r query) QueueDepths(ctx context.Context, filter *ops.QueueFilter, order watch.Order, first *int) ([]*watch.Sample, error) {
	return r.ops.Depths(ctx, Caller(ctx), orZero(filter), order, first)
}

func (r query) QueueHistory(ctx context.Context, filter ops.QueueFilter, from time.Time, to *time.Time, step *time.Duration) ([]*watch.Sample, error) {
	return r.ops.History(ctx, Caller(ctx), filter, from, to, orZero(step))
}

func (r subscription) QueueDepth(ctx context.Context, brokerName, queue string) (<-chan *watch.Sample, error) {
	columns := graph.SelectedColumns(ctx)
	return stream(ctx, r.ops.WatchDepth(ctx, Caller(ctx), brokerName, queue), func(s *watch.Sample) []byte { return columns.Timeless(s) }), nil
}

func (r subscription) QueueDepths(ctx context.Context, filter *ops.QueueFilter, order watch.Order, first int) (<-chan []*watch.Sample, error) {
	columns := graph.SelectedColumns(ctx)
	return stream(ctx, r.ops.WatchDepths(ctx, Caller(ctx), orZero(filter), order, first), func(all []*watch.Sample) []byte { return columns.Timeless(all...) }), nil
}
