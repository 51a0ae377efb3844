package broker

import (
	"context"
	"maps"
	"slices"
)

// Intake is a queue with the rules by which it keeps or drops what is routed to it.
type Intake struct {
	Queue
	Enabled            bool
	PurgeOnNoConsumers bool
	// RingSize is the most that a ring queue keeps, and below 1 for any other.
	RingSize int64
	// LastValueKey is the property by which a last-value queue replaces messages.
	LastValueKey string
}

type intakeAttributes struct {
	queueAttributes
	Enabled, PurgeOnNoConsumers, LastValue bool
	RingSize                               int64
	LastValueKey                           string
}

func (id *identity) intakeAttributeNames() []string {
	return append(id.queueAttributeNames(), "Enabled", "PurgeOnNoConsumers", "LastValue", "RingSize", "LastValueKey")
}

func (a intakeAttributes) intake(ref QueueRef) Intake {
	if a.LastValue && a.LastValueKey == "" {
		a.LastValueKey = LastValueProperty
	}
	return Intake{a.queue(ref), a.Enabled, a.PurgeOnNoConsumers, a.RingSize, a.LastValueKey}
}

// IntakesOf reads the given queues with their rules, in one request. It answers
// NotFound if one is gone.
func (r *Reader) IntakesOf(ctx context.Context, refs ...QueueRef) ([]Intake, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, calls := make([]intakeAttributes, len(refs)), make([]*call, len(refs))
	for i, ref := range refs {
		calls[i] = id.queue(ref).attributes(&read[i], id.intakeAttributeNames()...)
	}
	if err := r.c.read(ctx, calls...); err != nil {
		return nil, err
	}
	intakes := make([]Intake, len(refs))
	for i, ref := range refs {
		intakes[i] = read[i].intake(ref)
	}
	return intakes, nil
}

// Intakes reads the queues of an address with their rules, by name.
func (r *Reader) Intakes(ctx context.Context, address string) ([]Intake, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, err := readAll[intakeAttributes](ctx, r.c.read, id.queues(quoted(address), anyValue), id.intakeAttributeNames())
	var intakes []Intake
	for _, name := range slices.Sorted(maps.Keys(read)) {
		intakes = append(intakes, read[name].intake(refOf(name)))
	}
	return intakes, err
}
