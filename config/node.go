package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

type kind int

const (
	missing kind = iota // nothing after the colon
	null                // null or ~
	scalar
	list
	mapping
	broken // text says why
)

// node is a YAML value with its aliases and merge keys resolved. A scalar is
// the text that was typed: only the field that receives it gives it a type.
type node struct {
	kind    kind
	text    string
	entries []entry
}

// entry is a key of a mapping or an item of a list. Duplicate keys are kept.
type entry struct {
	key   string
	line  int
	value node
}

// parse reads one YAML or JSON document. An empty one is missing.
func parse(data []byte) (node, *fault) {
	text, f := prepare(plainText(data))
	if f != nil {
		return node{}, f
	}
	file, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line := 1
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line = syntax.GetToken().Position.Line
		}
		return node{}, syntaxFault(text, line)
	}
	if len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return node{}, nil
	}
	return anchors{}.resolve(file.Docs[0].Body), nil
}

// anchors holds the anchored values seen so far, by name.
type anchors map[string]node

func (a anchors) resolve(n ast.Node) node {
	switch n := n.(type) {
	case *ast.MappingNode:
		return a.mapping(n)
	case *ast.SequenceNode:
		items := node{kind: list}
		for _, item := range n.Values {
			items.entries = append(items.entries, entry{line: lineOf(item), value: a.resolve(item)})
		}
		return items
	case *ast.AnchorNode:
		value := a.resolve(n.Value)
		a[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		if value, ok := a[n.Value.GetToken().Value]; ok {
			return value
		}
		return node{kind: broken, text: unquotedStar}
	case *ast.TagNode:
		if n.Start.Value == "!!str" {
			return a.resolve(n.Value)
		}
		return node{kind: broken, text: "a value that starts with ! is read as a YAML tag; put it in quotes"}
	case *ast.LiteralNode:
		if n.Value.Value == "" {
			return node{kind: missing}
		}
		return node{kind: scalar, text: n.Value.Value}
	case *ast.NullNode:
		if n.Token.Type == token.ImplicitNullType {
			return node{kind: missing}
		}
		return node{kind: null}
	case ast.ScalarNode:
		return scalarOf(n.GetToken())
	}
	return node{kind: broken, text: "this form of YAML is not supported; write key: value"}
}

// scalarOf refuses unquoted text with a tab inside, which the parser leaves out.
func scalarOf(t *token.Token) node {
	quoted := t.Indicator == token.QuotedScalarIndicator
	if !quoted && strings.Contains(strings.TrimSpace(t.Origin), "\t") {
		return node{kind: broken, text: "the value has a tab inside; remove it, or put the value in quotes"}
	}
	return node{kind: scalar, text: t.Value}
}

// mapping applies a merge key: a mapping's own keys win, then the earlier source.
func (a anchors) mapping(n *ast.MappingNode) node {
	m := node{kind: mapping}
	var sources []entry
	for _, pair := range n.Values {
		e := entry{line: lineOf(pair.Key), value: a.resolve(pair.Value)}
		if key := a.resolve(pair.Key); key.kind == scalar {
			e.key = key.text
		}
		from := []entry{e}
		if e.value.kind == list {
			from = e.value.entries
		}
		mergeable := !slices.ContainsFunc(from, func(source entry) bool { return source.value.kind != mapping })
		if pair.Key.IsMergeKey() && mergeable && sources == nil {
			sources = from
		} else {
			m.entries = append(m.entries, e)
		}
	}
	for _, source := range sources {
		earlier := m.entries
		for _, e := range source.value.entries {
			if !slices.ContainsFunc(earlier, func(other entry) bool { return other.key == e.key }) {
				m.entries = append(m.entries, e)
			}
		}
	}
	return m
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }
