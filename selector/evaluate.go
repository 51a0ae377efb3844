package selector

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Undecided is a value that is not known, such as the size of a message that is
// not stored yet. A selector that depends on one has no certain answer.
type Undecided struct{}

// Matches tests a message that the broker does not have yet, as the broker will.
// The lookup gives each name's value as nil, a bool, a string, an int64, a float64 or Undecided.
//
// The answer is not certain for XPATH, for convert_string_expressions:, and
// where it would depend on Java's arithmetic or on its mixing of types.
func (s Selector) Matches(lookup func(name string) any) (matches, certain bool) {
	if s.IsEmpty() {
		return true, true
	}
	if s.convert {
		return false, false
	}
	result := s.root.evaluate(lookup)
	return result == true, result != Undecided{}
}

// evaluate returns the node's value. For a condition nil is SQL's "unknown".
func (n *node) evaluate(lookup func(name string) any) any {
	values := make([]any, len(n.operands))
	for i, operand := range n.operands {
		values[i] = operand.evaluate(lookup)
	}
	switch n.kind {
	case nameNode:
		return lookup(n.text)
	case stringNode:
		return n.text
	case numberNode:
		return numberValue(n.text)
	case booleanNode:
		return n.is(true)
	case nullNode:
		return nil
	case andNode:
		return combine(values, false)
	case orNode:
		return combine(values, true)
	}
	if slices.Contains(values, any(Undecided{})) {
		return Undecided{}
	}
	result := n.apply(values)
	if n.text == "<>" || strings.Contains(n.text, "NOT") {
		return negation(result)
	}
	return result
}

// apply evaluates an operator without any NOT that it has.
func (n *node) apply(values []any) any {
	switch n.kind {
	case notNode:
		return truth(values[0])
	case isNullNode:
		return values[0] == nil
	case equalNode:
		return equality(values[0], values[1])
	case orderNode:
		return ordering(values[0], n.text, values[1])
	case betweenNode:
		return combine([]any{ordering(values[0], ">=", values[1]), ordering(values[0], "<=", values[2])}, false)
	case inNode:
		if _, isText := values[0].(string); !isText {
			return nil
		}
		return slices.Contains(values[1:], values[0])
	case likeNode:
		return like(values)
	case negateNode:
		return negative(values[0])
	case sumNode:
		return concatenation(values[0], n.text, values[1])
	}
	return Undecided{}
}

func numberValue(digits string) any {
	if whole, err := strconv.ParseInt(strings.TrimRight(digits, "lL"), 0, 64); err == nil {
		return whole
	}
	if fraction, err := strconv.ParseFloat(digits, 64); err == nil && strings.ContainsAny(digits, ".eE") {
		return fraction
	}
	return Undecided{}
}

func negative(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case int64:
		return -value
	case float64:
		return -value
	}
	return Undecided{}
}

func concatenation(left any, operator string, right any) any {
	head, leftIsText := left.(string)
	tail, rightIsText := right.(string)
	switch {
	case left == nil || right == nil:
		return nil
	case leftIsText && rightIsText && operator == "+":
		return head + tail
	}
	return Undecided{}
}

// truth reads a value as a condition. The broker takes what is not a boolean for false.
func truth(value any) any {
	switch value.(type) {
	case nil, bool, Undecided:
		return value
	}
	return false
}

func negation(condition any) any {
	if holds, known := condition.(bool); known {
		return !holds
	}
	return condition
}

// combine is OR where true decides, and AND where false does.
func combine(conditions []any, decisive bool) any {
	var result any = !decisive
	for _, condition := range conditions {
		switch truth(condition) {
		case decisive:
			return decisive
		case Undecided{}:
			return Undecided{} // the broker may fail here, before it reaches one that decides
		case nil:
			result = nil
		}
	}
	return result
}

// equality is lopsided, as the broker's is: only a null on the left gives "unknown".
func equality(left, right any) any {
	if left == nil && right != nil {
		return nil
	}
	if order, bothNumbers := compareNumbers(left, right); bothNumbers {
		return order == 0
	}
	return left == right
}

func ordering(left any, operator string, right any) any {
	order, bothNumbers := compareNumbers(left, right)
	switch {
	case left == nil || right == nil:
		return nil
	case !bothNumbers:
		return Undecided{}
	case order == 0:
		return strings.HasSuffix(operator, "=")
	}
	return order < 0 == strings.HasPrefix(operator, "<")
}

func compareNumbers(left, right any) (order int, bothNumbers bool) {
	wholeLeft, leftIsWhole := left.(int64)
	wholeRight, rightIsWhole := right.(int64)
	if leftIsWhole && rightIsWhole {
		return cmp.Compare(wholeLeft, wholeRight), true
	}
	a, leftIsNumber := asFloat(left)
	b, rightIsNumber := asFloat(right)
	return cmp.Compare(a, b), leftIsNumber && rightIsNumber
}

func asFloat(value any) (_ float64, isNumber bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	fraction, ok := value.(float64)
	return fraction, ok
}

// like takes the subject, the pattern and perhaps the escape character.
func like(values []any) any {
	if values[0] == nil {
		return nil
	}
	subject, isText := values[0].(string)
	if !isText {
		return false
	}
	rest, _ := values[1].(string)
	var escape string
	if len(values) > 2 {
		escape, _ = values[2].(string)
	}
	var expression strings.Builder
	for rest != "" {
		part := nextLikePart(rest, escape)
		rest = rest[len(part):]
		switch part {
		case "%":
			expression.WriteString(".*")
		case "_":
			expression.WriteString(".")
		case escape:
			expression.WriteString(regexp.QuoteMeta(part))
		default:
			expression.WriteString(regexp.QuoteMeta(strings.TrimPrefix(part, escape)))
		}
	}
	matches, err := regexp.MatchString("(?s)^"+expression.String()+"$", subject)
	if err != nil {
		return Undecided{}
	}
	return matches
}
