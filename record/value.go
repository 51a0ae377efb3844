package record

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Type is the type of a value.
type Type string

// The types, each with the Go type that holds it.
const (
	Null    Type = "NULL"    // nil
	String  Type = "STRING"  // string
	Boolean Type = "BOOLEAN" // bool
	Byte    Type = "BYTE"    // int8
	Short   Type = "SHORT"   // int16
	Int     Type = "INT"     // int32
	Long    Type = "LONG"    // int64
	Float   Type = "FLOAT"   // float32
	Double  Type = "DOUBLE"  // float64
	Bytes   Type = "BYTES"   // []byte

	// Only AMQP senders use the rest.
	UByte      Type = "UBYTE"     // uint8
	UShort     Type = "USHORT"    // uint16
	UInt       Type = "UINT"      // uint32
	ULong      Type = "ULONG"     // uint64
	Timestamp  Type = "TIMESTAMP" // time.Time
	UUIDType   Type = "UUID"      // UUID
	BinaryType Type = "BINARY"    // Binary
	Map        Type = "MAP"       // map[string]any
	List       Type = "LIST"      // []any
)

// UUID is AMQP's type of that name.
type UUID = uuid.UUID

// Binary is an item of a stream that is AMQP's binary. Bytes there are an array, as core clients need them.
type Binary []byte

// typed is a value as it is written.
type typed struct {
	Type  Type `json:"type"`
	Value any  `json:"value"`
}

// write gives a value its written form, which has no Type if the format has none for it.
// Many readers of JSON round a number of 64 bits, so that is written as a string.
func write(value any) typed {
	switch v := value.(type) {
	case nil:
		return typed{Null, nil}
	case string:
		return typed{String, v}
	case bool:
		return typed{Boolean, v}
	case int8:
		return typed{Byte, v}
	case int16:
		return typed{Short, v}
	case int32:
		return typed{Int, v}
	case int64:
		return typed{Long, strconv.FormatInt(v, 10)}
	case uint8:
		return typed{UByte, v}
	case uint16:
		return typed{UShort, v}
	case uint32:
		return typed{UInt, v}
	case uint64:
		return typed{ULong, strconv.FormatUint(v, 10)}
	case float32:
		return typed{Float, writeFraction(v)}
	case float64:
		return typed{Double, writeFraction(v)}
	case []byte:
		return typed{Bytes, base64.StdEncoding.EncodeToString(v)}
	case Binary:
		return typed{BinaryType, base64.StdEncoding.EncodeToString(v)}
	case time.Time:
		return typed{Timestamp, writeTime(v)}
	case UUID:
		return typed{UUIDType, v.String()}
	case map[string]any:
		return typed{Map, writeMap(v)}
	case []any:
		return typed{List, writeList(v)}
	}
	return typed{}
}

func writeMap(values map[string]any) map[string]typed {
	written := make(map[string]typed, len(values))
	for name, value := range values {
		written[name] = write(value)
	}
	return written
}

func writeList(values []any) []typed {
	written := make([]typed, len(values))
	for i, value := range values {
		written[i] = write(value)
	}
	return written
}

func writeFraction[F float32 | float64](f F) any {
	switch {
	case math.IsNaN(float64(f)):
		return "NaN"
	case math.IsInf(float64(f), 1):
		return "Infinity"
	case math.IsInf(float64(f), -1):
		return "-Infinity"
	}
	return f
}

// writeTime gives the milliseconds since 1970 for a year that RFC 3339 has no room for.
func writeTime(t time.Time) string {
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// Parse reads the text of a simple value. Its error says how one is written, and never repeats the text.
func (t Type) Parse(text string) (any, error) {
	switch t {
	case String:
		return text, nil
	case Boolean:
		if text != "true" && text != "false" {
			return nil, errors.New("must be true or false")
		}
		return text == "true", nil
	case Byte:
		return parseSigned[int8](text, 8)
	case Short:
		return parseSigned[int16](text, 16)
	case Int:
		return parseSigned[int32](text, 32)
	case Long:
		return parseSigned[int64](text, 64)
	case UByte:
		return parseUnsigned[uint8](text, 8)
	case UShort:
		return parseUnsigned[uint16](text, 16)
	case UInt:
		return parseUnsigned[uint32](text, 32)
	case ULong:
		return parseUnsigned[uint64](text, 64)
	case Float:
		return parseFraction[float32](text, 32)
	case Double:
		return parseFraction[float64](text, 64)
	case Bytes:
		return parseBytes(text)
	case BinaryType:
		bytes, err := parseBytes(text)
		return Binary(bytes), err
	case Timestamp:
		return parseTime(text)
	case UUIDType:
		id, err := uuid.Parse(text)
		if err != nil {
			return nil, errors.New("must be a UUID")
		}
		return id, nil
	}
	return nil, errors.New("has an unknown type. Give one such as STRING, BOOLEAN, INT, LONG, DOUBLE or BYTES")
}

func parseSigned[N int8 | int16 | int32 | int64](text string, bits int) (N, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("must be a whole number that fits in %d bits", bits)
	}
	return N(n), nil
}

func parseUnsigned[N uint8 | uint16 | uint32 | uint64](text string, bits int) (N, error) {
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("must be a whole number from 0 that fits in %d bits", bits)
	}
	return N(n), nil
}

func parseFraction[F float32 | float64](text string, bits int) (F, error) {
	f, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return 0, fmt.Errorf("must be a number that fits in %d bits, or NaN, Infinity or -Infinity", bits)
	}
	return F(f), nil
}

func parseBytes(text string) ([]byte, error) {
	bytes, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil, errors.New("must be Base64")
	}
	return bytes, nil
}

func parseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return time.UnixMilli(t.UnixMilli()), nil
	}
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, errors.New("must be a time such as 2026-01-31T09:30:00.000Z, or the milliseconds since 1970")
	}
	return time.UnixMilli(millis), nil
}
