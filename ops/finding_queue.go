package ops

import (
	"context"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/ops/finding"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// examination reads, for one queue and now, what the findings of the estate take from the shared samples.
type examination struct {
	reader gate.Reader
	view   route.View
	poller *watch.Poller

	queue   finding.Queue
	address finding.Address
	// unchecked has a notice for each thing that could not be read.
	unchecked []report.Notice
}

// QueueFindings says why a queue may be stuck or silent. A healthy one has none. It takes no management lock.
func (s *Service) QueueFindings(ctx context.Context, c policy.Caller, q *Queue) ([]report.Notice, error) {
	ctx = broker.ForRow(ctx, q.list)
	rights, err := s.policy.Rights(c)
	if err != nil {
		return nil, err
	}
	e := &examination{poller: q.broker.Poller, address: finding.Address{Name: q.Stats.Address}}
	if e.reader, err = s.gate.Read(c, q.broker, q.place(), policy.BrokerView); err != nil {
		return nil, err
	}
	if e.view, err = s.gate.ReadView(c, q.broker, q.place()); err != nil {
		return nil, err
	}
	if e.queue.Sample, err = q.current(ctx); err != nil {
		return nil, err
	}
	facts := s.brokerFacts(q.broker)
	if why := facts.TopologyUnread; why != nil {
		e.checked("its links and its replica", why)
	}
	e.checked("its deliveries", e.readDeliveries(ctx))
	e.checked("its diverts", e.readArrivals(ctx))
	e.checked("transactions in doubt", e.readTransactions(ctx))
	e.checked("its address", e.readAddress(ctx))

	var notices []report.Notice
	for _, f := range s.findingsOn(q.broker).examiner.Explain(facts, e.address, e.queue) {
		notices = append(notices, f.For(&findingViewer{s.gate, rights}).Notice())
	}
	return append(notices, e.unchecked...), ctx.Err()
}

// checked keeps one check that fails from hiding what the others find.
func (e *examination) checked(what string, err error) {
	if err != nil {
		e.unchecked = append(e.unchecked, report.Warnf("NOT_CHECKED", "fletch could not check %s. %s", what, report.Explain(err)))
	}
}

func (e *examination) readDeliveries(ctx context.Context) error {
	q := &e.queue
	paused, err := e.reader.Paused(ctx, q.QueueRef)
	if err != nil {
		return err
	}
	q.IsPaused = &paused
	q.Held, err = e.reader.HeldByTransactions(ctx, q.QueueRef)
	if err == nil && q.Consumers > 0 && q.Depth > q.Scheduled {
		q.Clients, err = e.reader.Consumers(ctx, q.QueueRef)
	}
	return err
}

func (e *examination) readArrivals(ctx context.Context) error {
	configs, err := e.reader.QueueConfigs(ctx, e.queue.QueueRef)
	if err != nil {
		return err
	}
	e.queue.HasRules = configs[0].Rules()
	e.address.Diverts, err = route.DivertsFrom(ctx, e.view, e.address.Name)
	return err
}

func (e *examination) readTransactions(ctx context.Context) error {
	transactions, err := e.reader.Transactions(ctx)
	e.address.SentInDoubt = broker.SendsByAddress(transactions)[e.address.Name]
	return err
}

func (e *examination) readAddress(ctx context.Context) error {
	a := &e.address
	address, err := e.reader.Address(ctx, a.Name)
	if err != nil {
		return err
	}
	a.Settings, a.Load = &address.Settings, address.Load()
	if inspection := e.poller.Inspection(); inspection != nil && inspection.Addresses[a.Name] != nil {
		a.Load.BlockedViaManagement = inspection.Addresses[a.Name].BlockedViaManagement
	}
	a.Queues = []*watch.Sample{e.queue.Sample}
	for _, name := range address.Queues {
		if s := e.poller.Sample(name); s != nil && s.Address == a.Name && name != e.queue.Name {
			a.Queues = append(a.Queues, s)
		}
	}
	slices.SortFunc(a.Queues, func(a, b *watch.Sample) int { return strings.Compare(a.Name, b.Name) })

	if a.LosesDeadLetters, err = e.loses(ctx, route.DeadLetterSink(address)); err != nil {
		return err
	}
	expiry, err := route.ExpirySink(ctx, e.view, address, address.Name)
	if err != nil {
		return err
	}
	a.LosesExpired, err = e.loses(ctx, expiry)
	return err
}

// loses reports whether none of the queue's messages would be kept at a dead-letter or expiry address.
func (e *examination) loses(ctx context.Context, sink route.Sink) (bool, error) {
	cargo := route.AnyMessages()
	cargo.Address = e.address.Name
	found, err := route.Follow(ctx, e.view, cargo, route.ToSink(sink))
	return err == nil && len(found.Arrivals) == 0, err
}
