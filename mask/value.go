package mask

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"fletch/policy"
)

// Hidden stands in place of text that is redacted.
const Hidden = "••••"

const (
	// lastFourFrom is the fewest characters of which four may be shown.
	lastFourFrom = 12
	hashBytes    = 16
)

// hider replaces values, and keeps the list of what it has hidden.
type hider struct {
	// key is nil where a hash must not be shown.
	key    []byte
	fields []Field
	// take pays for a body that grows, unless it is nil.
	take func(bytes int) error
}

// hide returns what is shown in place of a value, which is Hidden if nothing of it may be.
func (h *hider) hide(f Field, value string) string {
	switch {
	case f.Method == policy.Hash && h.key != nil:
		h.note(f)
		mac := hmac.New(sha256.New, h.key)
		mac.Write([]byte(value))
		return "#" + hex.EncodeToString(mac.Sum(nil)[:hashBytes])
	case f.Method == policy.LastFour && utf8.RuneCountInString(value) >= lastFourFrom:
		h.note(f)
		characters := []rune(value)
		return Hidden + string(characters[len(characters)-4:])
	}
	return h.redact(f)
}

func (h *hider) redact(f Field) string {
	f.Method = policy.Redact
	h.note(f)
	return Hidden
}

func (h *hider) note(f Field) {
	if !slices.Contains(h.fields, f) {
		h.fields = append(h.fields, f)
	}
}
