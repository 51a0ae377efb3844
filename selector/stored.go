package selector

import (
	"slices"
	"strconv"
	"strings"
)

// storedDepth only keeps parsing safe: the broker has already accepted the text.
const storedDepth = 64

// ParseStored reads the filter of a queue or divert as the broker runs it, so
// that a JMS name stays the absent property that it is there.
func ParseStored(text string) (Selector, error) {
	if strings.TrimFunc(text, isTrimmed) == "" {
		return Selector{}, nil
	}
	src := newSource(text)
	_, root, err := readTree(src, storedDepth)
	return Selector{root: root, convert: src.convert}, err
}

// Given returns the selector for messages in which the named values are known:
// each a string or an int64. It answers what a filter will make of a message
// once the broker has rewritten those values.
func (s Selector) Given(known map[string]any) Selector {
	if s.IsEmpty() {
		return s
	}
	return Selector{root: s.root.given(known), convert: s.convert}
}

// Constant reports whether the selector gives the same answer for every
// message, as far as that is plain to see, and what that answer is.
func (s Selector) Constant() (matches, constant bool) {
	if s.IsEmpty() {
		return true, true
	}
	return s.root.is(true), s.root.kind == booleanNode
}

func (n *node) given(known map[string]any) *node {
	if n.kind == nameNode {
		switch value := known[n.text].(type) {
		case string:
			return leaf(stringNode, value)
		case int64:
			return leaf(numberNode, strconv.FormatInt(value, 10))
		}
	}
	if len(n.operands) == 0 {
		return n
	}
	operands := make([]*node, len(n.operands))
	for i, operand := range n.operands {
		operands[i] = operand.given(known)
	}
	return folded(n.kind, n.text, operands)
}

// folded makes an operator, or the constant that it comes to.
func folded(k kind, text string, operands []*node) *node {
	first := operands[0]
	equalsFirst := func(other *node) bool { return other.kind == first.kind && other.text == first.text }
	switch {
	case k == equalNode && first.kind == stringNode && operands[1].kind == stringNode:
		return boolean(equalsFirst(operands[1]) == (text == "="))
	case k == inNode && first.kind == stringNode:
		return boolean(slices.ContainsFunc(operands[1:], equalsFirst) == (text == "IN"))
	case k == isNullNode && (first.kind == stringNode || first.kind == numberNode):
		return boolean(text != "IS NULL")
	case k == notNode && first.kind == booleanNode:
		return boolean(first.is(false))
	case k == andNode || k == orNode:
		decisive := k == orNode
		if slices.ContainsFunc(operands, func(n *node) bool { return n.is(decisive) }) {
			return boolean(decisive)
		}
		if open := slices.DeleteFunc(operands, func(n *node) bool { return n.is(!decisive) }); len(open) > 0 {
			return junction(k, open)
		}
		return boolean(!decisive)
	}
	return operator(k, text, operands...)
}

func boolean(value bool) *node {
	if value {
		return leaf(booleanNode, "TRUE")
	}
	return leaf(booleanNode, "FALSE")
}

func (n *node) is(value bool) bool { return n.kind == booleanNode && n.text == boolean(value).text }
