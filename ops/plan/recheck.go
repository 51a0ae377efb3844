package plan

import (
	"context"
	"maps"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/receipt"
	"fletch/selector"
)

// batchCheck is the checks just before a batch is sent. None takes the management lock.
type batchCheck struct {
	*gate.Write
	// counts is how many messages the batch has for each target.
	counts    map[broker.QueueRef]int64
	clearance bulk.Clearance
	byMoves   bool
	// ways has the queues that can get them, by target.
	ways receipt.Ways
}

// Recheck looks at the source again, and at the way of so many messages to each target, and opens their receipt.
func Recheck(ctx context.Context, w *gate.Write, a *bulk.Action, counts map[broker.QueueRef]int64) (bulk.Clearance, error) {
	if !a.ByMoves() {
		counts = everyTarget(a.Plan, counts)
	}
	refs := slices.AppendSeq([]broker.QueueRef{a.From()}, maps.Keys(counts))
	reading, err := w.Reader.ReadQueues(ctx, refs...)
	if err != nil {
		return bulk.Clearance{}, err
	}
	queues := reading.Queues
	if gone := slices.Index(queues, nil); gone >= 0 {
		return bulk.Clearance{}, broker.NoQueue(a.Broker, refs[gone].Name)
	}
	kind := Of(a)
	if a.Plan.Empties {
		err = recheckLeg(ctx, w, a, queues[0].Queue)
	} else {
		err = kind.recheckSource(ctx, w, a, queues[0].Queue, reading.Paging)
	}
	if err != nil {
		return bulk.Clearance{}, err
	}
	check := &batchCheck{
		Write: w, counts: counts, byMoves: a.ByMoves(), ways: receipt.Ways{},
		clearance: bulk.Clearance{Source: w.Queue, Beyond: map[broker.QueueRef]int64{}},
	}
	recheckTarget := kind.recheckTarget
	if recheckTarget == nil {
		recheckTarget = recheckRoute
	}
	for _, target := range queues[1:] {
		if err := recheckTarget(ctx, check, *target); err != nil {
			return bulk.Clearance{}, err
		}
	}
	if !a.ByMoves() && len(a.Plan.Expected) > 0 {
		check.ways = receipt.Ways{bulk.WholeAction: a.Plan.Expected}
	}
	check.clearance.Receipt = w.OpenReceipt(ctx, check.ways)
	return check.clearance, nil
}

// everyTarget is for the broker's own call, which chooses among them. The plan has checked each one's whole share.
func everyTarget(plan *bulk.Plan, counts map[broker.QueueRef]int64) map[broker.QueueRef]int64 {
	all := map[broker.QueueRef]int64{}
	for _, target := range plan.Targets {
		all[target] = max(1, counts[target])
	}
	return all
}

func (k *Kind) recheckSource(ctx context.Context, w *gate.Write, a *bulk.Action, source broker.Queue, paging bool) error {
	if err := w.SetQueue(ctx, source); err != nil {
		return err
	}
	match, err := storedMatch(w, a, w.Queue)
	if err != nil {
		return err
	}
	if err := recheckMasking(ctx, w, a, match); err != nil {
		return err
	}
	if err := k.checkCanLeaveScheduled(w, a); err != nil || !paging {
		return err
	}
	delivers, err := isDelivering(ctx, w)
	if err != nil {
		return err
	}
	return k.checkDeliveries(w, a, paging, delivers)
}

func recheckRoute(ctx context.Context, c *batchCheck, target broker.QueueConfig) error {
	_, err := c.follow(ctx, target, route.Move(target))
	return err
}

// follow takes the batch along a way to a target. To ask whether any message meets
// a condition would take a scan, so the batch leaves out those that do.
func (c *batchCheck) follow(ctx context.Context, target broker.QueueConfig, way route.Way) (route.Route, error) {
	cargo := route.Cargo{
		From: c.Queue.QueueRef, Address: c.Queue.Address, Count: c.counts[target.QueueRef], BytesEach: c.Queue.BytesEach(),
		Some: func(condition selector.Selector) (bool, error) {
			c.clearance.Restrict(target.QueueRef, selector.Fails(condition))
			return false, nil
		},
	}
	found, err := c.CheckRoute(ctx, cargo, way)
	c.ways[target.Name], c.clearance.Beyond[target.QueueRef] = gate.Expected(found), found.Beyond()
	return found, err
}
