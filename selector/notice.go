package selector

import (
	"slices"
	"strings"

	"fletch/report"
)

// traps returns notices for what is valid, but often not what was meant. Each
// code is given at most once.
func traps(src source, tokens []token, root *node) []report.Notice {
	return slices.Concat(
		numericComparison(src, root),
		headerMismatch(src, root),
		propertyComparison(root),
		headerLookalike(root),
		notPrecedence(src, root),
		hyphenSubtracts(src, tokens),
		dashesNotComment(src, tokens),
		xquery(root),
	)
}

func numericComparison(src source, root *node) []report.Notice {
	if src.convert {
		return nil
	}
	var names list
	root.walk(func(n *node) {
		n.comparisons(func(subject, other *node) {
			if isNumeric(other) {
				addProperties(&names, subject)
			}
		})
	})
	if len(names) == 0 {
		return nil
	}
	return []report.Notice{report.Infof("NUMERIC_COMPARISON",
		"The selector compares %s with a number. A String property is never equal to, less than or greater than a number, even if it holds digits. "+
			"For String properties, put single quotes around the value, or start the selector with %s to compare them as numbers.", names, convertPrefix)}
}

// isNumeric reports whether n is meant as a number. A + may also join strings.
func isNumeric(n *node) bool {
	if n.text == "+" && n.kind == sumNode {
		return slices.ContainsFunc(n.operands, isNumeric)
	}
	return n.kind == numberNode || n.isArithmetic() || n.kind == nameNode && headers[n.text] == numberNode
}

// addProperties adds the properties that a value is calculated from.
func addProperties(names *list, n *node) {
	if _, isHeader := headers[n.text]; n.kind == nameNode && !isHeader {
		names.add(renderName(n.text))
	}
	if n.isArithmetic() {
		for _, operand := range n.operands {
			addProperties(names, operand)
		}
	}
}

func headerMismatch(src source, root *node) []report.Notice {
	var facts list
	root.walk(func(n *node) {
		n.comparisons(func(subject, other *node) {
			holds, isHeader := headers[subject.text]
			if subject.kind != nameNode || !isHeader || !other.isLiteral() {
				return
			}
			converted := src.convert && n.kind != likeNode && n.kind != inNode
			switch {
			case subject.text == durableHeader:
				if !canBeDurability(n, other.text) {
					facts.add("AMQDurable is 'DURABLE' or 'NON_DURABLE'")
				}
			case other.kind == holds || converted:
			case holds == numberNode:
				facts.add(subject.text + " is a number")
			default:
				facts.add(subject.text + " is a string")
			}
		})
	})
	if len(facts) == 0 {
		return nil
	}
	return []report.Notice{report.Warnf("HEADER_MISMATCH", "The selector compares a header with a value that it never has: %s.", facts)}
}

// canBeDurability gives a pattern the benefit of the doubt, unless it is aimed at the JMS values.
func canBeDurability(comparison *node, text string) bool {
	if comparison.kind == likeNode && strings.ContainsAny(text, "%_") {
		return !strings.Contains(text, "P")
	}
	return text == "DURABLE" || text == "NON_DURABLE"
}

// propertyComparison does not name the properties: one is probably a value.
func propertyComparison(root *node) []report.Notice {
	found := false
	root.walk(func(n *node) {
		found = found || n.kind == equalNode && n.operands[0].kind == nameNode && n.operands[1].kind == nameNode
	})
	if !found {
		return nil
	}
	return []report.Notice{report.Warnf("PROPERTY_COMPARISON",
		"The selector compares two properties, which are also equal when a message has neither. "+
			"A word in double quotes or in none is a property's name. If you meant text, put single quotes around it, as in type = 'order'.")}
}

func headerLookalike(root *node) []report.Notice {
	var sentences list
	root.walk(func(n *node) {
		if n.kind != nameNode {
			return
		}
		if why := notAHeader(n.text); why != "" {
			sentences.add(why)
		}
	})
	if len(sentences) == 0 {
		return nil
	}
	return []report.Notice{report.Warnf("NOT_A_HEADER", "The broker takes an unknown header for a property that messages lack. %s", strings.Join(sentences, " "))}
}

func notPrecedence(src source, root *node) []report.Notice {
	var not *node
	root.walk(func(n *node) {
		isTest := n.kind == equalNode || n.kind == isNullNode || n.kind == likeNode
		if not == nil && isTest && n.operands[0].kind == notNode {
			not = n.operands[0]
		}
	})
	if not == nil {
		return nil
	}
	return []report.Notice{report.Warnf("NOT_PRECEDENCE",
		"The NOT at %s applies only to what directly follows it: the broker reads NOT a = 1 as (NOT a) = 1. To negate the whole test, write NOT (a = 1).", src.position(not.offset))}
}

func hyphenSubtracts(src source, tokens []token) []report.Notice {
	for i := 2; i < len(tokens); i++ {
		left, minus, right := tokens[i-2], tokens[i-1], tokens[i]
		if left.kind == nameToken && minus.is("-") && right.kind == nameToken && left.end+1 == right.start {
			return []report.Notice{report.Warnf("HYPHEN_SUBTRACTS",
				`The hyphen at %s subtracts one property from another. If it is part of a name, put double quotes around the name, as in "content-type".`, src.position(minus.start))}
		}
	}
	return nil
}

func dashesNotComment(src source, tokens []token) []report.Notice {
	for i := 1; i < len(tokens); i++ {
		if first := tokens[i-1]; first.is("-") && tokens[i].is("-") && first.end == tokens[i].start {
			return []report.Notice{report.Warnf("DASHES_NOT_COMMENT",
				"The -- at %s is two minus signs, because it starts a comment only when another line follows. Write a comment as /* ... */.", src.position(first.start))}
		}
	}
	return nil
}

func xquery(root *node) []report.Notice {
	found := false
	root.walk(func(n *node) { found = found || n.kind == bodyNode && n.text == "XQUERY" })
	if !found {
		return nil
	}
	return []report.Notice{report.Warnf("XQUERY_NEVER_MATCHES", "The broker accepts XQUERY, but it is false for every message. Use XPATH.")}
}

// list collects the first few distinct items for a notice.
type list []string

const maxListed = 10

func (l *list) add(item string) {
	if len(*l) < maxListed && !slices.Contains(*l, item) {
		*l = append(*l, item)
	}
}

// String writes a list that is not empty as "a, b and c".
func (l list) String() string {
	last := len(l) - 1
	if last == 0 {
		return l[0]
	}
	return strings.Join(l[:last], ", ") + " and " + l[last]
}
