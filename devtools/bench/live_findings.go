package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const (
	findingFields = "id code severity message since environment broker address queue"
	// troubledQueues is more than one answer holds by default.
	troubledQueues, firstFindings = 150, 100
	// pollingSweeps has one turn of each thing that is read whole and seldom.
	pollingSweeps = 5
)

// findings times the query beside the 20 deepest, with queues that are paused over a backlog.
func (b *liveBench) findings(ctx context.Context) (err error) {
	onTroubled := func(operation string) error {
		for team := range troubledQueues {
			mbean, err := b.artemis.QueueMBean(ctx, teamQueue(team, 1))
			if err != nil {
				return err
			}
			if err := b.artemis.Exec(ctx, mbean, operation, nil); err != nil {
				return err
			}
		}
		return nil
	}
	defer func() { err = errors.Join(err, onTroubled("removeAllMessages()"), onTroubled("resume()")) }()
	err = onTroubled("pause()")
	for team := 0; team < troubledQueues && err == nil; team++ {
		err = b.artemis.Send(ctx, teamQueue(team, 1), localbroker.Message{})
	}
	if err != nil {
		return err
	}
	s, err := b.serve(ctx, b.artemis.URL)
	if err != nil {
		return err
	}
	defer s.stop()

	ask := func(arguments string, rows int) probe {
		return s.probe(fmt.Sprintf("{ findings(%s) { %s } }", arguments, findingFields), `"severity"`, rows)
	}
	if err := s.awaitInspection(ctx); err != nil {
		return err
	}
	took, err := medians(ctx, 2000, s.probe("{ queueDepths(first: 20) { "+statsFields+" } }", `"depth"`, shownQueues),
		ask("minSeverity: CRITICAL", 0), ask("first: 20", shownQueues), ask("minSeverity: WARNING", firstFindings))
	if err != nil {
		return err
	}
	fmt.Println("\n| Answer | Time | Ratio |\n|---|---|---|")
	for i, name := range []string{"The 20 deepest", "No findings", "20 findings", "100 findings, the default"} {
		fmt.Printf("| %s | %.2f ms | %.2f |\n", name, milliseconds(took[i]), took[i].Seconds()/took[0].Seconds())
	}
	return nil
}

// awaitInspection waits out the first, which reads every queue and address.
func (s *server) awaitInspection(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	type row struct{ Paused *bool }
	for {
		var data struct{ QueueDepths []row }
		err := s.ask(ctx, "{ queueDepths { paused } }", &data)
		time.Sleep(settleFor) // the addresses come after the queues
		if err != nil || !slices.Contains(data.QueueDepths, row{}) {
			return err
		}
	}
}

// polling compares what two builds cost the broker when nobody asks, with idle queues and then with busy ones.
func (b *liveBench) polling(ctx context.Context) error {
	if b.earlier == "" {
		fmt.Println("\nPolling is measured against another build: give -earlier.")
		return nil
	}
	fmt.Println("\n| The broker's CPU for each sweep | Earlier build | This one | Ratio | Ratio for each second |\n|---|---|---|---|---|")
	if _, _, err := b.poll(ctx, b.binary); err != nil { // a warm-up
		return err
	}
	if err := b.comparePolling(ctx, "Idle queues"); err != nil {
		return err
	}
	conn, err := b.occupy(ctx)
	if err != nil {
		return err
	}
	return errors.Join(b.comparePolling(ctx, "1,000 backlogs, each with a consumer that hangs"), conn.Close())
}

// occupy makes a fifth of the queues as dear to inspect as one can be.
func (b *liveBench) occupy(ctx context.Context) (*amqp.Conn, error) {
	conn, err := amqp.Dial(ctx, b.artemis.AMQPURL, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	if err != nil {
		return nil, err
	}
	session, err := conn.NewSession(ctx, nil)
	for team := 0; team < teams && err == nil; team++ {
		err = b.artemis.SendMany(ctx, teamQueue(team, 2), 3, localbroker.Message{})
		if err == nil {
			_, err = session.NewReceiver(ctx, teamQueue(team, 2), &amqp.ReceiverOptions{SourceCapabilities: []string{"queue"}})
		}
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (b *liveBench) comparePolling(ctx context.Context, name string) error {
	// This build goes first, so that the broker's warming up counts against it.
	cpu, took, err := b.poll(ctx, b.binary)
	if err != nil {
		return err
	}
	earlierCPU, earlierTook, err := b.poll(ctx, b.earlier)
	if err != nil {
		return err
	}
	fmt.Printf("| %s | %.0f ms | %.0f ms | %.2f | %.2f |\n", name, milliseconds(earlierCPU)/pollingSweeps, milliseconds(cpu)/pollingSweeps,
		cpu.Seconds()/earlierCPU.Seconds(), cpu.Seconds()/took.Seconds()/(earlierCPU.Seconds()/earlierTook.Seconds()))
	return nil
}

// poll returns the broker's processor time, and the time that passes, over pollingSweeps of one server's sweeps.
func (b *liveBench) poll(ctx context.Context, binary string) (cpu, took time.Duration, err error) {
	proxy, err := faultproxy.Start(b.artemis.URL)
	if err != nil {
		return 0, 0, err
	}
	defer proxy.Close()
	s, err := b.serveWith(ctx, binary, proxy.URL)
	if err != nil {
		return 0, 0, err
	}
	defer s.stop()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	awaitSweeps := func(n int) {
		for proxy.Count("listPreparedTransactions") < n && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
	const atStart = 2 // the first inspection reads everything once
	awaitSweeps(atStart)
	cpu, from := processCPU(b.artemis.PID()), time.Now()
	awaitSweeps(atStart + pollingSweeps)
	return processCPU(b.artemis.PID()) - cpu, time.Since(from), ctx.Err()
}

// processCPU is coarser than cpuOf, and includes the threads that have ended, as a broker's do.
func processCPU(pid int) time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}
