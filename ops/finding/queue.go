package finding

import (
	"fmt"
	"slices"
	"strconv"

	"fletch/broker"
	"fletch/config"
	"fletch/ops/route"
	"fletch/watch"
)

// Queue is what is known of a queue. What could not be read is left at zero, and gives no finding.
type Queue struct {
	*watch.Sample
	// IsPaused and HasRules stand in for the sample's own, and can be newer.
	IsPaused *bool
	HasRules broker.QueueRules
	Clients  []broker.Consumer
	// Held is how many of its messages transactions in doubt have received.
	Held int64

	trend trend
}

// queueCase is a queue with all around it that decides its findings.
type queueCase struct {
	*Queue
	address *Address
	broker  *Broker
	limits  config.Findings
}

func (q queueCase) findings() []Finding {
	all := slices.Concat(q.links(), q.deliveries(), q.transactions(), q.drops(), q.diverts(), q.sinks(), q.deadLetters())
	if len(all) == 0 {
		return nil
	}
	return at(placeOf(q.Sample), all)
}

func placeOf(q *watch.Sample) Place {
	return Place{Environment: q.Environment, Broker: q.Broker, Address: q.Address, Queue: q.Name, Queues: []*watch.Sample{q}}
}

func (q queueCase) links() (findings []Finding) {
	for _, link := range q.broker.LinksFrom(&q.Sample.Queue) {
		if !link.Connected {
			findings = append(findings, linkDown(q.Broker, link))
		}
	}
	return findings
}

func (q queueCase) transactions() (findings []Finding) {
	const remedy = "The broker's `transactions` lists them, for transactionCommit or transactionRollback."
	if q.Held > 0 {
		findings = append(findings, found("HELD_BY_TRANSACTION", Warning,
			"Transactions in doubt have received %s of this queue, which nothing else can reach until they are resolved. %s",
			messages(q.Held), remedy).timed(patient))
	}
	if n := q.address.SentInDoubt; n > 0 {
		findings = append(findings, found("SENT_BY_TRANSACTION", Warning,
			"Transactions in doubt hold %s for this queue's address, which will arrive only if they are committed. %s",
			messages(int64(n)), remedy).timed(patient))
	}
	return findings
}

func (q queueCase) drops() []Finding {
	why := route.WhyDrops(q.HasRules.On(q.Sample.Queue))
	switch {
	case why == "":
		return nil
	case q.HasRules.Disabled:
		return []Finding{found("DROPS_ARRIVALS", Warning, "The queue %s. Enable it in the broker's console, or remove it with queueDelete.", why).timed(settled)}
	}
	return []Finding{found("DROPS_ARRIVALS", Info, "The queue %s. If it should keep messages meanwhile, turn that setting off.", why)}
}

// diverts has one finding for each kind of harm, since an id must not give away a divert's name.
func (q queueCase) diverts() (findings []Finding) {
	var moving, sharing []string
	what := "the messages that match a filter"
	for _, d := range q.address.Diverts {
		switch {
		case d.Exclusive:
			moving = append(moving, strconv.Quote(d.Name))
			if d.Filter == "" {
				what = "every message"
			}
		case d.TakesTurnsWith(q.QueueRef):
			sharing = append(sharing, strconv.Quote(d.Name))
		}
	}
	brokerName, address := q.Broker, q.Address
	name := func(v Viewer, diverts []string) string {
		if v.MayView(brokerName, broker.QueueRef{}) {
			return fmt.Sprintf("A divert (%s)", list(diverts))
		}
		return "A divert that you may not view"
	}
	if len(moving) > 0 {
		findings = append(findings, told(func(v Viewer) Finding {
			return found("DIVERTED", Info, "%s moves %s away from the address %q, so this queue goes without. If that is not meant, use divertDelete.",
				name(v, moving), what, address).timed(settled)
		}))
	}
	if len(sharing) > 0 {
		findings = append(findings, told(func(v Viewer) Finding {
			return found("SHARES_TRAFFIC", Warning,
				"%s has this queue's routing name, so it takes turns with the queue instead of copying. Use divertDelete, and create it again with another routing name.",
				name(v, sharing)).timed(settled)
		}))
	}
	return findings
}

// sinks tells of a missing dead-letter or expiry address, which does harm only once messages go that way.
func (q queueCase) sinks() (findings []Finding) {
	if q.address.LosesDeadLetters {
		const text = "The queue has no dead-letter address with a queue that keeps messages, so one whose deliveries keep failing is dropped.%s " +
			"Set dead-letter-address, and give it a queue with queueCreate."
		f := found("NO_DEAD_LETTER_ADDRESS", Info, text, "").timed(settled)
		// The broker counts a delete in bulk as it does a dead letter, but only a consumer can fail.
		if killed := q.trend.killed; killed.count > 0 && q.trend.hadConsumer {
			lost := fmt.Sprintf(" It has lately dropped %s, unless that was a delete in bulk.", messages(killed.count))
			f = found(f.Code, Critical, text, lost).about("dead letters lost").since(killed.since)
		}
		findings = append(findings, f)
	}
	if q.address.LosesExpired {
		const text = "The queue has no expiry address with a queue that keeps messages, so one whose time to live passes is dropped.%s " +
			"Set expiry-address, and give it a queue with queueCreate."
		f := found("NO_EXPIRY_ADDRESS", Info, text, "").timed(settled)
		// With none set, dropping them is what a time to live is for.
		if expired := q.trend.expired; expired.count > 0 && q.address.Settings.ExpiryAddress != "" {
			lost := fmt.Sprintf(" It has lately dropped %s.", messages(expired.count))
			f = found(f.Code, Critical, text, lost).about("expired messages lost").since(expired.since)
		}
		findings = append(findings, f)
	}
	return findings
}

func (q queueCase) deadLetters() []Finding {
	arrived, failing := q.trend.arrived, q.address.failing
	if q.Purpose != watch.DeadLetter || arrived.count == 0 {
		return nil
	}
	if q.Filter != "" {
		failing = slices.DeleteFunc(slices.Clone(failing), func(s *watch.Sample) bool { return q.Filter != route.OriginFilter(s.Address) })
	}
	return []Finding{told(func(v Viewer) Finding {
		from := ""
		if names := viewable(v, failing); len(names) > 0 {
			from = ", while deliveries failed in " + list(names)
		}
		return found("DEAD_LETTERS_ARRIVING", Warning,
			"Dead letters are arriving: %d so far%s. `countByOriginalAddress` says where they come from. Mend that consumer, and then use bulkRetry.",
			arrived.count, from).since(arrived.since)
	})}
}
