package mask

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
	"fletch/selector"
)

// Book holds the masking rules in force, ready for use.
type Book struct {
	policy   *policy.Policy
	key      []byte
	compiled atomic.Pointer[edition]
}

type edition struct {
	revision int64
	rules    Rules
}

// NewBook returns the book of a policy's rules. The key is that of its hashes.
func NewBook(p *policy.Policy, key []byte) *Book { return &Book{policy: p, key: key} }

// All returns every rule, by name.
func (b *Book) All() Rules {
	written, revision := b.policy.RulesInForce()
	e := b.compiled.Load()
	if e == nil || e.revision != revision {
		e = &edition{revision: revision}
		for _, r := range written {
			e.rules = append(e.rules, Compile(r))
		}
		b.compiled.Store(e)
	}
	return e.rules
}

// Rule is a masking rule, compiled.
type Rule struct {
	Name                       string
	environment, broker, queue pattern.Pattern
	follows                    bool
	// properties is keyed by broker.ValueName.
	properties map[string]Field
	paths      []path
}

// Field is one part of a message that a rule hides.
type Field struct {
	policy.Field
	Rule string
}

// path is a field in a body.
type path struct {
	Field
	steps []policy.Step
}

// Compile prepares a rule that has been checked.
func Compile(r policy.Rule) *Rule {
	c := &Rule{
		Name: r.Name, follows: r.FollowOrigin, properties: map[string]Field{},
		environment: pattern.Compile(r.Environment), broker: pattern.Compile(r.Broker), queue: pattern.Compile(r.Queue),
	}
	for _, f := range r.Fields {
		field, name := Field{f, r.Name}, broker.ValueName(f.Path)
		if f.Kind == policy.BodyField {
			steps, _ := policy.ParsePath(f.Path) // one that cannot be read has no steps, and hides all
			c.paths = append(c.paths, path{field, steps})
		} else if field.stricter(c.properties[name]) {
			c.properties[name] = field
		}
	}
	return c
}

// stricter reports whether f hides more than other, which may be the zero Field.
func (f Field) stricter(other Field) bool {
	return slices.Index(policy.Methods, f.Method) > slices.Index(policy.Methods, other.Method)
}

// On reports whether the rule is for this broker.
func (r *Rule) On(environment, broker string) bool {
	return r.environment.Match(environment) && r.broker.Match(broker)
}

// Matches reports whether the rule's pattern matches a queue's name or its address.
func (r *Rule) Matches(q broker.QueueRef) bool {
	return policy.Queues{r.queue}.Has(q.Name, q.Address)
}

// Hashes reports whether the rule shows anything as a hash.
func (r *Rule) Hashes() bool {
	for _, f := range r.properties {
		if f.Method == policy.Hash {
			return true
		}
	}
	return slices.ContainsFunc(r.paths, func(p path) bool { return p.Method == policy.Hash })
}

// Reads is what a selector or a grouping looks at.
type Reads struct {
	Names []string
	Body  bool
}

// ReadsOf returns what a selector looks at, with more properties.
func ReadsOf(match selector.Selector, properties ...string) Reads {
	return Reads{Names: append(match.Names(), properties...), Body: match.ReadsBody()}
}

// hides returns the first thing read that the rule hides, or "".
func (r *Rule) hides(reads Reads) string {
	for _, name := range reads.Names {
		if _, hidden := r.property(name); hidden {
			return name
		}
	}
	if reads.Body && len(r.paths) > 0 {
		return "the body"
	}
	return ""
}

// property returns the field that hides a property under any of its names.
func (r *Rule) property(name string) (Field, bool) {
	if name == broker.AllProperties && len(r.properties) > 0 {
		return Field{policy.Field{Kind: policy.PropertyField, Path: name, Method: policy.Redact}, r.Name}, true
	}
	f, ok := r.properties[broker.ValueName(name)]
	return f, ok
}

// Rules is a list of rules, by name.
type Rules []*Rule

// Where returns those that keep accepts.
func (rs Rules) Where(keep func(*Rule) bool) (kept Rules) {
	for _, r := range rs {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Hiding returns those that hide any of what is read.
func (rs Rules) Hiding(reads Reads) Rules {
	return rs.Where(func(r *Rule) bool { return r.hides(reads) != "" })
}

// With returns both lists as one.
func (rs Rules) With(more Rules) Rules {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(rs, more)), func(a, b *Rule) int { return strings.Compare(a.Name, b.Name) }))
}

// Names lists their names.
func (rs Rules) Names() []string {
	names := make([]string, len(rs))
	for i, r := range rs {
		names[i] = r.Name
	}
	return names
}

// Describe names them for a sentence, as in `the rules "a", "b"`.
func (rs Rules) Describe() string {
	names := rs.Names()
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	if len(names) > 1 {
		return "the rules " + strings.Join(names, ", ")
	}
	return "the rule " + strings.Join(names, "")
}

// Blank returns a selector's text as it may be stored or shown: without the
// values that it compares with anything that these rules hide.
func (rs Rules) Blank(text string) string {
	if len(rs) == 0 {
		return text
	}
	match, err := selector.ParseStored(text)
	if err != nil {
		return Hidden // there is no telling what is compared with what
	}
	if len(rs.Hiding(ReadsOf(match))) == 0 {
		return text
	}
	secret := func(name string) bool { return len(rs.Hiding(Reads{Names: []string{name}})) > 0 }
	return match.Blanked(Hidden, secret, len(rs.Hiding(Reads{Body: true})) > 0).Filter()
}
