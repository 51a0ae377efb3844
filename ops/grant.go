package ops

import (
	"context"
	"slices"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/pattern"
	"fletch/policy"
	"fletch/report"
)

// Viewer is the caller, as the policy sees them.
type Viewer struct {
	Subject   string
	Groups    []string
	Grants    []policy.Grant
	Abilities []gate.Ability
	Notices   []report.Notice
}

// Viewer describes the caller.
func (s *Service) Viewer(c policy.Caller) (*Viewer, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	abilities := s.abilitiesOn(rights, nil, grantCreate, grantDelete, tokenCreate, tokenRevoke, maskingRulePut, maskingRuleDelete)
	viewer := &Viewer{Subject: c.Subject, Groups: c.Groups, Grants: rights.Grants(), Abilities: abilities}
	if c.GroupsLeftOut {
		viewer.Notices = append(viewer.Notices, report.Warnf("GROUPS_LEFT_OUT", "%s", policy.GroupsLeftOut))
	}
	return viewer, nil
}

// Grants lists every grant, expired ones included.
func (s *Service) Grants(ctx context.Context, c policy.Caller) ([]policy.Grant, error) {
	if err := s.gate.ReadEverywhere(c, policy.AccessManage); err != nil {
		return nil, err
	}
	return s.policy.Grants(ctx)
}

// GrantResult is how the making of a grant ended.
type GrantResult struct {
	gate.Result
	// Grant is set once it is made.
	Grant *policy.Grant
}

// CreateGrant makes a grant.
func (s *Service) CreateGrant(ctx context.Context, c policy.Caller, g policy.Grant, o gate.Options) GrantResult {
	var result GrantResult
	result.Result = s.gate.Write(ctx, c, gate.Request{
		Action: grantCreate, Options: o, Detail: grantDetail(g),
		Input: func(*gate.Write) error {
			if fault := g.Check(); fault != nil {
				return fault
			}
			return checkEnd(g.ExpiresAt)
		},
		Prepare: func(ctx context.Context, w *gate.Write) (_ gate.Act, err error) {
			if err := s.policy.CheckGrantIsNew(ctx, g); err != nil {
				return nil, err
			}
			if g.Permissions, err = s.policy.PermissionsOf(g.Role); err != nil {
				return nil, err
			}
			return func(ctx context.Context, _ *broker.Writer) (err error) {
				g.ID, err = s.policy.CreateGrant(ctx, g)
				if err == nil {
					result.Grant, w.Detail["grantId"] = &g, strconv.FormatInt(g.ID, 10)
				}
				return err
			}, s.warnIfIdle(ctx, w, g)
		},
	})
	return result
}

func grantDetail(g policy.Grant) gate.Detail {
	d := gate.Detail{"subject": g.Subject, "role": g.Role, "environment": g.Environment, "broker": g.Broker, "queue": g.Queue}
	if !g.ExpiresAt.IsZero() {
		d["expiresAt"] = g.ExpiresAt.UTC().Format(time.RFC3339)
	}
	return d
}

func checkEnd(end time.Time) error {
	if !end.IsZero() && !end.After(time.Now()) {
		return report.Invalid("expiresAt", "%s has already passed. Give a time in the future, or none. A number is read as milliseconds.", end.UTC().Format(time.RFC3339))
	}
	return nil
}

// warnIfIdle warns of grants that do less than they seem to.
func (s *Service) warnIfIdle(ctx context.Context, w *gate.Write, grants ...policy.Grant) error {
	tokens, err := s.policy.Tokens(ctx)
	for _, g := range grants {
		if name, ok := g.TokenName(); ok && !slices.ContainsFunc(tokens, func(t policy.Token) bool { return t.Name == name }) {
			w.Notify(report.Warnf("GRANT_IDLE", "There is no token %q, so the grant of %s to it does nothing for now.", name, g.Role))
		}
		if s.hasNoBrokerAt(g.Environment, g.Broker) {
			w.Notify(report.Warnf("GRANT_IDLE", "No broker matches the environment %q and the broker %q, so the grant of %s to %s does nothing for now.", g.Environment, g.Broker, g.Role, g.Subject))
		}
		if g.Role == policy.Admin && !g.Everywhere() {
			w.Notify(report.Warnf("GRANT_IDLE", "The grant of admin to %s is limited to some places, so it does not give %s.", g.Subject, policy.AccessManage))
		}
	}
	return err
}

// hasNoBrokerAt reports whether two patterns miss every broker. It is false where none is known, as for a command with no configuration.
func (s *Service) hasNoBrokerAt(environmentPattern, brokerPattern string) bool {
	environment, name, brokers := pattern.Compile(environmentPattern), pattern.Compile(brokerPattern), s.gate.Brokers()
	return len(brokers) > 0 && !slices.ContainsFunc(brokers, func(at *gate.Broker) bool { return environment.Match(at.Environment.Name) && name.Match(at.Name) })
}

// DeleteGrant takes a grant away.
func (s *Service) DeleteGrant(ctx context.Context, c policy.Caller, id string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: grantDelete, Options: o, Detail: gate.Detail{"grantId": id},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			number, err := parseID(id, "id")
			if err != nil {
				return nil, err
			}
			grants, err := s.policy.Grants(ctx)
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(grants, func(g policy.Grant) bool { return g.ID == number })
			if at < 0 {
				return nil, report.Errorf(report.NotFound, "There is no grant %d. `grants` lists them.", number).On("id")
			}
			w.Detail = grantDetail(grants[at])
			w.Detail["grantId"] = id
			return func(ctx context.Context, _ *broker.Writer) error { return s.policy.DeleteGrant(ctx, c, number) },
				s.policy.CheckManagerStays(ctx, c, func(g policy.Grant) bool { return g.ID == number })
		},
	})
}
