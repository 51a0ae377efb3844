package policy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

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
	client      *http.Client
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
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true}
	paced := pacedTransport{transport, rate.NewLimiter(rate.Every(askIssuerEvery), 4)}
	return &issuer{OIDC: cfg, client: &http.Client{Transport: paced, Timeout: issuerTimeout}}, nil
}

// pacedTransport delays requests and refuses none, so bad tokens cannot keep a new key from being fetched.
type pacedTransport struct {
	next  http.RoundTripper
	limit *rate.Limiter
}

func (t pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.limit.Wait(r.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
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

	next := &discovery{}
	switch provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), i.client), i.Issuer); {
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

func (i *issuer) authenticate(ctx context.Context, signed string) (Caller, error) {
	refuse := func(format string, args ...any) (Caller, error) {
		return Caller{}, report.Errorf(report.Unauthenticated, format, args...)
	}
	verifier, err := i.discover()
	if err != nil {
		return refuse("The token cannot be checked, since its issuer, %s, does not answer as one. Try again shortly; `fletch check` says more.", i.Issuer)
	}
	token, err := verifier.Verify(ctx, signed)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return Caller{}, errSignInEnded
	}
	var claims map[string]any
	if err != nil || token.Claims(&claims) != nil {
		// The library's words repeat parts of the token.
		return refuse("The token is not one that %s has signed for the audience %q, or it is not valid yet. Get another.", i.Issuer, i.Audience)
	}
	subject, _ := claim(claims, i.SubjectClaim).(string)
	switch {
	case unfit(subject):
		return refuse("The token has no usable claim %q, which names the user. Have the issuer add it, or change oidc.subjectClaim.", i.SubjectClaim)
	case i.SubjectClaim == "email" && (claims["email_verified"] == false || claims["email_verified"] == "false"):
		return refuse("The token's email address, which names the user, has not been verified. Verify it with your identity provider.")
	}
	return Caller{Subject: userPrefix + subject, Groups: groupsIn(claim(claims, i.GroupsClaim)), Until: token.Expiry}, nil
}

// claim finds a claim by its name, or else by a path such as realm_access.roles.
func claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[outer].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}

// groupsIn takes a list of names, or one.
func groupsIn(value any) (groups []string) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if name, _ := item.(string); !unfit(name) {
			groups = append(groups, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(groups)))
}

func unfit(name string) bool {
	return name == "" || len(name) > longestName || strings.ContainsFunc(name, unicode.IsControl)
}
