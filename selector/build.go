package selector

import (
	"strconv"
	"strings"
)

// Equals selects messages whose property is the String value. Like every
// function here it takes the name as it is, and translates no JMS name.
func Equals(name, value string) Selector {
	return equals(leaf(nameNode, name), leaf(stringNode, value))
}

// EqualsNumber selects messages whose property is a number equal to value.
func EqualsNumber(name string, value int64) Selector {
	return equals(leaf(nameNode, name), leaf(numberNode, strconv.FormatInt(value, 10)))
}

// HasText selects messages whose property, of whatever type, prints as text in
// the broker's grouped count: "5" finds the String and the int, but not 5.0.
func HasText(name, text string) Selector {
	// Adding a value to a string makes the broker print it.
	printed := operator(sumNode, "+", leaf(stringNode, ""), leaf(nameNode, name))
	return equals(printed, leaf(stringNode, text))
}

// IsNull selects messages that lack the property.
func IsNull(name string) Selector {
	return Selector{root: operator(isNullNode, "IS NULL", leaf(nameNode, name))}
}

// And selects messages that match every part, and keeps the parts' notices. It
// skips empty parts, and is empty if they all are.
//
// The broker applies convert_string_expressions: to a whole filter, so if one
// part has that prefix, the result has. Parts that this package built keep
// their meaning under it. Other parts from Parse do not, so pass only one.
func And(parts ...Selector) Selector { return join(andNode, parts) }

// Or selects messages that match any part. It treats parts as And does, but
// with none left it matches nothing: an empty list never selects a whole queue.
func Or(parts ...Selector) Selector {
	if s := join(orNode, parts); !s.IsEmpty() {
		return s
	}
	return Selector{root: leaf(booleanNode, "FALSE")}
}

func equals(left, right *node) Selector {
	return Selector{root: operator(equalNode, "=", left, right)}
}

func join(k kind, parts []Selector) Selector {
	var joined Selector
	for _, part := range parts {
		joined.convert = joined.convert || part.convert
		joined.notices = append(joined.notices, part.notices...)
	}
	var conditions []*node
	for _, part := range parts {
		switch {
		case part.IsEmpty():
		case joined.convert && !part.convert:
			conditions = append(conditions, withoutConversion(part.root))
		default:
			conditions = append(conditions, part.root)
		}
	}
	if len(conditions) > 0 {
		joined.root = junction(k, conditions)
	}
	return joined
}

// withoutConversion returns a condition in which name = value still tells 5
// from '5' under convert_string_expressions:. Only a String is LIKE '%'.
func withoutConversion(n *node) *node {
	switch {
	case n.kind == andNode || n.kind == orNode:
		conditions := make([]*node, len(n.operands))
		for i, operand := range n.operands {
			conditions[i] = withoutConversion(operand)
		}
		return junction(n.kind, conditions)
	case n.kind == equalNode && n.text == "=" && n.operands[0].kind == nameNode && n.operands[1].isLiteral():
		test := "NOT LIKE"
		if n.operands[1].kind == stringNode {
			test = "LIKE"
		}
		return junction(andNode, []*node{operator(likeNode, test, n.operands[0], leaf(stringNode, "%")), n})
	}
	return n
}

// In selects messages whose property is one of the Strings. With none it matches nothing.
func In(name string, values ...string) Selector {
	if len(values) == 0 {
		return Or()
	}
	operands := []*node{leaf(nameNode, name)}
	for _, value := range values {
		operands = append(operands, leaf(stringNode, value))
	}
	return Selector{root: operator(inNode, "IN", operands...)}
}

// Below selects messages whose property is a number less than value.
func Below(name string, value int64) Selector {
	return Selector{root: operator(orderNode, "<", leaf(nameNode, name), leaf(numberNode, strconv.FormatInt(value, 10)))}
}

// Above selects messages whose property is a number greater than value.
func Above(name string, value int64) Selector {
	return Selector{root: operator(orderNode, ">", leaf(nameNode, name), leaf(numberNode, strconv.FormatInt(value, 10)))}
}

// Between selects messages whose property is a number from low to high.
func Between(name string, low, high int64) Selector {
	if low == high {
		return EqualsNumber(name, low)
	}
	return And(Above(name, low-1), Below(name, high+1))
}

// Fails selects the messages that s does not. Unlike NOT, it includes those for
// which s is unknown because they lack a property. One on which the broker
// cannot evaluate s at all matches neither.
func Fails(s Selector) Selector {
	if matches, constant := s.Constant(); constant {
		return Selector{root: boolean(!matches)}
	}
	return Selector{root: operator(equalNode, "<>", boolean(true), s.root), convert: s.convert}
}

// Glob selects messages whose property is a String that fits the glob, in which * stands for any run of characters.
func Glob(name, glob string) Selector {
	like := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "*", "%").Replace(glob)
	return Selector{root: operator(likeNode, "LIKE", leaf(nameNode, name), leaf(stringNode, like), leaf(stringNode, "!"))}
}
