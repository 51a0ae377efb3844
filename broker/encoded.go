package broker

import (
	"encoding/binary"

	"fletch/record"
)

// This file looks at AMQP's encoding (part 1.6 of its standard) for what the library
// does not tell: where a value ends, and which type it had before it was decoded.

// The codes with which a value starts.
const (
	describedCode         = 0x00
	trueCode, booleanCode = 0x41, 0x56
	smallULongCode        = 0x53
	byteCode              = 0x51
	charCode              = 0x73
	string8, string32     = 0xa1, 0xb1
	symbol8, symbol32     = 0xa3, 0xb3
	list8, list32         = 0xc0, 0xd0
	map8, map32           = 0xc1, 0xd1
	array8, array32       = 0xe0, 0xf0
	decimal32             = 0x74
	decimal64, decimal128 = 0x84, 0x94
)

// The descriptors of a transfer frame, and of a message's sections.
const (
	transferFrame              = 0x14
	headerSection              = 0x70
	deliveryAnnotationsSection = 0x71
	annotationsSection         = 0x72
	propertiesSection          = 0x73
	applicationSection         = 0x74
	dataSection                = 0x75
	sequenceSection            = 0x76
	valueSection               = 0x77
	footerSection              = 0x78
)

// encoded is one or more values as they were sent.
type encoded []byte

// fixedWidths is the bytes that follow a code, by its upper half. The codes above these are followed by a length.
var fixedWidths = map[byte]int64{0x4: 0, 0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}

// lengthBytes is how wide the length is that follows a code which has one, and any count after that.
func lengthBytes(code byte) int {
	if code&0x10 == 0 {
		return 1
	}
	return 4
}

// cut splits off the first value. It returns nil if that is not all there, or is a described one.
func (e encoded) cut() (value, rest encoded) {
	if len(e) == 0 || e[0] < 0x40 {
		return nil, nil
	}
	width, fixed := fixedWidths[e[0]>>4]
	switch {
	case fixed:
	case len(e) <= lengthBytes(e[0]):
		return nil, nil
	case lengthBytes(e[0]) == 1:
		width = 1 + int64(e[1])
	default:
		width = 4 + int64(binary.BigEndian.Uint32(e[1:]))
	}
	if int64(len(e)) <= width {
		return nil, nil
	}
	return e[:1+width], e[1+width:]
}

// cutDescribed splits off a frame's or a section's value with its descriptor, or returns nil.
func (e encoded) cutDescribed() (descriptor byte, value, rest encoded) {
	if len(e) == 0 || e[0] != describedCode {
		return 0, nil, nil
	}
	number, rest := e[1:].cut()
	if number == nil || number[0] != smallULongCode && number[0] != 0x80 {
		return 0, nil, nil
	}
	value, rest = rest.cut()
	return number[len(number)-1], value, rest
}

// items is what one list, map or array holds, after its length and count.
func (e encoded) items() encoded {
	if e[0] < list8 {
		return nil
	}
	return e[min(len(e), 1+2*lengthBytes(e[0])):]
}

// flag reads a boolean field of a list, which is false if it is left out.
func (e encoded) flag(index int) bool {
	var field encoded
	rest := e.items()
	for range index + 1 {
		if len(rest) > 0 && rest[0] == describedCode {
			_, field, rest = rest.cutDescribed()
		} else {
			field, rest = rest.cut()
		}
	}
	return field != nil && (field[0] == trueCode || field[0] == booleanCode && field[1] == 1)
}

// survey is what a walk over a message's values has found.
type survey struct {
	// foreign names the first thing that the library cannot read, or would not send again as it is.
	foreign string
	values  int
}

// walk looks at one value. If it is a map, its own keys are to be symbols, or else strings.
func (s *survey) walk(value encoded, symbolKeys bool, depth int) {
	s.values++
	switch code := value[0]; code {
	case charCode:
		s.foreign = "a char"
	case decimal32, decimal64, decimal128:
		s.foreign = "a decimal"
	case symbol8, symbol32:
		s.foreign = "an AMQP symbol"
	case array8, array32:
		if items := value.items(); len(items) == 0 || items[0] != byteCode {
			s.foreign = "an AMQP array"
		}
	case list8, list32, map8, map32:
		if depth >= record.Deepest {
			s.foreign = "maps or lists that are nested too deep"
			return
		}
		s.walkItems(value.items(), code == map8 || code == map32, symbolKeys, depth+1)
	}
}

func (s *survey) walkItems(rest encoded, isMap, symbolKeys bool, depth int) {
	for i := 0; len(rest) > 0 && s.foreign == ""; i++ {
		var item encoded
		item, rest = rest.cut()
		switch {
		case item == nil:
			s.foreign = "a described AMQP type"
		case !isMap || i%2 == 1:
			s.walk(item, false, depth)
		case symbolKeys && item[0] != symbol8 && item[0] != symbol32, !symbolKeys && item[0] != string8 && item[0] != string32:
			s.foreign = "a key that is not text"
		}
	}
}
