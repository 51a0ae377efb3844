package policy

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"fletch/pattern"
	"fletch/report"
	"fletch/selector"
	"fletch/store"
)

// The bounds of a masking rule.
const (
	longestRuleName = 100
	mostFields      = 200
)

// FieldKind says where in a message a field is.
type FieldKind string

// The kinds of field.
const (
	BodyField     FieldKind = "BODY"
	PropertyField FieldKind = "PROPERTY"
)

// Method is what stands in place of a hidden value.
type Method string

// The methods.
const (
	LastFour Method = "LAST_FOUR"
	Hash     Method = "HASH"
	Redact   Method = "REDACT"
)

// Methods runs from the most lenient to the strictest.
var Methods = []Method{LastFour, Hash, Redact}

// Rule is a masking rule: it hides fields of the messages in the queues that its patterns match.
type Rule struct {
	Name                       string
	Environment, Broker, Queue string
	// FollowOrigin also covers a message, wherever it lies, whose recorded origin matches.
	FollowOrigin bool
	Fields       []Field
}

// Field is one thing that a rule hides. Its JSON is the stored format.
type Field struct {
	Kind FieldKind `json:"kind"`
	// Path is a JSONPath, or a property's name.
	Path   string `json:"path"`
	Method Method `json:"method"`
}

func (f Field) String() string { return fmt.Sprintf("%s %s %s", f.Kind, f.Path, f.Method) }

func (r Rule) String() string {
	text := fmt.Sprintf("%q on environment %q, broker %q, queue %q", r.Name, r.Environment, r.Broker, r.Queue)
	if !r.FollowOrigin {
		text += ", not following origins"
	}
	return fmt.Sprintf("%s: %v", text, r.Fields)
}

func (r Rule) scopes() []scopeText {
	return Grant{Environment: r.Environment, Broker: r.Broker, Queue: r.Queue}.scopes()
}

// Check refuses a rule that would hide less than was meant. The error's Field
// is the path of the key at fault.
func (r Rule) Check() *report.Error {
	if pattern.Check(r.Name) != nil || strings.ContainsAny(r.Name, "*#") || len(r.Name) > longestRuleName {
		return invalid("name", "%q cannot be a rule's name. Give up to %d visible characters, with no * or # and no space at either end.", r.Name, longestRuleName)
	}
	if fault := checkScopes(r.scopes()); fault != nil {
		return fault
	}
	if pattern.Compile(r.Queue).Globs() == nil {
		return invalid("queue", "The queue pattern has # more than %d times. Write * for some of them.", pattern.MostHashes)
	}
	if len(r.Fields) == 0 || len(r.Fields) > mostFields {
		return invalid("fields", "The rule has %d fields. Give 1 to %d.", len(r.Fields), mostFields)
	}
	for i, f := range r.Fields {
		if fault := f.check(); fault != nil {
			return fault.On(fmt.Sprintf("fields[%d].%s", i, fault.Field))
		}
	}
	return nil
}

// hideableHeaders are the headers that hold something of the sender's choosing.
var hideableHeaders = []string{"AMQUserID", "AMQGroupID", "AMQAddress"}

func (f Field) check() *report.Error {
	header, isHeader := selector.Header(f.Path)
	switch {
	case f.Kind != BodyField && f.Kind != PropertyField:
		return invalid("kind", "%q is no kind of field. Write BODY or PROPERTY.", f.Kind)
	case !slices.Contains(Methods, f.Method):
		return invalid("method", "%q is no method. Write REDACT, LAST_FOUR or HASH.", f.Method)
	case len(f.Path) > longestName:
		return invalid("path", "The path is longer than %d bytes. Shorten it.", longestName)
	case f.Kind == BodyField:
		if _, err := ParsePath(f.Path); err != nil {
			return invalid("path", "%v", err)
		}
	case f.Path == "$" || strings.HasPrefix(f.Path, "$.") || strings.HasPrefix(f.Path, "$["):
		return invalid("path", "%q is a path into a body. Make its kind BODY, or give a property's name.", f.Path)
	case pattern.Check(f.Path) != nil || strings.Contains(f.Path, "*") || strings.Trim(f.Path, `"'`) != f.Path:
		return invalid("path", "%q would match no property. Give one exact name, with no quotes, no * and no space at either end.", f.Path)
	case isHeader && !slices.Contains(hideableHeaders, header):
		return invalid("path", "%s is a header that every message shows, and cannot be hidden. Leave it out.", f.Path)
	}
	return nil
}

func (r Rule) equals(other Rule) bool {
	return r.Name == other.Name && slices.Equal(r.scopes(), other.scopes()) && r.FollowOrigin == other.FollowOrigin && slices.Equal(r.Fields, other.Fields)
}

// Rules lists the masking rules as they are stored now, by name.
func (p *Policy) Rules(ctx context.Context) ([]Rule, error) {
	var rows []struct {
		Name, Environment, Broker, Queue, Fields string
		FollowOrigin                             bool `db:"follow_origin"`
	}
	if err := p.db.Select(ctx, &rows, "SELECT name, environment, broker, queue, follow_origin, fields FROM masking_rules ORDER BY name"); err != nil {
		return nil, fmt.Errorf("read the masking rules: %w", err)
	}
	rules := make([]Rule, len(rows))
	for i, r := range rows {
		rules[i] = Rule{Name: r.Name, Environment: r.Environment, Broker: r.Broker, Queue: r.Queue, FollowOrigin: r.FollowOrigin}
		if err := json.Unmarshal([]byte(r.Fields), &rules[i].Fields); err != nil {
			return nil, fmt.Errorf("read the masking rule %q: %w", r.Name, err)
		}
	}
	return rules, nil
}

// RulesInForce returns the rules in memory, and a number that moves whenever they may have changed.
func (p *Policy) RulesInForce() (rules []Rule, revision int64) {
	s := p.current.Load()
	return s.rules, s.revision
}

// PutRule stores a checked rule, in place of any with its name.
func (p *Policy) PutRule(ctx context.Context, r Rule) error {
	return p.change(ctx, func(tx *store.Tx) error { return putRule(tx, r) })
}

// DeleteRule removes the rule with this name, if it is still there.
func (p *Policy) DeleteRule(ctx context.Context, name string) error {
	return p.change(ctx, func(tx *store.Tx) error { return deleteRule(tx, name) })
}

func putRule(tx *store.Tx, r Rule) error {
	fields, err := json.Marshal(r.Fields)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO masking_rules (name, environment, broker, queue, follow_origin, fields) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET environment = excluded.environment, broker = excluded.broker, queue = excluded.queue,
			follow_origin = excluded.follow_origin, fields = excluded.fields`,
		r.Name, r.Environment, r.Broker, r.Queue, r.FollowOrigin, string(fields))
	return err
}

func deleteRule(tx *store.Tx, name string) error {
	_, err := tx.Exec("DELETE FROM masking_rules WHERE name = ?", name)
	return err
}

// HashKey returns the installation's secret for the method Hash, and makes it if there is none.
func (p *Policy) HashKey(ctx context.Context) ([]byte, error) {
	const query = "SELECT value FROM secrets WHERE name = 'hash'"
	var key string
	if p.db.Get(ctx, &key, query) == nil {
		return []byte(key), nil
	}
	err := p.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec("INSERT INTO secrets (name, value) VALUES ('hash', ?) ON CONFLICT DO NOTHING", rand.Text()+rand.Text()); err != nil {
			return err
		}
		return tx.Get(&key, query)
	})
	if err != nil {
		return nil, fmt.Errorf("read the key for hashes: %w", err)
	}
	return []byte(key), nil
}
