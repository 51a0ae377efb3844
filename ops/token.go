package ops

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// firstTokenName names the token that a new installation makes for itself.
const firstTokenName = "admin"

// TokenResult is how the making of a token ended.
type TokenResult struct {
	gate.Result
	// Secret is set once the token is made, and is never given again.
	Secret *string
}

// Tokens lists the tokens that are not revoked.
func (s *Service) Tokens(ctx context.Context, c policy.Caller) ([]policy.Token, error) {
	if err := s.gate.ReadEverywhere(c, policy.AccessManage); err != nil {
		return nil, err
	}
	return s.policy.Tokens(ctx)
}

// CreateToken makes a token, and grants it each of the roles everywhere.
func (s *Service) CreateToken(ctx context.Context, c policy.Caller, name string, expiresAt time.Time, roles []string, o gate.Options) TokenResult {
	d := gate.Detail{"name": name, "roles": roles}
	if !expiresAt.IsZero() {
		d["expiresAt"] = expiresAt.UTC().Format(time.RFC3339)
	}
	var result TokenResult
	result.Result = s.gate.Write(ctx, c, gate.Request{
		Action: tokenCreate, Options: o, Detail: d,
		Input: func(*gate.Write) error { return checkEnd(expiresAt) },
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			if err := s.policy.CheckTokenName(ctx, name); err != nil {
				return nil, err
			}
			var grants []policy.Grant
			for _, role := range roles {
				g := policy.GrantEverywhere(policy.TokenSubject(name), role)
				if fault := g.Check(); fault != nil {
					return nil, fault
				}
				grants = append(grants, g)
			}
			w.Notify(report.Infof("SECRET_SHOWN_ONCE",
				"The secret is shown once and cannot be recovered. The token may do only what is granted to the subject %s.", policy.TokenSubject(name)))
			return func(ctx context.Context, _ *broker.Writer) error {
				secret, err := s.policy.CreateToken(ctx, name, expiresAt, grants)
				if err == nil {
					result.Secret = &secret
				}
				return err
			}, nil
		},
	})
	return result
}

// CreateFirstToken makes an admin token if there has never been a token or a
// grant, and returns its secret. Otherwise it returns "".
func (s *Service) CreateFirstToken(ctx context.Context, c policy.Caller) (string, error) {
	if !s.policy.Untouched() {
		return "", nil
	}
	switch result := s.CreateToken(ctx, c, firstTokenName, time.Time{}, []string{policy.Admin}, gate.Options{Reason: "first start"}); {
	case result.Secret != nil:
		return *result.Secret, nil
	case result.Error.Code == report.Conflict:
		return "", nil // another server on this database came first
	default:
		return "", result.Error
	}
}

// RevokeToken ends a token, and deletes the grants made to it.
func (s *Service) RevokeToken(ctx context.Context, c policy.Caller, name string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: tokenRevoke, Options: o, Detail: gate.Detail{"name": name},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			tokens, err := s.policy.Tokens(ctx)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(tokens, func(t policy.Token) bool { return t.Name == name }) {
				return nil, report.Errorf(report.NotFound, "There is no token named %q. `tokens` and `fletch token list` give the names.", name).On("name")
			}
			if c.Subject == policy.TokenSubject(name) {
				w.Notify(report.Warnf("OWN_TOKEN", "This is the token that you are signed in with. Your next request will be refused."))
			}
			return func(ctx context.Context, _ *broker.Writer) error { return s.policy.RevokeToken(ctx, c, name) },
				s.policy.CheckManagerStays(ctx, c, func(g policy.Grant) bool { return g.Subject == policy.TokenSubject(name) })
		},
	})
}
