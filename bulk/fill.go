package bulk

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/report"
)

// An action that Fills a bin makes a part for each origin when it first meets that.

// errNewPart is for a batch with origins that the bin has no part for yet.
type errNewPart []broker.Provenance

func (errNewPart) Error() string { return "the bin lacks a part" }

// CutOrigin is the cause for which a message cannot be put into a bin.
var CutOrigin = report.Errorf(report.Unsupported,
	"A message has an origin that is too long for the broker's management to show, so a bin could not remember it. %s", broker.RaiseCutLimit)

// partFor is the queue that gets the messages of an origin, if there is one yet.
func (p *Plan) partFor(from broker.Provenance) (broker.QueueRef, bool) {
	at := slices.IndexFunc(p.Parts, func(part Part) bool { return part.From == from })
	if at < 0 {
		return broker.QueueRef{}, false
	}
	return p.Parts[at].Queue, true
}

func (p *Plan) part(queue string) Part {
	return p.Parts[slices.IndexFunc(p.Parts, func(part Part) bool { return part.Queue.Name == queue })]
}

// checkPartsFor answers errNewPart unless there is a part for each of these messages.
func (p *Plan) checkPartsFor(messages []broker.Message) error {
	var lacking errNewPart
	for _, m := range messages {
		if m.Origin != nil && m.Origin.Cut {
			return CutOrigin
		}
		if _, has := p.partFor(m.Provenance()); !has && !slices.Contains(lacking, m.Provenance()) {
			lacking = append(lacking, m.Provenance())
		}
	}
	if lacking == nil {
		return nil
	}
	return lacking
}

// addParts makes the queues for these origins, and lets the batches go there.
func (r *pacedRun) addParts(ctx context.Context, origins []broker.Provenance) error {
	for _, from := range origins {
		if err := r.hooks.CheckOrigin(ctx, r.action, from); err != nil {
			return broker.NotSent(err)
		}
		part, err := r.recordPart(ctx, r.action.BinID, from)
		if err != nil {
			return err
		}
		if err := r.conn.Writer.CreateBinQueue(context.WithoutCancel(ctx), part.Queue); err != nil {
			return broker.NotSent(err)
		}
		err = r.change(ctx, func(a *Action) {
			a.Plan.Parts = append(a.Plan.Parts, part)
			a.Plan.Targets = QueuesOf(a.Plan.Parts)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
