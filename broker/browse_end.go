package broker

import (
	"context"
	"slices"

	"fletch/report"
	"fletch/selector"
)

// mostEndReadings bounds the readings of a paging queue that are made for two to agree.
const mostEndReadings = 4

// endSlacks is how many rows before the wanted ones each attempt reads, for consumers to take meanwhile.
var endSlacks = []int64{0, 200, 2000}

// BrowseFromEnd is Browse with pages that are counted back from the last match. The rows are still in the order
// of delivery. It also returns how many matches it saw. Nothing reads from the tail, so the broker passes over them all.
func (r *Reader) BrowseFromEnd(ctx context.Context, q Queue, match selector.Selector, paging bool, page, size int) ([]Message, int64, error) {
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return nil, 0, err
	}
	rows, total, err := r.browseEnd(ctx, q, match, paging, page, size)
	if !paging || q.Depth > DeepPaging {
		return rows, total, err
	}
	// A browse repeats the messages that the broker reads ahead meanwhile, and so stops short of the end.
	// No counter shows that. Only on a deep queue is a second pass too dear.
	for readings := 1; err == nil && readings < mostEndReadings; readings++ {
		earlier := rows
		rows, total, err = r.browseEnd(ctx, q, match, paging, page, size)
		if slices.EqualFunc(earlier, rows, func(a, b Message) bool { return a.ID == b.ID }) {
			break
		}
	}
	return rows, total, err
}

func (r *Reader) browseEnd(ctx context.Context, q Queue, match selector.Selector, paging bool, page, size int) ([]Message, int64, error) {
	for _, slack := range endSlacks {
		end := queueEnd{r: r, q: q, match: match, blur: q.Blur(paging), skip: int64(page-1) * int64(size)}
		rows, before, err := end.read(ctx, int64(size)+slack)
		if err != nil {
			return nil, 0, err
		}
		if len(rows) >= size || before == 0 {
			return rows[max(0, len(rows)-size):], before + int64(len(rows)) + end.skip, nil
		}
		if q, err = r.Queue(ctx, q.Name, &q.QueueRef); err != nil {
			return nil, 0, err
		}
	}
	return nil, 0, report.Errorf(report.Conflict,
		"The queue %q changes too quickly for its end to be read. Try again, or pause it with queuePause.", q.Name)
}

// queueEnd is one attempt to read the matches that come before the last skip.
type queueEnd struct {
	r          *Reader
	q          Queue
	match      selector.Selector
	blur, skip int64
}

// read returns about n of them, and how many come before those. It lowers skip if there are not so many.
func (e *queueEnd) read(ctx context.Context, n int64) (rows []Message, before int64, err error) {
	most, err := e.most(ctx)
	if err != nil || most <= e.skip {
		e.skip = most
		return nil, 0, err
	}
	to := most - e.skip
	if e.blur > 0 {
		return e.readBlurred(ctx, max(0, to-e.blur-n), most)
	}
	rows, before, err = e.r.browseOver(ctx, e.q.QueueRef, e.match, max(0, to-n), to)
	if e.skip > 0 {
		rows = rows[:min(int64(len(rows)), to-before)]
	}
	return rows, before, err
}

// most is how many matches a browse can show.
func (e *queueEnd) most(ctx context.Context) (int64, error) {
	if !e.match.IsEmpty() {
		count, err := e.r.Count(ctx, e.q, e.match)
		if err == nil && !count.Exact {
			err = report.Errorf(report.Unsupported,
				"Before Artemis %s the last match cannot be found among so many. Narrow the selector, or leave it out.", SinceWholeCounts).On("fromEnd")
		}
		return count.Value, err
	}
	if e.q.InFlight == 0 {
		return e.q.Waiting() + e.blur, nil
	}
	configs, err := e.r.QueueConfigs(ctx, e.q.QueueRef)
	if err != nil {
		return 0, err
	}
	return max(0, configs[0].Held()-configs[0].InFlight-configs[0].Scheduled) + e.blur, nil
}

// readBlurred is for a paging queue, whose browse also shows what is in flight or scheduled from page files. Those come
// after all that is in memory, and so perhaps last. It reads to the very end, and leaves them out.
func (e *queueEnd) readBlurred(ctx context.Context, from, to int64) (rows []Message, before int64, err error) {
	if limit := e.r.c.limits.ListedMessages; to-from > int64(limit) {
		return nil, 0, report.Exceeded("listedMessages", limit, "This page lies too far from the end of a paging queue with messages in flight or scheduled")
	}
	rows, before, err = e.r.browseOver(ctx, e.q.QueueRef, e.match, from, to)
	if err != nil {
		return nil, 0, err
	}
	notWaiting := map[int64]bool{}
	for _, stage := range []Stage{InFlight, Scheduled} {
		listed, err := e.r.List(ctx, e.q, stage)
		if err != nil {
			return nil, 0, err
		}
		for _, m := range listed {
			notWaiting[m.ID] = true
		}
	}
	rows = slices.DeleteFunc(rows, func(m Message) bool { return notWaiting[m.ID] })
	return rows[:max(0, int64(len(rows))-e.skip)], before, nil
}

// browseOver reads, in one pass, a page that holds the positions from one up to another, and says where that starts.
func (r *Reader) browseOver(ctx context.Context, q QueueRef, match selector.Selector, from, to int64) ([]Message, int64, error) {
	page, size := pageOver(from, to)
	rows, err := r.Browse(ctx, q, match, int(page), int(size))
	return rows, (page - 1) * size, err
}

// pageOver finds the smallest page that holds those positions, which count from 0.
func pageOver(from, to int64) (page, size int64) {
	size = to - from
	for from/size != (to-1)/size {
		size++
	}
	return from/size + 1, size
}
