package server

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"fletch/broker"
	"fletch/memory"
	"fletch/ops"
	"fletch/report"
)

// serveMetrics answers a scrape with what its token may view.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	var shown *ops.Metrics
	caller, err := s.authenticate(r.Context(), r.Header.Get("Authorization"), s.proxies.clientAddress(r))
	if err == nil {
		shown, err = s.ops.Metrics(r.Context(), caller)
	}
	if err != nil {
		status := http.StatusForbidden
		if !report.Is(err, report.Forbidden) {
			status = signInStatus(w, err)
		}
		http.Error(w, s.engine.present(r.Context(), err).Message, status)
		return
	}
	own, ownErr := s.meters.registry.Gather() // before this scrape holds memory of its own
	account := s.budget.Open(memory.Request)
	defer account.Close()
	if err := account.Take(r.Context(), requestBytes+len(shown.Queues)*queueSeriesBytes+len(shown.Findings)*findingSeriesBytes); err != nil {
		http.Error(w, s.engine.present(r.Context(), err).Message, busyStatus(w))
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	watched := s.watchResponse(w, false)
	defer watched.finish() //nolint:errcheck // a client that has left needs no answer
	promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		all := slices.Concat(brokerFamilies(shown.Brokers), linkFamilies(shown.Brokers), queueFamilies(shown), findingFamilies(shown), bulkFamilies(shown), own)
		return slices.DeleteFunc(all, func(f *dto.MetricFamily) bool { return len(f.Metric) == 0 }), ownErr
	}), promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(watched, r)
}

// families is built directly: a registry would hash, check and sort each of tens of thousands of series.
type families []*dto.MetricFamily

type family struct{ *dto.MetricFamily }

func (all *families) gauge(name, help string) family {
	return all.add(name, help, dto.MetricType_GAUGE)
}

func (all *families) counter(name, help string) family {
	return all.add(name, help, dto.MetricType_COUNTER)
}

func (all *families) add(name, help string, kind dto.MetricType) family {
	f := &dto.MetricFamily{Name: &name, Help: &help, Type: &kind}
	*all = append(*all, f)
	return family{f}
}

func (f family) set(labels []*dto.LabelPair, value float64) {
	m := &dto.Metric{Label: labels}
	if f.GetType() == dto.MetricType_COUNTER {
		m.Counter = &dto.Counter{Value: &value}
	} else {
		m.Gauge = &dto.Gauge{Value: &value}
	}
	f.Metric = append(f.Metric, m)
}

// labels takes names and values in turn.
func labels(pairs ...string) []*dto.LabelPair {
	var all []*dto.LabelPair
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, &dto.LabelPair{Name: &pair[0], Value: &pair[1]})
	}
	return all
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func brokerFamilies(brokers []ops.BrokerMetrics) (all families) {
	up := all.gauge("fletch_broker_up", "1 while the broker answers and is active.")
	stale := all.gauge("fletch_broker_stale", "1 while the broker's queues cannot be listed, and their series are left out.")
	memory := all.gauge("fletch_broker_address_memory_usage_ratio", "The share of the broker's global-max-size that messages take.")
	disk := all.gauge("fletch_broker_disk_usage_ratio", "The share of the broker's disk that is used.")
	inDoubt := all.gauge("fletch_broker_transactions_in_doubt", "XA transactions that are prepared and not yet resolved.")
	calls := all.counter("fletch_broker_calls_total", "HTTP requests that fletch has made to the broker's Jolokia.")
	failed := all.counter("fletch_broker_call_failures_total", "Those calls that got no whole reply.")
	took := all.counter("fletch_broker_call_seconds_total", "The time that those calls took.")
	for _, b := range brokers {
		of := labels("broker", b.Name, "environment", b.Environment.Name)
		up.set(of, oneIf(b.Up))
		stale.set(of, oneIf(b.Unlisted != nil))
		if b.AddressMemoryUsage != nil {
			memory.set(of, *b.AddressMemoryUsage)
		}
		if b.DiskUsage != nil {
			disk.set(of, *b.DiskUsage)
		}
		if b.InDoubt != nil {
			inDoubt.set(of, float64(*b.InDoubt))
		}
		for kind, made := range map[string]broker.Requests{"read": b.Traffic.Reads, "write": b.Traffic.Writes} {
			of := slices.Concat(of, labels("kind", kind))
			calls.set(of, float64(made.Count))
			failed.set(of, float64(made.Failed))
			took.set(of, made.Took.Seconds())
		}
	}
	return all
}

func linkFamilies(brokers []ops.BrokerMetrics) (all families) {
	connected := all.gauge("fletch_link_connected", "1 while a cluster link, core bridge or mirror can carry messages.")
	backlog := all.gauge("fletch_link_backlog", "Messages in the queue that the link takes from.")
	inSync := all.gauge("fletch_broker_replica_in_sync", "1 while a broker that replicates has a backup that is in step.")
	for _, b := range brokers {
		of := labels("broker", b.Name, "environment", b.Environment.Name)
		if replica := b.KnownReplicaInSync(); replica != nil {
			inSync.set(of, oneIf(*replica))
		}
		for _, link := range b.VisibleLinks {
			of := slices.Concat(of, labels("kind", string(link.Kind), "link", link.Name, "peer", link.PeerID, "queue", link.Source.Name))
			connected.set(of, oneIf(link.Connected))
			if link.Backlog != nil {
				backlog.set(of, float64(*link.Backlog))
			}
		}
	}
	return all
}

func queueFamilies(m *ops.Metrics) (all families) {
	depth := all.gauge("fletch_queue_depth", "Messages in the queue, the scheduled ones and those in flight included.")
	scheduled := all.gauge("fletch_queue_scheduled", "Messages that wait for a time, or for a redelivery delay to pass.")
	inFlight := all.gauge("fletch_queue_in_flight", "Messages that a consumer has and has not acknowledged.")
	consumers := all.gauge("fletch_queue_consumers", "Consumers attached to the queue.")
	size := all.gauge("fletch_queue_size_bytes", "The size of all the queue's messages.")
	added := all.counter("fletch_queue_added_total", "Messages that have arrived.")
	acknowledged := all.counter("fletch_queue_acknowledged_total", "Messages consumed, moved or singly deleted.")
	expired := all.counter("fletch_queue_expired_total", "Messages that have expired.")
	killed := all.counter("fletch_queue_killed_total", "Messages dead-lettered, or deleted in bulk.")
	paused := all.gauge("fletch_queue_paused", "1 while the queue, or its address, holds back deliveries.")
	age := all.gauge("fletch_queue_oldest_age_seconds", "The age of the message at the head, where that is known.")
	for _, q := range m.Queues {
		of := labels("address", q.Address, "broker", q.Broker, "environment", q.Environment, "queue", q.Name)
		depth.set(of, float64(q.Depth))
		scheduled.set(of, float64(q.Scheduled))
		inFlight.set(of, float64(q.InFlight))
		consumers.set(of, float64(q.Consumers))
		size.set(of, float64(q.Bytes))
		added.set(of, float64(q.Added))
		acknowledged.set(of, float64(q.Acknowledged))
		expired.set(of, float64(q.Expired))
		killed.set(of, float64(q.Killed))
		if isPaused, known := q.Paused(); known {
			paused.set(of, oneIf(isPaused))
		}
		if seconds, known := q.OldestAgeSeconds(); known {
			age.set(of, seconds)
		}
	}
	return all
}

func findingFamilies(m *ops.Metrics) (all families) {
	findings := all.gauge("fletch_finding", "1 for each finding of the severity WARNING or CRITICAL, while it lasts.")
	// Two links of one broker can be down with the same labels.
	isSet := map[[5]string]bool{}
	for _, f := range m.Findings {
		key := [5]string{f.Address, f.Broker, f.Code, f.Queue, string(f.Severity)}
		if !isSet[key] {
			isSet[key] = true
			findings.set(labels("address", f.Address, "broker", f.Broker, "code", f.Code,
				"environment", f.Environment, "queue", f.Queue, "severity", string(f.Severity)), 1)
		}
	}
	return all
}

func bulkFamilies(m *ops.Metrics) (all families) {
	actions := all.gauge("fletch_bulk_actions", "Bulk actions in each state, all that have ever been started.")
	done := all.gauge("fletch_bulk_action_done", "Messages that the action under way on a queue has dealt with.")
	matches := all.gauge("fletch_bulk_action_matches", "Messages that matched when the action under way on a queue was started.")
	for group, n := range m.BulkActions {
		actions.set(labels("broker", group.Broker, "environment", group.Environment, "kind", string(group.Kind), "state", string(group.State)), float64(n))
	}
	for _, a := range m.UnderWay {
		of := labels("broker", a.Broker, "environment", a.Environment, "kind", string(a.Kind), "queue", a.Source.Name)
		if done.set(of, float64(a.Done.Value)); a.Matches != nil {
			matches.set(of, float64(a.Matches.Value))
		}
	}
	return all
}
