// Package watch polls each broker once, however many are reading, and keeps the
// newest sample of every queue and an hour of history. Nothing here takes the management lock.
package watch

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/report"
)

// mostReadSingly bounds the requests of a Refresh. Only a queue that is read by itself can be found new, or gone.
const mostReadSingly = 20

// Health is how a broker stands.
type Health struct {
	State broker.State
	// Problem is nil for an Active broker.
	Problem *report.Error
	// Status keeps the last version and node id seen, and loses the rest, while there is a problem.
	broker.Status
	// Topology is the last that was read, also while there is a problem.
	broker.Topology
	// TopologyUnread says why that may be old or missing, and is nil if it is not.
	TopologyUnread *report.Error
	// Links is as the last sweep found them. They are old while Unlisted or TopologyUnread is set.
	Links []broker.Link
	// OtherNode is set while the node that calls do not go to, of a primary and its backup, is active too.
	OtherNode broker.ActiveNode
	// Unlisted says why the samples may be old or incomplete, and is nil if they are not.
	Unlisted *report.Error
	// Denied is the queues that the broker did not let the last sweep read. They have no samples.
	Denied []broker.QueueRef
	// InDoubt is how many transactions were in doubt at the last sweep, or nil if that is not known.
	InDoubt *int
	// prepared has the XIDs that were last found, sorted.
	prepared []string
}

// Poller keeps one broker's health and samples.
type Poller struct {
	name    string
	reader  *broker.Reader
	every   config.Poll
	changes *Signal
	log     *slog.Logger
	table   table
	watched *watchList
	names   *nameCheck

	inspection atomic.Pointer[Inspection]

	mu     sync.Mutex
	health Health
	// stopSweep ends the sweep under way, if there is one.
	stopSweep context.CancelFunc

	sweepNow, scoutNow, inspectNow chan struct{}
	// polled is closed once the broker has been listed and inspected, or has failed to be.
	polled     chan struct{}
	markPolled func()
}

// NewPoller returns a poller that raises changes after each poll. Run starts it.
func NewPoller(environment, name string, reader *broker.Reader, every config.Poll, changes *Signal, log *slog.Logger) *Poller {
	silent := report.Errorf(report.NoAnswer, "Broker %q has not answered yet. Try again shortly.", name)
	p := &Poller{
		name: name, reader: reader, every: every, changes: changes, log: log.With("broker", name),
		table: table{
			environment: environment, broker: name, shortestSpan: every.Watched / 2,
			samples: map[string]*Sample{}, gone: map[string]time.Time{}, sorted: map[Order][]*Sample{},
			history: NewHistory(environment, name),
		},
		health:     Health{State: broker.Unreachable, Problem: silent, Unlisted: silent, TopologyUnread: silent},
		watched:    &watchList{},
		names:      newNameCheck(reader.QueueNames),
		stopSweep:  func() {},
		sweepNow:   make(chan struct{}, 1),
		scoutNow:   make(chan struct{}, 1),
		inspectNow: make(chan struct{}, 1),
		polled:     make(chan struct{}),
	}
	p.markPolled = sync.OnceFunc(func() { close(p.polled) })
	return p
}

// Run polls until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { p.probeLoop(ctx) })
	loops.Go(func() { p.sweepLoop(ctx) })
	loops.Go(func() { p.inspectLoop(ctx) })
	if p.reader.HasBackup() {
		loops.Go(func() { p.scoutLoop(ctx) })
	}
	loops.Wait()
}

// Polled is closed once the first poll has ended, well or badly.
func (p *Poller) Polled() <-chan struct{} { return p.polled }

// Health returns how the broker stands now.
func (p *Poller) Health() Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.health
}

// Inspection returns the newest, or nil before the first.
func (p *Poller) Inspection() *Inspection { return p.inspection.Load() }

// NotePaused records what a write has read back, ahead of the queue's next inspection.
func (p *Poller) NotePaused(name string, paused bool) { p.table.notePaused(name, paused) }

// Samples returns the newest sample of every queue, in no order. The slice is the caller's.
func (p *Poller) Samples() []*Sample { return p.table.all() }

// Sorted returns the newest sample of every queue, in a slice that is shared and must not be changed.
func (p *Poller) Sorted(order Order) []*Sample { return p.table.inOrder(order) }

// ByAddress returns the newest sample of every queue, to be looked up by address.
func (p *Poller) ByAddress() Addresses { return p.table.inOrder(byAddress) }

// History returns the past samples.
func (p *Poller) History() *History {
	p.table.mu.RLock()
	defer p.table.mu.RUnlock()
	return p.table.history
}

// Sample returns the newest sample of one queue, or nil.
func (p *Poller) Sample(name string) *Sample { return p.table.get(name) }

// Read asks the broker for one queue now, or answers NotFound. A broker that
// is not active is not asked, and the error is its problem.
func (p *Poller) Read(ctx context.Context, name string) (*Sample, error) {
	if problem := p.Health().Problem; problem != nil {
		return nil, problem
	}
	var known *broker.QueueRef
	if last := p.table.get(name); last != nil {
		known = &last.QueueRef
	}
	q, asked, err := p.reader.QueueAt(ctx, name, known)
	if report.Is(err, report.NotFound) && known != nil {
		err = cmp.Or(p.reader.CheckActive(ctx), err)
	}
	if report.Is(err, report.NotFound) {
		p.table.remove(name, asked)
	}
	if err != nil {
		return nil, err
	}
	return p.table.put(q, asked), nil
}

// Refresh reads queues that a write has changed, and tells their subscribers.
// If that fails, the next poll brings the change.
func (p *Poller) Refresh(ctx context.Context, names []string) {
	defer p.changes.Raise()
	singly := min(len(names), mostReadSingly)
	for _, name := range names[:singly] {
		if _, err := p.Read(ctx, name); err != nil && !report.Is(err, report.NotFound) {
			return
		}
	}
	if refs := p.table.refs(names[singly:]); len(refs) > 0 {
		asked := time.Now()
		queues, _ := p.reader.Queues(ctx, refs)
		for _, q := range queues {
			p.table.put(q, asked)
		}
	}
}

// Watch has the named queues polled on the short interval until stop is called.
func (p *Poller) Watch(names []string) (stop func()) { return p.watched.add(names) }
