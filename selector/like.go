package selector

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxPercents bounds the % wildcards in one pattern. The broker matches by
// backtracking, so its time can grow as the length of the value to the power
// of their number. From 2.57.0 it has this limit itself.
const maxPercents = 5

// likePattern checks a pattern, and returns it without any % that repeats
// another in the same run of wildcards: %%a%_% becomes %a%_. That matches the
// same values, and spares the broker a search through every way to split the run.
func (p *parser) likePattern(subject, pattern *node, escape string) (string, error) {
	var out strings.Builder
	percents, underscores := 0, 0
	searches := 0 // runs with a % that have text after them
	afterPercent := false
	for rest := pattern.text; rest != ""; {
		part := nextLikePart(rest, escape)
		rest = rest[len(part):]
		switch {
		case part == "%" && afterPercent:
			continue
		case part == "%":
			percents, afterPercent = percents+1, true
		case part == "_":
			underscores++
		case part == escape+escape && escape < "\x10" && strings.IndexAny(rest, "0123456789abcdefABCDEF") != 0:
			// The broker writes it into a regular expression as \x and a single digit.
			return "", p.errorf(pattern.offset, `the broker cannot match this ESCAPE character itself. Choose a visible one, such as \.`)
		case afterPercent:
			searches, afterPercent = searches+1, false
		}
		out.WriteString(part)
	}
	switch {
	case percents > maxPercents:
		return "", p.errorf(pattern.offset, "this pattern has more than %d %% wildcards, which could keep the broker busy for hours. Use fewer, or join several LIKE tests with AND.", maxPercents)
	case searches > 1 && subject.kind != nameNode:
		// Otherwise a selector could bring its own long, repetitive value to search.
		return "", p.errorf(pattern.offset, "this pattern searches a calculated value more than once, which could keep the broker busy for hours. Put a name before LIKE, or use fewer %% wildcards.")
	case underscores > maxHeight:
		return "", p.errorf(pattern.offset, "this pattern has more than %d _ wildcards, which could overflow the broker's stack. Use %% for a long run.", maxHeight)
	}
	return out.String(), nil
}

// nextLikePart returns the first character of a pattern, with the second if
// the first escapes it. Only %, _ and the escape itself can be escaped.
func nextLikePart(pattern, escape string) string {
	if escape != "" {
		for _, escaped := range []string{"%", "_", escape} {
			if strings.HasPrefix(pattern, escape+escaped) {
				return escape + escaped
			}
		}
	}
	_, size := utf8.DecodeRuneInString(pattern)
	return pattern[:size]
}

func isOneJavaChar(s string) bool { return len(utf16.Encode([]rune(s))) == 1 }
