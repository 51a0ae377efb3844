package broker

import (
	"regexp"
	"strings"

	"fletch/config"
)

// Wildcards is the syntax in which a broker's addresses stand for others.
// Management does not tell it, so it comes from fletch's configuration.
type Wildcards config.Wildcards

// Wildcards returns the broker's syntax.
func (r *Reader) Wildcards() Wildcards { return Wildcards(r.c.Wildcards.OrDefault()) }

// In reports whether an address may get the messages of others.
func (w Wildcards) In(address string) bool {
	return strings.ContainsAny(address, w.AnyWords+w.SingleWord)
}

// Covers reports whether a source is this address, or a wildcard for it.
func (w Wildcards) Covers(source, address string) bool {
	words := strings.Split(address, w.Delimiter)
	// matched[n] says that the source so far can stand for the first n words.
	matched := make([]bool, len(words)+1)
	matched[0] = true
	for part := range strings.SplitSeq(source, w.Delimiter) {
		next := make([]bool, len(matched))
		next[0] = part == w.AnyWords && matched[0]
		for i, word := range words {
			if part == w.AnyWords {
				next[i+1] = matched[i+1] || next[i]
			} else {
				next[i+1] = matched[i] && (part == w.SingleWord || part == word)
			}
		}
		matched = next
	}
	return matched[len(words)]
}

// foreignWildcard matches a word that is a wildcard only in a syntax other than the default, such as MQTT's.
var foreignWildcard = regexp.MustCompile(`(^|/)[+#*>]/|/[+#*>]$|(^|\.)[+>]\.|\.[+>]$`)

// SuggestsOtherSyntax reports whether an address looks like a wildcard that the default syntax does not know.
func SuggestsOtherSyntax(address string) bool { return foreignWildcard.MatchString(address) }
