package ops

import (
	"context"
	"math"
	"slices"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/watch"
)

// Metrics is what a scrape shows one caller. No broker is asked for it.
type Metrics struct {
	Brokers []BrokerMetrics
	// Queues leaves out internal queues, and stale samples: a scrape would date them now.
	Queues []*watch.Sample
	// Findings has those that need a person.
	Findings []*finding.Finding
	// BulkActions counts the stored actions, and UnderWay lists those that have
	// not ended. Both are empty while the database is away.
	BulkActions map[BulkGroup]int
	UnderWay    []*bulk.Action
}

// BrokerMetrics has no InDoubt for a caller who may not view all of the broker's queues.
type BrokerMetrics struct {
	*Broker
	Traffic broker.Traffic
	// Up is set while its state is Active.
	Up bool
	// VisibleLinks is empty while their state is not known.
	VisibleLinks []broker.Link
}

// BulkGroup is what bulk actions are counted by.
type BulkGroup struct {
	Environment, Broker string
	Kind                bulk.Kind
	State               bulk.State
}

// Metrics needs broker.view somewhere, and shows what that covers.
func (s *Service) Metrics(ctx context.Context, c policy.Caller) (*Metrics, error) {
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	if !rights.Anywhere(policy.BrokerView) {
		return nil, gate.Forbidden(policy.BrokerView, policy.Place{})
	}
	everything, err := newQueuePicker(QueueFilter{}, watch.ByName)
	if err != nil {
		return nil, err
	}
	m := &Metrics{BulkActions: map[BulkGroup]int{}, Findings: s.firstFindings(math.MaxInt, rights, everything, finding.Warning)}
	for _, at := range s.gate.VisibleBrokers(rights) {
		b := newBroker(at)
		if !rights.Allows(policy.BrokerView, at.Place("", "")) {
			b.InDoubt = nil
		}
		shown := BrokerMetrics{Broker: b, Traffic: at.Traffic(), Up: s.standing(rights, b).State == broker.Active}
		if n := (neighbourhood{s.gate, rights, at, b.Health}); n.unknown() == nil {
			shown.VisibleLinks = n.links()
		}
		m.Brokers = append(m.Brokers, shown)
		visible := at.Viewable(rights)
		for _, sample := range at.Poller.Sorted(watch.ByName) {
			if !sample.Stale && !sample.Internal && visible.Has(sample.Name, sample.Address) {
				m.Queues = append(m.Queues, sample)
			}
		}
	}
	if err := s.addBulkActions(ctx, rights, m); err != nil && ctx.Err() == nil {
		s.log.Warn("the metrics lack the bulk actions", "error", err)
	}
	return m, nil
}

// addBulkActions adds nothing unless it can add all.
func (s *Service) addBulkActions(ctx context.Context, rights *policy.Rights, m *Metrics) error {
	counts, err := s.bulkCounts(ctx, rights)
	if err != nil {
		return err
	}
	underWay, _, err := s.bulk.Current(ctx)
	if err != nil {
		return err
	}
	for _, c := range counts {
		if rights.Allows(policy.BrokerView, countPlace(c)) {
			m.BulkActions[BulkGroup{c.Environment, c.Broker, c.Kind, c.State}] += c.Actions
		}
	}
	m.UnderWay = slices.DeleteFunc(underWay, func(a *bulk.Action) bool { return !rights.Allows(policy.BrokerView, bulkPlace(a)) })
	return nil
}

// bulkCounts returns the counts of whole brokers, and of each queue where the caller may view only some.
func (s *Service) bulkCounts(ctx context.Context, rights *policy.Rights) ([]bulk.Count, error) {
	counts, err := s.bulk.BrokerCounts(ctx)
	if err != nil {
		return nil, err
	}
	partly := map[policy.Place]bool{}
	for _, c := range counts {
		if !rights.Allows(policy.BrokerView, countPlace(c)) && rights.On(policy.BrokerView, c.Environment, c.Broker).Any() {
			partly[countPlace(c)] = true
		}
	}
	for place := range partly {
		ofQueues, err := s.bulk.QueueCounts(ctx, place.Environment, place.Broker)
		if err != nil {
			return nil, err
		}
		counts = append(counts, ofQueues...)
	}
	return counts, nil
}

func countPlace(c bulk.Count) policy.Place {
	return policy.Place{Environment: c.Environment, Broker: c.Broker, Queue: c.Queue, Address: c.Address}
}
