package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"fletch/devtools/localbroker"
)

// The floods suite's queues: a list, one that is counted, and those that the operator moves between.
const (
	listedQueues                   = 1000
	counted, movedFrom, movedTo    = "flood.counted", "flood.from", "flood.to"
	timedWrites                    = 15
	pacedPerSecond, pacedSeconds   = 200, 8
	floodConnections, floodAliases = 6, 25
)

// loop is what a viewer asks over and over, on so many connections. Each document gets a new number.
type loop struct {
	name        string
	connections int
	document    func(n int64) string
}

// counts asks for aliased counts, each of which scans the whole queue.
func counts(aliases int, identical bool) func(int64) string {
	return func(n int64) string {
		var fields strings.Builder
		for i := range int64(aliases) {
			value := n*floodAliases + i
			if identical {
				value = 0
			}
			fmt.Fprintf(&fields, `c%d: count(selector: "attempt = %d") { value } `, i, value)
		}
		return fmt.Sprintf(`{ queue(broker: "bench", name: %q) { %s } }`, counted, &fields)
	}
}

// floods begins with the baseline.
var floods = []loop{
	{"One count", 1, counts(1, false)},
	{"25 different counts", floodConnections, counts(floodAliases, false)},
	{"25 identical counts", floodConnections, counts(floodAliases, true)},
	{"A list of 1,000", 1, func(int64) string {
		return `{ queues(first: 1000, filter: {names: ["team*"]}) { nodes { paused consumers { consumerId } findings { code } } } }`
	}},
	{"Missing queues", floodConnections, func(n int64) string {
		return fmt.Sprintf(`{ queueDepth(broker: "bench", queue: "missing.%d") { depth } }`, n)
	}},
}

// floodBench measures an operator's work while a viewer floods the server.
type floodBench struct {
	operator, viewer *server
}

func benchFloods(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	if err := fillForFloods(ctx, artemis, s.memory); err != nil {
		return err
	}
	operator, err := startServerWith(ctx, s.binary, dir, "limits: {}", artemis)
	if err != nil {
		return err
	}
	defer operator.stop()
	b := floodBench{operator: operator}
	b.viewer, err = operator.viewer(ctx, "panel", "*")
	if err != nil {
		return err
	}
	// A warm-up, for the broker's compiler.
	if _, err := b.under(ctx, floods[0]); err != nil {
		return err
	}

	fmt.Println("\n| Flood | Median write | Ratio | Longest write | Writes refused | Paced rate | The viewer's answers | Of them with errors |\n|---|---|---|---|---|---|---|---|")
	var baseline time.Duration
	for i, f := range floods {
		if i > 0 && !s.only.MatchString(f.name) {
			continue
		}
		got, err := b.under(ctx, f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		median := percentile(got.writes, 50)
		if i == 0 {
			baseline = median
		}
		fmt.Printf("| %s | %.0f ms | %.2f | %.0f ms | %d | %.0f%% | %d | %d |\n", f.name, milliseconds(median), median.Seconds()/baseline.Seconds(),
			milliseconds(percentile(got.writes, 100)), got.refused, 100*got.rate/pacedPerSecond, got.answers.Load(), got.faulty.Load())
	}
	return nil
}

func fillForFloods(ctx context.Context, artemis *localbroker.Broker, countedMessages int) error {
	names := []string{counted, movedFrom, movedTo}
	for i := range listedQueues {
		names = append(names, teamQueue(i/queuesPerTeam, i%queuesPerTeam))
	}
	var creating errgroup.Group
	creating.SetLimit(64)
	for _, name := range names {
		creating.Go(func() error { return artemis.CreateQueue(ctx, localbroker.Queue{Name: name}) })
	}
	if err := creating.Wait(); err != nil {
		return err
	}
	message := localbroker.Message{Text: strings.Repeat("x", 200), Properties: map[string]any{"attempt": 1}}
	moved := (len(floods) + 1) * (timedWrites + pacedPerSecond*pacedSeconds)
	return errors.Join(artemis.SendMany(ctx, counted, countedMessages, message), artemis.SendMany(ctx, movedFrom, moved, message))
}

type floodFigures struct {
	writes  []time.Duration
	refused int
	// rate is the paced move's, in messages a second.
	rate            float64
	answers, faulty atomic.Int64
}

// under times single moves, and then a paced one, during a flood.
func (b floodBench) under(ctx context.Context, f loop) (*floodFigures, error) {
	var page struct {
		Queue struct {
			Messages struct{ Nodes []struct{ MessageID string } }
		}
	}
	head := fmt.Sprintf(`{ queue(broker: "bench", name: %q) { messages(pageSize: %d) { nodes { messageId } } } }`, movedFrom, timedWrites)
	if err := b.operator.ask(ctx, head, &page); err != nil {
		return nil, err
	}
	got := &floodFigures{}
	defer b.startFlood(ctx, f, got)()
	for _, m := range page.Queue.Messages.Nodes {
		time.Sleep(browseInterval) // so that each write meets the flood in full flow
		var data struct{ MessageMove struct{ Outcome string } }
		started := time.Now()
		err := b.operator.ask(ctx, fmt.Sprintf(`mutation { messageMove(message: {broker: "bench", queue: %q, messageId: %q}, target: %q) { outcome } }`,
			movedFrom, m.MessageID, movedTo), &data)
		if err != nil {
			return nil, err
		}
		got.writes = append(got.writes, time.Since(started))
		if data.MessageMove.Outcome != "SUCCEEDED" {
			got.refused++
		}
	}

	const messages = pacedPerSecond * pacedSeconds
	started := time.Now()
	id, err := b.operator.mutate(ctx, "bulkMove", fmt.Sprintf(`match: {broker: "bench", queue: %q, all: true}, target: %q, options: {limit: %d, pace: {perSecond: %d}}`,
		movedFrom, movedTo, messages, pacedPerSecond))
	if err == nil {
		_, err = b.operator.followAction(ctx, id, messages)
	}
	got.rate = messages / time.Since(started).Seconds()
	return got, err
}

func (b floodBench) startFlood(ctx context.Context, f loop, got *floodFigures) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var connections sync.WaitGroup
	var asked atomic.Int64
	for range f.connections {
		connections.Go(func() {
			for {
				err := b.viewer.ask(ctx, f.document(asked.Add(1)), nil)
				if ctx.Err() != nil {
					return
				}
				got.answers.Add(1)
				if err != nil {
					got.faulty.Add(1)
				}
			}
		})
	}
	return func() {
		cancel()
		connections.Wait()
	}
}
