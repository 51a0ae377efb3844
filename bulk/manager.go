package bulk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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

// Manager stores actions, and runs each in a goroutine of its own.
type Manager struct {
	db    *store.DB
	lease *store.Lease
	cfg   config.Bulk
	hooks Hooks
	log   *slog.Logger

	// life ends when the server stops.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	holders atomic.Pointer[[]*Action]

	mu   sync.Mutex
	jobs map[string]*job
}

// job is an action's goroutine.
type job struct {
	// since is the revision at which it took the action on.
	since int64
	// brokers is its source's, and that of a transfer's target.
	brokers []string
	// interrupt ends any wait, but never a call that is out.
	interrupt context.CancelFunc
	ended     chan struct{}
}

// NewManager returns a manager for the actions that db holds.
func NewManager(db *store.DB, lease *store.Lease, cfg config.Bulk, hooks Hooks, log *slog.Logger) *Manager {
	m := &Manager{db: db, lease: lease, cfg: cfg, hooks: hooks, log: log, jobs: map[string]*job{}}
	m.holders.Store(new([]*Action))
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Start stores a new action, which has passed the gate, and sets it going.
func (m *Manager) Start(ctx context.Context, a *Action) error {
	a.State, a.CreatedAt, a.Done.Exact, a.Runner = Queued, time.Now(), true, m.lease.ID()
	if err := m.insert(ctx, a); err != nil {
		m.lease.Disown(err)
		return err
	}
	m.hooks.Changed()
	m.launch(a)
	return nil
}

// Resume sets a paused action going again, with the owner, pace and plan of renewed.
func (m *Manager) Resume(ctx context.Context, renewed *Action) (*Action, error) {
	a, err := m.update(ctx, renewed.ID, func(a *Action) error {
		if refusal := a.CanBecome(Running); refusal != nil {
			return refusal
		}
		a.Actor, a.Groups, a.Pace, a.HoldDeliveries = renewed.Actor, renewed.Groups, renewed.Pace, renewed.HoldDeliveries
		a.Runner = m.lease.ID()
		a.adopt(renewed)
		a.Plan.ScheduledLast = false // some of them may have come during the pause
		a.become(Running, nil)
		return nil
	})
	m.lease.Disown(err)
	if err == nil {
		m.launch(a)
	}
	return a, err
}

// Stop pauses or cancels an action. It returns it once the batch that is out
// has ended, or as it stands if that takes long.
func (m *Manager) Stop(ctx context.Context, id string, wanted State) (*Action, error) {
	var settles bool
	asked, err := m.update(ctx, id, func(a *Action) error {
		if refusal := a.CanBecome(wanted); refusal != nil {
			return refusal
		}
		a.Wanted, settles = wanted, a.State == Paused && a.owesSettling()
		if settles {
			a.State, a.Runner = Running, m.lease.ID()
		} else if a.State == Paused {
			a.become(wanted, nil)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case settles:
		m.launch(asked)
	case asked.State == Cancelled && asked.BinID != "":
		m.hooks.Tidy(ctx, asked.BinID)
	default:
		m.heed(asked)
	}
	// Its job may be on another server.
	a, waited := asked, time.Now()
	for err == nil && a.Wanted != "" && time.Since(waited) < stopWait && sleep(ctx, max(2*time.Millisecond, time.Since(waited)/10)) {
		a, err = m.Action(ctx, id)
	}
	m.report(ctx)
	return a, err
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

func (m *Manager) launch(a *Action) {
	ctx, interrupt := context.WithCancel(m.life)
	j, id, runner := &job{since: a.Revision, brokers: a.brokers(), interrupt: interrupt, ended: make(chan struct{})}, a.ID, a.Runner
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[id] = j
	m.running.Go(func() {
		defer close(j.ended)
		defer interrupt()
		own := &Action{ID: id, Runner: runner}
		if err := guarded(func() { m.work(ctx, own) }); err != nil {
			cause := m.coded(id, err)
			m.stop(own, func(a *Action) { a.crashed(cause) })
		}
		m.report(context.WithoutCancel(ctx))
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.jobs[id] == j {
			delete(m.jobs, id)
		}
	})
}

// guarded turns a panic into an error, so that it costs one job and not the server.
func guarded(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	work()
	return nil
}

// heed interrupts the action's job, if that is here and is no longer wanted.
func (m *Manager) heed(a *Action) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j := m.jobs[a.ID]; j != nil && a.Revision > j.since && (a.stillWanted() != nil || a.Runner != m.lease.ID()) {
		j.interrupt()
	}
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

// errLeaseLost keeps a job from sending what another server may have given up on.
var errLeaseLost = report.Errorf(report.Internal, "The server that ran this could not renew its lease in the database in time, and so has sent nothing more.")

// updateOwn is update for a job, which changes nothing once another server has taken its action on.
func (m *Manager) updateOwn(ctx context.Context, own *Action, change func(*Action) error) (*Action, error) {
	return m.update(ctx, own.ID, func(a *Action) error {
		if a.Runner != own.Runner {
			return errStopped
		}
		return change(a)
	})
}

func (m *Manager) work(ctx context.Context, own *Action) {
	a := m.persist(own, func(*Action) {})
	switch {
	case a == nil:
	case a.Wanted == Cancelled && a.owesSettling():
		m.settle(a)
	case a.Paced:
		m.runPaced(ctx, a)
	default:
		m.runOneGo(ctx, a)
	}
}

// stop is persist for the change with which a job ends. The source delivers again before anyone sees that.
func (m *Manager) stop(own *Action, change func(*Action)) {
	if holder, err := m.findOne(context.WithoutCancel(m.life), "holding AND id = ?", own.ID); err == nil && holder != nil && holder.Runner == own.Runner {
		m.release(context.WithoutCancel(m.life), holder)
	}
	m.persist(own, change)
}

// persist stores what has happened, trying until the database takes it. It
// returns nil if the action is no longer the job's, or the server stops first.
func (m *Manager) persist(own *Action, change func(*Action)) *Action {
	for logged := false; ; logged = true {
		a, err := m.updateOwn(context.WithoutCancel(m.life), own, func(a *Action) error { change(a); return nil })
		if err == nil || errors.Is(err, errStopped) {
			return a
		}
		if !logged {
			m.log.Error("a bulk action cannot be stored, and waits for the database", "id", own.ID, "error", err)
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
	return report.Unexpected(err, id)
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
