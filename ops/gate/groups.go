package gate

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"fletch/broker"
	"fletch/mask"
)

// GroupName is what the name of a message group reads of a message.
var GroupName = mask.Reads{Names: []string{broker.GroupProperty}}

// Groups lists the message groups that the queue has tied to a consumer, with their names masked.
func (r *MaskedRead) Groups(ctx context.Context) ([]broker.Group, error) {
	groups, err := r.broker.conn.Reader.Groups(ctx, r.queue)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	if err := r.followStrays(ctx); err != nil {
		return nil, err
	}
	cover, err := r.broker.groupCover(ctx, r.masks, r.queue)
	if err != nil {
		return nil, err
	}
	masks := r.masksFor(ctx, cover.Bound)
	for i := range groups {
		groups[i].Name = masks.Group(groups[i].Name, cover.Bound)
	}
	// The order of the real names would tell something of them.
	slices.SortFunc(groups, func(a, b broker.Group) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ConsumerID, b.ConsumerID))
	})
	if len(cover.Bound) == 0 {
		r.lifted = cover.Lifted
		r.detail["groups"] = len(groups)
	}
	if err := r.record(ctx, nil); err != nil {
		return nil, err
	}
	return groups, nil
}

// GroupCover returns the rules that hide the names of the groups of the write's queue.
func (w *Write) GroupCover(ctx context.Context) (mask.Cover, error) {
	if err := w.FollowStrays(ctx); err != nil {
		return mask.Cover{}, err
	}
	return w.Broker.groupCover(ctx, w.Masks, w.Queue.QueueRef)
}

func (b *Broker) groupCover(ctx context.Context, masks mask.View, q broker.QueueRef) (c mask.Cover, err error) {
	direct, following := masks.Queue(q), masks.Following(q)
	c.Bound, c.Lifted = direct.Bound.Hiding(GroupName), direct.Lifted.Hiding(GroupName)
	routes := sync.OnceValues(func() (broker.Routes, error) { return b.Routes(ctx) })
	for _, rule := range following.All().Hiding(GroupName) {
		var bound, lifted bool
		if slices.Contains(following.Bound, rule) && !slices.Contains(c.Bound, rule) {
			bound, err = b.mayHold(ctx, routes, masks, q, rule)
		}
		if err == nil && !bound && slices.Contains(following.Lifted, rule) && !rule.Matches(q) {
			lifted, err = b.mayHold(ctx, routes, masks.KeptMasked(), q, rule)
		}
		switch {
		case err != nil:
			return c, err
		case bound:
			c.Bound = append(c.Bound, rule)
			c.Lifted = c.Lifted.Where(func(other *mask.Rule) bool { return other != rule })
		case lifted:
			c.Lifted = append(c.Lifted, rule)
		}
	}
	return c, nil
}

// mayHold reports whether a queue may have had a message that the rule masks in
// this view by its origin or its own address. A group records neither, and outlasts its messages,
// so it counts wherever the broker can send such a message, and wherever one is now.
func (b *Broker) mayHold(ctx context.Context, routes func() (broker.Routes, error), masks mask.View, ref broker.QueueRef, rule *mask.Rule) (bool, error) {
	if masks.MayHaveHeld(ref, rule) {
		return true, nil
	}
	ways, err := routes()
	maskedFrom := func(origin broker.QueueRef) bool { return masks.MasksFrom(rule, origin, ref) }
	if err != nil || slices.Contains(ways.From(maskedFrom), ref) {
		return true, err
	}
	reader := b.conn.Reader
	q, err := reader.Queue(ctx, ref.Name, &ref)
	if err != nil {
		return false, err
	}
	inFlight, err := reader.List(ctx, q, broker.InFlight)
	masked := func(m broker.Message) bool { return slices.Contains(masks.Message(ref, m).Bound, rule) }
	if err != nil || slices.ContainsFunc(inFlight, masked) {
		return true, err
	}
	return reader.AtLeast(ctx, ref, masks.Masked(ref, mask.Rules{rule}), 1)
}
