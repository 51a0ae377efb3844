// Package pattern matches the names of environments, brokers and queues.
//
// A `*` stands for any run of characters, dots and slashes included. So does a
// `#` that is a whole dot-separated word, and it may also stand for no words at
// all: `orders.#` matches `orders`. Everything else is literal, and case matters.
package pattern

import (
	"slices"
	"strings"
)

// Pattern is a compiled pattern, safe for concurrent use. The zero Pattern
// matches only the empty name.
type Pattern struct {
	text string
	all  bool
	// head is the literal text before the first wildcard.
	head string
	// parts holds the literal text after each wildcard.
	parts []part
	// moreWords is a closing `.#`: the rest may stop at the end of any word.
	moreWords bool
}

type part struct {
	text string
	// startsWord is set after a `#`, which skips whole words only.
	startsWord bool
}

// Compile prepares text for matching. Any text is a pattern.
func Compile(text string) Pattern {
	words := strings.Split(text, ".")
	if matchesAll(words) {
		return Pattern{text: text, all: true}
	}
	p := Pattern{text: text}
	for words[len(words)-1] == "#" {
		words, p.moreWords = words[:len(words)-1], true
	}
	parts := []part{{}}
	for i, word := range words {
		if word == "#" {
			parts = append(parts, part{startsWord: true})
			continue
		}
		if i < len(words)-1 {
			word += "."
		}
		pieces := strings.Split(word, "*")
		parts[len(parts)-1].text += pieces[0]
		for _, piece := range pieces[1:] {
			parts = append(parts, part{text: piece})
		}
	}
	p.head, p.parts = parts[0].text, parts[1:]
	return p
}

// matchesAll reports whether the words are `#`s and at most one run of stars.
func matchesAll(words []string) bool {
	rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "#" })
	return len(rest) == 0 || len(rest) == 1 && rest[0] != "" && strings.Trim(rest[0], "*") == ""
}

// Match reports whether the pattern matches the whole name. It does not
// allocate, and never backtracks: the earliest place for a part is the best.
func (p Pattern) Match(name string) bool {
	if p.all {
		return true
	}
	if !strings.HasPrefix(name, p.head) {
		return false
	}
	at := len(p.head)
	if len(p.parts) == 0 {
		return at == len(name) || p.moreWords && name[at] == '.'
	}
	last := p.parts[len(p.parts)-1]
	for _, part := range p.parts[:len(p.parts)-1] {
		start := part.index(name, at)
		if start < 0 {
			return false
		}
		at = start + len(part.text)
	}
	if p.moreWords {
		for start := last.index(name, at); start >= 0; start = last.index(name, start+1) {
			if end := start + len(last.text); end == len(name) || name[end] == '.' {
				return true
			}
		}
		return false
	}
	start := len(name) - len(last.text)
	return start >= at && name[start:] == last.text && last.mayStart(name, start)
}

// index returns the first place in name, at or after from, where the part fits, or -1.
func (p part) index(name string, from int) int {
	for from <= len(name) {
		i := strings.Index(name[from:], p.text)
		if i < 0 {
			break
		}
		if p.mayStart(name, from+i) {
			return from + i
		}
		from += i + 1
	}
	return -1
}

func (p part) mayStart(name string, at int) bool {
	return !p.startsWord || at == 0 || name[at-1] == '.'
}

// MatchesAll reports whether the pattern matches every name, as `*`, `#` and `**` do.
func (p Pattern) MatchesAll() bool { return p.all }

// Literal returns the one name that a pattern with no wildcard matches.
func (p Pattern) Literal() (name string, ok bool) {
	if p.all || p.moreWords || len(p.parts) > 0 {
		return "", false
	}
	return p.head, true
}

// String returns the text that was compiled.
func (p Pattern) String() string { return p.text }
