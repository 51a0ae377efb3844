package bulk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

const (
	// estimateInterval is how often the progress of a call that is out is estimated.
	estimateInterval = 500 * time.Millisecond
	// lateAnswerWait is how long the connection is kept for an answer that comes too late.
	lateAnswerWait = 24 * time.Hour
)

// answer is how a call in one go ended.
type answer struct {
	done    report.Count
	skipped int64
	notices []report.Notice
	err     error
}

// runOneGo has the broker do the whole action in one call.
func (m *Manager) runOneGo(ctx context.Context, a *Action) {
	conn := m.hooks.Connection(a.Broker)
	turn, err := conn.Patient().Writer.TakeTurn(ctx)
	var before broker.Queue
	if err == nil {
		defer turn.Release()
		before, err = m.begin(ctx, turn, a)
	}
	if err != nil {
		m.persist(a, func(a *Action) {
			switch {
			case a.State != Queued:
			case errors.Is(err, errStopped) || ctx.Err() != nil:
				a.interrupted()
			default:
				a.notify(report.Infof("NOTHING_SENT", "The call was not sent, so nothing was changed."))
				a.become(Failed, m.coded(a.ID, broker.NotSent(err)))
			}
		})
		return
	}

	// Only the server's stopping ends the wait for an answer, not a request to cancel.
	calling, hangUp := context.WithCancel(broker.WithTimeout(context.WithoutCancel(ctx), lateAnswerWait))
	defer hangUp()
	defer context.AfterFunc(m.life, hangUp)()
	answered := make(chan answer, 1)
	started := time.Now()
	m.running.Go(func() {
		if m.lease.Holds(a.Runner) {
			answered <- call(calling, turn.Connection, a)
		} else {
			answered <- answer{err: errLeaseLost}
		}
	})

	result, inTime := m.await(answered, conn, a, before)
	turn.Release()
	if !inTime {
		m.persist(a, func(a *Action) {
			a.unanswered(fmt.Sprintf("the broker has not answered within the %s of bulk.answerTimeout, and may still be at work", m.cfg.AnswerTimeout))
		})
		m.report(m.life)
		if result = <-answered; report.Is(result.err, report.NoAnswer) {
			return
		}
		result.notices = append(result.notices, report.Infof("ANSWERED_LATE", "The broker's answer came after bulk.answerTimeout, when the outcome had been given as unknown."))
	}
	m.hooks.Refresh(m.life, a)
	m.persist(a, func(a *Action) { m.settle(a, result, time.Since(started)) })
}

// begin makes the last checks, and marks the action as sent.
func (m *Manager) begin(ctx context.Context, turn *broker.Turn, a *Action) (broker.Queue, error) {
	targets := map[broker.QueueRef]int64{}
	for _, target := range a.Plan.Targets {
		targets[target] = 1 // the plan has checked each one's whole share
	}
	err := m.hooks.Recheck(ctx, a, targets)
	// What it waited for may have been a move into this very queue.
	if err == nil && time.Since(a.CreatedAt) > staleAfter {
		err = m.hooks.Replan(ctx, turn.Reader, a)
	}
	if err != nil {
		return broker.Queue{}, err
	}
	before, err := turn.Reader.Queue(ctx, a.Source.Name, &a.Source)
	if err != nil {
		return before, err
	}
	_, err = m.updateOwn(ctx, a, func(stored *Action) error {
		err := stored.stillWanted()
		stored.State, stored.Done.Exact, stored.Matches = Running, false, a.Matches
		return err
	})
	return before, err
}

// await waits for the answer until bulk.answerTimeout, and estimates progress meanwhile.
func (m *Manager) await(answered <-chan answer, conn *broker.Connection, a *Action, before broker.Queue) (result answer, inTime bool) {
	estimating, stop := context.WithCancel(m.life)
	defer stop()
	m.running.Go(func() { m.estimate(estimating, conn.Reader, a, before) })
	timeout := time.NewTimer(m.cfg.AnswerTimeout)
	defer timeout.Stop()
	select {
	case result = <-answered:
		return result, true
	case <-timeout.C:
		return result, false
	}
}

// estimate follows the counters that need no lock. Until the broker commits,
// the messages that it has dealt with show as in flight. Consumers move the same numbers.
func (m *Manager) estimate(ctx context.Context, reader *broker.Reader, a *Action, before broker.Queue) {
	gone := func(q broker.Queue) int64 { return q.Acknowledged + q.Killed + q.Expired + q.InFlight }
	started := time.Now()
	for shown := int64(0); sleep(ctx, estimateInterval); {
		now, err := reader.Queue(ctx, a.Source.Name, &a.Source)
		if done := min(gone(now)-gone(before), before.Depth); err == nil && done > shown {
			shown = done
			_, _ = m.updateOwn(ctx, a, func(a *Action) error { // the next estimate makes up for one that is lost
				a.Done.Value, a.PerSecond = done, new(float64(done)/time.Since(started).Seconds())
				return a.stillWanted()
			})
		}
	}
}

func (m *Manager) settle(a *Action, result answer, took time.Duration) {
	a.forget("OUTCOME_UNKNOWN")
	for _, notice := range result.notices {
		a.notify(notice)
	}
	switch {
	case result.err == nil:
		a.Done, a.Skipped, a.PerSecond = result.done, result.skipped, new(float64(result.done.Value)/took.Seconds())
		a.become(Succeeded, nil)
	case report.Is(result.err, report.NoAnswer) && m.life.Err() != nil:
		a.unanswered("fletch stopped while the call was out")
	case report.Is(result.err, report.NoAnswer):
		a.unanswered("the connection was lost after the call had been sent")
	case errors.Is(result.err, broker.ErrFailed) || report.Coded(result.err) == nil:
		a.notify(report.Warnf("PARTLY_DONE", "The broker failed in the middle, and keeps what it had done by then. Look at the queue before you run it again."))
		a.become(Failed, m.coded(a.ID, result.err))
	default:
		a.Done, a.PerSecond = report.Count{Exact: true}, nil
		a.become(Failed, m.coded(a.ID, result.err))
	}
}

// unanswered ends an action whose call may or may not have been carried out.
func (a *Action) unanswered(why string) {
	a.Done.Exact = false
	a.notify(report.Warnf("OUTCOME_UNKNOWN", "Look at the queue first: the broker does not stop when fletch stops waiting, and running this again acts on whatever it has left."))
	a.become(Unknown, report.Errorf(report.NoAnswer, "The outcome is not known: %s.", why))
}

// call makes the call, and works out what really happened.
func call(ctx context.Context, conn *broker.Connection, a *Action) (r answer) {
	match, err := selector.ParseStored(a.Plan.Filter)
	if err != nil {
		return answer{err: err}
	}
	w := conn.Writer
	r.done.Exact = true
	switch a.Kind {
	case Move:
		if a.Limit == nil {
			r.done.Value, r.err = w.MoveAll(ctx, a.Source, match, a.Plan.Targets[0].Name)
		} else {
			r.done.Value, r.err = w.MoveFirst(ctx, a.Source, match, a.Plan.Targets[0].Name, *a.Limit)
		}
	case Delete:
		r.done.Value, r.err = w.DeleteMessages(ctx, a.Source, match)
	case DeadLetter:
		r.done.Value, r.err = w.DeadLetterMessages(ctx, a.Source, match)
	case DeliverNow:
		r.done, r.err = w.DeliverMessages(ctx, a.Source, match)
	case Retry:
		var counted, left int64
		counted, left, r.err = w.RetryMessages(ctx, a.Source, match)
		r.done.Value = max(0, min(left, counted-a.Plan.Unretryable))
		if r.skipped = counted - r.done.Value; r.skipped > 0 {
			r.notices = []report.Notice{notRetried(r.skipped)}
		}
	case Expire:
		r.done.Value, r.err = w.ExpireMessages(ctx, a.Source, match)
		if left := max(0, a.Matches.Value-r.done.Value); a.Plan.Paging && (left > 0 || !a.Matches.Exact) {
			r.skipped, r.notices = left, []report.Notice{report.Warnf("SKIPPED",
				"The broker cannot expire messages that are in page files, and left at least %s. Move them to the expiry queue with bulkMove.", report.Plural(left, "message"))}
		}
	case ChangePriority:
		return changePriority(ctx, w, a, match)
	}
	return r
}

func changePriority(ctx context.Context, w *broker.Writer, a *Action, match selector.Selector) (r answer) {
	r.done.Exact = true
	if r.done.Value, r.err = w.ChangePriorities(ctx, a.Source, match, *a.Priority); r.err != nil {
		return r
	}
	if a.Plan.Requeue != "" && a.Matches.Value > 0 {
		changed, err := selector.ParseStored(a.Plan.Requeue)
		if err == nil {
			r.done.Value, err = w.RequeueMessages(ctx, a.Source, changed, max(a.Matches.Value, r.done.Value))
		}
		if r.err = err; err != nil && !report.Is(err, report.NoAnswer) {
			r.err = fmt.Errorf("%w: %w", broker.ErrFailed, err)
		}
	}
	if r.skipped = max(0, a.Matches.Value-r.done.Value); r.skipped > 0 {
		r.notices = []report.Notice{report.Infof("SKIPPED",
			"The broker left %s alone, which either had that priority already or are in page files.", report.Plural(r.skipped, "message"))}
	}
	return r
}

func notRetried(n int64) report.Notice {
	return report.Warnf("SKIPPED", "The retry left %s in the queue, with no origin or one that is not a queue now. Use bulkMove for them.", report.Plural(n, "message"))
}
