package ops

import (
	"cmp"
	"context"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// groupHeader selects by message group, whatever the protocol.
const groupHeader = "AMQGroupID"

// GroupedCount is a count of messages by one property's value, largest first.
type GroupedCount struct {
	Buckets []Bucket
	Exact   bool
	Notices []report.Notice
}

// Bucket is the messages that share a value.
type Bucket struct {
	// Value is nil for the messages that lack the property.
	Value *string
	Count int64
	// Selector picks out these messages. It includes the selector that was counted by.
	Selector string
}

// Count counts the waiting messages that match.
func (s *Service) Count(ctx context.Context, c policy.Caller, q *Queue, selectorText string) (*report.Count, error) {
	r, err := s.readMessages(ctx, c, q, policy.BrokerView, gate.Query{Selector: selectorText})
	if err != nil {
		return nil, err
	}
	count, err := r.count(ctx)
	if err != nil {
		return nil, err
	}
	count.Notices = append(count.Notices, r.notices()...)
	return count, nil
}

// CountByOriginalAddress groups the waiting messages that match by where they came from.
func (s *Service) CountByOriginalAddress(ctx context.Context, c policy.Caller, q *Queue, selectorText string) (*GroupedCount, error) {
	r, err := s.readMessages(ctx, c, q, policy.BrokerView, gate.Query{Selector: selectorText, GroupedBy: []string{broker.OriginalAddressProperty}})
	if err != nil {
		return nil, err
	}
	return r.countBy(ctx, broker.OriginalAddressProperty, broker.OriginalAddressProperty, selector.Equals)
}

// CountByProperty groups the waiting messages that match by a property, and so shows its values.
func (s *Service) CountByProperty(ctx context.Context, c policy.Caller, q *Queue, property, selectorText string) (*GroupedCount, error) {
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, gate.Query{Selector: selectorText, GroupedBy: []string{property}})
	if err != nil {
		return nil, err
	}
	switch core, isHeader := selector.Header(property); {
	case core == groupHeader || property == broker.GroupProperty:
		return r.countBy(ctx, broker.GroupProperty, groupHeader, selector.Equals)
	case isHeader:
		return nil, report.Invalid("property", "%s is a header, and the broker can group only by a property. Use `count` with a selector on it for each value.", property)
	case gate.IsBlank(property) || broker.Unsendable(property):
		return nil, report.Invalid("property", "%q cannot be counted by. Give a property's name, without quotes.", property)
	}
	return r.countBy(ctx, property, property, selector.HasText)
}

// countBy groups by a property, which the buckets' selectors read under the given name.
func (r reading) countBy(ctx context.Context, property, name string, pick func(name, value string) selector.Selector) (*GroupedCount, error) {
	var groups broker.Breakdown
	err := r.Ask(ctx, func(reader *broker.Reader) (err error) {
		groups, err = reader.CountBy(ctx, r.queue, r.Match, property)
		return err
	})
	if err != nil {
		return nil, err
	}
	result := &GroupedCount{Exact: groups.Exact && r.blur() == 0, Notices: slices.Concat(groups.Notices, r.notices(), broker.AMQPNameNotices([]string{name}))}
	for value, n := range groups.ByValue {
		result.Buckets = append(result.Buckets, Bucket{&value, max(0, n-r.blur()), selector.And(r.Asked, pick(name, value)).Filter()})
	}
	slices.SortFunc(result.Buckets, func(a, b Bucket) int { return cmp.Compare(*a.Value, *b.Value) })
	if groups.Without > 0 {
		result.Buckets = append(result.Buckets, Bucket{nil, max(0, groups.Without-r.blur()), selector.And(r.Asked, selector.IsNull(name)).Filter()})
	}
	slices.SortStableFunc(result.Buckets, func(a, b Bucket) int { return cmp.Compare(b.Count, a.Count) })
	return result, nil
}
