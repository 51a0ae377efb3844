package plan

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
)

// A paced retry moves each batch, and a move stays on its node. Where the consumers are
// on another, the batch goes by the broker's own retry instead, which the cluster balances.

func (p *planner) planBalanced(ctx context.Context, stranded []route.Stranding) error {
	var homes []route.Home
	for _, s := range stranded {
		if err := checkBalanced(s, p.version); err != nil {
			return err
		}
		homes = append(homes, p.homes[slices.IndexFunc(p.homes, func(h route.Home) bool { return h.QueueRef == s.Queue })])
	}
	if p.address.FillsHeap(p.version, p.Queue, p.Queue.Waiting()) {
		return strands(stranded[0], "The broker's own retry would reach them, but on this version each batch would load the whole paging queue into memory. Leave `pace` and `limit` out")
	}
	p.Notify(report.Infof("PACED_AS_RETRY",
		"%s So those batches go by the broker's own retry, through the address, which the cluster balances. Each reads the whole queue twice, and takes at most a few thousand.", stranded[0].Cause))
	_, err := p.follow(ctx, p.cargo(ctx, p.Queue.Address), route.Retry(homes...))
	return err
}

// checkBalanced refuses to strand messages that the broker's retry by selector would not take to the consumers either.
func checkBalanced(s route.Stranding, version broker.Version) error {
	switch {
	case !s.ReachedByRetry():
		return strands(s, "The broker's own retry, without `pace` and `limit`, would leave some or all of them here too. Attach a consumer on this node")
	case version.Before(broker.SinceFilteredRetry):
		return strands(s, "Retry in one go, with `all: true` and no `pace` or `limit`, which reaches them. To pace that needs Artemis "+broker.SinceFilteredRetry.String())
	}
	return nil
}

func strands(s route.Stranding, way string) error {
	return report.Errorf(report.WouldLoseMessages, "%s A paced retry would strand the messages on this node. %s, or mend the cluster. %s", s.Cause, way, s.Remedy)
}

// recheckHome chooses anew for each batch, since consumers come and go.
func recheckHome(ctx context.Context, c *batchCheck, home broker.QueueConfig) error {
	found, err := c.follow(ctx, home, route.Move(home))
	if err != nil || !c.byMoves || len(found.Stranded) == 0 {
		return err
	}
	if err := checkBalanced(found.Stranded[0], c.Broker.Version()); err != nil {
		return err
	}
	c.clearance.ByRetry = append(c.clearance.ByRetry, home.QueueRef)
	_, err = c.follow(ctx, home, route.RetryAll(home))
	return err
}
