package broker

import (
	"cmp"
	"context"
	"slices"
)

// Group is a message group that the queue has tied to one consumer.
type Group struct {
	Name string
	// ConsumerID is that Consumer's Number, or 0 if it has just left.
	ConsumerID int64
}

// Groups lists a queue's groups by name. The broker gives them only whole, so
// their number is checked first.
func (r *Reader) Groups(ctx context.Context, q QueueRef) ([]Group, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var size struct{ GroupCount int64 }
	if err := r.c.monitorRead(ctx, id.queue(q).attributes(&size, "GroupCount", "Name")); err != nil {
		return nil, err
	}
	if err := r.checkListSize(size.GroupCount, "groups"); err != nil || size.GroupCount == 0 {
		return nil, err
	}
	var rows []struct {
		GroupID string
		sessionConsumer
	}
	if err := r.lockedRead(ctx, id.queue(q).operation("listGroupsAsJSON()", &jsonText{&rows})); err != nil {
		return nil, err
	}
	consumers, err := r.Consumers(ctx, q)
	ids := map[sessionConsumer]int64{}
	for _, c := range consumers {
		ids[c.inSession] = c.Number
	}
	groups := make([]Group, len(rows))
	for i, row := range rows {
		groups[i] = Group{row.GroupID, ids[row.sessionConsumer]}
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups, err
}

// ResetGroup unties a group from its consumer. The broker accepts an unknown name in silence.
func (w *Writer) ResetGroup(ctx context.Context, q QueueRef, name string) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	return w.c.write(ctx, id.queue(q).operation("resetGroup(String)", nil, name))
}
