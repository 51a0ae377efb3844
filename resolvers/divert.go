package resolvers

import (
	"context"

	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
)

func (r brokerFields) Diverts(ctx context.Context, b *ops.Broker, order ops.DivertOrder, descending bool, first, offset int) (*ops.DivertList, error) {
	return r.ops.Diverts(ctx, Caller(ctx), b, order, descending, first, offset)
}

func (r brokerFields) Divert(ctx context.Context, b *ops.Broker, name string) (*ops.Divert, error) {
	return r.ops.Divert(ctx, Caller(ctx), b, name)
}

func (r addressFields) Diverts(ctx context.Context, a *ops.Address) ([]*ops.Divert, error) {
	return list(r.ops.AddressDiverts(ctx, Caller(ctx), a))
}

func (r mutation) DivertCreate(ctx context.Context, brokerName string, input ops.DivertInput, reason *string, dryRun bool) (*ops.DivertResult, error) {
	return new(r.ops.CreateDivert(ctx, Caller(ctx), brokerName, input, options(reason, dryRun))), nil
}

func (r mutation) DivertUpdate(ctx context.Context, brokerName, name string, input graph.DivertUpdate, reason *string, dryRun bool) (*ops.DivertResult, error) {
	change := ops.DivertChange{ForwardingAddress: input.ForwardingAddress, RoutingType: input.RoutingType}
	if filter, given := input.Filter.ValueOK(); given {
		change.Filter = new(orZero(filter))
	}
	return new(r.ops.UpdateDivert(ctx, Caller(ctx), brokerName, name, change, options(reason, dryRun))), nil
}

func (r mutation) DivertDelete(ctx context.Context, brokerName, name string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteDivert(ctx, Caller(ctx), brokerName, name, options(reason, dryRun))), nil
}

type divertFields root

func (r root) Divert() graph.DivertResolver { return divertFields(r) }

func (r divertFields) Filter(ctx context.Context, d *ops.Divert) (*string, error) {
	return r.ops.DivertFilterText(Caller(ctx), d)
}
