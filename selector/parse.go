package selector

import (
	"fmt"

	"fletch/report"
)

// parser descends the broker's grammar. From the loosest binding to the tightest:
//
//	OR
//	AND
//	=  <>  IS [NOT] NULL
//	<  <=  >  >=  [NOT] LIKE  [NOT] BETWEEN  [NOT] IN
//	+  -
//	*  /  %
//	NOT  unary + and -  XPATH  XQUERY
//
// Unlike in SQL, NOT binds tighter than a comparison.
type parser struct {
	source
	// tokens are those not yet read. The endToken is never taken.
	tokens          []token
	depth, maxDepth int
}

func parse(src source, tokens []token, maxDepth int) (*node, error) {
	p := parser{source: src, tokens: tokens, maxDepth: maxDepth}
	root, err := p.or()
	if err != nil {
		return nil, err
	}
	if p.tokens[0].is(")") {
		return nil, p.errorf(p.tokens[0].start, "this parenthesis closes nothing. Remove it, or add the one that opens.")
	}
	if p.tokens[0].kind != endToken {
		return nil, p.expected("an operator", "Join conditions with AND or OR, and put single quotes around text.")
	}
	return root, p.checkCondition(root)
}

func (p *parser) or() (*node, error)  { return p.junction(orNode, "OR", p.and) }
func (p *parser) and() (*node, error) { return p.junction(andNode, "AND", p.equality) }

func (p *parser) junction(k kind, keyword string, operand func() (*node, error)) (*node, error) {
	var operands []*node
	for more := true; more; more = p.accept(keyword) != "" {
		n, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, n)
	}
	if len(operands) == 1 {
		return operands[0], nil
	}
	return p.checked(junction(k, operands))
}

func (p *parser) equality() (*node, error) {
	left, err := p.comparison()
	for err == nil {
		switch op := p.accept("=", "<>", "IS"); op {
		case "":
			return left, nil
		case "IS":
			left, err = p.isNull(left)
		default:
			left, err = p.binary(equalNode, op, left, p.comparison)
		}
	}
	return nil, err
}

func (p *parser) isNull(subject *node) (*node, error) {
	op := "IS NULL"
	if p.accept("NOT") != "" {
		op = "IS NOT NULL"
	}
	if p.accept("NULL") == "" {
		return nil, p.expected("NULL", "Write IS NULL or IS NOT NULL, or compare values with = or <>.")
	}
	return p.checked(operator(isNullNode, op, subject))
}

func (p *parser) comparison() (*node, error) {
	left, err := p.sum()
	for err == nil {
		op := p.accept("<", "<=", ">", ">=", "LIKE", "BETWEEN", "IN", "NOT")
		if op == "NOT" {
			op += " " + p.accept("LIKE", "BETWEEN", "IN")
		}
		switch op {
		case "":
			return left, nil
		case "<", "<=", ">", ">=":
			left, err = p.binary(orderNode, op, left, p.sum)
		case "LIKE", "NOT LIKE":
			left, err = p.like(op, left)
		case "BETWEEN", "NOT BETWEEN":
			left, err = p.between(op, left)
		case "IN", "NOT IN":
			left, err = p.in(op, left)
		default:
			err = p.expected("LIKE, BETWEEN or IN", "To negate anything else, write <>, IS NOT NULL or AND NOT (...).")
		}
	}
	return nil, err
}

func (p *parser) like(op string, subject *node) (*node, error) {
	pattern, err := p.stringLiteral()
	if err != nil {
		return nil, err
	}
	operands := []*node{subject, pattern}
	var escape string
	if p.accept("ESCAPE") != "" {
		character, err := p.stringLiteral()
		if err != nil {
			return nil, err
		}
		if !isOneJavaChar(character.text) {
			return nil, p.errorf(character.offset, `ESCAPE takes exactly one character. Write, for example, ESCAPE '\'.`)
		}
		operands, escape = append(operands, character), character.text
	}
	if pattern.text, err = p.likePattern(subject, pattern, escape); err != nil {
		return nil, err
	}
	return p.checked(operator(likeNode, op, operands...))
}

func (p *parser) between(op string, subject *node) (*node, error) {
	low, err := p.sum()
	if err != nil {
		return nil, err
	}
	if p.accept("AND") == "" {
		return nil, p.expected("AND", "Write a range as BETWEEN 1 AND 9.")
	}
	high, err := p.sum()
	if err != nil {
		return nil, err
	}
	return p.checked(operator(betweenNode, op, subject, low, high))
}

func (p *parser) in(op string, subject *node) (*node, error) {
	const remedy = "Write a list as IN ('a', 'b'). It holds only strings, so compare numbers with = and OR."
	if p.accept("(") == "" {
		return nil, p.expected("(", remedy)
	}
	operands := []*node{subject}
	for more := true; more; more = p.accept(",") != "" {
		if p.tokens[0].kind != stringToken {
			return nil, p.expected("a string in single quotes", remedy)
		}
		operands = append(operands, p.leaf(stringNode))
	}
	if p.accept(")") == "" {
		return nil, p.expected("a comma or )", remedy)
	}
	return p.checked(operator(inNode, op, operands...))
}

func (p *parser) sum() (*node, error)     { return p.chain(sumNode, p.product, "+", "-") }
func (p *parser) product() (*node, error) { return p.chain(productNode, p.unary, "*", "/", "%") }

// chain reads operands joined by any of the operators, grouping from the left.
func (p *parser) chain(k kind, operand func() (*node, error), ops ...string) (*node, error) {
	left, err := operand()
	for err == nil {
		op := p.accept(ops...)
		if op == "" {
			return left, nil
		}
		left, err = p.binary(k, op, left, operand)
	}
	return nil, err
}

func (p *parser) binary(k kind, op string, left *node, operand func() (*node, error)) (*node, error) {
	right, err := operand()
	if err != nil {
		return nil, err
	}
	return p.checked(operator(k, op, left, right))
}

func (p *parser) unary() (*node, error) {
	start := p.tokens[0].start
	switch op := p.accept("+", "-", "NOT", "XPATH", "XQUERY"); op {
	case "":
		return p.primary()
	case "+":
		return p.nested(start, p.unary)
	case "-":
		return p.prefixed(negateNode, op, start, p.unary)
	case "NOT":
		return p.prefixed(notNode, op, start, p.unary)
	default:
		return p.prefixed(bodyNode, op, start, p.stringLiteral)
	}
}

func (p *parser) prefixed(k kind, op string, start int, read func() (*node, error)) (*node, error) {
	operand, err := p.nested(start, read)
	if err != nil {
		return nil, err
	}
	n := operator(k, op, operand)
	n.offset = start
	return p.checked(n)
}

func (p *parser) primary() (*node, error) {
	switch t := p.tokens[0]; {
	case t.kind == nameToken, t.kind == quotedNameToken:
		return p.leaf(nameNode), nil
	case t.kind == stringToken:
		return p.leaf(stringNode), nil
	case t.kind == numberToken:
		return p.leaf(numberNode), nil
	case t.is("TRUE"), t.is("FALSE"):
		return p.leaf(booleanNode), nil
	case t.is("NULL"):
		return p.leaf(nullNode), nil
	case t.is("("):
		return p.parenthesised()
	case isKeyword(t.text):
		return nil, p.expected("a name or a value", "Add one, or put double quotes around a name that is also a keyword.")
	}
	return nil, p.expected("a name or a value", "Write a condition such as region = 'eu'.")
}

func (p *parser) parenthesised() (*node, error) {
	start := p.tokens[0].start
	p.accept("(")
	n, err := p.nested(start, p.or)
	if err != nil {
		return nil, err
	}
	if p.accept(")") == "" {
		return nil, p.expected("an operator or )", "Close the parenthesis that opens at "+p.position(start)+".")
	}
	return n, nil
}

// nested reads one level further down. All recursion passes through here.
func (p *parser) nested(start int, read func() (*node, error)) (*node, error) {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > p.maxDepth {
		return nil, report.Exceeded("selectorDepth", p.maxDepth, fmt.Sprintf("The selector is nested %d deep at %s", p.depth, p.position(start)))
	}
	if p.depth > maxHeight {
		return nil, p.tooHigh(start)
	}
	return read()
}
