package resolvers

import (
	"context"

	"fletch/graph"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
)

type grantFields root

func (r root) Grant() graph.GrantResolver { return grantFields(r) }

func (r query) Viewer(ctx context.Context) (*ops.Viewer, error) {
	return r.ops.Viewer(Caller(ctx))
}

func (r query) Grants(ctx context.Context) ([]*policy.Grant, error) {
	return pointers(r.ops.Grants(ctx, Caller(ctx)))
}

func (grantFields) Permissions(_ context.Context, g *policy.Grant) ([]string, error) {
	names := make([]string, len(g.Permissions))
	for i, p := range g.Permissions {
		names[i] = string(p)
	}
	return names, nil
}

func (r mutation) GrantCreate(ctx context.Context, input policy.Grant, reason *string, dryRun bool) (*ops.GrantResult, error) {
	return new(r.ops.CreateGrant(ctx, Caller(ctx), input, options(reason, dryRun))), nil
}

func (r mutation) GrantDelete(ctx context.Context, id string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteGrant(ctx, Caller(ctx), id, options(reason, dryRun))), nil
}
