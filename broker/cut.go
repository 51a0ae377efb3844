package broker

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// defaultCut is the default of management-message-attribute-size-limit.
const defaultCut = 256

// cutLimit is the length at which management cuts bodies and properties: text
// in UTF-16 units, with a mark, and bytes with none.
type cutLimit struct {
	// units is -1 for no limit. If it is not known it is the default.
	units int
	known bool
}

// learnFrom finds an unknown limit in the broker's printed list of a message's
// properties. That ends in a brace unless it was cut, so a mark there is real.
func (l cutLimit) learnFrom(printed string) cutLimit {
	if kept, marked := splitMark(printed); marked && !l.known {
		return cutLimit{units: utf16Length(kept), known: true}
	}
	return l
}

// text takes the broker's mark off a value that it cut. A value that merely
// ends like the mark is told apart by its length.
func (l cutLimit) text(value string) (kept string, whole bool) {
	kept, marked := splitMark(value)
	if !marked || l.units < 0 {
		return value, true
	}
	if length := utf16Length(kept); length < l.units || length > l.units && l.known {
		return value, true
	}
	// Half of a surrogate pair arrives as the replacement character.
	return strings.TrimSuffix(kept, string(utf8.RuneError)), false
}

// wholeBytes reports whether an array of this length was certainly not cut.
func (l cutLimit) wholeBytes(length int) bool { return l.units < 0 || length < l.units }

// splitMark finds the ", + N more" with which the broker ends a text that it cut.
func splitMark(value string) (kept string, marked bool) {
	rest, ok := strings.CutSuffix(value, " more")
	if !ok {
		return value, false
	}
	at := strings.LastIndex(rest, ", + ")
	if at < 0 {
		return value, false
	}
	if _, err := strconv.ParseUint(rest[at+len(", + "):], 10, 31); err != nil {
		return value, false
	}
	return rest[:at], true
}

func hasMark(value string) bool {
	_, marked := splitMark(value)
	return marked
}

func utf16Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}
