package route_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fletch/broker"
	"fletch/ops/route"
	"fletch/report"
	"fletch/selector"
)

// table is a broker written down: a route.View with no connection.
type table struct {
	queues  []queue
	diverts []broker.Divert
	// settings is by address.
	settings map[string]broker.Settings

	// These are for a node of a cluster.
	name      string
	peer      *table
	balancing broker.Balancing
	silent    bool
}

// queue is one row of a table. With no more than a name it is a plain anycast queue on an address of that name.
type queue struct {
	name, address, filter, lastValueKey    string
	multicast, disabled, purges, transient bool
	ringSize                               int64
	consumers                              int
	holds                                  []broker.Message
}

func (q queue) config() broker.QueueConfig {
	ref := broker.QueueRef{Name: q.name, Address: q.address, RoutingType: broker.Anycast}
	if q.address == "" {
		ref.Address = q.name
	}
	if q.multicast {
		ref.RoutingType = broker.Multicast
	}
	counters := broker.Counters{Depth: int64(len(q.holds)), Consumers: q.consumers}
	return broker.QueueConfig{
		Queue:   broker.Queue{QueueRef: ref, Incarnation: 1, Durable: !q.transient, Filter: q.filter, Counters: counters},
		Enabled: !q.disabled, PurgeOnNoConsumers: q.purges, RingSize: q.ringSize, LastValueKey: q.lastValueKey,
	}
}

func (t table) Broker() string { return t.name }

func (t table) ClusterConnections() []broker.ClusterConnection {
	return []broker.ClusterConnection{{Name: "c", Balancing: t.balancing, MaxHops: 1}}
}

func (t table) Remotes(ctx context.Context, address string) (remotes []route.Remote, _ error) {
	if t.peer == nil {
		return nil, nil
	}
	queues, err := t.peer.QueuesOn(ctx, address)
	for _, q := range queues {
		r := route.Remote{Link: link, Balancing: t.balancing, Broker: t.peer.name, Node: t.peer, Queue: q}
		if t.peer.silent {
			r.Node, r.Unread, r.Queue = nil, "a silent node", broker.QueueConfig{Queue: broker.Queue{QueueRef: broker.QueueRef{Name: address, Address: address}}}
		}
		remotes = append(remotes, r)
	}
	return remotes, err
}

const linkName = "$.artemis.internal.sf.c.01234567-0123-0123-0123-0123456789ab"

var link = broker.QueueRef{Name: linkName, Address: linkName}

func (table) Version() broker.Version { return broker.Version{2, 57, 0} }

func (table) Wildcards() broker.Wildcards {
	return broker.Wildcards{Delimiter: ".", AnyWords: "#", SingleWord: "*"}
}

func (t table) Queue(_ context.Context, name string) (broker.QueueConfig, error) {
	for _, q := range t.queues {
		if q.name == name {
			return q.config(), nil
		}
	}
	return broker.QueueConfig{}, broker.NoQueue("table", name)
}

func (t table) QueuesOn(_ context.Context, address string) (found []broker.QueueConfig, _ error) {
	for _, q := range t.queues {
		if q.config().Address == address {
			found = append(found, q.config())
		}
	}
	return found, nil
}

func (t table) Address(_ context.Context, name string) (broker.Address, error) {
	address := broker.Address{Name: name, Settings: t.settings[name]}
	for _, q := range t.queues {
		if t.Wildcards().Covers(q.config().Address, name) {
			address.Queues = append(address.Queues, q.name)
		}
	}
	if len(address.Queues) == 0 {
		return broker.Address{}, report.Errorf(report.NotFound, "There is no address %q.", name)
	}
	return address, nil
}

func (t table) Settings(_ context.Context, address string) (broker.Settings, error) {
	return t.settings[address], nil
}

func (t table) Diverts(context.Context) ([]broker.Divert, error) { return t.diverts, nil }

func (t table) Holds(_ context.Context, ref broker.QueueRef, match selector.Selector) (bool, error) {
	at := slices.IndexFunc(t.queues, func(q queue) bool { return q.name == ref.Name })
	return anyMatches(t.queues[at].holds, match), nil
}

func (table) Mention(kind, name string) string { return fmt.Sprintf("the %s %q", kind, name) }

func (t table) Describe(q broker.QueueRef) string {
	return strings.TrimSuffix("the queue "+strconv.Quote(q.Name)+" on "+t.name, " on ")
}

func anyMatches(messages []broker.Message, match selector.Selector) bool {
	return slices.ContainsFunc(messages, func(m broker.Message) bool {
		matches, _ := match.Matches(m.SelectorValue)
		return matches
	})
}

// message is a durable one with String properties, given as names and values in turn.
func message(properties ...string) broker.Message {
	m := broker.Message{Durable: true}
	for pair := range slices.Chunk(properties, 2) {
		m.Properties = append(m.Properties, broker.Property{Name: pair[0], Type: broker.StringProperty, Value: &pair[1], Complete: true})
	}
	return m
}

var source = queue{name: "source"}.config().QueueRef

// waiting is the cargo of these messages in the queue "source".
func waiting(messages ...broker.Message) route.Cargo {
	cargo := route.Cargo{
		From: source, Address: source.Address, Count: int64(len(messages)), Durable: true,
		Some: func(condition selector.Selector) (bool, error) { return anyMatches(messages, condition), nil },
	}
	if len(messages) == 1 {
		cargo.Message = &messages[0]
	}
	return cargo
}

// scheduled is cargo on which no condition can be tested.
func scheduled() route.Cargo {
	cargo := waiting(message())
	cargo.Some = nil
	return cargo
}

func fresh(properties ...string) route.Cargo { return route.NewMessage(message(properties...), "") }

func moves(from, to, filter string) broker.Divert {
	d := copies(from, to, filter)
	d.Exclusive = true
	return d
}

func copies(from, to, filter string) broker.Divert {
	return broker.Divert{Name: from + "-to-" + to, SourceAddress: from, ForwardingAddress: to, Filter: filter, RoutingType: broker.Strip}
}

// limited is the settings of an address that is full with so many messages.
func limited(address, policy string, messages int64) map[string]broker.Settings {
	var settings broker.Settings
	settings.AddressFullMessagePolicy, settings.MaxSizeMessages = policy, messages
	return map[string]broker.Settings{address: settings}
}
