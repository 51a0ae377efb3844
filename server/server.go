// Package server carries GraphQL over HTTP, WebSocket and Server-Sent Events: it
// signs callers in, bounds their requests and presents errors. It also serves
// exports, GraphiQL and the metrics.
package server

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"

	"fletch/config"
	"fletch/memory"
	"fletch/ops"
)

// Server is the handler for every route.
type Server struct {
	http.Handler

	ops         *ops.Service
	limits      config.Limits
	timing      config.Subscriptions
	log         *slog.Logger
	budget      *memory.Budget
	engine      *engine
	connections *connections
	feeds       *feeds
	writers     writers
	meters      *meters
	origins     origins
	proxies     proxies
	failures    failures
	// loggedChecks counts the log's lines about JWTs, by the check.
	loggedChecks failures
}

// New returns a server for the service.
func New(service *ops.Service, cfg config.Config, log *slog.Logger) *Server {
	s := &Server{
		ops: service, limits: cfg.Limits, timing: cfg.Subscriptions, log: log, origins: cfg.CORS.AllowedOrigins, proxies: cfg.TrustedProxies,
		budget: memory.NewBudget(cfg.Limits.MemoryBytes), engine: newEngine(service, cfg.Limits, log), connections: newConnections(cfg.Limits.Sockets),
	}
	s.feeds = &feeds{engine: s.engine, budget: s.budget, open: map[feedKey]*feed{}}
	s.meters = newMeters(s.feeds.count, s.budget.Held)
	routes := http.NewServeMux()
	routes.Handle("/graphql", s.origins.wrap(http.HandlerFunc(s.serveGraphQL)))
	routes.Handle("/export", s.origins.wrap(http.HandlerFunc(s.serveExport)))
	routes.HandleFunc("GET /{$}", serveGraphiQL)
	routes.HandleFunc("GET /graphiql/", serveGraphiQL)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", s.serveReady)
	routes.HandleFunc("GET /metrics", s.serveMetrics)
	s.Handler = routes
	return s
}

// CloseStreams ends every WebSocket, which http.Server's Shutdown leaves open,
// and every event stream and export, which it would wait for. It waits for their
// operations, and may be called again.
func (s *Server) CloseStreams() {
	s.connections.closeAll()
	s.feeds.closeAll()
}

func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		s.serveSocket(w, r)
		return
	}
	s.serveHTTP(w, r)
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if err := s.ops.Ready(r.Context()); err != nil {
		s.log.Warn("not ready: the database does not answer, or is read-only", "error", err)
		http.Error(w, "the database does not answer, or is read-only", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func newRequestID() string { return strings.ToLower(rand.Text()[:16]) }
