package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/watch"
)

// watchedQueues is the most that are polled on the short interval.
const watchedQueues = 200

// history cannot wait an hour, so a child feeds fletch's own History from a
// simulated clock. What a real server needs besides is measured, and added.
func (b *liveBench) history(ctx context.Context) error {
	s, err := b.serve(ctx, b.artemis.URL)
	if err != nil {
		return err
	}
	_, err = medians(ctx, 10, s.probe(`{ queueDepths(filter: {names: ["team*"]}) { `+statsFields+` } }`, `"depth"`, allQueues))
	time.Sleep(2 * config.Default().Poll.Inventory)
	serverMiB := peakKiB(s.process.Process.Pid) / 1024
	if s.stop(); err != nil {
		return err
	}

	fmt.Println("\n| Queues with an hour of history | Held | Peak resident | With the rest of a server |\n|---|---|---|---|")
	for _, c := range []struct {
		queues int
		kind   string
	}{{allQueues / 10, "busy"}, {allQueues, "busy"}, {allQueues, "idle"}} {
		child, line, err := startChild(ctx, "history", strconv.Itoa(c.queues), c.kind)
		if err != nil {
			return err
		}
		child.stop()
		var heldMiB, peakMiB float64
		if _, err := fmt.Sscan(line, &heldMiB, &peakMiB); err != nil {
			return err
		}
		fmt.Printf("| %d, %s | %.1f MiB | %.0f MiB | %.0f MiB |\n", c.queues, c.kind, heldMiB, peakMiB, peakMiB+serverMiB)
	}
	return nil
}

// fillHistory records an hour and a half at the default intervals, so that the
// oldest is being dropped. It prints the heap that is held, and the growth of the peak.
func fillHistory(queues int, busy bool) error {
	heapMiB := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	samples := make([]*watch.Sample, queues)
	for i := range samples {
		name := teamQueue(i/queuesPerTeam, i%queuesPerTeam)
		samples[i] = &watch.Sample{Queue: broker.Queue{QueueRef: broker.QueueRef{Name: name, Address: name}}, InRate: new(0.0)}
	}
	heap, peak := heapMiB(), peakKiB(os.Getpid())

	history, every, now := watch.NewHistory("bench", "bench"), config.Default().Poll, time.Now()
	for elapsed := time.Duration(0); elapsed < 90*time.Minute; elapsed += every.Watched {
		now = now.Add(every.Watched)
		sweep, read := elapsed%every.Inventory == 0, watchedQueues
		if sweep {
			read = queues
		}
		for i := range read {
			next := *samples[i] // a poll makes garbage too
			if next.Time = now; busy {
				churn(&next.Counters)
			}
			samples[i] = &next
			history.Record(&next)
		}
		if sweep {
			history.Swept(now)
		}
	}

	rows := 0
	for past := range history.Queues(func(*broker.Queue, watch.Purpose) bool { return true }, watch.Span{From: now.Add(-time.Hour), To: now}) {
		rows += len(past)
	}
	if least := queues * int(time.Hour/every.Inventory); rows < least {
		return fmt.Errorf("the last hour has %d rows, and should have %d or more", rows, least)
	}
	fmt.Println(heapMiB()-heap, (peakKiB(os.Getpid())-peak)/1024)
	runtime.KeepAlive(history)
	runtime.KeepAlive(samples)
	return nil
}

// churn has up to a thousand messages of a kilobyte come, and as many go.
func churn(c *broker.Counters) {
	came := rand.Int64N(1000)
	went := min(rand.Int64N(1000), c.Depth+came)
	c.Added, c.Acknowledged, c.Depth = c.Added+came, c.Acknowledged+went, c.Depth+came-went
	c.InFlight, c.Bytes = min(c.Depth, rand.Int64N(50)), c.Depth*1000
}
