package ops

import (
	"cmp"
	"context"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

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
	r, err := s.readMessages(ctx, c, q, policy.BrokerView, selectorText)
	if err != nil {
		return nil, err
	}
	count, err := r.reader.Count(ctx, r.queue, r.match)
	if err != nil {
		return nil, err
	}
	count.Notices = append(count.Notices, r.notices()...)
	return &count, nil
}

// CountByOriginalAddress groups the waiting messages that match by where they came from.
func (s *Service) CountByOriginalAddress(ctx context.Context, c policy.Caller, q *Queue, selectorText string) (*GroupedCount, error) {
	r, err := s.readMessages(ctx, c, q, policy.BrokerView, selectorText)
	if err != nil {
		return nil, err
	}
	return r.countBy(ctx, broker.OriginalAddressProperty, selector.Equals)
}

// CountByProperty groups the waiting messages that match by a property, and so shows its values.
func (s *Service) CountByProperty(ctx context.Context, c policy.Caller, q *Queue, property, selectorText string) (*GroupedCount, error) {
	r, err := s.readMessages(ctx, c, q, policy.MessagesRead, selectorText)
	if err != nil {
		return nil, err
	}
	switch core, isHeader := selector.Header(property); {
	case core == "AMQGroupID":
		return nil, invalid("property", "The broker cannot group by %s. Use %s, the property that holds it.", property, broker.GroupProperty)
	case isHeader:
		return nil, invalid("property", "%s is a header, and the broker can group only by a property. Use `count` with a selector on it for each value.", property)
	case isBlank(property) || broker.Unsendable(property):
		return nil, invalid("property", "%q cannot be counted by. Give a property's name, without quotes.", property)
	}
	return r.countBy(ctx, property, selector.HasText)
}

func (r reading) countBy(ctx context.Context, property string, pick func(name, value string) selector.Selector) (*GroupedCount, error) {
	groups, err := r.reader.CountBy(ctx, r.queue, r.match, property)
	if err != nil {
		return nil, err
	}
	result := &GroupedCount{Exact: groups.Exact, Notices: append(groups.Notices, r.notices()...)}
	for value, n := range groups.ByValue {
		result.Buckets = append(result.Buckets, Bucket{&value, n, selector.And(r.match, pick(property, value)).Filter()})
	}
	slices.SortFunc(result.Buckets, func(a, b Bucket) int { return cmp.Compare(*a.Value, *b.Value) })
	if groups.Without > 0 {
		result.Buckets = append(result.Buckets, Bucket{nil, groups.Without, selector.And(r.match, selector.IsNull(property)).Filter()})
	}
	slices.SortStableFunc(result.Buckets, func(a, b Bucket) int { return cmp.Compare(b.Count, a.Count) })
	return result, nil
}
