package selector

import "slices"

// accept takes the next token if it is one of the symbols, and returns it.
// Otherwise it returns "".
func (p *parser) accept(symbols ...string) string {
	t := p.tokens[0]
	if !slices.ContainsFunc(symbols, t.is) {
		return ""
	}
	p.tokens = p.tokens[1:]
	return t.text
}

// leaf takes the next token as a name or a value.
func (p *parser) leaf(k kind) *node {
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return &node{kind: k, text: t.text, quoted: t.kind == quotedNameToken, offset: t.start}
}

func (p *parser) stringLiteral() (*node, error) {
	if p.tokens[0].kind != stringToken {
		return nil, p.expected("a string", "Put single quotes around text.")
	}
	return p.leaf(stringNode), nil
}

// expected returns the error for a next token that does not fit. It does not
// repeat names or values, since a secret with a misplaced quote can be either.
func (p *parser) expected(what, remedy string) error {
	t := p.tokens[0]
	found := t.text
	switch t.kind {
	case endToken:
		found = "the end"
	case nameToken:
		found = "a name"
	case quotedNameToken:
		found = "a name in double quotes"
	case stringToken:
		found = "a string"
	case numberToken:
		found = "a number"
	}
	return p.errorf(t.start, "expected %s, but found %s. %s", what, found, remedy)
}
