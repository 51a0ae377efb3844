package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"fletch/policy"
	"fletch/report"
)

const (
	bearerChallenge = `Bearer realm="fletch"`
	// mostAddresses bounds those whose failures are counted apart. The rest share one count.
	mostAddresses = 10_000
	// mostLogged bounds the lines in a minute about one check of JWTs, since anyone can cause them.
	mostLogged = 10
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
	caller.Address = address
	s.logJWT(caller, err)
	if err == nil {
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

// logJWT tells the operator what is wrong with a JWT, since the remedy is mostly theirs.
func (s *Server) logJWT(caller policy.Caller, err error) {
	if refusal, ok := errors.AsType[*policy.JWTError](err); ok {
		if s.loggedChecks.add(refusal.Check, 1) <= mostLogged {
			s.log.Warn("a JWT was refused", "check", refusal.Check, "address", caller.Address, "problem", refusal.Error())
		}
	} else if caller.GroupsLeftOut && s.loggedChecks.add("groups", 1) <= mostLogged {
		s.log.Warn("a user has signed in without their groups", "subject", caller.Subject, "problem", policy.GroupsLeftOut)
	}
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

// failures counts the failed sign-ins of the current minute, by address or by check.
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
