package selector

// maxHeight bounds operators applied one to the result of another, whatever
// the configured limits. The broker parses and evaluates them by recursion,
// and a few thousand overflow its stack. It keeps AND, OR and IN in flat lists.
const maxHeight = 500

// checked returns a new operator node, unless the broker would refuse its
// operands or be harmed by them.
func (p *parser) checked(n *node) (*node, error) {
	if n.height > maxHeight {
		return nil, p.tooHigh(n.operands[len(n.operands)-1].offset)
	}
	if err := p.checkOperands(n); err != nil {
		return nil, err
	}
	return n, nil
}

func (p *parser) tooHigh(offset int) error {
	return p.errorf(offset, "more than %d operators build on one another, which could overflow the broker's stack. Shorten the expression.", maxHeight)
}

func (p *parser) checkOperands(n *node) error {
	first := n.operands[0]
	if first.kind == notNode && (n.kind == orderNode || n.kind == betweenNode || n.kind == inNode) {
		return p.errorf(first.offset, "NOT applies only to what directly follows it, and not to the whole %s test. Write NOT (...) around the test.", n.text)
	}
	switch n.kind {
	case andNode, orNode, notNode:
		return checkEach(n.operands, p.checkCondition)
	case equalNode:
		return p.checkEquality(first, n.operands[1])
	case orderNode:
		return checkEach(n.operands, p.checkOrdered)
	case betweenNode:
		// The broker evaluates the subject once for each bound, so every level doubles its work.
		if first.contains(betweenNode) {
			return p.errorf(first.offset, "BETWEEN tests the result of another BETWEEN, which could keep the broker busy for hours. Join the two with AND or OR.")
		}
		return checkEach(n.operands, p.checkOrdered)
	case inNode:
		if first.kind != nameNode {
			return p.errorf(first.offset, "%s tests only a name. Put one before it, in double quotes if it has a hyphen.", n.text)
		}
	}
	return nil
}

func checkEach(operands []*node, check func(*node) error) error {
	for _, operand := range operands {
		if err := check(operand); err != nil {
			return err
		}
	}
	return nil
}

// checkCondition allows a bare name, which tests for a boolean property.
func (p *parser) checkCondition(n *node) error {
	if n.kind != nameNode && !n.isCondition() {
		return p.errorf(n.offset, "this is a value, but a condition is needed. Compare it with something, as in region = 'eu'.")
	}
	return nil
}

func (p *parser) checkEquality(left, right *node) error {
	for _, operand := range []*node{left, right} {
		if operand.kind == nullNode {
			return p.errorf(operand.offset, "nothing can be compared with NULL. Write IS NULL or IS NOT NULL.")
		}
	}
	// The broker refuses TRUE = 1, yet takes 1 = TRUE.
	if left.kind == booleanNode && right.isLiteral() && right.kind != booleanNode {
		return p.errorf(left.offset, "%s cannot be compared with a string or a number. Put a name on one side.", left.text)
	}
	return nil
}

func (p *parser) checkOrdered(n *node) error {
	switch {
	case n.kind == stringNode:
		return p.errorf(n.offset, "a string has no order, so <, > and BETWEEN cannot take it. Write a number, with times in milliseconds since 1970, or use =, IN or LIKE.")
	case n.isCondition():
		return p.errorf(n.offset, "a condition, TRUE, FALSE or NULL has no order, so <, > and BETWEEN cannot take it. Compare numbers, and write a range as n BETWEEN 1 AND 9.")
	}
	return nil
}
