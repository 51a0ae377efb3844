package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"

	"fletch/report"
)

// GroupsLeftOut explains a Caller whose field of that name is set.
const GroupsLeftOut = "The issuer has left the groups out of the token, as Entra does past 200, so no grant to a group counts. " +
	"Have it send only the groups that are assigned to the application, or use its roles as oidc.groupsClaim."

// JWTError is the refusal of a JWT. Its cause has the code Unauthenticated, and quotes no more of the token than its issuer and audience.
type JWTError struct {
	// Check names the one that failed, from a short fixed list.
	Check string
	cause *report.Error
}

func (e *JWTError) Error() string { return e.cause.Message }
func (e *JWTError) Unwrap() error { return e.cause }

// failed takes a message that starts with the cause, since a WebSocket's close frame has room for little more.
func failed(check, format string, args ...any) error {
	return &JWTError{check, report.Errorf(report.Unauthenticated, format, args...)}
}

func (p *Policy) authenticateJWT(ctx context.Context, signed string) (Caller, error) {
	caller, err := p.issuer.authenticate(ctx, signed)
	if err != nil || !caller.GroupsLeftOut {
		return caller, err
	}
	// With no grant of their own they would be shown an empty estate, and no reason.
	if rights, err := p.Rights(caller); err != nil || len(rights.Grants()) == 0 {
		return Caller{}, failed("groups", "%s", GroupsLeftOut)
	}
	return caller, nil
}

func (i *issuer) authenticate(ctx context.Context, signed string) (Caller, error) {
	verifier, err := i.discover()
	if err != nil {
		return Caller{}, failed("keys", "The token cannot be checked, since its issuer, %s, does not answer as one. Try again shortly; `fletch check` says more.", i.Issuer)
	}
	var claims map[string]any
	token, err := verifier.Verify(ctx, signed)
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return Caller{}, i.explain(signed, err)
	}
	subject, _ := claim(claims, i.SubjectClaim).(string)
	if unfit(subject) {
		return Caller{}, failed("subject", "The token has no usable claim %q, which names the user. Have the issuer add it, or change oidc.subjectClaim.", i.SubjectClaim)
	}
	if err := i.checkEmail(claims); err != nil {
		return Caller{}, err
	}
	return Caller{
		Subject: userPrefix + subject, Until: token.Expiry,
		Groups: groupsIn(claim(claims, i.GroupsClaim)), GroupsLeftOut: i.hasLeftOutGroups(claims),
	}, nil
}

// explain finds the check for which the verifier has refused a token. It reads
// claims that nobody has vouched for, and so only chooses the words.
func (i *issuer) explain(signed string, refusal error) error {
	if _, expired := errors.AsType[*oidc.TokenExpiredError](refusal); expired {
		return &JWTError{"expiry", errSignInEnded}
	}
	var claims jwt.RegisteredClaims
	_, _, unreadable := jwt.NewParser().ParseUnverified(signed, &claims)
	switch {
	case errors.Is(unreadable, jwt.ErrTokenMalformed):
		return failed("form", "The token has three parts, but is not a JWT. Send it whole, with no quotes around it.")
	case claims.Issuer != i.Issuer:
		return failed("issuer", "The token's issuer is %.200q, and oidc.issuer is %q. %s", HideSecrets(claims.Issuer), i.Issuer, issuerRemedy(claims.Issuer))
	case !slices.Contains(claims.Audience, i.Audience):
		return failed("audience", "The token's audience is %.200q, and oidc.audience is %q. %s", HideSecrets(strings.Join(claims.Audience, ", ")), i.Audience, audienceRemedy(claims.Audience))
	case claims.NotBefore != nil && strings.Contains(refusal.Error(), "nbf"):
		return failed("start", "The token is not valid until %s. Check the clocks of fletch's machine and of the issuer.", claims.NotBefore.UTC().Format(time.RFC3339))
	case strings.Contains(refusal.Error(), "fetching keys"): // the library has no type for it
		return failed("keys", "The token's signature cannot be checked, since the keys of %s cannot be fetched. Try again shortly.", i.Issuer)
	}
	return failed("signature", "The token's signature is not by a key and an algorithm that %s publishes. Get another token, and send it unchanged.", i.Issuer)
}

func issuerRemedy(issuer string) string {
	if strings.HasPrefix(issuer, "https://sts.windows.net/") {
		return "This is Entra's version 1. Set requestedAccessTokenVersion to 2 in the manifest of fletch's registration, and ask for a scope of that registration."
	}
	return "They must be the same to the letter. Get the token from that issuer, or correct oidc.issuer."
}

func audienceRemedy(audience []string) string {
	if slices.Contains(audience, "account") {
		return "That is Keycloak's default. Add an Audience mapper for fletch to the client that gets the token."
	}
	return "Ask the issuer for a token that is meant for fletch, or correct oidc.audience."
}

// emailMarks are the claims that say whether an address is verified: the standard one, and Entra's.
var emailMarks = []string{"email_verified", "xms_edov"}

func (i *issuer) checkEmail(claims map[string]any) error {
	if i.SubjectClaim != "email" && !i.RequireVerifiedEmail {
		return nil
	}
	isMarked := false
	for _, mark := range emailMarks {
		if claims[mark] == nil {
			continue
		}
		if isMarked = true; !isTrue(claims[mark]) {
			return failed("email", "The token's email address has not been verified, by its claim %s. Verify it with your identity provider.", mark)
		}
	}
	if i.RequireVerifiedEmail && !isMarked {
		return failed("email", "The token does not say that its email address is verified, which oidc.requireVerifiedEmail asks for. Have the issuer add email_verified, or in Entra xms_edov.")
	}
	return nil
}

// isTrue also takes "true" and "1", as some issuers write it.
func isTrue(value any) bool {
	is, _ := strconv.ParseBool(fmt.Sprint(value))
	return is
}

// hasLeftOutGroups looks for what Entra sends in their place: a pointer to them, or in the implicit flow only hasgroups.
func (i *issuer) hasLeftOutGroups(claims map[string]any) bool {
	elsewhere, _ := claims["_claim_names"].(map[string]any)
	isMarked := elsewhere[i.GroupsClaim] != nil || i.GroupsClaim == "groups" && isTrue(claims["hasgroups"])
	return isMarked && claim(claims, i.GroupsClaim) == nil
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
