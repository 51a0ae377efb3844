package mask

import (
	"strings"

	"fletch/broker"
	"fletch/pattern"
	"fletch/selector"
)

// This file says to the broker, as selectors, what View.places works out for a
// message in hand. Where the two could differ, the selector covers more.

// recorded is the names under which a selector finds an origin.
type recorded struct{ address, queue string }

// recordings lists where messages say that they came from. On an AMQP message
// a sender's own property of the same name hides the broker's, but not its annotation.
var recordings = []recorded{
	{broker.OriginalAddressProperty, broker.OriginalQueueProperty},
	{"m.x-opt-ORIG-ADDRESS", "m.x-opt-ORIG-QUEUE"},
}

// mostStars leaves room for one more in a LIKE, where the broker allows five wildcards.
const mostStars = 4

// fits selects the origins whose address or queue a pattern matches. Where it
// cannot be exact it selects more with loosely, and otherwise fewer.
func (o recorded) fits(p pattern.Pattern, loosely bool) selector.Selector {
	var ways []selector.Selector
	for _, glob := range p.Globs() {
		if parts := strings.Split(glob, "*"); len(parts) > mostStars+1 && loosely {
			glob = strings.Join(append(parts[:mostStars], parts[len(parts)-1]), "*")
		} else if len(parts) > mostStars+1 {
			continue
		}
		whole := selector.Glob(o.address, glob)
		if loosely {
			ways = append(ways, selector.Glob(o.address, "*::"+glob))
		} else {
			whole = selector.And(whole, selector.Fails(selector.Glob(o.address, "*::*")))
		}
		if ways = append(ways, whole, selector.Glob(o.address, glob+"::*")); o.queue != "" {
			ways = append(ways, selector.Glob(o.queue, glob))
		}
	}
	return selector.Or(ways...)
}

// Following returns the rules that can cover some of a queue's messages by their origin
// or their own address. One can be of both kinds, if the caller has the grant on some of those.
func (v View) Following(q broker.QueueRef) Cover {
	mixed, mayRead := v.MayHoldOthers(q), v.read.Has(q.Name, q.Address)
	following := v.Rules.Where(func(r *Rule) bool { return r.follows || mixed })
	c := Cover{Bound: following.Where(func(r *Rule) bool { return !mayRead || !r.within(v.unmasked) })}
	if mayRead && v.unmasked.Any() {
		c.Lifted = following
	}
	return c
}

// Masked selects the messages of a queue that any of these rules covers by an origin
// or by their own address, where it binds the caller. It is empty for no rules.
func (v View) Masked(q broker.QueueRef, rules Rules) selector.Selector {
	if len(rules) == 0 {
		return selector.Selector{}
	}
	mayRead := v.read.Has(q.Name, q.Address)
	var ways []selector.Selector
	if following := rules.Where(func(r *Rule) bool { return r.follows }); len(following) > 0 {
		for _, o := range recordings {
			ways = append(ways, v.unlessGranted(o, o.fitsAny(following), mayRead))
			if strays := v.strays(o, following, mayRead); len(strays) > 0 {
				ways = append(ways, v.unlessGranted(recorded{address: o.address}, strays, mayRead))
			}
		}
	}
	if v.MayHoldOthers(q) {
		covered := ownAddress.fitsAny(rules)
		for _, r := range rules {
			onAddress, inTransit := v.namedAddresses(r, broker.AddressHeader, mayRead)
			if v.inTransit {
				covered = append(covered, inTransit...)
			}
			covered = append(covered, onAddress...)
		}
		foreign := selector.Fails(selector.Equals(broker.AddressHeader, q.Address))
		ways = append(ways, selector.And(foreign, v.unlessGranted(ownAddress, covered, mayRead)))
	}
	return selector.Or(ways...)
}

func (o recorded) fitsAny(rules Rules) (ways []selector.Selector) {
	for _, r := range rules {
		ways = append(ways, o.fits(r.queue, true))
	}
	return ways
}

// unlessGranted selects what is covered in any of these ways, less what the caller has the grant for under the same names.
func (v View) unlessGranted(o recorded, covered []selector.Selector, mayRead bool) selector.Selector {
	if !mayRead || !v.unmasked.Any() {
		return selector.Or(covered...)
	}
	var granted []selector.Selector
	for _, p := range v.unmasked {
		granted = append(granted, o.fits(p, false))
	}
	return selector.And(selector.Or(covered...), selector.Fails(selector.Or(granted...)))
}

// Covered selects the messages of a queue that a rule covers by their origin or their own address, for any caller.
func (v View) Covered(q broker.QueueRef, r *Rule) selector.Selector {
	return v.KeptMasked().Masked(q, Rules{r})
}

// LeaveOut narrows match to what masked does not select. That is tested first,
// so the broker never evaluates match on a masked message.
func LeaveOut(masked, match selector.Selector) selector.Selector {
	if masked.IsEmpty() {
		return match
	}
	return selector.And(selector.Fails(masked), match)
}
