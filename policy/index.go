package policy

import (
	"slices"
	"strings"

	"fletch/pattern"
)

// QueueIndex is Queues for testing thousands of queues against thousands of patterns.
type QueueIndex struct {
	all bool
	// byPrefix holds each pattern under the text that its matches start with, and
	// prefixLengths the lengths of those texts, ascending.
	byPrefix      map[string][]pattern.Pattern
	prefixLengths []int
}

// Index is On as an index. It is made once, so ask only about configured brokers.
func (r *Rights) Index(p Permission, environment, broker string) *QueueIndex {
	key := [3]string{string(p), environment, broker}
	if known, ok := r.indexes.Load(key); ok {
		return known.(*QueueIndex)
	}
	index := &QueueIndex{}
	for _, queue := range r.On(p, environment, broker) {
		index.add(queue)
	}
	r.indexes.Store(key, index)
	return index
}

func (q *QueueIndex) add(p pattern.Pattern) {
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
func (q *QueueIndex) Any() bool { return q.all || len(q.byPrefix) > 0 }

// HasAll reports whether the set holds every queue, whatever its name.
func (q *QueueIndex) HasAll() bool { return q.all }

// Has reports whether the set holds the queue with this name and address.
func (q *QueueIndex) Has(queue, address string) bool {
	return q.all || q.matches(queue) || address != queue && q.matches(address)
}

func (q *QueueIndex) matches(name string) bool {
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
