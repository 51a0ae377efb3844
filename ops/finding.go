package ops

import (
	"context"
	"slices"
	"strconv"
	"time"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/ops/route"
	"fletch/policy"
	"fletch/report"
	"fletch/watch"
)

// examination collects the reasons why one queue may not be moving, or not receiving.
type examination struct {
	reader   gate.Reader
	view     route.View
	around   neighbourhood
	queue    *watch.Sample
	findings []report.Notice
}

func (e *examination) find(notice report.Notice) { e.findings = append(e.findings, notice) }

// Findings says why a queue may be stuck or silent. A healthy one has none. It takes no management lock.
func (s *Service) Findings(ctx context.Context, c policy.Caller, q *Queue) (_ []report.Notice, err error) {
	ctx = broker.ForRow(ctx, q.list)
	e := &examination{}
	if e.reader, err = s.gate.Read(c, q.broker, q.place(), policy.BrokerView); err != nil {
		return nil, err
	}
	if e.view, err = s.gate.ReadView(c, q.broker, q.place()); err != nil {
		return nil, err
	}
	if e.queue, err = q.current(ctx); err != nil {
		return nil, err
	}
	if e.around, err = s.neighbourhood(c, q.broker); err != nil {
		return nil, err
	}
	e.findings = slices.Concat(e.around.splitBrain(), e.around.linksDown(e.queue), replicaBehind(e.around.health, e.queue))
	if why := e.around.health.TopologyUnread; why != nil {
		e.checked("its links and its replica", why)
	}
	_, mayNotViewDiverts := s.gate.Read(c, q.broker, q.broker.Place("", ""), policy.BrokerView)
	e.checked("its deliveries", e.deliveries(ctx, s.stalledAfter))
	e.checked("its diverts", e.arrivals(ctx, mayNotViewDiverts == nil))
	e.checked("transactions in doubt", e.transactions(ctx))
	e.checked("its address", e.address(ctx))
	return e.findings, ctx.Err()
}

// checked keeps one check that fails from hiding what the others find.
func (e *examination) checked(what string, err error) {
	if err != nil {
		e.find(report.Warnf("NOT_CHECKED", "fletch could not check %s. %s", what, report.Explain(err)))
	}
}

// deliveries asks why messages may not be leaving.
func (e *examination) deliveries(ctx context.Context, stalledAfter time.Duration) error {
	q := e.queue
	paused, err := e.reader.Paused(ctx, q.QueueRef)
	if err != nil {
		return err
	}
	held, err := e.reader.HeldByTransactions(ctx, q.QueueRef)
	if paused {
		e.find(report.Warnf("QUEUE_PAUSED", "The queue, or its whole address, is paused, so it delivers nothing. Resume it with queueResume."))
	}
	switch still := q.Time.Sub(q.StillSince); {
	case q.Depth > 0 && q.Scheduled == q.Depth:
		e.find(report.Infof("ALL_SCHEDULED", "Every message in the queue is scheduled, or waits out a redelivery delay. `scheduled` lists them, and bulkDeliverNow makes them due."))
	case q.Consumers == 0 && q.Waiting() > 0:
		e.checked("its redistribution", e.unconsumed(ctx))
	case !paused && !q.StillSince.IsZero() && still >= stalledAfter && q.Waiting()+q.InFlight > held:
		e.find(report.Warnf("CONSUMERS_STALLED",
			"The queue has %s, and %d in flight and %d waiting, but nothing has been acknowledged for at least %s. They may hang, never commit, or select none of these messages.",
			report.Plural(q.Consumers, "consumer"), q.InFlight, q.Waiting(), still.Round(time.Second)))
	}
	if held > 0 {
		e.find(report.Warnf("HELD_BY_TRANSACTION", "Transactions in doubt have received %s of this queue, which nothing else can reach until they are resolved. The broker's `transactions` lists them.", report.Plural(held, "message")))
	}
	return err
}

// unconsumed says what to do about a backlog with no consumer.
func (e *examination) unconsumed(ctx context.Context) (err error) {
	q, topology := e.queue, e.around.health.Topology
	if len(topology.LinksFrom(&q.Queue)) > 0 {
		return nil // its consumer is the link, which has a finding of its own
	}
	if consumedOn := e.around.consumedOn(q); len(consumedOn) > 0 {
		var address broker.Address
		address, err = e.reader.Address(ctx, q.Address)
		finding, isStranded := stranded(q, consumedOn, topology, address.RedistributionDelay)
		if err == nil && isStranded {
			e.find(finding)
			return nil
		}
	}
	e.find(report.Warnf("NO_CONSUMER", "The queue has a backlog of %s and no consumer. Start one, or check that it uses this name.", report.Plural(q.Waiting(), "message")))
	return err
}

// arrivals asks why messages may not be coming.
func (e *examination) arrivals(ctx context.Context, nameDiverts bool) error {
	q := e.queue
	configs, err := e.reader.QueueConfigs(ctx, q.QueueRef)
	if err != nil {
		return err
	}
	if why := route.WhyDrops(configs[0]); why != "" {
		e.find(report.Warnf("DROPS_ARRIVALS", "The queue %s.", why))
	}
	diverts, err := route.DivertsFrom(ctx, e.view, q.Address)
	if err != nil {
		return err
	}
	for _, d := range diverts {
		name, what := "A divert that you may not view", "every message"
		if nameDiverts {
			name = "The divert " + strconv.Quote(d.Name)
		}
		if d.Filter != "" {
			what = "the messages that match its filter"
		}
		if d.Exclusive {
			e.find(report.Warnf("DIVERTED", "%s moves %s away from the address %q, so this queue goes without.", name, what, q.Address))
		} else if d.TakesTurnsWith(q.QueueRef) {
			e.find(report.Warnf("SHARES_TRAFFIC", "%s has this queue's routing name, so it takes turns with the queue instead of copying. Create it again with another routing name.", name))
		}
	}
	return nil
}

// transactions asks whether messages for the queue wait for a commit.
func (e *examination) transactions(ctx context.Context) error {
	transactions, err := e.reader.Transactions(ctx)
	// The broker lists a send once for each queue that it would reach.
	sends := map[int64]bool{}
	for _, t := range transactions {
		for _, m := range t.Sends {
			if broker.BareAddress(m.Address) == e.queue.Address {
				sends[m.ID] = true
			}
		}
	}
	if len(sends) > 0 {
		e.find(report.Warnf("SENT_BY_TRANSACTION", "Transactions in doubt hold %s for this queue's address, which will arrive only if they are committed.", report.Plural(len(sends), "message")))
	}
	return err
}

// address asks what the address's state and settings do to the queue.
func (e *examination) address(ctx context.Context) error {
	address, err := e.reader.Address(ctx, e.queue.Address)
	if err != nil {
		return err
	}
	if address.DiskFull() {
		e.find(report.Warnf("DISK_FULL", "The broker's disk is over max-disk-usage, so producers are blocked or refused, and an address whose policy is DROP loses what is moved or dead-lettered there. Free some space, or let the queues drain."))
	}
	if address.Paging {
		e.find(report.Warnf("PAGING", "The address %q is paging: its memory is full, so new messages go to disk. Delivery is slower, ignores priority there, and a consumer's selector does not see them. Let its queues drain.", address.Name))
	}
	usable, err := e.usable(ctx, route.DeadLetterSink(address))
	if err != nil {
		return err
	}
	if !usable {
		e.find(report.Warnf("NO_DEAD_LETTER_ADDRESS", "The queue has no dead-letter address with a queue that keeps messages, so one whose deliveries keep failing is dropped. Set dead-letter-address, and give it a queue."))
	}
	expiry, err := route.ExpirySink(ctx, e.view, address, address.Name)
	if err != nil {
		return err
	}
	usable, err = e.usable(ctx, expiry)
	if err == nil && !usable {
		e.find(report.Warnf("NO_EXPIRY_ADDRESS", "The queue has no expiry address with a queue that keeps messages, so one whose time to live passes is dropped. Set expiry-address, and give it a queue."))
	}
	return err
}

// usable reports whether any of the queue's messages would be kept at a dead-letter or expiry address.
func (e *examination) usable(ctx context.Context, sink route.Sink) (bool, error) {
	cargo := route.AnyMessages()
	cargo.Address = e.queue.Address
	found, err := route.Follow(ctx, e.view, cargo, route.ToSink(sink))
	return len(found.Arrivals) > 0, err
}
