package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// MaskingRules lists every rule, by name.
func (s *Service) MaskingRules(ctx context.Context, c policy.Caller) ([]policy.Rule, error) {
	if err := s.gate.ReadEverywhere(c, policy.AccessManage); err != nil {
		return nil, err
	}
	return s.policy.Rules(ctx)
}

// PutMaskingRule makes a rule, or replaces the one of its name.
func (s *Service) PutMaskingRule(ctx context.Context, c policy.Caller, r policy.Rule, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: maskingRulePut, Options: o, Detail: ruleDetail(r),
		Input: func(w *gate.Write) error {
			if fault := r.Check(); fault != nil {
				return fault
			}
			w.Involve(r.Name)
			return nil
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			old, err := s.maskingRule(ctx, r.Name)
			if old != nil {
				w.Detail["before"] = ruleDetail(*old)
				w.Notify(report.Infof("RULE_REPLACED", "This replaces all of the rule %s.", old))
			}
			if slices.ContainsFunc(r.Fields, func(f policy.Field) bool { return f.Kind == policy.PropertyField && f.Path == "userId" }) {
				w.Notify(report.Warnf("NOT_THE_USER_ID", "userId hides a property of that name. To hide a message's `userId`, write userID."))
			}
			s.describeReach(ctx, w, mask.Compile(r))
			return func(ctx context.Context, _ *broker.Writer) error { return s.policy.PutRule(ctx, r) }, err
		},
	})
}

// describeReach says how many queues a rule matches today.
func (s *Service) describeReach(ctx context.Context, w *gate.Write, r *mask.Rule) {
	matched := 0
	for _, at := range s.gate.Brokers() {
		if !r.On(at.Environment.Name, at.Name) {
			continue
		}
		routes, err := at.Routes(ctx)
		if matched += len(routes.Queues(r.Matches)); err != nil {
			w.Notify(report.Warnf("BROKER_SILENT", "Broker %q does not answer, so its queues are not counted. The rule holds there all the same.", at.Name))
		}
	}
	w.Detail["queues"] = matched
	if matched > 0 {
		w.Notify(report.Infof("RULE_MATCHES", "The rule matches %s today.", report.Plural(matched, "queue")))
	} else {
		w.Notify(report.Warnf("RULE_IDLE", "The rule matches 0 queues today, so it hides nothing until there is one. Check its patterns, in which case matters."))
	}
}

// DeleteMaskingRule removes a rule.
func (s *Service) DeleteMaskingRule(ctx context.Context, c policy.Caller, name string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: maskingRuleDelete, Options: o, Detail: gate.Detail{"name": name},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			r, err := s.maskingRule(ctx, name)
			if err != nil {
				return nil, err
			} else if r == nil {
				return nil, report.Errorf(report.NotFound, "There is no masking rule %q. `maskingRules` lists them.", name).On("name")
			}
			w.Detail = ruleDetail(*r)
			w.Involve(name)
			w.Notify(report.Warnf("COVER_ENDS", "Anyone who may read the queues that match %q will see what the masking rule %q hides, unless another rule hides it too.", r.Queue, name))
			return func(ctx context.Context, _ *broker.Writer) error { return s.policy.DeleteRule(ctx, name) }, nil
		},
	})
}

func (s *Service) maskingRule(ctx context.Context, name string) (*policy.Rule, error) {
	rules, err := s.policy.Rules(ctx)
	if at := slices.IndexFunc(rules, func(r policy.Rule) bool { return r.Name == name }); at >= 0 {
		return &rules[at], nil
	}
	return nil, err
}

func ruleDetail(r policy.Rule) gate.Detail {
	fields := make([]string, len(r.Fields))
	for i, f := range r.Fields {
		fields[i] = f.String()
	}
	return gate.Detail{"name": r.Name, "environment": r.Environment, "broker": r.Broker, "queue": r.Queue, "followOrigin": r.FollowOrigin, "fields": fields}
}
