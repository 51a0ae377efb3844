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

// Intake reads one queue with its rules.
func (r *Reader) Intake(ctx context.Context, q QueueRef) (Intake, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Intake{}, err
	}
	var read intakeAttributes
	if err := r.c.read(ctx, id.queue(q).attributes(&read, id.intakeAttributeNames()...)); err != nil {
		return Intake{}, err
	}
	return read.intake(q), nil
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
