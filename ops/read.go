package ops

import (
	"context"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// read is the read gate. The caller may view the place, or they would not hold
// the queue or address that it came from, and needs the permission there too.
func (s *Service) read(c policy.Caller, at *site, place policy.Place, need policy.Permission) (*broker.Reader, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if !rights.Allows(need, place) {
		return nil, forbidden(need, place)
	}
	return at.reader()
}

// reader fails at once for a broker that is not active, so nobody waits on it.
func (at *site) reader() (*broker.Reader, error) {
	if problem := at.poller.Health().Problem; problem != nil {
		return nil, problem
	}
	return at.conn.Reader, nil
}

// reading is a look at a queue's messages that has passed the read gate.
type reading struct {
	reader *broker.Reader
	// queue has counters from this request.
	queue broker.Queue
	match selector.Selector
	// blur is how many messages may be seen as waiting though they are not: a
	// paging queue still shows those in flight or scheduled that came from page files.
	blur int64

	// The rest is set by the read gate. Asked is match before the masked messages of leftOut were left out.
	sight   *sight
	asked   selector.Selector
	leftOut mask.Rules
}

// Selection is what a read of a queue's messages asks for.
type Selection struct {
	Selector string
	// KeepMasked has the caller treated as if they could not see unmasked.
	KeepMasked bool
	// Body and Properties say which parts of a message are wanted, and so worth fetching whole.
	Body, Properties bool
	// groupedBy holds the property that the matches are counted by, if they are.
	groupedBy []string
}

func newReading(reader *broker.Reader, q broker.Queue, match selector.Selector, paging bool) reading {
	r := reading{reader: reader, queue: q, match: match}
	if paging {
		r.blur = q.InFlight + q.Scheduled
	}
	return r
}

// readMessages is the read gate for a queue's messages. Whatever it leads to leaves through the reading's sight.
func (s *Service) readMessages(ctx context.Context, c policy.Caller, q *Queue, need policy.Permission, asked Selection) (reading, error) {
	reader, err := s.read(c, q.site, q.place(), need)
	if err != nil {
		return reading{}, err
	}
	match, err := s.parseSelector(asked.Selector, "selector")
	if err != nil {
		return reading{}, err
	}
	look, err := s.sightOf(c, q.site, q.Stats.QueueRef, asked.KeepMasked)
	if err != nil {
		return reading{}, err
	}
	if refusal := checkBodyRight(look.rights, q.place(), match); refusal != nil {
		return reading{}, refusal
	}
	leftOut, err := look.selecting(ctx, match, asked.groupedBy...)
	if err != nil {
		return reading{}, err
	}
	current, err := q.current(ctx)
	if err != nil {
		return reading{}, err
	}
	var address broker.Address
	if current.InFlight+current.Scheduled > 0 {
		address, err = reader.Address(ctx, current.Address)
	}
	r := newReading(reader, current.Queue, mask.LeaveOut(look.view.Masked(look.queue, leftOut), match), address.Paging)
	r.sight, r.asked, r.leftOut = look, match, leftOut
	return r, err
}

// checkBodyRight keeps XPATH for those who may read: a count or a depth by it
// would spell a body out, one guess at a time.
func checkBodyRight(rights *policy.Rights, place policy.Place, match selector.Selector) *report.Error {
	if match.ReadsBody() && !rights.Allows(policy.MessagesRead, place) {
		return forbidden(policy.MessagesRead, place)
	}
	return nil
}

func (s *Service) parseSelector(text, field string) (selector.Selector, error) {
	if broker.Unsendable(text) {
		return selector.Selector{}, report.Errorf(report.InvalidInput, "%s is no %s: the broker would take it to mean every message. Write a condition, or leave it out.", text, field).On(field)
	}
	match, err := selector.Parse(text, selector.Limits{Bytes: s.limits.SelectorBytes, Depth: s.limits.SelectorDepth})
	return match, blame(err, field)
}
