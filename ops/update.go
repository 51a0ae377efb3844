package ops

import (
	"context"
	"iter"
	"slices"

	"fletch/bulk"
	"fletch/policy"
)

// Updates is what a subscription yields. It depends on nothing of its caller
// but their rights, so all who have the same rights can share it.
type Updates[T any] = iter.Seq2[Update[T], error]

// MostPast is how many topics that have ended are kept for About.Past.
const MostPast = 32

// Update is one state of what a subscription follows.
type Update[T any] struct {
	State T
	About
}

// About is what it takes to hand a shared update to those who join late or read slowly.
type About struct {
	// Topic tells apart the things that one subscription follows. An update
	// replaces the one before of the same topic.
	Topic string
	// Last is set when there will be no more of this topic, so latecomers need not hear of it.
	Last bool
	// Past is set on a last state from before the subscription began. It is only
	// for one who followed the topic under other rights, until just now.
	Past bool
	// Withdrawn is set in place of a state, when the topic is no longer followed.
	Withdrawn bool
	// Poll is what Service.Polls was before the state was read. If that has moved
	// on, a newer update is on its way. It is 0 for a state that polls do not renew.
	Poll int64
}

// BulkActionUpdates is WatchBulkAction for sharing.
func (s *Service) BulkActionUpdates(ctx context.Context, c policy.Caller, id string) Updates[*bulk.Action] {
	return func(yield func(Update[*bulk.Action], error) bool) {
		for a, err := range s.WatchBulkAction(ctx, c, id) {
			if !yield(Update[*bulk.Action]{State: a}, err) {
				return
			}
		}
	}
}

// BulkActionsUpdates is watchBulkActions for sharing, with a topic for each action.
func (s *Service) BulkActionsUpdates(ctx context.Context, c policy.Caller, filter BulkActionFilter) Updates[*bulk.Action] {
	states := filter.States
	filter.States = nil // an action that leaves them must be withdrawn
	return func(yield func(Update[*bulk.Action], error) bool) {
		for update, err := range s.watchBulkActions(ctx, c, filter) {
			if a := update.State; err == nil {
				update.Topic, update.Last, update.Withdrawn = a.ID, a.State.Final(), states != nil && !slices.Contains(states, a.State)
			}
			if !yield(update, err) {
				return
			}
		}
	}
}

// Rights returns what the caller may do now, or fails once their token has ended.
func (s *Service) Rights(c policy.Caller) (*policy.Rights, error) { return s.policy.Rights(c) }

// RightsStamp changes whenever Rights may give someone another answer.
func (s *Service) RightsStamp() policy.Stamp { return s.policy.Stamp() }
