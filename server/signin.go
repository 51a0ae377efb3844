package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"fletch/config"
	"fletch/policy"
	"fletch/report"
)

const (
	bearerChallenge = `Bearer realm="fletch"`
	// mostAddresses bounds those whose failures are counted apart. The rest share one count.
	mostAddresses = 10_000
)

// authenticate returns the caller for the value of an Authorization header. A
// valid secret always works, however many have failed from its address.
func (s *Server) authenticate(ctx context.Context, authorization, address string) (policy.Caller, error) {
	scheme, secret, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return policy.Caller{}, report.Errorf(report.Unauthenticated,
			"Sign in with the header `Authorization: Bearer SECRET`. `fletch token create NAME --role ROLE` makes a secret.")
	}
	limit := s.limits.FailedSignIns
	caller, err := s.ops.Authenticate(ctx, strings.TrimSpace(secret), s.failures.add(address, 0) >= limit)
	if caller.Address = address; err == nil {
		return caller, nil
	}
	s.meters.failedSignIns.Inc()
	switch n := s.failures.add(address, 1); {
	case n == limit:
		s.log.Warn("many sign-ins have failed within a minute", "address", address, "count", n)
	case n > limit:
		err = report.Errorf(report.LimitExceeded, "This sign-in has failed too, and limits.failedSignIns allows %d a minute from one address. A valid token still works.", limit)
	}
	return caller, err
}

// signInStatus sets the headers for a failed sign-in, and returns its status.
func signInStatus(w http.ResponseWriter, err error) int {
	if report.Is(err, report.LimitExceeded) {
		w.Header().Set("Retry-After", "60")
		return http.StatusTooManyRequests
	}
	w.Header().Set("WWW-Authenticate", bearerChallenge)
	return http.StatusUnauthorized
}

// failures counts the failed sign-ins of the current minute, by address.
type failures struct {
	mu    sync.Mutex
	since time.Time
	count map[string]int
}

func (f *failures) add(address string, n int) (total int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.since) > time.Minute {
		f.since, f.count = time.Now(), map[string]int{}
	}
	if _, known := f.count[address]; !known && len(f.count) >= mostAddresses {
		address = ""
	}
	if n > 0 {
		f.count[address] += n
	}
	return f.count[address]
}

// clientAddress is the nearest address on a request's way that is not a trusted
// proxy's. Whatever X-Forwarded-For says before that is the client's own word.
func (s *Server) clientAddress(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for address, err := netip.ParseAddr(host); err == nil; hops = hops[:len(hops)-1] {
		if host = address.Unmap().WithZone("").String(); len(hops) == 0 || !slices.ContainsFunc(s.proxies, func(n config.Network) bool { return n.Contains(address) }) {
			break
		}
		hop := strings.TrimSpace(hops[len(hops)-1])
		if bare, _, err := net.SplitHostPort(hop); err == nil {
			hop = bare
		}
		address, err = netip.ParseAddr(hop)
	}
	return host
}
