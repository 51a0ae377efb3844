package broker

import (
	"context"
	"time"
)

// reorderPatience ends the wait for a counter that someone has reset.
const reorderPatience = 10 * time.Second

// Reorder runs a change of priority in a queue that is not paging, and returns its count once
// the next call can reach those messages. Before SinceRelabelling the broker takes them out of
// the queue, and another thread puts them back, a thousand at a time. Only Added shows how far it is.
func (w *Writer) Reorder(ctx context.Context, q QueueRef, change func() (int64, error)) (int64, error) {
	id, err := w.identify(ctx)
	if err != nil {
		return 0, err
	}
	if !id.version.Before(SinceRelabelling) {
		return change()
	}
	before, err := w.FinishReadAhead(ctx, q)
	if err != nil {
		return 0, NotSent(err)
	}
	changed, err := change()
	if err != nil {
		return changed, err
	}
	for began := time.Now(); time.Since(began) < reorderPatience; {
		// The change has been made, so a fault is left for the next call to report.
		if now, err := w.Refill(ctx, q); err != nil || now.Added >= before.Added+changed {
			break
		}
	}
	return changed, nil
}
