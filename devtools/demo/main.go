// Command demo runs fletch in front of a real Artemis that serves a small shop,
// until it is interrupted. `make demo` builds and starts it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"fletch/devtools/localbroker"
)

const welcome = `
Open GraphiQL, signed in and with examples in its tabs. Card data in payments is masked:

  %[1]s#token=%[2]s

This one sees it unmasked, and the trail records each look:

  %[1]s#token=%[3]s

The example dashboard has findings, live depths, and dead letters to retry:

  %[4]s/#token=%[2]s&broker=shop&queue=DLQ

And here it shows card numbers unmasked, each row marked so:

  %[4]s/#token=%[3]s&broker=shop&queue=payments.review

A consumer of invoices has hung. GraphiQL's tab HungConsumer finds and closes it.

In another shell:

  export FLETCH_URL=%[5]s FLETCH_TOKEN=%[2]s
  %[6]s findings

Ctrl-C stops the demo and deletes its data.
`

func main() {
	binary := flag.String("fletch", "bin/fletch", "the fletch `binary` to run")
	port := flag.Int("port", 8080, "the port for fletch to serve on, with the dashboard on the next; 0 picks free ones")
	dashboard := flag.String("dashboard", "examples/dashboard", "the `folder` of the dashboard")
	checkOnly := flag.Bool("check", false, "only check the tools and the ports")
	flag.Parse()

	// Neither a second signal nor a closed output cuts the clean-up short.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := errors.Join(checkTools(), checkPorts(*port), checkDashboard(*dashboard))
	if err == nil && !*checkOnly {
		err = run(ctx, *binary, *dashboard, *port)
	}
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// run returns when ctx ends or a part of the demo fails, and leaves nothing behind.
func run(ctx context.Context, binary, dashboard string, port int) (err error) {
	listener, err := net.Listen("tcp", listenAddress(dashboardPort(port)))
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // serving closes it first
	origin := "http://" + listener.Addr().String()

	dir, err := os.MkdirTemp("", "fletch-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	fmt.Println("Starting Artemis, and filling it with a shop...")
	artemis, err := localbroker.Start(ctx, localbroker.Options{Dir: filepath.Join(dir, "artemis"), Progress: os.Stdout})
	if err != nil {
		return err
	}
	defer artemis.Stop()
	// It comes first, so that it has hung for a while when the links are printed.
	hung, err := hangConsumer(ctx, artemis)
	if err != nil {
		return fmt.Errorf("attach the hung consumer: %w", err)
	}
	if err := openShop(ctx, artemis); err != nil {
		return fmt.Errorf("fill the shop: %w", err)
	}
	fmt.Printf("Artemis %s takes core and AMQP clients on %s.\n", artemis.Version, strings.TrimPrefix(artemis.AMQPURL, "amqp://"))

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		return fmt.Errorf("the broker has stopped serving the shop: %w", runTraffic(ctx, artemis, hung))
	})
	parts.Go(func() error {
		return runFletch(ctx, binary, dir, port, origin, artemis, func(url, masked, unmasked string) {
			parts.Go(func() error { return serveDashboard(ctx, listener, dashboard, url) })
			fmt.Printf(welcome, url, masked, unmasked, origin, strings.TrimSuffix(url, "/"), binary)
		})
	})
	return parts.Wait()
}
