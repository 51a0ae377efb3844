package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// dashboardPort is the one after fletch's, or a free one if that is.
func dashboardPort(port int) int {
	if port == 0 {
		return 0
	}
	return port + 1
}

// serveDashboard serves the files in dir until ctx ends, with a config.js that
// names the fletch at api. It returns only with an error.
func serveDashboard(ctx context.Context, listener net.Listener, dir, api string) error {
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServer(http.Dir(dir)))
	routes.HandleFunc("GET /config.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = fmt.Fprintf(w, "export const endpoint = %q;\n", api+"graphql") // the browser may have gone
	})
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache") // so that an edit shows at the next reload
			routes.ServeHTTP(w, r)
		}),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return fmt.Errorf("serve the dashboard: %w", server.Serve(listener))
}
