package policy

import (
	"slices"
	"strings"

	"fletch/pattern"
)

// Queues is a set of queues on one broker, for testing thousands against
// thousands of patterns. The zero Queues is empty.
type Queues struct {
	all bool
	// byPrefix holds each pattern under the text that its matches start with, and
	// prefixLengths the lengths of those texts, ascending.
	byPrefix      map[string][]pattern.Pattern
	prefixLengths []int
}

func (q *Queues) add(p pattern.Pattern) {
	if p.MatchesAll() {
		q.all = true
		return
	}
	prefix := p.String()
	if wildcard := strings.IndexAny(prefix, "*#"); wildcard >= 0 {
		prefix = strings.TrimSuffix(prefix[:wildcard], ".") // orders.# also matches orders
	}
	if q.byPrefix == nil {
		q.byPrefix = map[string][]pattern.Pattern{}
	}
	q.byPrefix[prefix] = append(q.byPrefix[prefix], p)
	if at, known := slices.BinarySearch(q.prefixLengths, len(prefix)); !known {
		q.prefixLengths = slices.Insert(q.prefixLengths, at, len(prefix))
	}
}

// Any reports whether the set could hold a queue.
func (q Queues) Any() bool { return q.all || len(q.byPrefix) > 0 }

// Has reports whether the set holds the queue with this name and address.
func (q Queues) Has(queue, address string) bool {
	return q.all || q.matches(queue) || address != queue && q.matches(address)
}

func (q Queues) matches(name string) bool {
	for _, length := range q.prefixLengths {
		if length > len(name) {
			break
		}
		for _, p := range q.byPrefix[name[:length]] {
			if p.Match(name) {
				return true
			}
		}
	}
	return false
}
