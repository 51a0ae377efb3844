package selector

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"fletch/report"
)

const (
	convertPrefix    = "convert_string_expressions:"
	hyphenatedPrefix = "hyphenated_props:"
)

// source is a selector as it was typed. Offsets count bytes from its start.
type source struct {
	text string
	// start is the offset of the expression, after blanks and prefixes.
	start      int
	convert    bool
	hyphenated bool
}

// newSource trims the text and reads its prefixes as the broker does: with
// nothing between them, and the last of a kind winning.
func newSource(text string) source {
	src := source{text: strings.TrimRightFunc(text, isTrimmed)}
	rest := strings.TrimLeftFunc(src.text, isTrimmed)
	for {
		word, negated := strings.CutPrefix(rest, "no_")
		if after, ok := strings.CutPrefix(word, convertPrefix); ok {
			src.convert, rest = !negated, after
		} else if after, ok := strings.CutPrefix(word, hyphenatedPrefix); ok {
			src.hyphenated, rest = !negated, after
		} else {
			src.start = len(src.text) - len(rest)
			return src
		}
	}
}

// isTrimmed reports whether the broker trims r from the ends of a filter.
func isTrimmed(r rune) bool { return r <= ' ' }

// errorf returns an InvalidSelector error. The format gives the cause,
// starting in lower case, and then the remedy.
func (s source) errorf(offset int, format string, args ...any) error {
	return report.Errorf(report.InvalidSelector, "The selector is not valid at %s: %s", s.position(offset), fmt.Sprintf(format, args...))
}

// position describes an offset in characters, counted from 1.
func (s source) position(offset int) string {
	before := s.text[:offset]
	if !strings.ContainsAny(s.text, "\r\n") {
		return fmt.Sprintf("character %d", utf8.RuneCountInString(before)+1)
	}
	before = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(before)
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("line %d, column %d", strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
}
