package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/config"
	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const (
	findingFields = "id code severity message since environment broker address queue"
	// troubledQueues is more than one answer holds by default.
	troubledQueues, firstFindings = 150, 100
	// pollingFor is several sweeps, and so has a turn of everything that is read in turn.
	pollingFor = 45 * time.Second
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
	var data struct{ Findings []struct{ ID string } }
	for deadline := time.Now().Add(time.Minute); err == nil && len(data.Findings) < firstFindings && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		err = s.ask(ctx, "{ findings { id } }", &data)
	}
	if err != nil {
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

// polling compares what two builds cost the broker when nobody asks, with idle queues and then with busy ones.
func (b *liveBench) polling(ctx context.Context) error {
	if b.earlier == "" {
		fmt.Println("\nPolling is measured against another build: give -earlier.")
		return nil
	}
	fmt.Println("\n| The broker's CPU for polling | Earlier build | This one | Ratio | For each sweep |\n|---|---|---|---|---|")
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
	var share, each [2]float64
	// This build goes first, so that the broker's warming up counts against it.
	for i, binary := range []string{b.binary, b.earlier} {
		cpu, sweeps, err := b.poll(ctx, binary)
		if err != nil {
			return err
		}
		share[i], each[i] = 100*cpu.Seconds()/pollingFor.Seconds(), cpu.Seconds()/float64(sweeps)
	}
	fmt.Printf("| %s | %.1f%% | %.1f%% | %.2f | %.2f |\n", name, share[1], share[0], share[0]/share[1], each[0]/each[1])
	return nil
}

// poll returns the broker's processor time while one server polls it, and how many sweeps that made.
func (b *liveBench) poll(ctx context.Context, binary string) (cpu time.Duration, sweeps int, err error) {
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
	const oncePerSweep = "listPreparedTransactions"
	time.Sleep(2 * config.Default().Poll.Inventory) // the first round reads everything once
	cpu, sweeps = processCPU(b.artemis.PID()), proxy.Count(oncePerSweep)
	time.Sleep(pollingFor)
	return processCPU(b.artemis.PID()) - cpu, proxy.Count(oncePerSweep) - sweeps, ctx.Err()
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
