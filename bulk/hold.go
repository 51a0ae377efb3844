package bulk

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/report"
)

// releaseWait bounds one attempt to end a hold.
const releaseWait = 2 * time.Second

// hold pauses the source, if the action asks for that. One that someone else has paused is left to them.
func (m *Manager) hold(ctx context.Context, conn *broker.Connection, a *Action) error {
	if !a.HoldDeliveries {
		return nil
	}
	paused, err := conn.Reader.Paused(ctx, a.Source)
	if err != nil || paused {
		return broker.NotSent(err)
	}
	// The record comes first, so that no crash leaves a hold which nobody knows of.
	_, err = m.updateOwn(ctx, a, func(a *Action) error {
		a.holding = true
		return a.stillWanted()
	})
	if err != nil {
		return err
	}
	m.readHolders(ctx)
	return broker.NotSent(conn.Writer.HoldDeliveries(context.WithoutCancel(ctx), a.Source))
}

// release ends an action's hold, if it has one. If the broker does not answer, releaseLeftovers tries again.
func (m *Manager) release(ctx context.Context, a *Action) {
	if !a.holding {
		return
	}
	attempt, cancel := context.WithTimeout(ctx, releaseWait)
	defer cancel()
	failure := m.hooks.Release(attempt, a)
	released := failure == nil || report.Is(failure, report.NotFound)
	if !released && a.hasNotice("STILL_HELD") {
		return
	}
	_, _ = m.update(ctx, a.ID, func(stored *Action) error { // a hold that stays on record is released again
		switch {
		case !released:
			stored.Notify(report.Warnf("STILL_HELD", "The queue may still be paused on this action's account. fletch goes on trying to resume it, and queueResume does so too."))
		case stored.State.active() && !a.State.active():
			return errStopped // it has been resumed, and the record is for its new hold
		default:
			stored.letGo()
		}
		return nil
	})
}

func (a *Action) letGo() {
	a.holding = false
	a.forget("STILL_HELD")
}

// releaseLeftovers ends the holds of actions that have stopped, until ctx ends.
func (m *Manager) releaseLeftovers(ctx context.Context) {
	for sleep(ctx, retryInterval) {
		for _, a := range m.readHolders(ctx) {
			if !a.State.active() {
				m.release(ctx, a)
			}
		}
	}
}

// readHolders also keeps them for Holder.
func (m *Manager) readHolders(ctx context.Context) []*Action {
	holders, err := m.find(ctx, "holding")
	if err == nil { // whoever renews the lease logs an outage
		m.holders.Store(&holders)
	}
	return holders
}

// Holder is the id of the running action that held this queue's deliveries within the last second, or "".
func (m *Manager) Holder(brokerName, queue string) string {
	for _, a := range *m.holders.Load() {
		if a.Broker == brokerName && a.Source.Name == queue && a.State.active() {
			return a.ID
		}
	}
	return ""
}

// YieldHold leaves a queue to the person who has just paused or resumed it: no action will resume it.
func (m *Manager) YieldHold(ctx context.Context, brokerName, queue string) error {
	holders, err := m.find(ctx, "holding AND broker = ? AND queue = ?", brokerName, queue)
	for _, holder := range holders {
		_, err := m.update(ctx, holder.ID, func(a *Action) error {
			a.letGo()
			return nil
		})
		if err != nil {
			return err
		}
	}
	m.readHolders(ctx)
	return err
}
