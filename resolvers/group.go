package resolvers

import (
	"context"

	"fletch/broker"
	"fletch/ops"
	"fletch/ops/gate"
)

func (r queueFields) Groups(ctx context.Context, q *ops.Queue) ([]*broker.Group, error) {
	return pointers(r.ops.Groups(ctx, Caller(ctx), q))
}

func (r mutation) GroupReset(ctx context.Context, brokerName, queue, group string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.ResetGroup(ctx, Caller(ctx), brokerName, queue, group, options(reason, dryRun))), nil
}
