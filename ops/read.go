package ops

import (
	"context"
	"fmt"
	"strconv"

	"fletch/audit"
	"fletch/broker"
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
}

// readMessages is the read gate for whatever takes a selector.
func (s *Service) readMessages(ctx context.Context, c policy.Caller, q *Queue, need policy.Permission, selectorText string) (reading, error) {
	reader, err := s.read(c, q.site, q.place(), need)
	if err != nil {
		return reading{}, err
	}
	match, err := s.parseSelector(selectorText, "selector")
	if err != nil {
		return reading{}, err
	}
	// Counting by XPATH would spell a body out, one guess at a time.
	if match.ReadsBody() {
		if _, err := s.read(c, q.site, q.place(), policy.MessagesRead); err != nil {
			return reading{}, err
		}
	}
	current, err := q.current(ctx)
	if err != nil {
		return reading{}, err
	}
	return reading{reader: reader, queue: current.Queue, match: match}, nil
}

func (s *Service) parseSelector(text, field string) (selector.Selector, error) {
	if broker.Unsendable(text) {
		return selector.Selector{}, report.Errorf(report.InvalidInput, "%s is no %s: the broker would take it to mean every message. Write a condition, or leave it out.", text, field).On(field)
	}
	match, err := selector.Parse(text, selector.Limits{Bytes: s.limits.SelectorBytes, Depth: s.limits.SelectorDepth})
	return match, blame(err, field)
}

// blame names the argument at fault in a coded error.
func blame(err error, field string) error {
	if coded := report.Coded(err); coded != nil {
		return coded.On(field)
	}
	return err
}

func invalid(field, format string, args ...any) *report.Error {
	return report.Errorf(report.InvalidInput, format, args...).On(field)
}

func forbidden(need policy.Permission, place policy.Place) *report.Error {
	where := ""
	switch {
	case place.Queue != "":
		where = fmt.Sprintf(" on the queue %q of broker %q", place.Queue, place.Broker)
	case place.Address != "":
		where = fmt.Sprintf(" on the address %q of broker %q", place.Address, place.Broker)
	case place.Broker != "":
		where = fmt.Sprintf(" on broker %q", place.Broker)
	}
	return report.Errorf(report.Forbidden, "This needs the permission %s%s, and none of your grants gives it. Ask someone who manages access.", need, where)
}

// window checks `first` and `offset`, and returns that part of a list.
func window[T any](all []T, first, offset, limit int) ([]T, error) {
	switch {
	case first < 0:
		return nil, invalid("first", "`first` is %d. Give 0 or more.", first)
	case offset < 0:
		return nil, invalid("offset", "`offset` is %d. Give 0 or more.", offset)
	case first > limit:
		return nil, report.Exceeded("queues", limit, fmt.Sprintf("`first` is %d", first)).On("first")
	}
	all = all[min(offset, len(all)):]
	return all[:min(first, len(all))], nil
}

// checkPageSize bounds the argument that says how long a page is.
func (s *Service) checkPageSize(field string, size int) error {
	switch {
	case size < 1:
		return invalid(field, "`%s` is %d. Give 1 or more.", field, size)
	case size > s.limits.PageSize:
		return report.Exceeded("pageSize", s.limits.PageSize, fmt.Sprintf("`%s` is %d", field, size)).On(field)
	}
	return nil
}

// parseID reads the id of a message, a grant or an entry of the trail.
func parseID(text, field string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, invalid(field, "`%s` takes the number that fletch gave, digits only, and %q is not one.", field, audit.Clip(text))
	}
	return id, nil
}
