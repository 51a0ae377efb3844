package ops

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

var groupName = mask.Reads{Names: []string{broker.GroupProperty}}

// Groups lists the message groups that the queue has tied to a consumer. A
// group's name is a property's value, so it needs the right to read messages.
func (s *Service) Groups(ctx context.Context, c policy.Caller, q *Queue) ([]broker.Group, error) {
	reader, err := s.read(c, q.site, q.place(), policy.MessagesRead)
	if err != nil {
		return nil, err
	}
	look, err := s.sightOf(c, q.site, q.Stats.QueueRef, false)
	if err != nil {
		return nil, err
	}
	groups, err := reader.Groups(ctx, look.queue)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	cover, err := groupCover(ctx, q.site, look.view, look.queue)
	if err != nil {
		return nil, err
	}
	view := look.viewUnder(ctx, cover.Bound)
	for i := range groups {
		groups[i].Name = view.Group(groups[i].Name, cover.Bound)
	}
	// The order of the real names would tell something of them.
	slices.SortFunc(groups, func(a, b broker.Group) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ConsumerID, b.ConsumerID))
	})
	if len(cover.Bound) == 0 {
		look.lifted, look.detail["groups"] = cover.Lifted, len(groups)
	}
	if err := look.record(ctx); err != nil {
		return nil, err
	}
	return groups, nil
}

// groupCover returns the rules that hide the names of a queue's groups.
func groupCover(ctx context.Context, at *site, view mask.View, q broker.QueueRef) (c mask.Cover, err error) {
	direct, following := view.Queue(q), view.Following(q)
	c.Bound, c.Lifted = direct.Bound.Hiding(groupName), direct.Lifted.Hiding(groupName)
	routes := sync.OnceValues(func() (broker.Routes, error) { return at.routes(ctx) })
	for _, r := range following.All().Hiding(groupName) {
		var bound, lifted bool
		if slices.Contains(following.Bound, r) && !slices.Contains(c.Bound, r) {
			bound, err = mayHold(ctx, at, routes, view, q, r)
		}
		if err == nil && !bound && slices.Contains(following.Lifted, r) && !r.Matches(q) {
			lifted, err = mayHold(ctx, at, routes, view.KeptMasked(), q, r)
		}
		switch {
		case err != nil:
			return c, err
		case bound:
			c.Bound, c.Lifted = append(c.Bound, r), c.Lifted.Where(func(other *mask.Rule) bool { return other != r })
		case lifted:
			c.Lifted = append(c.Lifted, r)
		}
	}
	return c, nil
}

// mayHold reports whether a queue may have had a message that the rule masks in
// this view by its origin. A group records no origin and outlasts its messages,
// so it counts wherever the broker can send such a message, and wherever one is now.
func mayHold(ctx context.Context, at *site, routes func() (broker.Routes, error), view mask.View, ref broker.QueueRef, r *mask.Rule) (bool, error) {
	ways, err := routes()
	if err != nil || slices.Contains(ways.From(func(origin broker.QueueRef) bool { return view.MasksFrom(r, origin, ref) }), ref) {
		return true, err
	}
	reader := at.conn.Reader
	q, err := reader.Queue(ctx, ref.Name, &ref)
	if err != nil {
		return false, err
	}
	inFlight, err := reader.List(ctx, q, broker.InFlight)
	if err != nil || slices.ContainsFunc(inFlight, func(m broker.Message) bool { return slices.Contains(view.Message(ref, m).Bound, r) }) {
		return true, err
	}
	return reader.AtLeast(ctx, ref, view.Masked(ref, mask.Rules{r}), 1)
}

// ResetGroup unties a group from its consumer. Its name stays out of the trail.
func (s *Service) ResetGroup(ctx context.Context, c policy.Caller, brokerName, queue, name string, o WriteOptions) Result {
	return s.write(ctx, c, request{
		action: groupReset, WriteOptions: o, target: onQueue(brokerName, queue),
		input: func(*write) error {
			if broker.Unsendable(name) {
				return invalid("group", "The broker's management cannot be sent this name. Restart the group's consumer instead.")
			}
			return nil
		},
		prepare: func(ctx context.Context, w *write) (act, error) {
			cover, err := groupCover(ctx, w.site, w.view, w.queue.QueueRef)
			if err != nil {
				return nil, err
			}
			if w.involve(cover.All().Names()...); len(cover.Bound) > 0 {
				return nil, groupHidden(cover.Bound)
			}
			if w.DryRun && !w.rights.Allows(policy.MessagesRead, w.place) {
				w.notify(groupOrder)
				return nil, nil // it leaves no trail, so it must not tell which groups there are
			}
			before, err := w.group(ctx, name)
			if before == nil && err == nil {
				err = report.Errorf(report.NotFound, "The queue %q has no such group tied to a consumer. `groups` lists those that it has.", queue).On("group")
			}
			if err != nil {
				return nil, err
			}
			w.detail["consumerId"] = before.ConsumerID
			w.notify(groupOrder)
			return func(ctx context.Context, writer *broker.Writer) error {
				if err := writer.ResetGroup(ctx, w.queue.QueueRef, name); err != nil {
					return err
				}
				// The broker answers the same whatever it did.
				switch after, err := w.group(ctx, name); {
				case err != nil:
					return report.Errorf(report.NoAnswer, "The broker accepted the call, but fletch could not check its effect. Look at `groups`.")
				case after != nil:
					w.notify(report.Warnf("GROUP_TIED_AGAIN", "The group is tied to consumer %d now. That happens as soon as one of its messages is delivered.", after.ConsumerID))
				}
				return nil
			}, nil
		},
	})
}

func groupHidden(bound mask.Rules) *report.Error {
	return bound.Refusal("hides the names of groups here, and the answer would tell whether this is one", "Restart the group's consumer, or ask")
}

func (w *write) group(ctx context.Context, name string) (*broker.Group, error) {
	groups, err := w.reader.Groups(ctx, w.queue.QueueRef)
	if at := slices.IndexFunc(groups, func(g broker.Group) bool { return g.Name == name }); at >= 0 {
		return &groups[at], nil
	}
	return nil, err
}

var groupOrder = report.Warnf("GROUP_ORDER", "The group's next message can go to another consumer. Its old one keeps those that it has, so the two may work on the group at once, out of order.")
