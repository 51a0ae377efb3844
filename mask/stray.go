package mask

import (
	"maps"
	"slices"

	"fletch/broker"
	"fletch/selector"
)

// A stray is a message whose origin is an address and a queue that is not on it: a link's queue, a
// subscription to a wildcard, or one that has gone. A rule that names a queue on that address covered
// it there, and follows it. A sibling, which is another queue on the address, has rules of its own.

// NeedsForStrays reports whether the view knows of no stray until In has been called.
func (v View) NeedsForStrays() bool {
	return v.named == nil && slices.ContainsFunc(v.Rules, func(r *Rule) bool { return r.follows })
}

// siblingsOn lists the queues on some addresses. It leaves out a name that another broker gives to a subscription.
func siblingsOn(addresses map[string][]broker.QueueRef, queues []broker.QueueRef) []string {
	names := map[string]bool{}
	for _, q := range queues {
		if len(addresses[q.Address]) > 0 {
			names[q.Name] = true
		}
	}
	for _, q := range queues {
		if !names[q.Name] {
			continue
		}
		if _, wild := fedBy(q.Address); wild {
			delete(names, q.Name)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// placesOfOrigin returns the places through which a rule covers a message with this origin.
func (v View) placesOfOrigin(r *Rule, o *broker.Origin) []broker.QueueRef {
	if places := r.originPlaces(o); o == nil || len(places) > 0 {
		return places
	}
	if _, isSibling := slices.BinarySearch(v.named[r].siblings, o.Queue); isSibling {
		return nil
	}
	// What was sent to a link's queue itself is no other address's.
	inTransit := o.Address != o.Queue && broker.QueueRef{Name: o.Queue, Address: o.Queue}.IsLink()
	return v.namedPlaces(r, o.Address, inTransit)
}

// strays selects those that any of the rules covers, where it binds the caller.
func (v View) strays(o recorded, rules Rules, mayRead bool) (ways []selector.Selector) {
	var fromLink []selector.Selector
	for _, glob := range broker.LinkGlobs {
		fromLink = append(fromLink, selector.Glob(o.queue, glob))
	}
	for _, r := range rules {
		onAddress, inTransit := v.namedAddresses(r, o.address, mayRead)
		if len(onAddress) > 0 {
			fromSibling := selector.In(o.queue, v.named[r].siblings...)
			ways = append(ways, selector.And(selector.Or(onAddress...), selector.Fails(fromSibling)))
		}
		if len(inTransit) > 0 {
			ways = append(ways, selector.And(selector.Or(fromLink...), selector.Or(inTransit...)))
		}
	}
	return ways
}

// Steady returns the view whose selectors stay the same while siblings come and go. They cover more.
func (v View) Steady() View {
	v.named = maps.Clone(v.named)
	for r, named := range v.named {
		named.siblings = nil
		v.named[r] = named
	}
	return v
}
