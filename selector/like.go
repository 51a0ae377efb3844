package selector

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxGaps bounds the % wildcards that have text after them in one pattern. The
// broker matches by backtracking, so its time can grow as the length of the
// value to the power of their number.
const maxGaps = 5

// likePattern returns the pattern without any % that repeats another in the
// same run of wildcards: %%a%_% becomes %a%_. That matches the same values,
// and spares the broker a search through every way to split the run.
func (p *parser) likePattern(pattern *node, escape string) (string, error) {
	var out strings.Builder
	gaps, inGap := 0, false
	for rest := pattern.text; rest != ""; {
		part := nextLikePart(rest, escape)
		rest = rest[len(part):]
		switch {
		case part == "%" && inGap:
			continue
		case part == "%":
			inGap = true
		case part == escape+escape && escape < "\x10" && strings.IndexAny(rest, "0123456789abcdefABCDEF") != 0:
			// The broker writes it into a regular expression as \x and a single digit.
			return "", p.errorf(pattern.offset, `the broker cannot match this ESCAPE character itself. Choose a visible one, such as \.`)
		case part != "_" && inGap:
			gaps, inGap = gaps+1, false
		}
		out.WriteString(part)
	}
	if gaps > maxGaps {
		return "", p.errorf(pattern.offset, "this pattern has more than %d %% wildcards with text after them, which could keep the broker busy for hours. Use fewer, or join several LIKE tests with AND.", maxGaps)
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
