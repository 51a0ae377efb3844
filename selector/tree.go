package selector

import "slices"

// kind says what a node is, and so what its text and operands hold.
type kind int

const (
	// Leaves. The text is the name or the value, without quotes.
	nameNode kind = iota
	stringNode
	numberNode
	booleanNode
	nullNode

	// Operators. The text is the operator as it is written, NOT included.
	negateNode  // -x
	sumNode     // x + y, x - y
	productNode // x * y, x / y, x % y
	notNode     // NOT x
	bodyNode    // XPATH string, XQUERY string
	orderNode   // x < y, x <= y, x > y, x >= y
	likeNode    // x LIKE pattern, and perhaps ESCAPE character
	betweenNode // x BETWEEN low AND high
	inNode      // name IN (string, ...)
	equalNode   // x = y, x <> y
	isNullNode  // x IS NULL
	andNode     // two or more conditions, none of them an andNode
	orNode      // two or more conditions, none of them an orNode
)

// node is a part of the syntax tree. Every name and every value is a leaf of
// its own. Parentheses and unary plus mean nothing to the broker and leave no
// node. Selectors share nodes, so none is changed once Parse has returned.
type node struct {
	kind     kind
	text     string
	operands []*node
	// quoted marks a name that was typed in double quotes.
	quoted bool
	// translated marks a name that was typed as a JMS header.
	translated bool
	// offset is where the node starts in the source.
	offset int
	// height is the number of operators on the longest path down to a leaf.
	height int
}

func leaf(k kind, text string) *node { return &node{kind: k, text: text} }

func operator(k kind, text string, operands ...*node) *node {
	n := &node{kind: k, text: text, operands: operands, offset: operands[0].offset}
	for _, operand := range operands {
		n.height = max(n.height, operand.height+1)
	}
	return n
}

// junction joins one or more conditions into one flat andNode or orNode.
func junction(k kind, conditions []*node) *node {
	if len(conditions) == 1 {
		return conditions[0]
	}
	var flat []*node
	for _, condition := range conditions {
		if condition.kind == k {
			flat = append(flat, condition.operands...)
		} else {
			flat = append(flat, condition)
		}
	}
	if k == andNode {
		return operator(k, "AND", flat...)
	}
	return operator(k, "OR", flat...)
}

// walk visits n and then all below it, from left to right.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, operand := range n.operands {
		operand.walk(visit)
	}
}

func (n *node) contains(k kind) bool {
	return n.kind == k || slices.ContainsFunc(n.operands, func(operand *node) bool { return operand.contains(k) })
}

func (n *node) isLiteral() bool {
	return n.kind == stringNode || n.kind == numberNode || n.kind == booleanNode || n.kind == nullNode
}

func (n *node) isArithmetic() bool {
	return n.kind == negateNode || n.kind == sumNode || n.kind == productNode
}

// isCondition reports whether n is true, false or unknown, whatever the message.
func (n *node) isCondition() bool {
	return n.kind != nameNode && n.kind != stringNode && n.kind != numberNode && !n.isArithmetic()
}

// comparisons calls visit for each pair of values that n itself compares, in
// both orders where the operator allows them on either side.
func (n *node) comparisons(visit func(subject, other *node)) {
	switch n.kind {
	case equalNode, orderNode, betweenNode, inNode:
		for _, other := range n.operands[1:] {
			visit(n.operands[0], other)
			visit(other, n.operands[0])
		}
	case likeNode:
		visit(n.operands[0], n.operands[1])
	}
}
