package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rs/cors"
)

// origins is the other sites whose pages may call the API, over HTTP and WebSocket alike.
type origins []string

func (o origins) allow(origin string) bool {
	return slices.Contains(o, "*") || slices.Contains(o, strings.ToLower(origin))
}

// wrap answers browsers' preflights. There are no cookies, so it allows no credentials.
func (o origins) wrap(next http.Handler) http.Handler {
	return cors.New(cors.Options{
		AllowOriginFunc: o.allow, AllowedMethods: []string{http.MethodGet, http.MethodPost}, AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"X-Request-Id", "Retry-After"}, MaxAge: 600,
	}).Handler(next)
}

// maySocket also allows the server's own pages, and clients that are no browser.
func (o origins) maySocket(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	u, err := url.Parse(origin)
	return origin == "" || o.allow(origin) || err == nil && strings.EqualFold(u.Host, r.Host)
}
