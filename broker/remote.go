package broker

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"fletch/selector"
)

// SinceBalancedQualifiedSend is the first version in which what is sent to address::queue can go to a peer.
var SinceBalancedQualifiedSend = Version{2, 43, 0}

// RemoteQueue is what a node knows of a queue on another node of its cluster. It has neither its name nor its settings.
type RemoteQueue struct {
	Address string
	// Incarnation is the queue's on its own node, if that is one hop away.
	Incarnation int64
	// Link is the store-and-forward queue that leads there.
	Link QueueRef
}

// remoteBinding matches the broker's debug text, which alone covers an address that exists only on a peer.
var remoteBinding = regexp.MustCompile(`(?s)RemoteQueueBindingImpl \[address=(.*?), storeAndForwardQueue=(.*?), remoteQueueID=(\d+)\]`)

// RemoteQueues lists the peers' queues that can get an address's messages. It takes no lock.
func (r *Reader) RemoteQueues(ctx context.Context, address string) ([]RemoteQueue, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var text string
	if err := r.c.read(ctx, id.server.operation("listBindingsForAddress(String)", &text, address)); err != nil {
		return nil, err
	}
	var remotes []RemoteQueue
	for _, parts := range remoteBinding.FindAllStringSubmatch(text, -1) {
		incarnation, _ := strconv.ParseInt(parts[3], 10, 64) // digits
		remotes = append(remotes, RemoteQueue{Address: parts[1], Incarnation: incarnation, Link: QueueRef{Name: parts[2], Address: parts[2], RoutingType: Multicast}})
	}
	return remotes, nil
}

// LinkHolds reports whether a store-and-forward queue has a message that may be bound for a queue at its far end.
func (r *Reader) LinkHolds(ctx context.Context, link QueueRef, far QueueRef) (bool, error) {
	q, err := r.Queue(ctx, link.Name, &link)
	if err != nil || q.Depth == 0 {
		return false, err
	}
	if r.Wildcards().In(far.Address) {
		return true, nil
	}
	addresses := []string{far.Address, far.Address + "::" + far.Name}
	if found, err := r.AtLeast(ctx, link, selector.In(AddressHeader, addresses...), 1); found || err != nil {
		return found, err
	}
	for _, stage := range []Stage{Scheduled, InFlight} {
		messages, err := r.List(ctx, q, stage)
		if found := slices.ContainsFunc(messages, func(m Message) bool { return slices.Contains(addresses, m.Address) }); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Routed is how many messages an address has passed to its bindings, whether or not a queue kept them.
func (r *Reader) Routed(ctx context.Context, address string) (int64, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return 0, err
	}
	var read struct{ RoutedMessageCount int64 }
	err = r.c.read(ctx, id.address(address).attributes(&read, "RoutedMessageCount", "Address"))
	return read.RoutedMessageCount, err
}
