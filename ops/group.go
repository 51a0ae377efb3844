package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// Groups lists the message groups that the queue has tied to a consumer. A
// group's name is a property's value, so it needs the right to read messages.
func (s *Service) Groups(ctx context.Context, c policy.Caller, q *Queue) ([]broker.Group, error) {
	read, err := s.gate.ReadMessages(ctx, c, q.broker, q.Stats.Queue, policy.MessagesRead, gate.Query{})
	if err != nil {
		return nil, err
	}
	return read.Groups(ctx)
}

// ResetGroup unties a group from its consumer. Its name stays out of the trail.
func (s *Service) ResetGroup(ctx context.Context, c policy.Caller, brokerName, queue, name string, o gate.Options) gate.Result {
	return s.gate.Write(ctx, c, gate.Request{
		Action: groupReset, Options: o, Target: gate.OnQueue(brokerName, queue, ""),
		Input: func(*gate.Write) error {
			if broker.Unsendable(name) {
				return report.Invalid("group", "The broker's management cannot be sent this name. Restart the group's consumer instead.")
			}
			return nil
		},
		Feasible: checkGroupsAreShown,
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			cover, err := w.GroupCover(ctx)
			if err != nil {
				return nil, err
			}
			w.Involve(cover.All().Names()...)
			if len(cover.Bound) > 0 {
				return nil, groupHidden(cover.Bound)
			}
			if w.DryRun && !w.Rights.Allows(policy.MessagesRead, w.Place) {
				w.Notify(groupOrder)
				return nil, nil // it leaves no trail, so it must not tell which groups there are
			}
			before, err := findGroup(ctx, w, name)
			if before == nil && err == nil {
				err = report.Errorf(report.NotFound, "The queue %q has no such group tied to a consumer. `groups` lists those that it has.", queue).On("group")
			}
			if err != nil {
				return nil, err
			}
			w.Detail["consumerId"] = before.ConsumerID
			w.Notify(groupOrder)
			return func(ctx context.Context, writer *broker.Writer) error {
				if err := writer.ResetGroup(ctx, w.Queue.QueueRef, name); err != nil {
					return err
				}
				// The broker answers the same whatever it did.
				switch after, err := findGroup(ctx, w, name); {
				case err != nil:
					return report.Errorf(report.NoAnswer, "The broker accepted the call, but fletch could not check its effect. Look at `groups`.")
				case after != nil:
					w.Notify(report.Warnf("GROUP_TIED_AGAIN", "The group is tied to consumer %d now. That happens as soon as one of its messages is delivered.", after.ConsumerID))
				}
				return nil
			}, nil
		},
	})
}

// checkGroupsAreShown looks at the rules that hide every group's name in the queue.
func checkGroupsAreShown(w *gate.Write) error {
	bound := w.Masks.Queue(w.Source()).Bound.Hiding(gate.GroupName)
	if len(bound) == 0 {
		return nil
	}
	w.Involve(bound.Names()...)
	return groupHidden(bound)
}

func groupHidden(bound mask.Rules) *report.Error {
	return bound.Refusal("hides the names of groups here, and the answer would tell whether this is one", "Restart the group's consumer, or ask")
}

func findGroup(ctx context.Context, w *gate.Write, name string) (*broker.Group, error) {
	groups, err := w.Reader.Groups(ctx, w.Queue.QueueRef)
	if at := slices.IndexFunc(groups, func(g broker.Group) bool { return g.Name == name }); at >= 0 {
		return &groups[at], nil
	}
	return nil, err
}

var groupOrder = report.Warnf("GROUP_ORDER", "The group's next message can go to another consumer. Its old one keeps those that it has, so the two may work on the group at once, out of order.")
