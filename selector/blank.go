package selector

import "slices"

// Blanked returns s with blank in place of whatever it compares with a secret
// header or property, and with body set, of what it asks of the body.
func (s Selector) Blanked(blank string, secret func(name string) bool, body bool) Selector {
	if !s.IsEmpty() {
		s.root = blanker{blank, secret, body}.condition(s.root)
	}
	return s
}

type blanker struct {
	blank  string
	secret func(string) bool
	body   bool
}

func (b blanker) condition(n *node) *node {
	switch {
	case !b.tests(n):
		return n
	case n.kind == andNode || n.kind == orNode || n.kind == notNode:
		return n.mapped(b.condition)
	}
	return b.value(n)
}

func (b blanker) tests(n *node) bool {
	return n.kind == nameNode && b.secret(n.text) || n.kind == bodyNode && b.body || slices.ContainsFunc(n.operands, b.tests)
}

// value blanks other names too: a value in double quotes, or in none, is read as one.
func (b blanker) value(n *node) *node {
	switch {
	case len(n.operands) > 0:
		return n.mapped(b.value)
	case b.tests(n):
		return n
	}
	return leaf(stringNode, b.blank)
}

func (n *node) mapped(change func(*node) *node) *node {
	operands := make([]*node, len(n.operands))
	for i, operand := range n.operands {
		operands[i] = change(operand)
	}
	return operator(n.kind, n.text, operands...)
}
