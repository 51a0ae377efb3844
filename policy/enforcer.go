package policy

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"

	"fletch/pattern"
)

//go:embed model.conf
var modelText string

// The fields of a policy line in model.conf that are read by position.
const (
	subjectField = 0
	idField      = 5
)

// enforcer holds the roles and grants in Casbin, and is never changed once made.
//
// Enforce costs a pass over every grant, too much to spend on each of thousands
// of queues. So Casbin is asked once for a caller's grants and what their roles
// hold, and Rights matches those patterns itself. A test holds the two equal.
type enforcer struct {
	casbin *casbin.Enforcer
	// bySubject is Casbin's policy, sorted out once and not for each of thousands of callers.
	bySubject map[string][]Grant
}

func newEnforcer(grants []Grant) (*enforcer, error) {
	m, err := model.NewModelFromString(modelText)
	if err != nil {
		return nil, fmt.Errorf("read the Casbin model: %w", err)
	}
	c, err := casbin.NewEnforcer(m)
	if err != nil {
		return nil, err
	}
	c.AddFunction("matches", func(args ...any) (any, error) {
		return pattern.Compile(fmt.Sprint(args[0])).Match(fmt.Sprint(args[1])), nil
	})
	for role, held := range roles {
		for _, name := range held {
			if _, err := c.AddGroupingPolicy(role, name); err != nil {
				return nil, err
			}
		}
	}

	e := &enforcer{casbin: c, bySubject: map[string][]Grant{}}
	byID := make(map[string]Grant, len(grants))
	for _, g := range grants {
		if g.Permissions, err = e.permissionsOf(g.Role); err != nil {
			return nil, err
		}
		id := strconv.FormatInt(g.ID, 10)
		if _, err := c.AddPolicy(g.Subject, g.Role, g.Environment, g.Broker, g.Queue, id); err != nil {
			return nil, err
		}
		byID[id] = g
	}
	lines, err := c.GetPolicy()
	for _, line := range lines {
		e.bySubject[line[subjectField]] = append(e.bySubject[line[subjectField]], byID[line[idField]])
	}
	return e, err
}

// permissionsOf lists what a role holds. A permission holds itself.
func (e *enforcer) permissionsOf(role string) ([]Permission, error) {
	held, err := e.casbin.GetImplicitRolesForUser(role)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(permissions), func(p Permission) bool {
		return string(p) != role && !slices.Contains(held, string(p))
	}), nil
}

// grantsOf lists the grants made to any of the subjects, expired ones included.
func (e *enforcer) grantsOf(subjects []string) []Grant {
	var grants []Grant
	for _, subject := range subjects {
		grants = append(grants, e.bySubject[subject]...)
	}
	return grants
}
