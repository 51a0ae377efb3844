package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (c client) wantRefusal(checkName string, mentions ...string) {
	c.t.Helper()
	before := len(c.server.stderr.String())
	c.send(whoAmI).wantError("UNAUTHENTICATED", mentions...)
	eventually(c.t, "the log names the check "+checkName, func() bool {
		return strings.Contains(c.server.stderr.String()[before:], `msg="a JWT was refused" check=`+checkName+" ")
	})
	if signature := c.secret[strings.LastIndex(c.secret, "."):]; len(signature) > 10 && strings.Contains(c.server.stderr.String(), signature) {
		c.t.Error("the log has the token")
	}
}

func TestARefusedJWTIsToldWhichCheckFailedAndSoIsTheLog(t *testing.T) {
	anyVersion(t)
	i, stranger := startIssuer(t), startIssuer(t)
	stranger.changeKey()
	c := i.serve("")

	i.signIn(c, vars{"aud": "account"}).wantRefusal("audience", `audience is "account"`, `"fletch"`, "Audience mapper")
	i.signIn(c, vars{"aud": nil}).wantRefusal("audience", "oidc.audience")
	i.signIn(c, vars{"iss": i.Issuer() + "/"}).wantRefusal("issuer", i.Issuer()+"/", "to the letter")
	stranger.signIn(c, nil).wantRefusal("issuer", stranger.Issuer())
	i.signIn(c, vars{"iss": "https://sts.windows.net/tenant/"}).wantRefusal("issuer", "requestedAccessTokenVersion")
	stranger.signIn(c, vars{"iss": i.Issuer()}).wantRefusal("signature", "signature is not by")
	i.signIn(c, vars{"exp": time.Now().Add(-time.Minute).Unix()}).wantRefusal("expiry", "expired")
	i.signIn(c, vars{"nbf": time.Now().Add(time.Hour).Unix()}).wantRefusal("start", "clocks")
	i.signIn(c, vars{"sub": nil}).wantRefusal("subject", "oidc.subjectClaim")
	garbled := c
	garbled.secret = "a.b.c"
	garbled.wantRefusal("form", "not a JWT")
	i.down.Store(true)
	stranger.signIn(c, vars{"iss": i.Issuer()}).wantRefusal("keys", "cannot be fetched")

	for range 40 {
		garbled.send(whoAmI)
	}
	// The lines are counted by the minute, and one may end meanwhile.
	if check(t, c.server.stop()); strings.Count(c.server.stderr.String(), "check=form") > 20 {
		t.Error("the log takes every refusal")
	}
}

func TestAnEmailThatIsMarkedUnverifiedIsRefusedAndStrictlyOneThatIsNotMarked(t *testing.T) {
	anyVersion(t)
	i := startIssuer(t)
	usual, strict := i.serve(", subjectClaim: email"), i.serve(", subjectClaim: email, requireVerifiedEmail: true")
	email := vars{"email": "dana@example.com"}
	for _, c := range []client{usual, strict} {
		for _, marks := range []vars{{"email_verified": false}, {"email_verified": "false"}, {"xms_edov": false}, {"xms_edov": "0", "email_verified": true}} {
			i.signIn(c, merged(email, marks)).wantRefusal("email", "not been verified")
		}
		for _, marks := range []vars{{"email_verified": true}, {"email_verified": "true"}, {"xms_edov": true}} {
			i.signIn(c, merged(email, marks)).query(whoAmI)
		}
	}
	i.signIn(usual, email).query(whoAmI)
	i.signIn(strict, email).wantRefusal("email", "oidc.requireVerifiedEmail")
}

func TestGroupsThatEntraHasLeftOutNeverPassInSilence(t *testing.T) {
	anyVersion(t)
	i := startIssuer(t)
	c := i.serve(", subjectClaim: oid")
	const notices = "{ viewer { subject notices { code message } } }"
	overage := vars{"oid": "1234", "groups": nil, "_claim_names": vars{"groups": "src1"}, "_claim_sources": vars{"src1": vars{"endpoint": i.Issuer() + "/groups"}}}

	i.signIn(c, overage).wantRefusal("groups", "past 200")
	i.signIn(c, vars{"oid": "1234", "groups": nil, "hasgroups": true}).wantRefusal("groups", "past 200")
	i.signIn(c, vars{"oid": "1234", "groups": nil}).query(notices).at("viewer").want(`{"subject": "user:1234", "notices": []}`)

	c.mutate("grantCreate", vars{"input": vars{"subject": "user:1234", "role": "viewer"}}).succeeded()
	i.signIn(c, overage).query(notices).at("viewer").wantNotice("GROUPS_LEFT_OUT", "past 200")
	eventually(t, "the log names the user", func() bool {
		return strings.Contains(c.server.stderr.String(), `without their groups" subject=user:1234`)
	})

	byRoles := i.serve(", groupsClaim: roles")
	i.signIn(byRoles, merged(overage, vars{"roles": []string{"operator"}})).query(whoAmI).at("viewer.groups").want(`["operator"]`)
}

func TestAGroupThatIsAPathIsGrantedByItsWholePathAmongTwoHundred(t *testing.T) {
	anyVersion(t)
	i := startIssuer(t)
	c := i.serve("")
	c.mutate("grantCreate", vars{"input": vars{"subject": "group:/ops/on-call", "role": "viewer"}}).succeeded()
	groups := []string{"/ops/on-call"}
	for n := range 199 {
		groups = append(groups, fmt.Sprintf("%036d", n))
	}
	const brokers = "{ brokers { name } }"
	member := i.signIn(c, vars{"aud": []string{"fletch", "account"}, "groups": groups})
	member.query(brokers).at("brokers.*.name").want(`[%s]`, open)
	member.connect()
	i.signIn(c, vars{"groups": []string{"/ops", "/sales/on-call", "on-call"}}).query(brokers).at("brokers").want(`[]`)
}
