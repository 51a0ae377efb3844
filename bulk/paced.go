package bulk

import (
	"context"
	"errors"
	"time"

	"fletch/broker"
	"fletch/receipt"
	"fletch/report"
	"fletch/selector"
)

// pacedRun is a paced action from its start, or a resume, until it stops.
// Whatever its kind, each batch is one or more moves with a count.
type pacedRun struct {
	*Manager
	conn *broker.Connection
	// action is as it was last stored.
	action   *Action
	filter   selector.Selector
	pacer    *pacer
	steering steering
	pages    pageGuard
	relay    relay
	// whyNotCarried is the reason for the last message that a relay has had to leave.
	whyNotCarried string
	// scheduled is the last list of the source's scheduled messages, and scheduledAtStart the run's first.
	scheduled, scheduledAtStart Scheduled
	// mistakable has the looks of the picks that no selector tells from other messages.
	mistakable map[Pick]bool
	// movement is the last look at the source, and method the way in which it lets a batch be kept behind the fence.
	movement movement
	method   method
	// sent is how many this run has moved to each target under its plan, and arrived how many a receipt has shown there.
	sent, arrived map[string]int64
	// empty is how many batches in a row have found none.
	empty int
	// started and doneBefore give the speed.
	started    time.Time
	doneBefore int64
	// ended is the last batch, until it has been stored. At full speed that is
	// done in the commit that reserves the next.
	ended *batchEnd
}

// batchEnd is what a batch moved, how many more it may have, and what its receipt showed.
type batchEnd struct {
	moved, doubtful int64
	receipt.Balance
	// settled has the picks that it is done with, each with the cause if it was missed.
	settled map[int64]*report.Error
	// slipped is how many of them a call by selector has not found.
	slipped int64
}

func (e *batchEnd) hasSettled(pick Pick) bool {
	if e == nil {
		return false
	}
	_, settled := e.settled[pick.ID]
	return settled
}

const (
	// staleAfter is how long a call may wait for its turn before it is checked again.
	staleAfter = 100 * time.Millisecond
	// emptyBatches is how many in a row end an action that should have more to do.
	// One is not enough: a paging queue can show fewer messages than it has.
	emptyBatches = 3
)

// errFinished ends a run that has nothing left to do.
var errFinished = errors.New("nothing is left to do")

func (m *Manager) newRun(a *Action) *pacedRun {
	return &pacedRun{
		Manager: m, action: a, pacer: &pacer{Pace: a.Pace, scan: a.Plan.Scan}, started: time.Now(), doneBefore: a.Done.Value,
		sent: map[string]int64{}, arrived: map[string]int64{}, mistakable: map[Pick]bool{},
		relay: relay{takers: map[broker.QueueRef]*broker.Taker{}},
	}
}

func (m *Manager) runPaced(ctx context.Context, a *Action) {
	r := m.newRun(a)
	defer r.relay.close() // also after a panic
	err := r.prepare(ctx)
	r.started, r.doneBefore = time.Now(), r.action.Done.Value
	r.steering = steering{Pace: a.Pace, since: r.started, done: r.doneBefore}
	for err == nil {
		err = r.batch(ctx)
	}
	if ctx.Err() != nil && !errors.Is(err, errFinished) && !report.Is(err, report.MessagesUnaccounted) {
		err = errStopped
	}
	r.end(err)
}

// end stops the action for the cause that has ended the run.
func (r *pacedRun) end(cause error) {
	r.relay.close()
	r.tidy(cause)
	r.hooks.Refresh(r.life, r.action)
	r.stop(r.action, func(a *Action) {
		r.count(a)
		switch {
		case !a.State.active():
		case errors.Is(cause, errFinished):
			a.finish(r.whyNotCarried)
		case report.Is(cause, report.MessagesUnaccounted) && !errors.Is(cause, errKeptInBin):
			a.stopAfterLoss()
		case errors.Is(cause, errStopped) || a.Wanted != "":
			a.interrupted()
		default:
			a.doubt()
			a.become(Paused, r.coded(a.ID, cause))
		}
	})
}

// tidy removes what is empty of the bin, before anyone sees that the action has ended.
func (r *pacedRun) tidy(cause error) {
	if r.action.BinID == "" {
		return
	}
	stored, _ := r.Action(r.life, r.action.ID) // or else the upkeep of bins does it later
	if stored != nil && stored.Runner == r.action.Runner && stored.State.active() && (errors.Is(cause, errFinished) || stored.Wanted == Cancelled) {
		r.hooks.Tidy(r.life, r.action.BinID)
	}
}

func (r *pacedRun) connect() error {
	conn, err := r.hooks.Connect(r.action)
	if err != nil {
		return err
	}
	r.conn = conn.Patient()
	if r.action.Plan.Relay == nil {
		return nil
	}
	if conn, err = r.hooks.ConnectRelay(r.action); err == nil {
		r.relay.far = conn.Patient()
	}
	return err
}

// prepare fixes, once for the action, how many messages it may touch.
func (r *pacedRun) prepare(ctx context.Context) (err error) {
	if err := r.connect(); err != nil {
		return err
	}
	if err := r.settleRelay(ctx); err != nil {
		return err
	}
	switch plan := r.action.Plan; {
	case plan.Empties && len(plan.Legs) == 0:
		return r.store(ctx, func(a *Action) { a.Plan.Ceiling = new(a.Taken()) })
	case plan.Empties: // or the whole run would leave out what is scheduled now
		if _, err := r.waitingIn(ctx, plan.Legs[0].Part); err != nil {
			return err
		}
	case plan.transfers():
		r.relay.staged = plan.Parts
	}
	if err := r.readFilter(); err != nil {
		return err
	}
	if err := r.hold(ctx, r.conn, r.action); err != nil {
		return err
	}
	if r.movement, err = r.readMovement(ctx); err != nil {
		return err
	}
	if err := r.listScheduled(ctx, r.conn.Reader, r.movement.source.Queue); err != nil {
		return err
	}
	r.scheduledAtStart = r.scheduled
	if err := r.screen(ctx); err != nil {
		return err
	}
	ceiling, err := r.ceiling(ctx)
	if err != nil {
		return err
	}
	if err := r.hooks.Prepare(ctx, r.conn.Writer, r.action); err != nil {
		return broker.NotSent(err)
	}
	return r.change(ctx, func(a *Action) { a.State, a.Plan.Ceiling = Running, &ceiling })
}

func (r *pacedRun) readFilter() (err error) {
	r.filter, err = selector.ParseStored(r.action.Plan.Filter)
	if mark := r.action.Plan.RetryMark; mark > 0 {
		r.filter = selector.And(r.filter, selector.Fails(selector.Above(broker.OriginalIDProperty, mark-1)))
	}
	return err
}

func (r *pacedRun) ceiling(ctx context.Context) (_ int64, err error) {
	a := r.action
	if a.Plan.Ceiling != nil {
		return *a.Plan.Ceiling, nil
	}
	ceiling := a.Matches.Value - a.Plan.Unretryable - int64(len(a.Plan.Relayed.LeftOut))
	if enough := a.Limit != nil && ceiling >= *a.Limit; !a.Matches.Exact && !enough {
		if ceiling, err = r.conn.Reader.ExactCount(ctx, r.movement.source.Queue, r.reachable(r.filter)); err != nil {
			return 0, err
		}
	}
	if a.Limit != nil {
		ceiling = min(ceiling, *a.Limit)
	}
	return min(ceiling, a.Plan.Most), nil
}

func (r *pacedRun) batch(ctx context.Context) error {
	switch plan := r.action.Plan; {
	case plan.Empties:
		return r.legBatch(ctx)
	case plan.transfers():
		return r.transferBatch(ctx)
	}
	return r.moveBatch(ctx)
}

// moveBatch waits for its time, plans its moves, and sends them.
func (r *pacedRun) moveBatch(ctx context.Context) error {
	if r.remaining() <= 0 {
		return r.sendScheduled(ctx)
	}
	if err := r.rest(ctx); err != nil {
		return err
	}
	b := &batch{began: time.Now()}
	var err error
	if b.moves, err = r.nextMoves(ctx); err == nil && len(b.moves) > 0 {
		err = r.send(ctx, b)
	}
	switch {
	case err != nil:
		return r.afterFailure(ctx, b, err)
	case len(b.moves) == 0 && r.steering.waits():
		return nil
	case r.action.Plan.Picks == nil && (len(b.moves) == 0 || r.ended.moved == 0):
		return r.foundNone(ctx)
	}
	r.empty = 0
	return nil
}

// afterFailure returns nil if the run can go on with another batch.
func (r *pacedRun) afterFailure(ctx context.Context, b *batch, err error) error {
	switch origins, lacksParts := errors.AsType[errNewPart](err); {
	case lacksParts:
		return r.addParts(ctx, origins)
	case errors.Is(err, errNewOrigin), errors.Is(err, ErrMaskingChanged):
		return r.replan(ctx)
	case report.Is(err, report.BrokerBusy) && !b.sent.IsZero():
		return nil // someone outside fletch has the lock, and nothing was done
	case errors.Is(err, errOvertaken):
		return nil
	}
	return err
}

func (r *pacedRun) foundNone(ctx context.Context) error {
	r.pages = pageGuard{}
	r.empty++
	if r.empty < emptyBatches {
		sleep(ctx, staleAfter)
		return nil
	}
	if err := r.checkNoneStranded(ctx); err != nil {
		return err
	}
	if r.action.Plan.Empties {
		return r.nextLeg(ctx)
	}
	return r.sendScheduled(ctx)
}

// replan takes the action through the whole gate again, which finds the origins that it lacks, and what masking now leaves out.
func (r *pacedRun) replan(ctx context.Context) error {
	if err := r.change(ctx, func(*Action) {}); err != nil {
		return err
	}
	renewed := *r.action
	if err := r.hooks.Replan(ctx, r.conn.Reader, &renewed); err != nil {
		return broker.NotSent(err)
	}
	r.pages, r.sent = pageGuard{}, map[string]int64{}
	if err := r.change(ctx, func(a *Action) { a.adopt(&renewed) }); err != nil {
		return err
	}
	return r.readFilter()
}

// rest keeps to the rate, and shows the progress so far before any wait.
func (r *pacedRun) rest(ctx context.Context) error {
	if err := r.awaitConsumers(ctx); err != nil {
		return err
	}
	measure := r.action.Plan.Rescans && r.pacer.rescanIsDue()
	if measure || r.pacer.delay() > 0 {
		if err := r.change(ctx, func(*Action) {}); err != nil {
			return err
		}
	}
	if !sleep(ctx, r.pacer.delay()) {
		return errStopped
	}
	if measure {
		return r.measureRescan(ctx)
	}
	return nil
}

// measureRescan times the scan to the first match: what every
// batch spends on the messages that earlier ones passed over.
func (r *pacedRun) measureRescan(ctx context.Context) error {
	turn, err := r.conn.Writer.TakeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	began := time.Now()
	// If it fails, so will the batch's own checks, which say why.
	if _, err := turn.Reader.AtLeast(ctx, r.action.From(), r.pages.unpinned(r.reachable(r.match())), 1); err == nil {
		r.pacer.rescan = time.Since(began)
	}
	return nil
}
