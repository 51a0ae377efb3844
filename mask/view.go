package mask

import (
	"cmp"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
	"fletch/report"
)

// View is the rules of one broker, as they stand to one caller.
type View struct {
	// Rules is all of the broker's.
	Rules          Rules
	read, unmasked policy.Queues
	key            []byte
	// publishes is set if the caller may publish anywhere on the broker.
	publishes bool
	take      func(bytes int) error

	// In sets these for one queue: whether its messages are bound for another broker, and each rule's queues.
	inTransit bool
	named     map[*Rule]namedQueues
}

// View returns how the rules of a broker stand to a caller with these rights.
func (b *Book) View(rights *policy.Rights, environment, broker string) View {
	v := View{Rules: b.All().Where(func(r *Rule) bool { return r.On(environment, broker) }), key: b.key}
	if len(v.Rules) > 0 {
		v.read, v.unmasked = rights.On(policy.MessagesRead, environment, broker), rights.On(policy.MessagesReadUnmasked, environment, broker)
		v.publishes = rights.On(policy.MessagesWrite, environment, broker).Any()
	}
	return v
}

// KeptMasked returns the view of the same caller without their right to see unmasked.
func (v View) KeptMasked() View {
	v.unmasked = nil
	return v
}

// Cover is the rules that cover some messages: those that bind the caller, and
// those that their grants lift.
type Cover struct{ Bound, Lifted Rules }

// All is both kinds.
func (c Cover) All() Rules { return c.Bound.With(c.Lifted) }

// cover sorts the rules by the places, if any, through which each covers. To
// be lifted a rule takes the grant at all of them.
func (v View) cover(mayRead bool, places func(*Rule) []broker.QueueRef) (c Cover) {
	for _, r := range v.Rules {
		through := places(r)
		switch masked := slices.ContainsFunc(through, func(q broker.QueueRef) bool { return !v.unmasked.Has(q.Name, q.Address) }); {
		case len(through) == 0:
		case masked || !mayRead:
			c.Bound = append(c.Bound, r)
		default:
			c.Lifted = append(c.Lifted, r)
		}
	}
	return c
}

// Queue returns the rules that cover every message in a queue.
func (v View) Queue(q broker.QueueRef) Cover { return v.Message(q, broker.Message{}) }

// Message returns the rules that cover a message in a queue.
func (v View) Message(q broker.QueueRef, m broker.Message) Cover {
	return v.cover(v.read.Has(q.Name, q.Address), func(r *Rule) []broker.QueueRef { return v.places(r, q, m) })
}

// Covers reports whether a rule covers a message in a queue.
func (v View) Covers(r *Rule, q broker.QueueRef, m broker.Message) bool {
	return len(v.places(r, q, m)) > 0
}

// places returns the names through which a rule covers a message: its queue, its own address and its origin.
func (v View) places(r *Rule, q broker.QueueRef, m broker.Message) (places []broker.QueueRef) {
	if r.Matches(q) {
		places = append(places, q)
	}
	if m.Address != "" && m.Address != q.Address && broker.BareAddress(m.Address) != q.Address {
		places = append(places, v.addressPlaces(r, m.Address)...)
	}
	if r.follows {
		places = append(places, v.placesOfOrigin(r, m.Origin)...)
	}
	if len(r.properties) > 0 && m.QuotesFilter() {
		places = append(places, r.anywhere()...)
	}
	return places
}

// originPlaces returns the origin as a place, if the rule matches it.
func (r *Rule) originPlaces(o *broker.Origin) []broker.QueueRef {
	if o == nil {
		return nil
	}
	if o.Cut {
		return []broker.QueueRef{{}} // it could be anywhere
	}
	address, queue, qualified := strings.Cut(o.Address, "::")
	place := broker.QueueRef{Name: cmp.Or(o.Queue, queue, address), Address: address}
	if r.Matches(place) || qualified && (r.queue.Match(o.Address) || r.queue.Match(queue)) {
		return []broker.QueueRef{place}
	}
	return nil
}

// MasksFrom reports whether the rule would bind the caller on a message in one queue that came from another.
func (v View) MasksFrom(r *Rule, origin, in broker.QueueRef) bool {
	return r.Matches(origin) && (!v.unmasked.Has(origin.Name, origin.Address) || !v.read.Has(in.Name, in.Address))
}

// Held returns the rules that cover a message in a transaction, which is in no
// one queue. The queues are those of its address.
func (v View) Held(queues []string, m broker.Message) Cover {
	address := broker.BareAddress(m.Address)
	if len(queues) == 0 {
		queues = []string{address}
	}
	return v.cover(v.read.Has("", ""), func(r *Rule) []broker.QueueRef {
		places := v.placesOfOrigin(r, m.Origin)
		direct := false
		for _, name := range queues {
			if !r.queue.Match(name) {
				name = broker.WithoutNodeID(name)
			}
			if q := (broker.QueueRef{Name: name, Address: address}); r.Matches(q) || r.queue.Match(m.Address) {
				places, direct = append(places, q), true
			}
		}
		if !direct {
			places = append(places, v.addressPlaces(r, address)...)
		}
		return places
	})
}

// Binding returns the rules that bind the caller anywhere on the broker, in a queue of today or a future one.
func (v View) Binding() Rules {
	return v.Rules.Where(func(r *Rule) bool { return !r.within(v.unmasked) || !r.within(v.read) })
}

func (r *Rule) within(granted policy.Queues) bool {
	return slices.ContainsFunc(granted, func(p pattern.Pattern) bool { return p.Contains(r.queue) })
}

// Overlaps reports whether the rule's pattern plainly shares names with those granted.
func (r *Rule) Overlaps(granted policy.Queues) bool {
	return r.within(granted) || slices.ContainsFunc(granted, r.queue.Contains)
}

// Refusal is the answer to what the first of some rules forbids. It is nil for
// no rules. The consequence finishes the sentence "The masking rule NAME ...".
func (rs Rules) Refusal(consequence, remedy string) *report.Error {
	if len(rs) == 0 {
		return nil
	}
	return report.Errorf(report.Masked, "The masking rule %q %s. %s someone with %s there.", rs[0].Name, consequence, remedy, policy.MessagesReadUnmasked)
}

// CheckReads refuses a selector or grouping on what a rule hides in all of a queue.
func (v View) CheckReads(q broker.QueueRef, reads Reads) *report.Error {
	hiding := v.Queue(q).Bound.Hiding(reads)
	if len(hiding) == 0 {
		return nil
	}
	return hiding.Refusal("hides "+hiding[0].hides(reads)+" here, and selecting or counting by that would spell it out", "Use something else, or ask")
}
