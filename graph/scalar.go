// Package graph is the executable schema that gqlgen generates from
// schema.graphqls, and the scalars that it needs.
package graph

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"fletch/report"
)

// WriteResult is the Go side of the schema's interface, which no field returns.
type WriteResult any

// MarshalID writes an id.
func MarshalID(id string) graphql.Marshaler { return graphql.MarshalString(id) }

// UnmarshalID takes a string or an integer.
func UnmarshalID(v any) (string, error) {
	if text, ok := v.(string); ok {
		return text, nil
	}
	n, err := integer(v, 64, "an ID. Give a string")
	return strconv.FormatInt(n, 10), err
}

// MarshalNumericID writes a number as a string, which JavaScript cannot round. Zero is none.
func MarshalNumericID(id int64) graphql.Marshaler {
	if id == 0 {
		return graphql.Null
	}
	return MarshalID(strconv.FormatInt(id, 10))
}

// UnmarshalNumericID is the counterpart that gqlgen asks for.
func UnmarshalNumericID(v any) (int64, error) { return UnmarshalInt64(v) }

// MarshalInt writes an Int.
func MarshalInt(n int) graphql.Marshaler { return graphql.MarshalInt(n) }

// UnmarshalInt takes an integer of 32 bits, as GraphQL defines Int.
func UnmarshalInt(v any) (int, error) {
	n, err := integer(v, 32, "an Int. Give a whole number below 2147483648")
	return int(n), err
}

// MarshalInt64 writes a JSON number with every digit.
func MarshalInt64(n int64) graphql.Marshaler { return graphql.MarshalInt64(n) }

// UnmarshalInt64 takes a number or a decimal string.
func UnmarshalInt64(v any) (int64, error) {
	return integer(v, 64, "an Int64. Give a whole number, or its digits as a string")
}

// MarshalDateTime writes RFC 3339 in UTC with milliseconds. The zero time is none.
func MarshalDateTime(t time.Time) graphql.Marshaler {
	if t.IsZero() {
		return graphql.Null
	}
	// A sender can set any expiry, and RFC 3339 ends with the year 9999.
	if t.After(lastDateTime) {
		t = lastDateTime
	}
	return graphql.MarshalString(t.UTC().Format(dateTimeLayout))
}

const dateTimeLayout = "2006-01-02T15:04:05.000Z"

var lastDateTime = time.Date(9999, 12, 31, 23, 59, 59, 999_000_000, time.UTC)

// UnmarshalDateTime takes RFC 3339, or epoch milliseconds as a number or a string.
func UnmarshalDateTime(v any) (time.Time, error) {
	if v == nil {
		return time.Time{}, nil
	}
	if text, ok := v.(string); ok {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t, nil
		}
	}
	ms, err := integer(v, 64, "a DateTime. Give RFC 3339 with its zone, such as 2026-01-31T08:00:00Z, or epoch milliseconds")
	return time.UnixMilli(ms), err
}

// MarshalJSON writes a value that is already JSON.
func MarshalJSON(value json.RawMessage) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(value) })
}

// UnmarshalJSON is the counterpart that gqlgen asks for.
func UnmarshalJSON(v any) (json.RawMessage, error) { return json.Marshal(v) }

// integer reads what the parser or a JSON decoder made of a whole number. Null is 0.
func integer(v any, bits int, want string) (int64, error) {
	if v == nil {
		return 0, nil
	}
	text := fmt.Sprint(v)
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return 0, report.Errorf(report.InvalidInput, "%.80q is not %s.", text, want)
	}
	return n, nil
}
