package ops

import (
	"context"
	"math"
	"slices"
	"time"

	"fletch/broker"
	"fletch/mask"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// Message is a message as the caller may see it, in the queue where they found it.
type Message struct {
	mask.Message

	// queue is nil for a message that a transaction or a bin holds.
	queue *Queue
	stage broker.Stage
	// bound is the rules that keep the caller from sending it elsewhere.
	bound mask.Rules
}

// MessagePage is one page of a queue's messages.
type MessagePage struct {
	Nodes   []*Message
	Notices []report.Notice

	reading reading
	// before is how many matches the earlier pages hold.
	before int64
	full   bool
	// listed is the length of the whole list, where the page was cut from one.
	listed *int64
}

var browseIsSafe = report.Infof("BROWSE_IS_SAFE",
	"Browsing changes nothing: these messages keep their place in the queue, and none is consumed or marked as redelivered.")

// Browse reads one page of the messages that match, and changes nothing. From the end, the last comes first.
func (s *Service) Browse(ctx context.Context, c policy.Caller, q *Queue, asked Selection, page, pageSize int, fromEnd bool) (*MessagePage, error) {
	if err := s.checkPage(page, pageSize); err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, asked.Query)
	if err != nil {
		return nil, err
	}
	if fromEnd {
		address, err := s.AddressDetails(ctx, c, q.Address())
		if err != nil {
			return nil, err
		}
		r.paging = address.Paging
	}
	result := &MessagePage{reading: r, before: int64(page-1) * int64(pageSize)}
	var unfetched []report.Notice
	result.Nodes, err = r.show(ctx, func(reader *broker.Reader) ([]broker.Message, error) {
		rows, err := result.browse(ctx, reader, page, pageSize, fromEnd)
		rows, unfetched = whole(ctx, reader, r.queue, rows, page == 1 && r.Match.IsEmpty() && !fromEnd, asked)
		if fromEnd {
			slices.Reverse(rows)
		}
		return rows, err
	})
	if err != nil {
		return nil, err
	}
	result.full = len(result.Nodes) == pageSize
	result.Notices = append([]report.Notice{browseIsSafe}, r.notices()...)
	if len(result.Nodes) == 0 && page == 1 && !r.Match.IsEmpty() && len(r.LeftOut) == 0 {
		result.Notices = append(result.Notices, report.Infof("NO_MATCHES",
			"The broker tested the selector on every waiting message, about %d, and none matches.", r.queue.Waiting()))
	}
	result.Notices = slices.Concat(result.Notices, cutNotices(r.of.broker, result.Nodes), unfetched)
	if fromEnd && r.paging {
		result.Notices = append(result.Notices, readsAllPages(r.queue))
	}
	return result, nil
}

// browse reads the page's rows, in the order of delivery.
func (p *MessagePage) browse(ctx context.Context, reader *broker.Reader, page, pageSize int, fromEnd bool) ([]broker.Message, error) {
	r := p.reading
	if !fromEnd {
		return reader.Browse(ctx, r.queue.QueueRef, r.Match, page, pageSize)
	}
	rows, total, err := reader.BrowseFromEnd(ctx, r.queue, r.Match, r.paging, page, pageSize)
	p.listed = &total
	return rows, err
}

func readsAllPages(q broker.Queue) report.Notice {
	return report.Warnf("READS_ALL_PAGES",
		"The queue is paging, so to reach its end the broker read all its page files, for about %s, and held its management lock meanwhile. "+
			"Do not poll this. While the broker reads ahead it counts some messages twice, so on a busy queue the page can lie short of the very end.",
		report.Plural(q.Waiting(), "message"))
}

func (s *Service) checkPage(page, pageSize int) error {
	if err := s.checkPageSize("pageSize", pageSize); err != nil {
		return err
	}
	if page < 1 || int64(page)*int64(pageSize) >= math.MaxInt32 {
		return report.Invalid("page", "`page` is %d. Pages start at 1, and end before message %d.", page, math.MaxInt32)
	}
	return nil
}

// Listed reads one page of the messages that a browse does not show: the Scheduled, or the InFlight.
func (s *Service) Listed(ctx context.Context, c policy.Caller, q *Queue, stage broker.Stage, page, pageSize int, keepMasked bool) (*MessagePage, error) {
	if err := s.checkPage(page, pageSize); err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, gate.Query{KeepMasked: keepMasked})
	if err != nil {
		return nil, err
	}
	result := &MessagePage{}
	result.Nodes, err = r.show(ctx, func(reader *broker.Reader) ([]broker.Message, error) {
		all, err := reader.List(ctx, r.queue, stage)
		from := min((page-1)*pageSize, len(all))
		result.before, result.listed = int64(from), new(int64(len(all)))
		return all[from:min(from+pageSize, len(all))], err
	})
	if err != nil {
		return nil, err
	}
	result.Notices = append(cutNotices(r.of.broker, result.Nodes), report.Infof("NO_BODIES", "The broker lists these messages without their bodies, and without the types of their numbers. Listing them changes nothing."))
	if stage == broker.Scheduled && slices.ContainsFunc(result.Nodes, func(m *Message) bool { return m.ScheduledFor().Before(time.Now()) }) {
		result.Notices = append(result.Notices, report.Infof("DUE_TIME_UNKNOWN", "A message with no `scheduledFor`, or one in the past, waits out a redelivery delay, whose end the broker does not tell."))
	}
	if missing := r.queue.InFlight - *result.listed; stage == broker.InFlight && missing > 0 {
		result.Notices = append(result.Notices, report.Infof("IN_FLIGHT_NOT_SHOWN", "The queue counts %s more as in flight. Those have just been acknowledged, or a transaction in doubt holds them.", report.Plural(missing, "message")))
	}
	return result, nil
}

// notices says how the selector was read, and which messages it cannot see.
func (r reading) notices() []report.Notice {
	notices := append(r.Match.Notices(), broker.AMQPNameNotices(r.Asked.Names())...)
	if len(r.LeftOut) > 0 {
		notices = append(notices, gate.LeftOutNotice(r.LeftOut))
	}
	if r.blur() > 0 {
		return append(notices, report.Warnf("PAGING_BLURS",
			"The queue is paging, and has %d scheduled and %d in flight. The broker shows some of those as waiting, so a page may include them, and a count by selector or value is a lower bound.",
			r.queue.Scheduled, r.queue.InFlight))
	}
	if n := r.queue.Scheduled; n > 0 {
		notices = append(notices, report.Infof("SCHEDULED_NOT_SHOWN",
			"The queue also holds %s, which a browse or count does not see until delivery is due.", report.Plural(n, "scheduled message")))
	}
	if n := r.queue.InFlight; n > 0 {
		notices = append(notices, report.Infof("IN_FLIGHT_NOT_SHOWN",
			"The queue also has %s in flight to consumers, which a browse or count does not see.", report.Plural(n, "message")))
	}
	return notices
}

// cutNotices gives the remedy for properties, which have no notices of their own.
func cutNotices(at *gate.Broker, messages []*Message) []report.Notice {
	remedy := broker.RaiseCutLimit
	if !at.HasAMQP() {
		remedy = broker.NeedsAMQP + " " + remedy
	}
	for _, m := range messages {
		for _, p := range m.Properties() {
			if !p.Complete && p.Value != nil {
				return []report.Notice{report.Warnf("PROPERTY_CUT",
					"The broker's management shows only the start of some property values, which have `complete: false`. %s", remedy)}
			}
		}
	}
	return nil
}

// HasNextPage asks the broker only when the page is full. Browse has checked the caller.
func (p *MessagePage) HasNextPage(ctx context.Context) (more bool, err error) {
	if p.listed != nil {
		return p.before+int64(len(p.Nodes)) < *p.listed, nil
	}
	if !p.full {
		return false, nil
	}
	err = p.reading.Ask(ctx, func(reader *broker.Reader) (err error) {
		more, err = reader.AtLeast(ctx, p.reading.queue.QueueRef, p.reading.Match, p.before+int64(len(p.Nodes))+1)
		return err
	})
	return more, err
}

// Total counts the matches on all pages. The last page knows without asking.
func (p *MessagePage) Total(ctx context.Context) (*report.Count, error) {
	if p.listed != nil && p.reading.blur() == 0 {
		return &report.Count{Value: *p.listed, Exact: true}, nil
	}
	if p.reading.blur() == 0 && !p.full && (len(p.Nodes) > 0 || p.before == 0) {
		return &report.Count{Value: p.before + int64(len(p.Nodes)), Exact: true}, nil
	}
	return p.reading.count(ctx)
}

// Message finds one message, be it waiting, scheduled or in flight, or returns nil.
func (s *Service) Message(ctx context.Context, c policy.Caller, q *Queue, id string, timestamp time.Time, asked Selection) (*Message, error) {
	number, err := parseID(id, "messageId")
	if err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, asked.Query)
	if err != nil {
		return nil, err
	}
	shown, err := r.show(ctx, func(reader *broker.Reader) ([]broker.Message, error) {
		m, err := reader.Find(ctx, r.queue, number, timestamp)
		if err != nil {
			return nil, err
		}
		found, _ := whole(ctx, reader, r.queue, []broker.Message{m}, false, asked) // its body has the notice
		return found, nil
	})
	if report.Is(err, report.NotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return shown[0], nil
}
