package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"fletch/devtools/localbroker"
)

// The queues of a run. Each is made anew for it, except the bystander.
const (
	source    = "bench.source"
	bystander = "bystander"
	// warmUp is how many messages each case is run on first, for the broker's compiler.
	warmUp = 20_000
)

var targets = []string{"bench.a", "bench.b", "bench.c"}

// bulkCase is one piece of work, as the broker does it in one call and as fletch paces it.
type bulkCase struct {
	name string
	// origins is how many queues the messages came from, and share how many of every three it takes.
	origins, share int
	signature      string
	arguments      []any
	mutation, with string
}

const (
	moveSignature = "moveMessages(java.lang.String,java.lang.String)"
	matchAll      = `match: {broker: "bench", queue: "bench.source", all: true}`
)

var bulkCases = []bulkCase{
	{"move everything", 1, 3, moveSignature, []any{"", targets[0]}, "bulkMove", matchAll + `, target: "bench.a"`},
	{"retry to one origin", 1, 3, "retryMessages()", nil, "bulkRetry", matchAll},
	{"retry to three origins", 3, 3, "retryMessages()", nil, "bulkRetry", matchAll},
	{"delete everything", 1, 3, "removeAllMessages()", nil, "bulkDelete", matchAll},
	{"move one in three", 1, 1, moveSignature, []any{"third = 0", targets[0]}, "bulkMove", `match: {broker: "bench", queue: "bench.source", selector: "third = 0"}, target: "bench.a"`},
}

// bulkBench runs the cases at one size.
type bulkBench struct {
	artemis *localbroker.Broker
	server  *server
	paging  bool
}

func benchBulk(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	if err := errors.Join(artemis.CreateQueue(ctx, localbroker.Queue{Name: bystander}), artemis.SendMany(ctx, bystander, 10)); err != nil {
		return err
	}
	for _, size := range []struct {
		messages, repeat int
		paging           bool
	}{{s.memory, s.repeat, false}, {s.paging, 1, true}} {
		if size.messages == 0 {
			continue
		}
		server, err := startServerWith(ctx, s.binary, dir, "log: {level: debug}, "+patient, artemis)
		if err != nil {
			return err
		}
		fmt.Printf("\n%d messages, paging: %v\n\n", size.messages, size.paging)
		err = (&bulkBench{artemis, server, size.paging}).runAll(ctx, s, size.messages, size.repeat)
		fmt.Println("\nfletch's peak memory:", server.peakMemory())
		if server.stop(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bulkBench) runAll(ctx context.Context, s settings, n, repeat int) error {
	fmt.Println("| Work | One go | Paced | Time ratio | 95% wait, one go | 95% wait, paced | Wait ratio | Longest wait | Median batch | fletch's CPU | Receipts add |\n|---|---|---|---|---|---|---|---|---|---|---|")
	for _, c := range bulkCases {
		if !s.only.MatchString(c.name) {
			continue
		}
		var oneGo, paced [6][]time.Duration
		for round := range repeat + 1 {
			for form, into := range []*[6][]time.Duration{&oneGo, &paced} {
				size := n
				if round == 0 {
					size = min(n, warmUp)
				}
				figures, err := b.run(ctx, c, size, form == 1)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				for i := 0; round > 0 && i < len(figures); i++ {
					into[i] = append(into[i], figures[i])
				}
			}
		}
		median := func(of []time.Duration) float64 { return percentile(of, 50).Seconds() }
		fmt.Printf("| %s | %.1f s | %.1f s | %.2f | %.1f s | %.2f s | %.0f | %.2f s | %.2f s | %.2f s | %.1f%% |\n", c.name,
			median(oneGo[0]), median(paced[0]), median(paced[0])/median(oneGo[0]),
			median(oneGo[1]), median(paced[1]), median(oneGo[1])/median(paced[1]), median(paced[2]), median(paced[3]), median(paced[4]),
			100*median(paced[5])/(median(paced[0])-median(paced[5])))
	}
	if b.paging && s.only.MatchString("picks") {
		if err := b.picks(ctx, min(n, pickedFrom)); err != nil {
			return fmt.Errorf("picks: %w", err)
		}
	}
	if s.only.MatchString("steering") {
		return b.steer(ctx, n)
	}
	return nil
}

// run fills the source and does the work once. It returns the time taken, the
// 95th percentile and the longest of the waits, the median time between batches, fletch's CPU, and the time spent on receipts.
func (b *bulkBench) run(ctx context.Context, c bulkCase, n int, paced bool) (figures [6]time.Duration, err error) {
	if err := b.fill(ctx, n, c.origins); err != nil {
		return figures, err
	}
	mbean, err := b.artemis.QueueMBean(ctx, source)
	if err != nil {
		return figures, err
	}
	var gaps []time.Duration
	cpu, receipts := b.server.cpu(), b.server.log.onReceipts()
	took, waits, err := b.server.whileBrowsing(ctx, bystander, func() error {
		if !paced {
			return b.artemis.Exec(ctx, mbean, c.signature, nil, c.arguments...)
		}
		id, err := b.server.mutate(ctx, c.mutation, c.with+", options: {pace: {}}")
		if err == nil {
			gaps, err = b.server.followAction(ctx, id, math.MaxInt)
		}
		return err
	})
	if err != nil {
		return figures, err
	}
	if paced {
		err = b.verify(ctx, c, n)
	}
	return [6]time.Duration{took, percentile(waits, 95), percentile(waits, 100), percentile(gaps, 50), b.server.cpu() - cpu, b.server.log.onReceipts() - receipts}, err
}

// verify checks that the work took each match once.
func (b *bulkBench) verify(ctx context.Context, c bulkCase, n int) error {
	taken := (n*c.share + 2) / 3
	left, err := b.artemis.Depth(ctx, source)
	arrived := 0
	for _, target := range targets {
		depth, failed := b.artemis.Depth(ctx, target)
		arrived, err = arrived+depth, errors.Join(err, failed)
	}
	if err == nil && (left != n-taken || arrived != taken && c.mutation != "bulkDelete") {
		err = fmt.Errorf("of %d matches among %d, %d arrived and %d messages are left", taken, n, arrived, left)
	}
	return err
}

// fill makes the queues anew, and puts n dead letters of 200 characters in the source.
func (b *bulkBench) fill(ctx context.Context, n, origins int) error {
	limit := -1
	if b.paging {
		limit = 10 << 20
	}
	if err := b.artemis.SetAddressSettings(ctx, "bench.#", map[string]any{"maxSizeBytes": limit, "pageSizeBytes": 5 << 20}); err != nil {
		return err
	}
	for _, name := range append([]string{source}, targets...) {
		if _, err := b.artemis.QueueMBean(ctx, name); err == nil {
			if err := dropAddress(ctx, b.artemis, name); err != nil {
				return err
			}
		}
		if err := b.artemis.CreateQueue(ctx, localbroker.Queue{Name: name}); err != nil {
			return err
		}
	}
	cycle := make([]localbroker.Message, 3)
	for i := range cycle {
		origin := targets[i%origins]
		cycle[i] = localbroker.Message{Text: strings.Repeat("x", 200), Properties: map[string]any{
			"third": i, "_AMQ_ORIG_ADDRESS": origin, "_AMQ_ORIG_QUEUE": origin, "_AMQ_ORIG_MESSAGE_ID": int64(1),
		}}
	}
	if err := b.artemis.SendMany(ctx, source, n, cycle...); err != nil {
		return err
	}
	// So that no run pays for the garbage of the one before.
	return b.artemis.Exec(ctx, "java.lang:type=Memory", "gc()", nil)
}

// steer times a pause and a cancel, each against the batches around it.
func (b *bulkBench) steer(ctx context.Context, n int) error {
	fmt.Println("\n| Work | Longest batch before them | Pause takes | Cancel takes |\n|---|---|---|---|")
	if err := b.fill(ctx, n, len(targets)); err != nil {
		return err
	}
	for _, c := range []bulkCase{bulkCases[0], bulkCases[2], bulkCases[3]} {
		id, err := b.server.mutate(ctx, c.mutation, c.with+", options: {pace: {}}")
		if err != nil {
			return err
		}
		var batches, took []time.Duration
		for _, step := range []string{"bulkActionPause", "bulkActionResume", "bulkActionCancel"} {
			if step != "bulkActionResume" {
				gaps, err := b.server.followAction(ctx, id, 3)
				if batches = append(batches, gaps...); err != nil {
					return err
				}
			}
			started := time.Now()
			if _, err := b.server.mutate(ctx, step, fmt.Sprintf("id: %q", id)); err != nil {
				return err
			}
			took = append(took, time.Since(started))
		}
		fmt.Printf("| %s | %.2f s | %.2f s | %.2f s |\n", c.name, percentile(batches, 100).Seconds(), took[0].Seconds(), took[2].Seconds())
	}
	return nil
}
