package bulk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"fletch/broker"
	"fletch/receipt"
	"fletch/report"
	"fletch/selector"
)

const (
	// estimateInterval is how often the progress of a call that is out is estimated.
	estimateInterval = 500 * time.Millisecond
	// lateAnswerWait is how long the connection is kept for an answer that comes too late.
	lateAnswerWait = 24 * time.Hour
)

// runOneGo has the broker do the whole action in one call.
func (m *Manager) runOneGo(ctx context.Context, a *Action) {
	turn, err := m.takeTurn(ctx, a)
	var before broker.Queue
	var proof *receipt.Receipt
	var only selector.Selector
	if err == nil {
		defer turn.Release()
		err = m.renew(ctx, turn, a)
	}
	if err == nil && a.Paced {
		turn.Release()
		m.runPaced(ctx, a)
		return
	}
	if err == nil {
		before, proof, err = m.begin(ctx, turn, a)
	}
	if err == nil {
		only, err = leaveScheduled(ctx, turn.Reader, a, before)
	}
	if err == nil {
		err = m.markSent(ctx, a)
	}
	if err != nil {
		m.stop(a, func(a *Action) {
			switch {
			case a.State != Queued:
			case errors.Is(err, errStopped) || ctx.Err() != nil:
				a.interrupted()
			default:
				a.notSent(m.coded(a.ID, broker.NotSent(err)))
			}
		})
		return
	}

	// Only the server's stopping ends the wait for an answer, not a request to cancel.
	calling, hangUp := context.WithCancel(broker.WithTimeout(context.WithoutCancel(ctx), lateAnswerWait))
	defer hangUp()
	defer context.AfterFunc(m.life, hangUp)()
	answered := make(chan Answer, 1)
	started := time.Now()
	m.running.Go(func() { answered <- m.call(calling, turn, a, only) })
	result, inTime := m.await(answered, turn.Connection, a, before)
	turn.Release()
	if !inTime {
		m.persist(a, func(a *Action) {
			a.unanswered(fmt.Sprintf("the broker has not answered within the %s of bulk.answerTimeout, and may still be at work", m.cfg.AnswerTimeout))
		})
		m.report(m.life)
		result = <-answered
		if report.Is(result.Err, report.NoAnswer) {
			return
		}
		result.Notices = append(result.Notices, report.Infof("ANSWERED_LATE", "The broker's answer came after bulk.answerTimeout, when the outcome had been given as unknown."))
	}
	took := time.Since(started)
	if result.Err == nil {
		result.balance = checkReceipt(context.WithoutCancel(ctx), turn.Reader, proof, a, result.Done.Value)
		result.Notices = append(result.Notices, beganToPage(context.WithoutCancel(ctx), turn.Reader, a)...)
	}
	m.hooks.Refresh(m.life, a)
	m.stop(a, func(a *Action) { m.conclude(a, result, took) })
}

func (m *Manager) takeTurn(ctx context.Context, a *Action) (*broker.Turn, error) {
	conn, err := m.hooks.Connect(a)
	if err != nil {
		return nil, err
	}
	return conn.Patient().Writer.TakeTurn(ctx)
}

func (m *Manager) call(ctx context.Context, turn *broker.Turn, a *Action, only selector.Selector) (answer Answer) {
	if !m.lease.Holds(a.Runner) {
		return Answer{Err: errLeaseLost}
	}
	if err := guarded(func() { answer = m.hooks.Call(ctx, turn.Writer, a, only) }); err != nil {
		return Answer{Err: err}
	}
	return answer
}

// notSent ends an action in one go that has not got as far as its call.
func (a *Action) notSent(cause *report.Error) {
	a.Notify(report.Infof("NOTHING_SENT", "The call was not sent, so nothing was changed."))
	a.become(Failed, cause)
}

// renew plans again an action that has had to wait, perhaps for a move into this very queue. It may now go in batches.
func (m *Manager) renew(ctx context.Context, turn *broker.Turn, a *Action) error {
	if time.Since(a.CreatedAt) <= staleAfter {
		return nil
	}
	if err := m.hooks.Replan(ctx, turn.Reader, a); err != nil || !a.Paced {
		return err
	}
	_, err := m.updateOwn(ctx, a, func(stored *Action) error {
		stored.Paced, stored.Plan, stored.Matches, stored.Notices = true, a.Plan, a.Matches, a.Notices
		return stored.stillWanted()
	})
	return err
}

// begin holds the source, makes the last checks, and opens the receipt.
func (m *Manager) begin(ctx context.Context, turn *broker.Turn, a *Action) (broker.Queue, *receipt.Receipt, error) {
	if err := m.hold(ctx, turn.Connection, a); err != nil {
		return broker.Queue{}, nil, err
	}
	clearance, err := m.hooks.Recheck(ctx, a, nil)
	return clearance.Source, clearance.Receipt, err
}

// leaveScheduled selects all but the scheduled messages, for a call that would drop them.
func leaveScheduled(ctx context.Context, reader *broker.Reader, a *Action, source broker.Queue) (selector.Selector, error) {
	if !a.Plan.LeavesScheduled {
		return selector.Selector{}, nil
	}
	scheduled, err := ListScheduled(ctx, reader, source, a.Plan.Redelivers)
	if err != nil {
		return selector.Selector{}, err
	}
	if scheduled.Count > 0 {
		a.Notify(ScheduledStay(scheduled.Count))
	}
	return scheduled.others(), scheduled.Check(false, false, false)
}

func (m *Manager) markSent(ctx context.Context, a *Action) error {
	_, err := m.updateOwn(ctx, a, func(stored *Action) error {
		err := stored.stillWanted()
		stored.State, stored.Done.Exact, stored.Matches, stored.Notices = Running, false, a.Matches, a.Notices
		return err
	})
	return err
}

// MayDuplicate is the warning for one call through page files. The remedy says how to get batches, or why not.
func MayDuplicate(remedy string) report.Notice {
	return report.Warnf("MAY_DUPLICATE",
		"The queue is paging, and after one call through its page files the broker can deliver some of those messages again, up to a page file's worth. %s", remedy)
}

// MayDuplicate reports whether the action's call is one through page files.
func (a *Action) MayDuplicate() bool { return a.hasNotice("MAY_DUPLICATE") }

// beganToPage warns if arrivals went into page files while the call was out, since it may have taken some from there.
func beganToPage(ctx context.Context, reader *broker.Reader, a *Action) []report.Notice {
	if !a.Plan.WouldRereadPages || a.MayDuplicate() {
		return nil
	}
	if reading, err := reader.ReadQueues(ctx, a.Source); err != nil || !reading.Paging {
		return nil
	}
	return []report.Notice{MayDuplicate("It began to page while the call was out.")}
}

// checkReceipt closes the receipt of a call in one go. The call also takes what arrives while it
// works, and where the broker routes each message, such a one may have gone to a queue that no route named.
func checkReceipt(ctx context.Context, reader *broker.Reader, proof *receipt.Receipt, a *Action, sent int64) receipt.Balance {
	balance := proof.Close(ctx, map[string]int64{WholeAction: sent})
	if balance.Unaccounted == 0 || !a.Plan.Routed {
		return balance
	}
	source, err := reader.Queue(ctx, a.Source.Name, &a.Source)
	if excused := min(balance.Unaccounted, source.Added-a.Plan.Added); err == nil && excused > 0 {
		balance.Unaccounted -= excused
		balance.Notices = append(balance.Notices, report.Warnf("NO_RECEIPT",
			"The queues that fletch had checked do not account for %s. As many arrived in the source meanwhile, and may have gone elsewhere.", report.Plural(excused, "message")))
	}
	return balance
}

// await waits for the answer until bulk.answerTimeout, and estimates progress meanwhile.
func (m *Manager) await(answered <-chan Answer, conn *broker.Connection, a *Action, before broker.Queue) (result Answer, inTime bool) {
	estimating, stop := context.WithCancel(m.life)
	defer stop()
	m.running.Go(func() {
		if err := guarded(func() { m.estimate(estimating, conn.Reader, a, before) }); err != nil {
			m.log.Error("a bulk action's progress cannot be estimated", "id", a.ID, "error", err)
		}
	})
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
	gone := func(q broker.Queue) int64 { return q.Gone() + q.InFlight }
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

func (m *Manager) conclude(a *Action, result Answer, took time.Duration) {
	a.forget("OUTCOME_UNKNOWN")
	for _, notice := range result.Notices {
		a.Notify(notice)
	}
	switch {
	case result.Err == nil:
		a.Done, a.Skipped, a.PerSecond = result.Done, result.Skipped, new(float64(result.Done.Value)/took.Seconds())
		a.Done.Exact = a.Done.Exact && !a.MayDuplicate()
		a.account(result.balance)
		a.succeedUnlessUnaccounted()
	case report.Is(result.Err, report.NoAnswer) && m.life.Err() != nil:
		a.unanswered("fletch stopped while the call was out")
	case report.Is(result.Err, report.NoAnswer):
		a.unanswered("the connection was lost after the call had been sent")
	case errors.Is(result.Err, broker.ErrFailed) || report.Coded(result.Err) == nil:
		a.Notify(report.Warnf("PARTLY_DONE", "The broker failed in the middle, and keeps what it had done by then. Look at the queue before you run it again."))
		a.become(Failed, m.coded(a.ID, result.Err))
	default:
		a.Done, a.PerSecond = report.Count{Exact: true}, nil
		a.become(Failed, m.coded(a.ID, result.Err))
	}
}

// unanswered ends an action whose call may or may not have been carried out.
func (a *Action) unanswered(why string) {
	a.Done.Exact = false
	a.Notify(report.Warnf("OUTCOME_UNKNOWN", "Look at the queue first: the broker does not stop when fletch stops waiting, and running this again acts on whatever it has left."))
	a.become(Unknown, report.Errorf(report.NoAnswer, "The outcome is not known: %s.", why))
}
