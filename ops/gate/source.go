package gate

import (
	"context"

	"fletch/broker"
	"fletch/report"
)

// RemovalLasts reports whether what a move, a retry or a removal by id takes out of the write's
// queue stays out. On a non-destructive queue it is back when the broker restarts.
func (w *Write) RemovalLasts(ctx context.Context) (bool, error) {
	if !w.Queue.Durable {
		return true, nil
	}
	nonDestructive, err := w.Reader.NonDestructive(ctx, w.Queue)
	if !report.Is(err, report.BrokerRefused) {
		return !nonDestructive, err
	}
	// fletch's user may not ask. A non-destructive queue counts no acknowledgement.
	if w.Queue.Acknowledged > 0 {
		return true, nil
	}
	address, err := w.View().Address(ctx, w.Queue.Address)
	if err != nil || address.DefaultNonDestructive {
		return false, err
	}
	w.Notify(report.Infof("NOT_CHECKED",
		"fletch could not check that the queue is not non-destructive, in which case a restart of the broker would bring back what is taken out. Allow updateQueue in the broker's management.xml."))
	return true, nil
}

// CheckRemovalLasts refuses such a call on a non-destructive queue. The remedy names one that lasts.
func (w *Write) CheckRemovalLasts(ctx context.Context, remedy string) error {
	if lasts, err := w.RemovalLasts(ctx); lasts || err != nil {
		return err
	}
	return NonDestructive(w.Queue.Name, remedy)
}

// NonDestructive is that refusal.
func NonDestructive(queue, remedy string) error {
	return report.Errorf(report.Unsupported,
		"The queue %q is non-destructive, so what this takes out of it would be back when the broker restarts. %s", queue, remedy)
}

// checkNotFromLink keeps messages in a link's queue. They carry the broker's notes of where they are
// bound, which would misroute them elsewhere, and the broker at the far end would go without them.
func (w *Write) checkNotFromLink() error {
	if !w.Action.TakesOut && !w.Action.SetsAside || w.Action.LeavesOriginal || !w.Source().IsLink() {
		return nil
	}
	return report.Errorf(report.WouldLoseMessages,
		"The queue %q is the broker's link to another broker, which would never get what is taken out of it. Bring that broker or the link back, and the queue drains by itself. messageCopy saves a copy of one message.", w.Place.Queue)
}

// WarnOfEmptyingLink says what removing messages from the write's queue does, if that is a link's.
func (w *Write) WarnOfEmptyingLink() {
	if w.Source().IsLink() {
		w.Notify(report.Warnf("LINK_QUEUE",
			"This queue holds what the broker has yet to pass to another broker. What is removed never arrives there: a cluster's messages are lost, and a mirror stays out of step, with messages that are missing or that have been consumed here."))
	}
}

// WarnOfPausingLink says what pausing the write's queue does, if that is a link's.
func (w *Write) WarnOfPausingLink() {
	if w.Source().IsLink() {
		w.Notify(report.Warnf("LINK_QUEUE",
			"This queue is the broker's way to another broker. While it is paused nothing passes, for any address: messages pile up here, consumers there go without, and a mirror falls behind, or if it is synchronous makes producers wait."))
	}
}

// ReleaseDeliveries ends the hold that a bulk action has had on its queue. It only
// undoes what has passed the write gate, and so needs nobody's rights.
func (g *Gate) ReleaseDeliveries(ctx context.Context, brokerName string, q broker.QueueRef) error {
	b := g.Broker(brokerName)
	if b == nil {
		return report.Errorf(report.BrokerUnreachable, "Broker %q is no longer in fletch's configuration.", brokerName)
	}
	if err := b.conn.Writer.ReleaseDeliveries(ctx, q); err != nil {
		return err
	}
	b.Refresh(ctx, []string{q.Name})
	return nil
}
