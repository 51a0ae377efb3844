package pattern

import (
	"slices"
	"strings"
)

// MostHashes is how many words of a pattern may be `#` if it is to have Globs. Each doubles their number.
const MostHashes = 4

// Globs spells the pattern out as alternatives that have only `*`, which
// together match the same names. It returns none for one with over MostHashes.
func (p Pattern) Globs() []string {
	if p.all {
		return []string{"*"}
	}
	alternatives := [][]string{nil}
	for word := range strings.SplitSeq(p.text, ".") {
		var next [][]string
		for _, words := range alternatives {
			if word == "#" {
				next = append(next, words, append(slices.Clone(words), "*"))
			} else {
				next = append(next, append(words, word))
			}
		}
		if alternatives = next; len(next) > 1<<MostHashes {
			return nil
		}
	}
	globs := make([]string, len(alternatives))
	for i, words := range alternatives {
		globs[i] = strings.Join(words, ".")
	}
	return slices.Compact(slices.Sorted(slices.Values(globs)))
}

// Contains reports whether p plainly matches every name that other does.
func (p Pattern) Contains(other Pattern) bool {
	// No literal part of p is a star, so only a wildcard of its own can match one.
	globs := other.Globs()
	return p.all || len(globs) > 0 && !slices.ContainsFunc(globs, func(glob string) bool { return !p.Match(glob) })
}
