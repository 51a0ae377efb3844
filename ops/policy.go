package ops

import (
	"context"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// PolicyResult is how the applying of a policy file ended.
type PolicyResult struct {
	gate.Result
	policy.Changes
}

// StoredPolicy returns every grant and masking rule.
func (s *Service) StoredPolicy(ctx context.Context, c policy.Caller) (policy.File, error) {
	if err := s.gate.ReadEverywhere(c, policy.AccessManage); err != nil {
		return policy.File{}, err
	}
	return s.policy.Stored(ctx)
}

// ApplyPolicy makes the stored grants and masking rules match a file, all or
// nothing. Only with prune does it delete those that the file lacks.
func (s *Service) ApplyPolicy(ctx context.Context, c policy.Caller, file policy.File, prune bool, o gate.Options) PolicyResult {
	var result PolicyResult
	result.Result = s.gate.Write(ctx, c, gate.Request{
		Action: policyApply, Options: o, Detail: gate.Detail{"prune": prune},
		Prepare: func(ctx context.Context, w *gate.Write) (_ gate.Act, err error) {
			if result.Changes, err = s.policy.Compare(ctx, file); err != nil {
				return nil, err
			}
			describeChange(w, "put", result.Put)
			if prune {
				describeChange(w, "deleted", result.Extra)
			}
			for _, r := range file.Rules {
				if s.hasNoBrokerAt(r.Environment, r.Broker) {
					w.Notify(report.Warnf("RULE_IDLE", "No broker matches the environment %q and the broker %q, so the masking rule %q hides nothing for now.", r.Environment, r.Broker, r.Name))
				}
			}
			return func(ctx context.Context, _ *broker.Writer) error {
				return s.policy.Apply(ctx, result.Changes, prune)
			}, s.warnIfIdle(ctx, w, file.Grants...)
		},
	})
	return result
}

func describeChange(w *gate.Write, key string, changed policy.File) {
	w.Detail[key] = changed.Lines()
	for _, r := range changed.Rules {
		w.Involve(r.Name)
	}
}
