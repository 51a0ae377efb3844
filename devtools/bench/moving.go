package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"fletch/devtools/localbroker"
)

// movingSuite needs a distribution, for its command, and a second broker to transfer to.
func movingSuite(ctx context.Context, s settings) error {
	s.version = "2.56.0"
	return withBroker(ctx, s, func(ctx context.Context, s settings, near *localbroker.Broker, dir string) error {
		return withBroker(ctx, s, func(ctx context.Context, s settings, far *localbroker.Broker, _ string) error {
			return (&movingBench{settings: s, near: near, far: far, dir: dir}).runAll(ctx)
		})
	})
}

// movingBench takes core messages of 1 KB to a file and back, to a bin, and to another broker.
type movingBench struct {
	settings
	near, far *localbroker.Broker
	dir       string
	// server is new for each run, whose queue is always "orders" and holds n messages.
	server *server
	n      int
}

// movingCase is one piece of work, and the baseline that does the same.
type movingCase struct {
	name, against  string
	ours, baseline movingWork
}

// movingWork returns how long its timed part took, and the peak memory of any shell command.
type movingWork func(context.Context) (took time.Duration, peak string, _ error)

const orders = "orders"

func (b *movingBench) cases() []movingCase {
	return []movingCase{
		{"Export", "`artemis consumer --data`", b.export, b.consume},
		{"Import", "`artemis producer --data`", b.importing(b.export, "orders.jsonl"), b.produce},
		{"Import of XML", "`artemis producer --data`", b.importing(b.consume, "orders.xml"), b.produce},
		{"Transfer", "`artemis transfer`", b.transfer, b.transferByCommand},
		{"Park", "A paced move", b.park, b.move},
	}
}

func (b *movingBench) runAll(ctx context.Context) error {
	fmt.Printf("\n| %d messages | fletch | Baseline | Its time | Time ratio | fletch at ten times the size | The server's peak memory | At ten times the size | The command's | At ten times the size |\n", b.moved)
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	for _, c := range b.cases() {
		if !b.only.MatchString(c.name) {
			continue
		}
		var ours, baseline []time.Duration
		var small movingRun
		// The first round is for the broker's compiler.
		for range 1 + b.repeat {
			against, err := b.run(ctx, c.baseline, b.moved)
			if err == nil {
				small, err = b.run(ctx, c.ours, b.moved)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			ours, baseline = append(ours, small.took), append(baseline, against.took)
		}
		large, err := b.run(ctx, c.ours, 10*b.moved)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		took, against := percentile(ours[1:], 50).Seconds(), percentile(baseline[1:], 50).Seconds()
		fmt.Printf("| %s | %.1f s | %s | %.1f s | %.2f | %.1f s | %s | %s | %s | %s |\n",
			c.name, took, c.against, against, took/against, large.took.Seconds(), small.serverPeak, large.serverPeak, small.commandPeak, large.commandPeak)
	}
	return nil
}

type movingRun struct {
	took                    time.Duration
	serverPeak, commandPeak string
}

// run does the work on n new messages, and then removes its queues and files.
func (b *movingBench) run(ctx context.Context, work movingWork, n int) (r movingRun, err error) {
	b.n = n
	err = errors.Join(fillOrders(ctx, b.near, orders, n, 1024),
		b.near.CreateQueue(ctx, localbroker.Queue{Name: targets[0]}), b.far.CreateQueue(ctx, localbroker.Queue{Name: orders}))
	if err != nil {
		return r, err
	}
	b.server, err = startServerOn(ctx, b.binary, b.dir, patient, brokerEntry("bench", b.near, "amqp: "+b.near.AMQPURL), brokerEntry("far", b.far, "amqp: "+b.far.AMQPURL))
	if err != nil {
		return r, err
	}
	defer b.server.stop()
	r.took, r.commandPeak, err = work(ctx)
	r.serverPeak = b.server.peakMemory()
	return r, errors.Join(err, dropAddress(ctx, b.near, orders), dropAddress(ctx, b.near, targets[0]), dropAddress(ctx, b.far, orders),
		os.RemoveAll(b.file("orders.jsonl")), os.RemoveAll(b.file("orders.xml")))
}

func dropAddress(ctx context.Context, artemis *localbroker.Broker, name string) error {
	const evenWithQueues = true
	return artemis.Exec(ctx, artemis.BrokerMBean(), "deleteAddress(java.lang.String,boolean)", nil, name, evenWithQueues)
}

func (b *movingBench) file(name string) string { return filepath.Join(b.dir, name) }

// timed fails unless the work leaves so many messages in a queue.
func timed(ctx context.Context, artemis *localbroker.Broker, queue string, want int, work func() error) (time.Duration, string, error) {
	started := time.Now()
	if err := work(); err != nil {
		return 0, "", err
	}
	took := time.Since(started)
	got, err := artemis.Depth(ctx, queue)
	if err == nil && got != want {
		err = fmt.Errorf("%s holds %d messages, and should hold %d", queue, got, want)
	}
	return took, "", err
}

func (b *movingBench) timedShell(ctx context.Context, filled string, args ...string) (took time.Duration, peak string, err error) {
	took, _, err = timed(ctx, b.near, filled, b.n, func() (err error) {
		peak, err = b.server.shell(ctx, append(args, "--broker", "bench")...)
		return err
	})
	return took, peak, err
}

func (b *movingBench) export(ctx context.Context) (time.Duration, string, error) {
	return b.timedShell(ctx, orders, "export", orders, "--output", b.file("orders.jsonl"))
}

func (b *movingBench) consume(ctx context.Context) (time.Duration, string, error) {
	return timed(ctx, b.near, orders, 0, func() error {
		return b.near.Command(ctx, "consumer", "--destination", "queue://"+orders, "--message-count", strconv.Itoa(b.n), "--data", b.file("orders.xml"))
	})
}

// importing times the import of the file that write leaves.
func (b *movingBench) importing(write movingWork, file string) movingWork {
	return func(ctx context.Context) (time.Duration, string, error) {
		if _, _, err := write(ctx); err != nil {
			return 0, "", err
		}
		return b.timedShell(ctx, targets[0], "import", targets[0], b.file(file), "--yes")
	}
}

func (b *movingBench) produce(ctx context.Context) (time.Duration, string, error) {
	if _, _, err := b.consume(ctx); err != nil {
		return 0, "", err
	}
	return timed(ctx, b.near, targets[0], b.n, func() error {
		return b.near.Command(ctx, "producer", "--destination", "queue://"+targets[0], "--data", b.file("orders.xml"))
	})
}

// bulk runs a paced action on all of the queue to its end, and returns its id.
func (b *movingBench) bulk(ctx context.Context, mutation, arguments string) (string, error) {
	id, err := b.server.mutate(ctx, mutation, fmt.Sprintf(`match: {broker: "bench", queue: %q, all: true}, options: {pace: {}} %s`, orders, arguments))
	if err == nil {
		_, err = b.server.followAction(ctx, id, math.MaxInt)
	}
	return id, err
}

func (b *movingBench) transfer(ctx context.Context) (time.Duration, string, error) {
	return timed(ctx, b.far, orders, b.n, func() error {
		_, err := b.bulk(ctx, "bulkTransfer", fmt.Sprintf(`targetBroker: "far", target: %q`, orders))
		return err
	})
}

func (b *movingBench) transferByCommand(ctx context.Context) (time.Duration, string, error) {
	return timed(ctx, b.far, orders, b.n, func() error { return b.near.Transfer(ctx, orders, b.far, b.n) })
}

func (b *movingBench) park(ctx context.Context) (time.Duration, string, error) {
	var bin string
	took, _, err := timed(ctx, b.near, orders, 0, func() (err error) {
		bin, err = b.bulk(ctx, "bulkPark", "")
		return err
	})
	return took, "", errors.Join(err, dropAddress(ctx, b.near, "fletch.bin."+bin+"-1"))
}

func (b *movingBench) move(ctx context.Context) (time.Duration, string, error) {
	return timed(ctx, b.near, targets[0], b.n, func() error {
		_, err := b.bulk(ctx, "bulkMove", fmt.Sprintf("target: %q", targets[0]))
		return err
	})
}
