package broker

import "context"

// HoldDeliveries pauses a queue until ReleaseDeliveries, or until the broker restarts.
func (w *Writer) HoldDeliveries(ctx context.Context, q QueueRef) error {
	return w.setPaused(ctx, q, true, "pause()")
}

// ReleaseDeliveries ends a hold, unless someone has since paused the queue for good. Only newer brokers say so.
func (w *Writer) ReleaseDeliveries(ctx context.Context, q QueueRef) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	var state struct{ PersistedPause bool }
	queue := id.queue(q)
	err = w.c.poll(ctx, queue.attributes(&state, "PersistedPause", "Name").mayFail())
	if err != nil || state.PersistedPause {
		return err
	}
	return w.c.write(ctx, queue.operation("resume()", nil))
}
