package resolvers

import (
	"context"

	"fletch/broker"
	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
)

type addressFields root

func (r root) Address() graph.AddressResolver { return addressFields(r) }

func (r brokerFields) Addresses(ctx context.Context, b *ops.Broker, name *string, first, offset int) ([]*ops.Address, error) {
	return list(r.ops.Addresses(ctx, Caller(ctx), b, orZero(name), first, offset))
}

func (r addressFields) Queues(ctx context.Context, a *ops.Address) ([]*ops.Queue, error) {
	return list(r.ops.AddressQueues(ctx, Caller(ctx), a))
}

func (r addressFields) RoutingTypes(ctx context.Context, a *ops.Address) ([]broker.RoutingType, error) {
	details, err := r.ops.AddressDetails(ctx, Caller(ctx), a)
	return list(details.RoutingTypes, err)
}

func (r addressFields) DeadLetterAddress(ctx context.Context, a *ops.Address) (*string, error) {
	details, err := r.ops.AddressDetails(ctx, Caller(ctx), a)
	return orNull(details.DeadLetterAddress), err
}

func (r addressFields) ExpiryAddress(ctx context.Context, a *ops.Address) (*string, error) {
	details, err := r.ops.AddressDetails(ctx, Caller(ctx), a)
	return orNull(details.ExpiryAddress), err
}

func (r addressFields) Paging(ctx context.Context, a *ops.Address) (*bool, error) {
	details, err := r.ops.AddressDetails(ctx, Caller(ctx), a)
	return &details.Paging, err
}

func (r addressFields) Stats(ctx context.Context, a *ops.Address) (*broker.AddressStats, error) {
	stats, err := r.ops.AddressStats(ctx, Caller(ctx), a)
	return &stats, err
}

func (r addressFields) Settings(ctx context.Context, a *ops.Address) (*ops.AddressSettings, error) {
	return r.ops.AddressSettings(ctx, Caller(ctx), a)
}

func (r mutation) AddressCreate(ctx context.Context, brokerName, name string, types []broker.RoutingType, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.CreateAddress(ctx, Caller(ctx), brokerName, name, types, options(reason, dryRun))), nil
}

func (r mutation) AddressDelete(ctx context.Context, brokerName, name string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteAddress(ctx, Caller(ctx), brokerName, name, options(reason, dryRun))), nil
}
