package bulk

import (
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

const (
	// mostNamed bounds a batch whose selector lists its messages' user ids.
	mostNamed = 500
	// shortRun is too few messages of one priority to be worth a batch of their own.
	shortRun = 100
	// commitWait bounds the wait for a batch's commit. What is in flight for longer is in someone's transaction.
	commitWait = 2 * time.Second
)

// lookAtSource chooses how the next batch is kept behind the fence.
func (r *pacedRun) lookAtSource(ctx context.Context) (err error) {
	if r.movement, err = r.readMovement(ctx); err != nil {
		return err
	}
	if err := r.steering.checkArrivals(r.movement.watched); err != nil || r.action.Plan.Picks != nil || r.action.Plan.Empties {
		return err
	}
	if r.movement.source.Scheduled != r.scheduled.Count {
		if err := r.listScheduled(ctx, r.conn.Reader, r.movement.source.Queue); err != nil {
			return err
		}
	}
	choose := func() method {
		if r.scheduled.Nameless {
			return byID
		}
		return r.action.Plan.Fence.choose(r.movement, r.action.Plan, r.done(), r.pacer.size())
	}
	if r.action.Plan.Fence.LastID == nil && choose() == byID {
		if err := r.closeFence(ctx); err != nil {
			return err
		}
	}
	if choose() == byCount && r.movement.arrived > 0 {
		if err := r.checkCount(ctx); err != nil {
			return err
		}
	}
	r.method = choose()
	return nil
}

// checkCount makes sure, near the end, that the last message which the count would reach is a confirmed one. The
// counters do not show all that can put it out: a change of priority, for one, leaves a place for an arrival.
func (r *pacedRun) checkCount(ctx context.Context) error {
	fence, left := *r.action.Plan.Fence, r.remaining()
	if r.movement.paging || left > r.pacer.size()+longestWindow {
		return nil // to find a position there is slow
	}
	match := r.reachable(selector.And(r.filter, fence.Alike.selector()))
	last, err := r.conn.Reader.Browse(ctx, r.action.From(), match, int(left), 1)
	if err != nil || len(last) > 0 && last[0].ID <= *fence.LastID {
		return broker.NotSent(err)
	}
	fence.Miscounted = true
	return r.storeFence(ctx, fence)
}

// readMovement waits for the commit of the last batch, which can end after its call. Until
// then its messages count as in flight, and a browse of page files still shows them.
func (r *pacedRun) readMovement(ctx context.Context) (movement, error) {
	for started := time.Now(); ; sleep(ctx, time.Since(started)/2) {
		m, err := r.readQueues(ctx)
		committing := len(r.arrived) > 0 && !m.delivering() && m.source.InFlight > r.movement.source.InFlight
		if err != nil || !committing || time.Since(started) > commitWait {
			return m, err
		}
	}
}

func (r *pacedRun) readQueues(ctx context.Context) (movement, error) {
	refs := []broker.QueueRef{r.action.From()}
	if r.steering.watchesTargets() && !r.action.Plan.Fills {
		refs = append(refs, r.action.Plan.Targets...)
	}
	reading, err := r.conn.Reader.ReadQueues(ctx, refs...)
	if err != nil {
		return movement{}, broker.NotSent(err)
	}
	if gone := slices.Index(reading.Queues, nil); gone >= 0 {
		return movement{}, broker.NoQueue(r.action.Broker, refs[gone].Name)
	}
	m := r.action.Plan.Fence.since(reading, r.done())
	m.targets = map[broker.QueueRef]broker.Queue{}
	for _, target := range reading.Queues[1:] {
		m.targets[target.QueueRef] = target.Queue
	}
	m.watched = m.source.Queue
	if r.action.Plan.Empties && r.action.PauseAfterArrivals != nil {
		if m.watched, err = r.conn.Reader.Queue(ctx, r.action.Source.Name, &r.action.Source); err != nil {
			return m, broker.NotSent(err)
		}
	}
	if m.source.Consumers > 0 {
		m.paused, _ = r.conn.Reader.Paused(ctx, r.action.From()) // in doubt it is delivering
	}
	return m, nil
}

// closeFence finds the LastID that a deep queue has done without.
func (r *pacedRun) closeFence(ctx context.Context) (err error) {
	fence, m := *r.action.Plan.Fence, r.movement
	if expected := fence.Depth - r.done(); m.reset && m.source.Gone() == 0 &&
		m.source.Depth <= expected && m.source.Depth >= expected-r.action.Plan.Doubtful {
		// The broker has restarted, and the queue is just as it was left.
		fence = *fenceAt(m.source.Queue, r.done())
		fence.Miscounted = r.action.Plan.Fence.Miscounted
		if err := r.storeFence(ctx, fence); err != nil {
			return err
		}
		m.arrived, m.taken, m.reset = 0, 0, false
	}
	if !m.mayHaveArrivals() {
		if err := fence.mark(ctx, r.conn.Reader, m.source.Queue, m.paging, r.retryable(r.filter)); err != nil {
			return broker.NotSent(err)
		}
		if m, err = r.readMovement(ctx); err != nil {
			return err
		}
	}
	if m.mayHaveArrivals() {
		fence.Alike = nil
		if err := fence.markByPosition(ctx, r.conn.Reader, m, r.done()+r.action.Plan.Doubtful); err != nil {
			return broker.NotSent(err)
		}
	}
	r.movement, r.pages.loaded = m, nil
	return r.storeFence(ctx, fence)
}

func (r *pacedRun) storeFence(ctx context.Context, fence Fence) error {
	return r.change(ctx, func(a *Action) { a.Plan.Fence = &fence })
}

// confirmedHead reads the next matches, up to size, as far as they are from before the fence.
// Arrivals go behind the others of their priority, so one at the head means that its priority is done.
func (r *pacedRun) confirmedHead(ctx context.Context, match selector.Selector, size int64) ([]broker.Message, error) {
	for range broker.Priorities {
		first, err := r.browse(ctx, match, 1)
		if err != nil || len(first) == 0 {
			return nil, err
		}
		confirmed, err := r.beforeFence(ctx, first)
		if err == nil && len(confirmed) > 0 {
			confirmed, err = r.window(ctx, match, size)
		}
		if err != nil || len(confirmed) > 0 {
			return confirmed, err
		}
		match = selector.And(match, selector.Fails(broker.WithPriority(first[0].Priority)))
	}
	return nil, nil
}

// window reads the messages of a batch. Where it can it keeps to one priority, so that no arrival can come
// between them. Page files mix priorities, though, and to pass over the others there is slow, or fills the heap.
func (r *pacedRun) window(ctx context.Context, match selector.Selector, size int64) ([]broker.Message, error) {
	rows, err := r.browse(ctx, match, size)
	if err != nil {
		return nil, err
	}
	if rows, err = r.beforeFence(ctx, rows); err != nil {
		return nil, err
	}
	if rows, err = r.beforeEnd(ctx, rows); err != nil {
		return nil, err
	}
	switch run := takeWhile(rows, func(m broker.Message) bool { return m.Priority == rows[0].Priority }); {
	case len(run) >= min(len(rows), shortRun):
		rows = run
	case r.action.Plan.LoadsWhatItPasses || !slices.ContainsFunc(rows, isBare):
		rows = rows[:min(len(rows), mostNamed)]
	default:
		return r.window(ctx, selector.And(match, broker.WithPriority(rows[0].Priority)), size)
	}
	return rows, r.checkPlanned(rows)
}

// isBare reports whether no Bounds can tell a message from a later one.
func isBare(m broker.Message) bool { return m.Timestamp.IsZero() && m.HighestOriginalID() == 0 }

// beforeFence cuts a list at its first message from after the fence. Senders that overlap do not
// arrive in the order of their ids, so where nothing has arrived the fence is moved instead.
func (r *pacedRun) beforeFence(ctx context.Context, rows []broker.Message) (_ []broker.Message, err error) {
	fence := *r.action.Plan.Fence
	if highestID(rows) <= *fence.LastID {
		return rows, nil
	}
	if r.movement, err = r.readMovement(ctx); err != nil {
		return nil, err
	}
	if r.movement.mayHaveArrivals() {
		return takeWhile(rows, func(m broker.Message) bool { return m.ID <= *fence.LastID }), nil
	}
	fence.LastID = new(highestID(rows))
	return rows, r.storeFence(ctx, fence)
}

func takeWhile[T any](rows []T, keep func(T) bool) []T {
	if end := slices.IndexFunc(rows, func(row T) bool { return !keep(row) }); end >= 0 {
		return rows[:end]
	}
	return rows
}

// only selects these confirmed messages, and as few others as can be. Before the move some may be taken or pushed
// out, or an urgent arrival come between them, and it then fills its count with whatever the selector lets through.
func (r *pacedRun) only(ctx context.Context, rows []broker.Message) (selector.Selector, error) {
	bounds := boundsOf(rows).selector()
	if !r.movement.contested() && len(prioritiesOf(rows)) == 1 {
		return bounds, nil
	}
	named, ok, err := r.conn.Reader.ByUserIDs(ctx, rows)
	if ok || err != nil {
		return selector.And(bounds, named), err
	}
	if r.movement.mayHaveArrivals() && slices.ContainsFunc(rows, isBare) {
		return bounds, r.checkStandsStill(ctx)
	}
	return bounds, nil
}

// checkStandsStill fails if messages are leaving the source by themselves, where no selector can keep arrivals out of their place.
func (r *pacedRun) checkStandsStill(ctx context.Context) error {
	const bare = "New messages have arrived, and the confirmed ones have no id or timestamp to tell them by"
	if r.movement.source.Replaces() {
		now, err := r.readMovement(ctx)
		if err != nil {
			return err
		}
		if now.arrived > r.movement.arrived {
			return report.Errorf(report.Conflict,
				"%s, so while arrivals push some out a batch could reach the new ones. Stop the queue's producers, and resume this.", bare)
		}
	}
	if !r.movement.delivering() {
		return nil
	}
	return report.Errorf(report.Conflict,
		"%s, so while consumers take some a batch could reach the new ones. Resume this with `holdDeliveries: true`, or pause the queue with queuePause first.", bare)
}
