package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// PaceCollector keeps garbage from taking the process far past a budget of this
// size, until ctx ends. Left alone, Go lets the heap grow to twice what is live.
//
// A fixed limit would not do: sockets and history lie outside the budget, and
// where they alone reach the limit, the collector would never rest.
func PaceCollector(ctx context.Context, budget int) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const (
		// idleServer is room for what a server holds with no callers.
		idleServer = 64 << 20
		// leastGarbage is the room that is always left above what is in use.
		leastGarbage = 48 << 20
	)
	needed := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"},
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		metrics.Read(needed)
		var inUse int64
		for _, sample := range needed {
			inUse += int64(sample.Value.Uint64())
		}
		limit := max(int64(budget)+idleServer, inUse+max(leastGarbage, inUse/6))
		if limit != debug.SetMemoryLimit(-1) {
			debug.SetMemoryLimit(limit)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
