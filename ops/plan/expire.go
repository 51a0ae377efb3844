package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
)

var expire = Kind{
	Name:   bulk.Expire,
	Action: gate.Action{Name: "bulkExpire", Permission: policy.MessagesWrite, TakesOut: true},
	plan:   (*planner).planExpire, call: callExpire,
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.ExpireMessage(ctx, a.Source, id)
	},
}

func (p *planner) planExpire(ctx context.Context) error {
	addresses, err := p.sentTo(ctx)
	if err != nil {
		return err
	}
	arrivals, err := p.followToSinks(ctx, addresses, func(sentTo string) (route.Sink, error) {
		return route.ExpirySink(ctx, p.View(), p.address, sentTo)
	})
	if p.address.Paging {
		p.Notify(report.Warnf("MAY_BE_PAGED", "The queue is paging, and the broker cannot expire messages that are in page files. Those are skipped."))
	}
	p.aimAt(arrivals)
	return err
}

func callExpire(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	answer := exactly(w.ExpireMessages(ctx, a.Source, s.selector()))
	if left := max(0, a.Matches.Value-answer.Done.Value); a.Plan.Paging && (left > 0 || !a.Matches.Exact) {
		answer.Skipped = left
		answer.Notices = []report.Notice{report.Warnf("SKIPPED",
			"The broker cannot expire messages that are in page files, and left at least %s. Move them to the expiry queue with bulkMove.", report.Plural(left, "message"))}
	}
	return answer
}
