package route

import (
	"context"
	"maps"
	"slices"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// Return is what happens to one queue when some of its consumers are closed.
type Return struct {
	Queue broker.QueueConfig
	// Consumers is how many leave, and Count how many messages they give back.
	Consumers int
	Count     int64
	// Failed is set if that counts as a failed delivery of each.
	Failed bool
	// InFlight lists what all the queue's consumers hold. It is called only where that matters.
	InFlight func() ([]broker.Message, error)
}

// CheckReturn refuses a return by which the broker would, or might, drop messages.
func CheckReturn(ctx context.Context, view View, r Return) error {
	address, err := view.Address(ctx, r.Queue.Address)
	if err != nil {
		return err
	}
	if r.Consumers >= r.Queue.Consumers {
		if err := checkLeftAlone(view.Describe(r.Queue.QueueRef), r.Queue, address); err != nil {
			return err
		}
	}
	if r.Count == 0 {
		return nil
	}
	if err := r.checkRoom(ctx, view); err != nil {
		return err
	}
	if r.Failed && address.MaxDeliveryAttempts > 0 {
		return r.checkLastAttempt(ctx, view, address)
	}
	return nil
}

// checkLeftAlone looks at what the broker does to a queue that has lost its last consumer.
func checkLeftAlone(name string, q broker.QueueConfig, address broker.Address) error {
	held, emptyBelow := report.Plural(q.Held(), "message"), address.AutoDeleteQueuesMessageCount
	switch {
	case q.PurgeOnNoConsumers:
		return report.Errorf(report.WouldLoseMessages,
			"This would leave %s with no consumer. It has purge-on-no-consumers, so the broker would drop its %s, and all that arrive. "+
				"Attach another consumer first.", name, held)
	case q.Held() == 0:
		return nil
	case q.Temporary:
		return report.Errorf(report.WouldLoseMessages,
			"This would leave %s with no consumer. It is temporary, so the broker may delete it with its %s. "+
				"Attach another consumer first, or stop the client itself if they can go.", name, held)
	case q.AutoDelete && (emptyBelow < 0 || q.Depth <= emptyBelow):
		return report.Errorf(report.WouldLoseMessages,
			"This would leave %s with no consumer. Under its auto-delete-queues-message-count the broker would delete it with its %s. "+
				"Attach another consumer first.", name, held)
	}
	return nil
}

// checkRoom looks at a queue that has let newer messages take the place of those in flight.
func (r Return) checkRoom(ctx context.Context, view View) error {
	q := r.Queue
	if q.RingSize > 0 && q.Held()-q.InFlight-q.Scheduled+r.Count > q.RingSize {
		return report.Errorf(report.WouldLoseMessages,
			"This would give %s back to %s, a ring queue that keeps only %d, and the broker would drop what has no room. "+
				"Move its waiting messages elsewhere, or raise its ring-size.", report.Plural(r.Count, "message"), view.Describe(q.QueueRef), q.RingSize)
	}
	if q.LastValueKey == "" || q.Held() == 1 {
		return nil
	}
	replaced, err := r.sharesAValue(ctx, view)
	if err != nil || !replaced {
		return err
	}
	return report.Errorf(report.WouldLoseMessages,
		"This would give messages back to %s, a last-value queue, and the broker would drop any whose %s a newer one has. "+
			"Move the newer ones elsewhere, or stop the client itself if the older can go.", view.Describe(q.QueueRef), q.LastValueKey)
}

// sharesAValue reports whether a message in flight may have the last-value key of another.
func (r Return) sharesAValue(ctx context.Context, view View) (bool, error) {
	held, err := r.InFlight()
	if err != nil {
		return false, err
	}
	var same []selector.Selector
	seen := map[string]bool{}
	for _, m := range held {
		key, has := m.Property(r.Queue.LastValueKey)
		if !has {
			continue
		}
		if !key.Complete || key.Value == nil || seen[*key.Value] {
			return true, nil
		}
		seen[*key.Value] = true
		same = append(same, selector.HasText(r.Queue.LastValueKey, *key.Value))
	}
	if len(same) == 0 {
		return false, nil
	}
	return view.Holds(ctx, r.Queue.QueueRef, selector.Or(same...))
}

// checkLastAttempt follows the messages to the dead-letter address. The broker does
// not tell how often one in flight has been delivered, so any may be at its last attempt.
func (r Return) checkLastAttempt(ctx context.Context, view View, address broker.Address) error {
	sink := DeadLetterSink(address)
	if sink.Address == address.Name {
		return nil // they stay
	}
	sentTo, err := r.sentTo(ctx, view, sink)
	if err != nil {
		return err
	}
	for _, to := range sentTo {
		cargo := Cargo{From: r.Queue.QueueRef, Address: to, Count: r.Count, BytesEach: r.Queue.BytesEach()}
		found, err := Follow(ctx, view, cargo, ToSink(sink))
		if err != nil {
			return err
		}
		if loss, loses := found.First(); loses {
			return report.Errorf(report.WouldLoseMessages,
				"Closing the connection costs a delivery attempt for %s of %s, and the broker does not tell which are at their last. "+
					"Those could be dropped, since %s. Close each consumer with consumerClose first, which costs none, or mend the dead-letter address.",
				report.Plural(r.Count, "message"), view.Describe(r.Queue.QueueRef), loss.Cause)
		}
	}
	return nil
}

// sentTo lists the messages' own addresses, where a filter on the way could tell them apart.
func (r Return) sentTo(ctx context.Context, view View, sink Sink) ([]string, error) {
	alike := true
	var err error
	if sink.Address != "" {
		alike, err = sink.TreatsAllAlike(ctx, view)
	}
	if alike || err != nil {
		return []string{r.Queue.Address}, err
	}
	held, err := r.InFlight()
	addresses := map[string]bool{r.Queue.Address: true}
	for _, m := range held {
		addresses[m.Address] = true
	}
	return slices.Sorted(maps.Keys(addresses)), err
}
