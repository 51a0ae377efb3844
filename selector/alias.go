package selector

// Preferring returns the selector in which each of some names stands for its alias, on a message that has that.
// The result is the same as on a message that has the value under the name itself, also under NOT.
func (s Selector) Preferring(aliases map[string]string) Selector {
	if !s.IsEmpty() {
		s.root = s.root.preferring(aliases)
	}
	return s
}

func (n *node) preferring(aliases map[string]string) *node {
	var alias *node
	n.walk(func(below *node) {
		if name, has := aliases[below.text]; has && below.kind == nameNode && alias == nil {
			alias = leaf(nameNode, name)
		}
	})
	again := func(operand *node) *node { return operand.preferring(aliases) }
	switch {
	case alias == nil || len(n.operands) == 0:
		return n
	case n.kind == andNode || n.kind == orNode:
		return junction(n.kind, n.mapped(again).operands)
	case !n.testsValues():
		return n.mapped(again)
	}
	return junction(orNode, []*node{
		junction(andNode, []*node{operator(isNullNode, "IS NULL", alias), n}),
		junction(andNode, []*node{operator(isNullNode, "IS NOT NULL", alias), n.renamed(aliases)}),
	})
}

func (n *node) renamed(aliases map[string]string) *node {
	if name, has := aliases[n.text]; has && n.kind == nameNode {
		return leaf(nameNode, name)
	}
	if len(n.operands) == 0 {
		return n
	}
	return n.mapped(func(operand *node) *node { return operand.renamed(aliases) })
}
