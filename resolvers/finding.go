package resolvers

import (
	"context"

	"fletch/ops"
	"fletch/ops/finding"
)

func (r query) Findings(ctx context.Context, filter *ops.QueueFilter, least finding.Severity, first int) ([]*finding.Finding, error) {
	return r.ops.Findings(ctx, Caller(ctx), orZero(filter), least, first)
}

func (r subscription) Findings(ctx context.Context, filter *ops.QueueFilter, least finding.Severity, first int) (<-chan []*finding.Finding, error) {
	return stream(ctx, r.ops.WatchFindings(ctx, Caller(ctx), orZero(filter), least, first), nil), nil
}
