package bulk

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/devtools/stubbroker"
	"fletch/selector"
	"fletch/store"
)

// runningManager has a database and a stub broker. Each hook first calls enter with its name.
func runningManager(t *testing.T, enter func(hook string, a *Action)) *Manager {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg := stubbroker.Start(t)
	conn, err := broker.Connect(cfg.Environments[0].Brokers[0], cfg.Limits)
	check(err)
	t.Cleanup(conn.Close)
	db, err := store.Open(t.Context(), config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
	check(err)
	t.Cleanup(func() { check(db.Close()) })
	lease := db.NewLease(time.Hour)
	check(lease.Renew(t.Context()))

	m := NewManager(db, lease, cfg.Bulk, Hooks{
		Connect: func(a *Action) (*broker.Connection, error) {
			enter("Connect", a)
			return conn, nil
		},
		Recheck: func(_ context.Context, a *Action, _ map[broker.QueueRef]int64) (Clearance, error) {
			enter("Recheck", a)
			return Clearance{}, nil
		},
		Call: func(_ context.Context, _ *broker.Writer, a *Action, _ selector.Selector) Answer {
			enter("Call", a)
			return Answer{}
		},
		Refresh: func(_ context.Context, a *Action) { enter("Refresh", a) },
		Replan:  func(context.Context, *broker.Reader, *Action) error { return nil },
		Prepare: func(context.Context, *broker.Writer, *Action) error { return nil },
		Report:  func(*store.Tx, *Action) error { return nil },
		Changed: func() {},
	}, slog.New(slog.DiscardHandler))
	var running sync.WaitGroup
	running.Go(func() { m.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return m
}

// runToItsStop starts an action, and returns it once it has ended or been paused.
func runToItsStop(t *testing.T, m *Manager, id string, a *Action) *Action {
	t.Helper()
	queue := broker.QueueRef{Name: stubbroker.Queue, Address: stubbroker.Queue, RoutingType: broker.Anycast}
	// Each is on a broker of its own name, so that one that is paused keeps no other off its queue.
	a.ID, a.Broker, a.Kind, a.Source, a.Plan.Targets = id, id, Move, queue, []broker.QueueRef{queue}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := m.Start(ctx, a)
	for err == nil && a.State.active() {
		sleep(ctx, time.Millisecond)
		a, err = m.Action(ctx, id)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAPanicCostsItsOwnJobOnly(t *testing.T) {
	for name, c := range map[string]struct {
		action     *Action
		hook, want string
	}{
		"paced, at its start":         {pacedAction(Queued, 0), "Connect", "PAUSED INTERNAL"},
		"paced, before a batch":       {pacedAction(Queued, 0), "Recheck", "PAUSED INTERNAL"},
		"in one go, holding its turn": {oneGoAction(Queued), "Recheck", "FAILED INTERNAL NOTHING_SENT"},
		"in one go, in the call":      {oneGoAction(Queued), "Call", "FAILED INTERNAL PARTLY_DONE"},
		"in one go, after the call":   {oneGoAction(Queued), "Refresh", "UNKNOWN NO_ANSWER OUTCOME_UNKNOWN"},
	} {
		t.Run(name, func(t *testing.T) {
			m := runningManager(t, func(hook string, a *Action) {
				if hook == c.hook && a.ID == "faulty" {
					panic("a fault")
				}
			})
			if got := runToItsStop(t, m, "faulty", c.action).summary(); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			// This needs the turn at the management lock, which the other may have held.
			if got := runToItsStop(t, m, "sound", oneGoAction(Queued)).summary(); got != "SUCCEEDED" {
				t.Errorf("the next action is %s", got)
			}
		})
	}
}
