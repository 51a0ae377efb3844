package resolvers

import (
	"context"
	"time"

	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
)

func (r query) Tokens(ctx context.Context) ([]*policy.Token, error) {
	return pointers(r.ops.Tokens(ctx, Caller(ctx)))
}

func (r mutation) TokenCreate(ctx context.Context, name string, expiresAt *time.Time, reason *string, dryRun bool) (*ops.TokenResult, error) {
	return new(r.ops.CreateToken(ctx, Caller(ctx), name, orZero(expiresAt), nil, options(reason, dryRun))), nil
}

func (r mutation) TokenRevoke(ctx context.Context, name string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.RevokeToken(ctx, Caller(ctx), name, options(reason, dryRun))), nil
}
