package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"fletch/devtools/localbroker"
)

const (
	// floodTime is how long each flood lasts.
	floodTime = 8 * time.Second
	// memoryGoal is the most that a server with the default limits may have resident, in bytes.
	memoryGoal = 512e6
	// historySweeps of all queues make 95,000 rows.
	historySweeps = 19
)

// memoryBench floods one server with requests that are each within its limits.
type memoryBench struct {
	liveBench
	server *server
	// historyUntil is the time of the last sweep that was waited for.
	historyUntil time.Time
}

func benchMemory(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	b := &memoryBench{liveBench: liveBench{s, artemis, dir}}
	if err := errors.Join(b.fill(ctx), b.fillLarge(ctx)); err != nil {
		return err
	}
	fmt.Println("\n| Load | Peak resident | Share of 512 MB | Answered | `SERVER_BUSY` | `LIMIT_EXCEEDED` | Small requests failed | Their longest wait |")
	fmt.Println("|---|---|---|---|---|---|---|---|")
	for _, l := range b.loads() {
		if !s.only.MatchString(l.name) {
			continue
		}
		if err := b.measure(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

func (b *memoryBench) fillLarge(ctx context.Context) error {
	for _, q := range []struct {
		name    string
		n       int
		message localbroker.Message
	}{
		{"large", 6, localbroker.Message{Text: strings.Repeat("x", 5e6)}},
		{"binary", 8, localbroker.Message{Bytes: bytes.Repeat([]byte{0xff}, 8<<20-1024)}},
		{"page", 1000, localbroker.Message{Text: strings.Repeat("x", 200), Properties: manyProperties(30)}},
		{"published", 0, localbroker.Message{}},
	} {
		err := b.artemis.CreateQueue(ctx, localbroker.Queue{Name: q.name})
		if err == nil && q.n > 0 {
			err = b.artemis.SendMany(ctx, q.name, q.n, q.message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func manyProperties(n int) map[string]any {
	properties := map[string]any{}
	for i := range n {
		properties[fmt.Sprint("p", i)] = strings.Repeat("v", 200)
	}
	return properties
}

// awaitSweeps waits until the history has so many sweeps of all queues.
func (b *memoryBench) awaitSweeps(ctx context.Context, sweeps int) error {
	for rows := 0; rows < sweeps; time.Sleep(200 * time.Millisecond) {
		var data struct{ QueueHistory []struct{ Time time.Time } }
		err := b.server.ask(ctx, fmt.Sprintf(`{ queueHistory(filter: {names: %q}, from: 0) { time } }`, teamQueue(0, 1)), &data)
		if err != nil {
			return err
		}
		if rows = min(len(data.QueueHistory), sweeps); rows > 0 {
			b.historyUntil = data.QueueHistory[rows-1].Time
		}
	}
	return nil
}

func (b *memoryBench) peakMB() float64 { return peakKiB(b.server.process.Process.Pid) * 1024 / 1e6 }

// measure runs one load on a new server, while a small request is sent ten times a second.
func (b *memoryBench) measure(ctx context.Context, l load) (err error) {
	// Sweeps come faster than by default, so that the history fills sooner.
	b.server, err = startServerWith(ctx, b.binary, b.dir, "poll: {inventory: 1s}", b.artemis, "amqp: "+b.artemis.AMQPURL)
	if err != nil {
		return err
	}
	defer b.server.stop()
	sweeps := 1
	if l.needsHistory() {
		sweeps = historySweeps
	}
	if err := b.awaitSweeps(ctx, sweeps); err != nil {
		return err
	}
	flooding, stop := context.WithTimeout(ctx, floodTime)
	defer stop()
	f := &flood{server: b.server}
	var running sync.WaitGroup
	running.Go(func() {
		l.run(flooding, f)
		stop()
	})

	var sent, failed int
	var longest time.Duration
	small := b.server.probe("{ viewer { subject } queueDepths(first: 20) { depth } }", `"depth"`, 20)
	for ; flooding.Err() == nil; time.Sleep(100 * time.Millisecond) {
		took, err := small.once(ctx, &bytes.Buffer{})
		sent, longest = sent+1, max(longest, took)
		if err != nil {
			failed++
		}
	}
	running.Wait()
	fmt.Printf("| %s | %.0f MB | %.2f | %d | %d | %d | %d of %d | %.2f s |\n",
		l.name, b.peakMB(), b.peakMB()*1e6/memoryGoal, f.answered, f.busy, f.exceeded, failed, sent, longest.Seconds())
	return cmp.Or(f.err, b.awaitRest(ctx))
}

// awaitRest waits until the load has given back all that it held, and fails if it does not.
func (b *memoryBench) awaitRest(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		held, err := b.server.memoryHeld(ctx)
		if err != nil || held == 0 {
			return err
		}
	}
	return errors.New("a minute after the load, memory is still held")
}
