package plan

import (
	"context"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// passedOver is the most messages that the action reads and leaves where they are.
func (p *planner) passedOver() int64 {
	return max(0, p.Queue.Waiting()-p.a.Matches.Value) + p.a.Plan.Unretryable
}

// checkHeap refuses to have an old broker load too many of a paging queue's messages, as it does each that a call passes over.
func (p *planner) checkHeap(ctx context.Context) error {
	p.a.Plan.Rescans = p.passedOver() > 0
	// The kinds that cannot be paced do not read on into the page files.
	if !p.kind.canBePaced || !p.address.FillsHeap(p.version, p.Queue, p.passedOver()) {
		return nil
	}
	taken := p.match
	if p.kind.returnsHome {
		taken = selector.And(taken, p.hasHome())
	}
	// Such a broker's count of the matches can be far too low, so the others are looked for.
	most := p.Queue.MostLoaded()
	tooFar, err := p.Reader.Browse(ctx, p.Queue.QueueRef, selector.Fails(taken), int(most)+1, 1)
	if err != nil || len(tooFar) == 0 {
		return err
	}
	if stops, err := p.stopsBefore(ctx, taken, tooFar[0]); stops || err != nil {
		return err
	}
	return report.Errorf(report.Unsupported,
		"The queue is paging, and Artemis %s keeps in memory each paged message that it passes over: here more than %d, which can bring it down. Move the whole queue with `all: true`, a part at a time with `limit`, to one that is not paging and select there, or upgrade to %s. A moved message forgets its origin, so to retry, take the whole queue instead.",
		p.version, most, broker.SinceDeepActions)
}

// stopsBefore reports whether the last message that the action takes lies before another. Only a move with a count stops there.
func (p *planner) stopsBefore(ctx context.Context, taken selector.Selector, other broker.Message) (bool, error) {
	var last []broker.Message
	var err error
	if p.a.Limit != nil {
		last, err = p.Reader.Browse(ctx, p.Queue.QueueRef, taken, int(max(1, *p.a.Limit-p.a.Done.Value)), 1)
	}
	if err == nil && len(last) == 0 && p.a.Paced {
		if last, err = p.Reader.Tail(ctx, p.Queue, taken, true); len(last) == 0 {
			return true, err
		}
	}
	return len(last) > 0 && last[len(last)-1].ID < other.ID, err
}
