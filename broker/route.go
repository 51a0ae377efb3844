package broker

import "context"

// Routes is the ways by which a broker sends messages on by itself.
type Routes struct {
	// sinks has each queue's dead-letter and expiry addresses.
	sinks   map[QueueRef][]string
	diverts []Divert
	syntax  Wildcards
	// addresses has every address, and wildcards those that get the messages of others.
	addresses, wildcards []string
}

// Routes reads two attributes of every queue, the addresses and the diverts. It takes no lock.
func (r *Reader) Routes(ctx context.Context) (Routes, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Routes{}, err
	}
	routes := Routes{syntax: r.Wildcards()}
	routes.sinks, err = r.sinks(ctx, id)
	if err == nil {
		routes.diverts, err = r.Diverts(ctx)
	}
	if err == nil {
		routes.addresses, err = r.AddressNames(ctx)
	}
	for _, d := range routes.diverts {
		routes.addresses = append(routes.addresses, d.SourceAddress) // a client can have it made
	}
	for _, address := range routes.addresses {
		if routes.syntax.In(address) {
			routes.wildcards = append(routes.wildcards, address)
		}
	}
	return routes, err
}

// sinks reads each queue's dead-letter and expiry addresses. For a queue that
// the broker denies fletch it takes them from the settings of the queue's address.
func (r *Reader) sinks(ctx context.Context, id *identity) (map[QueueRef][]string, error) {
	type attributes struct{ DeadLetterAddress, ExpiryAddress string }
	names := []string{"DeadLetterAddress", "ExpiryAddress"}
	read, denied, err := readAllowed[attributes](ctx, r.c.read, id.queues(anyValue, anyValue), names)
	if err != nil {
		return nil, err
	}
	for _, name := range denied {
		settings, err := r.Settings(ctx, refOf(name).Address)
		if err != nil {
			return nil, err
		}
		read[name] = attributes{settings.DeadLetterAddress, settings.ExpiryAddress}
	}
	sinks := map[QueueRef][]string{}
	for name, q := range read {
		sinks[refOf(name)] = []string{BareAddress(q.DeadLetterAddress), BareAddress(q.ExpiryAddress)}
	}
	return sinks, nil
}

// Queues lists those of the broker's queues that keep accepts.
func (r Routes) Queues(keep func(QueueRef) bool) []QueueRef {
	var queues []QueueRef
	for q := range r.sinks {
		if keep(q) {
			queues = append(queues, q)
		}
	}
	return queues
}

// From lists the queues that start accepts, and those that a message sent to such a
// queue or address can reach by a wildcard, or by being dead-lettered, expired or diverted, however often.
func (r Routes) From(start func(QueueRef) bool) []QueueRef {
	queues, reached := r.Queues(start), map[string]bool{}
	for _, address := range r.addresses {
		if source := (QueueRef{Name: address, Address: address}); start(source) {
			queues = append(queues, source)
		}
	}
	for len(queues) > 0 {
		fresh := map[string]bool{}
		for _, q := range queues {
			r.reach(q.Address, reached, fresh)
			for _, sink := range r.sinks[q] {
				r.reach(sink, reached, fresh)
			}
		}
		queues = r.Queues(func(q QueueRef) bool { return fresh[q.Address] })
	}
	return r.Queues(func(q QueueRef) bool { return reached[q.Address] })
}

// reach adds an address, and those that get its messages, to both sets.
func (r Routes) reach(address string, reached, fresh map[string]bool) {
	if reached[address] {
		return
	}
	reached[address], fresh[address] = true, true
	for _, wildcard := range r.wildcards {
		if r.syntax.Covers(wildcard, address) {
			reached[wildcard], fresh[wildcard] = true, fresh[wildcard] || !reached[wildcard]
		}
	}
	for _, d := range r.diverts {
		if !r.syntax.Covers(d.SourceAddress, address) {
			continue
		}
		targets := d.Targets()
		if d.Denied != nil {
			targets = r.addresses // it could lead anywhere
		}
		for _, to := range targets {
			r.reach(BareAddress(to), reached, fresh)
		}
	}
}
