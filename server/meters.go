package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// meters is what the server measures of itself. No label holds a caller's text.
type meters struct {
	registry                 *prometheus.Registry
	requests                 *prometheus.CounterVec
	durations                *prometheus.HistogramVec
	connections, subscribers *prometheus.GaugeVec
	failedSignIns            prometheus.Counter
}

func newMeters(executions, memoryHeld func() int) *meters {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "fletch_subscription_executions", Help: "Subscriptions being executed, each for all subscribers with its document, variables and rights.",
	}, func() float64 { return float64(executions()) })
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "fletch_memory_held_bytes", Help: "What requests and subscriptions hold of limits.memoryBytes.",
	}, func() float64 { return float64(memoryHeld()) })
	m := &meters{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "fletch_requests_total", Help: "GraphQL requests. The result is ok, error (answered with errors) or refused (not executed).",
		}, []string{"transport", "operation", "result"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "fletch_request_duration_seconds", Help: "The time taken to execute a query or a mutation.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60},
		}, []string{"operation"}),
		failedSignIns: with.NewCounter(prometheus.CounterOpts{Name: "fletch_failed_sign_ins_total", Help: "Requests and sockets that came with a token that is not valid."}),
		connections:   with.NewGaugeVec(prometheus.GaugeOpts{Name: "fletch_connections", Help: "Open WebSockets and event streams."}, []string{"transport"}),
		subscribers:   with.NewGaugeVec(prometheus.GaugeOpts{Name: "fletch_subscribers", Help: "Subscriptions that clients have running."}, []string{"transport"}),
	}
	// A series that starts at 0 has its first increase counted.
	for _, transport := range []string{current.name, legacy.name, overEvents} {
		m.connections.WithLabelValues(transport)
		m.subscribers.WithLabelValues(transport)
	}
	for _, operation := range []string{"query", "mutation"} {
		m.requests.WithLabelValues(overHTTP, operation, "ok")
		m.requests.WithLabelValues(overHTTP, operation, "error")
		m.durations.WithLabelValues(operation)
	}
	return m
}

func (m *meters) countRefused(transport string) {
	m.requests.WithLabelValues(transport, "unknown", "refused").Inc()
}
