package resolvers

import (
	"context"

	"fletch/bulk"
	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/ops/plan"
)

type bulkActionFields root

func (r root) BulkAction() graph.BulkActionResolver { return bulkActionFields(r) }

func (r bulkActionFields) Abilities(ctx context.Context, a *bulk.Action) ([]*gate.Ability, error) {
	return pointers(r.ops.BulkActionAbilities(Caller(ctx), a))
}

func (r bulkActionFields) Selector(_ context.Context, a *bulk.Action) (*string, error) {
	return r.ops.BulkSelector(a), nil
}

func (r query) BulkAction(ctx context.Context, id string) (*bulk.Action, error) {
	return r.ops.BulkAction(ctx, Caller(ctx), id)
}

func (r query) BulkActions(ctx context.Context, filter *ops.BulkActionFilter, first int, after *string) (*ops.BulkActionPage, error) {
	return r.ops.BulkActions(ctx, Caller(ctx), orZero(filter), first, orZero(after))
}

func (r subscription) BulkAction(ctx context.Context, id string) (<-chan *bulk.Action, error) {
	return stream(ctx, r.ops.BulkActionUpdates(ctx, Caller(ctx), id), nil), nil
}

func (r subscription) BulkActions(ctx context.Context, filter *ops.BulkActionFilter) (<-chan *bulk.Action, error) {
	return stream(ctx, r.ops.BulkActionsUpdates(ctx, Caller(ctx), orZero(filter)), nil), nil
}

func (r mutation) startBulk(ctx context.Context, in plan.Request, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	in.Options = orZero(o)
	return new(r.ops.StartBulk(ctx, Caller(ctx), in, options(reason, dryRun))), nil
}

func (r mutation) BulkMove(ctx context.Context, m plan.Match, target string, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Move, Match: m, Target: &target}, o, reason, dryRun)
}

func (r mutation) BulkChangePriority(ctx context.Context, m plan.Match, priority int, requeue bool, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.ChangePriority, Match: m, Priority: &priority, Requeue: requeue}, o, reason, dryRun)
}

func (r mutation) BulkRetry(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Retry, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkExpire(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Expire, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkDeadLetter(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.DeadLetter, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkDelete(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.Delete, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkDeliverNow(ctx context.Context, m plan.Match, o *plan.Options, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return r.startBulk(ctx, plan.Request{Kind: bulk.DeliverNow, Match: m}, o, reason, dryRun)
}

func (r mutation) BulkActionPause(ctx context.Context, id string, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return new(r.ops.StopBulk(ctx, Caller(ctx), id, bulk.Paused, options(reason, dryRun))), nil
}

func (r mutation) BulkActionResume(ctx context.Context, id string, pace *plan.Pace, holdDeliveries *bool, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return new(r.ops.ResumeBulk(ctx, Caller(ctx), id, pace, holdDeliveries, options(reason, dryRun))), nil
}

func (r mutation) BulkActionCancel(ctx context.Context, id string, reason *string, dryRun bool) (*ops.BulkResult, error) {
	return new(r.ops.StopBulk(ctx, Caller(ctx), id, bulk.Cancelled, options(reason, dryRun))), nil
}
