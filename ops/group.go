package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// Groups lists the message groups that the queue has tied to a consumer. A
// group's name is a property's value, so it needs the right to read messages.
func (s *Service) Groups(ctx context.Context, c policy.Caller, q *Queue) ([]broker.Group, error) {
	reader, err := s.read(c, q.site, q.place(), policy.MessagesRead)
	if err != nil {
		return nil, err
	}
	return reader.Groups(ctx, q.Stats.QueueRef)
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

func (w *write) group(ctx context.Context, name string) (*broker.Group, error) {
	groups, err := w.reader.Groups(ctx, w.queue.QueueRef)
	if at := slices.IndexFunc(groups, func(g broker.Group) bool { return g.Name == name }); at >= 0 {
		return &groups[at], nil
	}
	return nil, err
}

var groupOrder = report.Warnf("GROUP_ORDER", "The group's next message can go to another consumer. Its old one keeps those that it has, so the two may work on the group at once, out of order.")
