// Command bench measures fletch against a real broker, each figure as a ratio
// to a baseline of the same run. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"fletch/devtools/localbroker"
)

type settings struct {
	binary, earlier string
	only            *regexp.Regexp
	memory, paging  int
	repeat          int
	suite           string
	viewers         int
	moved           int
	// version is the Artemis that a suite needs, if it needs one.
	version string
}

func main() {
	var s settings
	flag.StringVar(&s.suite, "suite", "all", "live, whole, moving, bulk, memory, floods or all")
	flag.IntVar(&s.viewers, "viewers", 10_000, "sockets in the live suite")
	flag.IntVar(&s.moved, "moved", 50_000, "messages in the moving suite, which also runs ten times as many")
	child := flag.String("child", "", "used by the benchmark itself, for what it measures in a process apart")
	flag.StringVar(&s.binary, "fletch", "bin/fletch", "the binary to measure")
	flag.StringVar(&s.earlier, "earlier", "", "another build of fletch, whose cost to the broker the live suite compares")
	flag.IntVar(&s.memory, "memory", 200_000, "messages in the queue that stays in memory; 0 leaves it out")
	flag.IntVar(&s.paging, "paging", 1_000_000, "messages in the queue that pages; 0 leaves it out")
	flag.IntVar(&s.repeat, "repeat", 3, "runs of each case in memory, of which the median is shown")
	only := flag.String("only", "", "a regular expression for the cases to run")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *child != "" {
		err = runChild(*child, flag.Args())
	} else if s.only, err = regexp.Compile(*only); err == nil {
		err = run(ctx, s)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	switch s.suite {
	case "live":
		return withBroker(ctx, s, benchLive)
	case "whole":
		return withBroker(ctx, s, benchWhole)
	case "moving":
		return movingSuite(ctx, s)
	case "bulk":
		return withBroker(ctx, s, benchBulk)
	case "memory":
		return withBroker(ctx, s, benchMemory)
	case "floods":
		return withBroker(ctx, s, benchFloods)
	case "all":
		return errors.Join(withBroker(ctx, s, benchLive), withBroker(ctx, s, benchWhole), withBroker(ctx, s, benchBulk), withBroker(ctx, s, benchMemory),
			withBroker(ctx, s, benchFloods), movingSuite(ctx, s))
	}
	return fmt.Errorf("there is no suite %q; choose live, whole, moving, bulk, memory, floods or all", s.suite)
}

// withBroker runs a suite on a broker of its own.
func withBroker(ctx context.Context, s settings, suite func(context.Context, settings, *localbroker.Broker, string) error) (err error) {
	dir, err := os.MkdirTemp("", "fletch-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// As in production: room to work in, the optimising compiler, and the default collector.
	artemis, err := localbroker.Start(ctx, localbroker.Options{Dir: dir, Version: s.version, JavaOptions: []string{"-Xms4g", "-Xmx4g", "-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC"}})
	if err != nil {
		return err
	}
	defer artemis.Stop()
	fmt.Printf("Artemis %s\n", artemis.Version)
	return suite(ctx, s, artemis, dir)
}
