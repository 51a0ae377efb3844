package e2e

import (
	encoding "encoding/binary"
	"maps"
	"slices"
	"testing"
	"unicode/utf16"
)

// These write the bodies of maps and streams as a core JMS client does.

type coreChar uint16

func coreMap(t *testing.T, entries vars) []byte {
	t.Helper()
	body := encoding.BigEndian.AppendUint32([]byte{1}, uint32(len(entries)))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		body = append(body, simpleString(name)...)
		switch value := entries[name].(type) {
		case nil:
			body = append(body, 0)
		case string:
			body = append(append(body, 10), simpleString(value)...)
		default:
			body = append(body, coreValue(t, value)...)
		}
	}
	return body
}

func simpleString(text string) []byte {
	units := utf16.Encode([]rune(text))
	written := encoding.BigEndian.AppendUint32(nil, uint32(2*len(units)))
	for _, unit := range units {
		written = encoding.LittleEndian.AppendUint16(written, unit)
	}
	return written
}

// coreValue writes a type's number, and then a value that is not a string.
func coreValue(t *testing.T, value any) []byte {
	t.Helper()
	var kind byte
	switch v := value.(type) {
	case bool:
		return []byte{2, map[bool]byte{true: 0xff}[v]}
	case []byte:
		return append(encoding.BigEndian.AppendUint32([]byte{4}, uint32(len(v))), v...)
	case int8:
		kind = 3
	case int16:
		kind = 5
	case int32:
		kind = 6
	case int64:
		kind = 7
	case float32:
		kind = 8
	case float64:
		kind = 9
	case coreChar:
		kind = 11
	}
	written, err := encoding.Append([]byte{kind}, encoding.BigEndian, value)
	check(t, err)
	return written
}
