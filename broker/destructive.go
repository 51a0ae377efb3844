package broker

import (
	"context"
	"encoding/json"
)

// NonDestructive reports whether a queue is. From such a queue a move, a retry or a
// removal by id takes a message only until the broker restarts.
//
// No attribute tells, but the reply to an update does. One that gives only the
// queue's own filter changes and stores nothing; left out, the filter would be cleared.
func (r *Reader) NonDestructive(ctx context.Context, q Queue) (bool, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return false, err
	}
	var reply struct {
		NonDestructive bool `json:"non-destructive"`
	}
	update := func(filter string) *call {
		settings, _ := json.Marshal(map[string]string{"name": q.Name, "filter-string": filter}) // strings
		return id.server.operation("updateQueue(String)", &jsonText{&reply}, string(settings))
	}
	var known, justBefore struct{ Filter string }
	filterInto := func(into any) *call { return id.queue(q.QueueRef).attributes(into, "Filter", "Name") }
	if err := r.c.read(ctx, filterInto(&known)); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.c.poll(ctx, filterInto(&justBefore), update(known.Filter)); err != nil {
		return false, err
	}
	if justBefore != known { // someone changed it between the two requests, and gets it back
		err = r.c.poll(ctx, update(justBefore.Filter))
	}
	return reply.NonDestructive, err
}
