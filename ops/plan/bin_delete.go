package plan

import (
	"context"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

var binDelete = Kind{
	Name:       bulk.Delete,
	Action:     inBatchesOnly(gate.Action{Name: "binDelete", Permission: policy.MessagesDelete, AlwaysNeedsReason: true}),
	canBePaced: true, bin: emptiesBin,
	leg: (*planner).deleteLeg, plan: (*planner).planBinDelete, prepare: deletion.prepare, recheckTarget: deletion.recheckTarget,
}

func (p *planner) deleteLeg(ctx context.Context, part heldPart) (*bulk.Leg, error) {
	if bound := part.cover.Bound; len(bound) > 0 {
		p.Notify(report.Warnf("DELETES_MASKED", "The bin has messages that you cannot fully see, masked by %s.", bound.Describe()))
	}
	return p.legTo(ctx, part, broker.Discard)
}

func (p *planner) planBinDelete(ctx context.Context) error {
	p.Notify(report.Warnf("NO_COPY_KEPT", "The messages are deleted for good. To keep a copy, export the bin first."))
	return p.checkDiscardIfThere(ctx)
}
