// Package resolvers translates GraphQL to calls of package ops, and does nothing else.
package resolvers

import (
	"context"

	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// New returns the resolvers for the whole schema.
func New(service *ops.Service) graph.ResolverRoot { return root{service} }

type root struct{ ops *ops.Service }

type (
	query        root
	mutation     root
	subscription root
	userError    root
)

func (r root) Query() graph.QueryResolver               { return query(r) }
func (r root) Mutation() graph.MutationResolver         { return mutation(r) }
func (r root) Subscription() graph.SubscriptionResolver { return subscription(r) }
func (r root) UserError() graph.UserErrorResolver       { return userError(r) }

func (userError) Field(_ context.Context, e *report.Error) (*string, error) {
	return orNull(e.Field), nil
}

type callerKey struct{}

// WithCaller returns a context in which the resolvers act for c. Without it
// they act for the zero Caller, who may do nothing.
func WithCaller(ctx context.Context, c policy.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// Caller returns who the resolvers act for.
func Caller(ctx context.Context) policy.Caller {
	c, _ := ctx.Value(callerKey{}).(policy.Caller)
	return c
}

func options(reason *string, dryRun bool) gate.Options {
	return gate.Options{Reason: orZero(reason), DryRun: dryRun}
}

// orZero turns a null argument into the zero value.
func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}

// orNull turns the zero value into a null field.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// list keeps an empty result from being null, as gqlgen would write a nil slice.
func list[T any](items []T, err error) ([]T, error) {
	if items == nil && err == nil {
		return []T{}, nil
	}
	return items, err
}

// pointers is list for a result whose items gqlgen wants by address.
func pointers[T any](items []T, err error) ([]*T, error) {
	addresses := make([]*T, len(items))
	for i := range items {
		addresses[i] = &items[i]
	}
	return addresses, err
}
