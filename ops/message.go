package ops

import (
	"context"
	"math"
	"slices"
	"time"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

// Message is a message as the caller may see it, in the queue where they found it.
type Message struct {
	mask.Message

	// queue is nil for a message that a transaction holds.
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

// Browse reads one page of the messages that match, and changes nothing.
func (s *Service) Browse(ctx context.Context, c policy.Caller, q *Queue, asked Selection, page, pageSize int) (*MessagePage, error) {
	if err := s.checkPage(page, pageSize); err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, asked)
	if err != nil {
		return nil, err
	}
	messages, err := r.reader.Browse(ctx, r.queue.QueueRef, r.match, page, pageSize)
	if err != nil {
		return nil, err
	}

	result := &MessagePage{reading: r, before: int64(page-1) * int64(pageSize), full: len(messages) == pageSize}
	messages, unfetched := r.whole(ctx, messages, page == 1 && r.match.IsEmpty(), asked)
	if result.Nodes, err = r.show(ctx, q, messages...); err != nil {
		return nil, err
	}
	result.Notices = append([]report.Notice{report.Infof("BROWSE_IS_SAFE",
		"Browsing changes nothing: these messages keep their place in the queue, and none is consumed or marked as redelivered.")}, r.notices()...)
	if len(messages) == 0 && page == 1 && !r.match.IsEmpty() && len(r.leftOut) == 0 {
		result.Notices = append(result.Notices, report.Infof("NO_MATCHES",
			"The broker tested the selector on every waiting message, about %d, and none matches.", r.queue.Waiting()))
	}
	result.Notices = slices.Concat(result.Notices, r.cutNotices(result.Nodes), unfetched)
	return result, nil
}

func (s *Service) checkPage(page, pageSize int) error {
	if err := s.checkPageSize("pageSize", pageSize); err != nil {
		return err
	}
	if page < 1 || int64(page)*int64(pageSize) >= math.MaxInt32 {
		return invalid("page", "`page` is %d. Pages start at 1, and end before message %d.", page, math.MaxInt32)
	}
	return nil
}

func (r reading) show(ctx context.Context, q *Queue, messages ...broker.Message) ([]*Message, error) {
	look := r.sight
	masked, err := look.show(ctx, messages, func(m broker.Message) mask.Cover { return look.view.Message(look.queue, m) })
	// What they may do does not depend on how they have chosen to look.
	own := look.service.view(look.rights, q.site)
	shown := make([]*Message, len(masked))
	for i := range masked {
		shown[i] = &Message{Message: masked[i], queue: q, stage: messages[i].Stage, bound: own.Message(look.queue, messages[i]).Bound}
	}
	return shown, err
}

// Listed reads one page of the messages that a browse does not show: the Scheduled, or the InFlight.
func (s *Service) Listed(ctx context.Context, c policy.Caller, q *Queue, stage broker.Stage, page, pageSize int, keepMasked bool) (*MessagePage, error) {
	if err := s.checkPage(page, pageSize); err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, Selection{KeepMasked: keepMasked})
	if err != nil {
		return nil, err
	}
	all, err := r.reader.List(ctx, r.queue, stage)
	if err != nil {
		return nil, err
	}
	from := min((page-1)*pageSize, len(all))
	result := &MessagePage{before: int64(from), listed: new(int64(len(all)))}
	if result.Nodes, err = r.show(ctx, q, all[from:min(from+pageSize, len(all))]...); err != nil {
		return nil, err
	}
	result.Notices = append(r.cutNotices(result.Nodes), report.Infof("NO_BODIES", "The broker lists these messages without their bodies, and without the types of their numbers. Listing them changes nothing."))
	if stage == broker.Scheduled && slices.ContainsFunc(result.Nodes, func(m *Message) bool { return m.ScheduledFor().Before(time.Now()) }) {
		result.Notices = append(result.Notices, report.Infof("DUE_TIME_UNKNOWN", "A message with no `scheduledFor`, or one in the past, waits out a redelivery delay, whose end the broker does not tell."))
	}
	if missing := r.queue.InFlight - int64(len(all)); stage == broker.InFlight && missing > 0 {
		result.Notices = append(result.Notices, report.Infof("IN_FLIGHT_NOT_SHOWN", "The queue counts %s more as in flight. Those have just been acknowledged, or a transaction in doubt holds them.", report.Plural(missing, "message")))
	}
	return result, nil
}

// notices says how the selector was read, and which messages it cannot see.
func (r reading) notices() []report.Notice {
	notices := append(r.match.Notices(), broker.AMQPNameNotices(r.asked.Names())...)
	if len(r.leftOut) > 0 {
		notices = append(notices, leftOutNotice(r.leftOut))
	}
	if r.blur > 0 {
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
func (r reading) cutNotices(messages []*Message) []report.Notice {
	remedy := broker.RaiseCutLimit
	if !r.reader.HasAMQP() {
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
func (p *MessagePage) HasNextPage(ctx context.Context) (bool, error) {
	if p.listed != nil {
		return p.before+int64(len(p.Nodes)) < *p.listed, nil
	}
	if !p.full {
		return false, nil
	}
	return p.reading.reader.AtLeast(ctx, p.reading.queue.QueueRef, p.reading.match, p.before+int64(len(p.Nodes))+1)
}

// Total counts the matches on all pages. The last page knows without asking.
func (p *MessagePage) Total(ctx context.Context) (*report.Count, error) {
	if p.listed != nil {
		return &report.Count{Value: *p.listed, Exact: true}, nil
	}
	if p.reading.blur == 0 && !p.full && (len(p.Nodes) > 0 || p.before == 0) {
		return &report.Count{Value: p.before + int64(len(p.Nodes)), Exact: true}, nil
	}
	count, err := p.reading.count(ctx)
	if err != nil {
		return nil, err
	}
	return &count, nil
}

// Message finds one message, be it waiting, scheduled or in flight, or returns nil.
func (s *Service) Message(ctx context.Context, c policy.Caller, q *Queue, id string, timestamp time.Time, asked Selection) (*Message, error) {
	number, err := parseID(id, "messageId")
	if err != nil {
		return nil, err
	}
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, asked)
	if err != nil {
		return nil, err
	}
	m, err := r.reader.Find(ctx, r.queue, number, timestamp)
	if report.Is(err, report.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, _ := r.whole(ctx, []broker.Message{m}, false, asked) // its body has the notice
	shown, err := r.show(ctx, q, found...)
	if err != nil {
		return nil, err
	}
	return shown[0], nil
}
