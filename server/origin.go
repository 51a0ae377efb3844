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

// maySocket also allows clients that are no browser, and the server's own pages under any of these hosts.
func (o origins) maySocket(origin string, hosts []string) bool {
	if origin == "" || o.allow(origin) {
		return true
	}
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" {
		return false
	}
	// A browser leaves out its scheme's own port, which a proxy may write.
	ownPort := map[string]string{"http": ":80", "https": ":443"}[page.Scheme]
	return slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(page.Host, strings.TrimSuffix(host, ownPort)) })
}
