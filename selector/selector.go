// Package selector parses, checks and writes the filters that Artemis uses to
// select messages.
//
// The broker is never sent what a person typed. It is sent a rendering of the
// syntax tree, so that it runs exactly what was checked.
package selector

import (
	"fmt"
	"slices"
	"strings"

	"fletch/report"
)

// Limits bounds the text that Parse accepts.
type Limits struct {
	// Bytes is the length of the text.
	Bytes int
	// Depth is its nesting. Each parenthesis, NOT and sign adds a level.
	Depth int
}

// Selector is a valid condition on messages. It is immutable, and its zero
// value matches every message.
type Selector struct {
	root *node
	// convert has the broker compare Strings with numbers and booleans by value.
	convert bool
	notices []report.Notice
}

// Parse reads a core filter or a JMS selector. Blank text gives the zero
// Selector. An error is a *report.Error, InvalidSelector or LimitExceeded.
//
// The expression inside an XPATH string is left for the broker to judge.
func Parse(text string, limits Limits) (Selector, error) {
	if len(text) > limits.Bytes {
		return Selector{}, report.Exceeded("selectorBytes", limits.Bytes, fmt.Sprintf("The selector is %d bytes long", len(text)))
	}
	if strings.TrimFunc(text, isTrimmed) == "" {
		return Selector{}, nil
	}
	src := newSource(text)
	tokens, root, err := readTree(src, limits.Depth)
	if err != nil {
		return Selector{}, err
	}
	notices := translate(root)
	notices = append(notices, traps(src, tokens, root)...)
	return Selector{root: withOpenWireID(root), convert: src.convert, notices: notices}, nil
}

func readTree(src source, depth int) ([]token, *node, error) {
	tokens, err := lex(src)
	if err != nil {
		return nil, nil, err
	}
	root, err := parse(src, tokens, depth)
	return tokens, root, err
}

// IsEmpty reports whether s is the zero Selector.
func (s Selector) IsEmpty() bool { return s.root == nil }

// Filter returns the core filter to send to the broker, or "" for the zero
// Selector. It is fit to show, and Parse reads it back with the same meaning.
func (s Selector) Filter() string {
	if s.IsEmpty() {
		return ""
	}
	filter := render(s.root)
	if filter == `""` {
		// Jolokia turns an argument of two double quotes into no filter at all.
		filter = `("")`
	}
	if s.convert {
		return convertPrefix + filter
	}
	return filter
}

// Notices returns what was translated, and where the selector may not mean
// what its author thinks. They repeat names from it, but never its values.
func (s Selector) Notices() []report.Notice { return slices.Clone(s.notices) }

// Names lists the headers and properties that s reads, each once.
func (s Selector) Names() []string {
	var names []string
	if !s.IsEmpty() {
		s.root.walk(func(n *node) {
			if n.kind == nameNode {
				names = append(names, n.text)
			}
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ReadsBody reports whether s contains XPATH or XQUERY.
func (s Selector) ReadsBody() bool { return !s.IsEmpty() && s.root.contains(bodyNode) }
