package broker

import (
	"context"
	"maps"
	"slices"
)

// QueueConfig is a queue with the rules by which it keeps or drops what is routed to it.
type QueueConfig struct {
	Queue
	Enabled            bool
	PurgeOnNoConsumers bool
	// The broker deletes a Temporary queue with its client, and an AutoDelete one that is left with no consumer.
	Temporary, AutoDelete bool
	// RingSize is the most that a ring queue keeps, and below 1 for any other.
	RingSize int64
	// LastValueKey is the property by which a last-value queue replaces messages.
	LastValueKey string
}

// Replaces reports whether the queue can drop one message to take another.
func (q QueueConfig) Replaces() bool { return q.RingSize > 0 || q.LastValueKey != "" }

// Held is how many messages it has in all. The broker leaves those in flight out of a last-value queue's depth.
func (q QueueConfig) Held() int64 {
	if q.LastValueKey != "" {
		return q.Depth + q.InFlight
	}
	return q.Depth
}

type configAttributes struct {
	queueAttributes
	Enabled, PurgeOnNoConsumers, LastValue, AutoDelete bool
	RingSize                                           int64
	LastValueKey                                       string
}

func (id *identity) configAttributeNames() []string {
	return append(id.queueAttributeNames(), "Enabled", "PurgeOnNoConsumers", "LastValue", "RingSize", "LastValueKey", "AutoDelete")
}

func (a configAttributes) config(ref QueueRef) QueueConfig {
	if a.LastValue && a.LastValueKey == "" {
		a.LastValueKey = LastValueProperty
	}
	return QueueConfig{
		Queue: a.queue(ref), Enabled: a.Enabled, PurgeOnNoConsumers: a.PurgeOnNoConsumers,
		Temporary: a.Temporary, AutoDelete: a.AutoDelete, RingSize: a.RingSize, LastValueKey: a.LastValueKey,
	}
}

// QueueConfigs reads the given queues with their rules, in one request. It answers
// NotFound if one is gone.
func (r *Reader) QueueConfigs(ctx context.Context, refs ...QueueRef) ([]QueueConfig, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, calls := make([]configAttributes, len(refs)), make([]*call, len(refs))
	for i, ref := range refs {
		calls[i] = ofQueue(ref, func(q QueueRef) *call { return id.queue(q).attributes(&read[i], id.configAttributeNames()...) })
	}
	if err := r.c.read(ctx, calls...); err != nil {
		return nil, err
	}
	configs := make([]QueueConfig, len(refs))
	for i, ref := range refs {
		configs[i] = read[i].config(ref)
	}
	return configs, nil
}

// QueuesOn reads the queues of an address with their rules, by name.
func (r *Reader) QueuesOn(ctx context.Context, address string) ([]QueueConfig, error) {
	configs, err := onceForRows(ctx, r.c, "queues on "+address, func(ctx context.Context) ([]QueueConfig, error) {
		return r.queuesOn(ctx, address)
	})
	return slices.Clone(configs), err
}

func (r *Reader) queuesOn(ctx context.Context, address string) ([]QueueConfig, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, err := readAll[configAttributes](ctx, r.c.read, id.queues(quoted(address), anyValue), id.configAttributeNames())
	var configs []QueueConfig
	for _, name := range slices.Sorted(maps.Keys(read)) {
		configs = append(configs, read[name].config(refOf(name)))
	}
	return configs, err
}
