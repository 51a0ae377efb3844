package resolvers

import (
	"context"

	"fletch/ops"
)

func (r mutation) MessagesImport(ctx context.Context, brokerName, queue, lines string, idempotencyKey, reason *string, dryRun bool) (*ops.ImportResult, error) {
	in := ops.ImportInput{Broker: brokerName, Queue: queue, Lines: lines, IdempotencyKey: idempotencyKey}
	return new(r.ops.Import(ctx, Caller(ctx), in, options(reason, dryRun))), nil
}
