package watch

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// mostWatched bounds the queues of one broker that are polled on the short
// interval. The rest keep up on the inventory's.
const mostWatched = 200

// watchList counts the subscribers who are being shown each queue.
type watchList struct {
	mu      sync.Mutex
	viewers map[string]int
}

func (w *watchList) add(names []string) (remove func()) {
	w.count(names, 1)
	return func() { w.count(names, -1) }
}

func (w *watchList) count(names []string, by int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.viewers == nil {
		w.viewers = map[string]int{}
	}
	for _, name := range names {
		if w.viewers[name] += by; w.viewers[name] == 0 {
			delete(w.viewers, name)
		}
	}
}

// names lists the queues to poll, preferring those with the most viewers.
func (w *watchList) names() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := slices.SortedFunc(maps.Keys(w.viewers), func(a, b string) int {
		return cmp.Or(cmp.Compare(w.viewers[b], w.viewers[a]), cmp.Compare(a, b))
	})
	return names[:min(len(names), mostWatched)]
}
