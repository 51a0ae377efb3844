package ops

import (
	"context"

	"fletch/broker"
	"fletch/policy"
)

// PolicyResult is how the applying of a policy file ended.
type PolicyResult struct {
	Result
	policy.Changes
}

// StoredPolicy returns every grant and masking rule.
func (s *Service) StoredPolicy(ctx context.Context, c policy.Caller) (policy.File, error) {
	if err := s.readAll(c, policy.AccessManage); err != nil {
		return policy.File{}, err
	}
	return s.policy.Stored(ctx)
}

// ApplyPolicy makes the stored grants and masking rules match a file, all or
// nothing. Only with prune does it delete those that the file lacks.
func (s *Service) ApplyPolicy(ctx context.Context, c policy.Caller, file policy.File, prune bool, o WriteOptions) PolicyResult {
	var result PolicyResult
	result.Result = s.write(ctx, c, request{
		action: policyApply, WriteOptions: o, detail: detail{"prune": prune},
		prepare: func(ctx context.Context, w *write) (_ act, err error) {
			if result.Changes, err = s.policy.Compare(ctx, file); err != nil {
				return nil, err
			}
			w.describeChange("put", result.Put)
			if prune {
				w.describeChange("deleted", result.Extra)
			}
			return func(ctx context.Context, _ *broker.Writer) error {
				return s.policy.Apply(ctx, result.Changes, prune)
			}, s.warnIfIdle(ctx, w, file.Grants...)
		},
	})
	return result
}

func (w *write) describeChange(key string, changed policy.File) {
	w.detail[key] = changed.Lines()
	for _, r := range changed.Rules {
		w.involve(r.Name)
	}
}
