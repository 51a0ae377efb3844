package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	pickedFrom = 200_000
	picked     = 1000
	pickRounds = 5
)

// picks sets a move of picked messages, from the end of a paging queue, beside one scan of that queue.
func (b *bulkBench) picks(ctx context.Context, n int) error {
	if err := b.fill(ctx, n, 1); err != nil {
		return err
	}
	mbean, err := b.artemis.QueueMBean(ctx, source)
	if err != nil {
		return err
	}
	var scans, moves []time.Duration
	for round := range pickRounds + 1 {
		started := time.Now()
		if err := b.artemis.Exec(ctx, mbean, "countMessages(java.lang.String)", nil, "third = 7"); err != nil {
			return err
		}
		scan := time.Since(started)
		list, err := b.lastRows(ctx, mbean, n-round*picked)
		if err != nil {
			return err
		}
		started = time.Now()
		id, err := b.server.mutate(ctx, "bulkMove", fmt.Sprintf(`match: {broker: "bench", queue: %q, messages: [%s]}, target: %q`, source, list, targets[0]))
		if err != nil {
			return err
		}
		if _, err := b.server.followAction(ctx, id, math.MaxInt); err != nil {
			return err
		}
		if round > 0 { // the first is the warm-up
			scans, moves = append(scans, scan), append(moves, time.Since(started))
		}
		if arrived, err := b.artemis.Depth(ctx, targets[0]); err != nil || arrived != (round+1)*picked {
			return fmt.Errorf("%d have arrived after %d rounds: %w", arrived, round+1, err)
		}
	}
	scan, move := percentile(scans, 50).Seconds(), percentile(moves, 50).Seconds()
	fmt.Println("\n| Work | One scan | Picked | Ratio |\n|---|---|---|---|")
	fmt.Printf("| move %d picks among %d | %.2f s | %.2f s | %.2f |\n", picked, n, scan, move, move/scan)
	return nil
}

// lastRows writes the last whole page of a queue of n messages as picks.
func (b *bulkBench) lastRows(ctx context.Context, mbean string, n int) (string, error) {
	var rows []struct {
		MessageID string
		Timestamp int64
	}
	if err := b.artemis.Exec(ctx, mbean, "browse(int,int,java.lang.String)", &rows, n/picked, picked, ""); err != nil {
		return "", err
	}
	var list strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&list, "{messageId: %q, timestamp: %q} ", row.MessageID, time.UnixMilli(row.Timestamp).UTC().Format(time.RFC3339Nano))
	}
	return list.String(), nil
}
