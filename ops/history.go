package ops

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unsafe"

	"fletch/broker"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// historyRowBytes is a sample, its two rates, and its place in the list.
const historyRowBytes = int(unsafe.Sizeof(watch.Sample{})) + 48

// History returns the past samples of the queues that a filter picks, oldest
// first. With no end it goes up to now, and with no step it is not thinned.
func (s *Service) History(ctx context.Context, c policy.Caller, filter QueueFilter, from time.Time, to *time.Time, step time.Duration) ([]*watch.Sample, error) {
	span := watch.Span{From: from, To: time.Now(), Step: step}
	if to != nil {
		span.To = *to
		if to.Before(from) {
			return nil, report.Invalid("to", "`to` is %s, which is before `from`. Swap them.", to.UTC().Format(time.RFC3339))
		}
	}
	if step < 0 {
		return nil, report.Invalid("step", "`step` is %s. Give a length such as \"30s\", or leave it out.", step)
	}
	picker, err := newQueuePicker(filter, watch.ByName)
	if err != nil {
		return nil, err
	}
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}

	if b, ok := ctx.Value(objectBudgetKey{}).(*objectBudget); ok {
		b.readingHistory.Lock()
		defer b.readingHistory.Unlock()
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	var rows []*watch.Sample
	for _, at := range picker.pickBrokers(s.gate.VisibleBrokers(rights)) {
		visible := at.Viewable(rights)
		wanted := func(q *broker.Queue, purpose watch.Purpose) bool { return picker.picks(visible, q, purpose) }
		if err := scratch.Take(ctx, snapshotCost(at.Poller.Samples(), wanted)); err != nil {
			return nil, err
		}
		for samples := range at.Poller.History().Queues(wanted, span) {
			if !slices.ContainsFunc(samples, func(sample watch.Sample) bool { return sample.Depth >= filter.MinDepth }) {
				continue
			}
			if err := cmp.Or(ctx.Err(), s.countHistoryRows(ctx, len(samples))); err != nil {
				return nil, err
			}
			if err := memory.Take(ctx, len(samples)*historyRowBytes); err != nil {
				return nil, err
			}
			samples = slices.Clone(samples)
			for i := range samples {
				rows = append(rows, &samples[i])
			}
		}
	}
	slices.SortFunc(rows, func(a, b *watch.Sample) int {
		if byTime := a.Time.Compare(b.Time); byTime != 0 {
			return byTime
		}
		return watch.ByName.Compare(a, b)
	})
	return rows, nil
}

// snapshotCost is about what the history copies of the wanted queues before it gives the first row.
func snapshotCost(queues []*watch.Sample, wanted func(*broker.Queue, watch.Purpose) bool) (bytes int) {
	const seriesBytes = 640
	for _, q := range queues {
		if wanted(&q.Queue, q.Purpose) {
			bytes += seriesBytes
		}
	}
	return bytes
}

func (s *Service) countHistoryRows(ctx context.Context, rows int) error {
	b, ok := ctx.Value(objectBudgetKey{}).(*objectBudget)
	if ok && b.historyRows.Add(int64(rows)) > int64(s.limits.HistoryRows) {
		return report.Exceeded("historyRows", s.limits.HistoryRows, "The history has too many rows (a longer `step` or fewer queues give fewer)")
	}
	return nil
}
