package bulk

import (
	"context"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// A bin has a depth that only its action changes, so what became of a batch that got no answer can be found out.

// settleWait bounds the settling before a cancel.
const settleWait = 30 * time.Second

// owesSettling reports whether a batch may be both in the bin and in the target.
func (a *Action) owesSettling() bool { return a.Plan != nil && a.Plan.Relayed.Out > 0 }

// settle cancels a paused action, after it has finished the batch that its relay had out.
func (m *Manager) settle(a *Action) {
	ctx, cancel := context.WithTimeout(m.life, settleWait)
	defer cancel()
	r := m.newRun(a)
	defer r.relay.close() // also after a panic
	if r.connect() == nil {
		_ = r.settleRelay(ctx) // the action and its bin say what stays in doubt
	}
	r.end(errStopped)
}

// settleRelay finds out what became of the last batch of an action with a bin, and finishes it if a relay had it out.
func (r *pacedRun) settleRelay(ctx context.Context) error {
	err := r.recount(ctx)
	if err == nil && r.action.owesSettling() {
		err = r.noteIfForgotten(ctx)
	}
	for err == nil && r.action.owesSettling() {
		err = r.settleSome(ctx)
	}
	return err
}

// ForgottenWarning tells if the batch that a relay has out may arrive twice when it is sent again. The reader is the target's.
// Only a sender's duplicate id pushes one out, and the broker does not say how many had one, so that is no reason to refuse.
func (p *Plan) ForgottenWarning(ctx context.Context, far *broker.Reader) ([]report.Notice, error) {
	out := p.Relayed
	if out.Out == 0 {
		return nil, nil
	}
	if forgotten, err := far.MayHaveForgotten(ctx, p.Relay.Queue, out.Out, out.OutAt, out.TargetAdded); !forgotten {
		return nil, err
	}
	return []report.Notice{report.Warnf("MAY_ARRIVE_TWICE",
		"A batch of %s got no answer, and the target has since had more messages than its id-cache-size, or has restarted without persist-id-cache. "+
			"If it has forgotten their duplicate ids, sending the batch again makes them arrive twice: look for them there.", report.Plural(out.Out, "message"))}, nil
}

func (r *pacedRun) noteIfForgotten(ctx context.Context) error {
	warning, err := r.action.Plan.ForgottenWarning(ctx, r.relay.far.Reader)
	if len(warning) == 0 {
		return broker.NotSent(err)
	}
	return r.store(ctx, func(a *Action) { a.Notify(warning[0]) })
}

func (r *pacedRun) settleSome(ctx context.Context) error {
	part := r.action.Plan.part(r.action.Plan.Relayed.OutOf)
	waiting, err := r.waitingIn(ctx, part)
	switch {
	case err != nil:
		return err
	case waiting == 0:
		return r.store(ctx, func(a *Action) {
			a.Plan.Relayed.Out = 0
			a.describeDoubt()
		})
	}
	return r.carry(ctx, part, min(waiting, r.action.Plan.Relayed.Out), true)
}

// recount finds out from the bin's depth what became of a batch that got no answer.
func (r *pacedRun) recount(ctx context.Context) error {
	plan := r.action.Plan
	if len(plan.Parts) == 0 || plan.Doubtful == 0 && plan.Relayed.Out == 0 {
		return nil
	}
	// A browse waits for a move that the broker is still making.
	if _, err := r.conn.Reader.AtLeast(ctx, plan.Parts[0].Queue, selector.Selector{}, 1); err != nil && !report.Is(err, report.NotFound) {
		return broker.NotSent(err)
	}
	held, err := r.awaitStill(ctx)
	if err != nil {
		return broker.NotSent(err)
	}
	return r.store(ctx, func(a *Action) { a.recount(held) })
}

// awaitStill returns the bin's depth once that has stopped changing, as it does while a commit or acknowledgements come in.
func (r *pacedRun) awaitStill(ctx context.Context) (int64, error) {
	for last := int64(-1); ; {
		parts, err := r.conn.Reader.Queues(ctx, QueuesOf(r.action.Plan.Parts))
		var held int64
		for _, part := range parts {
			held += part.Depth
		}
		if err != nil || held == last {
			return held, err
		}
		last = held
		if !sleep(ctx, 2*staleAfter) {
			return 0, errStopped
		}
	}
}

// recount takes the bin's true depth.
func (a *Action) recount(held int64) {
	plan := a.Plan
	switch more := held - plan.InBin; {
	case more > 0 && plan.Fills:
		a.advance(min(more, plan.Doubtful))
	case more < 0 && plan.Relayed.Out > 0:
		a.countRelayed(min(-more, plan.Relayed.Out))
	case more < 0 && plan.Empties:
		a.advance(min(-more, plan.Doubtful))
	}
	plan.InBin, plan.Doubtful = held, 0
	a.describeDoubt()
}
