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

// attention is what one subscription shares out among the queues that it shows,
// so that a list of thousands cannot crowd out someone who watches one.
const attention = 1 << 30

// watchList sums the attention that each queue is being given.
type watchList struct {
	mu    sync.Mutex
	given map[string]int64
}

func (w *watchList) add(names []string) (remove func()) {
	each := attention/int64(len(names)+1) + 1
	w.count(names, each)
	return func() { w.count(names, -each) }
}

func (w *watchList) count(names []string, by int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.given == nil {
		w.given = map[string]int64{}
	}
	for _, name := range names {
		if w.given[name] += by; w.given[name] == 0 {
			delete(w.given, name)
		}
	}
}

// names lists the queues to poll, preferring those with the most attention.
func (w *watchList) names() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := slices.SortedFunc(maps.Keys(w.given), func(a, b string) int {
		return cmp.Or(cmp.Compare(w.given[b], w.given[a]), cmp.Compare(a, b))
	})
	return names[:min(len(names), mostWatched)]
}
