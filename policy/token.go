package policy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"fletch/report"
	"fletch/store"
)

const secretPrefix = "fletch_"

var (
	secretShape = regexp.MustCompile(secretPrefix + `[A-Z2-7]{26,}`)
	signedShape = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`)
	tokenName   = regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]{0,99}$`)
)

// Token is a named secret that signs in as the subject token:NAME. Times that
// do not apply are zero.
type Token struct {
	Name                             string
	CreatedAt, ExpiresAt, LastUsedAt time.Time

	hash string
}

// HideSecrets blanks whatever looks like a token's secret. People paste one
// where a name belongs, and it must not come back in an error or the trail.
func HideSecrets(text string) string {
	return signedShape.ReplaceAllLiteralString(secretShape.ReplaceAllLiteralString(text, secretPrefix+"[hidden]"), "[hidden]")
}

// A secret is 128 random bits, so a plain hash is as good as a slow one.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns the caller that a secret belongs to. Unless it is to be
// cheap, it looks in the database for one that it does not know.
func (p *Policy) Authenticate(ctx context.Context, secret string, cheap bool) (Caller, error) {
	if p.issuer != nil && strings.Count(secret, ".") == 2 {
		return p.authenticateJWT(ctx, secret)
	}
	hash := hashSecret(secret)
	token, known := p.current.Load().tokensByHash[hash]
	// A token that another process has just made works at once.
	if !known && !cheap && secretShape.MatchString(secret) {
		if errors.Is(p.reload(ctx), report.ErrDatabaseAway) {
			return Caller{}, report.Errorf(report.Unauthenticated,
				"This server does not know the token, and its database is away. If the token is new, try again once that is back.")
		}
		token, known = p.current.Load().tokensByHash[hash]
	}
	if !known {
		return Caller{}, report.Errorf(report.Unauthenticated, "The token is not known, or has been revoked. Get one with `fletch token create`.")
	}
	now := time.Now()
	if passed(token.ExpiresAt, now) {
		return Caller{}, report.Errorf(report.Unauthenticated, "The token %q has expired. Get another with `fletch token create`.", token.Name)
	}
	p.uses.note(token.Name, now)
	return Caller{Subject: TokenSubject(token.Name)}, nil
}

// Tokens lists the tokens that are not revoked, by name.
func (p *Policy) Tokens(ctx context.Context) ([]Token, error) {
	var rows []struct {
		Name       string     `db:"name"`
		Hash       string     `db:"secret_hash"`
		CreatedAt  store.Time `db:"created_at"`
		ExpiresAt  store.Time `db:"expires_at"`
		LastUsedAt store.Time `db:"last_used_at"`
	}
	err := p.db.Select(ctx, &rows, "SELECT name, secret_hash, created_at, expires_at, last_used_at FROM tokens WHERE revoked_at IS NULL ORDER BY name")
	if err != nil {
		return nil, fmt.Errorf("read the tokens: %w", err)
	}
	tokens := make([]Token, len(rows))
	for i, r := range rows {
		tokens[i] = Token{Name: r.Name, CreatedAt: r.CreatedAt.Time, ExpiresAt: r.ExpiresAt.Time, LastUsedAt: r.LastUsedAt.Time, hash: r.Hash}
	}
	return tokens, nil
}

// CheckTokenName refuses a name that is unfit, or that a token has ever had.
func (p *Policy) CheckTokenName(ctx context.Context, name string) error {
	if !tokenName.MatchString(name) || secretShape.MatchString(name) {
		return invalid("name", "%q cannot name a token. Use up to 100 letters, digits and . _ @ -, starting with a letter or digit.", name)
	}
	var taken int
	if err := p.db.Get(ctx, &taken, "SELECT count(*) FROM tokens WHERE name = ?", name); err != nil {
		return fmt.Errorf("read the tokens: %w", err)
	}
	if taken > 0 {
		return nameTaken(name)
	}
	return nil
}

func nameTaken(name string) error {
	return report.Errorf(report.Conflict, "A token has had the name %q, and a name is never used twice, so that the trail is clear. Choose another.", name).On("name")
}

// CreateToken stores a token with a checked name, together with checked grants
// for it, and returns its secret. Only the secret's hash is kept.
func (p *Policy) CreateToken(ctx context.Context, name string, expiresAt time.Time, grants []Grant) (string, error) {
	secret := secretPrefix + rand.Text()
	err := p.change(ctx, func(tx *store.Tx) error {
		added, err := tx.Changes("INSERT INTO tokens (name, secret_hash, created_at, expires_at) VALUES (?, ?, ?, ?) ON CONFLICT (name) DO NOTHING",
			name, hashSecret(secret), store.At(time.Now()), store.At(expiresAt))
		if err != nil {
			return err
		} else if !added {
			return nameTaken(name)
		}
		for _, g := range grants {
			if _, err := putGrant(tx, g); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RevokeToken ends a token for good, and deletes the grants made to it.
func (p *Policy) RevokeToken(ctx context.Context, by Caller, name string) error {
	return p.change(ctx, func(tx *store.Tx) error {
		if err := p.managerStays(by, func(g Grant) bool { return g.Subject == TokenSubject(name) }, tx.Select); err != nil {
			return err
		}
		if _, err := tx.Exec("UPDATE tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", store.At(time.Now()), name); err != nil {
			return err
		}
		_, err := tx.Exec("DELETE FROM grants WHERE subject = ?", TokenSubject(name))
		return err
	})
}
