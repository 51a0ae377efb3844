package bulk

import (
	"context"
	"errors"
	"time"

	"fletch/report"
	"fletch/store"
)

// followInterval is how often a server looks for what others have done to actions.
const followInterval = 250 * time.Millisecond

// Run follows the changes that other servers make until ctx ends. It then stops
// this server's actions, letting each batch that is out finish.
func (m *Manager) Run(ctx context.Context) {
	m.running.Go(func() { m.releaseLeftovers(ctx) })
	for revision := int64(-1); sleep(ctx, followInterval); {
		var changed []*Action
		if revision >= 0 {
			changed, _ = m.Since(ctx, revision) // whoever renews the lease logs an outage
		} else if current, now, err := m.Current(ctx); err == nil {
			changed, revision = current, now
		}
		for _, a := range changed {
			revision = max(revision, a.Revision)
			m.heed(a)
		}
		if len(changed) > 0 {
			m.hooks.Changed()
		}
	}
	m.end()
	m.running.Wait()
}

// Recover stops the actions whose server has lost its lease, none of which
// goes on by itself, and gives the trail the outcomes that it lacks.
func (m *Manager) Recover(ctx context.Context) error {
	active, err := m.find(ctx, "state IN ('QUEUED', 'RUNNING') AND "+isUnderWay)
	for _, left := range active {
		ended, err := m.db.LeaseHasEnded(ctx, left.Runner)
		if ended {
			m.release(ctx, left)
			_, err = m.updateOwn(ctx, left, func(a *Action) error {
				if !a.State.active() {
					return errStopped
				}
				a.interrupted()
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			return err
		}
	}
	m.report(ctx)
	return err
}

// interrupted stops an action whose job has stopped before its end.
func (a *Action) interrupted() {
	switch {
	case !a.Paced && a.State == Running:
		a.unanswered("fletch stopped while the call was out")
	case a.Wanted != "":
		a.doubt()
		a.become(a.Wanted, nil)
	case a.Paced:
		a.doubt()
		a.Notify(report.Warnf("INTERRUPTED", "fletch stopped, or its broker was reconfigured, while this was running. It does not go on by itself: resume or cancel it."))
		a.become(Paused, nil)
	default:
		a.Notify(report.Warnf("INTERRUPTED", "fletch stopped, or its broker was reconfigured, before the call was sent, so nothing was changed."))
		a.become(Cancelled, nil)
	}
}

// crashed stops an action whose job has met a fault in fletch. A call may have been out.
func (a *Action) crashed(cause *report.Error) {
	switch {
	case !a.State.active():
	case a.Paced:
		a.doubt()
		a.become(Paused, cause)
	case a.State == Running:
		a.unanswered("fletch failed while the call was out")
	default:
		a.notSent(cause)
	}
}

// report adds to the trail, once, each outcome that it lacks. One that cannot be added is tried again later.
func (m *Manager) report(ctx context.Context) {
	ended, _ := m.find(ctx, "unreported ORDER BY position")
	for _, a := range ended {
		err := m.db.Write(ctx, func(tx *store.Tx) error {
			mine, err := tx.Changes("UPDATE bulk_actions SET unreported = FALSE WHERE id = ? AND revision = ? AND unreported", a.ID, a.Revision)
			if !mine {
				return err
			}
			return m.hooks.Report(tx, a)
		})
		if err != nil && ctx.Err() == nil {
			m.log.Error("the trail cannot take a bulk action's outcome yet", "id", a.ID, "state", a.State, "error", err)
		} else if a.Selector != nil {
			m.db.Scrub(ctx) // of its plan
		}
	}
}
