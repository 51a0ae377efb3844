package server

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Work is heavy once it has resolved so many fields, or if it is a subscription to so many rows.
	heavyFields, heavyRows = 2000, 200
	// turnLength is how long heavy work keeps its turn, even if it spends that waiting.
	turnLength = 10 * time.Millisecond
)

// turns lets only as much heavy work run at once as there are processors. Go treats
// all goroutines alike, so a small request would wait behind each of thousands.
type turns chan struct{}

func newTurns() turns { return make(turns, runtime.GOMAXPROCS(0)) }

// take waits for a turn, which lasts for turnLength or until end is called. Meanwhile has is true.
func (t turns) take(has *atomic.Bool) (end func()) {
	t <- struct{}{}
	has.Store(true)
	end = sync.OnceFunc(func() {
		has.Store(false)
		<-t
	})
	time.AfterFunc(turnLength, end)
	return end
}
