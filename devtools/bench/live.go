package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"fletch/devtools/localbroker"
)

// The live suite's broker has teams of queues. The first queue of the first teams has messages.
const (
	teams, queuesPerTeam = 1000, 5
	allQueues            = teams * queuesPerTeam
	shownQueues          = 20
	// statsFields is the counters of QueueStats, and their place.
	statsFields = "time stale environment broker address queue depth scheduled inFlight consumers bytes added acknowledged expired killed inRate outRate"
)

func teamQueue(team, n int) string { return fmt.Sprintf("team%03d.q%d", team, n) }

// liveBench measures what dashboards ask for.
type liveBench struct {
	settings
	artemis *localbroker.Broker
	dir     string
}

func benchLive(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	b := &liveBench{s, artemis, dir}
	if err := b.fill(ctx); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"lists", b.lists}, {"findings", b.findings}, {"browse", b.browse},
		{"viewers", b.fanOut}, {"history", b.history}, {"polling", b.polling},
	} {
		if !s.only.MatchString(part.name) {
			continue
		}
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

func (b *liveBench) fill(ctx context.Context) error {
	var creating errgroup.Group
	creating.SetLimit(64)
	for i := range allQueues {
		creating.Go(func() error {
			return b.artemis.CreateQueue(ctx, localbroker.Queue{Name: teamQueue(i/queuesPerTeam, i%queuesPerTeam)})
		})
	}
	err := creating.Wait()
	for team := 0; team < shownQueues && err == nil; team++ {
		err = b.artemis.SendMany(ctx, teamQueue(team, 0), 200-team, localbroker.Message{Text: strings.Repeat("x", 200), Properties: map[string]any{"customer": "c-1042", "attempt": 1}})
	}
	return err
}

// serve starts fletch on the broker at this URL, and waits until it has every queue.
func (b *liveBench) serve(ctx context.Context, url string) (*server, error) {
	return b.serveWith(ctx, b.binary, url)
}

func (b *liveBench) serveWith(ctx context.Context, binary, url string) (*server, error) {
	s, err := startServer(ctx, binary, b.dir, &localbroker.Broker{URL: url, User: b.artemis.User, Password: b.artemis.Password})
	if err != nil {
		return nil, err
	}
	var data struct{ Queues struct{ TotalCount int } }
	for deadline := time.Now().Add(time.Minute); err == nil && data.Queues.TotalCount < allQueues; time.Sleep(100 * time.Millisecond) {
		if err = s.ask(ctx, "{ queues(first: 0) { totalCount } }", &data); time.Now().After(deadline) {
			err = fmt.Errorf("after a minute fletch lists %d queues", data.Queues.TotalCount)
		}
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// viewer returns the same server under a new token that may view these patterns.
func (s *server) viewer(ctx context.Context, name string, patterns ...string) (*server, error) {
	var data struct{ TokenCreate struct{ Secret string } }
	err := s.ask(ctx, fmt.Sprintf("mutation { tokenCreate(name: %q) { secret } }", name), &data)
	for _, pattern := range patterns {
		if err == nil {
			err = s.ask(ctx, fmt.Sprintf(`mutation { grantCreate(input: {subject: "token:%s", role: "viewer", queue: %q}) { outcome } }`, name, pattern), nil)
		}
	}
	return &server{process: s.process, url: s.url, secret: data.TokenCreate.Secret}, err
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakKiB is the most that a process has had resident, or 0 on another system than Linux.
func peakKiB(pid int) (peak float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if line := peakLine.FindSubmatch(status); line != nil {
		peak, _ = strconv.ParseFloat(string(line[1]), 64)
	}
	return peak
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
