package resolvers

import (
	"context"

	"fletch/bulk"
	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/ops/plan"
	"fletch/report"
)

type binFields root

func (r root) Bin() graph.BinResolver { return binFields(r) }

func (r query) Bins(ctx context.Context, broker, queue *string) ([]*ops.Bin, error) {
	return r.ops.Bins(ctx, Caller(ctx), orZero(broker), orZero(queue))
}

func (r query) Bin(ctx context.Context, id string) (*ops.Bin, error) {
	return r.ops.Bin(ctx, Caller(ctx), id)
}

func (r bulkActionFields) Bin(ctx context.Context, a *bulk.Action) (*ops.Bin, error) {
	return r.ops.Bin(ctx, Caller(ctx), a.BinID)
}

func (r binFields) Count(ctx context.Context, b *ops.Bin) (*report.Count, error) {
	return r.ops.BinCount(ctx, Caller(ctx), b), nil
}

func (r binFields) CountByOriginalAddress(ctx context.Context, b *ops.Bin) (*ops.GroupedCount, error) {
	return r.ops.BinCountByOriginalAddress(ctx, Caller(ctx), b)
}

func (r binFields) Messages(ctx context.Context, b *ops.Bin, page, pageSize int, keepMasked bool) (*ops.MessagePage, error) {
	return r.ops.BrowseBin(ctx, Caller(ctx), b, selection(ctx, nil, keepMasked), page, pageSize)
}

func (r binFields) Abilities(ctx context.Context, b *ops.Bin) ([]*gate.Ability, error) {
	return pointers(r.ops.BinAbilities(Caller(ctx), b))
}

func (r mutation) BulkPark(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Park, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkTransfer(ctx context.Context, m plan.Match, targetBroker, target string, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Transfer, Match: m, TargetBroker: &targetBroker, Target: &target}, o, reason, dryRun)
}

func (r mutation) BinRestore(ctx context.Context, id string, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Restore, BinID: &id}, o, reason, dryRun)
}

func (r mutation) BinRetry(ctx context.Context, id string, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Retry, BinID: &id}, o, reason, dryRun)
}

func (r mutation) BinDelete(ctx context.Context, id string, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Delete, BinID: &id}, o, reason, dryRun)
}
