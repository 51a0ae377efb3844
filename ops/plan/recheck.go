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
	paced     bool
	// ways has the queues that can get them, by target.
	ways receipt.Ways
}

// Recheck looks at the source again, and at the way of so many messages to each target, and opens their receipt.
func Recheck(ctx context.Context, w *gate.Write, a *bulk.Action, counts map[broker.QueueRef]int64) (bulk.Clearance, error) {
	queues, err := w.Reader.QueueConfigs(ctx, slices.AppendSeq([]broker.QueueRef{a.Source}, maps.Keys(counts))...)
	if err != nil {
		return bulk.Clearance{}, err
	}
	if err := w.SetQueue(ctx, queues[0].Queue); err != nil {
		return bulk.Clearance{}, err
	}
	match, err := storedMatch(w, a, w.Queue)
	if err != nil {
		return bulk.Clearance{}, err
	}
	if err := recheckMasking(ctx, w, a, match); err != nil {
		return bulk.Clearance{}, err
	}
	kind := Of(a.Kind)
	if err := kind.checkSource(ctx, w, a, a.Plan.Requeue != ""); err != nil {
		return bulk.Clearance{}, err
	}
	check := &batchCheck{Write: w, counts: counts, paced: a.Paced, ways: receipt.Ways{}}
	recheckTarget := kind.recheckTarget
	if recheckTarget == nil {
		recheckTarget = recheckRoute
	}
	for _, target := range queues[1:] {
		if err := recheckTarget(ctx, check, target); err != nil {
			return bulk.Clearance{}, err
		}
	}
	if !a.Paced && len(a.Plan.Expected) > 0 {
		check.ways = receipt.Ways{bulk.WholeAction: a.Plan.Expected}
	}
	check.clearance.Receipt = w.OpenReceipt(ctx, check.ways)
	return check.clearance, nil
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
	c.ways[target.Name] = gate.Expected(found)
	return found, err
}
