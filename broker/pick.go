package broker

import (
	"context"
	"maps"
	"slices"
	"time"

	"fletch/report"
	"fletch/selector"
)

const (
	// pickPage is how many rows FindMany reads at a time.
	pickPage = 4000
	// timesInGroup is how many timestamps a selector tests one by one, once it has found their range.
	timesInGroup = 32
)

// FindMany is Find for messages by their ids, each with its timestamp or the zero time. It lacks
// those that are not in the queue, and those in unsearched, which lie beyond what the limits let it read.
func (r *Reader) FindMany(ctx context.Context, q Queue, wanted map[int64]time.Time) (found []Message, unsearched []int64, err error) {
	s := &pickSearch{reader: r, queue: q.QueueRef, wanted: maps.Clone(wanted)}
	// These come first, since a browse of page files also shows some of them as waiting.
	listedAll := true
	for _, stage := range []Stage{Scheduled, InFlight} {
		listed, err := r.List(ctx, q, stage)
		if report.Is(err, report.LimitExceeded) {
			listedAll = false
		} else if err != nil {
			return nil, nil, err
		}
		s.take(listed)
	}
	sawAll, err := s.readHead(ctx, headSize)
	if err != nil {
		return nil, nil, err
	}
	if !sawAll && slices.ContainsFunc(slices.Collect(maps.Values(s.wanted)), time.Time.IsZero) {
		if sawAll, err = s.readHead(ctx, r.c.limits.LookupMessages); err != nil {
			return nil, nil, err
		}
	}
	sawAllTimes := sawAll
	if !sawAll {
		if sawAllTimes, err = s.readByTime(ctx); err != nil {
			return nil, nil, err
		}
	}
	for id, sent := range s.wanted {
		if !listedAll || !sawAllTimes || sent.IsZero() && !sawAll {
			unsearched = append(unsearched, id)
		}
	}
	return s.found, unsearched, nil
}

type pickSearch struct {
	reader *Reader
	queue  QueueRef
	// wanted is those that have not been found yet.
	wanted map[int64]time.Time
	found  []Message
}

func (s *pickSearch) take(rows []Message) {
	for _, m := range rows {
		if _, isWanted := s.wanted[m.ID]; isWanted {
			delete(s.wanted, m.ID)
			s.found = append(s.found, m)
		}
	}
}

// readHead reads ever longer first pages, as scan does. It reports whether nothing is left to look for, or in.
func (s *pickSearch) readHead(ctx context.Context, most int) (bool, error) {
	for size := min(headSize, most); len(s.wanted) > 0; size = min(10*size, most) {
		rows, err := s.reader.Browse(ctx, s.queue, selector.Selector{}, 1, size)
		s.take(rows)
		if err != nil || len(rows) < size {
			return true, err
		}
		if size == most {
			break
		}
	}
	return len(s.wanted) == 0, nil
}

// readByTime reads the messages that share a timestamp with a wanted one. It gives up after
// limits.lookupMessages of them in a row have settled no timestamp.
func (s *pickSearch) readByTime(ctx context.Context) (sawAll bool, _ error) {
	size := min(pickPage, s.reader.c.limits.LookupMessages)
	times := s.times()
	for page := 1; len(times) > 0; page++ {
		if page*size > s.reader.c.limits.LookupMessages {
			return false, nil
		}
		rows, err := s.reader.Browse(ctx, s.queue, SentAtAny(times), page, size)
		s.take(rows)
		if err != nil || len(rows) < size {
			return true, err
		}
		if left := s.times(); len(left) < len(times) {
			times, page = left, 0
		}
	}
	return true, nil
}

func (s *pickSearch) times() []int64 {
	times := map[int64]bool{}
	for _, sent := range s.wanted {
		if !sent.IsZero() {
			times[sent.UnixMilli()] = true
		}
	}
	return slices.Collect(maps.Keys(times))
}

// SentAtAny selects the messages with one of these timestamps, in milliseconds. The broker's IN takes
// no numbers, so they are nested in ranges, which spares most messages all but two comparisons.
func SentAtAny(times []int64) selector.Selector {
	if len(times) == 0 {
		return selector.Or()
	}
	times = slices.Compact(slices.Sorted(slices.Values(times)))
	within := func(sorted []int64, terms []selector.Selector) selector.Selector {
		return selector.And(selector.Between(TimestampHeader, sorted[0], sorted[len(sorted)-1]), selector.Or(terms...))
	}
	var groups []selector.Selector
	for group := range slices.Chunk(times, timesInGroup) {
		var each []selector.Selector
		for _, sent := range group {
			each = append(each, selector.EqualsNumber(TimestampHeader, sent))
		}
		groups = append(groups, within(group, each))
	}
	return within(times, groups)
}
