package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"fletch/config"
)

// File is the contents of a policy file.
type File struct {
	Grants []Grant
	Rules  []Rule
}

// filePattern is a pattern that is * when its key is left out. An empty one
// stays empty, to be refused: it must not widen a grant to everything.
type filePattern struct {
	text  string
	given bool
}

func (p *filePattern) UnmarshalText(text []byte) error {
	*p = filePattern{text: string(text), given: true}
	return nil
}

func (p filePattern) orAll() string {
	if !p.given {
		return "*"
	}
	return p.text
}

// ParseFile reads a policy file. The error has every fault, each with its line.
func ParseFile(name string, data []byte) (File, error) {
	var written struct {
		Grants []struct {
			Subject     string      `yaml:"subject"`
			Role        string      `yaml:"role"`
			Environment filePattern `yaml:"environment"`
			Broker      filePattern `yaml:"broker"`
			Queue       filePattern `yaml:"queue"`
			ExpiresAt   *time.Time  `yaml:"expiresAt"`
		} `yaml:"grants"`
		Rules []writtenRule `yaml:"maskingRules"`
	}
	lines, err := config.Decode(name, data, &written)
	if err != nil {
		return File{}, err
	}
	// A failed export leaves an empty file, and pruning to that would unmask everything.
	if written.Grants == nil && written.Rules == nil {
		return File{}, lines.Errorf("", "The file has neither grants nor maskingRules. If you mean a policy with nothing in it, write `grants: []`.")
	}

	var file File
	var faults []error
	firstLine := map[grantKey]int{}
	for i, w := range written.Grants {
		g := Grant{
			Subject: w.Subject, Role: strings.ToLower(w.Role),
			Environment: w.Environment.orAll(), Broker: w.Broker.orAll(), Queue: w.Queue.orAll(),
		}
		if w.ExpiresAt != nil {
			g.ExpiresAt = w.ExpiresAt.Truncate(time.Millisecond)
		}
		path := fmt.Sprintf("grants[%d]", i)
		if fault := g.Check(); fault != nil {
			faults = append(faults, lines.Errorf(path+"."+fault.Field, "%s", HideSecrets(fault.Message)))
		} else if line, twice := firstLine[g.key()]; twice {
			faults = append(faults, lines.Errorf(path, "Line %d already makes this grant. Remove one of the two.", line))
		}
		firstLine[g.key()] = lines.Line(path)
		file.Grants = append(file.Grants, g)
	}
	ruleLine := map[string]int{}
	for i, w := range written.Rules {
		r, path := w.rule(), fmt.Sprintf("maskingRules[%d]", i)
		if fault := r.Check(); fault != nil {
			faults = append(faults, lines.Errorf(path+"."+fault.Field, "%s", fault.Message))
		} else if line, twice := ruleLine[r.Name]; twice {
			faults = append(faults, lines.Errorf(path, "Line %d already has a rule named %q. Rename one of the two.", line, r.Name))
		}
		ruleLine[r.Name] = lines.Line(path)
		file.Rules = append(file.Rules, r)
	}
	return file, errors.Join(faults...)
}

type writtenRule struct {
	Name         string      `yaml:"name"`
	Environment  filePattern `yaml:"environment"`
	Broker       filePattern `yaml:"broker"`
	Queue        string      `yaml:"queue"`
	FollowOrigin *bool       `yaml:"followOrigin"`
	Fields       []struct {
		Kind   string `yaml:"kind"`
		Path   string `yaml:"path"`
		Method string `yaml:"method"`
	} `yaml:"fields"`
}

func (w writtenRule) rule() Rule {
	r := Rule{Name: w.Name, Environment: w.Environment.orAll(), Broker: w.Broker.orAll(), Queue: w.Queue, FollowOrigin: w.FollowOrigin == nil || *w.FollowOrigin}
	for _, f := range w.Fields {
		r.Fields = append(r.Fields, Field{FieldKind(strings.ToUpper(f.Kind)), f.Path, cmp.Or(Method(strings.ToUpper(f.Method)), Redact)})
	}
	return r
}

// String writes the file as YAML that ParseFile reads back the same.
func (f File) String() string {
	var text strings.Builder
	list := func(key string, length int) {
		if text.WriteString(key + ":"); length == 0 {
			text.WriteString(" []")
		}
		text.WriteString("\n")
	}
	scopes := func(scopes []scopeText) {
		for _, scope := range scopes {
			if scope.text != "*" {
				fmt.Fprintf(&text, "    %s: %q\n", scope.key, scope.text)
			}
		}
	}
	list("grants", len(f.Grants))
	for _, g := range f.Grants {
		fmt.Fprintf(&text, "  - subject: %q\n    role: %s\n", g.Subject, g.Role)
		if scopes(g.scopes()); !g.ExpiresAt.IsZero() {
			fmt.Fprintf(&text, "    expiresAt: %s\n", g.ExpiresAt.UTC().Format(time.RFC3339Nano))
		}
	}
	list("maskingRules", len(f.Rules))
	for _, r := range f.Rules {
		fmt.Fprintf(&text, "  - name: %q\n", r.Name)
		scopes([]scopeText{{"environment", r.Environment}, {"broker", r.Broker}})
		fmt.Fprintf(&text, "    queue: %q\n    followOrigin: %t\n    fields:\n", r.Queue, r.FollowOrigin)
		for _, field := range r.Fields {
			fmt.Fprintf(&text, "      - {kind: %s, path: %q, method: %s}\n", field.Kind, field.Path, field.Method)
		}
	}
	return text.String()
}
