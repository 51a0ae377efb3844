package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/report"
	"fletch/selector"
)

// Resume makes the checks of a start again for a paused action, and renews its Matches and Plan.
// The bin is the one that it empties, if it does.
func Resume(ctx context.Context, w *gate.Write, a *bulk.Action, bin *bulk.Bin) error {
	if a.Plan.Empties {
		return (&planner{Write: w, kind: Of(a), a: a, bin: bin, earlier: a.Plan}).run(ctx)
	}
	p, err := stored(w, a)
	if err != nil {
		return err
	}
	if err := w.RecordSelector(ctx, p.asked); err != nil {
		return err
	}
	return p.run(ctx)
}

// Renew is Resume for a call in one go that has had to wait, or a paced action that has met another origin or new masking rules.
func Renew(ctx context.Context, w *gate.Write, a *bulk.Action) error {
	q, err := w.Reader.Queue(ctx, a.Source.Name, &a.Source)
	if err != nil {
		return err
	}
	if err := w.SetQueue(ctx, q); err != nil {
		return err
	}
	p, err := stored(w, a)
	if err != nil {
		return err
	}
	p.underWay = a.Paced
	if !a.Paced { // a paced one's ceiling holds it to what was expected
		p.expectAtMost, p.earlier, a.Notices = a.Plan.ExpectAtMost, nil, nil
	}
	return p.run(ctx)
}

// stored returns the planner for an action that has a plan already.
func stored(w *gate.Write, a *bulk.Action) (*planner, error) {
	asked, err := storedMatch(w, a, w.Queue)
	if err != nil {
		return nil, err
	}
	match, err := selector.ParseStored(a.Plan.Filter)
	return &planner{
		Write: w, kind: Of(a), a: a, asked: asked, match: match,
		withholds: a.Plan.Withholds, requeue: a.Plan.Requeue != "",
		picks: picksLeft(a.Plan.Picks), earlier: a.Plan, maySample: a.Plan.Sampled && !a.Plan.KnowsLastID(),
	}, err
}

// storedMatch returns the selector that an action was given, if the caller may use it and its queue is still the same.
func storedMatch(w *gate.Write, a *bulk.Action, source broker.Queue) (selector.Selector, error) {
	if source.Incarnation != a.Plan.Incarnation {
		return selector.Selector{}, report.Errorf(report.Conflict,
			"The queue %q has been deleted and made again since this action began, so its messages are not the ones that were confirmed. Cancel it.", a.Source.Name)
	}
	match, err := selector.ParseStored(a.Plan.Asked)
	if err != nil {
		return match, err
	}
	return match, gate.CheckBodyRight(w.Rights, w.Place, match)
}
