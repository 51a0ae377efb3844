package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// issuer is an OpenID Connect provider on loopback, which can be down and can change its key.
type issuer struct {
	t *testing.T
	// mu guards the provider's key.
	mu sync.Mutex
	*mockoidc.MockOIDC
	down atomic.Bool
}

func startIssuer(t *testing.T) *issuer {
	provider, err := mockoidc.NewServer(nil)
	check(t, err)
	i := &issuer{t: t, MockOIDC: provider}
	routes := http.NewServeMux()
	routes.HandleFunc(mockoidc.DiscoveryEndpoint, provider.Discovery)
	routes.HandleFunc(mockoidc.JWKSEndpoint, provider.JWKS)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.down.Load() {
			panic(http.ErrAbortHandler)
		}
		routes.ServeHTTP(w, r)
	}))
	provider.Server = &http.Server{Addr: web.Listener.Addr().String()}
	web.Start()
	t.Cleanup(web.Close)
	return i
}

func (i *issuer) serve(more string) client {
	return startFletch(i.t, oneEnvironment(brokerAt(open, artemis.URL))+fmt.Sprintf("oidc: {issuer: %q, audience: fletch%s}", i.Issuer(), more)).admin(i.t)
}

// signIn returns a client with a token for the user dana, with these claims changed.
func (i *issuer) signIn(c client, changes vars) client {
	i.mu.Lock()
	defer i.mu.Unlock()
	claims := merged(vars{"iss": i.Issuer(), "aud": "fletch", "sub": "dana", "groups": []string{"oncall"}, "exp": time.Now().Add(time.Hour).Unix()}, changes)
	var err error
	c.secret, err = i.Keypair.SignJWT(jwt.MapClaims(claims))
	check(i.t, err)
	return c
}

func (i *issuer) changeKey() {
	key, err := mockoidc.RandomKeypair(2048)
	check(i.t, err)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.Keypair = key
}

const whoAmI = "{ viewer { subject groups } }"

func TestAnIssuersTokenSignsInAUserWithTheirGroupsAndNoOtherDoes(t *testing.T) {
	anyVersion(t)
	i, queue := startIssuer(t), newQueue(t)
	c := i.serve("")
	c.mutate("grantCreate", vars{"input": vars{"subject": "group:oncall", "role": "operator", "queue": queue}}).succeeded()
	dana := i.signIn(c, nil)

	dana.query(whoAmI).at("viewer").want(`{"subject": "user:dana", "groups": ["oncall"]}`)
	dana.mutate("queuePause", merged(c.named(queue), vars{"reason": "pasted " + dana.secret})).succeeded()
	c.trail(vars{"queue": queue}, "actor reason").at("0").want(`{"actor": "user:dana", "reason": "pasted [hidden]"}`)
	i.signIn(c, vars{"groups": nil}).mutate("queuePause", c.named(queue)).refused("NOT_FOUND")
	i.signIn(c, vars{"sub": "token:admin", "groups": "one"}).query(whoAmI).at("viewer").want(`{"subject": "user:token:admin", "groups": ["one"]}`)

	for _, changes := range []vars{{"exp": time.Now().Add(-time.Minute).Unix()}, {"exp": nil}, {"aud": "other"}, {"iss": "https://other.example.com"}, {"sub": ""}} {
		i.signIn(c, changes).send(whoAmI).wantError("UNAUTHENTICATED")
	}
	parts, stranger := strings.Split(dana.secret, "."), startIssuer(t)
	stranger.changeKey()
	for _, forged := range []string{
		base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		parts[0] + "." + strings.Split(i.signIn(c, vars{"sub": "boss"}).secret, ".")[1] + "." + parts[2],
		stranger.signIn(c, vars{"iss": i.Issuer()}).secret,
	} {
		dana.secret = forged
		dana.send(whoAmI).wantError("UNAUTHENTICATED")
	}
	i.changeKey()
	i.signIn(c, nil).query(whoAmI).at("viewer.subject").want(`"user:dana"`)
}

func TestAnIssuerThatIsDownAtTheStartKeepsOutOnlyItsUsersAndOnlyMeanwhile(t *testing.T) {
	anyVersion(t)
	i := startIssuer(t)
	i.down.Store(true)
	c := i.serve(", subjectClaim: email, groupsClaim: realm.roles")
	dana := i.signIn(c, vars{"email": "dana@example.com", "realm": vars{"roles": []string{"a", "b"}}})

	c.query(whoAmI)
	dana.send(whoAmI).wantError("UNAUTHENTICATED", "does not answer")
	wantContains(t, command(t, c.server.dir, "check").stdout, "FAULT The issuer")
	i.down.Store(false)
	eventually(t, "the user can sign in", func() bool { return !dana.send(whoAmI).has("errors") })
	i.signIn(c, vars{"email": "boss@example.com", "email_verified": false}).send(whoAmI).wantError("UNAUTHENTICATED", "verified")
	i.down.Store(true)
	dana.query(whoAmI).at("viewer").want(`{"subject": "user:dana@example.com", "groups": ["a", "b"]}`)
}

func TestASubscriptionEndsWithItsUsersTokenAndTheOthersGoOn(t *testing.T) {
	anyVersion(t)
	i, queue := startIssuer(t), newQueue(t)
	c := i.serve("")
	c.mutate("grantCreate", vars{"input": vars{"subject": "user:dana", "role": "viewer"}}).succeeded()
	lasting := i.signIn(c, nil).watchDepth(queue, "depth")
	lasting.until(`{"depth": 0}`)

	brief := i.signIn(c, vars{"exp": time.Now().Add(6 * time.Second).Unix()}).watchDepth(queue, "depth")
	brief.wantEnd("UNAUTHENTICATED")
	send(t, queue, texts("a")...)
	lasting.until(`{"depth": 1}`)
}

func TestFailedSignInsAreCountedAndLimitedWithoutLockingAnyoneOut(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "limits: {failedSignIns: 3}\ntrustedProxies: [127.0.0.1]").admin(t)
	guesser, entries := c, c.trail(nil, "id").String()
	guesser.secret = "fletch_" + strings.Repeat("B", 26)
	status := func(by client, from string) int {
		return by.http(http.MethodPost, "/graphql", requestBody(whoAmI, nil), "X-Forwarded-For", from).status
	}

	failed := 0
	eventually(t, "it is limited", func() bool { failed++; return status(guesser, "192.0.2.1") == http.StatusTooManyRequests })
	if failed < 4 {
		t.Fatalf("it was limited after %d", failed)
	}
	if valid, other := status(c, "192.0.2.1"), status(guesser, "192.0.2.2"); valid != http.StatusOK || other != http.StatusUnauthorized {
		t.Errorf("a valid token from there gets %d, and a failure from elsewhere %d", valid, other)
	}
	wantContains(t, string(c.http(http.MethodGet, "/metrics", "").body), fmt.Sprintf("fletch_failed_sign_ins_total %d\n", failed+1))
	c.trail(nil, "id").want(entries)
}

func TestForwardedForCountsOnlyFromAConfiguredProxy(t *testing.T) {
	anyVersion(t)
	for proxies, addresses := range map[string]map[string]string{
		"[10.0.0.0/8]":            {"192.0.2.1": "127.0.0.1"},
		"[127.0.0.1, 10.0.0.0/8]": {"192.0.2.1": "192.0.2.1", "192.0.2.9, 192.0.2.1:80, 10.0.0.1": "192.0.2.1", "=junk": "127.0.0.1", "": "127.0.0.1", "2001:db8::1": "2001:db8::1"},
	} {
		c := startFletch(t, "trustedProxies: "+proxies).admin(t)
		for header, want := range addresses {
			c.http(http.MethodPost, "/graphql", requestBody(mutation("tokenRevoke", vars{"name": ""}), []vars{{"name": "none"}}), "X-Forwarded-For", header)
			c.trail(nil, "clientAddress").at("0.clientAddress").want("%s", want)
		}
	}
}

func TestTheLastGrantOfAccessManageCannotBeRemovedThroughTheAPI(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "").admin(t)
	own := id(c.query("{ viewer { grants { id } } }").at("viewer.grants.0.id").text())
	// None of these could manage access.
	for _, grant := range []vars{{"subject": "token:unmade"}, {"subject": "user:no-issuer"}, {"subject": "token:" + c.server.with(t).name, "queue": "a"}} {
		c.mutate("grantCreate", vars{"input": merged(grant, vars{"role": "admin"})}).succeeded()
	}

	c.mutate("grantDelete", merged(own, dryRun)).refused("CONFLICT", "last grant of access.manage")
	c.mutate("grantDelete", own).refused("CONFLICT")
	c.mutate("tokenRevoke", vars{"name": "admin"}).refused("CONFLICT")
	successor := c.server.with(t, vars{"role": "access.manage"})
	c.mutate("grantDelete", own).succeeded()
	succeed(t, c.server.dir, "token", "revoke", successor.name)
}

func TestARevokedTokenLeavesNothingInTheTrailOverItsOpenSocket(t *testing.T) {
	anyVersion(t)
	c := admin(t)
	reader := c.reader()
	socket := reader.connect()
	c.mutate("tokenRevoke", vars{"name": reader.name}).succeeded()
	socket.subscribe("1", mutation("tokenRevoke", vars{"name": ""}), vars{"name": "admin"})
	wantContains(t, socket.read().String(), "UNAUTHENTICATED")
	c.trail(vars{"actor": "token:" + reader.name}, "id").want(`[]`)
}
