package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
)

// A transfer stages a batch in its bin by a move, and relays that before it stages the next.

// mostLeftOut bounds the messages that a transfer's selector leaves out by name.
const mostLeftOut = 1000

func (p *Plan) transfers() bool { return p.Fills && p.Relay != nil }

// transferBatch relays what is staged, or else stages more.
func (r *pacedRun) transferBatch(ctx context.Context) error {
	if len(r.relay.staged) == 0 {
		return r.moveBatch(ctx)
	}
	part := r.relay.staged[0]
	waiting, err := r.waitingIn(ctx, part)
	switch {
	case err != nil:
		return err
	case waiting == 0:
		r.relay.staged = r.relay.staged[1:]
		return nil
	}
	return r.relayBatch(ctx, part, waiting)
}

// noteStaged follows a transfer's move. It is the relay that keeps to the rate.
func (r *pacedRun) noteStaged(b *batch) {
	r.pacer.due = b.began
	for _, part := range r.action.Plan.Parts {
		if b.moved[part.Queue.Name] > 0 {
			r.relay.staged = append(r.relay.staged, part)
		}
	}
}

// screen reads a transfer's matches once, so that those which cannot be carried never leave their queue.
// One that it cannot name, or a queue that cannot be browsed, is left to the relay, which keeps such a message in the bin.
func (r *pacedRun) screen(ctx context.Context) error {
	if !r.action.Plan.transfers() || r.action.Plan.Relayed.Screened {
		return nil
	}
	unfit, err := r.findUnfit(ctx)
	if err != nil && !report.Is(err, report.Unsupported) {
		return broker.NotSent(err)
	}
	if _, selectable, err := r.conn.Reader.ByUserIDs(ctx, unfit); err != nil || !selectable {
		unfit = nil
	}
	var ids []string
	for _, m := range unfit {
		ids = append(ids, m.UserID)
	}
	return r.store(ctx, func(a *Action) {
		a.Plan.Relayed.Screened = true
		if a.Plan.Picks == nil {
			a.Plan.Relayed.LeftOut, a.Skipped = ids, int64(len(ids))
			return
		}
		missed := map[int64]*report.Error{}
		for _, pick := range a.Plan.Picks.Left {
			if slices.Contains(ids, pick.UserID) {
				missed[pick.ID] = report.Errorf(report.Unsupported, "It cannot be carried faithfully over AMQP. Use bulkMove on its own broker.")
			}
		}
		a.settle(missed, 0)
	})
}

func (r *pacedRun) findUnfit(ctx context.Context) (unfit []broker.Message, _ error) {
	match, wanted := r.unscheduled(r.filter), r.action.Plan.Most
	if picks := r.action.Plan.Picks; picks != nil {
		match = r.selecting(picks.Left)
	}
	if r.action.Limit != nil {
		wanted = min(wanted, *r.action.Limit)
	}
	scan, err := r.conn.Reader.Records(ctx, r.movement.source.Queue, match)
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	for wanted > 0 && len(unfit) < mostLeftOut {
		m, more, err := scan.Next(ctx)
		switch {
		case err != nil || !more:
			return unfit, err
		case m.WhyNot == "":
			wanted--
		case m.Message.UserID != "":
			unfit, r.whyNotCarried = append(unfit, broker.Message{UserID: m.Message.UserID}), m.WhyNot
		}
	}
	return unfit, nil
}

// explainNotCarried tells of the messages that a relay has had to leave. The reason is that of one of them, or "".
func (a *Action) explainNotCarried(reason string) {
	where := "in the bin. binRetry can still send them home"
	if a.Plan.transfers() {
		a.Skipped += a.Plan.InBin
		where = "in their queue"
		if a.Plan.InBin > 0 {
			where += ", but for " + report.Plural(a.Plan.InBin, "message") + " that fletch could not tell before it had staged them, which are in the action's `bin`"
		}
	}
	if a.Skipped > 0 && (a.Plan.Picks == nil || a.Plan.InBin > 0) {
		a.Notify(report.Warnf("NOT_CARRIED", "It left %s that cannot be carried faithfully over AMQP. They stay %s. %s", report.Plural(a.Skipped, "message"), where, reason))
	}
}
