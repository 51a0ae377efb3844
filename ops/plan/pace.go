package plan

import (
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/report"
)

// Pace is how fast a paced action goes.
type Pace struct {
	PerSecond, BatchSize               *int
	MaxTargetDepth, PauseAfterArrivals *int64 `json:",omitzero"`
}

// check, like the other methods, takes a nil Pace for none.
func (p *Pace) check(kind *Kind) error {
	switch {
	case p == nil:
	case p.PerSecond != nil && *p.PerSecond < 1:
		return report.Invalid("perSecond", "`perSecond` is %d. Give 1 or more, or leave it out for no limit.", *p.PerSecond)
	case p.BatchSize != nil && (*p.BatchSize < 1 || *p.BatchSize > bulk.LargestBatch):
		return report.Invalid("batchSize", "`batchSize` is %d. Give 1 to %d, or leave it out and fletch sizes the batches.", *p.BatchSize, bulk.LargestBatch)
	case p.MaxTargetDepth != nil && *p.MaxTargetDepth < 1:
		return report.Invalid("maxTargetDepth", "`maxTargetDepth` is %d, so nothing could ever be sent. Give 1 or more.", *p.MaxTargetDepth)
	case p.MaxTargetDepth != nil && !kind.Action.TakesOut && kind.Name != bulk.Restore:
		return report.Invalid("maxTargetDepth", "%s sends to no other queue. Leave `maxTargetDepth` out, and slow it with `perSecond`.", kind.Action.Name)
	case p.PauseAfterArrivals != nil && kind.Name == bulk.Restore:
		return report.Invalid("pauseAfterArrivals", "A restore's own messages arrive in the queue. Leave `pauseAfterArrivals` out.")
	case p.PauseAfterArrivals != nil && *p.PauseAfterArrivals < 1:
		return report.Invalid("pauseAfterArrivals", "`pauseAfterArrivals` is %d. Give 1 or more, or leave it out.", *p.PauseAfterArrivals)
	}
	return nil
}

// Stored is the pace as an action keeps it.
func (p *Pace) Stored() bulk.Pace {
	if p == nil {
		return bulk.Pace{}
	}
	return bulk.Pace{RateLimit: p.PerSecond, BatchSize: p.BatchSize, MaxTargetDepth: p.MaxTargetDepth, PauseAfterArrivals: p.PauseAfterArrivals}
}

// Detail is the pace for the trail.
func (p *Pace) Detail() gate.Detail {
	d := gate.Detail{}
	if p != nil {
		d["paced"] = true
		gate.AddGiven(d, "perSecond", p.PerSecond)
		gate.AddGiven(d, "batchSize", p.BatchSize)
		gate.AddGiven(d, "maxTargetDepth", p.MaxTargetDepth)
		gate.AddGiven(d, "pauseAfterArrivals", p.PauseAfterArrivals)
	}
	return d
}
