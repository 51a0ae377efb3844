package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/mask"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
)

const (
	// searchPage is how many messages a search through management reads at a time.
	searchPage = 1000
	// longestSearchText bounds what is searched for, in bytes.
	longestSearchText = 4096
)

// SearchResult is the first messages that hold a text.
type SearchResult struct {
	Nodes   []*Message
	Scanned int64
	// Complete is set when every waiting match of the selector has been searched whole, and each find is in Nodes.
	Complete bool
	Notices  []report.Notice
}

// search is one pass over a queue for a text.
type search struct {
	reading
	SearchResult
	text   string
	first  int
	limits config.Limits
	reader *broker.Reader
	// look shows a message as the caller may see it. Nothing else is searched.
	look  func(broker.Message) (shown mask.Message, whole bool)
	bytes int64
	// cut counts the messages of which only a part could be searched.
	cut int
}

// Search finds the waiting messages whose body or property values hold a text, as the caller may see them.
func (s *Service) Search(ctx context.Context, c policy.Caller, q *Queue, text string, asked Selection, first int) (*SearchResult, error) {
	if text == "" || len(text) > longestSearchText {
		return nil, report.Invalid("text", "The text to search for has %d bytes. Give 1 to %d.", len(text), longestSearchText)
	}
	if err := s.checkPageSize("first", first); err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, asked.Query)
	if err == nil {
		ctx, err = broker.AsOneCall(ctx)
	}
	if err != nil {
		return nil, err
	}
	look, err := r.Searching(ctx)
	if err != nil {
		return nil, err
	}
	x := &search{reading: r, text: text, first: first, limits: s.limits, look: look}
	x.Complete, x.Notices = true, r.notices()
	x.Nodes, err = r.show(ctx, func(reader *broker.Reader) ([]broker.Message, error) {
		x.reader = reader
		return x.run(ctx)
	})
	if err != nil {
		return nil, err
	}
	if x.cut > 0 && q.broker.HasAMQP() {
		x.fallShort("Only a part of %s could be searched.", report.Plural(x.cut, "message"))
	} else if x.cut > 0 {
		x.fallShort("The broker's management shows only a part of %s, and the rest was not searched. %s %s", report.Plural(x.cut, "message"), broker.NeedsAMQP, broker.RaiseCutLimit)
	}
	return &x.SearchResult, nil
}

// fallShort says why the search is not complete.
func (x *search) fallShort(format string, args ...any) {
	x.Complete, x.Notices = false, append(x.Notices, report.Warnf("SEARCH_INCOMPLETE", format, args...))
}

func (x *search) run(ctx context.Context) ([]broker.Message, error) {
	limits := x.limits
	inTime, cancel := context.WithTimeout(ctx, limits.SearchTime)
	defer cancel()
	var scan *broker.Scan
	var found []broker.Message
	var err error
	if x.reader.HasAMQP() {
		scan, err = x.reader.StartScan(inTime, x.queue, x.Match)
		if err != nil && inTime.Err() == nil {
			x.Notices = append(x.Notices, report.Warnf("AMQP_NOT_USED", "This searches only what the broker's management shows. %s", report.Explain(err)))
		}
	}
	if scan == nil {
		found, err = x.throughManagement(inTime)
	} else {
		found, err = x.overAMQP(inTime, scan)
		scan.Close()
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errEnough):
	case err != nil && inTime.Err() != nil:
		x.fallShort("It stopped after the %s of limits.searchTime. Narrow it with a selector.", limits.SearchTime.Round(time.Millisecond))
	case err != nil && x.Scanned == 0 && scan == nil:
		return nil, err
	case err != nil:
		x.fallShort("It was cut short. %s", report.Explain(err))
	}
	if scan == nil || len(found) == 0 {
		return found, nil
	}
	return x.identify(ctx, found)
}

// errEnough ends a search that has more to read, and has said why it will not.
var errEnough = errors.New("the search has stopped")

// consider searches one more message, and adds it to those found if it holds the text.
func (x *search) consider(m broker.Message, found *[]broker.Message) error {
	switch limits := x.limits; {
	case len(*found) == x.first:
		x.fallShort("It stopped at the %d that `first` asks for. There may be more.", x.first)
	case x.Scanned >= int64(limits.SearchMessages):
		x.fallShort("It stopped at the %d messages of limits.searchMessages. Narrow it with a selector.", limits.SearchMessages)
	case x.bytes >= int64(limits.SearchBytes):
		x.fallShort("It stopped at the %d bytes of limits.searchBytes. Narrow it with a selector.", limits.SearchBytes)
	default:
		x.Scanned++
		if !m.Body.Complete || m.BodyIsPartial() || m.PropertiesArePartial() {
			x.cut++
		}
		if x.holdsText(m) {
			*found = append(*found, m.Outline())
		}
		return nil
	}
	return errEnough
}

func (x *search) holdsText(m broker.Message) bool {
	shown, whole := x.look(m)
	if !whole {
		x.cut++
	}
	body := shown.Body().Content()
	x.bytes += int64(len(body))
	holds := strings.Contains(body, x.text)
	for _, p := range shown.Properties() {
		if p.Value != nil {
			x.bytes, holds = x.bytes+int64(len(*p.Value)), holds || strings.Contains(*p.Value, x.text)
		}
	}
	return holds
}

func (x *search) overAMQP(ctx context.Context, scan *broker.Scan) (found []broker.Message, err error) {
	for ctx.Err() == nil {
		m, more, err := scan.Next(ctx)
		if err == nil && more {
			err = x.consider(m, &found)
		} else if err == nil {
			all, err := scan.SawAll(ctx)
			if err == nil && !all {
				x.fallShort("Messages came or went meanwhile, the broker cannot say how many match, or some are core streams that it cannot safely send over AMQP, so some may not have been searched.")
			}
			return found, err
		}
		if err != nil {
			return found, err
		}
	}
	return found, ctx.Err()
}

// identify finds the rows of what a scan has found. It searches each again, whole
// and under its id, so that no id is given on the strength of a likeness.
func (x *search) identify(ctx context.Context, found []broker.Message) (rows []broker.Message, err error) {
	if x.queue, err = x.reader.Queue(ctx, x.queue.Name, &x.queue.QueueRef); err != nil {
		return nil, err
	}
	if rows, err = x.reader.Locate(ctx, x.queue.QueueRef, x.Match, found); err != nil {
		return nil, err
	}
	rows, unfetched := whole(ctx, x.reader, x.queue, rows, false, Selection{Body: true, Properties: true})
	rows = slices.DeleteFunc(rows, func(row broker.Message) bool { return !x.holdsText(row) })
	if missing := len(found) - len(rows); missing > 0 {
		x.fallShort("It found the text in %s more, which have gone since, or cannot be fetched under an id.", report.Plural(missing, "message"))
	}
	x.Notices = append(x.Notices, unfetched...)
	return rows[:min(len(rows), x.first)], nil
}

// throughManagement reads page after page. Each costs the broker all before it, so it stops at limits.lookupMessages.
func (x *search) throughManagement(ctx context.Context) (found []broker.Message, err error) {
	seen, limit := map[int64]bool{}, x.limits.LookupMessages
	size := min(searchPage, limit)
	for page := 1; ; page++ {
		// Of a page only the finds are kept.
		held, foundBefore := memory.From(ctx).Part(), len(found)
		rows, err := x.reader.Browse(memory.With(ctx, held), x.queue.QueueRef, x.Match, page, size)
		for i := 0; err == nil && i < len(rows); i++ {
			if x.Scanned >= int64(limit) {
				x.fallShort("It stopped at the %d messages of limits.lookupMessages, which is as far as it reads through management.", limit)
				err = errEnough
			} else if !seen[rows[i].ID] {
				seen[rows[i].ID], err = true, x.consider(rows[i], &found)
			}
		}
		held.Close()
		for _, m := range found[foundBefore:] {
			err = cmp.Or(memory.Take(ctx, m.ContentBytes()), err)
		}
		if err != nil || len(rows) < size && page == 1 {
			return found, err
		} else if len(rows) < size {
			now, err := x.reader.Queue(ctx, x.queue.Name, &x.queue.QueueRef)
			if err == nil && now.Counters != x.queue.Counters {
				x.fallShort("The queue moved between its pages, so some messages may not have been searched.")
			}
			return found, err
		}
	}
}
