package policy

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"fletch/config"
	"fletch/report"
)

const (
	issuerTimeout = 5 * time.Second
	// askIssuerEvery bounds the requests that tokens with unknown keys can cause.
	askIssuerEvery = 500 * time.Millisecond
	// keysLast is how long keys are kept, so that one which the issuer has withdrawn stops working.
	keysLast = 10 * time.Minute
)

var errSignInEnded = report.Errorf(report.Unauthenticated, "The token has expired. Get a new one from your identity provider, and sign in again.")

// issuer checks the tokens of an OpenID Connect provider. It first asks that when
// a token comes, so a provider that is down keeps nobody else out.
type issuer struct {
	config.OIDC
	transport   *pacedTransport
	current     atomic.Pointer[discovery]
	discovering sync.Mutex
}

// discovery has a verifier, or else the cause why there is none.
type discovery struct {
	verifier *oidc.IDTokenVerifier
	cause    error
	until    time.Time
}

func newIssuer(cfg config.OIDC) (*issuer, error) {
	tlsConfig, err := config.TLS{CAFile: cfg.CAFile}.Client()
	if cfg.Issuer == "" || err != nil {
		return nil, err
	}
	i := &issuer{OIDC: cfg, transport: &pacedTransport{limit: rate.NewLimiter(rate.Every(askIssuerEvery), 4)}}
	i.transport.trust(tlsConfig)
	return i, nil
}

// TrustIssuerBy has later requests to the issuer use these settings, if it is the one in force.
func (p *Policy) TrustIssuerBy(issuerURL string, tlsConfig *tls.Config) {
	if p.issuer != nil && p.issuer.Issuer == issuerURL {
		p.issuer.transport.trust(tlsConfig)
	}
}

// pacedTransport delays requests and refuses none, so bad tokens cannot keep a new key from being fetched.
type pacedTransport struct {
	next  atomic.Pointer[http.Transport]
	limit *rate.Limiter
}

func (t *pacedTransport) trust(tlsConfig *tls.Config) {
	t.next.Store(&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true})
}

func (t *pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.limit.Wait(r.Context()); err != nil {
		return nil, err
	}
	return t.next.Load().RoundTrip(r)
}

// discover returns the provider's verifier. While the provider is down, the last one stays in use.
func (i *issuer) discover() (*oidc.IDTokenVerifier, error) {
	last := i.current.Load()
	if last == nil || last.verifier == nil {
		i.discovering.Lock()
	} else if time.Now().Before(last.until) || !i.discovering.TryLock() {
		return last.verifier, nil
	}
	defer i.discovering.Unlock()
	if last = i.current.Load(); last != nil && time.Now().Before(last.until) {
		return last.verifier, last.cause
	}

	next, client := &discovery{}, &http.Client{Transport: i.transport, Timeout: issuerTimeout}
	switch provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), client), i.Issuer); {
	case err == nil:
		next.verifier, next.until = provider.Verifier(&oidc.Config{ClientID: i.Audience}), time.Now().Add(keysLast)
	case last != nil && last.verifier != nil:
		next.verifier, next.until = last.verifier, time.Now().Add(time.Minute)
	default:
		next.cause, next.until = err, time.Now().Add(askIssuerEvery)
	}
	i.current.Store(next)
	return next.verifier, next.cause
}

// CheckIssuer asks the provider for its configuration.
func CheckIssuer(cfg config.OIDC) error {
	i, err := newIssuer(cfg)
	if i != nil {
		_, err = i.discover()
	}
	return err
}
