package watch

import (
	"context"
	"maps"
	"slices"

	"fletch/broker"
	"fletch/report"
)

const (
	// consumersPerRound spaces out the list of all consumers.
	consumersPerRound = 200
	// suspectsPerRound bounds the queues whose consumers are read in between.
	suspectsPerRound = 5
	// mostHolding bounds the queues of which it is asked what transactions hold of them.
	mostHolding = 50
)

// InDoubt is what the transactions hold that have been in doubt over two sweeps. Any is for a moment.
type InDoubt struct {
	// Held counts received messages by queue, and Sent the sent ones by address.
	Held map[string]int64
	Sent map[string]int
}

func (in *inspector) readConsumers(ctx context.Context, samples []*Sample, next *Inspection) error {
	var suspects candidates
	attached, hasWork := 0, false
	for _, s := range samples {
		attached += s.Consumers
		hasWork = hasWork || !s.StillSince.IsZero()
		if in.isSuspect(s, next.Consumers[s.Name]) {
			suspects.busy = append(suspects.busy, s.Name)
		}
	}
	isDue := in.consumerAllowance.due(consumersPerRound)
	if !isDue || !hasWork {
		return in.readSuspects(ctx, in.suspectRota.next(suspects, suspectsPerRound), next)
	}
	in.consumerAllowance.spend(attached)
	all, err := in.reader.AllConsumers(ctx)
	if err != nil {
		return err
	}
	next.Consumers = map[string][]broker.Consumer{}
	for _, c := range all {
		next.Consumers[c.Queue] = append(next.Consumers[c.Queue], c)
	}
	return nil
}

// isSuspect reports whether a queue with work, or one of its consumers, has gone a sweep with no acknowledgement.
func (in *inspector) isSuspect(s *Sample, consumers []broker.Consumer) bool {
	isStill := func(c broker.Consumer) bool { return c.Stalled(in.interval) }
	return !s.StillSince.IsZero() && s.Time.Sub(s.StillSince) >= in.interval || slices.ContainsFunc(consumers, isStill)
}

func (in *inspector) readSuspects(ctx context.Context, names []string, next *Inspection) error {
	if len(names) == 0 {
		return nil
	}
	byQueue := map[string][]broker.Consumer{}
	maps.Copy(byQueue, next.Consumers)
	next.Consumers = byQueue
	for _, q := range in.table.refs(names) {
		consumers, err := in.reader.Consumers(ctx, q)
		if err != nil && !report.Is(err, report.NotFound) {
			return err
		}
		byQueue[q.Name] = consumers
	}
	return nil
}

// readInDoubt reads the transactions, which is dear, only when those that last have changed.
func (in *inspector) readInDoubt(ctx context.Context, samples []*Sample, prepared []string, next *Inspection) error {
	lasting := slices.DeleteFunc(slices.Clone(prepared), func(xid string) bool {
		_, wasThere := slices.BinarySearch(in.prepared, xid)
		return !wasThere
	})
	in.prepared = prepared
	if len(lasting) == 0 {
		in.lasting, next.InDoubt = nil, InDoubt{}
	}
	if slices.Equal(lasting, in.lasting) {
		return nil
	}

	transactions, err := in.reader.Transactions(ctx)
	if err != nil {
		return err
	}
	transactions = slices.DeleteFunc(transactions, func(t broker.Transaction) bool {
		_, lasts := slices.BinarySearch(lasting, t.XID)
		return !lasts
	})
	held, err := in.readHeld(ctx, samples, transactions)
	if err != nil {
		return err
	}
	in.lasting, next.InDoubt = lasting, InDoubt{Held: held, Sent: broker.SendsByAddress(transactions)}
	return nil
}

// readHeld asks the queues, since a transaction names only the address of what it has received.
func (in *inspector) readHeld(ctx context.Context, samples []*Sample, transactions []broker.Transaction) (map[string]int64, error) {
	addresses := map[string]bool{}
	for _, t := range transactions {
		for _, m := range t.Receives {
			addresses[broker.BareAddress(m.Address)] = true
		}
	}
	held := map[string]int64{}
	for _, s := range samples {
		if s.InFlight == 0 || !addresses[s.Address] || len(held) == mostHolding {
			continue
		}
		n, err := in.reader.HeldByTransactions(ctx, s.QueueRef)
		if err != nil && !report.Is(err, report.NotFound) {
			return nil, err
		}
		held[s.Name] = n
	}
	return held, nil
}
