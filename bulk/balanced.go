package bulk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// retryFirst is a counted move by way of the broker's own retry, which a cluster
// balances. That has no count, so its selector must name just the messages of the batch.
func (r *pacedRun) retryFirst(ctx context.Context, turn *broker.Turn, match selector.Selector, count int64) (int64, error) {
	rows, err := turn.Reader.Browse(ctx, r.action.Source, match, 1, int(min(count, longestWindow)))
	if err != nil || len(rows) == 0 {
		return 0, broker.NotSent(err)
	}
	named, _, err := turn.Reader.ByUserIDs(ctx, rows)
	if err != nil {
		return 0, broker.NotSent(err)
	}
	exactly := selector.And(match, boundsOf(rows).selector(), named)
	if lowest := slices.MinFunc(rows, byOriginalID).HighestOriginalID(); lowest > 0 {
		exactly = selector.And(exactly, selector.Above(broker.OriginalIDProperty, lowest-1))
	}
	if err := r.checkTakesNoOthers(ctx, turn.Reader, exactly, len(rows)); err != nil {
		return 0, err
	}
	_, retried, err := turn.Writer.RetryMessages(ctx, r.action.Source, exactly)
	return retried, err
}

func byOriginalID(a, b broker.Message) int {
	return cmp.Compare(a.HighestOriginalID(), b.HighestOriginalID())
}

// checkTakesNoOthers lets a selector match more than a batch's messages only if the action is for those too.
func (r *pacedRun) checkTakesNoOthers(ctx context.Context, reader *broker.Reader, exactly selector.Selector, size int) error {
	began := time.Now()
	others, err := reader.Browse(ctx, r.action.Source, exactly, size+1, 1)
	r.pacer.rescan = 2 * time.Since(began) // the retry reads the whole queue as well
	if err != nil || len(others) == 0 {
		return broker.NotSent(err)
	}
	most := min(r.remaining(), 2*longestWindow)
	all, err := reader.Browse(ctx, r.action.Source, exactly, 1, int(most)+1)
	if err != nil {
		return broker.NotSent(err)
	}
	if last := r.action.Plan.Fence.LastID; int64(len(all)) <= most && last != nil && highestID(all) <= *last {
		return nil
	}
	return report.Errorf(report.Conflict,
		"Only the broker's own retry reaches the consumers on another node, and no selector tells this batch from other messages that look the same. Attach a consumer on this node and resume, or cancel and retry in one go.")
}
