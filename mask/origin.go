package mask

import (
	"strings"

	"fletch/broker"
	"fletch/pattern"
	"fletch/selector"
)

// This file says to the broker, as selectors, what Rule.places works out for a
// message in hand. Where the two could differ, the selector covers more.

// recorded is the names under which a selector finds an origin.
type recorded struct{ address, queue string }

// recordings lists where a queue's messages say that they came from. On an AMQP
// message a sender's own property of the same name hides the broker's, but not its annotation.
func recordings(q broker.QueueRef) []recorded {
	all := []recorded{{broker.OriginalAddressProperty, broker.OriginalQueueProperty}, {"m.x-opt-ORIG-ADDRESS", "m.x-opt-ORIG-QUEUE"}}
	if broker.IsWildcard(q.Address) {
		all = append(all, recorded{address: broker.AddressHeader})
	}
	return all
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

// Following returns the rules that can cover some of a queue's messages by their
// origin. One can be of both kinds, if the caller has the grant on some origins.
func (v View) Following(q broker.QueueRef) Cover {
	following, mayRead := v.Rules.Where(func(r *Rule) bool { return r.follows }), v.read.Has(q.Name, q.Address)
	c := Cover{Bound: following.Where(func(r *Rule) bool { return !mayRead || !r.within(v.unmasked) })}
	if mayRead && v.unmasked.Any() {
		c.Lifted = following
	}
	return c
}

// Masked selects the messages of a queue that any of these rules covers by an
// origin where it binds the caller. It is empty for no rules.
func (v View) Masked(q broker.QueueRef, rules Rules) selector.Selector {
	if len(rules) == 0 {
		return selector.Selector{}
	}
	var ways []selector.Selector
	for _, o := range recordings(q) {
		var covered, granted []selector.Selector
		for _, r := range rules {
			covered = append(covered, o.fits(r.queue, true))
		}
		for _, p := range v.unmasked {
			granted = append(granted, o.fits(p, false))
		}
		way := selector.Or(covered...)
		if len(granted) > 0 && v.read.Has(q.Name, q.Address) {
			way = selector.And(way, selector.Fails(selector.Or(granted...)))
		}
		ways = append(ways, way)
	}
	return selector.Or(ways...)
}

// Origins selects the messages of a queue that the rule covers by their origin, for any caller.
func (r *Rule) Origins(q broker.QueueRef) selector.Selector { return View{}.Masked(q, Rules{r}) }

// LeaveOut narrows match to what masked does not select. That is tested first,
// so the broker never evaluates match on a masked message.
func LeaveOut(masked, match selector.Selector) selector.Selector {
	if masked.IsEmpty() {
		return match
	}
	return selector.And(selector.Fails(masked), match)
}
