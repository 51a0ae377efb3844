package bulk

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"fletch/broker"
	"fletch/config"
	"fletch/report"
	"fletch/store"
)

const (
	// retryInterval is how often the database is tried again while it fails.
	retryInterval = time.Second
	// stopWait is how long a pause or cancel waits to see the batch that is out end.
	stopWait = 10 * time.Second
)

// Hooks is what a Manager needs from the layer above.
type Hooks struct {
	// Connection returns the way to the named broker.
	Connection func(broker string) *broker.Connection
	// Recheck goes through the gate again just before so many messages are sent
	// to each target. It takes no lock of the broker's.
	Recheck func(ctx context.Context, a *Action, targets map[broker.QueueRef]int64) error
	// Replan makes all the checks of a start again, and renews the action's Matches and Plan.
	Replan func(ctx context.Context, a *Action) error
	// Refresh reads again the queues that an action has changed, before it is seen to have stopped.
	Refresh func(ctx context.Context, a *Action)
	// Report adds an ended action's outcome to the trail.
	Report func(ctx context.Context, a *Action) error
	// Changed is called after every change to an action.
	Changed func()
}

// Manager stores actions, and runs each in a goroutine of its own.
type Manager struct {
	db    *store.DB
	cfg   config.Bulk
	hooks Hooks
	log   *slog.Logger

	// life ends when the server stops.
	life      context.Context
	end       context.CancelFunc
	running   sync.WaitGroup
	reporting sync.Mutex

	mu   sync.Mutex
	jobs map[string]*job
}

// job is an action's goroutine.
type job struct {
	// interrupt ends any wait, but never a call that is out.
	interrupt context.CancelFunc
	done      chan struct{}
}

// NewManager returns a manager for the actions that db holds.
func NewManager(db *store.DB, cfg config.Bulk, hooks Hooks, log *slog.Logger) *Manager {
	m := &Manager{db: db, cfg: cfg, hooks: hooks, log: log, jobs: map[string]*job{}}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Recover settles the actions that a server left running when it died. None of
// them goes on by itself. Call it before the first Start.
func (m *Manager) Recover(ctx context.Context) error {
	left, err := m.find(ctx, "state IN ('QUEUED', 'RUNNING')")
	for _, a := range left {
		if _, err := m.update(ctx, a.ID, func(a *Action) error { a.interrupted(); return nil }); err != nil {
			return err
		}
	}
	m.report(ctx)
	return err
}

// interrupted settles an action whose job has stopped before its end.
func (a *Action) interrupted() {
	switch {
	case !a.Paced && a.State == Running:
		a.unanswered("fletch stopped while the call was out")
	case a.Wanted != "":
		a.doubt()
		a.become(a.Wanted, nil)
	case a.Paced:
		a.doubt()
		a.notify(report.Warnf("INTERRUPTED", "fletch stopped while this was running. It does not go on by itself: resume or cancel it."))
		a.become(Paused, nil)
	default:
		a.notify(report.Warnf("INTERRUPTED", "fletch stopped before the call was sent, so nothing was changed."))
		a.become(Cancelled, nil)
	}
}

// Run keeps the trail up with the actions until ctx ends. It then stops them,
// letting each batch that is out finish.
func (m *Manager) Run(ctx context.Context) {
	for sleep(ctx, 5*retryInterval) {
		m.report(ctx)
	}
	m.end()
	m.running.Wait()
}

// report adds to the trail each outcome that it lacks. One that cannot be added is tried again later.
func (m *Manager) report(ctx context.Context) {
	m.reporting.Lock()
	defer m.reporting.Unlock()
	ended, _ := m.find(ctx, "unreported = 1 ORDER BY position")
	for _, a := range ended {
		if m.hooks.Report(ctx, a) != nil {
			return
		}
		// If this fails, the outcome is in the trail twice, which is the lesser evil.
		_ = m.db.Write(ctx, func(tx *sqlx.Tx) error {
			_, err := tx.Exec("UPDATE bulk_actions SET unreported = 0 WHERE id = ? AND revision = ?", a.ID, a.Revision)
			return err
		})
		if a.Selector != nil {
			m.db.Scrub(ctx) // of its plan
		}
	}
}

// Start stores a new action, which has passed the gate, and sets it going.
func (m *Manager) Start(ctx context.Context, a *Action) error {
	a.State, a.CreatedAt, a.Done.Exact = Queued, time.Now(), true
	if err := m.insert(ctx, a); err != nil {
		return err
	}
	m.hooks.Changed()
	m.launch(a.ID)
	return nil
}

// Resume sets a paused action going again, with the owner, pace and plan of renewed.
func (m *Manager) Resume(ctx context.Context, renewed *Action) (*Action, error) {
	a, err := m.update(ctx, renewed.ID, func(a *Action) error {
		if refusal := a.CanBecome(Running); refusal != nil {
			return refusal
		}
		a.Actor, a.Groups, a.Pace, a.Withheld = renewed.Actor, renewed.Groups, renewed.Pace, renewed.Withheld
		a.adopt(*renewed.Plan)
		a.forget("INTERRUPTED")
		a.become(Running, nil)
		return nil
	})
	if err == nil {
		m.launch(a.ID)
	}
	return a, err
}

// Stop pauses or cancels an action. It returns it once the batch that is out
// has ended, or as it stands if that takes long.
func (m *Manager) Stop(ctx context.Context, id string, wanted State) (*Action, error) {
	// Taken first: afterwards it could be the job of a resume.
	m.mu.Lock()
	j := m.jobs[id]
	m.mu.Unlock()
	_, err := m.update(ctx, id, func(a *Action) error {
		if refusal := a.CanBecome(wanted); refusal != nil {
			return refusal
		}
		if a.Wanted = wanted; a.State == Paused {
			a.become(wanted, nil)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if j != nil {
		j.interrupt()
		select {
		case <-j.done:
		case <-time.After(stopWait):
		}
	}
	m.report(ctx)
	return m.Action(ctx, id)
}

// CanBecome says why an action cannot now be paused, resumed (Running) or cancelled, or returns nil.
func (a *Action) CanBecome(wanted State) *report.Error {
	conflict := func(format string, args ...any) *report.Error {
		return report.Errorf(report.Conflict, "The bulk action %s "+format, append([]any{a.ID}, args...)...)
	}
	switch {
	case a.State.Final():
		return conflict("has ended: it is %s.", a.State)
	case !a.Paced && (wanted != Cancelled || a.State == Running):
		return conflict("is done in one call, which cannot be paused, nor cancelled once it is sent. Wait for it; next time give `pace`.")
	case a.Wanted == Cancelled:
		return conflict("is being cancelled.")
	case wanted == Running && a.State != Paused, wanted == Paused && a.State == Paused:
		return conflict("is already %s.", strings.ToLower(string(a.State)))
	}
	return nil
}

func (m *Manager) launch(id string) {
	ctx, interrupt := context.WithCancel(m.life)
	j := &job{interrupt: interrupt, done: make(chan struct{})}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[id] = j
	m.running.Go(func() {
		defer interrupt()
		m.work(ctx, id)
		m.report(context.WithoutCancel(ctx))
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.jobs[id] == j {
			delete(m.jobs, id)
		}
		close(j.done)
	})
}

// errStopped ends a job that has been asked to stop, or that no longer has its action.
var errStopped = errors.New("the action has been stopped")

// stillWanted is the check, inside an update, that a job may send something.
func (a *Action) stillWanted() error {
	if a.Wanted != "" || !a.State.active() {
		return errStopped
	}
	return nil
}

func (m *Manager) work(ctx context.Context, id string) {
	a := m.persist(id, func(*Action) {})
	switch {
	case a == nil:
	case a.Paced:
		m.runPaced(ctx, a)
	default:
		m.runOneGo(ctx, a)
	}
}

// persist stores what has happened, trying until the database takes it. It
// returns nil if the server stops first, and Recover then settles the action.
func (m *Manager) persist(id string, change func(*Action)) *Action {
	for logged := false; ; logged = true {
		a, err := m.update(context.WithoutCancel(m.life), id, func(a *Action) error { change(a); return nil })
		if err == nil {
			return a
		}
		if !logged {
			m.log.Error("a bulk action cannot be stored, and waits for the database", "id", id, "error", err)
		}
		if !sleep(m.life, retryInterval) {
			return nil
		}
	}
}

// coded returns an error that is fit to store and show, and logs one that is not.
func (m *Manager) coded(id string, err error) *report.Error {
	if coded := report.Coded(err); coded != nil {
		return coded
	}
	m.log.Error("a bulk action failed", "request", id, "error", err)
	return report.Unexpected(id)
}

// sleep reports whether the time has passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
