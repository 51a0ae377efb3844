package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

const (
	// mostOrigins bounds the queues that one retry sends to.
	mostOrigins = 500
	// originsNamed bounds those that its notice lists.
	originsNamed = 20
	// headSample is how many messages planFromHead reads, and fewOrigins the most that it takes on.
	headSample, fewOrigins = 100, 10
)

// origin is a queue that some of a retry's matches go back to.
type origin struct {
	broker.QueueConfig
	// count is how many do, and 0 if the broker cannot say.
	count int64
}

// planFromHead plans a paced retry of a whole deep queue by the origins at its
// head, since counting them all would hold the lock for seconds. Each batch looks
// for others. It reports false, with nothing changed, if anything calls for the count.
func (p *bulkPlanner) planFromHead(ctx context.Context) bool {
	if !p.maySample || !p.a.Paced || !p.a.Plan.RereadsPages || !p.match.IsEmpty() || p.queue.Waiting() <= broker.DeepPaging || !p.address.ReadsLittleAhead() {
		return false
	}
	head, err := p.reader.Browse(ctx, p.queue.QueueRef, p.match, 1, headSample)
	names := slices.Clone(p.knownOrigins)
	for _, m := range head {
		names = append(names, broker.OriginQueue(m))
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); err != nil || len(head) == 0 || len(names) > fewOrigins || names[0] == "" {
		return false
	}
	origins, found, err := p.findOrigins(ctx, names, nil)
	if err != nil || len(found) < len(names) {
		return false
	}

	plan, notices := *p.a.Plan, p.notices
	p.a.Matches, p.a.Plan.Sampled = &report.Count{Value: p.queue.Waiting(), Exact: true}, true
	if p.planCounted(ctx, broker.QueueConfig{}, origins) != nil {
		*p.a.Plan, p.notices = plan, notices
		return false
	}
	p.notify(report.Infof("ORIGINS_SAMPLED", "Those are the origins at the head of the queue. Any other is checked when the retry reaches it, and the dry run names them all."))
	return true
}

// countOrigins counts a retry's matches, and finds where they came from.
func (p *bulkPlanner) countOrigins(ctx context.Context) ([]origin, error) {
	groups, err := p.reader.CountBy(ctx, p.queue, p.match, broker.OriginalQueueProperty)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(groups.ByValue))
	if !groups.Exact {
		if names, err = p.reader.Distinct(ctx, p.queue.QueueRef, p.match, broker.OriginalQueueProperty, broker.OriginQueue, names...); err != nil {
			return nil, err
		}
		clear(groups.ByValue)
	}
	if len(names) > mostOrigins {
		return nil, report.Errorf(report.LimitExceeded, "The matches come from %d queues, and one retry can check %d. Narrow it with `originalAddress`.", len(names), mostOrigins)
	}
	origins, homes, err := p.findOrigins(ctx, names, groups.ByValue)
	if err != nil {
		return nil, err
	}

	if groups.Exact && (!p.address.Paging || p.queue.InFlight == 0) {
		p.a.Matches = &report.Count{Value: groups.Total(), Exact: true}
		if p.match.IsEmpty() {
			p.a.Matches.Value = p.queue.Waiting() // a scan can miss a message that is being read from a page file
		}
		p.a.Plan.Shares = groups.ByValue
		p.a.Plan.Unretryable = groups.Total()
		for _, o := range origins {
			p.a.Plan.Unretryable -= o.count
		}
		return origins, nil
	}
	if err := p.count(ctx); err != nil {
		return nil, err
	}
	p.a.Plan.Unretryable, err = p.reader.ExactCount(ctx, p.queue, selector.And(p.match, selector.Fails(selector.In(broker.OriginalQueueProperty, homes...))))
	return origins, err
}

// findOrigins reads those of the names that are other queues today.
func (p *bulkPlanner) findOrigins(ctx context.Context, names []string, counts map[string]int64) (origins []origin, found []string, err error) {
	diverts, err := p.reader.DivertNames(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		circular := name == p.queue.Name || slices.Contains(diverts, name)
		if circular && !p.a.Paced {
			return nil, nil, report.Errorf(report.NotRetryable,
				"Some matches record %q as their origin, which is a divert or this very queue, so the broker would send them round again. Give `pace`, which skips them, or select the others.", name)
		}
		home, err := p.intake(ctx, name)
		if err != nil && !report.Is(err, report.NotFound) {
			return nil, nil, err
		}
		if err == nil && !circular {
			origins, found = append(origins, origin{home, counts[name]}), append(found, name)
		}
	}
	return origins, found, nil
}

func (p *bulkPlanner) planRetry(ctx context.Context, origins []origin) error {
	if len(origins) == 0 && p.a.Plan.Unretryable > 0 && p.a.Done.Value == 0 {
		return report.Errorf(report.NotRetryable, "None of the matches records an origin that is a queue now. Use bulkMove to choose one for them.")
	}
	p.describeOrigins(origins)
	if !p.a.Paced {
		if err := p.checkOriginalAddresses(ctx, origins); err != nil {
			return err
		}
	}
	for _, o := range origins {
		p.a.Plan.Targets = append(p.a.Plan.Targets, o.QueueRef)
		j := p.journey(ctx, p.queue.Address).narrowed(selector.Equals(broker.OriginalQueueProperty, o.Name))
		if o.count > 0 && o.count < j.count {
			j.count, j.bytes = o.count, bytesOf(p.queue, o.count-1)
		}
		// In one go the broker aims some messages at the queue, and routes others to its address.
		err := j.toQueue(ctx, o.QueueConfig)
		if err == nil && !p.a.Paced {
			err = j.homeThrough(ctx, o.Address, o.QueueConfig)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOriginalAddresses refuses a retry in one go of a message whose queue is
// not on the address that it came through. The broker would drop it.
func (p *bulkPlanner) checkOriginalAddresses(ctx context.Context, origins []origin) error {
	var astray []selector.Selector
	for _, o := range origins {
		right := selector.Or(selector.In(broker.OriginalAddressProperty, o.Address, o.Address+"::"+o.Name), selector.IsNull(broker.OriginalAddressProperty))
		astray = append(astray, selector.And(selector.Equals(broker.OriginalQueueProperty, o.Name), selector.Fails(right)))
	}
	return p.journey(ctx, "").narrowed(selector.Or(astray...)).refuseIfAny(report.Errorf(report.WouldLoseMessages,
		"Some matches came through an address that their queue is not on, and the broker would drop them. Give `pace`, which sends each straight to its queue."))
}

func (p *bulkPlanner) describeOrigins(origins []origin) {
	var names []string
	for _, o := range origins[:min(len(origins), originsNamed)] {
		name := fmt.Sprintf("%q", o.Name)
		if o.count > 0 {
			name += fmt.Sprintf(" (%d)", o.count)
		}
		names = append(names, name)
	}
	if more := len(origins) - len(names); more > 0 {
		names = append(names, report.Plural(more, "other queue"))
	}
	if len(names) > 0 {
		p.notify(report.Infof("RETRY_DESTINATION", "The messages go back to: %s.", strings.Join(names, ", ")))
	}
	if n := p.a.Plan.Unretryable; n > 0 {
		p.notify(report.Warnf("SKIPPED", "The retry leaves %s in the queue, with no origin or one that is not a queue now.", report.Plural(n, "message")))
	}
	if p.a.Paced {
		p.notify(report.Infof("PACED_AS_MOVE",
			"A paced retry goes straight to each message's original queue, past its filter, diverts and other subscribers. A message that fails again meanwhile is not retried twice."))
	}
}
