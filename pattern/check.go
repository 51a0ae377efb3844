package pattern

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const noBreakSpace = '\u00a0'

// Check refuses a pattern that would not match what its author sees in it. Call
// it before a pattern is stored. The error names the cause and the remedy.
func Check(text string) error {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return errors.New("the pattern is empty and would match nothing; write * to match every name")
	case !utf8.ValidString(text):
		return errors.New("the pattern is not valid UTF-8; type it again")
	case trimmed != text:
		return fmt.Errorf("the pattern %q has space at its start or end, which a name would need too; write %q", text, trimmed)
	}
	var previous rune
	for _, r := range text {
		// Emoji and scripts such as Persian are spelled with joiners.
		joins := unicode.Is(unicode.Join_Control, r) && previous > unicode.MaxASCII
		previous = r
		if !joins && (r == noBreakSpace || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)) {
			return fmt.Errorf("the pattern %q holds the invisible character %U; remove it, or write * in its place", text, r)
		}
	}
	return nil
}
