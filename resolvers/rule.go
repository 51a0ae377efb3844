package resolvers

import (
	"context"

	"fletch/ops/gate"
	"fletch/policy"
)

func (r query) MaskingRules(ctx context.Context) ([]*policy.Rule, error) {
	return pointers(r.ops.MaskingRules(ctx, Caller(ctx)))
}

func (r mutation) MaskingRulePut(ctx context.Context, input policy.Rule, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.PutMaskingRule(ctx, Caller(ctx), input, options(reason, dryRun))), nil
}

func (r mutation) MaskingRuleDelete(ctx context.Context, name string, reason *string, dryRun bool) (*gate.Result, error) {
	return new(r.ops.DeleteMaskingRule(ctx, Caller(ctx), name, options(reason, dryRun))), nil
}
