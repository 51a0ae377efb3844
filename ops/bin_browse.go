package ops

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// BrowseBin reads one page of a bin's messages, each as it was before it was parked. One origin follows another.
func (s *Service) BrowseBin(ctx context.Context, c policy.Caller, b *Bin, asked Selection, page, pageSize int) (*MessagePage, error) {
	if err := s.checkPage(page, pageSize); err != nil {
		return nil, err
	}
	r, err := s.readBin(ctx, c, b, policy.MessagesRead, asked.Query)
	if err != nil {
		return nil, err
	}
	if ctx, err = broker.AsOneCall(ctx); err != nil {
		return nil, err
	}
	result := &MessagePage{before: int64(page-1) * int64(pageSize), listed: new(int64)}
	shown, err := r.Show(ctx, func(reader *broker.Reader) (messages []broker.Message, _ error) {
		for _, part := range r.parts {
			skip := max(0, result.before-*result.listed)
			*result.listed += part.Queue.Waiting()
			wanted := min(int64(pageSize-len(messages)), part.Queue.Waiting()-skip)
			if wanted <= 0 {
				continue
			}
			rows, err := browseRange(ctx, reader, part.Queue.QueueRef, int(skip), int(wanted))
			if err != nil {
				return nil, err
			}
			rows, unfetched := whole(ctx, reader, part.Queue, rows, skip == 0, asked)
			result.Notices = append(result.Notices, unfetched...)
			for _, m := range rows {
				messages = append(messages, m.Unparked(part.From))
			}
		}
		return messages, nil
	})
	if err != nil {
		return nil, err
	}
	for _, m := range shown {
		result.Nodes = append(result.Nodes, &Message{Message: m.Message, stage: m.Stage, bound: m.Bound})
	}
	result.Notices = slices.Concat([]report.Notice{browseIsSafe}, cutNotices(r.broker, result.Nodes), slices.Compact(result.Notices))
	return result, nil
}

// browseRange reads n messages after the first so many. The broker gives only whole pages, so that can take two.
func browseRange(ctx context.Context, reader *broker.Reader, q broker.QueueRef, skip, n int) (rows []broker.Message, _ error) {
	for page := skip / n; page*n < skip+n; page++ {
		more, err := reader.Browse(ctx, q, selector.Selector{}, page+1, n)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	rows = rows[min(skip%n, len(rows)):]
	return rows[:min(n, len(rows))], nil
}
