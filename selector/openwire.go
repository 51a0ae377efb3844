package selector

import "slices"

// openWireID is where the broker keeps the JMSMessageID that an OpenWire sender
// knows. It gives such a message a user id of its own, which other clients see.
const openWireID = "__HDR_MESSAGE_ID"

// withOpenWireID has each test of JMSMessageID look at both ids. A message passes
// if either id does, and passes a negative test if both do, so that = and <> stay
// opposites. For a message with one id the result is unchanged, also under NOT.
func withOpenWireID(n *node) *node {
	switch {
	case !n.readsMessageID() || len(n.operands) == 0:
		return n
	case n.kind == andNode || n.kind == orNode:
		return junction(n.kind, n.mapped(withOpenWireID).operands)
	case !n.testsValues():
		return n.mapped(withOpenWireID)
	}
	id := leaf(nameNode, openWireID)
	if slices.Contains([]string{"<>", "NOT IN", "NOT LIKE", "NOT BETWEEN", "IS NULL"}, n.text) {
		other := junction(orNode, []*node{operator(isNullNode, "IS NULL", id), onOpenWireID(n)})
		return junction(andNode, []*node{n, other})
	}
	other := junction(andNode, []*node{operator(isNullNode, "IS NOT NULL", id), onOpenWireID(n)})
	return junction(orNode, []*node{n, other})
}

func onOpenWireID(n *node) *node {
	switch {
	case n.isMessageID():
		return leaf(nameNode, openWireID)
	case len(n.operands) == 0:
		return n
	}
	return n.mapped(onOpenWireID)
}

func (n *node) isMessageID() bool { return n.translated && n.text == coreNames["JMSMessageID"] }

func (n *node) readsMessageID() bool {
	return n.isMessageID() || slices.ContainsFunc(n.operands, (*node).readsMessageID)
}

// testsValues reports whether n is a comparison with no condition inside. Only
// such a one is repeated, so that nesting cannot double a selector again and again.
func (n *node) testsValues() bool {
	return n.isCondition() && n.kind != notNode && !slices.ContainsFunc(n.operands, (*node).holdsCondition)
}

func (n *node) holdsCondition() bool {
	return n.isCondition() || slices.ContainsFunc(n.operands, (*node).holdsCondition)
}
