package config

import (
	"fmt"
	"io"
)

const placeholder = "[hidden]"

// Secret is a password that prints as a placeholder under fmt, slog and JSON.
// The zero Secret is empty.
type Secret struct {
	// text is a pointer because fmt ignores the methods of a value in an
	// unexported field. It then prints an address.
	text *string
}

// NewSecret hides text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{&text}
}

// Reveal returns the password itself.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// Format writes the placeholder, whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, placeholder) }

// MarshalText gives the placeholder to slog and to encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(placeholder), nil }

// UnmarshalText hides text.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = NewSecret(string(text))
	return nil
}
