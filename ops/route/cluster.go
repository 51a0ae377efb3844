package route

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/report"
	"fletch/selector"
)

// mostNamedFar bounds the queues of other nodes that a route's notices name.
const mostNamedFar = 20

// Remote is a queue on another node of the cluster.
type Remote struct {
	// Link is this node's queue for what is on its way there, and Balancing that of its cluster connection.
	Link      broker.QueueRef
	Balancing broker.Balancing
	// Broker is the far node's name, or "" if it is not configured.
	Broker string
	// Node is the far node. If that cannot be read it is nil, Unread finishes the
	// sentence "The cluster can send it to ...", and Queue has no more than a likely name.
	Node   View
	Unread string
	Queue  broker.QueueConfig
	// Viewable is set if the queue was read, and may be told of.
	Viewable bool
}

// Stranding is a queue that messages would lie in with no consumer, while another node has one for them.
type Stranding struct {
	Queue broker.QueueRef
	// Cause is a sentence on where the consumers are, and Remedy one or two on what would let the messages follow.
	Cause, Remedy string
	// Balanced is set if what is sent to the queue's address goes to those consumers.
	Balanced bool
}

// ReachedByRetry reports whether the broker's own retry takes messages to those consumers. It
// aims straight at a queue that is named otherwise than its address.
func (s Stranding) ReachedByRetry() bool { return s.Balanced && s.Queue.Name == s.Queue.Address }

// recipient is a queue that an address's messages can go to. Its remote is nil on this node.
type recipient struct {
	broker.QueueConfig
	remote *Remote
}

func (r recipient) unread() bool { return r.remote != nil && r.remote.Node == nil }

// recipients adds to an address's own queues those of other nodes that would be given its messages now.
// One that only needs a consumer for that becomes the route's Standby.
func (b *branch) recipients(ctx context.Context, address, only string, own []broker.QueueConfig) ([]recipient, error) {
	var all []recipient
	for _, q := range own {
		all = append(all, recipient{QueueConfig: q})
	}
	remotes, err := b.view.Remotes(ctx, address)
	if err != nil {
		return nil, err
	}
	for _, r := range remotes {
		far := recipient{r.Queue, &r}
		hasRival := slices.ContainsFunc(own, func(q broker.QueueConfig) bool { return takesAllOf(q, r.Queue) })
		keepsAtHome := r.Balancing == broker.Off || r.Balancing == broker.OffWithRedistribution
		switch {
		case keepsAtHome && b.cargo.RoutingType != broker.Multicast:
		case far.unread():
			all = append(all, far)
		case only != "" && r.Queue.Name != only:
		case hasRival && r.Queue.Consumers == 0 && r.Balancing != broker.Strict:
			b.route.Standby = append(b.route.Standby, b.arrivalAt(r))
		default:
			all = append(all, far)
		}
	}
	return all, nil
}

// takesAllOf reports whether a queue of this node can be given whatever one of another node can.
func takesAllOf(own, far broker.QueueConfig) bool {
	return own.RoutingName() == far.RoutingName() && (own.Filter == "" || own.Filter == far.Filter)
}

// across returns the branch of messages that have crossed the link to a remote queue's node.
func (b *branch) across(r Remote) *branch {
	far := b.where(selector.Selector{})
	far.view = r.Node
	if b.via == nil {
		far.via = &Via{Broker: b.view.Broker(), Link: r.Link}
	}
	return far
}

func (b *branch) describe(r recipient) string {
	if r.remote != nil {
		return r.remote.Node.Describe(r.QueueRef)
	}
	return b.view.Describe(r.QueueRef)
}

func (b *branch) toRecipient(ctx context.Context, r recipient) error {
	if r.remote == nil {
		return b.toQueue(ctx, r.QueueConfig)
	}
	return b.toRemote(ctx, *r.remote)
}

// toRemote follows messages over a link. The far node applies its own exclusive diverts, and no other.
func (b *branch) toRemote(ctx context.Context, r Remote) error {
	if b.plainlyEmpty() {
		return nil
	}
	if r.Node == nil {
		b.route.Arrivals = append(b.route.Arrivals, b.arrival(broker.QueueConfig{Queue: broker.Queue{QueueRef: r.Link}}))
		b.notify(report.Warnf("PEER_NOT_CHECKED",
			"The cluster can send this to %s. So fletch cannot check that it is kept there, and counts only what enters the link.", r.Unread))
		return nil
	}
	if b.route.count("OTHER_NODE") < mostNamedFar {
		b.notify(report.Infof("OTHER_NODE", "The cluster can send this to %s.", r.Node.Describe(r.Queue.QueueRef)))
	}
	rest, err := b.across(r).pastDiverts(ctx, r.Queue.Address, func(d broker.Divert) bool { return d.Exclusive })
	if err != nil {
		return err
	}
	return rest.toQueue(ctx, r.Queue)
}

// IsOfCluster reports whether a route's notice says that messages can go to another node.
func IsOfCluster(n report.Notice) bool { return n.Code == "OTHER_NODE" || n.Code == "PEER_NOT_CHECKED" }

// followConsumers is for messages that have arrived in a queue of this node. They follow
// a consumer to another if the settings allow, and are otherwise stranded.
func (b *branch) followConsumers(ctx context.Context, q broker.QueueConfig) error {
	if b.via != nil {
		return nil
	}
	remotes, err := b.view.Remotes(ctx, q.Address)
	if err != nil || len(remotes) == 0 {
		return err
	}
	settings, err := b.view.Settings(ctx, q.Address)
	if err != nil {
		return err
	}
	remedy := WhyNotRedistributed(q.QueueRef, b.view.ClusterConnections(), settings.RedistributionDelay)
	for _, r := range remotes {
		waitsFor := q.Consumers == 0 && r.Queue.Consumers > 0
		switch {
		case r.Node != nil && r.Queue.RoutingName() != q.RoutingName():
		case remedy == "" && (waitsFor || r.Node == nil && q.Consumers == 0):
			if err := b.where(b.filter(r.Queue.Filter)).later(ctx, r); err != nil {
				return err
			}
		case remedy == "":
			b.route.Later = append(b.route.Later, b.arrivalAt(r))
		case waitsFor:
			b.route.Stranded = append(b.route.Stranded, Stranding{
				Queue: q.QueueRef, Remedy: remedy, Balanced: r.Balancing == broker.OnDemand,
				Cause: fmt.Sprintf("There is no consumer on %s, while there is on %s.", b.view.Describe(q.QueueRef), r.Node.Describe(r.Queue.QueueRef)),
			})
			return nil
		}
	}
	return nil
}

// later follows messages that are redistributed after they have arrived, which no receipt waits for.
func (b *branch) later(ctx context.Context, r Remote) error {
	earlier := len(b.route.Arrivals)
	err := b.toRemote(ctx, r)
	b.route.Later = append(b.route.Later, b.route.Arrivals[earlier:]...)
	b.route.Arrivals = b.route.Arrivals[:earlier]
	b.route.Later = append(b.route.Later, b.arrivalAt(r))
	return err
}

// arrivalAt is the arrival in a remote queue, whether or not its node can be read.
func (b *branch) arrivalAt(r Remote) Arrival {
	return Arrival{QueueConfig: r.Queue, Broker: r.Broker, Via: b.across(r).via, Part: b.part, Origin: b.origin()}
}

// straightTo is toQueue for a way that the cluster does not balance. It warns if that strands the messages.
func (b *branch) straightTo(ctx context.Context, q broker.QueueConfig) error {
	err := b.toQueue(ctx, q)
	b.warnOfStranding(q, func(Stranding) bool { return true })
	return err
}

func (b *branch) warnOfStranding(in broker.QueueConfig, applies func(Stranding) bool) {
	for _, s := range b.route.Stranded {
		if s.Queue == in.QueueRef && applies(s) {
			b.notify(report.Warnf("MESSAGES_STRANDED", "%s What arrives on this node stays there. %s", s.Cause, s.Remedy))
		}
	}
}

// WhyNotRedistributed names every setting that keeps a queue's messages on its node, or returns "".
func WhyNotRedistributed(q broker.QueueRef, connections []broker.ClusterConnection, delay int64) string {
	if q.RoutingType == broker.Anycast && q.Name != q.Address {
		return "The broker does not redistribute from an anycast queue that is named otherwise than its address, " +
			"whatever its redistribution-delay. Attach a consumer on this node, or name the queue as its address."
	}
	var changes []string
	at := slices.IndexFunc(connections, func(c broker.ClusterConnection) bool { return c.Covers(q.Address) })
	if at < 0 {
		changes = append(changes, fmt.Sprintf("add %q to the address of a cluster connection", q.Address))
	} else {
		c := connections[at]
		if !c.Balancing.Redistributes() {
			changes = append(changes, fmt.Sprintf("change message-load-balancing of the cluster connection %q from %s to ON_DEMAND or OFF_WITH_REDISTRIBUTION", c.Name, c.Balancing))
		}
		if c.MaxHops == 0 {
			changes = append(changes, fmt.Sprintf("raise max-hops of the cluster connection %q to 1", c.Name))
		}
	}
	if delay < 0 {
		changes = append(changes, fmt.Sprintf("set redistribution-delay to 0 or more in the address-settings of %q", q.Address))
	}
	if len(changes) == 0 {
		return ""
	}
	return "For the messages to follow, " + strings.Join(changes, ", and ") + ". The broker then moves them once a consumer next attaches there."
}
