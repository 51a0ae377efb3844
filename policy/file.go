package policy

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"fletch/config"
)

// File is the contents of a policy file.
type File struct {
	Grants []Grant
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
	}
	lines, err := config.Decode(name, data, &written)
	if err != nil {
		return File{}, err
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
	return file, errors.Join(faults...)
}

// String writes the file as YAML that ParseFile reads back the same.
func (f File) String() string {
	if len(f.Grants) == 0 {
		return "grants: []\n"
	}
	var text strings.Builder
	text.WriteString("grants:\n")
	for _, g := range f.Grants {
		fmt.Fprintf(&text, "  - subject: %s\n    role: %s\n", strconv.Quote(g.Subject), g.Role)
		for _, scope := range g.scopes() {
			if scope.text != "*" {
				fmt.Fprintf(&text, "    %s: %s\n", scope.key, strconv.Quote(scope.text))
			}
		}
		if !g.ExpiresAt.IsZero() {
			fmt.Fprintf(&text, "    expiresAt: %s\n", g.ExpiresAt.UTC().Format(time.RFC3339Nano))
		}
	}
	return text.String()
}

// Changes is what it takes to make the stored policy match a file.
type Changes struct {
	// Put holds the file's grants that are new, or that have another end.
	Put []Grant
	// Extra holds the stored grants that the file lacks. Pruning deletes them.
	Extra []Grant
}

// Compare works out what applying the file would change.
func (p *Policy) Compare(ctx context.Context, f File) (Changes, error) {
	stored, err := p.storedGrants(ctx)
	if err != nil {
		return Changes{}, err
	}
	unmatched := map[grantKey]Grant{}
	for _, g := range stored {
		unmatched[g.key()] = g
	}
	var changes Changes
	for _, g := range f.Grants {
		if old, ok := unmatched[g.key()]; !ok || !old.ExpiresAt.Equal(g.ExpiresAt) {
			changes.Put = append(changes.Put, g)
		}
		delete(unmatched, g.key())
	}
	for _, g := range stored {
		if _, extra := unmatched[g.key()]; extra {
			changes.Extra = append(changes.Extra, g)
		}
	}
	return changes, nil
}

// Apply makes the changes, all or nothing.
func (p *Policy) Apply(ctx context.Context, changes Changes, prune bool) error {
	return p.change(ctx, func(tx *sqlx.Tx) error {
		for _, g := range changes.Put {
			if _, err := putGrant(tx, g); err != nil {
				return err
			}
		}
		if !prune {
			return nil
		}
		for _, g := range changes.Extra {
			if err := deleteGrant(tx, g.ID); err != nil {
				return err
			}
		}
		return nil
	})
}
