package config

import (
	"encoding"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// setScalar gives text the type of v. Its own errors never quote the text,
// which a slip of indentation can join to a password.
func setScalar(v reflect.Value, text string, f field) (err error) {
	word := strings.TrimSpace(text)
	switch into := v.Addr().Interface().(type) {
	case *time.Duration:
		*into, err = ParseDuration(word)
	case *time.Time:
		*into, err = parseTime(word)
	case *slog.Level:
		*into, err = parseLevel(word)
	case encoding.TextUnmarshaler:
		err = into.UnmarshalText([]byte(text))
	default:
		err = setBasic(v, text, f.size)
	}
	if err == nil && f.positive && v.Int() <= 0 {
		return errors.New("must be above zero; raise it, or remove the key for the default")
	}
	return err
}

func setBasic(v reflect.Value, text string, size bool) error {
	word := strings.TrimSpace(text)
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		b, err := parseBool(word)
		v.SetBool(b)
		return err
	case v.CanInt():
		parse := parseInt
		if size {
			parse = parseSize
		}
		n, err := parse(word)
		if v.OverflowInt(n) {
			return errTooLarge
		}
		v.SetInt(n)
		return err
	}
	panic(fmt.Sprintf("config: cannot decode into %s", v.Type()))
}

var errTooLarge = errors.New("the number is too large; write a smaller one")

func parseBool(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	return false, errors.New("expected true or false")
}

// parseInt allows the 1000.0 that some programs write, but not 1.000, which may
// mean one or a thousand.
func parseInt(word string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(word, ".0"), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errTooLarge
	case err != nil:
		return 0, errors.New("expected a whole number in plain digits, such as 1000")
	}
	return n, nil
}

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

func parseSize(word string) (int64, error) {
	digits := strings.TrimRightFunc(word, unicode.IsLetter)
	unit, known := sizeUnits[strings.ToLower(word[len(digits):])]
	n, err := parseInt(strings.TrimSpace(digits))
	if err != nil || !known {
		return 0, errors.New("expected a size such as 16MiB: a whole number of bytes, or of KiB, MiB, GiB, KB, MB or GB")
	}
	return multiply(n, unit)
}

// ParseDuration reads a number with its unit, or a bare number of milliseconds.
func ParseDuration(word string) (time.Duration, error) {
	if n, err := parseInt(word); err == nil {
		nanoseconds, err := multiply(n, int64(time.Millisecond))
		return time.Duration(nanoseconds), err
	}
	number := strings.TrimRightFunc(word, unicode.IsLetter)
	d, err := time.ParseDuration(strings.TrimSpace(number) + word[len(number):])
	if err != nil {
		return 0, errors.New("expected a duration such as 1500ms, 30s, 5m or 1h")
	}
	return d, nil
}

func multiply(n, unit int64) (int64, error) {
	if n > math.MaxInt64/unit || n < math.MinInt64/unit {
		return 0, errTooLarge
	}
	return n * unit, nil
}

// parseTime takes RFC 3339, which allows lower case and a space for the T, and
// the offset without a colon that strftime writes.
func parseTime(word string) (time.Time, error) {
	word = strings.Replace(strings.ToUpper(word), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, word); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("expected a date with its time and zone, such as 2030-01-31T18:00:00Z or 2030-01-31T18:00:00+01:00")
}

func parseLevel(word string) (slog.Level, error) {
	switch strings.ToLower(word) {
	case "debug":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	}
	return 0, errors.New("expected debug, info, warn or error")
}
