package finding

import (
	"slices"

	"fletch/broker"
	"fletch/config"
	"fletch/ops/route"
	"fletch/watch"
)

// Address is what is known of an address. What could not be read is left at zero, and gives no finding.
type Address struct {
	Name     string
	Settings *broker.Settings
	Load     broker.AddressLoad
	// Queues is by name.
	Queues []*watch.Sample
	// Diverts is those that take from it.
	Diverts []broker.Divert
	// SentInDoubt is how many messages transactions in doubt hold for it.
	SentInDoubt int
	// These are set where no queue would keep what its own give up on. They need Settings.
	LosesDeadLetters, LosesExpired bool

	unrouted burst
	// failing is the queues that have lately given up on messages, with this as their dead-letter address.
	failing []*watch.Sample
}

func (a *Address) findings(b *Broker, limits config.Findings) []Finding {
	place := Place{Environment: b.Environment, Broker: b.Name, Address: a.Name, Queues: a.Queues}
	var all []Finding
	if a.Settings != nil {
		all = at(place, slices.Concat(a.room(limits), a.dropping()))
	}
	if place.Queues = a.twins(); len(place.Queues) > 0 {
		all = append(all, at(place, []Finding{twinned(a.Name, place.Queues)})...)
	}
	return all
}

var effectOf = map[string]string{"BLOCK": "producers wait", "FAIL": "producers are refused", "DROP": "new messages are dropped"}

// room is about the address's own limits. The broker's memory and disk have one finding for all addresses.
func (a *Address) room(limits config.Findings) (findings []Finding) {
	const topic, remedy = "room", "Get its queues consumed, make room with bulkMove or bulkDelete, or raise that setting."
	limit := a.Settings.NearestLimit(a.Load, broker.MessagesIn(a.Queues))
	switch {
	case a.Load.BlockedViaManagement:
		findings = append(findings, found("ADDRESS_BLOCKED", Critical,
			"The address %q has been blocked by hand, so producers wait or fail. Unblock it in the broker's console.", a.Name).timed(settled))
	case limit.Used >= 1 && limit.Policy == "BLOCK":
		findings = append(findings, found("ADDRESS_BLOCKED", Critical,
			"The address %q has reached its %s, so %s. %s", a.Name, limit.Setting, effectOf[limit.Policy], remedy).about(topic).timed(patient))
	case limit.Used >= 1:
		findings = append(findings, found("ADDRESS_FULL", Critical,
			"The address %q has reached its %s, so %s. %s", a.Name, limit.Setting, effectOf[limit.Policy], remedy).about(topic))
	case isNearlyFull(limit.Used, limits):
		findings = append(findings, found("ADDRESS_NEARLY_FULL", Warning,
			"The address %q is at %d%% of its %s, beyond which %s. %s", a.Name, percent(limit.Used), limit.Setting, effectOf[limit.Policy], remedy).about(topic).timed(patient))
	}
	if a.Load.Paging && a.Settings.Pages() {
		findings = append(findings, found("PAGING", Info,
			"The address %q is paging: its memory is full, so new messages go to disk. Delivery is slower, ignores priority there, and a consumer's selector does not see them. Let its queues drain.", a.Name))
	}
	return findings
}

func isNearlyFull(used float64, limits config.Findings) bool {
	return percent(used) >= limits.NearlyFullPercent
}

func percent(share float64) int {
	const roundingError = 1e-9
	return int(share*100 + roundingError)
}

// dropping tells of messages that no queue took. The broker counts those too that a divert or the dead-letter address did.
func (a *Address) dropping() []Finding {
	if a.unrouted.count == 0 || len(a.Diverts) > 0 || a.Settings.SendToDLAOnNoRoute && !a.LosesDeadLetters {
		return nil
	}
	why := "It has no queue: make one with queueCreate, or send to another address."
	if len(a.Queues) > 0 {
		why = "Its queues are disabled, of another routing type, or have filters that reject them: mend that, or add one with queueCreate."
	}
	severity := Critical
	switch {
	case a.Load.IsTopic() && len(a.Queues) > 0:
		severity = Info
	case a.Load.IsTopic():
		severity = Warning
	}
	return []Finding{found("DROPS_UNROUTED", severity, "The address %q has dropped %s that no queue took. %s",
		a.Name, messages(a.unrouted.count), why).since(a.unrouted.since)}
}

// twins lists the dead-letter or expiry queues that share messages. One that is consumed is a subscription, and meant.
func (a *Address) twins() (twins []*watch.Sample) {
	if len(a.Queues) < 2 {
		return nil
	}
	lying := slices.DeleteFunc(slices.Clone(a.Queues), func(q *watch.Sample) bool { return !q.Purpose.IsSink() || q.Consumers > 0 })
	byFilter := map[string][]*watch.Sample{}
	for _, q := range lying {
		byFilter[q.Filter] = append(byFilter[q.Filter], q)
	}
	for _, q := range lying {
		candidates := lying
		if q.Filter != "" {
			candidates = slices.Concat(byFilter[""], byFilter[q.Filter])
		}
		if slices.ContainsFunc(candidates, func(other *watch.Sample) bool { return route.AreTwins(&q.Queue, &other.Queue) }) {
			twins = append(twins, q)
		}
	}
	return twins
}

func twinned(address string, twins []*watch.Sample) Finding {
	severity := Info
	if slices.ContainsFunc(twins, func(q *watch.Sample) bool { return q.Depth > 0 }) {
		severity = Warning
	}
	return told(func(v Viewer) Finding {
		names := viewable(v, twins)
		if len(names) < len(twins) {
			names = append(names, "a queue that you may not view")
		}
		return found("TWIN_QUEUE", severity,
			"Messages that arrive at the address %q lie in more than one of its queues: %s. Retrying from both has them processed twice. "+
				"Retry from one, and bulkDelete the copies in the other. To end this, queueDelete the one with no filter, or turn off the auto-creation of the others.",
			address, list(names)).timed(settled)
	})
}
