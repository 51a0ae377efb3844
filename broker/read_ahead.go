package broker

import (
	"context"
	"time"
)

// From SinceRelabelling a change of priority moves a paging queue's own cursor. If the queue
// moves it at the same time, it skips messages until the broker restarts. A consumer sets that off too.

// readAheadPause lets the broker's threads hand on a task.
const readAheadPause = 4 * time.Millisecond

// afterReadAhead makes a change of priority once the queue has finished reading ahead.
func (w *Writer) afterReadAhead(ctx context.Context, q QueueRef, signature string, into any, args ...any) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	return w.lockedWrite(ctx, append(flushes(id.queue(q)), id.queue(q).operation(signature, into, args...))...)
}

// FinishReadAhead reads a paging queue once it has read as far ahead as it will.
func (w *Writer) FinishReadAhead(ctx context.Context, q QueueRef) (Queue, error) {
	id, err := w.identify(ctx)
	if err != nil {
		return Queue{}, err
	}
	var read queueAttributes
	err = w.c.poll(ctx, append(flushes(id.queue(q)), id.queue(q).attributes(&read, id.queueAttributeNames()...))...)
	return read.queue(q), err
}

// Refill is FinishReadAhead for a queue from which messages have just been taken. A flush returns at once
// while the next task waits for a thread, and nothing else shows that task. So this pauses before each flush,
// and does so twice, since the whole broker may stand still for one pause.
func (w *Writer) Refill(ctx context.Context, q QueueRef) (now Queue, err error) {
	for i := 0; i < 2 && err == nil; i++ {
		time.Sleep(readAheadPause)
		now, err = w.FinishReadAhead(ctx, q)
	}
	return now, err
}

// flushes waits for a queue's reading ahead. That is a chain of tasks, each queued by the one before.
func flushes(queue mbean) (calls []*call) {
	const chain = 4 // a commit, a delivery that finds room, the reading, and a delivery that finds none
	for range chain {
		calls = append(calls, queue.operation("flushExecutor()", nil))
	}
	return calls
}
