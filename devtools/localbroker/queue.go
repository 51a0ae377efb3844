package localbroker

import (
	"cmp"
	"context"
	"encoding/json"
)

// Queue describes a queue to create. With only a Name, it is a durable anycast
// queue on an address of that name.
type Queue struct {
	Name               string
	Address            string
	Multicast          bool
	Filter             string
	Disabled           bool
	PurgeOnNoConsumers bool
	RingSize           int
	LastValueKey       string
	NonDestructive     bool
	AutoDelete         bool
	NonDurable         bool
	Temporary          bool // implies NonDurable
}

// CreateQueue creates a queue, and its address if need be. It fails if the
// queue exists.
func (b *Broker) CreateQueue(ctx context.Context, q Queue) error {
	config := map[string]any{
		"name":                  q.Name,
		"address":               cmp.Or(q.Address, q.Name),
		"routing-type":          "ANYCAST",
		"auto-create-address":   true,
		"enabled":               !q.Disabled,
		"purge-on-no-consumers": q.PurgeOnNoConsumers,
		"durable":               !q.NonDurable && !q.Temporary,
		"temporary":             q.Temporary,
	}
	if q.Multicast {
		config["routing-type"] = "MULTICAST"
	}
	if q.Filter != "" {
		config["filter-string"] = q.Filter
	}
	if q.NonDestructive {
		config["non-destructive"] = true
	}
	if q.AutoDelete {
		config["auto-delete"] = true
	}
	if q.RingSize != 0 {
		config["ring-size"] = q.RingSize
	}
	if q.LastValueKey != "" {
		config["last-value-key"] = q.LastValueKey
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return b.Exec(ctx, b.BrokerMBean(), "createQueue(java.lang.String)", nil, string(text))
}

// Depth returns the queue's MessageCount, which includes scheduled messages
// and those in flight.
func (b *Broker) Depth(ctx context.Context, queue string) (int, error) {
	mbean, err := b.QueueMBean(ctx, queue)
	if err != nil {
		return 0, err
	}
	var depth int
	err = b.Read(ctx, mbean, "MessageCount", &depth)
	return depth, err
}
