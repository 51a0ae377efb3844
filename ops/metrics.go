package ops

import (
	"context"
	"sync"

	"fletch/broker"
	"fletch/bulk"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/watch"
)

// Metrics is what a scrape shows one caller. No broker is asked for it.
type Metrics struct {
	Brokers []BrokerMetrics
	// Queues leaves out internal queues, and stale samples: a scrape would date them now.
	Queues []*watch.Sample
	// BulkActions counts the stored actions, and UnderWay lists those that have
	// not ended. Both are empty while the database is away.
	BulkActions map[BulkGroup]int
	UnderWay    []*bulk.Action
}

// BrokerMetrics has no InDoubt for a caller who may not view all of the broker's queues.
type BrokerMetrics struct {
	*Broker
	Traffic broker.Traffic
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
	m := &Metrics{BulkActions: map[BulkGroup]int{}}
	for _, at := range s.gate.VisibleBrokers(rights) {
		b := newBroker(at)
		if !rights.Allows(policy.BrokerView, at.Place("", "")) {
			b.InDoubt = nil
		}
		m.Brokers = append(m.Brokers, BrokerMetrics{b, at.Traffic()})
		visible := at.Viewable(rights)
		for _, sample := range at.Poller.Sorted(watch.ByName) {
			if !sample.Stale && !sample.Internal && visible.Has(sample.Name, sample.Address) {
				m.Queues = append(m.Queues, sample)
			}
		}
	}
	if err := s.bulkTally.show(ctx, s.bulk, rights, m); err != nil && ctx.Err() == nil {
		s.log.Warn("the metrics lack the bulk actions", "error", err)
	}
	return m, nil
}

// bulkTally counts the stored actions, and for each scrape reads only those
// that have changed. The zero bulkTally is ready.
type bulkTally struct {
	mu       sync.Mutex
	revision int64
	counts   map[tallied]int
	// stateOf and underWay are by each action's position.
	stateOf  map[int64]bulk.State
	underWay map[int64]*bulk.Action
}

type tallied struct {
	place policy.Place
	kind  bulk.Kind
	state bulk.State
}

func (t *bulkTally) show(ctx context.Context, actions *bulk.Manager, rights *policy.Rights, m *Metrics) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed, err := actions.Since(ctx, t.revision)
	if err != nil {
		return err
	}
	for _, a := range changed {
		t.note(a)
	}
	for key, n := range t.counts {
		if rights.Allows(policy.BrokerView, key.place) {
			m.BulkActions[BulkGroup{key.place.Environment, key.place.Broker, key.kind, key.state}] += n
		}
	}
	for _, a := range t.underWay {
		if rights.Allows(policy.BrokerView, bulkPlace(a)) {
			m.UnderWay = append(m.UnderWay, a)
		}
	}
	return nil
}

func (t *bulkTally) note(a *bulk.Action) {
	if t.counts == nil {
		t.counts, t.stateOf, t.underWay = map[tallied]int{}, map[int64]bulk.State{}, map[int64]*bulk.Action{}
	}
	if before, known := t.stateOf[a.Position]; known {
		t.counts[tallied{bulkPlace(a), a.Kind, before}]--
	}
	t.counts[tallied{bulkPlace(a), a.Kind, a.State}]++
	t.revision, t.stateOf[a.Position], t.underWay[a.Position] = a.Revision, a.State, a
	if a.State.Final() {
		delete(t.underWay, a.Position)
	}
}
