package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

const (
	// measuredFor has one keep-alive for each socket in it.
	measuredFor = 15 * time.Second
	settleFor   = 2 * time.Second
	rightsSets  = 100
)

// showing is what it cost one server to serve an audience.
type showing struct {
	reach
	viewers int
	cpu     time.Duration
	// grownKiB is how much the audience raised the peak of its memory.
	grownKiB float64
	// polls and others are requests to the broker.
	polls, others int
	// update is the last one that a viewer got.
	update []byte
}

func (s showing) microsecondsEach() float64 { return s.cpu.Seconds() * 1e6 / float64(s.delivered) }

func (b *liveBench) fanOut(ctx context.Context) error {
	// One message a second makes one update a second.
	changing, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		failed <- everySecond(changing, func() error { return b.artemis.Send(ctx, teamQueue(0, 0), localbroker.Message{Text: "x"}) })
	}()

	alone, err := b.showFletch(ctx, 1, 0)
	if err != nil {
		return err
	}
	same, err := b.showFletch(ctx, b.viewers, 0)
	if err != nil {
		return err
	}
	bare, err := b.showBare(ctx, same.update)
	if err != nil {
		return err
	}
	differing, err := b.showFletch(ctx, b.viewers, rightsSets)
	if stop(); err != nil {
		return err
	}

	fmt.Printf("\n%d viewers, updates of %d bytes\n\n", b.viewers, len(same.update))
	fmt.Println("| Server | Updates delivered | CPU for each | Ratio | Less polling | Memory a viewer | First to last viewer | Missed the second |\n|---|---|---|---|---|---|---|---|")
	for i, s := range []showing{bare, same, differing} {
		unpolled := s
		if i > 0 {
			unpolled.cpu -= alone.cpu
		}
		fmt.Printf("| %s | %d | %.1f µs | %.2f | %.2f | %.1f KiB | %.0f ms | %d |\n", []string{"Bare gorilla", "fletch", "fletch, 100 sets of rights"}[i],
			s.delivered, s.microsecondsEach(), s.microsecondsEach()/bare.microsecondsEach(), unpolled.microsecondsEach()/bare.microsecondsEach(),
			s.grownKiB/float64(s.viewers), milliseconds(s.longest), s.missed)
	}
	fmt.Printf("\n| Viewers | Polls in %s | Other broker requests | A second |\n|---|---|---|---|\n", measuredFor)
	for _, s := range []showing{alone, same} {
		fmt.Printf("| %d | %d | %d | %.2f |\n", s.viewers, s.polls, s.others, float64(s.polls+s.others)/measuredFor.Seconds())
	}
	return <-failed
}

func everySecond(ctx context.Context, do func() error) error {
	beat := time.NewTicker(time.Second)
	defer beat.Stop()
	for {
		select {
		case <-beat.C:
			if err := do(); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// showFletch runs a new server, with a proxy before the broker that counts its
// requests. With no sets of rights, all viewers have the admin's.
func (b *liveBench) showFletch(ctx context.Context, viewers, sets int) (showing, error) {
	proxy, err := faultproxy.Start(b.artemis.URL)
	if err != nil {
		return showing{}, err
	}
	defer proxy.Close()
	s, err := b.serve(ctx, proxy.URL)
	if err != nil {
		return showing{}, err
	}
	defer s.stop()
	if err := s.awaitInspection(ctx); err != nil {
		return showing{}, err
	}
	secrets := []string{s.secret}
	if sets > 0 {
		secrets = nil
	}
	for set := range sets {
		// All see the queues with messages, and each set a team of its own.
		as, err := s.viewer(ctx, fmt.Sprint("set-", set), "team00*", "team01*", fmt.Sprintf("team%03d.*", shownQueues+set))
		if err != nil {
			return showing{}, err
		}
		secrets = append(secrets, as.secret)
	}
	return show(ctx, s.process.Process.Pid, s.url, secrets, viewers, proxy.Count)
}

func (b *liveBench) showBare(ctx context.Context, update []byte) (showing, error) {
	bare, url, err := startChild(ctx, "bare", string(update))
	if err != nil {
		return showing{}, err
	}
	defer bare.stop()
	return show(ctx, bare.process.Process.Pid, url, []string{"none"}, b.viewers, func(string) int { return 0 })
}

// show measures a process while it serves an audience. Requests counts those to the broker that hold a text.
func show(ctx context.Context, pid int, url string, secrets []string, viewers int, requests func(string) int) (showing, error) {
	const onlyInAPoll = "DiskStoreUsage"
	peak := peakKiB(pid)
	a, err := gather(ctx, url, secrets, viewers)
	if err != nil {
		a.leave()
		return showing{}, err
	}
	time.Sleep(settleFor)
	from, cpu, polls, all := time.Now(), cpuOf(pid), requests(onlyInAPoll), requests("")
	time.Sleep(measuredFor)
	to, s := time.Now(), showing{viewers: viewers, cpu: cpuOf(pid) - cpu, polls: requests(onlyInAPoll) - polls}
	s.others, s.grownKiB = requests("")-all-s.polls, peakKiB(pid)-peak
	time.Sleep(time.Second) // for the last update to arrive
	a.leave()

	if s.reach, s.update = a.reach(from, to), a.viewers[0].last.Bytes(); s.delivered == 0 {
		err = fmt.Errorf("no update came, and the last message was %.300s", s.update)
	}
	return s, errors.Join(err, ctx.Err())
}
