package finding

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
	"fletch/watch"
)

// deliveries says why messages are not leaving, or not quickly enough. A cause hides its symptoms.
func (q queueCase) deliveries() []Finding {
	if q.IsPaused == nil {
		return nil
	}
	var findings []Finding
	if *q.IsPaused {
		findings = append(findings, q.paused())
	}
	switch {
	case q.Depth > 0 && q.Scheduled == q.Depth:
		return append(findings, found("ALL_SCHEDULED", Info,
			"Every message in the queue is scheduled, or waits out a redelivery delay. `scheduled` lists them, and bulkDeliverNow makes them due.").timed(patient))
	case q.Consumers == 0:
		return append(findings, q.unconsumed()...)
	case *q.IsPaused || q.Depth-q.Scheduled <= q.Held:
		return findings
	}
	if stopped := q.stopped(); stopped != nil {
		return stopped
	}
	return q.behind()
}

func (q queueCase) paused() Finding {
	if holder := q.broker.Holder; holder != nil && holder(q.Name) != "" {
		return found("QUEUE_PAUSED", Info,
			"The bulk action %s holds the queue's deliveries while it works. They go on when it ends, or after bulkActionPause.", holder(q.Name)).timed(settled)
	}
	severity := Info
	if q.Waiting() > 0 && !q.Purpose.IsSink() {
		severity = Warning
	}
	return found("QUEUE_PAUSED", severity, "The queue, or its whole address, is paused, so it delivers nothing. Resume it with queueResume.").timed(settled)
}

// unconsumed weighs a backlog with no consumer by whether anyone expects it to move.
func (q queueCase) unconsumed() []Finding {
	if q.Waiting() == 0 || len(q.broker.LinksFrom(&q.Sample.Queue)) > 0 {
		return nil // a link is its consumer, and has a finding of its own
	}
	severity, detail := Info, ". Start one, or check that it uses this name."
	switch t := q.trend; {
	case q.Purpose.IsSink():
		detail = ", as is usual for dead letters and expired messages. bulkRetry sends them back."
	case t.hadConsumer && t.isFed:
		severity, detail = Critical, ". Its consumers have left, and messages go on arriving. Start them again."
	case t.hadConsumer:
		severity, detail = Warning, ". Its consumers have left. Start them again."
	case t.isFed:
		severity, detail = Warning, ", and messages go on arriving. Start one, or check that it uses this name."
	}
	f := found("NO_CONSUMER", severity, "The queue has a backlog of %s and no consumer%s", messages(q.Waiting()), detail)
	return []Finding{q.orStranded(f).about("backlog").timed(patient)}
}

// orStranded blames the settings, for those who may view it, if a peer's queue has a consumer that the messages cannot follow.
func (q queueCase) orStranded(unconsumed Finding) Finding {
	consumed := slices.DeleteFunc(q.broker.namesakes(q.Name), func(s *watch.Sample) bool {
		return s.Stale || s.Consumers == 0 || s.Address != q.Address
	})
	if len(consumed) == 0 || q.address.Settings == nil {
		return unconsumed
	}
	remedy := route.WhyNotRedistributed(q.QueueRef, q.broker.ClusterConnections, q.address.Settings.RedistributionDelay)
	if remedy == "" {
		return unconsumed
	}
	if unconsumed.Severity == Info {
		unconsumed.Severity = Warning
	}
	waiting := q.Waiting()
	return told(func(v Viewer) Finding {
		var brokers []string
		for _, s := range consumed {
			if v.MayView(s.Broker, s.QueueRef) {
				brokers = append(brokers, strconv.Quote(s.Broker))
			}
		}
		if len(brokers) == 0 {
			return unconsumed
		}
		return found("MESSAGES_STRANDED", unconsumed.Severity, "The queue has a backlog of %s and no consumer here, while it has consumers on %s. %s",
			messages(waiting), list(brokers), remedy)
	})
}

// stopped tells of consumers that hang, or of a queue of which nothing is acknowledged.
func (q queueCase) stopped() []Finding {
	const topic = "consumers"
	state := fmt.Sprintf("The queue has %s, and %d in flight and %d waiting", report.Plural(q.Consumers, "consumer"), q.InFlight, q.Waiting())
	if hung := q.hung(state); hung != nil {
		return []Finding{hung.about(topic)}
	}
	isStill := !q.StillSince.IsZero() && q.Time.Sub(q.StillSince) >= q.limits.StalledAfter
	takesAll := func(c broker.Consumer) bool { return c.Filter == "" }
	var f Finding
	switch {
	case !isStill:
		return nil
	case q.InFlight > q.Held:
		f = found("CONSUMERS_STALLED", Critical,
			"%s, but nothing is being acknowledged. They may hang, or never commit. `consumers` lists them, for consumerClose.", state)
	case q.keepsMessages():
		return nil
	case len(q.Clients) > 0 && !slices.ContainsFunc(q.Clients, takesAll):
		f = found("FILTER_SELECTS_NOTHING", Warning,
			"%s. Each consumer has a filter, and none selects any of these messages: %s. Compare its `filter` with the messages, and mend it, or use bulkMove.",
			state, describe(q.Clients))
	default:
		f = found("CONSUMERS_STALLED", Warning,
			"%s, but nothing is being delivered. They may not have been started, or ask for no messages. `consumers` lists them, for consumerClose.", state)
	}
	return []Finding{f.about(topic).since(q.StillSince)}
}

func (q queueCase) hung(state string) *Finding {
	hung := slices.DeleteFunc(slices.Clone(q.Clients), func(c broker.Consumer) bool { return !c.Stalled(q.limits.StalledAfter) })
	if len(hung) == 0 || q.InFlight == 0 {
		return nil
	}
	var held int64
	var longest time.Duration
	var ids []string
	for _, c := range hung {
		held, longest, ids = held+c.InFlight, max(longest, c.StillFor), append(ids, c.ID())
	}
	f := found("CONSUMERS_STALLED", Critical, "The consumer %s holds %s and acknowledges none. %s. Close it with consumerClose, which gives them back.",
		describe(hung), messages(held), state)
	if len(hung) > 1 {
		f = found(f.Code, Critical, "The consumers %s hold %s and acknowledge none. %s. Close each with consumerClose, which gives them back.",
			describe(hung), messages(held), state)
	}
	f.consumers = ids
	return new(f.since(q.Time.Add(-longest)))
}

// describe names consumers as consumerClose takes them. It never shows a filter, which can hold masked values.
func describe(consumers []broker.Consumer) string {
	names := make([]string, len(consumers))
	for i, c := range consumers {
		names[i] = strconv.Quote(c.ID())
		if c.ClientID != "" {
			names[i] += fmt.Sprintf(" (client id %.100q)", c.ClientID)
		}
	}
	return list(names)
}

// keepsMessages reports whether they may stay after delivery. The broker does not say which queues are non-destructive.
func (q queueCase) keepsMessages() bool {
	return q.HasRules.LastValue || q.address.Settings != nil && q.address.Settings.DefaultNonDestructive
}

// behind tells of consumers that work, and do not keep up.
func (q queueCase) behind() (findings []Finding) {
	if q.Purpose.IsSink() || q.keepsMessages() {
		return nil
	}
	c := q.trend.climb
	if c.peakAt.Sub(c.since) >= q.limits.GrowingFor && c.peak-c.from >= int64(q.limits.GrowingBy) {
		findings = append(findings, found("BACKLOG_GROWING", Warning,
			"The backlog keeps growing, from %d to %s, since its consumers do not keep up. Add consumers, or slow the producers.",
			c.from, messages(q.Depth-q.Scheduled)).since(c.since))
	}
	if age, known := q.OldestAge(); known && age >= q.limits.OldAfter {
		findings = append(findings, found("OLD_MESSAGE", Warning,
			"The message at the head was sent %s ago. Its consumers are far behind, or pass it over. Look at it in `messages`, and add consumers or use messageMove.",
			roughly(age)).timed(patient))
	}
	return findings
}

func roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return report.Plural(int64(d.Hours()/24), "day")
	case d >= 2*time.Hour:
		return report.Plural(int64(d.Hours()), "hour")
	case d >= 2*time.Minute:
		return report.Plural(int64(d.Minutes()), "minute")
	}
	return report.Plural(int64(d.Seconds()), "second")
}
