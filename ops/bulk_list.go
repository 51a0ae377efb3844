package ops

import (
	"context"
	"iter"

	"fletch/audit"
	"fletch/bulk"
	"fletch/policy"
	"fletch/report"
)

// BulkActionFilter picks bulk actions.
type BulkActionFilter bulk.Filter

func (f BulkActionFilter) picks(rights *policy.Rights, a *bulk.Action) bool {
	return bulk.Filter(f).Picks(a) && rights.Allows(policy.BrokerView, bulkPlace(a))
}

// BulkActionPage is one page of bulk actions, newest first.
type BulkActionPage struct {
	Nodes    []*bulk.Action
	PageInfo PageInfo
}

func bulkPlace(a *bulk.Action) policy.Place {
	return policy.Place{Environment: a.Environment, Broker: a.Broker, Queue: a.Source.Name, Address: a.Source.Address}
}

func noBulkAction(id string) *report.Error {
	return report.Errorf(report.NotFound, "There is no bulk action %q that you may view. `bulkActions` lists them.", audit.Clip(id)).On("id")
}

// BulkAction returns one action, or nil if there is none on a queue that the caller may view.
func (s *Service) BulkAction(ctx context.Context, c policy.Caller, id string) (*bulk.Action, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	a, err := s.bulk.Action(ctx, id)
	if a == nil || !rights.Allows(policy.BrokerView, bulkPlace(a)) {
		return nil, err
	}
	return a, nil
}

// BulkActions lists the actions on queues that the caller may view.
func (s *Service) BulkActions(ctx context.Context, c policy.Caller, filter BulkActionFilter, first int, after string) (*BulkActionPage, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	before, err := s.checkCursor(first, after)
	if err != nil {
		return nil, err
	}
	visible := func(a *bulk.Action) bool { return rights.Allows(policy.BrokerView, bulkPlace(a)) }
	actions, resume, err := s.bulk.Search(ctx, bulk.Filter(filter), visible, before, first+1)
	if err != nil {
		return nil, err
	}
	page := &BulkActionPage{}
	page.Nodes, page.PageInfo = cutPage(actions, first, resume, func(a *bulk.Action) int64 { return a.Position })
	return page, nil
}

// WatchBulkAction yields an action now and at each change, until it has ended.
func (s *Service) WatchBulkAction(ctx context.Context, c policy.Caller, id string) iter.Seq2[*bulk.Action, error] {
	return func(yield func(*bulk.Action, error) bool) {
		var shown int64
		for range s.bulkWakings(ctx) {
			a, err := s.BulkAction(ctx, c, id)
			if a == nil && err == nil {
				err = noBulkAction(id)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if a.Revision != shown && !yield(a, nil) || a.State.Final() {
				return
			}
			shown = a.Revision
		}
	}
}

// watchBulkActions yields the last actions to have ended and those under way, and then each that changes.
func (s *Service) watchBulkActions(ctx context.Context, c policy.Caller, filter BulkActionFilter) Updates[*bulk.Action] {
	return func(yield func(Update[*bulk.Action], error) bool) {
		revision := int64(-1)
		for range s.bulkWakings(ctx) {
			var actions, past []*bulk.Action
			rights, err := s.policy.Rights(c)
			if err == nil && revision < 0 {
				if actions, revision, err = s.bulk.Current(ctx); err == nil {
					past, err = s.bulk.LastEnded(ctx, revision, MostPast)
				}
			} else if err == nil {
				actions, err = s.bulk.Since(ctx, revision)
			}
			if err != nil {
				yield(Update[*bulk.Action]{}, err)
				return
			}
			for i, a := range append(past, actions...) {
				revision = max(revision, a.Revision)
				if filter.picks(rights, a) && !yield(Update[*bulk.Action]{a, About{Past: i < len(past)}}, nil) {
					return
				}
			}
		}
	}
}

// bulkWakings goes round once at once, and again whenever an action has changed.
// It also does after each poll, by which time the caller's rights may have.
func (s *Service) bulkWakings(ctx context.Context) func(func() bool) {
	return func(yield func() bool) {
		for {
			changed, polled := s.bulkChanges.Next(), s.changes.Next()
			if !yield() {
				return
			}
			select {
			case <-changed:
			case <-polled:
			case <-ctx.Done():
				return
			}
		}
	}
}

// BulkSelector returns an action's selector, blanked also by the rules that have come since its start.
func (s *Service) BulkSelector(a *bulk.Action) *string {
	if a.Selector == nil {
		return nil
	}
	return new(s.gate.Blank(a.Broker, *a.Selector))
}
