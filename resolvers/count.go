package resolvers

import (
	"context"

	"fletch/ops"
	"fletch/report"
)

func (r queueFields) Count(ctx context.Context, q *ops.Queue, selector *string) (*report.Count, error) {
	return r.ops.Count(ctx, Caller(ctx), q, orZero(selector))
}

func (r queueFields) CountByOriginalAddress(ctx context.Context, q *ops.Queue, selector *string) (*ops.GroupedCount, error) {
	return r.ops.CountByOriginalAddress(ctx, Caller(ctx), q, orZero(selector))
}

func (r queueFields) CountByProperty(ctx context.Context, q *ops.Queue, property string, selector *string) (*ops.GroupedCount, error) {
	return r.ops.CountByProperty(ctx, Caller(ctx), q, property, orZero(selector))
}
