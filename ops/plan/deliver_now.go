package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

var deliverNow = Kind{
	Name:      bulk.DeliverNow,
	Action:    gate.Action{Name: "bulkDeliverNow", Permission: policy.MessagesWrite},
	scheduled: onlyScheduled,
	count:     (*planner).countScheduled,
	plan:      func(*planner, context.Context) error { return nil }, // nothing leaves the queue
	call:      callDeliverNow,
	callByID: func(ctx context.Context, w *broker.Writer, a *bulk.Action, id int64) error {
		return w.DeliverMessage(ctx, a.Source, id)
	},
}

func (p *planner) countScheduled(context.Context) error {
	p.a.Matches = &report.Count{Value: p.Queue.Scheduled, Exact: true}
	if !p.match.IsEmpty() && p.Queue.Scheduled > 0 {
		p.a.Matches = &report.Count{Notices: []report.Notice{report.Warnf("COUNT_LOWER_BOUND",
			"The broker cannot count scheduled messages by a selector. Up to %d match.", p.Queue.Scheduled)}}
	}
	return nil
}

func callDeliverNow(ctx context.Context, w *broker.Writer, a *bulk.Action, s scope) bulk.Answer {
	done, err := w.DeliverMessages(ctx, a.Source, s.selector())
	return bulk.Answer{Done: done, Err: err}
}
