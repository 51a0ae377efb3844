package broker

import (
	"context"

	"fletch/report"
	"fletch/selector"
)

// tallySize is how many messages are read to group them for an old broker.
const tallySize = 5000

// absentKey is where the broker counts the messages that lack the property.
const absentKey = "null"

// Breakdown is a count of waiting messages by the value of one property.
type Breakdown struct {
	// ByValue is keyed by the value as the broker prints it, whatever its type.
	ByValue map[string]int64
	// Without counts the messages that lack the property.
	Without int64
	// Exact is false when each count is a lower bound, and values may be missing.
	Exact   bool
	Notices []report.Notice
}

// Total is the sum of all the counts.
func (g Breakdown) Total() int64 {
	total := g.Without
	for _, n := range g.ByValue {
		total += n
	}
	return total
}

// CountBy counts the waiting messages that match by a property. It is one call
// to the lock budget.
func (r *Reader) CountBy(ctx context.Context, q Queue, match selector.Selector, property string) (Breakdown, error) {
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return Breakdown{}, err
	}
	id, err := r.c.identify(ctx)
	if err != nil {
		return Breakdown{}, err
	}
	counts, err := r.group(ctx, id.queue(q.QueueRef), filterOf(match), property)
	if annotation, isOrigin := originAliases[property]; isOrigin && err == nil && counts.Without > 0 {
		var annotated Breakdown
		lacking := selector.And(match.Preferring(originAliases), selector.IsNull(property))
		annotated, err = r.group(ctx, id.queue(q.QueueRef), lacking.Filter(), annotation)
		counts.explain(annotated)
	}
	if err != nil {
		return Breakdown{}, err
	}

	// Such a broker counts every AMQP message as lacking the broker's own properties.
	// No broker looks in the other sections of an AMQP message.
	_, elsewhere := amqpSelectorName(property)
	if counts.Without > 0 && (elsewhere || id.version.Before(SinceAMQPGrouping)) {
		counts.Without, counts.Exact = 0, false
	} else if counts.Without > 0 {
		if err := r.splitAbsent(ctx, q, match, property, &counts); err != nil {
			return Breakdown{}, err
		}
	}
	if counts.Exact && id.version.Before(SinceWholeCounts) {
		more, err := r.AtLeast(ctx, q.QueueRef, match, counts.Total()+1)
		if err != nil {
			return Breakdown{}, err
		}
		counts.Exact = !more
	}
	if counts.Exact {
		return counts, nil
	}

	tallied, err := r.tally(ctx, q.QueueRef, match, property)
	if err != nil {
		return Breakdown{}, err
	}
	if tallied.Exact || tallied.Total() > counts.Total() {
		counts = tallied
	}
	if !counts.Exact && elsewhere {
		counts.Notices = []report.Notice{report.Warnf("COUNT_LOWER_BOUND",
			"There are at least this many. The broker cannot group AMQP messages by %s, and there are too many messages for fletch to read them all. Narrow the selector.", property)}
	} else if !counts.Exact {
		counts.Notices = []report.Notice{lowerBound(id)}
	}
	return counts, nil
}

func (r *Reader) group(ctx context.Context, queue mbean, filter, property string) (Breakdown, error) {
	byValue := map[string]int64{}
	err := r.lockedRead(ctx, queue.operation("countMessages(String,String)", &jsonText{&byValue}, filter, property))
	counts := Breakdown{ByValue: byValue, Without: byValue[absentKey], Exact: true}
	delete(byValue, absentKey)
	return counts, err
}

// explain adds the values that the messages without the property have under another name.
func (g *Breakdown) explain(without Breakdown) {
	if len(without.ByValue) > 0 {
		g.Without = without.Without
	}
	for value, n := range without.ByValue {
		g.ByValue[value] += n
	}
}

// splitAbsent tells messages without the property from those whose value is the
// text "null". The broker puts both under one key, where one count overwrites the other.
func (r *Reader) splitAbsent(ctx context.Context, q Queue, match selector.Selector, property string, counts *Breakdown) error {
	spelled, err := r.Count(ctx, q, selector.And(match, selector.Equals(property, absentKey)))
	if err != nil || spelled.Value == 0 {
		return err
	}
	absent, err := r.Count(ctx, q, selector.And(match, selector.IsNull(property)))
	counts.ByValue[absentKey], counts.Without, counts.Exact = spelled.Value, absent.Value, spelled.Exact && absent.Exact
	return err
}

// tally counts by reading the messages themselves.
func (r *Reader) tally(ctx context.Context, q QueueRef, match selector.Selector, property string) (Breakdown, error) {
	messages, err := r.Browse(ctx, q, match, 1, tallySize+1)
	counts := Breakdown{ByValue: map[string]int64{}, Exact: len(messages) <= tallySize}
	for _, m := range messages {
		switch p, has := m.Property(property); {
		case !has:
			counts.Without++
		case p.Complete:
			counts.ByValue[p.text()]++
		default:
			counts.Exact = false
		}
	}
	return counts, err
}
