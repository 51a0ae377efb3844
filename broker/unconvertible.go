package broker

import "encoding/binary"

// The broker cannot turn a core stream that has bytes among its items into AMQP, and then dead-letters
// it, or drops it if there is no such address. It does so for a browser too. No selector sees a
// message's type, so management must look at the core messages before AMQP is sent any.

const (
	unconvertible = "It is a core stream that may hold bytes, which the broker would dead-letter if it were read over AMQP. " +
		"fletch can rule that out only in a stream that management shows whole, within management-message-attribute-size-limit."
	// mostUnconvertible bounds those that a selector leaves out, which must fit in one frame.
	mostUnconvertible = 1000
)

// mayNotConvert reports whether a row must be kept from AMQP.
func (m Message) mayNotConvert() bool {
	return m.Type == StreamMessage && !m.IsAMQP() && m.raw == nil && m.Body != nil && (!m.Body.Complete || !isPlainStream([]byte(m.Body.Content())))
}

// streamWidths is the bytes of each item of a fixed size, by the number of its type.
var streamWidths = map[byte]int{2: 1, 3: 1, 5: 2, 6: 4, 7: 8, 8: 4, 9: 8, 11: 2}

// isPlainStream reports whether a core stream is well formed, and has only strings and items of a fixed size.
func isPlainStream(body []byte) bool {
	const stringItem = 10
	for len(body) > 0 {
		width, known := streamWidths[body[0]]
		if body[0] == stringItem {
			width, known = streamStringWidth(body[1:])
		}
		if !known || width >= len(body) {
			return false
		}
		body = body[1+width:]
	}
	return true
}

// streamStringWidth reads a flag for null and a length. By that length, UTF-16 follows, or UTF-8 or UTF-16 with a length of its own.
func streamStringWidth(item []byte) (width int, ok bool) {
	switch {
	case len(item) >= 1 && item[0] == 0:
		return 1, true
	case len(item) < 5:
		return 0, false
	}
	switch length := int(binary.BigEndian.Uint32(item[1:])); {
	case length < 9:
		return 5 + 2*length, true
	case length < 0xfff && len(item) >= 7:
		return 7 + int(binary.BigEndian.Uint16(item[5:])), true
	default:
		return 9 + 2*length, true
	}
}
