package selector

import "strings"

// render writes a tree as a core filter, with only the parentheses it needs.
func render(n *node) string {
	var w writer
	w.node(n)
	return w.String()
}

type writer struct{ strings.Builder }

func (w *writer) node(n *node) {
	switch n.kind {
	case nameNode:
		w.WriteString(renderName(n.text))
	case stringNode:
		w.WriteString(quote(n.text, "'"))
	case numberNode, booleanNode, nullNode:
		w.WriteString(n.text)
	case negateNode, notNode, bodyNode:
		w.WriteString(n.text)
		// Two minus signs must not touch, or they may start a comment.
		if n.kind != negateNode || n.operands[0].kind == negateNode {
			w.WriteString(" ")
		}
		w.operand(n.operands[0], n.binding())
	case isNullNode:
		w.operand(n.operands[0], n.binding())
		w.WriteString(" " + n.text)
	case inNode:
		w.infix(n, " "+n.text+" (", ", ")
		w.WriteString(")")
	case likeNode:
		w.infix(n, " "+n.text+" ", " ESCAPE ")
	case betweenNode:
		w.infix(n, " "+n.text+" ", " AND ")
	default:
		w.infix(n, " "+n.text+" ", " "+n.text+" ")
	}
}

// infix writes the operands with one separator after the first, and another
// between the rest. Operators group from the left.
func (w *writer) infix(n *node, first, later string) {
	w.operand(n.operands[0], n.binding())
	separator := first
	for _, operand := range n.operands[1:] {
		w.WriteString(separator)
		w.operand(operand, n.binding()+1)
		separator = later
	}
}

// operand writes n, in parentheses if it binds more loosely than its place needs.
func (w *writer) operand(n *node, binding int) {
	if n.binding() >= binding {
		w.node(n)
		return
	}
	w.WriteString("(")
	w.node(n)
	w.WriteString(")")
}

// binding is the level of n in the parser's grammar. Higher binds tighter.
func (n *node) binding() int {
	switch n.kind {
	case orNode:
		return 1
	case andNode:
		return 2
	case equalNode, isNullNode:
		return 3
	case orderNode, likeNode, betweenNode, inNode:
		return 4
	case sumNode:
		return 5
	case productNode:
		return 6
	}
	return 7
}

// renderName quotes a name that would otherwise not be read back as itself.
// That includes a property that is called like a JMS header.
func renderName(name string) string {
	_, translated := coreNames[name]
	if name == "" || leadingWord(name, false) != name || isKeyword(name) || translated {
		return quote(name, `"`)
	}
	return name
}

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}
