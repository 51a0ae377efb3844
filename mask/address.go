package mask

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"fletch/broker"
	"fletch/pattern"
	"fletch/selector"
)

// This file covers a message by its own address, where that is not its queue's. A message in hand is
// judged by what it says. For the broker's selectors, and for a message that comes without its
// address, it takes MayHoldOthers to tell the queues in which the question cannot arise.

// MayHoldOthers reports whether a queue can hold messages of other addresses than its own.
// Only the broker itself and wildcards put them there.
func (v View) MayHoldOthers(q broker.QueueRef) bool {
	_, wild := fedBy(q.Address)
	return wild || v.mayBeLink(q)
}

// mayBeLink goes by the queue's name, and by what In has seen of it.
func (v View) mayBeLink(q broker.QueueRef) bool {
	return v.inTransit || broker.Queue{QueueRef: q}.MayBeLink()
}

// fedBy reports whether an address is a wildcard in any syntax that a broker could have,
// and gives a pattern that takes in all that it would then match.
func fedBy(address string) (p pattern.Pattern, wild bool) {
	name := []rune(address)
	first, last := -1, -1
	for i := range name {
		if !isLoneSign(name, i) {
			continue
		}
		last = i
		if first < 0 {
			first = i
		}
	}
	if first < 0 {
		return p, false
	}
	// A delimiter goes too, since a wildcard can stand for no word at all.
	return pattern.Compile(string(name[:max(0, first-1)]) + "*" + string(name[min(len(name), last+2):])), true
}

// isLoneSign reports whether a character is a sign that is a word by itself, if the sign beside it is the delimiter.
func isLoneSign(name []rune, at int) bool {
	isSign := func(c rune) bool { return unicode.IsPunct(c) || unicode.IsSymbol(c) }
	if !isSign(name[at]) {
		return false
	}
	beside := slices.Compact(slices.Concat(name[max(0, at-1):at], name[at+1:min(len(name), at+2)]))
	return len(beside) == 0 || len(beside) == 1 && isSign(beside[0]) && beside[0] != name[at]
}

// namedQueues is the queues through which a rule covers the messages of an address that it does not match itself.
type namedQueues struct {
	byAddress map[string][]broker.QueueRef
	// beyondLinks is those that a message may be bound for while it is in a link's queue.
	beyondLinks []subscription
	// siblings is the names of all the queues on the addresses of byAddress, in order.
	siblings []string
}

// subscription is a queue that can get the messages of many addresses.
type subscription struct {
	broker.QueueRef
	fedBy pattern.Pattern
}

// Needs reports whether the view of a queue is incomplete until In has been called.
func (v View) Needs(q broker.Queue) bool {
	return len(v.Rules) > 0 && (v.MayHoldOthers(q.QueueRef) || q.MayBeLink())
}

// In returns the view of one queue that may hold other addresses' messages. The directory
// says which queues are on those addresses, here and on the brokers that the messages may go to.
func (v View) In(q broker.Queue, known broker.Directory) View {
	v.inTransit = q.MayBeLink()
	v.named = map[*Rule]namedQueues{}
	for _, r := range v.Rules {
		named := r.namedIn(known.Queues)
		if !slices.ContainsFunc(known.Queues, r.Matches) && !slices.ContainsFunc(known.Addresses, r.queue.Match) {
			// It may name a queue that only the other broker has, on any address.
			for _, place := range r.anywhere() {
				named.beyondLinks = append(named.beyondLinks, subscription{place, pattern.Compile("*")})
			}
		}
		v.named[r] = named
	}
	if v.publishes && v.MayHoldOthers(q.QueueRef) {
		return v.Unhashed() // there is no telling which addresses feed this queue, and so who could publish guesses
	}
	return v
}

// Among returns the view of what a transaction holds, on a broker with these queues.
func (v View) Among(queues []broker.QueueRef) View {
	v.inTransit = true // as in a link, it may be bound for any subscription
	v.named = map[*Rule]namedQueues{}
	for _, r := range v.Rules {
		v.named[r] = r.namedIn(queues)
	}
	return v
}

func (r *Rule) namedIn(queues []broker.QueueRef) namedQueues {
	named := namedQueues{byAddress: map[string][]broker.QueueRef{}}
	for _, q := range queues {
		if !r.Matches(q) {
			continue
		}
		if feeding, wild := fedBy(q.Address); wild {
			named.beyondLinks = append(named.beyondLinks, subscription{q, feeding})
		} else if !r.queue.Match(q.Address) {
			named.byAddress[q.Address] = append(named.byAddress[q.Address], q)
		}
	}
	named.siblings = siblingsOn(named.byAddress, queues)
	return named
}

// anywhere returns places that are all granted only to a caller whose grants take in the whole of the rule's pattern.
func (r *Rule) anywhere() (places []broker.QueueRef) {
	for _, glob := range r.queue.Globs() {
		places = append(places, broker.QueueRef{Name: glob, Address: glob})
	}
	return places
}

// addressPlaces returns the places through which a rule covers the messages of an address.
func (v View) addressPlaces(r *Rule, address string) []broker.QueueRef {
	if places := r.originPlaces(&broker.Origin{Address: address}); len(places) > 0 {
		return places
	}
	return v.namedPlaces(r, address, v.inTransit)
}

// namedPlaces returns the rule's queues that get the messages of an address.
// Subscriptions count only in transit: one subscription's rule is not another's.
func (v View) namedPlaces(r *Rule, address string, inTransit bool) []broker.QueueRef {
	places := slices.Clone(v.named[r].byAddress[address])
	if !inTransit {
		return places
	}
	for _, s := range v.named[r].beyondLinks {
		if !s.fedBy.Match(address) {
			continue
		}
		if !v.unmasked.Has(s.Name, s.Address) {
			s.Address = broker.BareAddress(address) // a grant on the message's address will do as well
		}
		places = append(places, s.QueueRef)
	}
	return places
}

// ownAddress is where a selector finds a message's own address.
var ownAddress = recorded{address: broker.AddressHeader}

// namedAddresses selects, by the address in a header, the messages that a rule covers through a queue
// where it binds the caller: one on that address, and one that counts only in transit.
func (v View) namedAddresses(r *Rule, header string, mayRead bool) (onAddress, inTransit []selector.Selector) {
	binds := func(q broker.QueueRef) bool { return !mayRead || !v.unmasked.Has(q.Name, q.Address) }
	named := v.named[r]
	feeding := map[string]pattern.Pattern{}
	for _, s := range named.beyondLinks {
		if binds(s.QueueRef) {
			feeding[s.fedBy.String()] = s.fedBy
		}
	}
	// The order is fixed, since a paced action pauses when its selector changes.
	for _, text := range slices.Sorted(maps.Keys(feeding)) {
		inTransit = append(inTransit, recorded{address: header}.fits(feeding[text], true))
	}
	addresses := slices.DeleteFunc(slices.Sorted(maps.Keys(named.byAddress)), func(address string) bool {
		return !slices.ContainsFunc(named.byAddress[address], binds)
	})
	if len(addresses) > 0 {
		onAddress = append(onAddress, selector.In(header, addresses...))
	}
	return onAddress, inTransit
}

// Unaddressed returns the rules that may cover a message which has come without its address, as one does
// over AMQP. It reports whether that binds the caller by more than the address would perhaps have.
func (v View) Unaddressed(q broker.QueueRef, m broker.Message) (c Cover, guessed bool) {
	c = v.Message(q, m)
	if m.Address != "" || !v.MayHoldOthers(q) {
		return c, false
	}
	following := v.Following(q)
	return Cover{Bound: c.Bound.With(following.Bound), Lifted: c.Lifted.With(following.Lifted)}, len(following.Bound) > 0
}

// MayHaveHeld reports whether a queue can ever have had a message that the rule covers by its own address.
func (v View) MayHaveHeld(q broker.QueueRef, r *Rule) bool {
	if v.mayBeLink(q) {
		return true
	}
	feeding, wild := fedBy(q.Address)
	if !wild {
		return false
	}
	fits := func(glob string) bool { return mayOverlap(feeding, glob) }
	return slices.ContainsFunc(r.queue.Globs(), fits) || slices.ContainsFunc(slices.Collect(maps.Keys(v.named[r].byAddress)), fits)
}

// mayOverlap reports whether some name fits both a pattern from fedBy and a glob.
func mayOverlap(feeding pattern.Pattern, glob string) bool {
	if !strings.Contains(glob, "*") {
		return feeding.Match(glob)
	}
	a, b := strings.Split(feeding.String(), "*"), strings.Split(glob, "*")
	endA, endB := a[len(a)-1], b[len(b)-1]
	return (strings.HasPrefix(a[0], b[0]) || strings.HasPrefix(b[0], a[0])) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}
