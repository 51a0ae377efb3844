package record

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"unicode/utf16"
)

// The marks of values, from Artemis's DataConstants.
const (
	markNull byte = iota
	markNotNull
	markBoolean
	markByte
	markBytes
	markShort
	markInt
	markLong
	markFloat
	markDouble
	markString
	markChar
)

var errDamaged = errors.New("does not hold what the message's type says: it is damaged, or has been cut")

// coreBuffer reads the broker's encoding of a body. It keeps the first fault, after which all reads as zero.
type coreBuffer struct {
	rest  []byte
	fault error
}

func (b *coreBuffer) fail(cause error) {
	if b.fault == nil {
		b.rest, b.fault = nil, cause
	}
}

func (b *coreBuffer) take(n int) []byte {
	if n < 0 || n > len(b.rest) {
		b.fail(errDamaged)
		return nil
	}
	taken := b.rest[:n]
	b.rest = b.rest[n:]
	return taken
}

// number reads so many bytes, the highest first.
func (b *coreBuffer) number(size int) (n uint64) {
	for _, part := range b.take(size) {
		n = n<<8 | uint64(part)
	}
	return n
}

func (b *coreBuffer) mark() byte    { return byte(b.number(1)) }
func (b *coreBuffer) length() int   { return int(int32(b.number(4))) }
func (b *coreBuffer) sized() []byte { return b.take(b.length()) }

// isNull also holds for a body that was never written.
func (b *coreBuffer) isNull() bool { return len(b.rest) == 0 || b.mark() == markNull }

func (b *coreBuffer) nullableText() any {
	if b.isNull() {
		return nil
	}
	return b.simpleString()
}

func (b *coreBuffer) object() []byte {
	if len(b.rest) == 0 {
		return []byte{}
	}
	return b.sized()
}

func (b *coreBuffer) entries() map[string]any {
	entries := map[string]any{}
	if b.isNull() {
		return entries
	}
	for n := b.length(); n > 0 && b.fault == nil; n-- {
		name := b.simpleString()
		if mark := b.mark(); mark == markString {
			entries[name] = b.simpleString()
		} else {
			entries[name] = b.value(mark)
		}
	}
	return entries
}

func (b *coreBuffer) items() []any {
	items := []any{}
	for len(b.rest) > 0 {
		switch mark := b.mark(); {
		case mark != markString:
			items = append(items, b.value(mark))
		case b.mark() == markNull:
			items = append(items, nil)
		default:
			items = append(items, b.streamString())
		}
	}
	return items
}

// value reads any but a string, which a map and a stream write differently.
func (b *coreBuffer) value(mark byte) any {
	switch mark {
	case markNull:
	case markBoolean:
		return b.number(1) != 0
	case markByte:
		return int8(b.number(1))
	case markBytes:
		return b.sized()
	case markShort:
		return int16(b.number(2))
	case markInt:
		return int32(b.number(4))
	case markLong:
		return int64(b.number(8))
	case markFloat:
		return math.Float32frombits(uint32(b.number(4)))
	case markDouble:
		return math.Float64frombits(b.number(8))
	case markChar:
		b.fail(errors.New("holds a char, which fletch cannot send. Take this message out of the file, and send it with `artemis producer`"))
	default:
		b.fail(errDamaged)
	}
	return nil
}

func (b *coreBuffer) simpleString() string { return b.text(b.units(b.sized(), binary.LittleEndian)) }

// streamString has one of three encodings, by its length.
func (b *coreBuffer) streamString() string {
	switch n := b.length(); {
	case n < 9:
		return b.text(b.units(b.take(2*n), binary.BigEndian))
	case n >= 0xfff:
		return b.simpleString()
	}
	// Each unit of UTF-16 is written as UTF-8 writes a character.
	in := coreBuffer{rest: b.take(int(b.number(2)))}
	var units []uint16
	for len(in.rest) > 0 {
		unit := in.number(1)
		if unit >= 0xe0 {
			unit = unit&0x0f<<12 | in.number(1)&0x3f<<6 | in.number(1)&0x3f
		} else if unit >= 0x80 {
			unit = unit&0x1f<<6 | in.number(1)&0x3f
		}
		units = append(units, uint16(unit))
	}
	if in.fault != nil {
		b.fail(in.fault)
	}
	return b.text(units)
}

func (b *coreBuffer) units(bytes []byte, order binary.ByteOrder) []uint16 {
	if len(bytes)%2 != 0 {
		b.fail(errDamaged)
	}
	units := make([]uint16, len(bytes)/2)
	for i := range units {
		units[i] = order.Uint16(bytes[2*i:])
	}
	return units
}

func (b *coreBuffer) text(units []uint16) string {
	characters := utf16.Decode(units)
	if !slices.Equal(utf16.Encode(characters), units) {
		b.fail(errors.New("has half of a character, which UTF-8 cannot carry"))
	}
	return string(characters)
}
